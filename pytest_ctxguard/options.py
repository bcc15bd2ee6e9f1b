"""A test's keywords for its guard, from the ini file, its markers and the command line."""

import inspect
import pkgutil
from pathlib import Path
from typing import Any

import pytest

from .fake.scenarios import SCENARIOS, Scenario
from .guard import Guard

_FROM_INI = ("ignore", "strict", "scale", "counter", "unavailable", "record", "volatile")
_KEYWORDS = (*inspect.signature(Guard).parameters, "scenarios")


def _marked(node: pytest.Item) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for marker in node.iter_markers("ctxguard"):
        if marker.args:
            raise TypeError("@pytest.mark.ctxguard takes keywords only")
        if unknown := [name for name in marker.kwargs if name not in _KEYWORDS]:
            raise TypeError(
                f"@pytest.mark.ctxguard has no keyword {unknown[0]!r}; "
                f"it takes {', '.join(_KEYWORDS)}"
            )
        keywords = {**marker.kwargs, **keywords}  # The closest marker comes first, and wins.
    return keywords


def scenarios_of(node: pytest.Item) -> list[str]:
    try:
        wanted = _marked(node).get("scenarios") or []
        names = [wanted] if isinstance(wanted, str) else list(wanted)
        return list(SCENARIOS) if wanted == "all" else [Scenario(name).name for name in names]
    except (TypeError, ValueError) as error:
        pytest.fail(f"{node.nodeid}: {error}", pytrace=False)


def keywords_for(item: pytest.Item, is_asked_for: bool) -> dict[str, Any]:
    config, marked = item.config, _marked(item)
    ini = {name: config.getini(f"ctxguard_{name}") for name in _FROM_INI}
    keywords = {name: value for name, value in ini.items() if value is not None}
    if keywords.get("counter"):
        keywords["counter"] = pkgutil.resolve_name(keywords["counter"])
    for name in ("ignore", "volatile"):
        # A marker adds to the suite's list; an empty one clears it.
        if marked.get(name) and keywords.get(name):
            added = marked[name]
            marked[name] = [*keywords[name], *([added] if isinstance(added, str) else added)]
    keywords |= marked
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
