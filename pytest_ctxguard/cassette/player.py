"""Giving each request its recorded answer, once."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from ..wire.call import Answer
from ..wire.request import Request
from ..wire.streams import to_events
from .interaction import Interaction
from .matching import Difference, Keys, first_difference
from .scrub import scrub


class _Index:
    """The positions of the recordings with each key, built when it is first needed."""

    def __init__(self, keys: Keys, recorded: list[Interaction]) -> None:
        self.keys = keys
        self._recorded = recorded
        self._positions: dict[Hashable, deque[int]] = {}

    def of(self, request: Request) -> deque[int] | None:
        if not self._positions:
            for position, interaction in enumerate(self._recorded):
                key = self.keys(interaction.request)
                self._positions.setdefault(key, deque()).append(position)
        return self._positions.get(self.keys(request))


class Player:
    def __init__(self, interactions: Iterable[Interaction], blank: Callable[[Any], Any]) -> None:
        self.recorded = [each for each in interactions if each.answer is not None]
        self._played: set[int] = set()
        # Most requests match as they are, and then nothing is searched for credentials.
        self._unmasked = _Index(Keys(blank), self.recorded)
        # A recording is masked already, so masking comes first on the live side too.
        self._masked = _Index(Keys(lambda value: blank(scrub(value))), self.recorded)

    def play(self, request: Request) -> Answer | None:
        for index in (self._unmasked, self._masked):
            waiting = index.of(request)
            while waiting:
                position = waiting.popleft()
                if position not in self._played and (answer := self.recorded[position].answer):
                    self._played.add(position)
                    return _replayed(answer, request)
        return None

    def unplayed(self) -> list[int]:
        return [at for at in range(len(self.recorded)) if at not in self._played]

    def was_played(self, request: Request) -> bool:
        """After a miss: whether this request was recorded, only not as often."""
        return self._masked.of(request) is not None

    def nearest(self, request: Request) -> tuple[int, Difference]:
        """The position of the most similar recording, unplayed if any is, and how it differs."""
        keys = self._masked.keys
        parts = keys.parts(request)
        endpoint = request.setup.route.endpoint

        def distance(position: int) -> tuple[bool, bool, int]:
            other = self.recorded[position].request
            unshared = len(parts ^ keys.parts(other))
            return other.setup.route.endpoint != endpoint, position in self._played, unshared

        position = min(range(len(self.recorded)), key=distance)
        other = self.recorded[position].request
        if other.setup.route.endpoint != endpoint:
            return position, Difference("endpoint", other.setup.route.endpoint, endpoint)
        difference = first_difference(keys.normalise(other.body), keys.normalise(request.body))
        return position, difference or Difference("", "", "")


def _replayed(answer: Answer, request: Request) -> Answer:
    if answer.status >= 400:
        # The SDK prefers this header to `retry-after`, and takes 0 to mean its own back-off.
        return replace(answer, headers={**answer.headers, "retry-after-ms": "1"})
    if answer.body is not None and request.setup.fields.get("stream") is True:
        # A log keeps a stream as the message that it added up to.
        try:
            return replace(answer, body=None, events=to_events({"usage": {}, **answer.body}))
        except (LookupError, TypeError, AttributeError):
            return answer
    return answer
