"""The prompt cache: what a request reads from it, and writes to it."""

from ..wire.cache_keys import Breakpoint, Position
from ..wire.exchange import JSON

_SECONDS = {"5m": 300, "1h": 3600}


class PromptCache:
    def __init__(self) -> None:
        self._entries: dict[tuple[int, bool], tuple[float, int]] = {}
        """By key: when the entry was last used, and how long it lives after that."""
        self.now = 0.0
        """The test's clock, in seconds. It moves only when the test moves it."""

    def use(self, points: list[Breakpoint], total: int, minimum: int, has_images: bool) -> JSON:
        """The input side of `usage`, for a request of `total` tokens."""

        def key(position: Position) -> tuple[int, bool]:
            # The first image, wherever it stands, invalidates all cached messages.
            return position.key, has_images and position.length > 0

        read = 0
        for point in points:
            hit = next(
                (position for position in point.reach() if self._refresh(key(position))), None
            )
            read = max(read, hit.tokens if hit else 0)
        ends = {"5m": read, "1h": read}
        for point in points:
            if (marked := point.marked).tokens >= minimum:
                if not self._refresh(key(marked)):
                    self._entries[key(marked)] = (self.now, _SECONDS[point.ttl])
                ends[point.ttl] = max(ends[point.ttl], marked.tokens)
        return input_usage(total, read, max(0, ends["5m"] - ends["1h"]), ends["1h"] - read)

    def _refresh(self, key: tuple[int, bool]) -> bool:
        """Whether an entry is alive; if so, its time starts again."""
        used, lifetime = self._entries.get(key, (0.0, -1))
        if is_alive := self.now - used < lifetime:
            self._entries[key] = (self.now, lifetime)
        return is_alive


def input_usage(total: int, read: int = 0, for_5m: int = 0, for_1h: int = 0) -> JSON:
    return {
        "input_tokens": total - read - for_5m - for_1h,
        "cache_creation_input_tokens": for_5m + for_1h,
        "cache_read_input_tokens": read,
        "cache_creation": {
            "ephemeral_5m_input_tokens": for_5m,
            "ephemeral_1h_input_tokens": for_1h,
        },
    }
