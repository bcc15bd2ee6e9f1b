import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transport_kit import EVENTS, FRAMES, REQUEST

from pytest_ctxguard.transport import bedrock
from pytest_ctxguard.transport.answers import AnswerReader
from pytest_ctxguard.transport.routes import route_of, to_call

PROFILE = "arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fabc"
INVOKE = "https://b.test/model/anthropic.claude-test/invoke"


def call_to(url, body, betas=()):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return to_call(route_of(url), "POST", None, betas, data)


def test_a_profiles_arn_becomes_the_model_and_betas_are_merged():
    body = {"anthropic_version": "bedrock-2023-05-31", "anthropic_beta": ["a", " b"]}
    call = call_to(f"https://b.test/model/{PROFILE}/invoke", body, betas=("a",))
    model = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
    assert json.loads(call.body) == {"model": model}
    assert (call.version, call.betas) == ("2023-06-01", ("a", "b"))


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{", b'{"a":' * 100_000, b'{"\xff":1}'], ids=range(5)
)
@pytest.mark.parametrize("action", ["invoke", "count-tokens"])
def test_a_body_that_cannot_be_read_is_left_for_the_handler_to_refuse(body, action):
    assert call_to(f"https://b.test/model/anthropic.x/{action}", body).body == body


def test_a_field_of_the_wrong_type_stays_in_the_body():
    call = call_to(INVOKE, {**REQUEST, "anthropic_beta": 1})
    assert json.loads(call.body)["anthropic_beta"] == 1


def test_bedrocks_text_completions_are_not_messages():
    assert call_to(INVOKE, {"prompt": "Hello"}).endpoint == "/v1/complete"


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(framed=st.booleans(), at=st.integers(0, 2500), junk=st.binary(max_size=20))
def test_damage_to_a_stream_never_raises_or_loses_what_came_before(framed, at, junk):
    frames = list(bedrock.to_frames(EVENTS)) if framed else FRAMES
    route = route_of(INVOKE + "-with-response-stream" if framed else "https://a.test/v1/messages")
    reader = AnswerReader(route, 200, {"content-type": "text/event-stream"})
    data = b"".join(frames)
    reader.feed(data[:at])
    reader.feed(junk + data[at:])
    whole = sum(len(b"".join(frames[: n + 1])) <= at for n in range(len(frames)))
    assert reader.answer().events[:whole] == EVENTS[:whole]
