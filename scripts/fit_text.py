"""Fit wire/text_weights_*.bin to ctok's counts, and print the error on held-out texts.

    python scripts/fit_text.py WORD_LIST DIRECTORY...

WORD_LIST holds English words, one a line. The directories supply prose, code, JSON and
translations. Needs numpy, and ctok (Python 3.12+).
"""

import argparse
from collections import Counter
from functools import cache
from pathlib import Path
from zlib import crc32

import ctok
import numpy as np
from fitting import Array, bounded_fit, error_figures
from text_samples import Sample, samples

from pytest_ctxguard.wire.text_tokens import (
    LENSES,
    UNITS_PER_TOKEN,
    WORD_ENTRY,
    TextEstimate,
    weights_file,
    words,
)

VERSIONS = {"old": "3.0", "new": "4.8"}
# Where kinds pull against each other, English prose wins.
EMPHASIS = {"prose": 1.5, "other Latin": 0.7, "padding": 0.5}
LONG = 500
FREQUENT_WORDS = 8000


@cache
def reference(text: str, tokenizer: str) -> int:
    framing = ctok.token_count("a", VERSIONS[tokenizer]) - 1
    return ctok.token_count(text, VERSIONS[tokenizer]) - framing


def features(data: bytes) -> Array:
    runs = (np.frombuffer(lens.runs(data), np.uint8) for lens in LENSES.values())
    return np.concatenate([np.bincount(numbers, minlength=256) for numbers in runs]).astype("f4")


def common_words(texts: list[Sample], english: list[str]) -> set[bytes]:
    """The words that the most origins use, and those that the older tokenizer has a token for."""
    uses = {(word, sample.origin) for sample in texts for word in words(sample.text.encode())}
    spread = Counter(word for word, _ in uses if word.isascii() and 1 < len(word) < 20)
    frequent = sorted(spread, key=lambda word: (-spread[word], word))[:FREQUENT_WORDS]
    forms = (form for word in english if word.isalpha() for form in (word, word.capitalize()))
    return {*frequent, *(form.encode() for form in forms if reference(form, "old") == 1)}


def fit(texts: list[Sample], vocabulary: set[bytes], tokenizer: str) -> bytes:
    """The lenses account for all but the common words, whose weights then make those exact."""
    common = {word: features(word + b" ") for word in sorted(vocabulary)}
    rows, targets = [], []
    for kind, _, text in texts:
        count = reference(text, tokenizer)
        known = [word for word in words(text.encode()) if word in common]
        rest = count - sum(reference(word.decode(), tokenizer) for word in known)
        scale = EMPHASIS.get(kind, 1) / (count + 30)
        rows.append((features(text.encode()) - sum(map(common.get, known))) * scale)
        # The estimate rounds up, which adds half a token.
        targets.append((rest - 0.5) * UNITS_PER_TOKEN * scale)
    weights = fit_lenses(np.array(rows, float), np.array(targets))
    misses = {
        crc32(word): reference(word.decode(), tokenizer) * UNITS_PER_TOKEN - round(runs @ weights)
        for word, runs in common.items()
    }
    entries = (item for item in sorted(misses.items()) if abs(item[1]) > UNITS_PER_TOKEN / 64)
    return bytes(weights.astype(np.uint8)) + b"".join(WORD_ENTRY.pack(*entry) for entry in entries)


def fit_lenses(rows: Array, targets: Array) -> Array:
    size = rows.shape[1]
    # A byte that no sample holds, such as a control character, is taken for a token of its own.
    prior = np.zeros(size)
    prior[:256] = UNITS_PER_TOKEN
    pull = 1e-3
    system = (rows.T @ rows + pull * np.eye(size), rows.T @ targets + pull * prior)
    bounds = (np.zeros(size), np.full(size, 255))
    weights = bounded_fit(*system, np.zeros(size), *bounds, whole=False, sweeps=4000)
    return bounded_fit(*system, weights, *bounds, whole=True, sweeps=20)


def report(texts: list[Sample], tokenizer: str, estimate: TextEstimate) -> None:
    for kind in dict.fromkeys(sample.kind for sample in texts):
        long = [s.text for s in texts if s.kind == kind and len(s.text.encode()) >= LONG]
        pairs = np.array([(estimate.count(text), reference(text, tokenizer)) for text in long])
        if long:
            median, p90 = error_figures(*pairs.T)
            print(f"{tokenizer}  {kind:18}{len(long):5} texts  {median:4.1f} / {p90:4.1f} %")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word_list", type=Path)
    parser.add_argument("directories", nargs="+", type=Path)
    arguments = parser.parse_args()
    fitted: list[Sample] = []
    held_out: list[Sample] = []
    for sample in samples(arguments.directories):
        (fitted if crc32(sample.origin.encode()) % 4 else held_out).append(sample)
    vocabulary = common_words(fitted, arguments.word_list.read_text("utf-8").split())
    for tokenizer in VERSIONS:
        weights = fit(fitted, vocabulary, tokenizer)
        weights_file(tokenizer).write_bytes(weights)
        report(held_out, tokenizer, TextEstimate(weights))


if __name__ == "__main__":
    main()
