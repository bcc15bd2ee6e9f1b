"""Small builders for traffic, and the verdicts that the rules' tests share."""

import hashlib
import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_ctxguard import check

DATA = Path(__file__).parent.parent / "data"

LOOSE = "claude-opus-4-8"  # 1M window; does not bind thinking to its prefix
BOUND = "claude-fable-5-2"  # always binds it
BY_ACCOUNT = "claude-opus-5-5"
SMALL = "claude-haiku-4-5"  # 200k window; takes prefill and manual thinking

COMPACT_BETA = "compact-2026-01-12"
ON_DEMAND_BETA = "compact-2026-09-04"
EDITING_BETA = "context-management-2025-06-27"
BINDING_BETA = "thinking-binding-controls-2026-08-01"
THREADS_BETA = "message-threads-2026-08-12"

ADAPTIVE = {"type": "adaptive"}
MANUAL = {"type": "enabled", "budget_tokens": 2048}
MARK = {"type": "ephemeral"}
HOUR = {"type": "ephemeral", "ttl": "1h"}
SUMMARIZE = {"type": "summarize"}
COMPACT = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}
CLEAR_THINKING = {"type": "clear_thinking_20251015"}
CLEAR_TOOLS = {"type": "clear_tool_uses_20250919"}
MEMORY = {"type": "memory_20250818", "name": "memory"}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
DOCUMENT = {"type": "document", "source": {"type": "file", "file_id": "file_01"}}

_ids = itertools.count()


def opaque(seed):
    return hashlib.sha256(str(seed).encode()).hexdigest()


def text(words, **more):
    return {"type": "text", "text": words, **more}


def think(n=1, **more):
    block = {"type": "thinking", "thinking": f"Thought {n}.\n", "signature": "Eq" + opaque(n)}
    return block | more


def redacted(n=1):
    return {"type": "redacted_thinking", "data": "Em" + opaque(-n)}


def call(n=1, name="lookup", **more):
    return {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": {"q": f"q{n}"}, **more}


def result(n=1, content=None, **more):
    content = f"Row {n} was found." if content is None else content
    return {"type": "tool_result", "tool_use_id": f"toolu_{n}", "content": content, **more}


def search(n=1, name="web_search"):
    return {"type": "server_tool_use", "id": f"srvtoolu_{n}", "name": name, "input": {"query": "x"}}


def found(n=1):
    page = {"type": "web_search_result", "title": "T", "url": "https://example.com/"}
    page |= {"encrypted_content": opaque(n), "page_age": None}
    return {"type": "web_search_tool_result", "tool_use_id": f"srvtoolu_{n}", "content": [page]}


def summary(content="The user is planning a move to Leeds.", **more):
    return {"type": "compaction", "content": content, **more}


def signed(content="The user is planning a move to Leeds.", **more):
    return summary(content, signature="Es" + opaque(content)) | more


def tool(name="lookup", **more):
    return {"name": name, "description": "A tool.", "input_schema": {"type": "object"}, **more}


def edits(*strategies):
    return {"edits": list(strategies)}


def binding(behavior):
    return {**ADAPTIVE, "block_binding": {"prefix_mismatch_behavior": behavior}}


def marked(block, marker=MARK):
    return {**(text(block) if isinstance(block, str) else block), "cache_control": marker}


def without(block, *keys):
    return {key: value for key, value in block.items() if key not in keys}


def blocks(content):
    items = [content] if isinstance(content, str) else content
    return [text(item) if isinstance(item, str) else item for item in items]


def _message(role, content):
    is_plain = len(content) == 1 and isinstance(content[0], str)
    return {"role": role, "content": content[0] if is_plain else blocks(content)}


def user(*content):
    return _message("user", content)


def bot(*content):
    return _message("assistant", content)


def system(words):
    return {"role": "system", "content": words}


def usage(fresh=10, written=0, read=0, output=20, **more):
    counts = {"cache_creation_input_tokens": written, "cache_read_input_tokens": read}
    return {"input_tokens": fresh, "output_tokens": output, **counts, **more}


def prose(tokens):
    """Text of about this many tokens on the older tokenizer."""
    return "The river rose in the night and we left. " * (tokens // 10)


def betas_for(request):
    """The betas that a careful client would send with this request."""
    sent = json.dumps(request)
    signs = {
        COMPACT_BETA: "compact_20260112" in sent,
        EDITING_BETA: '"clear_t' in sent,
        BINDING_BETA: "block_binding" in sent,
        THREADS_BETA: "thread" in request,
        ON_DEMAND_BETA: "compaction" in request or '"signature": "Es' in sent,
    }
    return [beta for beta, is_needed in signs.items() if is_needed]


def ex(messages, reply=None, *, stop=None, used=None, betas=None, id=None, **request):
    """One exchange, unanswered unless `reply` is given. A setting of `None` is left out."""
    request = {"model": LOOSE, "max_tokens": 4096, "messages": messages, **request}
    request = {key: value for key, value in request.items() if value is not None}
    row = {"betas": betas_for(request) if betas is None else betas, "request": request}
    row |= {"status": None, "response": None}
    return row if reply is None else answered(row, reply, stop=stop, used=used, id=id)


def answered(row, reply, *, stop=None, used=None, id=None):
    content = blocks(reply["content"])
    calls = any(block["type"] == "tool_use" for block in content)
    response = {
        "id": id or f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": row["request"]["model"],
        "content": content,
        "stop_reason": stop or ("tool_use" if calls else "end_turn"),
        "usage": used or usage(),
    }
    return {**row, "status": 200, "response": response}


def failed(row, message, status=400, kind="invalid_request_error", **details):
    error = {"type": kind, "message": message} | ({"details": details} if details else {})
    return {**row, "status": status, "response": {"type": "error", "error": error}}


def talk(*messages, **request):
    """The exchanges in which a sound client builds this history, one for each reply."""
    turns = [i for i, message in enumerate(messages) if message["role"] == "assistant" and i]
    rows = [ex(list(messages[:i]), messages[i], **request) for i in turns]
    return rows if messages[-1]["role"] == "assistant" else [*rows, ex(list(messages), **request)]


def findings_of(rows, **options):
    """Findings for traffic that has been through JSON, so that no object is shared."""
    return check(json.loads(json.dumps(rows)), **options)


def report(findings):
    return "\n\n".join(map(str, findings)) or "no finding"


def assert_quiet(rows, **options):
    __tracebackhide__ = True
    findings = findings_of(rows, **options)
    assert not findings, report(findings)


def assert_one(rows, rule, refusal=False, **options):
    """One finding, of this rule. `refusal` is whether the API refuses, or part of its text."""
    __tracebackhide__ = True
    findings = findings_of(rows, **options)
    assert [finding.rule for finding in findings] == [rule], report(findings)
    (finding,) = findings
    assert bool(finding.api_error) == bool(refusal), report(findings)
    if isinstance(refusal, str):
        assert refusal in finding.api_error
    assert finding.hint, report(findings)
    return finding


@dataclass
class Twin:
    """The same conversation from a buggy client and from a correct one."""

    name: str
    rule: str
    refusal: bool | str
    bad: list
    good: list
    pins: tuple = ()


class Twins(list):
    def add(self, rule, refusal=False, pins=(), each=None):
        """Register `build(bug)`, or `build(bug, value)` for each named value."""

        def register(build):
            for label, values in ({"": ()} if each is None else _singles(each)).items():
                bad, good = build(True, *values), build(False, *values)
                self.append(Twin(build.__name__ + label, rule, refusal, bad, good, pins))

        return register


def _singles(values):
    return {f"-{label}": (value,) for label, value in values.items()}


def table(names, rows):
    """Parametrise by a dict whose keys are the tests' ids."""
    return pytest.mark.parametrize(names, list(rows.values()), ids=list(rows))


def _expand(value):
    return value["$repeat"][0] * value["$repeat"][1] if "$repeat" in value else value


def stored_twins():
    lines = (DATA / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line, object_hook=_expand) for line in lines]
    return [Twin(c["name"], c["kind"], c["loud"], c["bad"], c["good"], c["pins"]) for c in cases]
