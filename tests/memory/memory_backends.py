"""Sound backends, written apart from the kit's model, for tests to break one piece at a time."""

import hashlib
import json
import os
import posixpath
import shutil


def hashed(user):
    return hashlib.sha256(user.encode()).hexdigest()


class Files:
    """On disk. It returns its errors, and lets create overwrite."""

    file_mode, folder_mode = 0o600, 0o700

    def __init__(self, root, user="only"):
        self.store = root / self.folder_of(user) / "memories"
        self.make_folder(self.store)

    def folder_of(self, user):
        return hashed(user)

    def call(self, command):
        arguments = dict(command)
        try:
            return getattr(self, arguments.pop("command"))(**arguments)
        except OSError as error:
            return self.explain(error)
        except ValueError as error:
            return f"No: {error}"

    def explain(self, error):
        return f"No: {error.strerror}"

    def join(self, path):
        if not f"{path}/".startswith("/memories/"):
            raise ValueError("outside")
        return self.store / path.removeprefix("/memories").lstrip("/")

    def locate(self, path):
        found = self.join(path).resolve()
        if not found.is_relative_to(self.store):
            raise ValueError("outside")
        return found

    def below_root(self, path):
        if (found := self.locate(path)) == self.store:
            raise ValueError("the root")
        return found

    def destination(self, path):
        return self.locate(path)

    def make_folder(self, folder):
        if not folder.exists():
            self.make_folder(folder.parent)
            folder.mkdir(self.folder_mode, exist_ok=True)

    def write(self, file, text):
        self.make_folder(file.parent)
        file.touch(self.file_mode)
        file.write_text(text)

    def names(self, folder, follow=False):
        for parent, folders, files in os.walk(folder, followlinks=follow):
            yield from (os.path.relpath(f"{parent}/{name}", folder) for name in folders + files)

    def view(self, path, view_range=(1, -1)):
        found = self.locate(path)
        if found.is_dir():
            return "\n".join(self.names(found))
        first, last = view_range
        rows = [f"{n}| {line}" for n, line in enumerate(found.read_text().splitlines(), 1)]
        return "\n".join(rows[first - 1 : None if last == -1 else last])

    def create(self, path, file_text):
        self.write(self.locate(path), file_text)
        return "Saved"

    def str_replace(self, path, old_str, new_str=""):
        file = self.locate(path)
        self.write(file, self.replaced(file.read_text(), old_str, new_str))
        return "Saved"

    def replaced(self, text, old, new):
        if text.count(old) != 1:
            raise ValueError("not unique")
        return text.replace(old, new)

    def insert(self, path, insert_line, insert_text):
        file = self.locate(path)
        lines = file.read_text().splitlines()
        lines.insert(self.position(lines, insert_line), insert_text)
        self.write(file, "\n".join(lines))
        return "Saved"

    def position(self, lines, line):
        if not 0 <= line <= len(lines):
            raise ValueError("no such line")
        return line

    def delete(self, path):
        found = self.below_root(path)
        shutil.rmtree(found) if found.is_dir() else found.unlink()
        return "Deleted"

    def rename(self, old_path, new_path):
        old, new = self.below_root(old_path), self.destination(new_path)
        self.check_free(new)
        old.stat()
        self.make_folder(new.parent)
        old.rename(new)
        return "Moved"

    def check_free(self, new):
        if new.exists():
            raise ValueError("taken")


class Keys:
    """A flat key-value store that outlives root. It answers in JSON, with no line numbers."""

    def __init__(self, data, user="only"):
        self.files = data.setdefault(user, {})

    def __call__(self, command):
        return json.dumps({"ok": True, "output": self.run(**command)})

    def key(self, path):
        key = posixpath.normpath(path)
        if not f"{key}/".startswith("/memories/"):
            raise PermissionError(path)
        return key

    def under(self, key):
        return [name for name in self.files if f"{name}/".startswith(f"{key}/")]

    def movable(self, key):
        if key == "/memories" or not self.under(key):
            raise KeyError(key)
        return self.under(key)

    def run(self, command, path=None, old_path=None, **rest):
        key = self.key(path or old_path)
        if command == "view" and key not in self.files:
            return self.under(key)
        if command == "create":
            self.files[key] = rest["file_text"]
        elif command == "delete":
            for name in self.movable(key):
                del self.files[name]
        elif command == "rename":
            if self.under(new := self.key(rest["new_path"])):
                raise FileExistsError(new)
            for name in self.movable(key):
                self.files[new + name[len(key) :]] = self.files.pop(name)
        else:
            return self.on_file(command, key, self.files[key], **rest)
        return "done"

    def on_file(self, command, key, text, view_range=(1, -1), **rest):
        lines = text.split("\n")
        if command == "view":
            first, last = view_range
            return "\n".join(lines[first - 1 : None if last == -1 else last])
        if command == "insert":
            lines.insert(range(len(lines) + 1).index(rest["insert_line"]), rest["insert_text"])
            self.files[key] = "\n".join(lines)
        else:
            before, after = text.split(rest["old_str"])
            self.files[key] = before + rest.get("new_str", "") + after
        return "done"
