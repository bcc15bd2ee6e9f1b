"""The table of dated facts: models, prices, limits, beta ids and strategy ids."""

import os
import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec

TABLE_VARIABLE = "CTXGUARD_MODELS"

Extension = str | os.PathLike[str] | Mapping[str, Any] | None
"""A TOML file shaped like `models.toml`, or the same as a dict."""

_PLATFORM_PREFIX = re.compile(r"^.*?(?=claude)")
_RELEASE_SUFFIX = re.compile(r"(-latest|([-@]\d{8})?(-v\d+([-:]\d+)?)?(@\w+)?)$")


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """USD per million tokens."""

    input: float
    cache_read: float
    output: float


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, cache_hash=True):
    """One row of the table. docs/configuration.md describes the keys."""

    id: str
    generation: float
    window: int
    max_output: int
    max_media: int
    tokenizer: Literal["old", "new"]
    thinking: tuple[str, ...]
    thinks_by_default: bool
    omits_thinking: bool
    keeps_thinking: bool
    private_thinking: bool
    prefix_check: Literal["always", "account", "never"]
    efforts: tuple[str, ...]
    efforts_need_thinking: tuple[str, ...]
    forced_tools: bool
    forced_tools_while_thinking: tuple[str, ...]
    prefill: bool
    sampling: bool
    system_role: bool
    compaction: bool
    stops_at_window: bool
    min_cache: int
    tool_overhead: tuple[int, int]
    price: Price
    guessed: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    long_window: int = 0
    snapshot: str = ""
    retired: bool = False
    known: bool = True
    """False where this row only stands in for a name that the table lacks."""

    def reads_thinking_of(self, author: "Model") -> bool:
        if author.private_thinking:
            return self.private_thinking
        return author.generation <= self.generation


class _File(msgspec.Struct, forbid_unknown_fields=True):
    limits: dict[str, int] = {}
    betas: dict[str, list[str]] = {}
    strategies: dict[str, Literal["clear_thinking", "clear_tool_uses", "compact"]] = {}
    fields: dict[str, list[str]] = {}
    models: dict[str, dict[str, Any]] = {}


class Table:
    """The built-in facts, with each later file laid over the earlier ones."""

    def __init__(self, *files: _File) -> None:
        self.limits: dict[str, int] = {}
        self.betas: dict[str, frozenset[str]] = {}
        self.strategies: dict[str, str] = {}
        self.fields: dict[str, frozenset[str]] = {}
        self.models: dict[str, Model] = {}
        for file in files:
            if file is not files[0]:
                _check_keys("limits", file.limits, self.limits)
                _check_keys("betas", file.betas, self.betas)
            self.limits |= file.limits
            self.strategies |= file.strategies
            for known, added in ((self.betas, file.betas), (self.fields, file.fields)):
                for name, values in added.items():
                    known[name] = known.get(name, frozenset()).union(values)
            for name, row in file.models.items():
                self.models[name] = self._read_row(name, dict(row))
        self.model = lru_cache(maxsize=256)(self._find)

    def _read_row(self, name: str, row: dict[str, Any]) -> Model:
        like = row.pop("like", name)
        if like != name and like not in self.models:
            raise ValueError(f"model {name!r} is like {like!r}, which is not listed before it")
        base = msgspec.to_builtins(self.models[like]) if like in self.models else {}
        try:
            return msgspec.convert({**base, **row, "id": name}, Model)
        except msgspec.ValidationError as error:
            raise ValueError(f"model {name!r}: {error}") from None

    def _find(self, name: str) -> Model:
        """The row for any spelling of a model's id; for an unknown one, its nearest relative."""
        short = _RELEASE_SUFFIX.sub("", _PLATFORM_PREFIX.sub("", name[:200]), count=1)
        spellings = (name, short, short.removesuffix("-0"), short.replace(".", "-"))
        for spelling in spellings:
            if spelling in self.models:
                return self.models[spelling]
        return msgspec.structs.replace(self._nearest(short), known=False)

    def _nearest(self, name: str) -> Model:
        words = set(re.findall("[a-z]+", name)) - {"claude"}
        models = list(self.models.values())
        line = [model for model in models if words.intersection(model.id.split("-"))]
        numbers = re.search(r"(\d{1,2})(?:[-.](\d))?", name)
        if numbers is None or not (line or "claude" in name):
            return line[0] if line else self.models["any"]
        generation = float(f"{numbers[1]}.{numbers[2] or 0}")
        return min(line or models, key=lambda model: abs(model.generation - generation))


def _check_keys(section: str, given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for key in given.keys() - known.keys():
        raise ValueError(f"[{section}] has no key {key!r}; its keys are {', '.join(known)}")


def load_table(extension: Extension = None) -> Table:
    """The table, extended by the file that `CTXGUARD_MODELS` names and then by `extension`."""
    paths = [Path(path) for path in (os.environ.get(TABLE_VARIABLE),) if path]
    if isinstance(extension, Mapping):
        return Table(_built_in(), *map(_read, paths), _convert(extension, "the models table"))
    if extension is not None:
        paths.append(Path(extension))
    return _table_of(tuple((path, path.stat().st_mtime_ns) for path in paths))


@lru_cache(maxsize=8)
def _table_of(files: tuple[tuple[Path, int], ...]) -> Table:
    return Table(_built_in(), *(_read(path) for path, _ in files))


@lru_cache(maxsize=1)
def _built_in() -> _File:
    return _read(Path(__file__).with_name("models.toml"))


def _read(path: Path) -> _File:
    try:
        return _convert(tomllib.loads(path.read_text("utf-8-sig")), str(path))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not UTF-8 TOML: {error}") from None


def _convert(data: Mapping[str, Any], source: str) -> _File:
    try:
        return msgspec.convert(data, _File)
    except msgspec.ValidationError as error:
        raise ValueError(f"{source}: {error}") from None
