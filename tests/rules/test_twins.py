"""Each bug gives one finding, of its own rule, and its correct twin gives none."""

from importlib import import_module
from pathlib import Path

import pytest
from traffic import (
    SMALL,
    answered,
    assert_one,
    assert_quiet,
    bot,
    ex,
    failed,
    stored_twins,
    user,
)

FAMILIES = [import_module(path.stem) for path in sorted(Path(__file__).parent.glob("twins_*.py"))]
TWINS = [*stored_twins(), *(twin for family in FAMILIES for twin in family.twins)]
WARNINGS = {"thinking-dropped", "cache-bust"}
each_twin = pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin.name)


def among_side_calls(rows):
    mixed = []
    for n, row in enumerate(rows):
        mixed += [ex([user(f"Is note {n} spam?")], bot("No."), model=SMALL, system="Sort."), row]
    return mixed


def retried(rows):
    return [*rows[:-1], failed(rows[-1], "Overloaded", 529, "overloaded_error"), rows[-1]]


@each_twin
def test_bug(twin):
    finding = assert_one(twin.bad, twin.rule, twin.refusal, pins=twin.pins)
    if twin.rule != "stop-reason":
        assert finding.severity == ("warning" if twin.rule in WARNINGS else "error")
    for vary in (among_side_calls, retried):
        assert_one(vary(twin.bad), twin.rule, twin.refusal, pins=twin.pins)
    if twin.refusal:
        refused = [*twin.bad[:-1], failed(twin.bad[-1], finding.api_error)]
        assert_one(refused, twin.rule, twin.refusal, pins=twin.pins)


@each_twin
def test_sound(twin):
    rows = twin.good
    assert_quiet(rows, pins=twin.pins)
    for vary in (among_side_calls, retried):
        assert_quiet(vary(rows), pins=twin.pins)
    assert_quiet([row | {"betas": None} for row in rows], pins=twin.pins)
    if rows[-1]["response"] is None:
        finished = answered(rows[-1], bot("That is all."))
        del finished["response"]["usage"]
        assert_quiet([*rows[:-1], finished], pins=twin.pins)
