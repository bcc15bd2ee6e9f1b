"""The pytest entry point. It is loaded on every run, so it imports the rest only on demand."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .guard import Guard
    from .guarded_test import GuardedTest
    from .memory.backend import InMemoryBackend

_TEST = pytest.StashKey["GuardedTest"]()
_RECORD_MODES = ("none", "once", "all")
_INI: dict[str, tuple[Any, str]] = {
    "ignore": ("args", "rules that fail nothing"),
    "strict": ("bool", "warnings fail too"),
    "scale": ("float", "each token of a history counts as this many"),
    "counter": ("string", "module:function that counts a text's tokens"),
    "unavailable": ("args", "betas that the platform lacks"),
    "record": ("string", "when cassettes are recorded: none, once or all"),
    "volatile": ("linelist", "regexes for text that may differ from a cassette's"),
    "watch": ("bool", "watch every test, as --ctxguard does"),
    "models": ("string", "a TOML file that extends the table of models and betas"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("ctxguard").addoption
    add("--ctxguard", action="store_true", help="check the Messages API traffic of every test")
    add("--ctxguard-record", choices=_RECORD_MODES, help="when cassettes are recorded")
    add("--ctxguard-report", metavar="FILE", help="write an HTML report of the traffic")
    for name, (kind, description) in _INI.items():
        parser.addini(f"ctxguard_{name}", description, type=kind, default=None)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "ctxguard(**keywords): answer and check the test's calls to the Messages API"
    )
    config.pluginmanager.register(_Summary(config), "ctxguard-summary")
    try:
        config.getini("ctxguard_scale")
    except (pytest.UsageError, TypeError, ValueError) as error:
        raise pytest.UsageError(f"ctxguard_scale: {error}") from None
    if (report := config.option.ctxguard_report) and os.path.isdir(report):
        raise pytest.UsageError(f"--ctxguard-report takes a file, and {report} is a folder")
    if models := config.getini("ctxguard_models"):
        from .wire.models import TABLE_VARIABLE, load_table

        # Through the environment, it also reaches the assert_* helpers and subprocesses.
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        folder = config.inipath.parent if config.inipath else config.rootpath
        patch.setenv(TABLE_VARIABLE, os.fspath(folder / models))
        try:
            load_table()
        except (OSError, ValueError) as error:
            raise pytest.UsageError(f"ctxguard_models: {error}") from None


@pytest.fixture
def ctxguard(request: pytest.FixtureRequest) -> Guard:
    """Answers the test's calls to the Messages API offline, and fails it if context is lost."""
    test: GuardedTest | None = request.node.stash.get(_TEST, None)
    if test is None or not test.is_asked_for:
        test = _start(request.node, is_asked_for=True)
    return test.guard


@pytest.fixture
def ctxguard_memory() -> InMemoryBackend:
    """An empty in-memory backend for the memory tool."""
    from .memory.backend import InMemoryBackend

    return InMemoryBackend()


@pytest.fixture
def ctxguard_scenario(request: pytest.FixtureRequest) -> str | None:
    """The name of this run's scenario, under `@pytest.mark.ctxguard(scenarios=...)`."""
    return getattr(request, "param", None)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.get_closest_marker("ctxguard"):
        from .options import scenarios_of

        if names := scenarios_of(metafunc.definition):
            if "ctxguard_scenario" not in metafunc.fixturenames:
                metafunc.fixturenames.append("ctxguard_scenario")
            metafunc.parametrize("ctxguard_scenario", names, indirect=True)


def _watches_all(config: pytest.Config) -> bool:
    return bool(config.option.ctxguard or config.getini("ctxguard_watch"))


def _start(item: pytest.Item, is_asked_for: bool) -> GuardedTest:
    __tracebackhide__ = True
    from .guarded_test import GuardedTest

    test = GuardedTest(item, is_asked_for, item.stash.get(_TEST, None))
    item.stash[_TEST] = test
    return test


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    # Before any fixture, so that the calls which fixtures make are covered too.
    is_asked_for = "ctxguard" in getattr(item, "fixturenames", ())
    is_asked_for = is_asked_for or item.get_closest_marker("ctxguard") is not None
    if is_asked_for or _watches_all(item.config):
        _start(item, is_asked_for)
    return (yield from _phase(item, "setup"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    return (yield from _phase(item, "call"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    return (yield from _phase(item, "teardown"))


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    value = yield
    if fixturedef.scope != "function":
        test = request._pyfuncitem.stash.get(_TEST, None)
        if test and test.is_asked_for:
            test.after_wider_fixture(fixturedef)
    return value


def _phase(item: pytest.Item, phase: str) -> Generator[None]:
    __tracebackhide__ = True
    try:
        yield
    except BaseException as error:
        if _TEST in item.stash:
            item.stash[_TEST].after(phase, error)
        raise
    if _TEST in item.stash:
        item.stash[_TEST].after(phase, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if _TEST in item.stash:
        item.stash[_TEST].annotate(report, call)
        if call.when == "teardown":
            del item.stash[_TEST]
    return report


class _Summary:
    """Gathers plain data from reports, which is all that reaches it from xdist's workers."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._results: list[tuple[str, dict[str, Any]]] = []
        self._requests = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = getattr(report, "ctxguard", None)
        if result and not hasattr(self._config, "workerinput"):
            self._requests += result["requests"]
            if result["warnings"] or result["conversations"]:
                self._results.append((report.nodeid, result))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        config = self._config
        if config.option.collectonly or hasattr(config, "workerinput"):
            return
        watched = self._requests if _watches_all(config) else None
        if self._results or watched is not None or config.option.ctxguard_report:
            from .summary import write_summary

            write_summary(terminalreporter, self._results, watched)
