"""`/v1/models`, from the table."""

from urllib.parse import unquote

from ..wire.call import Answer, error_body
from ..wire.exchange import JSON
from ..wire.models import Model, Table

MODELS = "/v1/models"


def answer_models(endpoint: str, table: Table) -> Answer:
    if name := unquote(endpoint.removeprefix(MODELS).strip("/")):
        model = table.model(name)
        if not model.known:
            return Answer(status=404, body=error_body(404, f"model: {name}"))
        return Answer(status=200, body=_describe(model, table))
    data = [_describe(model, table) for model in table.models.values() if not model.retired]
    page = {"data": data, "has_more": False, "first_id": data[0]["id"], "last_id": data[-1]["id"]}
    return Answer(status=200, body=page)


def _describe(model: Model, table: Table) -> JSON:
    words = model.id.split("-")
    names = [word.title() for word in words if not word.isdigit()]
    edits = {
        name: {"supported": strategy != "compact" or model.compaction}
        for name, strategy in table.strategies.items()
    }
    types = {kind: {"supported": kind in model.thinking} for kind in ("adaptive", "enabled")}
    return {
        "type": "model",
        "id": f"{model.id}-{model.snapshot}" if model.snapshot else model.id,
        "display_name": " ".join([*names, ".".join(filter(str.isdigit, words))]),
        "created_at": "1970-01-01T00:00:00Z",  # How the API says that a date is unknown.
        "lifecycle": "retired" if model.retired else "active",
        "max_input_tokens": model.window,
        "max_tokens": model.max_output,
        "capabilities": {
            "compaction": {"supported": model.compaction},
            "context_management": {"supported": True, **edits},
            "thinking": {"supported": model.thinking != ("disabled",), "types": types},
        },
    }
