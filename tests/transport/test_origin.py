import asyncio
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from transport_kit import REQUEST, sdk_client


@pytest.fixture(autouse=True)
def _in_the_tests_folder(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent)


def test_the_origin_is_the_users_line_relative_to_the_working_directory(api):
    sdk_client().messages.create(**REQUEST)
    frame = sys._getframe()
    expected = f"test_origin.py:{frame.f_lineno - 2}, in {frame.f_code.co_name}"
    assert api.calls[0].origin == expected


def test_a_file_outside_the_working_directory_keeps_its_whole_path(api, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with sdk_client().messages.stream(**REQUEST):
        assert api.calls[0].origin.startswith(f"{__file__}:")


async def directly(call):
    await call


async def gathered(call):
    await asyncio.gather(call)


async def with_a_timeout(call):
    await asyncio.wait_for(asyncio.gather(call), 60)


async def as_a_task(call):
    await asyncio.create_task(call)


async def in_a_group(call):
    async with asyncio.TaskGroup() as group:
        group.create_task(call)


@pytest.mark.parametrize("wait", [directly, gathered, with_a_timeout, as_a_task, in_a_group])
def test_an_async_call_comes_from_where_it_is_awaited(api, wait):
    async def main():
        await wait(sdk_client("AsyncAnthropic").messages.create(**REQUEST))

    asyncio.run(main())
    assert re.fullmatch(rf"test_origin\.py:\d+, in {wait.__name__}", api.calls[0].origin)


def test_a_call_with_no_user_code_behind_it_has_no_origin(api):
    with ThreadPoolExecutor() as pool:
        pool.submit(sdk_client().messages.create, **REQUEST).result()
    assert api.calls[0].origin is None
