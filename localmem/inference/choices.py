"""Parameters whose values come from a function."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from localmem.errors import LocalmemError

_MARK = "x-choices"


@dataclass(frozen=True, eq=False)
class Choices:
    """Marks a parameter whose values are listed anew before each step: `Annotated[str, Choices(rooms)]`."""

    options: Callable[[], Iterable[object]]

    def __post_init__(self) -> None:
        if not callable(self.options):
            raise LocalmemError(
                "Choices takes a function that lists the values. For fixed ones, use Literal."
            )

    def __get_pydantic_json_schema__(self, core: object, handler: Callable[[object], Any]) -> Any:
        # pydantic finds the marks wherever they are: in a list, a union or a nested model.
        return {**handler(core), _MARK: self}

    def __deepcopy__(self, _: object) -> Choices:
        return self  # a copy would list the values of a copy of the state


def unmarked(schema: Any, *, narrow: bool) -> Any:
    """`schema` as plain JSON. With `narrow`, each marked place admits only its present choices."""
    if isinstance(schema, list):
        return [unmarked(item, narrow=narrow) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    plain = {key: unmarked(value, narrow=narrow) for key, value in schema.items() if key != _MARK}
    return _among(plain, _options(schema[_MARK])) if narrow and _MARK in schema else plain


def _options(choices: Choices) -> list[object]:
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    options = choices.options()
    if isinstance(options, str) or not isinstance(options, Iterable):
        raise LocalmemError(
            f"The function given to Choices returned {options!r:.60}. Return a list of values."
        )
    try:
        return [to_jsonable_python(option) for option in options]
    except PydanticSerializationError as error:
        raise LocalmemError(f"A choice is not JSON ({error}). List texts or numbers.") from error


def _among(schema: Any, options: list[object]) -> Any:
    """For a list, the choices are its items. An optional value may still be null."""
    if "anyOf" in schema:
        return schema | {"anyOf": [_among(branch, options) for branch in schema["anyOf"]]}
    if schema.get("type") == "array":
        return schema | {"items": _among(schema.get("items") or {}, options)}
    if schema.get("type") == "null":
        return schema
    return {"allOf": [schema, {"enum": options}]} if options else False
