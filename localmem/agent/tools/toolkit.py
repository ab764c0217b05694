"""A toolkit is functions that belong together, and that may follow the state of a turn."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from localmem.grammar.calls import Call
from localmem.inference.tools import Schema, Tool

if TYPE_CHECKING:
    from localmem.agent.pages import Pager
    from localmem.memory.entries import Message
    from localmem.memory.store import Memory

STRING = {"type": "string"}


class Final(str):
    """A result that is also the right reply. A model that is led would only garble it."""


@dataclass(frozen=True)
class Scene:
    """A step, as a toolkit sees it. A model `is_led` if it is too small to choose calls within a chat."""

    memory: Memory
    queue: Sequence[Message]
    request: str
    pager: Pager
    is_led: bool
    names: Collection[str]  # of all the tools
    delegate: Callable[[str, list[str]], str]  # runs a task with the tools so named, and gives the answer
    plan: list[str]  # requests that a led model is to take next, one at a time

    @property
    def asked(self) -> int:
        """The user's last message. Those after it are of this turn."""
        return max((message.id for message in self.queue if message.role == "user"), default=0)

    @property
    def source(self) -> int:
        """The agent's last message. While a function runs, that is its call."""
        return self.memory.record.queue()[-1].id


@dataclass(frozen=True)
class Lead:
    """For a led model: the `calls` that a request plainly asks for, or the `tools` to choose among.

    With `is_due`, one of them must be called, or with `is_several` more.
    `hint` is shown to the model with the request.
    """

    calls: Sequence[Call] = ()
    tools: Sequence[Tool] = ()
    is_due: bool = False
    hint: str = ""
    is_several: bool = False
    otherwise: str = ""  # the reply to a request that is the toolkit's, and that it cannot carry out

    @property
    def is_sure(self) -> bool:
        return bool(self.calls or self.otherwise or (self.tools and self.is_due))


class Toolkit:
    declared: Sequence[Tool] = ()  # as the prompt shows them, at every step
    has_answers = True  # to questions that memory cannot answer
    can_be_lent = True  # to a subagent
    has_long_results = True
    companions: Sequence[Toolkit] = ()  # which come with it

    def brief(self, memory: Memory, is_led: bool) -> str:
        """What to add to the instructions."""
        return ""

    def tools(self, scene: Scene) -> list[Tool]:
        """Those that can be called now."""
        return list(self.declared)

    def lead(self, scene: Scene) -> Lead:
        return Lead(tools=self.tools(scene))

    def gives_way_to(self, name: str) -> bool:
        """One that has no answers is left out if the user has such a tool."""
        return any(tool.name == name for tool in self.declared)

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bound(self, scene: Scene, **admitted: Callable[[], Schema] | None) -> list[Tool]:
        """The tools so named. Each runs the method of its name, which gets the scene first."""
        return [
            replace(tool, narrow=admitted[tool.name], function=partial(getattr(self, tool.name), scene))
            for tool in self.declared
            if tool.name in admitted
        ]


class Functions(Toolkit):
    def __init__(self, tools: Sequence[Tool], *, can_be_lent: bool = True) -> None:
        self.declared, self.can_be_lent = tools, can_be_lent


def arguments(*optional: str, **properties: Any) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required}


def one_of(schemas: list[Schema]) -> Schema:
    """With none, no call is possible."""
    return {"anyOf": schemas or [False]}


def text(least: int, most: int) -> Schema:
    return {"type": "string", "minLength": least, "maxLength": most}
