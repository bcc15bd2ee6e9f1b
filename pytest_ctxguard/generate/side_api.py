"""A fake of the search's own, for policies that count or summarise through the API."""

from ..fake.engine import Engine
from ..rules.checker import Checker
from ..rules.step import Step
from ..session import Session
from ..transport.intercept import Interception, active_handlers
from ..wire.call import Answer, Call
from ..wire.exchange import JSON


class SideAPI:
    """While entered, no call goes live, and none joins the conversations of the test's guard."""

    def __init__(self) -> None:
        owners = (getattr(handler, "__self__", None) for handler in active_handlers())
        self._outer = next((owner for owner in owners if isinstance(owner, Session)), None)
        self._session: Session | None = None
        self._interception = Interception(self._answer, offline=True)

    def __enter__(self) -> "SideAPI":
        self._interception.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._interception.stop()

    def take_steps(self) -> list[Step]:
        """The calls since this was last asked. Later ones meet a fresh fake."""
        session, self._session = self._session, None
        if session and session.errors:
            raise session.errors[0]
        return session.checker.steps if session else []

    def _answer(self, call: Call) -> Answer:
        if self._session is None:
            checker = Checker(self._outer.checker.store.table if self._outer else None)
            engine = Engine(checker)
            engine.script.responder = self._respond
            self._session = Session(checker, engine, None)
        return self._session.answer(call)

    def _respond(self, request: JSON) -> object:
        """The test's `respond_with` applies here too. Its queued replies stay queued."""
        script = self._outer.engine.script if self._outer and self._outer.engine else None
        if script is None or script.responder is None:
            return None
        script.responder_was_used = True
        return script.responder(request)
