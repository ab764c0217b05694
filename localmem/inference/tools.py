"""Functions offered to a model: from OpenAI-style definitions or from Python functions."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, cast

from localmem.errors import LocalmemError
from localmem.grammar import CompiledSchema, SchemaError, Unsatisfiable, compile_schema
from localmem.inference.choices import unmarked

Schema = dict[str, Any]

MAX_TOOLS = 1000
_LARGE_SCHEMA = 30_000  # characters, as of one that lists the lines of a file
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")  # OpenAI, Anthropic, MCP
_OTHER_KEYS = {"name", "description", "type", "title", "strict"}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Schema
    # What the grammar admits now, when that is less than `parameters`. The prompt shows only `parameters`,
    # so that it stays cached while the state changes.
    narrow: Callable[[], Schema] | None = field(default=None, compare=False)
    function: Callable[..., object] | None = field(default=None, compare=False)

    def describe(self) -> Schema:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def without(self, made: list[dict[str, Any]]) -> Tool:
        """This tool, unable to be called with any of the arguments in `made`."""

        def narrow() -> Schema:
            schema = self.narrow() if self.narrow else self.parameters
            return schema | {"allOf": [*schema.get("allOf", ()), {"not": {"enum": made}}]}

        return replace(self, narrow=narrow) if made else self

    def compile(self) -> CompiledSchema | None:
        """None when no call is possible in the present state."""
        try:
            return compile_cached(self.narrow() if self.narrow else self.parameters, closed=True)
        except SchemaError as error:
            if self.narrow and isinstance(error, Unsatisfiable):
                return None
            raise _blaming(self.name, error) from None


ToolLike = Tool | Mapping[str, Any] | Callable[..., object]


def compile_cached(schema: object, *, closed: bool) -> CompiledSchema:
    text = _as_json(schema)
    return (_compile_small if len(text) < _LARGE_SCHEMA else _compile_large)(text, closed)


def _blaming(name: str, error: SchemaError) -> SchemaError:
    return type(error)(f"in the tool {name!r}, {error.problem}", error.pointer)


def _as_json(schema: object) -> str:
    try:
        return json.dumps(schema, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise SchemaError(f"it is not JSON ({error}). Use only JSON's types in it.") from error


def _compile_text(text: str, closed: bool) -> CompiledSchema:
    return compile_schema(json.loads(text), closed=closed)


_compile_small, _compile_large = lru_cache(256)(_compile_text), lru_cache(8)(_compile_text)


def read_tools(tools: Iterable[ToolLike] | None) -> list[Tool]:
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable | None):
        raise LocalmemError("The tools are not a list. Pass a list of definitions or Python functions.")
    by_name: dict[str, Tool] = {}
    for index, given in enumerate(tools or ()):
        if index == MAX_TOOLS:
            raise LocalmemError(f"There are more than {MAX_TOOLS} tools. Offer fewer.")
        tool = given if isinstance(given, Tool) else _from_function(given) if callable(given) else None
        tool = tool or _from_definition(given, index)
        if tool.name in by_name:
            raise LocalmemError(f"Two tools are named {tool.name!r}. Rename one.")
        by_name[tool.name] = tool
    return list(by_name.values())


def _from_definition(given: object, index: int) -> Tool:
    definition = given.get("function", given) if isinstance(given, Mapping) else None
    name = definition.get("name") if isinstance(definition, Mapping) else None
    if not (isinstance(definition, Mapping) and isinstance(name, str) and name and name.isprintable()):
        raise LocalmemError(
            f"tools[{index}] needs a name of printable text, not {name!r:.60}. "
            'Write it like {"name": "f", "parameters": {...}}.'
        )
    schemas = [definition[key] for key in _SCHEMA_KEYS if definition.get(key) is not None]
    # A misspelt `parameters` must not pass for a function that takes nothing.
    if not schemas and (unknown := [key for key in definition if key not in {*_OTHER_KEYS, *_SCHEMA_KEYS}]):
        raise LocalmemError(f"Tool {name!r} has {unknown[0]!r} but no 'parameters'. Put its schema there.")
    parameters = schemas[0] if schemas else {"type": "object", "properties": {}}
    try:
        _as_json(parameters)  # it goes into the prompt even when the tool cannot be called
        if not isinstance(parameters, dict):
            raise SchemaError('the parameters must be a schema with "type": "object".')
    except SchemaError as error:
        raise _blaming(name, error) from None
    return Tool(name, str(definition.get("description") or ""), parameters)


def _from_function(function: Callable[..., object]) -> Tool:
    import pydantic
    from pydantic.json_schema import GenerateJsonSchema

    class WithoutTitles(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: object) -> bool:
            return False

    name = getattr(function, "__name__", "")
    if not (inspect.isroutine(function) and name.isidentifier()) or inspect.iscoroutinefunction(function):
        raise LocalmemError(f"{function!r:.80} cannot be a tool. Pass a plain function, defined with `def`.")
    try:
        marked = pydantic.TypeAdapter(cast(Any, function)).json_schema(schema_generator=WithoutTitles)
    except (pydantic.PydanticUserError, NameError, ValueError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise LocalmemError(f"Tool {name!r}: {cause}. Annotate it with types that JSON can hold.") from error
    if marked.get("type") == "array":
        raise LocalmemError(f"Tool {name!r} takes arguments by position only. Give each a name.")
    description = _take_apart(inspect.getdoc(function) or "", marked.get("properties", {}))
    parameters = unmarked(marked, narrow=False)
    narrow = partial(unmarked, marked, narrow=True) if parameters != marked else None
    return Tool(name, description, parameters, narrow, pydantic.validate_call(function))


def _take_apart(docstring: str, properties: Schema) -> str:
    """Moves what it says of each parameter into `properties`, and returns its prose."""
    from docstring_parser import parse

    parsed = parse(docstring)
    described = [one for one in parsed.params if one.arg_name in properties and one.description]
    for parameter in described:
        properties[parameter.arg_name].setdefault("description", " ".join(str(parameter.description).split()))
    return (parsed.description or "").strip() if described else docstring
