import asyncio
import inspect
import os
import time

import anthropic
import pytest
from transport_kit import ASK, EVENTS, REQUEST, Answerer, sdk_client

from pytest_ctxguard.transport.intercept import clear_leftovers
from pytest_ctxguard.wire.call import Answer, error_body


def forbidden():
    raise AssertionError("a credential was fetched")


AWS = {"aws_region": "eu-west-1"}
CLOUDS = [
    ("AnthropicBedrock", AWS, "bedrock"),
    ("AnthropicBedrock", {}, "bedrock"),
    ("AnthropicBedrockMantle", AWS, "bedrock"),
    ("AnthropicVertex", {"region": "global", "project_id": "p"}, "vertex"),
    ("AnthropicFoundry", {"resource": "r"}, "foundry"),
    ("AnthropicFoundry", {"resource": "r", "azure_ad_token_provider": forbidden}, "foundry"),
    ("AnthropicAWS", {**AWS, "workspace_id": "w"}, "anthropic"),
    ("AnthropicGoogleCloud", {"workspace_id": "w"}, "anthropic"),
    ("AnthropicGoogleCloud", {"workspace_id": "w", "project": "p"}, "anthropic"),
]


@pytest.fixture(autouse=True)
def _no_metadata_service(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", os.devnull)


def needs(name):
    if not hasattr(anthropic, name):
        pytest.skip(f"this SDK has no {name}")


def create(client, **request):
    result = client.messages.create(**{**REQUEST, **request})
    return asyncio.run(result) if inspect.iscoroutine(result) else result


@pytest.mark.parametrize("name", ["Anthropic", "AsyncAnthropic"])
def test_a_client_built_with_no_key_works_only_while_offline(intercept, name):
    client = sdk_client(name)
    interception = intercept(Answerer())
    assert create(client).id == "msg_1"
    interception.stop()
    intercept(Answerer(), offline=False)
    assert "ANTHROPIC_API_KEY" not in os.environ
    with pytest.raises(TypeError, match="authentication"):
        create(client)


@pytest.mark.parametrize("before", [None, "", "mine"])
def test_a_dummy_key_is_set_only_where_there_is_none(monkeypatch, intercept, before):
    if before is not None:
        monkeypatch.setenv("ANTHROPIC_API_KEY", before)
    outer, inner = intercept(Answerer()), intercept(Answerer())
    outer.stop()
    assert os.environ["ANTHROPIC_API_KEY"] == (before or "ctxguard-offline-key")
    inner.stop()
    assert os.environ.get("ANTHROPIC_API_KEY") == before


def test_a_dummy_key_that_monkeypatch_puts_back_is_cleared(intercept):
    interception = intercept(Answerer())
    clear_leftovers()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", "mine")
        interception.stop()
        assert os.environ["ANTHROPIC_API_KEY"] == "mine"
    assert "ANTHROPIC_API_KEY" in os.environ
    clear_leftovers()
    assert "ANTHROPIC_API_KEY" not in os.environ


@pytest.mark.parametrize("name", ["Anthropic", "AsyncAnthropic"])
def test_token_credentials_are_never_exchanged(api, name):
    needs("WorkloadIdentityCredentials")
    credentials = anthropic.WorkloadIdentityCredentials(
        identity_token_provider=forbidden, federation_rule_id="rule", organization_id="org"
    )
    assert create(sdk_client(name, credentials=credentials)).id == "msg_1"
    assert [call.endpoint for call in api.calls] == ["/v1/messages"]


@pytest.mark.parametrize(("offline", "quick"), [(True, True), (False, False)])
def test_retries_back_off_only_when_not_offline(intercept, monkeypatch, offline, quick):
    api = intercept(Answerer(), offline=offline).handler
    api.queue += [Answer(status=200, cut=True), Answer(status=529, body=error_body(529, "Busy"))]
    monkeypatch.setattr(time, "sleep", (sleeps := []).append)
    assert create(sdk_client(api_key="k")).id == "msg_1"
    assert [seconds < 0.01 for seconds in sleeps] == [quick, quick]


@pytest.mark.parametrize(("name", "options", "platform"), CLOUDS)
def test_cloud_clients_need_no_credentials_and_send_first_party_calls(api, name, options, platform):
    needs(name)
    client = sdk_client(name, **options)
    model = "us.anthropic.claude-test@1:0"
    message = client.beta.messages.create(**{**REQUEST, "model": model}, betas=["a", "b"])
    assert message.id == "msg_1"
    (call,) = api.calls
    assert api.body == {**REQUEST, "model": model}
    assert (call.endpoint, call.platform, call.betas) == ("/v1/messages", platform, ("a", "b"))
    assert call.version == sdk_client().default_headers["anthropic-version"]
    with client.messages.stream(**REQUEST) as stream:
        assert stream.get_final_text() == "Héllo there"
    assert api.body == {**REQUEST, "stream": True}


@pytest.mark.parametrize(("name", "options", "platform"), CLOUDS)
def test_async_cloud_clients_stream(api, name, options, platform):
    needs(name)

    async def talk():
        async with sdk_client(f"Async{name}", **options).messages.stream(**REQUEST) as stream:
            return await stream.get_final_text()

    assert asyncio.run(talk()) == "Héllo there"
    assert api.calls[0].platform == platform


@pytest.mark.parametrize(("name", "options", "platform"), CLOUDS)
def test_cloud_clients_count_tokens(api, name, options, platform):
    needs(name)
    if platform == "bedrock" and anthropic.__version__.startswith("0."):
        pytest.skip("this SDK cannot count on Bedrock")
    assert sdk_client(name, **options).messages.count_tokens(**ASK).input_tokens == 7
    assert (api.calls[0].endpoint, api.body) == ("/v1/messages/count_tokens", ASK)


def test_bedrocks_errors_have_its_shape(api):
    client = sdk_client("AnthropicBedrock", **AWS)
    api.queue.append(Answer(status=400, body=error_body(400, "no good")))
    with pytest.raises(anthropic.BadRequestError) as caught:
        create(client)
    assert caught.value.body == {"message": "no good"}
    assert caught.value.response.headers["x-amzn-errortype"] == "ValidationException"
    api.queue.append(Answer(status=200, events=[EVENTS[0], error_body(529, "Overloaded")]))
    with pytest.raises((anthropic.APIStatusError, ValueError), match="Overloaded"):
        list(create(client, stream=True))
