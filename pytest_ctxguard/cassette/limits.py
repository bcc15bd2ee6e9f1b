"""How much a traffic file may hold. docs/cassettes.md states the same figures."""

from ..wire.codec import MAX_DEPTH

MIB = 1024 * 1024

MAX_DOCUMENT_BYTES = 256 * MIB
"""A file that is parsed whole, one line of a log, and what any gzip file expands to."""
MAX_GZIP_RATIO = 300
SMALL_GZIP_BYTES = 32 * MIB
"""What a gzip file may expand to whatever its ratio."""
SMALL_BODY_BYTES = 256 * 1024
"""The same for one compressed body, of which a file can hold many."""
MAX_LINES = 5_000_000
MAX_FILE_DEPTH = MAX_DEPTH + 16
"""A body at its own limit, inside a recorder's envelope."""
MAX_YAML_VALUES = 10_000_000
MAX_YAML_TEXT = 256 * MIB
"""Both count what an alias stands for each time it is used."""
MAX_HISTORY = 110_000
"""Messages in one request of our cassettes: a little more than the API accepts."""
MAX_CASSETTE_MESSAGES = 20_000_000
MAX_CASSETTE_BYTES = 16 * 1024 * MIB
"""All the requests that one of our cassettes stands for."""
MAX_CASSETTE_PARTS = 1_000_000
"""What costs far more to build than to write: deltas, and slices that are not a resent prefix."""


def past_limit(what: str, limit: int) -> ValueError:
    shown = f"{limit:,}" if limit % MIB else f"{limit // MIB:,} MiB"
    return ValueError(f"{what} is past the limit of {shown}")
