"""The verdict that BFCL's own checker gives, oddities included. benchmarks/bfcl_agreement.py compares them.

An answer gives each parameter a list of accepted values, in which "" means that it may be left out.
"""

import re
from collections.abc import Sequence
from typing import Any

from localmem.grammar.calls import Call

Accepted = dict[str, list[Any]]

_KINDS: dict[str | None, type] = {
    "string": str,
    "any": str,
    "integer": int,
    "float": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
}
_IGNORED = re.compile(r"[ ,./\-_*^]")


def are_accepted(
    calls: Sequence[Call], answers: Sequence[dict[str, Accepted]], functions: Sequence[dict[str, Any]]
) -> bool:
    """Each answer takes the first free call that fits it, even if a later answer needed that one."""
    parameters = {function["name"]: function["parameters"] for function in functions}
    free = list(calls)
    for [(name, accepted)] in map(dict.items, answers):
        fitting = (
            index
            for index, call in enumerate(free)
            if call.name == name and _arguments_fit(call.arguments, accepted, parameters[name])
        )
        if (index := next(fitting, None)) is None:
            return False
        del free[index]
    return not free


def _arguments_fit(given: dict[str, Any], accepted: Accepted, parameters: dict[str, Any]) -> bool:
    declared = parameters["properties"]
    needed = {*parameters["required"], *(key for key, options in accepted.items() if "" not in options)}
    return needed <= given.keys() <= declared.keys() & accepted.keys() and all(
        _value_fits(value, accepted[key], declared[key]) for key, value in given.items()
    )


def _value_fits(value: Any, options: list[Any], declared: dict[str, Any]) -> bool:
    kind = _KINDS[declared["type"]]
    item_kind = _KINDS[declared["items"]["type"]] if kind is list else None
    if kind is float and type(value) is int and abs(value) < 1e308:
        value = float(value)
    # An answer of another type than the declared one names a variable, and must be matched exactly.
    answer_kind = _kind_of(options)
    given_kind = type(value)
    if given_kind is not kind:
        return given_kind is answer_kind and value in options
    if not _items_are(item_kind, value, options):
        return False
    if answer_kind not in (kind, None):
        return value in options
    if kind is dict:
        return any(_object_fits(value, option) for option in options)
    lists = [list(option) for option in options if isinstance(option, list | str)]
    if item_kind is dict:
        return any(len(o) == len(value) and all(map(_object_fits, value, o, strict=True)) for o in lists)
    if kind is list:
        return _plain_all(value) in map(_plain_all, lists)
    return _plain(value) in _plain_all(options)


def _kind_of(options: list[Any]) -> type | None:
    return next((type(option) for option in options if option != ""), None)


def _items_are(kind: type | None, items: Any, options: list[Any]) -> bool:
    """Here 1 is no float, unless the parameter is optional."""
    return kind is None or any(
        not isinstance(option, list) or all(type(item) in (kind, _kind_of(option)) for item in items)
        for option in options
    )


def _object_fits(value: Any, accepted: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(accepted, dict)
        and value.keys() <= accepted.keys()
        and all(
            _plain(value[key]) in _plain_all(options) if key in value else "" in options
            for key, options in accepted.items()
        )
    )


def _plain(value: Any) -> Any:
    return _IGNORED.sub("", value).lower().replace("'", '"') if isinstance(value, str) else value


def _plain_all(values: list[Any]) -> list[Any]:
    return list(map(_plain, values))
