"""Turns a plan into messages."""

from collections.abc import Sequence

from ..fake.builders import text
from ..fake.drafts import call_of, callable_tools, server_result
from ..wire.codec import plain
from ..wire.exchange import JSON
from ..wire.setup import Setup
from .shapes import PREAMBLE, Beat, Plan

FILLER = " Then we went over the rest of the work that was still open and wrote down what we found."
_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
_PARALLEL_CALLS = 2


class Writer:
    """Writes terse messages that are easy to read in a failure. `n` labels a beat."""

    def __init__(self, setup: Setup, pins: Sequence[str] = ()) -> None:
        self._pins = list(pins)
        self._calls = [call_of(tool) for tool in callable_tools(setup)]

    def words(self, kind: str, n: str) -> str:
        return f"{kind} {n}{'?' if kind == 'Question' else '.'}"

    def token(self, prefix: str, n: str) -> str:
        """An id, or with the prefix `sig` a signature."""
        return f"{prefix}_{n}_"

    def call(self, n: str, position: int) -> JSON:
        """A call of the request's own tools, if it has any."""
        if not self._calls:
            return {"name": "lookup", "input": {"query": self.words("Topic", n)}}
        chosen: JSON = plain(self._calls[position % len(self._calls)])
        return chosen

    def history(self, plan: Plan) -> list[JSON]:
        later = (self.exchange(each, str(n)) for n, each in enumerate(plan[1:], 1))
        return self.opening(plan[0]) + [message for pair in later for message in pair]

    def opening(self, first: Beat) -> list[JSON]:
        question = "\n\n".join([*self._pins, self.words("Question", "0")]) + FILLER * first.bulk
        messages = [{"role": "user", "content": _content(question, first, with_image=True)}]
        if "compaction" in first.shapes:
            block = {**self._summary("0"), "signature": self.token("sig", "0")}
            messages.insert(0, {"role": "assistant", "content": [block]})
        return messages

    def exchange(self, each: Beat, n: str) -> list[JSON]:
        shapes, padding = each.shapes, FILLER * each.bulk
        in_reply, in_user = (padding, "") if each.pads_reply else ("", padding)
        answer = self.words("Answer", n) + in_reply
        reply = self._lead_in(shapes, n)
        if "tools" in shapes:
            labels = [f"{n}{'abc'[k]}" for k in range(_PARALLEL_CALLS)]
            labels = labels if "parallel-tools" in shapes else [n]
            calls = [
                {"type": "tool_use", "id": self.token("toolu", label), **self.call(label, k)}
                for k, label in enumerate(labels)
            ]
            reply += [text(answer), *calls] if PREAMBLE in shapes or in_reply else calls
            user: str | list[JSON] = [
                self._result(call, label, each, in_user if call is calls[0] else "", calls[-1])
                for call, label in zip(calls, labels, strict=True)
            ]
        else:
            reply.append(text(answer))
            user = _content(self.words("Question", n) + in_user, each, with_image=True)
        is_only_text = [block["type"] for block in reply] == ["text"]
        said = _content(answer, each, with_image=False) if is_only_text else reply
        contents = [user]
        if "follow-ups" in shapes:
            contents.insert(0, _content(self.words("Remark", n), each, with_image=False))
        users = [{"role": "user", "content": content} for content in contents]
        return [{"role": "assistant", "content": said}, *users]

    def _lead_in(self, shapes: frozenset[str], n: str) -> list[JSON]:
        blocks = [self._summary(n)] if "compaction" in shapes else []
        if "thinking" in shapes:
            blocks.append(self._thinking(n))
        if "redacted-thinking" in shapes:
            blocks.append({"type": "redacted_thinking", "data": self.token("sig", f"{n}r")})
        if "server-tools" in shapes:
            call = {"type": "server_tool_use", "id": self.token("srvtoolu", n)}
            search = {**call, "name": "web_search", "input": {"query": self.words("Topic", n)}}
            blocks += [search, server_result(search)]
            if "thinking" in shapes:
                blocks.append(self._thinking(f"{n}s"))
        return blocks

    def _thinking(self, n: str) -> JSON:
        thought = self.words("Thought", n)
        return {"type": "thinking", "thinking": thought, "signature": self.token("sig", n)}

    def _summary(self, n: str) -> JSON:
        # A summary that had lost the pins would fail every policy, for a loss that none caused.
        content = "\n\n".join([self.words("Notes", n), *self._pins])
        return {"type": "compaction", "content": content, "encrypted_content": self.token("enc", n)}

    def _result(self, call: JSON, n: str, each: Beat, padding: str, last_call: JSON) -> JSON:
        is_error = "tool-errors" in each.shapes and call is last_call
        words = self.words("Failure" if is_error else "Result", n) + padding
        content = _content(words, each, with_image=not is_error)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
        return {**result, "is_error": True} if is_error else result


def _content(words: str, each: Beat, with_image: bool) -> str | list[JSON]:
    if with_image and "images" in each.shapes:
        source = {"type": "base64", "media_type": "image/png", "data": _PIXEL}
        return [{"type": "image", "source": source}, text(words)]
    return [text(words)] if "block-content" in each.shapes else words
