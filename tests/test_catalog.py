"""The rules' texts are complete and current, and their examples do what they claim."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

import pytest_ctxguard
from pytest_ctxguard import ContextError, Guard
from pytest_ctxguard.rules.catalog import catalog, known_rules, preamble, rule_names

PACKAGE = Path(pytest_ctxguard.__file__).parent
each_rule = pytest.mark.parametrize("rule", catalog().values(), ids=catalog())


def run_example(rule, kind, tmp_path):
    """Run it with only the names that `ctxguard rules` prints beside it."""
    source = rule.example(kind)
    names = {}
    exec(f"{preamble(source)}\n{source}", names)
    test = names[f"test_{rule.name.replace('-', '_')}_{kind}"]
    if rule.fixtures == "ctxguard":
        with Guard(strict=True) as guard:
            test(guard)
    else:
        test(*[tmp_path] * bool(rule.fixtures))


@each_rule
def test_the_bad_example_breaks_its_rule_and_no_other(rule, tmp_path):
    with pytest.raises(ContextError) as caught:
        run_example(rule, "bad", tmp_path)
    assert {(f.rule, f.severity) for f in caught.value.findings} == {(rule.name, rule.severity)}


@each_rule
def test_the_good_example_passes_a_strict_guard(rule, tmp_path):
    run_example(rule, "good", tmp_path)


@each_rule
def test_a_rule_about_the_api_has_a_source(rule):
    assert rule.sources or rule.family == "the test itself"
    assert all(url.startswith("https://") for url in rule.sources)


def test_the_names_read_without_parsing_are_the_parsed_ones():
    parsed = tomllib.loads((PACKAGE / "rules" / "catalog.toml").read_text("utf-8"))
    assert rule_names() == [name for name in parsed if name != "_shared"]


def test_every_rule_that_the_source_names_has_a_text():
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    named = set(re.findall(r'\brule ?= ?"([a-z-]+)"', source))
    assert "cache-bust" in named
    assert named <= set(rule_names())


def test_a_misspelt_name_is_corrected():
    assert known_rules(["budget"]) == {"budget"}
    with pytest.raises(ValueError, match="did you mean 'cache-bust'"):
        known_rules(["cache_bust"])
    with pytest.raises(ValueError, match="no rule '_shared'"):
        known_rules(["_shared"])


def test_the_manual_is_current():
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "build_rule_docs.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/build_rule_docs.py"
