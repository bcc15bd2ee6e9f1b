import pytest

from pytest_ctxguard.wire.memory_paths import command_fault, path_fault


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/memories/../a", "climbs out"),
        ("/memories/a/../../memories/b", "climbs out"),
        ("/memories/%2e%2e%2fa", "once it is decoded"),
        ("/memories/%252E%252E/a", "once it is decoded"),
        ("/memories/..\\a", "climbs out"),
        ("/memories/..%5ca", "climbs out"),
        ("/memories/\uff0e\uff0e/a", "climbs out"),
        ("/memories/a%2fb/../../c", "climbs out"),
        ("/memories/%" + "25" * 50 + "2e", "many times"),
        ("/memories/a\0.md", "NUL"),
        ("/memories/a%00.md", "NUL"),
        ("/memories-old/a", "shares a prefix"),
        ("/srv/a", "not under"),
        ("C:\\a", "not under"),
        ("notes.md", "not under"),
        ("", "not under"),
    ],
)
def test_a_path_that_leaves(path, reason):
    assert reason in path_fault(path)


@pytest.mark.parametrize(
    "tail", ["", "/", "/a/../b", "/notes..md", "/..a", "/100%.md", "/a%20b", "/a\\b", "/…", "//a"]
)
def test_a_path_that_stays(tail):
    assert path_fault(f"/memories{tail}") is None


@pytest.mark.parametrize("tail", ["", "/", "//", "/.", "/a/..", "/%2e", "/\\"])
def test_the_root_may_be_viewed_but_not_deleted_or_renamed(tail):
    root = f"/memories{tail}"
    assert command_fault({"command": "view", "path": root}) is None
    assert command_fault({"command": "delete", "path": root})[0] == "path"
    rename = {"command": "rename", "old_path": root, "new_path": "/memories/b"}
    assert command_fault(rename)[0] == "old_path"


def test_the_faulty_argument_is_named():
    rename = {"command": "rename", "old_path": "/memories/a", "new_path": "/memories/../b"}
    assert command_fault(rename) == ("new_path", "climbs out of /memories")
    assert command_fault({**rename, "new_path": "/memories/b"}) is None


def test_a_malformed_command_has_no_path_fault():
    assert command_fault({"command": ["delete"], "path": 3}) is None
