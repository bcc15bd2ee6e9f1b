"""Values that fit a JSON Schema, for tool calls and structured output that nobody scripted."""

import json
import math
import re
from typing import Any

from ..wire.exchange import JSON

_DEEPEST = 8
_LONGEST = 64
# For strict schemas, the SDK moves what the API does not enforce into the description.
_NOTED = re.compile(r"\{[^{}]*\}\Z")
_BOUND = re.compile(r"(\w+): (-?\d+(?:\.\d+)?)[,}]")
_FORMATS = {
    "date": "2027-01-04",
    "date-time": "2027-01-04T12:00:00Z",
    "duration": "PT1H",
    "email": "user@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "time": "12:00:00Z",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def sample(schema: Any, variant: int = 0) -> Any:
    """The smallest value with all required fields. Each `variant` differs, where it can."""
    try:
        return _value(schema, schema, variant, 0)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        return {}  # Schemas are not validated, so this one may make no sense.


def _value(schema: Any, root: JSON, variant: int, depth: int) -> Any:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return None if depth > _DEEPEST else "example"

    def child(part: Any, variant: int = variant) -> Any:
        return _value(part, root, variant, depth + 1)

    if "$ref" in schema:
        return child(_resolved(schema, root))
    if noted := _NOTED.search(str(schema.get("description", ""))[-400:]):
        schema = {name: json.loads(n) for name, n in _BOUND.findall(noted[0])} | schema
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("enum") or schema.get("examples"):
        return choices[variant % len(choices)]
    if parts := schema.get("allOf"):
        return child(_merged(schema, "allOf", parts, root))
    if options := schema.get(keyword := "anyOf" if "anyOf" in schema else "oneOf"):
        not_null = [option for option in options if option != {"type": "null"}]
        is_last_chance = depth > _DEEPEST // 2 and len(not_null) < len(options)
        return (
            None
            if is_last_chance
            else child(_merged(schema, keyword, (not_null or options)[:1], root))
        )
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            properties = schema.get("properties", {})
            names = [name for name in schema.get("required", ()) if isinstance(name, str)]
            return {name: child(properties.get(name)) for name in names}
        case "array":
            fixed = [child(item) for item in schema.get("prefixItems", ())]
            wanted = schema.get("minItems", int(depth < 3 and not fixed))
            count = min(wanted, schema.get("maxItems", _LONGEST), _LONGEST >> 2 * (depth // 2))
            return fixed + [
                child(schema.get("items"), variant + n) for n in range(count - len(fixed))
            ]
        case "integer" | "number" as number:
            return _number(schema, variant, number == "integer")
        case "boolean":
            return True
        case "null":
            return None
    return _string(schema, variant)


def _resolved(schema: JSON, root: JSON) -> JSON:
    if "$ref" not in schema:
        return schema
    for name in schema["$ref"].split("/")[1:]:
        root = root[name]
    return root


def _merged(schema: JSON, keyword: str, parts: list[JSON], root: JSON) -> JSON:
    """One schema that asks for what `schema` does beside `keyword`, and for all of `parts`."""
    merged = {key: value for key, value in schema.items() if key != keyword}
    for part in (_resolved(part, root) for part in parts):
        properties = merged.get("properties", {}) | part.get("properties", {})
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged |= part | ({"properties": properties, "required": required} if properties else {})
    return merged


def _number(schema: JSON, variant: int, is_integer: bool) -> float:
    low: Any = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high: Any = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    step = schema.get("multipleOf", 1)
    near = [(1 + variant) * step, step]
    if low > -math.inf:
        near.append((low // step + 1) * step)
    if high < math.inf:
        near.append((math.ceil(high / step) - 1) * step)
    inside = [value for value in near if low < value < high]
    if inside:
        return int(inside[0]) if is_integer else inside[0]
    bound = schema.get("minimum", schema.get("maximum"))
    return (low + high) / 2 if bound is None else float(bound) if not is_integer else int(bound)


def _string(schema: JSON, variant: int) -> str:
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    if isinstance(schema.get("default"), str):
        return str(schema["default"])
    value = f"example{variant + 1}" if variant else "example"
    return value.ljust(min(schema.get("minLength", 0), 4096), "x")[: schema.get("maxLength")]
