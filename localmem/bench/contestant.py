"""A model whose answers are noted down, and which can answer without the grammar."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from localmem.bench.failures import schema_failure
from localmem.bench.lenient import Malformed, read_calls
from localmem.bench.runs import Answer
from localmem.grammar.calls import Call
from localmem.grammar.tree import chars_except, repeat
from localmem.inference.forms import CallsForm, Form, Result
from localmem.inference.guesses import Guess, Guesser
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.models.catalogue import ModelSpec


@dataclass
class Sitting:
    """One attempt at one case. Without the grammar, `drafts` are what the model wrote with it."""

    grammar: bool = True
    drafts: Sequence[str] = ()
    max_tokens: int | None = None  # for each answer
    answers: list[Answer] = field(default_factory=list)
    waiting: list[Call] = field(default_factory=list)  # written together, for an agent that takes one a step


class Contestant(Model):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.sitting = Sitting()

    def generate(
        self, prompt: list[int], form: Form, max_tokens: int, **options: Any
    ) -> Generator[str, None, Result]:
        sitting = self.sitting
        options |= {"usage": options.get("usage") or Usage(), "seed": 0}
        max_tokens = min(max_tokens, sitting.max_tokens or max_tokens)
        if sitting.grammar or not isinstance(form, CallsForm):
            return (yield from self._noted(prompt, form, max_tokens, options))
        if not sitting.waiting:
            free = _Unconstrained(form, sitting.drafts)
            result = yield from self._noted(prompt, free, max_tokens, options)
            if not result.calls:
                return result
            sitting.waiting += result.calls
        # An agent runs what it is given, as it counts on the grammar.
        call = sitting.waiting.pop(0)
        if schema_failure([call], form.tools):
            sitting.waiting.clear()
            return Result()
        return Result(calls=[call])

    def _noted(
        self, prompt: list[int], form: Form, max_tokens: int, options: dict[str, Any]
    ) -> Generator[str, None, Result]:
        usage: Usage = options["usage"]
        before, started = replace(usage), time.perf_counter()
        result = yield from super().generate(prompt, form, max_tokens, **options)
        answer = Answer(
            result.raw,
            result.calls,
            isinstance(form, _Unconstrained) and form.was_malformed,
            time.perf_counter() - started,
            usage.completion_tokens - before.completion_tokens,
            usage.completion_seconds - before.completion_seconds,
        )
        self.sitting.answers.append(answer)
        return result


class _Unconstrained(Form):
    """Any text at all. Drafts change how long it takes, and not what is written."""

    def __init__(self, replaced: CallsForm, drafts: Sequence[str]) -> None:
        super().__init__(repeat(chars_except(""), 0, None))
        self.markup = replaced.markup
        self.was_malformed = False
        self._tools = replaced.tools
        self._drafts = [draft.encode() for draft in drafts]

    def streamable(self, reply: str) -> str:
        return ""

    def guess(self, guesser: Guesser, reply: bytes) -> Iterator[Guess]:
        for draft in self._drafts:
            if draft.startswith(reply):
                yield draft[len(reply) : len(reply) + 20], 0.97
        yield from guesser.in_text(reply)

    def read(self, reply: str) -> Result:
        try:
            calls = read_calls(reply, self._tools)
        except Malformed:
            self.was_malformed = True
            return Result()
        return Result("" if calls else reply, calls)
