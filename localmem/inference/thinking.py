"""The marks around a model's thinking phase, as its template shows them."""

import re
from dataclasses import dataclass

_IRREGULAR_ENDS = {
    "<|START_THINKING|>": "<|END_THINKING|>",
    "Here are my reasoning steps:": "[BEGIN FINAL RESPONSE]",
}
_START = re.compile("|".join([r"<(?:\w+[:|])?think[\w:]*>|\[THINK\]", *map(re.escape, _IRREGULAR_ENDS)]))


@dataclass(frozen=True)
class Thinking:
    start: str  # what the model writes to begin thinking; empty when the prompt has begun it
    end: str


def find_thinking(template: str, request: str) -> Thinking | None:
    """`request` is what the template puts after the user's last word. None if the model will not think."""
    for start in _START.findall(request):
        if request.rstrip().endswith(start):
            return Thinking("", _end_of(start))
    for start in _START.findall(template):
        if _end_of(start) in template:
            return None if _end_of(start) in request else Thinking(start, _end_of(start))
    return None


def _end_of(start: str) -> str:
    return _IRREGULAR_ENDS.get(start) or f"{start[0]}/{start[1:]}"
