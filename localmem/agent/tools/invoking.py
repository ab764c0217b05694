"""Running a function, and putting what came of it into words for the model."""

import json

from localmem.agent.functions import DEFINITIONS
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool
from localmem.memory.record import MAX_CHARACTERS

_TOO_LONG = f"\n[The result went on. Only {MAX_CHARACTERS:,} characters of one can be kept.]"


def invoke(tool: Tool, call: Call) -> tuple[str, BaseException | None]:
    """The result in words, and any error. A fault in a memory function is ours, and is raised."""
    assert tool.function is not None
    try:
        return _within_limit(_as_text(tool.function(**call.arguments))), None
    except LocalmemError as error:
        return _within_limit(f"Error: {error}"), error
    except (Exception, SystemExit) as error:
        if call.name in DEFINITIONS:
            raise
        return _within_limit(f"Error: {type(error).__name__}: {error}"), error


def _as_text(value: object) -> str:
    from pydantic_core import to_jsonable_python

    if value is None or isinstance(value, str):
        return "Done." if value is None else value
    try:
        return json.dumps(to_jsonable_python(value, fallback=str), ensure_ascii=False)
    except ValueError, TypeError:  # the call has worked, and told otherwise the model would repeat it
        return str(value)


def _within_limit(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - len(_TOO_LONG)] + _TOO_LONG
