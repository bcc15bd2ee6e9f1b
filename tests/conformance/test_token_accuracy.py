"""The token estimate against what the real API counted."""

import os
import sys
from pathlib import Path

import pytest

from pytest_ctxguard.wire.tokens import Meter

CORPUS = os.environ.get("CTXGUARD_CORPUS")
if not CORPUS:
    pytest.skip("CTXGUARD_CORPUS is not set", allow_module_level=True)

sys.path.append(str(Path(__file__).parents[2] / "scripts"))

from fit_tokens import figures, held_out_estimates, pose  # noqa: E402
from token_recordings import PLAIN, read_recordings  # noqa: E402

# tokenizer, kind of request, fewest requests, highest median and p90 error in percent
TARGETS = [
    ("old", PLAIN, 500, 3, 12),
    ("new", PLAIN, 50, 6, 25),
    ("old", "images and documents", 20, 5, 25),
    ("new", "images and documents", 20, 5, 25),
]


@pytest.fixture(scope="module")
def recordings():
    return read_recordings(Path(CORPUS))


@pytest.fixture(scope="module", params=["each source left out", "shipped"])
def errors(request, recordings):
    if request.param == "shipped":
        return figures(recordings, [item.count(Meter(item.model)) for item in recordings])
    return figures(recordings, held_out_estimates(recordings, pose(recordings)))


@pytest.mark.parametrize(("tokenizer", "kind", "fewest", "median", "p90"), TARGETS)
def test_error_is_within_target(errors, tokenizer, kind, fewest, median, p90):
    count, measured_median, measured_p90 = errors[tokenizer, kind]
    assert count >= fewest
    assert measured_median <= median
    assert measured_p90 <= p90


def test_a_source_that_is_left_out_has_no_say_in_the_costs(recordings):
    source = recordings[0].source
    skewed = [r._replace(tokens=r.tokens + 500) if r.source == source else r for r in recordings]
    honest, misled = pose(recordings)["old"], pose(skewed)["old"]
    assert misled.fit({}, without=source) == honest.fit({}, without=source)
    assert misled.fit({}) != honest.fit({})
