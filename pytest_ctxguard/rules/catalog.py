"""The text of each rule, which the command line and the manual share."""

import difflib
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any


@cache
def catalog() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("catalog.toml").read_text("utf-8"))


def known_rules(names: Iterable[str]) -> frozenset[str]:
    """`names`, checked: a misspelt rule would silently match nothing."""
    found = frozenset(names)
    for name in found:
        if name not in catalog():
            close = difflib.get_close_matches(str(name), catalog(), n=1)
            hint = f"did you mean {close[0]!r}?" if close else "`ctxguard rules` lists them"
            raise ValueError(f"there is no rule {name!r}; {hint}")
    return found
