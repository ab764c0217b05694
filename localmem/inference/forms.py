"""What a reply may be: calls or text, or a JSON value. Each form gives its grammar and reads the result."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from localmem.errors import LocalmemError, suggest
from localmem.grammar import CompiledSchema, to_gbnf
from localmem.grammar.calls import Call, CallSyntax, reply_tree, short_of
from localmem.grammar.prose import prose
from localmem.grammar.tree import EMPTY, Node
from localmem.inference.guesses import Guess, Guesser, Outline, outlines_of
from localmem.inference.messages import Turn
from localmem.inference.output import Output
from localmem.inference.sampler import Chooser, Sampler
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage

ToolChoice = str | Mapping[str, Any]


@dataclass
class Result:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    value: Any = None  # the answer to a `schema`
    truncated: bool = False  # it was cut short. A call is then still valid, but not what the model meant
    thought: str = ""
    raw: str = ""  # all that the model wrote after its thought, attempts that were thrown away too
    usage: Usage = field(default_factory=Usage)


class Form:
    """Text that fits a grammar."""

    markup = ""  # control tokens in this text may be sampled, outside strings
    steer: Callable[[Sampler, Output], Chooser] | None = None  # gives what stands in for the sampler

    def __init__(self, tree: Node) -> None:
        self.tree = tree
        self.outlines: dict[str, list[Outline]] = {}

    @cached_property
    def gbnf(self) -> str:
        return to_gbnf(self.tree)

    def streamable(self, reply: str) -> str:
        return reply

    def json_part(self, reply: str) -> str:
        return ""

    def guess(self, guesser: Guesser, reply: bytes) -> Iterator[Guess]:
        part = self.json_part(reply.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return guesser.in_json(part) if part else guesser.in_text(reply)

    def read(self, reply: str) -> Result:
        return Result(reply)

    def violation(self, result: Result) -> str | None:
        return None

    def retry(self, result: Result) -> Form:
        """The form of the next attempt, after one that broke a schema or said nothing."""
        return self


FREE_TEXT = Form(prose({}))


class ThoughtForm(Form):
    def __init__(self, end: str) -> None:
        super().__init__(prose({end: EMPTY}, may_end=False))
        self.markup = end


class ValueForm(Form):
    def __init__(self, compiled: CompiledSchema, schema: object) -> None:
        super().__init__(compiled.tree)
        self._compiled = compiled
        self.outlines = {"": outlines_of(schema)}

    def streamable(self, reply: str) -> str:
        return ""  # it may yet fail validation

    def json_part(self, reply: str) -> str:
        return reply

    def read(self, reply: str) -> Result:
        return Result(reply, value=json.loads(reply))

    def violation(self, result: Result) -> str | None:
        return self._compiled.violation(result.value)


class CallsForm(Form):
    """Text ends at the first of `endings`, which is no part of it.

    With `turns`, the conversation that it answers, a calibrated model's calls are weighed against them.
    """

    def __init__(
        self,
        syntax: CallSyntax,
        tools: list[Tool],
        choice: ToolChoice,
        *,
        parallel: bool,
        endings: tuple[str, ...] = (),
        turns: Sequence[Turn] = (),
    ) -> None:
        self.turns = turns
        self.syntax, self._endings = syntax, endings
        self.tools, self.required = _chosen(tools, choice)
        compiled = {tool.name: tool.compile() for tool in self.tools}
        self.schemas = {name: schema for name, schema in compiled.items() if schema}
        if self.required and not self.schemas:
            raise LocalmemError("A call is required, but no tool can be called. Offer one, or use 'auto'.")
        trees = {name: schema.tree for name, schema in self.schemas.items()}
        parallel = parallel and choice in ("auto", "required")
        super().__init__(
            reply_tree(syntax, trees, required=self.required, parallel=parallel, endings=endings)
        )
        self.parallel = parallel
        self.markup = syntax.write([Call("", {})] * 2)
        self.outlines = {tool.name: outlines_of(tool.parameters) for tool in self.tools}

    @property
    def answers_a_request(self) -> bool:
        """Rather than a function's result, after which a model's habits are others."""
        return bool(self.schemas and self.turns) and self.turns[-1].role == "user"

    def tool(self, name: str) -> Tool:
        return next(tool for tool in self.tools if tool.name == name)

    def streamable(self, reply: str) -> str:
        text = self.syntax.settled_text(reply)
        return min([text, *(short_of(text, ending) for ending in self._endings)], key=len)

    def json_part(self, reply: str) -> str:
        return self.syntax.split(reply)[1]

    def guess(self, guesser: Guesser, reply: bytes) -> Iterator[Guess]:
        opening = self.syntax.opening.encode()
        if self.schemas and len(reply) < len(opening) and opening.startswith(reply):
            yield opening[len(reply) :], 0.97
        yield from super().guess(guesser, reply)

    def read(self, reply: str) -> Result:
        text, calls = self.syntax.split(reply)
        text = min([text, *(text.removesuffix(ending) for ending in self._endings)], key=len)
        return Result(text, self.syntax.read(calls, self.schemas))

    def violation(self, result: Result) -> str | None:
        for call in result.calls:
            if problem := self.schemas[call.name].violation(call.arguments):
                return f"{call.name}: {problem}"
        return None

    def retry(self, result: Result) -> Form:
        return self.choosing("required" if result.calls else "none")

    def choosing(self, choice: str) -> CallsForm:
        form = CallsForm(self.syntax, self.tools, choice, parallel=self.parallel, endings=self._endings)
        form.steer = self.steer
        return form


def _chosen(tools: list[Tool], choice: ToolChoice) -> tuple[list[Tool], bool]:
    """The tools that may be called, and whether one must be."""
    if choice in ("auto", "required", "none"):
        return [] if choice == "none" else tools, choice == "required"
    name = choice.get("function", choice) if isinstance(choice, Mapping) else choice
    name = name.get("name") if isinstance(name, Mapping) else name
    if named := [tool for tool in tools if tool.name == name]:
        return named, True
    known = ["auto", "required", "none", *(tool.name for tool in tools)]
    raise LocalmemError(f"tool_choice {name!r} names no tool. {suggest(str(name), known)}")
