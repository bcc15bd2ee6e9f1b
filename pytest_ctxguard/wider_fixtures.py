"""Keeps the teardown of a module's or session's fixture offline, if all its tests were."""

from typing import Any

import pytest

from .guard import Guard
from .rules.finding import ContextError
from .transport.intercept import is_offline


class WiderFixtures:
    """Such a fixture is torn down with the last test of its scope, which may have no guard."""

    def __init__(self) -> None:
        self._offline: dict[str, pytest.FixtureDef[Any]] = {}
        self._guards: dict[pytest.FixtureDef[Any], Guard] = {}

    def add(self, fixture: "pytest.FixtureDef[Any]") -> None:
        """Note a fixture that was just set up offline."""
        self._offline[fixture.argname] = fixture
        fixture.addfinalizer(lambda: self._before_teardown(fixture))

    def _before_teardown(self, fixture: "pytest.FixtureDef[Any]") -> None:
        if self._offline.pop(fixture.argname, None) and not is_offline():
            self._guards[fixture] = Guard()
            self._guards[fixture].start()

    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if self._offline and not is_offline():
            for name in getattr(item, "fixturenames", ()):
                self._offline.pop(name, None)

    def pytest_fixture_post_finalizer(self, fixturedef: "pytest.FixtureDef[Any]") -> None:
        __tracebackhide__ = True
        if guard := self._guards.pop(fixturedef, None):
            guard.close()
            if failing := guard.judge()[0]:
                raise ContextError(failing)
