"""A transport for clients that exist only to be intercepted.

A real one costs 25 ms to build, and would go live once the guard has gone.
"""


class NoTransport:
    def handle_request(self, request: object) -> None:
        raise RuntimeError("this client belongs to a guard that is no longer active")

    async def handle_async_request(self, request: object) -> None:
        self.handle_request(request)

    def close(self, *_: object) -> None:
        pass

    async def aclose(self, *_: object) -> None:
        pass

    __enter__ = __exit__ = close
    __aenter__ = __aexit__ = aclose
