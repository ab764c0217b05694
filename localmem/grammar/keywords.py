"""What each keyword's value must look like, and which keywords each draft has.

Checking a small schema against its metaschema takes longer than compiling it, hence this table.
"""

from collections.abc import Callable
from typing import Any

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
MOST_REQUIRED = 100_000

ONE_SCHEMA = frozenset(
    [
        "additionalItems",
        "additionalProperties",
        "contains",
        "else",
        "if",
        "items",
        "not",
        "propertyNames",
        "then",
        "unevaluatedItems",
        "unevaluatedProperties",
    ]
)
SCHEMA_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems", "items"})
SCHEMA_MAPS = frozenset({"dependencies", "dependentSchemas", "patternProperties", "properties"})
REFERENCES = frozenset({"$ref", "$dynamicRef", "$recursiveRef"})


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _list_of(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _map_of(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


_are_names, _are_schemas = _list_of(_is_text), _list_of(_is_schema)

_FORMS: list[tuple[Any, Callable[[Any], bool], str]] = [
    (ONE_SCHEMA, _is_schema, "a schema"),
    (SCHEMA_LISTS, lambda value: _are_schemas(value) and bool(value), "a list of one or more schemas"),
    (SCHEMA_MAPS, _map_of(_is_schema), "an object whose values are schemas"),
    (["items"], lambda value: _is_schema(value) or _are_schemas(value), "a schema or a list of schemas"),
    (
        ["dependencies"],
        _map_of(lambda v: _is_schema(v) or _are_names(v)),
        "an object of schemas or name lists",
    ),
    (["dependentRequired"], _map_of(_are_names), "an object whose values are lists of names"),
    (["required"], _are_names, "a list of property names"),
    (["enum"], lambda value: isinstance(value, list), "a list"),
    (["const"], lambda value: True, "a value"),
    ([*REFERENCES, "pattern", "format"], _is_text, "a string"),
    (["uniqueItems"], lambda value: isinstance(value, bool), "true or false"),
    (["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], _is_number, "a number"),
    (["multipleOf"], lambda value: _is_number(value) and value > 0, "a number above 0"),
    (["maxLength", "maxItems", "maxProperties", "maxContains"], _is_count, "a whole number, 0 or more"),
    (
        ["minLength", "minItems", "minProperties", "minContains"],
        lambda value: _is_count(value) and value <= MOST_REQUIRED,
        f"a whole number from 0 to {MOST_REQUIRED:,}",
    ),
    (
        ["type"],
        lambda value: value in TYPES or (_list_of(TYPES.__contains__)(value) and bool(value)),
        f"one of {', '.join(TYPES)}, or a list of them",
    ),
]
FORMS = {keyword: (test, wording) for keywords, test, wording in _FORMS for keyword in keywords}

_ADDED = {
    6: "const contains propertyNames",
    7: "if then else",
    2019: "$recursiveRef dependentRequired dependentSchemas maxContains minContains "
    "unevaluatedItems unevaluatedProperties",
    2020: "$dynamicRef prefixItems",
}
_REMOVED = {2019: "dependencies", 2020: "$recursiveRef additionalItems"}


def keywords_of(draft: int) -> frozenset[str]:
    later = [names for since, names in _ADDED.items() if draft < since]
    gone = [names for since, names in _REMOVED.items() if draft >= since]
    return frozenset(FORMS).difference(" ".join(later + gone).split())
