"""Of dozens of tools, the few to show a model that would lose its way among them all."""

from collections.abc import Sequence

from localmem.inference.agenda import agenda
from localmem.inference.messages import Turn
from localmem.inference.relevance import Relevance
from localmem.inference.tools import Tool

_CLEAR_MATCH = 1.5  # about one rare word of a tool's name or description
_RECENT_TURNS = 3


def shortlist(turns: Sequence[Turn], tools: list[Tool], most: int) -> list[Tool]:
    """All of `tools` if they are at most `most`, or if none clearly matches. Else about a third of `most`."""
    if len(tools) <= most:
        return tools
    # Up to the last request, so that the prompt stays the same while its calls are answered.
    end = max((index + 1 for index, turn in enumerate(turns) if turn.role == "user"), default=0)
    recent = [turn for turn in turns[:end] if turn.role != "system"][-_RECENT_TURNS:]
    relevance = Relevance(tools)
    last = relevance.to(recent[-1].text if recent else "")
    if max(last.values()) < _CLEAR_MATCH:
        return tools
    around = relevance.to(" ".join(turn.text for turn in recent))
    best = sorted(last, key=lambda name: -last[name] - around[name])[: -(-most // 3)]
    shown = {*best, *agenda(recent[-1].text, tools), *(call.name for turn in turns for call in turn.calls)}
    return [tool for tool in tools if tool.name in shown]
