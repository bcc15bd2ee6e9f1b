"""The tokens in a text, estimated without a vocabulary.

A lens sorts bytes into a few classes and numbers each short run of classes. Every number has a
fitted weight, and the weights add up to the estimate. No weight is negative, so a text never
counts for less than its own beginning. scripts/fit_text.py fits them: run it after changing a lens.
"""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from zlib import adler32

WEIGHTS_FILE = Path(__file__).with_name("text_weights.toml")
UNITS_PER_TOKEN = 128

# After the first bytes, a window stands for each stride. A prime keeps out of step with patterns.
_READ_WHOLE = 32_768
_STRIDE = 4093
_WINDOW = 512


class Lens:
    """Numbers each run of `width` bytes by their classes. Unlisted bytes form a last class."""

    def __init__(self, width: int, *classes: str) -> None:
        table = bytearray([len(classes)]) * 256
        for number, members in enumerate(classes):
            for member in members:
                table[ord(member)] = number
        self._classes = bytes(table)
        self._width = width
        # With a text read as one integer, this product numbers all of its runs at once.
        self._multiplier: int = sum(((len(classes) + 1) * 256) ** i for i in range(width))

    def runs(self, data: bytes) -> bytes:
        """For each byte, the number of the run that it ends. The first class precedes the text."""
        product = int.from_bytes(data.translate(self._classes), "little") * self._multiplier
        return product.to_bytes(len(data) + self._width, "little")[: len(data)]


def _span(start: int, stop: int) -> str:
    return "".join(map(chr, range(start, stop)))


def _letters(groups: str) -> list[str]:
    others = "".join(set(_span(0, 128)).difference(ascii_letters))
    return [others, *(group + group.upper() for group in groups.split())]


LENSES = {
    "bytes": Lens(1, *_span(0, 255)),
    "boundaries": Lens(
        2,
        *(" ", "\n", ascii_lowercase, ascii_uppercase, digits),
        *('"', ",:;", ".", "{[(", "}])", "-=*#", "_/"),
        *(_span(0x80, 0xA0), _span(0xA0, 0xC0), _span(0xC0, 0x100)),
    ),
    "spelling": Lens(2, *_letters("e t a o iu y w f h c p g sd kjzv")),
    "syllables": Lens(3, " ", "aeiouy", "bcdfghjklmnpqrstvwz", ascii_uppercase, digits),
    "word_lengths": Lens(8, "".join(set(_span(0, 256)).difference(ascii_lowercase))),
}


class TextEstimate:
    """Counts with one tokenizer's weights: for each lens, a byte for each of its numbers."""

    def __init__(self, weights: Mapping[str, bytes]) -> None:
        self._lenses = [(lens.runs, weights[name]) for name, lens in LENSES.items()]

    def count(self, text: str) -> int:
        data = text.encode("utf-8", "replace")
        if not data:
            return 0
        units = self._weigh(data[:_READ_WHOLE])
        for start in range(_READ_WHOLE, len(data), _STRIDE):
            window = data[start : start + _WINDOW]
            units += self._weigh(window) * min(_STRIDE, len(data) - start) // len(window)
        return units // UNITS_PER_TOKEN + 1

    def _weigh(self, data: bytes) -> int:
        weights = b"".join([runs(data).translate(table) for runs, table in self._lenses])
        # The low half of Adler-32 is the sum of up to 256 bytes, at several times sum()'s speed.
        total = 0
        for start in range(0, len(weights), 256):
            total += adler32(weights[start : start + 256], 0) & 0xFFFF
        return total


@cache
def text_estimate(tokenizer: str) -> TextEstimate:
    tables = tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))[tokenizer]
    return TextEstimate({name: bytes.fromhex(table) for name, table in tables.items()})
