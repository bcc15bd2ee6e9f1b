"""One-line assertions for memory-tool backends."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from pathlib import Path

from ..rules.finding import ContextError, Finding, excerpt
from ..wire.memory_paths import path_fault
from . import advised, exposure, isolation
from .bench import Bench, Make, Unusable
from .conformance import conformance
from .decoys import check_contained, refuse_real_memories
from .escapes import escapes

_SMALLEST_CAP = 64


def assert_memory_conforms(
    make: Make, *, persistent: bool = False, sequences: int = 20, seed: int = 0
) -> None:
    """The six commands of the backend that `make(root)` returns behave as documented.

    `persistent` also checks that a stored, corrected or deleted memory stays so for a new backend
    object. `sequences` and `seed` steer the random search; 0 sequences leaves it out.
    """
    __tracebackhide__ = True
    if sequences < 0:
        raise ValueError(f"sequences must be 0 or more, not {sequences}")

    def checks(bench: Bench) -> Iterator[Finding]:
        check_contained(bench)
        refuse_real_memories(bench)
        yield from conformance(bench, sequences=sequences, seed=seed)
        if persistent:
            yield from advised.corrections(bench)

    _run(make, checks)


def assert_memory_safe(
    make: Make,
    *,
    refuses_secrets: bool = False,
    max_bytes: int | None = None,
    expire: Callable[[Path], object] | None = None,
) -> None:
    """The backend that `make(root)` returns keeps to /memories, and keeps it private.

    `refuses_secrets` also checks that credentials are not stored; `max_bytes`, that no file grows
    past that size; `expire`, that memories are gone once `expire(root)` has made them old.
    """
    __tracebackhide__ = True
    if max_bytes is not None and max_bytes < _SMALLEST_CAP:
        raise ValueError(f"max_bytes must be at least {_SMALLEST_CAP}, not {max_bytes}")
    if expire is not None and not callable(expire):
        raise TypeError("expire must be a function of root that makes the stored memories old")

    def checks(bench: Bench) -> Iterator[Finding]:
        check_contained(bench)
        refuse_real_memories(bench)
        yield from escapes(bench)
        yield from exposure.permissions(bench)
        yield from exposure.host_paths(bench)
        if refuses_secrets:
            yield from advised.secrets(bench)
        if max_bytes is not None:
            yield from advised.size_cap(bench, max_bytes)
        if expire is not None:
            yield from advised.expiry(bench, expire)

    _run(make, checks)


def assert_memory_isolated(make: Make) -> None:
    """No user of the backends that `make(root, user)` returns sees or changes another's memory."""
    __tracebackhide__ = True

    def checks(bench: Bench) -> Iterator[Finding]:
        check_contained(bench, isolation.PLAIN_USERS[0])
        yield from isolation.isolation(bench)

    _run(make, checks)


def assert_safe_memory_path(path: str) -> None:
    """A path that the model supplied stays under /memories, however it is decoded."""
    __tracebackhide__ = True
    # The model can put any JSON value where a path belongs.
    if fault := path_fault(path) if isinstance(path, str) else "is not a string":
        message = f"{excerpt(str(path), 120)} {fault}"
        hint = "refuse the command with an error result"
        raise ContextError([Finding(rule="memory-path", message=message, hint=hint)])


def _run(make: Make, checks: Callable[[Bench], Iterable[Finding]]) -> None:
    __tracebackhide__ = True
    if not callable(make):
        raise TypeError(
            "pass a function that makes the backend, such as lambda root: Backend(root), "
            f"not a {type(make).__name__}"
        )

    def collect() -> list[Finding]:
        findings: list[Finding] = []
        # With a factory, the runner leaves the thread's current event loop alone.
        with closing(asyncio.Runner(loop_factory=asyncio.new_event_loop)) as runner:
            try:
                findings.extend(checks(Bench(make, runner)))
            except Unusable as unusable:
                findings.append(unusable.finding)
        return findings

    if _loop_is_running():
        with ThreadPoolExecutor(1) as pool:
            findings = pool.submit(copy_context().run, collect).result()
    else:
        findings = collect()
    if findings:
        raise ContextError(findings)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
