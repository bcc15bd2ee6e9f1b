"""A counterexample as Python."""

import ast
import inspect
import linecache
import re
import sys
from pathlib import Path
from textwrap import indent
from types import FrameType
from typing import Any

from ..wire.exchange import JSON
from ..wire.secrets import mask
from .shapes import Plan
from .writer import FILLER, Writer

_NUMBER = "<<n>>"
_PADDING = re.compile(f"(?:{re.escape(FILLER)})+")
_LONGEST_PERIOD = 6


def regression_test(
    policy: object, caller: FrameType, plan: Plan, writer: Writer, keywords: JSON
) -> str:
    """Code that runs the policy on this history alone, and where to put it."""
    imports, name, is_local = _name(policy, caller)
    lines = [f"filler = {FILLER!r}"] if any(each.bulk for each in plan) else []
    lines += _history(plan, writer)
    arguments = "".join(f", {key}={value!r}" for key, value in keywords.items())
    lines.append(f"assert_policy({name}, histories=[history]{arguments})")
    code = "\n".join(["from pytest_ctxguard import assert_policy", *imports, "", *lines])
    if is_local:
        return mask(f"To keep it as a regression test, paste this before the call:\n\n{code}")
    title = (
        f"To keep it as a regression test, paste this into {Path(caller.f_code.co_filename).name}"
    )
    return mask(f"{title}:\n\ndef test_policy_regression():\n{indent(code, '    ')}")


def _name(policy: object, caller: FrameType) -> tuple[list[str], str, bool]:
    """Imports, an expression for the policy, and whether that needs the caller's locals."""
    name, module = getattr(policy, "__name__", ""), getattr(policy, "__module__", "")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is policy:
        is_at_hand = caller.f_globals.get(name) is policy
        return [] if is_at_hand else [f"from {module} import {name}"], name, False
    if argument := _first_argument(caller):
        used = {node.id for node in ast.walk(argument) if isinstance(node, ast.Name)}
        is_local = caller.f_locals is not caller.f_globals and not used.isdisjoint(caller.f_locals)
        return [], ast.unparse(argument), is_local
    scopes = {**caller.f_globals, **caller.f_locals}
    return [], next((key for key, value in scopes.items() if value is policy), "trim"), True


def _first_argument(caller: FrameType) -> ast.expr | None:
    """The policy as it is written in the call that is running."""
    at = inspect.getframeinfo(caller, 0).positions
    source = "".join(linecache.getlines(caller.f_code.co_filename, caller.f_globals))
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        if at and isinstance(node, ast.Call):
            if (node.end_lineno, node.end_col_offset) == (at.end_lineno, at.end_col_offset):
                given = [*node.args, *(k.value for k in node.keywords if k.arg == "trim")]
                return given[0] if given and not isinstance(given[0], ast.Starred) else None
    return None


def _history(plan: Plan, writer: Writer) -> list[str]:
    lines: list[str] = []
    pending, at = writer.opening(plan[0]), 1

    def flush() -> None:
        if pending:
            lines.extend(_block("history += [" if lines else "history = [", pending))
            pending.clear()

    while at < len(plan):
        period, times = _run_at(plan, at)
        if times < 3:
            pending += writer.exchange(plan[at], str(at))
            at += 1
            continue
        flush()
        body = [
            message
            for offset, each in enumerate(plan[at : at + period])
            for message in writer.exchange(each, f"<<n + {offset}>>" if offset else _NUMBER)
        ]
        step = f", {period}" if period > 1 else ""
        lines.append(f"for n in range({at}, {at + period * times}{step}):")
        lines += [f"    {line}" for line in _block("history += [", body)]
        at += period * times
    flush()
    return lines


def _run_at(plan: Plan, at: int) -> tuple[int, int]:
    """The period and count of the longest repetition that starts here."""

    def times(period: int) -> int:
        count, unit = 1, plan[at : at + period]
        while plan[at + count * period : at + (count + 1) * period] == unit:
            count += 1
        return count

    runs = [(period, times(period)) for period in range(1, _LONGEST_PERIOD + 1)]
    return max(runs, key=lambda run: run[0] * run[1] if run[1] > 2 else 0)


def _block(opening: str, messages: list[JSON]) -> list[str]:
    return [opening, *(f"    {_literal(message)}," for message in messages), "]"]


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if not isinstance(value, str):
        return repr(value)
    if value.endswith(FILLER) and (padding := _PADDING.search(value)):
        return f"{_literal(value[: padding.start()])} + filler * {len(padding[0]) // len(FILLER)}"
    escaped = repr(value).replace("{", "{{").replace("}", "}}")
    numbered, count = re.subn(r"<<(n(?: \+ \d)?)>>", r"{\1}", escaped)
    return f"f{numbered}" if count else repr(value)
