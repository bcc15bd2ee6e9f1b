"""A sound chat loop and request parts, for any SDK release that we support."""

from itertools import groupby, product

import anthropic

from pytest_ctxguard.cassette.load import read

HAS_NEW_SDK = int(anthropic.__version__.partition(".")[0]) >= 2
sdk_http = getattr(anthropic._base_client, "httpx2", None) or anthropic._base_client.httpx

MODEL = "claude-sonnet-5-6"
"""Always thinks, and binds its thinking to what came before."""
PLAIN_MODEL = "claude-sonnet-4-6"
"""Thinks only if asked, and lets a history be rewritten."""
SMALL_MODEL = "claude-haiku-4-5"
"""Has a window of 200,000 tokens, and no compaction."""

EDITING = "context-management-2025-06-27"
THRESHOLD = "compact-2026-01-12"
ON_DEMAND = "compact-2026-09-04"
THREADS = "message-threads-2026-08-12"
BINDING = "thinking-binding-controls-2026-08-01"

MARK = {"type": "ephemeral"}
MANUAL_THINKING = {"type": "enabled", "budget_tokens": 1024}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "input_schema": schema}


READ = tool("read", path={"type": "string"})


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def words(count, word="word"):
    return " ".join([word] * count)


def count_words(text, model):
    """A counter under which a test can state sizes."""
    return len(text.split())


def compacting(**options):
    edit = {"type": "compact_20260112", **options}
    return {"betas": [THRESHOLD], "context_management": {"edits": [edit]}}


def editing(*edits):
    return {"betas": [EDITING], "context_management": {"edits": list(edits)}}


def tokens(value):
    return {"type": "input_tokens", "value": value}


def tool_uses(value):
    return {"type": "tool_uses", "value": value}


def kinds(reply):
    return [block["type"] for block in reply["content"]]


def said(reply):
    return "".join(block["text"] for block in reply["content"] if block["type"] == "text")


def total_input(usage):
    parts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return sum(usage[part] for part in parts)


def rules(findings):
    return [finding.rule for finding in findings]


def error_of(raised):
    return raised.value.body["error"]


def post(body, path="/v1/messages", betas=(), version="2023-06-01"):
    """Send bytes that no SDK would. A request that got past the guard would be answered 418."""
    headers = {"anthropic-version": version, "content-type": "application/json", "x-api-key": "k"}
    if betas:
        headers["anthropic-beta"] = ",".join(betas)
    with sdk_http.Client(transport=no_network()) as client:
        return client.post(f"https://api.anthropic.com{path}", content=body, headers=headers)


def is_intercepted():
    return post(b"{}", "/v1/models").status_code != 418


def no_network():
    return sdk_http.MockTransport(lambda request: sdk_http.Response(418))


class Chat:
    """Appends each reply whole. Replies are plain dicts, and `params` go into each request."""

    def __init__(self, client, messages=(), stream=False, **params):
        self.api = client.beta.messages
        self.messages = list(messages)
        self.stream = stream
        self.params = {"model": MODEL, "max_tokens": 2048, **params}

    def _arguments(self, changes, named):
        # An old SDK lacks the newer parameters, but sends whatever is in `extra_body`.
        extra = {"messages": self.messages, **self.params, **changes}
        extra = {name: value for name, value in extra.items() if value is not None}
        return {name: extra.pop(name) for name in named if name in extra} | {"extra_body": extra}

    def peek(self, **changes):
        """Send the history, and leave it as it is."""
        arguments = self._arguments(changes, ("model", "messages", "betas", "max_tokens"))
        if not self.stream:
            return self.api.create(**arguments).to_dict(warnings=False)
        with self.api.stream(**arguments) as stream:
            reply = stream.get_final_message().to_dict(warnings=False)
        # The stream helper adds these as nulls.
        for block, name in product(reply["content"], ("citations", "parsed_output", "text")):
            if block.get(name, "") is None:
                del block[name]
        return reply

    def send(self, **changes):
        reply = self.peek(**changes)
        self.messages.append(assistant(reply["content"]))
        return reply

    def say(self, content="Go on.", **changes):
        self.messages.append(user(content))
        return self.send(**changes)

    def answer(self, result="ok", **changes):
        """Answer each tool call of the last reply."""
        calls = [block for block in self.messages[-1]["content"] if block["type"] == "tool_use"]
        results = [
            {"type": "tool_result", "tool_use_id": c["id"], "content": result} for c in calls
        ]
        return self.say(results, **changes)

    def finish(self, content="Go on."):
        """One whole turn, whatever the replies stop for."""
        reply = self.say(content)
        while True:
            if reply["stop_reason"] in ("pause_turn", "compaction"):
                reply = self.send()
            elif reply["stop_reason"] == "tool_use":
                reply = self.answer()
            else:
                break
        if reply["stop_reason"] != "end_turn" or not reply["content"]:
            self.messages.pop()
        return reply

    def count(self, **changes):
        arguments = self._arguments({"max_tokens": None, **changes}, ("model", "messages", "betas"))
        return self.api.count_tokens(**arguments).to_dict()

    def size(self, **changes):
        return self.count(**changes)["input_tokens"]


def load_groups(path):
    """As `load`, split wherever the `source` or `file` of a log's rows changes."""
    groups = groupby(read(path), lambda pair: pair[0])
    return [[interaction.exchange() for _, interaction in group] for _, group in groups]
