"""Hypothesis's search, seeded, silent, and leaving nothing behind."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, configuration, find, settings
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")


def seeded_search(
    strategy: SearchStrategy[T], is_wanted: Callable[[T], bool], examples: int, seed: int
) -> None:
    """Try values until one `is_wanted`, then smaller ones. `is_wanted` keeps what it needs."""
    options = settings(
        settings.get_profile("default"),
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    home = vars(configuration).get("__hypothesis_home_directory")
    # Even with no database, Hypothesis would leave a cache in the user's project.
    with tempfile.TemporaryDirectory(prefix="ctxguard-") as folder, suppress(NoSuchExample):
        configuration.set_hypothesis_home_dir(folder)
        try:
            find(strategy, is_wanted, settings=options, random=Random(seed))
        finally:
            configuration.set_hypothesis_home_dir(home)
