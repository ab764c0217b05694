"""From a prompt to a valid result: decode, close what was cut short, validate, and resample if need be."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from localmem.errors import LocalmemError
from localmem.grammar import shortest_completion
from localmem.inference.constraint import Constraint
from localmem.inference.costs import Costs
from localmem.inference.decode import Decoder
from localmem.inference.drafts import Drafter
from localmem.inference.engine import Engine
from localmem.inference.forms import FREE_TEXT, Form, Result, ThoughtForm
from localmem.inference.guesses import Guesser
from localmem.inference.output import Output
from localmem.inference.request import last_message_span
from localmem.inference.sampler import Sampler
from localmem.inference.thinking import Thinking
from localmem.inference.usage import Usage
from localmem.models.catalogue import Sampling

# A greedy model would only repeat its mistake, so each further attempt is given more freedom.
_RETRY_TEMPERATURES = (0.7, 1.0, 1.3, 1.6)
_MAX_NESTING = 256  # Python reads deeper JSON, but then fails to copy or print it


class InvalidOutput(LocalmemError):
    """The model kept breaking a part of the schema that no grammar can express."""


class Generation:
    def __init__(
        self, engine: Engine, sampling: Sampling, seed: int | None, costs: Costs | None, usage: Usage
    ) -> None:
        """Without `costs` there are no drafts."""
        self._engine = engine
        self._sampler = Sampler(sampling, seed)
        self._costs = costs
        self._usage = usage

    def think(self, prompt: list[int], thinking: Thinking, limit: int) -> tuple[str, list[int]]:
        """Run the thinking phase, if the prompt or the model begins one.

        Returns the thought, and the prompt with it closed.
        """
        vocabulary, end = self._engine.vocabulary, thinking.end
        if thinking.start:
            if not (start := self._first_tokens(prompt, thinking.start.encode())):
                return "", prompt
            prompt = prompt + start
        room = self._engine.window - len(prompt) - len(vocabulary.encode_more(end + "\n\n"))
        form = ThoughtForm(end)
        output, decoding = self._start(prompt, form, min(limit, room // 2))
        for _ in decoding:
            pass
        closing = "" if output.text.endswith(end) else end
        thought = output.text.removesuffix(end).strip()
        return thought, prompt + output.tokens + vocabulary.encode_more(closing + "\n\n")

    def answer(self, prompt: list[int], form: Form, limit: int) -> Generator[str, None, Result]:
        said, attempts = "", list[str]()
        self._sampler.tighten()
        for temperature in (*_RETRY_TEMPERATURES, None):
            result, problem = yield from self._attempt(prompt, form, limit)
            attempts.append(result.raw)
            result.text, result.raw = said + result.text, "\n".join(attempts)
            # An empty list of calls is a way to decline them, and is followed by a reply in text.
            retry = form.retry(result) if problem or not (result.text or result.calls) else form
            if not problem and (retry is form or result.truncated):
                return result
            if problem and temperature:
                self._sampler.loosen(temperature)
                self._usage.resamples += 1
            form, said = retry, result.text if result.calls else ""
        raise InvalidOutput(
            f"The model broke the schema in {len(_RETRY_TEMPERATURES) + 1} attempts ({problem}). "
            "Raise max_tokens, describe the rule in the schema, or use a stronger model."
        )

    def _first_tokens(self, prompt: list[int], wanted: bytes) -> list[int]:
        """The tokens with which the model, left to itself, begins with `wanted`. Empty if it does not."""
        logits = Decoder(self._engine, self._sampler, None, self._usage).read(prompt)
        tokens: list[int] = []
        for _ in range(min(len(wanted) + 1, self._engine.window - len(prompt))):
            logits = self._engine.predict(prompt + tokens, 1) if tokens else logits
            tokens.append(int(logits.argmax()))
            written = self._engine.vocabulary.join(tokens).lstrip()
            if written.startswith(wanted):
                return tokens
            if not wanted.startswith(written):
                break
        return []

    def _attempt(
        self, prompt: list[int], form: Form, limit: int
    ) -> Generator[str, None, tuple[Result, str | None]]:
        """A result, and how it breaks the schema if it does."""
        output, decoding = self._start(prompt, form, limit)
        sent = 0
        for _ in decoding:
            text = form.streamable(output.text).strip()
            if len(text) > sent:
                yield text[sent:]
                sent = len(text)
        is_whole = output.ended or (form is FREE_TEXT and bool(output.text.strip()))
        reply = output.text if is_whole else output.text + shortest_completion(form.tree, output.text)
        result = _read(form, reply)
        result = replace(
            result, text=result.text.strip(), raw=reply, truncated=not output.ended, usage=self._usage
        )
        problem = form.violation(result)
        if len(result.text) > sent and (result.calls or not problem):
            yield result.text[sent:]
        return result, problem

    def _start(self, prompt: list[int], form: Form, limit: int) -> tuple[Output, Generator[None]]:
        vocabulary = self._engine.vocabulary
        context = vocabulary.join(prompt)
        markup = {token for token, text in vocabulary.markup.items() if text in form.markup}
        output = Output(vocabulary, context, form.json_part, markup)
        request = vocabulary.join(prompt[last_message_span(vocabulary, prompt)])
        guess = partial(form.guess, Guesser(context, request, form.outlines))
        drafter = Drafter(vocabulary, guess, self._costs) if self._costs else None
        sampler = form.steer(self._sampler, output) if form.steer else self._sampler
        decoder = Decoder(self._engine, sampler, drafter, self._usage)
        return output, decoder.run(prompt, Constraint.parse(vocabulary, form.gbnf), output, limit)


def drained(pieces: Generator[str, None, Result]) -> Result:
    while True:
        try:
            next(pieces)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def unless_text(pieces: Generator[str, None, Result]) -> Result:
    """An empty result, as soon as the answer turns out to be text."""
    try:
        next(pieces)
    except StopIteration as stop:
        result: Result = stop.value
        return result
    return Result()


def _read(form: Form, reply: str) -> Result:
    with suppress(RecursionError, ValueError):
        result = form.read(reply)
        if _nesting([result.value, *(call.arguments for call in result.calls)]) <= _MAX_NESTING:
            return result
    raise InvalidOutput(
        "The model wrote a value too deep, or a number too long, to read. Bound it in the schema."
    )


def _nesting(values: list[Any]) -> int:
    depth = 0
    while containers := [value for value in values if isinstance(value, dict | list)]:
        values = [item for one in containers for item in (one.values() if isinstance(one, dict) else one)]
        depth += 1
    return depth
