"""Keeps the frameworks offline, and lets a test state the verdict that the plugin must reach."""

import os

import pytest

from pytest_ctxguard import ContextError

# The frameworks read these when they are imported.
os.environ.update(
    DO_NOT_TRACK="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_MODE="PRODUCTION",  # Otherwise it loads any .env file that it finds.
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)

# LiteLLM's own. Its logging threads also raise them while later tests run.
_WARNINGS = (
    "Items? .* `ReadOnly` qualifier:UserWarning",
    "Accessing the 'model_(computed_)?fields' attribute:DeprecationWarning",
)
_EXPECTED = pytest.StashKey[tuple]()


def pytest_configure(config):
    for warning in _WARNINGS:
        config.addinivalue_line("filterwarnings", f"ignore:{warning}")


@pytest.fixture
def expect_verdict(request, ctxguard):
    """The test passes only if the plugin ends it with this verdict; `_verdict` has the forms."""

    def expect(verdict):
        request.node.stash[_EXPECTED] = ctxguard, verdict

    return expect


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item):
    error = None
    try:
        yield
    except (Exception, pytest.skip.Exception) as raised:
        if _EXPECTED not in item.stash:
            raise
        error = raised
    if _EXPECTED in item.stash:
        guard, expected = item.stash[_EXPECTED]
        if (verdict := _verdict(guard, error)) != expected:
            report = "" if error else "\n".join(map(str, guard.findings))
            raise AssertionError(f"got {verdict!r}, not {expected!r}\n{report}") from error


def _verdict(guard, error):
    """How the test ended, then each rule that fired, as in `failed error[prefill]`."""
    if error is None:
        ending = "passed"
    elif isinstance(error, pytest.skip.Exception):
        ending = "reaches the caller" if "its caller" in error.msg else "skipped"
    else:
        ending = "failed" if isinstance(error, ContextError) else f"raised {type(error).__name__}"
    return " ".join([ending, *sorted({f"{f.severity}[{f.rule}]" for f in guard.findings})])
