"""A test's keywords for its guard, from the ini file, its markers and the command line."""

import inspect
import pkgutil
from pathlib import Path
from typing import Any

import pytest

from .fake.scenarios import SCENARIOS
from .guard import Guard, listed

_FROM_INI = ("ignore", "strict", "scale", "counter", "unavailable", "record", "volatile")
_KEYWORDS = (*inspect.signature(Guard).parameters, "scenarios")


def _marked(node: pytest.Item, keywords: dict[str, Any]) -> dict[str, Any]:
    """`keywords` with the markers laid over them, the closest last."""
    for marker in reversed(list(node.iter_markers("ctxguard"))):
        if marker.args:
            raise TypeError("@pytest.mark.ctxguard takes keywords only")
        for name, value in marker.kwargs.items():
            if name not in _KEYWORDS:
                known = ", ".join(_KEYWORDS)
                raise TypeError(f"@pytest.mark.ctxguard has no keyword {name!r}; it takes {known}")
            # These lists add up; an empty one clears what came before.
            adds_up = name in ("ignore", "volatile") and value
            keywords[name] = listed(keywords.get(name) or ()) + listed(value) if adds_up else value
    return keywords


def scenarios_of(node: pytest.Item) -> list[str]:
    given = [
        m.kwargs["scenarios"] for m in node.iter_markers("ctxguard") if "scenarios" in m.kwargs
    ]
    wanted = given[0] if given else None
    # A wrong name is left to fail its own test, not the collection of the module.
    return list(SCENARIOS) if wanted == "all" else [str(name) for name in listed(wanted or ())]


def keywords_for(item: pytest.Item, is_asked_for: bool) -> dict[str, Any]:
    config = item.config
    ini = {name: config.getini(f"ctxguard_{name}") for name in _FROM_INI}
    keywords = {name: value for name, value in ini.items() if value is not None}
    if counter := keywords.get("counter"):
        try:
            keywords["counter"] = pkgutil.resolve_name(counter)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"ctxguard_counter = {counter}: {error}") from None
    keywords = _marked(item, keywords)
    if mode := config.option.ctxguard_record:
        keywords["record"] = mode
    if keywords.pop("scenarios", None):
        params = getattr(getattr(item, "callspec", None), "params", {})
        if "ctxguard_scenario" not in params:
            raise TypeError("pytest cannot repeat a unittest method for scenarios=; use scenario=")
        keywords["scenario"] = params["ctxguard_scenario"]
    if keywords.get("cassette"):
        keywords["cassette"] = _cassette(item, keywords["cassette"])
    if not is_asked_for:
        keywords["watch"] = True
    return keywords


def _cassette(item: pytest.Item, given: Any) -> Any:
    from .cassette.names import cassette_path, is_bare_name

    if given is True:
        return cassette_path(item.path, item.nodeid.partition("::")[2])
    if is_bare_name(given) or Path(given).exists():
        return given
    beside_test = item.path.parent / given
    return beside_test if beside_test.exists() else given
