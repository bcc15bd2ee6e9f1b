"""Fit wire/text_weights.toml to ctok's counts, and print the error on held-out texts.

    python scripts/fit_text.py DIRECTORY...

The directories supply prose, code, JSON and translations. Needs numpy, and ctok (Python 3.12+).
"""

import argparse
import textwrap
from pathlib import Path
from zlib import crc32

import ctok
import numpy as np
from fitting import Array, bounded_fit, error_figures
from text_samples import Sample, samples

from pytest_ctxguard.wire.text_tokens import LENSES, UNITS_PER_TOKEN, WEIGHTS_FILE, TextEstimate

VERSIONS = {"old": "3.0", "new": "4.8"}
# Where kinds pull against each other, plain English wins.
EMPHASIS = {"prose": 1.5, "common words": 2, "long words": 2, "other Latin": 0.7}
EMPHASIS |= {"padding": 0.5, "lorem ipsum": 0.7}
LONG = 500


def reference(text: str, tokenizer: str) -> int:
    framing = ctok.token_count("a", VERSIONS[tokenizer]) - 1
    return ctok.token_count(text, VERSIONS[tokenizer]) - framing


def features(text: str) -> Array:
    runs = (np.frombuffer(lens.runs(text.encode()), np.uint8) for lens in LENSES.values())
    return np.concatenate([np.bincount(numbers, minlength=256) for numbers in runs])


def fit(texts: list[Sample], tokenizer: str) -> dict[str, bytes]:
    counts = np.array([reference(sample.text, tokenizer) for sample in texts])
    scale = np.array([EMPHASIS.get(sample.kind, 1) for sample in texts]) / (counts + 30)
    rows = np.array([features(sample.text) for sample in texts]) * scale[:, None]
    # The estimate rounds up, which adds half a token.
    targets = (counts - 0.5) * UNITS_PER_TOKEN * scale
    size = rows.shape[1]
    # A byte that no sample holds, such as a control character, is taken for a token of its own.
    prior = np.zeros(size)
    prior[:256] = UNITS_PER_TOKEN
    pull = 1e-3
    system = (rows.T @ rows + pull * np.eye(size), rows.T @ targets + pull * prior)
    bounds = (np.zeros(size), np.full(size, 255))
    weights = bounded_fit(*system, np.zeros(size), *bounds, whole=False, sweeps=4000)
    weights = bounded_fit(*system, weights, *bounds, whole=True, sweeps=20)
    return dict(zip(LENSES, map(bytes, weights.astype(np.uint8).reshape(-1, 256)), strict=True))


def report(texts: list[Sample], tokenizer: str, estimate: TextEstimate) -> None:
    for kind in dict.fromkeys(sample.kind for sample in texts):
        long = [s.text for s in texts if s.kind == kind and len(s.text.encode()) >= LONG]
        pairs = np.array([(estimate.count(text), reference(text, tokenizer)) for text in long])
        if long:
            median, p90 = error_figures(*pairs.T)
            print(f"{tokenizer}  {kind:18}{len(long):5} texts  {median:4.1f} / {p90:4.1f} %")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path)
    fitted: list[Sample] = []
    held_out: list[Sample] = []
    for sample in samples(parser.parse_args().directories):
        (fitted if crc32(sample.origin.encode()) % 4 else held_out).append(sample)
    lines = ["# Written by scripts/fit_text.py. For each lens, 256 weights in hexadecimal."]
    for tokenizer in VERSIONS:
        weights = fit(fitted, tokenizer)
        report(held_out, tokenizer, TextEstimate(weights))
        lines += ["", f"[{tokenizer}]"]
        for name, table in weights.items():
            lines += [f"{name} = '''", *textwrap.wrap(table.hex(), 64), "'''"]
    WEIGHTS_FILE.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
