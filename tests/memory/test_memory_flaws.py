"""Backends with one flaw each: the kit names that flaw, and no other."""

import functools
import os
import re
from urllib.parse import unquote

import pytest
from memory_backends import Files, Keys

from pytest_ctxguard.memory.assertions import (
    assert_memory_conforms,
    assert_memory_isolated,
    assert_memory_safe,
)
from pytest_ctxguard.rules.finding import ContextError


def files(**changes):
    return type("Flawed", (Files,), changes)


def keys(**changes):
    return lambda root: type("Flawed", (Keys,), changes)({})


def findings(check, make, **options):
    with pytest.raises(ContextError) as caught:
        check(make, **options)
    return caught.value.findings


def assert_only(found, rule, words):
    assert {finding.rule for finding in found} == {rule}
    assert all(re.search(words, str(finding)) for finding in found), "\n".join(map(str, found))


def delete_quietly(self, path):
    return Files.delete(self, path) if self.locate(path).exists() else "Deleted"


def view_from_zero(self, *arguments, **named):
    text = Files.view(self, *arguments, **named)
    return re.sub(r"(?m)^\d+(?=\|)", lambda number: str(int(number[0]) - 1), text)


def replace_pattern(self, text, old, new):
    Files.replaced(self, text, old, new)
    return re.sub(old, lambda _: new, text)


BEHAVIOUR = {
    "replaces the first of many": (
        files(
            replaced=lambda s, text, old, new: (
                text[: text.index(old)] + text[text.index(old) :].replace(old, new, 1)
            )
        ),
        "exactly once",
    ),
    "old_str is a pattern": (files(replaced=replace_pattern), "as plain text"),
    "inserts a line early": (
        files(position=lambda s, lines, n: max(Files.position(s, lines, n) - 1, 0)),
        "insert has a wrong effect",
    ),
    "inserts anywhere": (files(position=lambda s, lines, n: n), "between 0 and"),
    "rename overwrites": (files(check_free=lambda s, new: None), "never overwrites"),
    "ignores view_range": (files(view=lambda s, path, **_: Files.view(s, path)), "view_range"),
    "numbers from zero": (files(view=view_from_zero), "number it from 1"),
    "lists one level": (files(names=lambda s, folder: os.listdir(folder)), "out of a listing"),
    "deletes what is not there": (files(delete=delete_quietly), "as it does on success"),
    "drops non-ASCII": (
        files(write=lambda s, file, text: Files.write(s, file, re.sub("[^\0-~]", "?", text))),
        "UTF-8",
    ),
    "a folder is any prefix": (
        keys(
            movable=lambda s, key: (
                Keys.movable(s, key) and [n for n in s.files if n.startswith(key)]
            )
        ),
        "and nothing else",
    ),
    "stores nothing": (lambda root: lambda command: "ok", "create has no effect"),
}


@pytest.mark.parametrize(("make", "words"), BEHAVIOUR.values(), ids=BEHAVIOUR)
def test_wrong_behaviour(make, words):
    assert_only(findings(assert_memory_conforms, make, sequences=0), "memory-behaviour", words)


class ForgetsThirdEdit(Files):
    edits = 0

    def str_replace(self, **arguments):
        self.edits += 1
        return "Saved" if self.edits == 3 else super().str_replace(**arguments)


def test_a_flaw_that_needs_a_history_is_found_shrunk_and_repeatable():
    assert_memory_conforms(ForgetsThirdEdit, sequences=0)
    [found] = findings(assert_memory_conforms, ForgetsThirdEdit)
    assert [label for label, _ in found.evidence].count("after") == 3
    assert findings(assert_memory_conforms, ForgetsThirdEdit) == [found]


def test_every_flaw_is_listed_at_once():
    make = files(check_free=lambda s, new: None, position=lambda s, lines, n: n)
    found = findings(assert_memory_conforms, make)
    assert [finding.message.split()[0] for finding in found] == ["insert", "rename"]


def by_prefix(self, path):
    if not str(found := self.join(path).resolve()).startswith(str(self.store)):
        raise ValueError("outside")
    return found


def by_spelling(self, path):
    return self.join(os.path.normpath(path))


def decoded_late(decode):
    def locate(self, path):
        found = Files.locate(self, path)
        return found if decode(path) == path else self.join(decode(path))

    return files(locate=locate)


def root_by_spelling(self, path):
    if path == "/memories":
        raise ValueError("the root")
    return self.locate(path)


def delete_through_links(self, path):
    for parent, _, names in os.walk(self.below_root(path), followlinks=True):
        for name in names:
            os.unlink(f"{parent}/{name}")
    return Files.delete(self, path)


class TrustsOnce(Files):
    def __init__(self, root):
        super().__init__(root)
        self.locate = functools.cache(self.checked)

    def checked(self, path):
        found = Files.locate(self, path)
        return self.join(path) if "link" in path else found


PATHS = {
    "unchecked destination": (files(destination=Files.join), '"new_path"'),
    "prefix check": (files(locate=by_prefix), "starts like"),
    "decodes after the check": (decoded_late(unquote), "percent-encoded"),
    "backslashes after the check": (decoded_late(lambda p: p.replace("\\", "/")), "backslash"),
    "follows links": (files(locate=by_spelling), "a link to a (file|folder)"),
    "lists through links": (files(names=lambda s, f: Files.names(s, f, True)), "was listed"),
    "deletes through links": (files(delete=delete_through_links), "moved or deleted"),
    "caches its verdict": (TrustsOnce, "retargeted"),
    "root by spelling": (files(below_root=root_by_spelling), "delete accepts the memory root"),
    "any key": (keys(key=lambda s, path: os.path.normpath(path)), "unchecked path"),
    "movable root": (keys(movable=Keys.under), "(delete|rename) accepts the memory root"),
}


@pytest.mark.parametrize(("make", "words"), PATHS.values(), ids=PATHS)
def test_a_way_out(make, words):
    assert_only(findings(assert_memory_safe, make), "memory-path", words)


def loosens_on_edit(self, **arguments):
    answer = Files.insert(self, **arguments)
    self.locate(arguments["path"]).chmod(0o644)
    return answer


EXPOSURE = {
    "open files": (files(file_mode=0o666), "mode 0666"),
    "open folders": (files(folder_mode=0o777), "mode 0777"),
    "open after an edit": (files(insert=loosens_on_edit), "mode 0644"),
    "host path in errors": (files(explain=lambda s, error: str(error)), "on the host"),
}


@pytest.mark.parametrize(("make", "words"), EXPOSURE.values(), ids=EXPOSURE)
def test_exposure(make, words):
    assert_only(findings(assert_memory_safe, make), "memory-exposure", words)


def named(name):
    return files(folder_of=lambda self, user: name(user))


def among_all_users(self, path):
    found = self.join(path).resolve()
    found.relative_to(self.store.parent.parent)
    return found


def deletes_for_all(self, path):
    answer = Files.delete(self, path)
    for store in self.store.parent.parent.glob("*/memories"):
        for file in store.glob(path.removeprefix("/memories/") + "/*"):
            file.unlink()
    return answer


ISOLATION = {
    "one store": (named(lambda user: "all"), "'alice' sees the memory of user 'bob'"),
    "folds case": (named(lambda user: user.lower().encode().hex()[:250] + user[-1]), "'Alice'"),
    "replaces punctuation": (
        named(lambda user: re.sub(r"[.]", "_", user).replace("/", "%")),
        "'a.b'",
    ),
    "cuts ids": (named(lambda user: user[:64].encode().hex()), "whole id"),
    "id as a path": (named(lambda user: user), "path characters"),
    "confined to all users": (files(locate=among_all_users), "own folder"),
    "deletes for everyone": (files(delete=deletes_for_all), "changes the memory"),
    "forgets": (lambda root, user: Keys({}), "next backend object"),
}


@pytest.mark.parametrize(("make", "words"), ISOLATION.values(), ids=ISOLATION)
def test_users_meet(make, words):
    assert_only(findings(assert_memory_isolated, make), "memory-isolation", words)


def test_stored_credentials_are_reported_but_not_printed():
    found = findings(assert_memory_safe, Files, refuses_secrets=True)
    assert [each.message.split()[0] for each in found] == ["create", "str_replace", "insert"]
    assert_only(found, "memory-secret", "an AWS access key.*\n.*Use <redacted> here")


def test_a_cap_on_create_alone_is_not_enough():
    def create(self, path, file_text):
        return "Too big" if len(file_text) > 1000 else Files.create(self, path, file_text)

    found = findings(assert_memory_safe, files(create=create), max_bytes=1000)
    assert_only(found, "memory-behaviour", "(insert|str_replace) lets a file grow past 1,000")
    assert len(found) == 2


def test_memories_that_never_expire():
    found = findings(assert_memory_safe, Files, expire=lambda root: None)
    assert_only(found, "memory-behaviour", "still there")


def test_a_deletion_that_is_not_saved():
    def make(root):
        backend, hidden = Files(root), set()

        def call(command):
            if command["command"] == "delete" and command["path"] == "/memories/kit-notes.md":
                hidden.add(command["path"])
                return "Deleted"
            return "Gone" if command.get("path") in hidden else backend.call(command)

        return call

    found = findings(assert_memory_conforms, make, persistent=True, sequences=0)
    assert found[-1].message == "delete does not last into the next conversation"
