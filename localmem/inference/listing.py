"""Tools as a short list, in about half the tokens of their JSON Schemas.

Names and keys are quoted as they will be in a call: a small model then copies them, and invents no others.
"""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "object": "dict",
    "array": "list",
}
_LAID_OUT = {"type", "enum", "items", "properties", "required", "description", "default", "title"}

_json = partial(json.dumps, ensure_ascii=False)


def listing(functions: list[dict[str, Any]]) -> str:
    return "\n\n".join("\n".join(_function(**function)) for function in functions)


def _function(name: str, description: str, parameters: dict[str, Any]) -> Iterator[str]:
    yield _json({"name": name, "description": description})
    yield from _parameters(parameters, " ")
    yield from (f" {keyword}" for keyword in _other_keywords(parameters))


def _parameters(schema: Any, indent: str) -> Iterator[str]:
    while isinstance(schema, dict) and "items" in schema:
        schema = schema["items"]
    if not (isinstance(schema, dict) and isinstance(schema.get("properties"), dict)):
        return
    required = schema["required"] if isinstance(schema.get("required"), list) else ()
    for key, given in schema["properties"].items():
        inner = given if isinstance(given, dict) else {}
        notes = [_type(given), *["optional"] * (key not in required)]
        if key not in required and inner.get("default") not in (None, ""):
            notes.append(f"default {_json(inner['default'])}")
        about = f": {inner['description']}" if inner.get("description") else ""
        yield f"{indent}{_json(key)} ({', '.join(notes)}){about}"
        yield from _parameters(inner, indent + "  ")


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any" if schema is True else _json(schema)
    kinds = schema.get("type", "any")
    if isinstance(schema.get("enum"), list):
        shown = " | ".join(map(_json, schema["enum"]))
    elif kinds == "array" and "items" in schema:
        shown = f"list[{_type(schema['items'])}]"
    else:
        shown = " | ".join(
            _TYPES.get(str(k), str(k)) for k in (kinds if isinstance(kinds, list) else [kinds])
        )
    return ", ".join([shown, *_other_keywords(schema)])


def _other_keywords(schema: dict[str, Any]) -> Iterator[str]:
    """What has no short form is shown as it is."""
    for keyword, value in schema.items():
        if keyword not in _LAID_OUT and (keyword, value) != ("additionalProperties", False):
            yield f"{keyword} {_json(value)}"
