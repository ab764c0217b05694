"""Judges a finished value: jsonschema, taught the same patterns, formats and decimals as the grammar."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import jsonschema
from jsonschema import ValidationError
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import lookup_recursive_ref

from localmem.grammar.document import Document
from localmem.grammar.errors import place, pointer_to
from localmem.grammar.formats import format_pattern
from localmem.grammar.keywords import REFERENCES
from localmem.grammar.patterns import Pattern, pattern_of
from localmem.grammar.shapes import decimal_value

_VALIDATORS: dict[int, Any] = {
    4: jsonschema.Draft4Validator,
    6: jsonschema.Draft6Validator,
    7: jsonschema.Draft7Validator,
    2019: jsonschema.Draft201909Validator,
    2020: jsonschema.Draft202012Validator,
}
_LONGEST_MESSAGE = 300
# References can double the work at each level, and jsonschema remembers nothing.
_MOST_REFERENCES = 200_000

_Errors = Iterator[ValidationError]


def violation(document: Document, value: Any) -> str | None:
    budget = _MOST_REFERENCES

    def reference(*arguments: Any) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0:
            raise TimeoutError
        return _VALIDATORS[2020].VALIDATORS["$ref"](*arguments)

    keywords = _keywords(document.draft, document.keywords) | {"$ref": reference}
    kind = jsonschema.validators.extend(_VALIDATORS[document.draft], keywords)  # type: ignore[no-untyped-call]
    try:
        # An empty registry has no way to retrieve; jsonschema's default one fetches.
        error = next(kind(document.contents, registry=Registry()).iter_errors(value), None)
    except TimeoutError, RecursionError, Unresolvable:
        return f"{place('')}: the value is too deep, or takes too long, to check against the schema"
    if error is None:
        return None
    error = best_match([error])
    message = " ".join(error.message.splitlines())
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]} ... {message[-_LONGEST_MESSAGE // 2 :]}"
    return f"{place(pointer_to(error.absolute_path))}: {message}"


@cache
def _keywords(draft: int, known: frozenset[str]) -> dict[str, Any]:
    stock = {name: check for kind in _VALIDATORS.values() for name, check in kind.VALIDATORS.items()}
    own = {
        "pattern": _pattern,
        "format": _format,
        "multipleOf": _multiple_of,
        "items": _items,
        "additionalItems": _additional_items,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "unevaluatedProperties": _unevaluated_properties,
    }
    # Draft 4's boolean bounds have been respelled as numbers.
    own |= {name: stock[name] for name in ("minimum", "maximum")}
    return {
        name: check for name, check in (stock | _VALIDATORS[draft].VALIDATORS | own).items() if name in known
    }


def _pattern(validator: Any, source: str, value: Any, schema: Any) -> _Errors:
    if isinstance(value, str) and not pattern_of(source).search(value):
        yield ValidationError(f"{value!r} does not match {source!r}")


def _format(validator: Any, name: str, value: Any, schema: Any) -> _Errors:
    if not isinstance(value, str):
        return
    if name == "regex":
        with suppress(re.PatternError):
            Pattern(value)
            return
    elif (pattern := format_pattern(name)) is None or pattern.search(value):
        return
    yield ValidationError(f"{value!r} is not a valid {name}")


def _multiple_of(validator: Any, size: float, value: Any, schema: Any) -> _Errors:
    if validator.is_type(value, "number") and (
        value - value != 0 or decimal_value(value) % decimal_value(size)
    ):
        yield ValidationError(f"{value!r} is not a multiple of {size}")


def _items(validator: Any, items: Any, value: Any, schema: Any) -> Any:
    newer = not isinstance(items, list) and "prefixItems" in validator.VALIDATORS
    return _VALIDATORS[2020 if newer else 7].VALIDATORS["items"](validator, items, value, schema)


def _additional_items(validator: Any, rest: Any, value: Any, schema: Any) -> _Errors:
    if isinstance(schema.get("items"), list):
        yield from _VALIDATORS[7].VALIDATORS["additionalItems"](validator, rest, value, schema)


def _pattern_properties(validator: Any, patterns: dict[str, Any], value: Any, schema: Any) -> _Errors:
    for source, subschema in patterns.items() if isinstance(value, dict) else ():
        for key in filter(pattern_of(source).search, value):
            yield from validator.descend(value[key], subschema, path=key)


def _additional_properties(validator: Any, subschema: Any, value: Any, schema: Any) -> _Errors:
    if isinstance(value, dict):
        yield from _other_keys(validator, subschema, value, _declared(value, schema))


def _unevaluated_properties(validator: Any, subschema: Any, value: Any, schema: Any) -> _Errors:
    if isinstance(value, dict):
        siblings = {name: item for name, item in schema.items() if name != "unevaluatedProperties"}
        yield from _other_keys(validator, subschema, value, _evaluated(validator, value, siblings))


def _other_keys(validator: Any, subschema: Any, value: dict[str, Any], known: set[str]) -> _Errors:
    for key in (key for key in value if key not in known):
        if subschema is False:
            yield ValidationError(f"{key!r} is not an allowed property")
        else:
            yield from validator.descend(value[key], subschema, path=key)


def _declared(value: dict[str, Any], schema: dict[str, Any]) -> set[str]:
    patterns = [pattern_of(source) for source in schema.get("patternProperties", ())]
    return {
        key for key in value if key in schema.get("properties", ()) or any(p.search(key) for p in patterns)
    }


def _evaluated(validator: Any, value: dict[str, Any], schema: Any) -> set[str]:
    """jsonschema's own version of this matches keys with Python's `re`, which may crash or never return."""
    if isinstance(schema, bool):
        return set()
    if "additionalProperties" in schema or "unevaluatedProperties" in schema:
        return set(value)
    keys = _declared(value, schema)
    for keyword in REFERENCES & schema.keys() & validator.VALIDATORS.keys():
        resolver = validator._resolver
        target = (
            lookup_recursive_ref(resolver) if keyword == "$recursiveRef" else resolver.lookup(schema[keyword])
        )
        keys |= _evaluated(validator.evolve(_resolver=target.resolver), value, target.contents)

    def passes(subschema: Any) -> bool:
        return next(validator.descend(value, subschema), None) is None

    applied = [
        *schema.get("allOf", ()),
        *filter(passes, [*schema.get("anyOf", ()), *schema.get("oneOf", ())]),
    ]
    for keyword in {"dependentSchemas", "dependencies"} & validator.VALIDATORS.keys():
        applied += [
            s for key, s in schema.get(keyword, {}).items() if key in value and not isinstance(s, list)
        ]
    if "if" in schema:
        applied += (
            [schema["if"], schema.get("then", True)] if passes(schema["if"]) else [schema.get("else", True)]
        )
    return keys.union(*(_evaluated(validator, value, subschema) for subschema in applied))
