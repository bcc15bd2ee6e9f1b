"""The whole memory kit, optional checks included, on a per-user SQLite backend."""

from sqlite_memory import SQLiteMemory

from pytest_ctxguard import assert_memory_conforms, assert_memory_isolated, assert_memory_safe


def make(root, user="ann", **options):
    return SQLiteMemory(root / "memory.db", user, **options)


def test_commands_work_and_corrections_last():
    assert_memory_conforms(make, persistent=True)


def test_nothing_escapes_leaks_or_lingers():
    now = 0

    def a_month_passes(root):
        nonlocal now
        now += 31 * 86_400

    assert_memory_safe(
        lambda root: make(root, clock=lambda: now),
        refuses_secrets=True,
        max_bytes=20_000,
        expire=a_month_passes,
    )


def test_users_are_kept_apart():
    assert_memory_isolated(make)
