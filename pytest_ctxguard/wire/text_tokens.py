"""The tokens in a text, estimated from its spelling.

A lens sorts bytes into a few classes and numbers each short run of classes. Every number has a
fitted weight, as has each common word that its spelling misjudges, and the weights add up to the
estimate. scripts/fit_text.py fits them: run it after changing a lens.
"""

import struct
from functools import cache, lru_cache
from itertools import repeat
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from zlib import adler32, crc32

UNITS_PER_TOKEN = 128
WORD_ENTRY = struct.Struct("<Ih")
"""A word's CRC-32 and its weight."""

# After the first bytes, a window stands for each stride. A prime keeps out of step with patterns.
_READ_WHOLE = 8192
_STRIDE = 4093
_WINDOW = 512
_SHORT = 256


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
}


_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))


def words(data: bytes) -> list[bytes]:
    return data.translate(_ONLY_LETTERS).split()


def _whole_words(window: bytes) -> bytes:
    """A window without the words that its ends cut, unless little would be left."""
    inner = window[window.find(b" ") + 1 : window.rfind(b" ") + 1]
    return inner if 2 * len(inner) > len(window) else window


class TextEstimate:
    """Counts with one tokenizer's `weights`: 256 bytes for each lens, then the word entries."""

    def __init__(self, weights: bytes) -> None:
        self._lenses = [
            (lens.runs, weights[256 * number : 256 * (number + 1)])
            for number, lens in enumerate(LENSES.values())
        ]
        self._words: dict[int, int] = dict(WORD_ENTRY.iter_unpack(weights[256 * len(LENSES) :]))
        # Tests repeat their short prompts, and the fake its replies.
        self._count_short = lru_cache(maxsize=1024)(self._count)

    def count(self, text: str) -> int:
        return self._count_short(text) if len(text) <= _SHORT else self._count(text)

    def _count(self, text: str) -> int:
        data = text.encode("utf-8", "replace")
        if not data:
            return 0
        units = self._weigh(data[:_READ_WHOLE])
        for start in range(_READ_WHOLE, len(data), _STRIDE):
            window = _whole_words(data[start : start + _WINDOW])
            units += self._weigh(window) * min(_STRIDE, len(data) - start) // len(window)
        return max(0, units) // UNITS_PER_TOKEN + 1

    def _weigh(self, data: bytes) -> int:
        total = sum(map(self._words.get, map(crc32, words(data)), repeat(0)))
        weights = b"".join([runs(data).translate(table) for runs, table in self._lenses])
        # The low half of Adler-32 is the sum of up to 256 bytes, at several times sum()'s speed.
        for start in range(0, len(weights), 256):
            total += adler32(weights[start : start + 256], 0) & 0xFFFF
        return total


def weights_file(tokenizer: str) -> Path:
    return Path(__file__).with_name(f"text_weights_{tokenizer}.bin")


@cache
def text_estimate(tokenizer: str) -> TextEstimate:
    return TextEstimate(weights_file(tokenizer).read_bytes())
