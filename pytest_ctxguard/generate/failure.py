"""A counterexample in words: the history, and what the policy made of it."""

from ..report.wording import counted
from ..rules.evidence import describe
from ..rules.finding import printable
from ..wire.codec import encode
from ..wire.exchange import JSON
from .shapes import size_of
from .trial import Trial

_EDGE = 5
_LONG_BYTES = 2000


def show(trial: Trial, request: JSON, title: str) -> str:
    before, after = trial.before, trial.after
    lines = [
        f"{title} ({counted(len(before), 'message')}, about {size_of(before, request):,} tokens):"
    ]
    lines += _listing(before, [""] * len(before))
    if after == before:
        lines.append("The policy returned it unchanged.")
    elif after is not None:
        places = {encode(message): f"was {at}" for at, message in enumerate(before)}
        lines.append(f"The policy returned {counted(len(after), 'message')}{':' if after else '.'}")
        lines += _listing(after, [places.get(encode(m), "new or changed") for m in after])
    return "\n".join(lines)


def _listing(messages: list[JSON], notes: list[str]) -> list[str]:
    hidden = range(_EDGE, len(messages) - _EDGE) if len(messages) > 2 * _EDGE + 2 else range(0)
    lines = []
    for at, (message, note) in enumerate(zip(messages, notes, strict=True)):
        if at not in hidden:
            size = len(encode(message))
            remarks = ", ".join(filter(None, (f"{size:,} bytes" * (size > _LONG_BYTES), note)))
            line = f"{at:>5}  {message['role']!s:<9}  {describe(message.get('content'))}"
            lines.append(printable(f"{line}  ({remarks})" if remarks else line))
        elif at == hidden[0]:
            lines.append(f"       … {len(hidden):,} more")
    return lines
