"""The prompt cache: what a request reads from it, and writes to it."""

from ..wire.cache_keys import Breakpoint
from ..wire.exchange import JSON

_SECONDS = {"5m": 300, "1h": 3600}


class PromptCache:
    def __init__(self) -> None:
        self._entries: dict[int, tuple[float, int]] = {}
        """By key: when the entry was last used, and how long it lives after that."""

    def use(self, breakpoints: list[Breakpoint], total: int, minimum: int, now: float) -> JSON:
        """The input side of `usage`, for a request of `total` tokens."""
        entries, read = self._entries, 0
        for point in breakpoints:
            for position in point.reach:
                used, lifetime = entries.get(position.key, (0.0, -1))
                if now - used < lifetime:
                    entries[position.key] = (now, lifetime)
                    read = max(read, position.tokens)
                    break
        ends = {"5m": read, "1h": read}
        for point in breakpoints:
            if point.reach and (marked := point.reach[0]).tokens >= minimum:
                used, lifetime = entries.get(marked.key, (0.0, -1))
                if now - used >= lifetime:
                    entries[marked.key] = (now, _SECONDS[point.ttl])
                ends[point.ttl] = max(ends[point.ttl], marked.tokens)
        return input_usage(total, read, max(0, ends["5m"] - ends["1h"]), ends["1h"] - read)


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
