"""A recorded call, as every reader gives it and the tape plays it."""

from dataclasses import dataclass

from ..wire.call import Answer
from ..wire.exchange import JSON, Exchange
from ..wire.request import Request
from ..wire.streams import accumulate


@dataclass(slots=True)
class Interaction:
    request: Request
    status: int | None = None
    answer: Answer | None = None
    """`None` where the file holds no response."""
    origin: str | None = None
    in_teardown: bool = False
    """It was made after the test itself, so it cannot have been played by the test's end."""

    @property
    def response(self) -> JSON | None:
        if self.answer is None:
            return None
        return self.answer.body if self.answer.events is None else accumulate(self.answer.events)

    def exchange(self) -> Exchange:
        route = self.request.setup.route
        return Exchange(
            endpoint=route.endpoint,
            betas=None if route.betas is None else list(route.betas),
            request=self.request.body,
            status=self.status,
            response=self.response,
            version=route.version,
            origin=self.origin,
        )


def beside_messages(request: Request) -> JSON:
    """What is in neither a request's setup nor its history: a thread, or malformed messages."""
    return {
        key: value
        for key, value in request.body.items()
        if key not in request.setup.fields and value is not request.messages
    }
