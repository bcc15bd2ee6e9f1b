"""What decides the cost of base64 images and PDFs. Unreadable data gives `None`."""

import io
import logging
from base64 import b64decode
from bisect import bisect_right
from functools import lru_cache
from math import ceil
from typing import NamedTuple

_PATCH = 28
_HEADER_CHARACTERS = 8192
# Extracting text takes tens of milliseconds a page, and far longer on a page of dense drawings.
_PAGES_READ = 4
_MAX_PAGE_BYTES = 300_000


class ImageLimits(NamedTuple):
    edge: int
    tokens: int


IMAGE_LIMITS = {"old": ImageLimits(1568, 1568), "new": ImageLimits(2576, 4784)}


class Pdf(NamedTuple):
    pages: int
    texts: tuple[str, ...]
    """The text of a few evenly spaced pages."""


def image_tokens(width: int, height: int, limits: ImageLimits) -> int:
    """The patches that cover an image, once it is scaled down to fit the limits."""
    short, long = sorted((width, height))

    def patches(edge: int) -> int:
        return ceil(edge / _PATCH) * ceil(max(1, round(edge * short / long)) / _PATCH)

    edges = range(1, min(long, limits.edge) + 1)
    return patches(bisect_right(edges, limits.tokens, key=patches))


def image_size(encoded: str) -> tuple[int, int] | None:
    # A JPEG can have any amount of metadata before its size.
    return _size_in(encoded[:_HEADER_CHARACTERS]) or _size_in(encoded)


def _size_in(encoded: str) -> tuple[int, int] | None:
    import imagesize

    try:
        width, height = map(int, imagesize.get(io.BytesIO(b64decode(encoded))))
    except Exception:  # damaged files raise errors of many types
        return None
    return (width, height) if width > 0 and height > 0 else None


@lru_cache(maxsize=8)
def read_pdf(encoded: str) -> Pdf | None:
    from pypdf import PdfReader

    # Its complaints about a test's stand-in file do not belong in that test's log.
    logger = logging.getLogger("pypdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        pages = PdfReader(io.BytesIO(b64decode(encoded))).pages
        read = min(len(pages), _PAGES_READ)
        texts = []
        for number in range(read):
            page = pages[(2 * number + 1) * len(pages) // (2 * read)]
            contents = page.get_contents()
            light = contents is not None and len(contents.get_data()) <= _MAX_PAGE_BYTES
            texts.append(page.extract_text() if light else "")
        return Pdf(len(pages), tuple(texts)) if texts else None
    except Exception:  # as above
        return None
    finally:
        logger.setLevel(level)
