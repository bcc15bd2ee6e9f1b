"""HTML in which text stays text: whatever `tag` did not make is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias


class Markup(str):
    __slots__ = ()


Child: TypeAlias = "str | Iterable[Child] | None"


def tag(selector: str, /, *children: Child, **attributes: str | float | None) -> Markup:
    """An element. `selector` is its name and classes, as in `p.note`; `_` in a key is `-`."""
    name, _, classes = selector.partition(".")
    opening = f'{name} class="{escape(classes.replace(".", " "))}"' if classes else name
    for key, value in attributes.items():
        if value is not None:
            text = escape(value) if isinstance(value, str) else f"{value:.5g}"
            opening += f' {key.replace("_", "-")}="{text}"'
    return Markup(f"<{opening}>{joined(children)}</{name}>")


def joined(child: Child) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Markup) else escape(child, quote=False)
    return "" if child is None else "".join(map(joined, child))
