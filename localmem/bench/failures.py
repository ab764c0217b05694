"""The ways in which an answer can be wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

from localmem.grammar.calls import Call
from localmem.inference.tools import Tool, compile_cached


class Failure(StrEnum):
    """Of several in one answer, the first in this order is reported."""

    MALFORMED = "malformed"
    INVENTED_FUNCTION = "invented function"
    ARGUMENT = "invented or missing argument"
    WRONG_TYPE = "wrong type"
    WRONG_FUNCTION = "wrong function"
    WRONG_VALUE = "wrong value"
    NEEDLESS_CALL = "needless call"
    MISSED_CALL = "missed call"
    NO_ANSWER = "no answer"  # as when the prompt does not fit the window


# The ends of the validator's messages. Their beginnings quote the model, and so could say anything.
_ABOUT_A_KEY = re.compile(r"is (a required|not an allowed) property$")
_ABOUT_A_TYPE = re.compile(r"is not of type '\w+'(, '\w+')*$")


def schema_failure(calls: Iterable[Call], tools: Sequence[Tool]) -> Failure | None:
    """How the calls break the tools' definitions, whatever was asked."""
    by_name = {tool.name: tool for tool in tools}
    found = {_broken(call, by_name.get(call.name)) for call in calls}
    return next((failure for failure in Failure if failure in found), None)


def choice_failure(called: Iterable[str], wanted: Iterable[str]) -> Failure:
    """What is wrong with valid calls that are known not to be the right ones, going by their names."""
    made, due = Counter(called), Counter(wanted)
    if made == due:
        return Failure.WRONG_VALUE
    if made < due:
        return Failure.MISSED_CALL
    return Failure.NEEDLESS_CALL if made > due else Failure.WRONG_FUNCTION


def _broken(call: Call, tool: Tool | None) -> Failure | None:
    if tool is None:
        return Failure.INVENTED_FUNCTION
    problem = compile_cached(tool.parameters, closed=True).violation(call.arguments)
    if problem is None:
        return None
    if _ABOUT_A_KEY.search(problem):
        return Failure.ARGUMENT
    return Failure.WRONG_TYPE if _ABOUT_A_TYPE.search(problem) else Failure.WRONG_VALUE
