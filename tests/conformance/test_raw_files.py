"""Cassettes that public projects committed, read from the folder that CTXGUARD_CORPUS names."""

import gzip
import json
import os
from pathlib import Path

import pytest
from support import load_groups

from pytest_ctxguard.cassette.load import load

CORPUS = Path(os.environ.get("CTXGUARD_CORPUS", ""))
INDEX = CORPUS / "raw" / "index.json"
FILES = json.loads(INDEX.read_text("utf-8")) if INDEX.is_file() else []

pytestmark = pytest.mark.skipif(not FILES, reason="CTXGUARD_CORPUS does not name the corpus")


@pytest.fixture(scope="module")
def rows():
    """The corpus's own reading of each file, by source and name."""
    found = {}
    for name in ("exchanges.jsonl.gz", "exchanges-cloud.jsonl.gz"):
        with gzip.open(CORPUS / name) as log:
            names = dict.fromkeys((row["source"], row["file"]) for row in map(json.loads, log))
        found |= zip(names, load_groups(CORPUS / name), strict=True)
    return found


@pytest.mark.parametrize("file", FILES, ids=lambda file: file["path"])
def test_a_raw_file_gives_the_exchanges_in_its_index(file, rows):
    exchanges = load(CORPUS / "raw" / file["path"])
    assert len(exchanges) == file["exchanges"] + file["cloud_exchanges"]
    for exchange, row in zip(exchanges, rows.get((file["source"], file["file"]), []), strict=True):
        assert (exchange.request, exchange.status) == (row.request, row.status)
        assert exchange.response.get("content") == row.response.get("content")
        assert exchange.betas == row.betas
