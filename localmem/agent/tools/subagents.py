"""Handing a task to a fresh context on the loaded model."""

import re
from collections.abc import Sequence

from localmem.agent.language.orders import without_opening
from localmem.agent.tools.toolkit import STRING, Final, Lead, Scene, Toolkit, arguments, text
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool

MAX_DEPTH, MAX_TASK = 2, 2000

_ASKS = re.compile(
    r"(?:(?:use|have|ask|let|get|send) an? sub-?agent(?: to)?|delegate(?: this)?:) (.+)",
    re.I | re.S,
)


class Subagents(Toolkit):
    has_answers = can_be_lent = False
    declared = (
        Tool(
            "delegate",
            "Hand a task to a helper that knows nothing of this chat and has only the tools that you name. "
            "You get its answer alone, which keeps long reading out of your view.",
            arguments(task=STRING, tools={"type": "array", "items": STRING}),
        ),
    )

    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)

    def tools(self, scene: Scene) -> list[Tool]:
        names = {"type": "array", "items": {"enum": self._names}, "maxItems": len(self._names)}
        return self._bound(scene, delegate=arguments(task=text(1, MAX_TASK), tools=names).copy)

    def lead(self, scene: Scene) -> Lead:
        asked = _ASKS.fullmatch(without_opening(scene.request)) if len(scene.request) <= MAX_TASK else None
        return Lead([Call("delegate", {"task": asked[1], "tools": self._names})] if asked else [])

    def delegate(self, scene: Scene, task: str, tools: list[str]) -> str:
        return Final(scene.delegate(task, tools) or "The helper gave no answer.")
