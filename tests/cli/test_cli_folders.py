"""Folders, and a hook's list of files, hold much that is not traffic."""

import gzip
import json
import re
import shlex
from pathlib import Path

import pytest
import yaml
from cli_kit import HELLO, ORPHAN, body, row, write

UNRELATED = {
    "package.json": {"name": "shop", "version": "1.0.0"},
    "locale.json": {"messages": {"hello": "Hello"}},
    "errors.json": {"messages": [{"id": 1, "text": "Not found"}]},
    "stub.json": {"request": "ping", "status": "ok"},
    "users.json": [{"name": "Ann", "role": "admin"}],
    "numbers.json": [1, 2],
    "null.json": None,
    "evals.jsonl": {"case": {"messages": HELLO}},
    "openai.json": {"model": "gpt-4o", "messages": [{"role": "system", "content": "Hi."}]},
    "tuning.jsonl": {"messages": [{"role": "system", "content": "Hi."}, *HELLO]},
    "gateway.jsonl": row([{"role": "tool", "content": "4"}]) | {"response": {"choices": []}},
    "tsconfig.json": '{\n  // Comments are allowed here.\n  "strict": true,\n}',
    "empty.yaml": "",
    "compose.yml": "services:\n  web: {image: shop}",
    "stack.yaml": "Bucket: !Ref Name",
    "chart.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}",
    "pyproject.toml": '[project]\nname = "shop"',
    "other-api.yaml": "interactions:\n- request: {uri: 'https://example.com/', method: GET}",
}
DAMAGED = {
    "log.jsonl": "not JSON",
    "request.json": json.dumps(body(), indent=2)[:-9],
    "short.json": "{oops",
    "vcr.yaml": "interactions:\n- request: {uri: [",
    "ours.yaml": "ctxguard_cassette: 1\ninteractions: []",
    "typed.jsonl": row() | {"status": "fine"},
    "mixed.jsonl": f"{json.dumps(row())}\n[1]",
}
(HOOK,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text("utf-8"))
HOOK_COMMAND = shlex.split(HOOK["entry"])[1:]


@pytest.mark.parametrize("name", UNRELATED)
def test_an_unrelated_file_is_skipped(cli, name):
    write(name, UNRELATED[name])
    assert cli(*HOOK_COMMAND, name, "--strict").status == 0
    write("a.jsonl", row())
    status, out, _ = cli("check", ".", "--strict")
    assert (status, out) == (0, "checked 1 request in 1 file, 1 other file skipped: no findings\n")


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_recording_is_not_skipped(cli, name):
    write(name, DAMAGED[name])
    write("a.jsonl", row())
    for arguments in (["check", "."], [*HOOK_COMMAND, name]):
        status, _, err = cli(*arguments)
        assert status == 2
        assert f"cannot read {name}: " in err


def test_a_file_that_was_skipped_unparsed_is_named(cli):
    write("tsconfig.json", UNRELATED["tsconfig.json"])
    write("package.json", UNRELATED["package.json"])
    err = cli("check", ".").err
    assert "skipped tsconfig.json: it cannot be read as JSON" in err
    assert "package.json" not in err


def test_a_named_file_is_never_taken_for_unrelated(cli):
    write("a.jsonl", row())
    assert cli("check", ".", write("package.json", UNRELATED["package.json"])).status == 2


def test_the_hook_checks_the_traffic_among_its_files(cli):
    files = write("package.json", UNRELATED["package.json"]), write("a.jsonl", row(ORPHAN))
    assert all(re.search(HOOK["files"], name) for name in (*files, "b.YAML.gz"))
    assert not re.search(HOOK["files"], "bot.py")
    assert cli(*HOOK_COMMAND, *files).status == 1


def test_folders_are_searched_in_depth_and_each_file_is_read_once(cli):
    write("logs/deep/a.jsonl", row())
    Path("logs/b.jsonl.gz").write_bytes(gzip.compress(json.dumps(row()).encode()))
    assert "2 requests in 2 files" in cli("check", "logs", "./logs/deep", "logs/b.jsonl.gz").out


def test_a_torn_gzip_file_is_not_skipped(cli):
    Path("b.jsonl.gz").write_bytes(gzip.compress(json.dumps(row()).encode())[:-12])
    assert "cannot read b.jsonl.gz: its gzip data is damaged" in cli("check", ".").err


@pytest.mark.parametrize("folder", [".git", "node_modules", "env"])
def test_other_peoples_folders_are_searched_only_by_name(cli, folder):
    write("env/pyvenv.cfg", "")
    write("a.jsonl", row())
    write(f"{folder}/b.jsonl", row(ORPHAN))
    assert cli("check", ".").status == 0
    assert cli("check", folder).status == 1


@pytest.mark.parametrize(
    ("glob", "status"),
    [("bad", 0), ("logs/bad/", 0), ("./logs/bad/*.jsonl", 0), ("b.*", 0), ("ad", 1), ("*.har", 1)],
)
def test_exclude(cli, glob, status):
    write("logs/a.jsonl", row())
    write("logs/bad/b.jsonl", row(ORPHAN))
    assert cli("check", "logs", "--exclude", glob).status == status
