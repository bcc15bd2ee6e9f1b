"""The code under test in these suites, and the canned replies that their mocks give."""

import json

import anthropic
import httpx

from pytest_ctxguard.wire.streams import accumulate, to_events

SETTINGS = {
    "model": "claude-sonnet-4-6",
    "max_tokens": 100,
    "context_management": {"edits": [{"type": "compact_20260112"}]},
}
BETA = "compact-2026-01-12"
TURNS = ("One?", "Two?", "Three?")
ANSWERS = ["Réponse 1", "Réponse 2", "Réponse 3"]


def canned(number, stream):
    """The content type and body of a reply. The second brings a summary."""
    summary = [{"type": "compaction", "content": "So far: one."}] if number == 1 else []
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": SETTINGS["model"],
        "content": [*summary, {"type": "text", "text": ANSWERS[number]}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 9, "output_tokens": 3},
    }
    if not stream:
        return "application/json", json.dumps(message).encode()
    frames = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in to_events(message))
    return "text/event-stream", "".join(frames).encode()


def reply_to(body):
    request = json.loads(body)
    return canned(len(request["messages"]) // 2, request.get("stream"))


class Bot:
    """If `lossy`, it keeps only the text of each reply."""

    def __init__(self, lossy, stream):
        self.lossy, self.stream, self.messages = lossy, stream, []

    def ask(self, words):
        self.messages.append({"role": "user", "content": words})
        return {**SETTINGS, "messages": self.messages}

    def keep(self, content):
        words = content[-1]["text"]
        self.messages.append({"role": "assistant", "content": words if self.lossy else content})
        return words

    def on_sdk(self, **options):
        with anthropic.Anthropic(api_key="test", max_retries=0, **options) as client:
            return [self.keep(self._sdk_call(client.beta.messages, turn)) for turn in TURNS]

    def _sdk_call(self, api, words):
        if not self.stream:
            return api.create(**self.ask(words), betas=[BETA]).to_dict()["content"]
        with api.stream(**self.ask(words), betas=[BETA]) as stream:
            return stream.get_final_message().to_dict()["content"]

    async def on_async_sdk(self, **options):
        async with anthropic.AsyncAnthropic(api_key="test", max_retries=0, **options) as client:
            return [self.keep(await self._async_call(client.beta.messages, t)) for t in TURNS]

    async def _async_call(self, api, words):
        if not self.stream:
            return (await api.create(**self.ask(words), betas=[BETA])).to_dict()["content"]
        async with api.stream(**self.ask(words), betas=[BETA]) as stream:
            return (await stream.get_final_message()).to_dict()["content"]

    def on_httpx(self, base_url):
        headers = {"anthropic-version": "2023-06-01", "anthropic-beta": BETA, "x-api-key": "test"}
        with httpx.Client(base_url=base_url, headers=headers) as client:
            return [self.keep(self._post(client, turn)["content"]) for turn in TURNS]

    def _post(self, client, words):
        body = {**self.ask(words), "stream": self.stream}
        with client.stream("POST", "/v1/messages", json=body) as response:
            if not self.stream:
                return json.loads(response.read())
            lines = [line for line in response.iter_lines() if line.startswith("data:")]
        return accumulate([json.loads(line.removeprefix("data:")) for line in lines])
