"""Tool calls that the client carried out, but should have refused."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..wire.blocks import text_of
from ..wire.exchange import JSON
from ..wire.memory_paths import command_fault
from ..wire.outline import Spot, path_of
from ..wire.secrets import find_secret
from ..wire.setup import Setup
from .finding import Finding, excerpt
from .step import Step

_VOID = ("refusal", "schema_enforcement_failed")
_CUT = ("max_tokens", "model_context_window_exceeded", "server_timeout", None)
# Many handlers return an error as plain text, with no is_error.
_DECLINED = re.compile(
    r"""^\W*(\w+ )?(\w*error(?!s|"?: ?(null|false|""))|invalid|fail|refus|reject|block|skip"""
    r"|cancel|truncated|incomplete|forbidden)"
    r"|\bnot (run|executed|allowed|permitted|found|stored|saved)|must (start|be|stay)|cannot|can't"
    r"|denied|does not exist|escape|outside|traversal|redacted|masked|cut off|missing \d+ required"
    r"""|sorry|unable|off limits|no such|^only |not (available|accessible)"""
    r'|"(ok|success)": ?false',
    re.IGNORECASE,
)
_SUCCEEDED = re.compile(
    r"succe|creat|edit|delet|renam|sav|writ|wrote|\bok|done|updat|remov|mov|stor|insert|replac"
    r"|true|[\d:=/\n]|^$",
    re.IGNORECASE,
)
_WRITTEN = ("file_text", "new_str", "insert_text")


class ToolRuns:
    def __init__(self) -> None:
        self._unsafe: dict[str, Step] = {}
        """Calls that a reply did not mean, or did not finish, by id."""

    def remember(self, step: Step) -> None:
        if step.reply and (step.stop_reason in _VOID or step.stop_reason in _CUT):
            blocks = step.reply.blocks if step.stop_reason in _VOID else step.reply.blocks[-1:]
            self._unsafe.update({b["id"]: step for b in blocks if b["type"] == "tool_use"})

    def check(self, step: Step) -> Iterator[Finding]:
        outline = step.outline
        calls = outline.since("tool_use", outline.fresh_turn - 1)
        commands = {spot[2]["id"]: spot for spot in calls if spot[2]["name"] == "memory"}
        if not (commands or self._unsafe):
            return
        for spot in outline.fresh("tool_result"):
            call_id = spot[2]["tool_use_id"]
            source, command = self._unsafe.get(call_id), commands.get(call_id)
            if (source or command) and _was_carried_out(spot[2]):
                if source:
                    yield _ran_unsafe(spot, source)
                if command and "command" in command[2]["input"]:
                    # An answer that reads as neither may be a refusal in the client's own words.
                    is_clear = _SUCCEEDED.search(_answer(spot[2]))
                    for finding in _memory(command, spot[2], step.setup):
                        yield finding if is_clear else replace(finding, severity="warning")


def _answer(result: JSON) -> str:
    return text_of({"type": "", "content": result.get("content")}).lstrip()[:200]


def _was_carried_out(result: JSON) -> bool:
    first_line = _answer(result)
    # A success names the path, which may itself hold any word.
    words = re.sub(r"\S*[/\\]\S*", "", first_line.partition("\n")[0])
    return not result.get("is_error") and not _DECLINED.search(words)


def _ran_unsafe(spot: Spot, source: Step) -> Finding:
    reason = source.stop_reason
    ending = f"stopped with {reason}" if reason else "broke off"
    return Finding(
        rule="stop-reason",
        path=path_of(spot),
        message=f"has the result of a call from {source.name}, which {ending}",
        consequence="The model withdrew that reply, yet its tool was run."
        if reason in _VOID
        else "The call was cut short, so the tool ran on part of its input.",
        hint='run tools only when stop_reason is "tool_use"',
    )


def _memory(spot: Spot, result: JSON, setup: Setup) -> Iterator[Finding]:
    command, path = spot[2]["input"], f"{path_of(spot)}.input"
    name = excerpt(str(command["command"]))
    answer = ("answer", excerpt(_answer(result)))
    fault = command_fault(command)
    if fault and any(
        tool.get("name") == "memory" and "input_schema" in tool for tool in setup.tools
    ):
        # A tool of the client's own design need not keep its files under /memories.
        given = str(command.get(fault[0]))
        fault = fault if given.startswith("/memories") or ".." in given else None
    if fault:
        argument, reason = fault
        yield Finding(
            rule="memory-path",
            path=f"{path}.{argument}",
            message=f"answers the memory command {name}, on a forbidden path, as if carried out",
            evidence=(
                (argument, excerpt(str(command.get(argument)), 80)),
                ("fault", reason),
                answer,
            ),
            hint="resolve each path, and answer with is_error unless it is inside /memories",
            subject=spot[2]["id"],
        )
    for argument in _WRITTEN:
        if isinstance(command.get(argument), str) and (kind := find_secret(command[argument])):
            yield Finding(
                rule="memory-secret",
                path=f"{path}.{argument}",
                message=f"shows that the memory command {name} stored a credential",
                evidence=(("kind", kind), answer),
                consequence="It stays in storage, and later conversations read it.",
                hint="refuse credentials with is_error; or mask them, and say so in the result",
                subject=spot[2]["id"],
            )
