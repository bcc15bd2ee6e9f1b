"""The text of each rule, which the command line, the report and the manual share."""

import re
import textwrap
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

_FILE = Path(__file__).with_name("catalog.toml")


class Rule(NamedTuple):
    name: str
    family: str
    severity: str
    summary: str
    what: str
    why: str
    bad: str
    good: str
    sources: list[str]
    passes: str = ""
    """What the rule lets pass on purpose."""
    given: str = ""
    """The lines with which both examples start."""
    fixtures: str = "ctxguard"

    def example(self, kind: Literal["bad", "good"]) -> str:
        """A whole test, which needs the names in `preamble`."""
        body = self.given + (self.bad if kind == "bad" else self.good)
        marker = "@pytest.mark.ctxguard(strict=True)\n" * (self.severity == "warning")
        signature = f"def test_{self.name.replace('-', '_')}_{kind}({self.fixtures}):\n"
        return marker + signature + textwrap.indent(body.rstrip(), "    ")


@cache
def _document() -> dict[str, Any]:
    import tomllib

    return tomllib.loads(_FILE.read_text("utf-8"))


@cache
def catalog() -> dict[str, Rule]:
    return {name: Rule(name, **_document()[name]) for name in rule_names()}


@cache
def rule_names() -> list[str]:
    """Read off the table headers, since a test that names a rule has no use for the texts."""
    return re.findall(r"(?m)^\[([a-z-]+)\]$", _FILE.read_text("utf-8"))


def preamble(examples: str) -> str:
    """The imports and helpers that some examples need."""

    def is_used(name: str) -> bool:
        return re.search(rf"(?<![\w.\"]){name}\b(?![\"'])", examples) is not None

    shared = _document()["_shared"]
    imports = [f"import {module}" for module in shared["modules"] if is_used(module)]
    if names := list(filter(is_used, shared["names"])):
        line = f"from pytest_ctxguard import {', '.join(names)}"
        listed = "".join(f"    {name},\n" for name in names)
        imports.append(line if len(line) < 90 else f"from pytest_ctxguard import (\n{listed})")
    helpers = [code.strip() for name, code in shared["helpers"].items() if is_used(name)]
    return "\n\n".join(filter(None, ["\n".join(imports), *helpers]))


def known_rules(names: Iterable[str]) -> frozenset[str]:
    """`names`, checked: a misspelt rule would silently match nothing."""
    found = frozenset(names)
    for name in found:
        if name not in rule_names():
            import difflib

            close = difflib.get_close_matches(str(name), rule_names(), n=1)
            hint = f"did you mean {close[0]!r}?" if close else "`ctxguard rules` lists them"
            raise ValueError(f"there is no rule {name!r}; {hint}")
    return found
