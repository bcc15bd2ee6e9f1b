"""Where cassettes are kept."""

import hashlib
import os
import re
from pathlib import Path

_SIMPLE = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)\b)(\w+::)*[a-z0-9_]+", re.ASCII)
_XDIST_GROUP = re.compile(r"@[^\]]*$")
_LONGEST_STEM = 80


def cassette_path(test_file: Path, test_name: str) -> Path:
    """The cassette of a test: distinct from every other test's, on every file system."""
    name = _XDIST_GROUP.sub("", test_name)
    if len(name) <= _LONGEST_STEM and _SIMPLE.fullmatch(name):
        stem = name.replace("::", ".")
    else:
        # The digest keeps apart names that differ only in case, or in what is replaced or cut.
        digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:10]
        readable = re.sub(r"\W+", "-", name, flags=re.ASCII)[:_LONGEST_STEM].strip("-")
        stem = f"{readable or 'test'}-{digest}"
    return test_file.parent / "cassettes" / test_file.stem / f"{stem}.yaml"


def shipped() -> dict[str, Path]:
    """The cassettes that come with the package, by name."""
    here = Path(__file__).parent
    folder = here / "shipped" if (here / "shipped").is_dir() else here.parents[1] / "cassettes"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def is_bare_name(name_or_path: str | os.PathLike[str]) -> bool:
    """Whether this is written like the name of a shipped cassette, and names no file."""
    return (
        isinstance(name_or_path, str)
        and re.fullmatch(r"[\w-]+", name_or_path) is not None
        and not os.path.isfile(name_or_path)
    )


def resolve(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of a shipped cassette, or else the path as given."""
    path = Path(name_or_path)
    return shipped().get(path.name, path) if is_bare_name(name_or_path) else path
