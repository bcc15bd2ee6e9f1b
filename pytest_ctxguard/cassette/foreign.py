"""Traffic that something else wrote down: other recorders' HTTP calls, and the rows of logs."""

import re
from typing import Any

from ..transport.answers import AnswerReader
from ..transport.routes import Route, has_messages_body, route_of, to_call
from ..wire.call import Answer, Call
from ..wire.codec import MAX_REQUEST_BYTES, NotJSON, encode, plain
from ..wire.exchange import COUNT_TOKENS, JSON, MESSAGES, Exchange, split_betas
from ..wire.request import Store
from ..wire.streams import parse_sse
from .bodies import body_of
from .interaction import Interaction
from .limits import past_limit
from .scrub import kept_headers

# A recorder's filter leaves some placeholder, which matches neither.
_VERSION = re.compile(r"\d{4}-\d\d-\d\d")
_BETA = re.compile(r"[a-z0-9][\w.-]*\d")


def from_http(request: JSON, response: Any, store: Store, origin: str) -> Interaction | None:
    """A recorded HTTP call, or `None` if it is not one to the Messages API."""
    route = route_of(str(request.get("uri") or request.get("url") or request.get("path") or ""))
    if not route.takes_messages or str(request.get("method", "POST")).upper() != "POST":
        return None
    headers = _headers(request)
    body = body_of(request, headers.get("content-encoding", ""))
    if not (route.certain or "anthropic-version" in headers or has_messages_body(route, body)):
        return None
    version = headers.get("anthropic-version", "")
    named = split_betas(headers.get("anthropic-beta", ""))
    betas = tuple(filter(_BETA.fullmatch, named))
    call = to_call(route, "POST", version if _VERSION.fullmatch(version) else None, betas, body)
    # Every client sends a version, so where that was stripped the betas may have been too.
    known = len(betas) == len(named) and bool(betas or version or route.bedrock_runtime)
    answer = _answer(route, response) if isinstance(response, dict) else None
    return _interaction(call, known, answer.status if answer else None, answer, store, origin)


def from_row(row: JSON, store: Store, origin: str) -> Interaction | None:
    """A row of a traffic log, or `None` if it names another endpoint. Its request may be bytes."""
    exchange = Exchange.from_row(row)
    route = route_of(exchange.endpoint)
    sent: Any = exchange.request
    body = sent if isinstance(sent, bytes) else encode(sent)
    if route.bedrock_runtime and not (route.certain or has_messages_body(route, body)):
        return None
    call = to_call(route, "POST", exchange.version, tuple(exchange.betas or ()), body)
    answer = None
    if isinstance(exchange.response, dict):
        answer = Answer(status=exchange.status or 200, body=plain(exchange.response))
    elif isinstance(text := exchange.response or row.get("sse"), str):
        answer = _answer(route, {"status": exchange.status or 200, "body": text})
        if answer and answer.events is None and answer.body is None:
            answer.events = parse_sse(text.encode()) or None
    known = exchange.betas is not None or bool(route.bedrock_runtime and call.betas)
    return _interaction(call, known, exchange.status, answer, store, exchange.origin or origin)


def _interaction(
    call: Call, known: bool, status: int | None, answer: Answer | None, store: Store, origin: str
) -> Interaction | None:
    if call.endpoint not in (MESSAGES, COUNT_TOKENS):
        return None
    if len(call.body) > MAX_REQUEST_BYTES:
        raise past_limit("the request", MAX_REQUEST_BYTES)
    betas = call.betas if known else None
    try:
        request = store.parse(call.body, call.endpoint, betas, call.version, call.platform)
    except NotJSON as error:
        cause = error if call.body else "it was not recorded"
        raise ValueError(f"the request's body cannot be read: {cause}") from None
    return Interaction(request, status, answer, origin)


def _answer(route: Route, response: JSON) -> Answer | None:
    match response:
        case {"code": status} | {"status_code": status} | {"status": {"code": status}}:
            pass
        case _:
            status = response.get("status")
    if not re.fullmatch("[1-5][0-9][0-9]", str(status)):
        return None  # HAR gives 0 to a call that got no response.
    headers = _headers(response)
    reader = AnswerReader(route, int(status), headers)
    reader.feed(body_of(response, headers.get("content-encoding", "")))
    answer = reader.answer()
    if answer is not None:
        answer.headers = kept_headers(headers)
    return answer


def _headers(side: JSON) -> dict[str, str]:
    """From a mapping of names to values or lists of them, or from a list of name-value pairs."""
    stored = side.get("headers") or side.get("header")
    if isinstance(stored, list):
        pairs = [(pair.get("name"), pair.get("value")) for pair in stored if isinstance(pair, dict)]
    else:
        pairs = list(stored.items()) if isinstance(stored, dict) else []
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, str | bytes | int):
                text = each.decode("latin-1") if isinstance(each, bytes) else str(each)
                values.setdefault(str(name).lower(), []).append(text)
    return {name: ",".join(texts) for name, texts in values.items()}
