"""JSON Schema to tree: objects, arrays, scalars, enums, unions and lengths."""

import json
from dataclasses import dataclass
from typing import Any

from localmem.grammar.errors import Unenforced, Unsatisfiable, place, pointer_to
from localmem.grammar.gbnf import to_gbnf
from localmem.grammar.ranges import inverted, ranges_of
from localmem.grammar.tree import (
    EMPTY,
    NEVER,
    Chars,
    Literal,
    Node,
    Rule,
    choice,
    optional,
    repeat,
    rule,
    sequence,
)

_DIGIT = Chars(((48, 57),))
_INT = Rule(
    "integer",
    sequence(
        optional(Literal("-")), choice([Literal("0"), sequence(Chars(((49, 57),)), repeat(_DIGIT, 0, 18))])
    ),
)
_CHAR = Rule(
    "char",
    choice(
        [
            Chars(inverted([(0, 31), (34, 34), (92, 92)])),
            sequence(Literal("\\"), Chars(ranges_of('"\\bfnrt'))),
        ]
    ),
)
_SCALARS = ["string", "number", "boolean", "null"]


@dataclass(frozen=True)
class CompiledSchema:
    tree: Node
    unenforced: tuple[Unenforced, ...]
    _schema: Any

    def violation(self, value: Any) -> str | None:
        import jsonschema
        import referencing

        validator = jsonschema.Draft202012Validator(self._schema, registry=referencing.Registry())
        error = next(validator.iter_errors(value), None)
        return error and f"{place(pointer_to(error.absolute_path))}: {error.message}"


def compile_schema(schema: Any, *, closed: bool = False) -> CompiledSchema:
    tree = _node({"type": "object", **schema} if closed else schema)
    if tree is NEVER:
        raise Unsatisfiable("no value satisfies it.")
    return CompiledSchema(tree, (), schema)


def schema_to_gbnf(schema: Any) -> str:
    return to_gbnf(compile_schema(schema).tree)


def _node(schema: Any) -> Node:
    if isinstance(schema, bool):
        return _node({}) if schema else NEVER
    if "const" in schema or "enum" in schema:
        return choice(
            Literal(json.dumps(v, ensure_ascii=False)) for v in schema.get("enum", [schema.get("const")])
        )
    if "anyOf" in schema:
        return choice(map(_node, schema["anyOf"]))
    kind = schema.get("type", _SCALARS)
    if isinstance(kind, list):
        return choice(_node({**schema, "type": one}) for one in kind)
    if kind == "string":
        return sequence(
            Literal('"'), repeat(_CHAR, schema.get("minLength", 0), schema.get("maxLength")), Literal('"')
        )
    if kind in ("integer", "number"):
        return (
            _INT
            if kind == "integer"
            else sequence(_INT, optional(sequence(Literal("."), repeat(_DIGIT, 1, 20))))
        )
    if kind == "array":
        item = rule("item", _node(schema.get("items", {})))
        return sequence(
            Literal("["),
            optional(sequence(item, repeat(sequence(Literal(", "), item), 0, None))),
            Literal("]"),
        )
    if kind != "object":
        return Literal("null") if kind == "null" else choice([Literal("true"), Literal("false")])
    first = later = EMPTY
    for key, sub in reversed(schema.get("properties", {}).items()):
        member = rule(
            "member", sequence(Literal(json.dumps(key, ensure_ascii=False) + ": "), _node(sub), later)
        )
        skip = key not in schema.get("required", [])
        first = choice([member, first if skip else NEVER])
        later = rule("rest", choice([sequence(Literal(", "), member), later if skip else NEVER]))
    return sequence(Literal("{"), first, Literal("}"))
