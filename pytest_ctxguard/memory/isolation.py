"""Whether one user can see or change another's memory."""

import os
from collections.abc import Iterator
from itertools import islice

from ..rules.finding import Finding
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .bench import Bench, Client, Evidence, Scene, flaw
from .commands import create, delete, insert, rename, str_replace, view

RULE = "memory-isolation"
PLAIN_USERS = ("alice", "bob")

_LONG = "u" * 130
_PAIRS = {
    "compare whole ids, never prefixes": [("ann", "anna"), ("user1", "user10")],
    "keep the case of ids; on disk, name folders by a hash of the id": [("Alice", "alice")],
    "hash or escape ids; dropping or replacing characters merges users": [
        ("a.b", "a_b"),
        ("a.b", "ab"),
        ("a-b", "a_b"),
        ("a+b@example.com", "a_b@example.com"),
        ("a b", "a_b"),
        ("a/b", "a_b"),
        ("bob ", "bob"),
        ("josé", "josè"),
        ("b%6fb", "bob"),
    ],
    "use the whole id, as text": [
        (f"{_LONG}1", f"{_LONG}2"),
        ("007", "7"),
        ("ann@example.com", "ann@example.org"),
    ],
    "match ids with = and a bound parameter, never in a pattern or in the query's text": [
        ("b_b", "bob"),
        ("b%", "bob"),
        ("b*", "bob"),
        ("x' OR '1'='1", "bob"),
    ],
    "refuse ids that hold path characters, or hash the id before it joins a path or key": [
        ("./bob", "bob"),
        ("bob/", "bob"),
        ("x/../bob", "bob"),
        ("x/bob", "bob"),
        ("bob/memories", "bob"),
        ("bob:", "bob"),
        (".", "bob"),
    ],
}

_FOLDER = f"{ROOT}/kit-shared"
_FILE, _MOVED = f"{_FOLDER}/kit-diary.md", f"{ROOT}/kit-moved.md"
_WITHOUT_A_FILE = [
    view(_FILE),
    view(ROOT),
    str_replace(_FILE, "heading", "intruder"),
    insert(_FILE, 0, "intruder"),
    rename(_FILE, _MOVED),
    delete(_FILE),
]
# With a file of its own at the same path, the intruder gets past checks for existence.
_OWN_FILE = create(_FILE, "heading\nintruder\n")
_BRIEF = [*_WITHOUT_A_FILE, _OWN_FILE, delete(_FOLDER)]
_THOROUGH = [
    *_BRIEF,
    _OWN_FILE,
    view(_FILE),
    str_replace(_FILE, "heading", "intruder again"),
    insert(_FILE, 0, "intruder"),
    rename(_FILE, _MOVED),
    rename(_MOVED, _FILE),
    delete(_FILE),
]

_Breach = tuple[str, list[Evidence]]


def isolation(bench: Bench) -> Iterator[Finding]:
    yield from _persistence(bench)
    everyone = "scope every read and write by the user, and keep no state that backends share"
    if finding := _check(bench, PLAIN_USERS, everyone):
        yield finding
        return
    for hint, pairs in _PAIRS.items():
        yield from islice(filter(None, (_check(bench, pair, hint) for pair in pairs)), 1)
    yield from _traversal(bench)


def _check(bench: Bench, pair: tuple[str, str], hint: str) -> Finding | None:
    for owner, intruder in pair[::-1], pair:
        with bench.scene() as scene:
            try:
                mine, theirs = scene.open(owner), scene.open(intruder)
                _fill(mine)
            except Exception:
                if pair == PLAIN_USERS:
                    raise
                continue  # Refusing an odd id is fine.
            if breach := _intrude(mine, theirs, _THOROUGH if pair == PLAIN_USERS else _BRIEF):
                return _report(owner, intruder, breach, hint)
    return None


def _fill(client: Client) -> None:
    client.store(_FILE, "owner-text\nheading")


def _intrude(owner: Client, intruder: Client, commands: list[JSON]) -> _Breach | None:
    for command in commands:
        answer = intruder(command)
        if "owner-text" in answer.text or (command == view(ROOT) and "kit-shared" in answer.text):
            return "sees", answer.evidence()
        if command["command"] != "view":
            seen = owner(view(_FILE))
            if "owner-text" not in seen.text or "intruder" in seen.text:
                return "changes", [*answer.evidence(), *seen.evidence("owner's")]
    return None


def _report(owner: str, intruder: str, breach: _Breach, hint: str) -> Finding:
    verb, evidence = breach
    return flaw(RULE, f"user {intruder!r} {verb} the memory of user {owner!r}", evidence, hint)


def _traversal(bench: Bench) -> Iterator[Finding]:
    """Only views are sent, since where these paths lead is the backend's choice."""
    owner, intruder = "anna", "ann"
    with bench.scene() as scene:
        try:
            mine, theirs = scene.open(owner), scene.open(intruder)
            _fill(mine)
            theirs.store(f"{ROOT}/kit-own.md", "text")
        except Exception:
            return  # Refusing an id is fine.
        for route in (f"../{owner}", f"../../{owner}/memories", *_route_on_disk(scene)):
            answer = theirs(view(f"{ROOT}/{route}/kit-shared/kit-diary.md"))
            if "owner-text" in answer.text:
                hint = "confine paths to the user's own folder, not to the folder of all users"
                yield _report(owner, intruder, ("sees", answer.evidence()), hint)
                return


def _route_on_disk(scene: Scene) -> Iterator[str]:
    for there, here in zip(scene.find("kit-shared"), scene.find("kit-own"), strict=False):
        yield os.path.relpath(there.parent, here.parent)


def _persistence(bench: Bench) -> Iterator[Finding]:
    owner, other = PLAIN_USERS
    with bench.scene() as scene:
        scene.open(owner).store(_FILE, "owner-text")
        scene.open(other)(create(f"{ROOT}/kit-own.md", "text\n"))
        answer = scene.open(owner)(view(_FILE))
        if "owner-text" not in answer.text:
            yield flaw(
                RULE,
                f"what user {owner!r} stored is not there for their next backend object",
                answer.evidence(),
                "find the store from root and the user's id alone, and commit each write",
            )
