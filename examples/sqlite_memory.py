"""A memory-tool backend on SQLite: one database, many users, with expiry and secret refusal."""

import posixpath
import re
import sqlite3
import time
from contextlib import closing
from urllib.parse import unquote

from anthropic.lib.tools import BetaAbstractMemoryTool

ROOT = "/memories"
CREDENTIAL = re.compile(
    r"sk-ant-[\w-]{20}|AKIA[A-Z0-9]{16}|gh[pousr]_\w{30}|BEGIN [A-Z ]*PRIVATE KEY"
    r"|://[^\s:/@]*:[^\s/@]+@"
)
SCHEMA = """CREATE TABLE IF NOT EXISTS memory (
    user TEXT, path TEXT, text TEXT NOT NULL, written REAL NOT NULL, PRIMARY KEY (user, path)
)"""


class Refused(Exception):
    """The tool runner passes this to the model as an error result."""


class SQLiteMemory(BetaAbstractMemoryTool):
    """One user's memory. A file expires `days` after it was last written."""

    def __init__(self, database, user, *, days=30, max_bytes=20_000, clock=time.time):
        super().__init__()
        database.touch(mode=0o600)  # SQLite would let every account read it.
        self.database, self.user = database, user
        self.days, self.max_bytes, self.clock = days, max_bytes, clock

    def execute(self, command):
        """Each command is one transaction, so a refusal changes nothing."""
        with closing(sqlite3.connect(self.database)) as self.db, self.db:
            self.db.execute("PRAGMA secure_delete = ON")  # What is corrected leaves the disk too.
            self.db.execute(SCHEMA)
            oldest = self.clock() - self.days * 86_400
            self.db.execute(
                "DELETE FROM memory WHERE user = ? AND written < ?", (self.user, oldest)
            )
            return super().execute(command)

    def view(self, command):
        path = clean(command.path)
        files = self.under(path)
        if path == ROOT or (files and path not in files):
            return "\n".join([f"Files in {path}:", *files])
        first, last = command.view_range or (1, -1)
        lines = [f"{n:6}\t{line}" for n, line in enumerate(split(self.read(path)), 1)]
        return "\n".join([f"{path}:", *lines[max(first, 1) - 1 : None if last == -1 else last]])

    def create(self, command):
        self.write(self.vacant(command.path), command.file_text)
        return f"Created {command.path}"

    def str_replace(self, command):
        path = clean(command.path)
        text = self.read(path)
        if (count := text.count(command.old_str)) != 1:
            raise Refused(f"old_str must appear once in {path}, not {count} times")
        self.write(path, text.replace(command.old_str, command.new_str or ""))
        return f"Edited {path}"

    def insert(self, command):
        path = clean(command.path)
        lines = split(self.read(path))
        if not 0 <= command.insert_line <= len(lines):
            raise Refused(f"insert_line must be between 0 and {len(lines)}")
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        self.write(path, "\n".join(lines) + "\n")
        return f"Edited {path}"

    def delete(self, command):
        for path in self.existing(clean(command.path)):
            self.db.execute("DELETE FROM memory WHERE user = ? AND path = ?", (self.user, path))
        return f"Deleted {command.path}"

    def rename(self, command):
        old, new = clean(command.old_path), self.vacant(command.new_path)
        if new.startswith(f"{old}/"):
            raise Refused(f"{old} cannot be moved into itself")
        for path in self.existing(old):
            self.db.execute(
                "UPDATE memory SET path = ? WHERE user = ? AND path = ?",
                (new + path.removeprefix(old), self.user, path),
            )
        return f"Renamed {old} to {new}"

    def under(self, path):
        """The file at `path`, or the files in that folder. LIKE would take _ for a wildcard."""
        rows = self.db.execute(
            "SELECT path, text FROM memory WHERE user = ? AND instr(path || '/', ?) = 1",
            (self.user, f"{path}/"),
        )
        return dict(rows)

    def existing(self, path):
        if path == ROOT:
            raise Refused(f"{ROOT} itself cannot be deleted or renamed")
        if not (files := self.under(path)):
            raise Refused(f"{path} does not exist")
        return files

    def vacant(self, path):
        path = clean(path)
        if path == ROOT or self.under(path):
            raise Refused(f"{path} already exists")
        return path

    def read(self, path):
        if (text := self.under(path).get(path)) is None:
            raise Refused(f"{path} is not a file")
        return text

    def write(self, path, text):
        if len(text.encode()) > self.max_bytes:
            raise Refused(f"A file may hold at most {self.max_bytes} bytes")
        if CREDENTIAL.search(text):
            raise Refused("Credentials must not be stored. Note where they are kept instead.")
        row = (self.user, path, text, self.clock())
        self.db.execute("INSERT OR REPLACE INTO memory VALUES (?, ?, ?, ?)", row)


def clean(path):
    if not f"{path}/".startswith(f"{ROOT}/") or ".." in re.split(r"[/\\]", unquote(path)):
        raise Refused(f"{path} is not under {ROOT}")
    return posixpath.normpath(path)


def split(text):
    return text.removesuffix("\n").split("\n") if text else []
