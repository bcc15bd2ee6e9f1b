"""Ids and signatures that look real, and are the same on every run."""

from base64 import b64encode
from collections.abc import Callable
from hashlib import shake_128

from ..rules.step import Step


def make_id(prefix: str, random_bytes: Callable[[int], bytes]) -> str:
    return f"{prefix}_01{b64encode(random_bytes(18), b'xy')[:22].decode()}"


class Mint:
    """Seeded by the request too, so that two guards never give one value different meanings."""

    def __init__(self, step: Step) -> None:
        tip = step.request.tip
        self._seed = b"%d %d %d" % (step.index, tip.length, tip.message.stamp)
        self._count = 0

    def _bytes(self, size: int) -> bytes:
        self._count += 1
        return shake_128(b"%s %d" % (self._seed, self._count)).digest(size)

    def id(self, prefix: str) -> str:
        return make_id(prefix, self._bytes)

    def signature(self, size: int = 240) -> str:
        return b64encode(self._bytes(size)).decode()
