"""A loaded model, and the calls, text or values that it gives."""

import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from localmem.errors import LocalmemError
from localmem.inference.calibrated.calibration import calibration_for
from localmem.inference.calibrated.deliberation import Deliberation
from localmem.inference.calibrated.results import further_calls, in_words
from localmem.inference.costs import pass_costs
from localmem.inference.engine import Engine
from localmem.inference.forms import FREE_TEXT, CallsForm, Form, Result, ToolChoice, ValueForm
from localmem.inference.generation import Generation, drained, unless_text
from localmem.inference.messages import Messages, Turn, read_messages
from localmem.inference.prefixes import Prefixes
from localmem.inference.prompt import Prompter
from localmem.inference.sampler import log_chances
from localmem.inference.shortlist import shortlist
from localmem.inference.template import ChatTemplate
from localmem.inference.tools import Tool, ToolLike, compile_cached, read_tools
from localmem.inference.usage import Usage
from localmem.models.catalogue import ASIDE_WINDOW, ModelSpec, find_model
from localmem.models.overrides import with_settings
from localmem.models.pull import pull
from localmem.sequences import shared_length, shared_start

_SMALL_MODELS_TOOLS = 18
_MAX_SHARED = 15  # tokens


class PromptTooLong(LocalmemError):
    pass


class Model:
    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.path: Path = pull(spec)
        self.engine = Engine(self.path, spec)
        self.window = self.engine.window
        self.prefixes = Prefixes(self.engine)
        vocabulary = self.engine.vocabulary
        identity = f"{self.engine.metadata('general.name')} {self.path.name}"
        try:
            template = ChatTemplate(
                self.engine.template, *map(vocabulary.text, (vocabulary.bos, vocabulary.eos))
            )
            self.prompter = Prompter(template, vocabulary.escape, identity, spec.call_format)
            self._costs = pass_costs(self.engine) if self.engine.can_rewind else None
        except BaseException:
            self.close()
            raise
        is_as_measured = spec.calibrated and self.prompter.format.name == "smollm2"
        self.calibration = calibration_for(identity) if is_as_measured else None

    @classmethod
    def load(cls, name: str | Path | None = None, **settings: Any) -> Self:
        """Load a catalogue name, a .gguf file or hf.co/user/repo[:quant]. `settings` as in models.toml."""
        if not isinstance(name, str | Path | None):
            raise LocalmemError(f"{name!r:.60} names no model. Give a name or a path.")
        return cls(with_settings(find_model(name), settings))

    def call(
        self,
        messages: Messages,
        tools: Iterable[ToolLike] | None = None,
        tool_choice: ToolChoice | None = "auto",
        **options: Any,
    ) -> Result:
        """The model's answer, whole. `options` are those of `stream`."""
        *_, result = self.stream(messages, tools, tool_choice, **options)
        assert isinstance(result, Result)
        return result

    def stream(
        self,
        messages: Messages,
        tools: Iterable[ToolLike] | None = None,
        tool_choice: ToolChoice | None = "auto",
        *,
        schema: object = None,
        parallel_calls: bool = True,
        max_tokens: int = 512,
        seed: int | None = None,
        drafts: bool = True,
        usage: Usage | None = None,
        **sampling: Any,
    ) -> Iterator[str | Result]:
        """Pieces of the answer's text as they come, and last the Result.

        `sampling` (temperature, top_k, top_p, min_p) overrides the model's entry in models.toml.
        """
        turns, offered = read_messages(messages), read_tools(tools)
        tool_choice = "auto" if tool_choice is None else tool_choice
        form: Form = FREE_TEXT
        if schema is not None:
            if offered or tool_choice not in ("auto", "none"):
                raise LocalmemError("Both tools and a schema were given. Pass one or the other.")
            form = ValueForm(compile_cached(schema, closed=False), schema)
            request = f"Answer with JSON that fits this schema:\n{json.dumps(schema, ensure_ascii=False)}"
            turns = [*turns, Turn("user", request)]
        elif offered or tool_choice not in ("auto", "none"):
            form = CallsForm(
                self.prompter.format.syntax, offered, tool_choice, parallel=parallel_calls, turns=turns
            )
        options = {"seed": seed, "drafts": drafts, "usage": usage, **sampling}
        prompt = self.encode(turns, self._shown(turns, offered, form))
        pieces = self.generate(
            prompt,
            form,
            max_tokens,
            fixed=shared_length(prompt, self._before_tools) if offered else 0,
            **options,
        )
        if (
            self.calibration
            and turns[-1].role == "tool"
            and isinstance(form, CallsForm)
            and not form.required
        ):
            proposed = unless_text(pieces) if form.tools else Result()
            if calls := further_calls(proposed.calls, turns):
                yield replace(proposed, calls=calls)
                return
            pieces = self.generate(
                self.encode(list(in_words(turns))), form.choosing("none"), max_tokens, **options
            )
        result = yield from pieces
        yield result

    def generate(
        self,
        prompt: list[int],
        form: Form,
        max_tokens: int,
        *,
        seed: int | None = None,
        drafts: bool = True,
        fixed: int = 0,
        usage: Usage | None = None,
        **sampling: float | None,
    ) -> Generator[str, None, Result]:
        """Answer an encoded prompt in the given form. The cost is added to `usage`, if there is one.

        The first `fixed` tokens are the same for every user, and may be kept on disk.
        """
        if not isinstance(max_tokens, int) or max_tokens < 1:
            raise LocalmemError(f"max_tokens is {max_tokens!r}. Give a whole number of at least 1.")
        if not isinstance(seed, int | None):
            raise LocalmemError(f"seed is {seed!r}. Give a whole number.")
        if not prompt:
            raise LocalmemError("The prompt is empty. Give some text.")
        given = {key: value for key, value in sampling.items() if value is not None}
        spec = with_settings(self.spec, {"sampling": given})
        self._turn_to(prompt, fixed, usage := usage or Usage())
        generation = Generation(self.engine, spec.sampling, seed, self._costs if drafts else None, usage)
        thought, length = "", len(prompt)
        if self.prompter.thinking:
            thought, prompt = generation.think(prompt, self.prompter.thinking, max_tokens // 2)
        limit = max(1, max_tokens - (len(prompt) - length))
        if self.calibration and isinstance(form, CallsForm) and form.answers_a_request:
            deliberation = Deliberation(generation, self.engine.vocabulary, form, self.calibration)
            result = yield from deliberation.answer(prompt, limit)
        else:
            result = yield from generation.answer(prompt, form, limit)
        return replace(result, thought=thought)

    def answer(self, prompt: list[int], form: Form, max_tokens: int, **options: Any) -> Result:
        """What `generate` returns, without its pieces."""
        return drained(self.generate(prompt, form, max_tokens, **options))

    def log_chance(self, prompt: list[int], word: str, usage: Usage, *, fixed: int = 0) -> float:
        """The logarithm of the chance that the answer's first token is that of `word`."""
        vocabulary = self.engine.vocabulary
        if self.prompter.thinking and not self.prompter.thinking.start:
            prompt = prompt + vocabulary.encode_more(self.prompter.thinking.end + "\n\n")
        self._turn_to(prompt, fixed, usage)
        with usage.reading():
            [logits] = self.engine.predict(prompt, 1)
        spellings = (space + cased for cased in (word, word.capitalize()) for space in ("", " "))
        tokens = {vocabulary.encode_more(spelling)[0] for spelling in spellings}
        return float(np.logaddexp.reduce(logits[list(tokens)]) - np.logaddexp.reduce(logits))

    def log_chances(
        self, prompt: list[int], answers: Sequence[str], usage: Usage, *, fixed: int = 0
    ) -> list[float]:
        """For each, the logarithm of the chance that the answer begins as it does and as no other."""
        vocabulary, found = self.engine.vocabulary, []
        spelt = [vocabulary.encode_more(vocabulary.escape(answer)) for answer in answers]
        self._turn_to(prompt, fixed, usage)
        with usage.reading():
            first = log_chances(self.engine.predict(prompt, 1)[0])
            for tokens in spelt:
                shared = max(
                    (shared_length(tokens, other) for other in spelt if other is not tokens), default=0
                )
                head, *rest = [*tokens, vocabulary.eos][: min(shared, _MAX_SHARED) + 1]
                rows = self.engine.predict([*prompt, head, *rest[:-1]], len(rest)) if rest else ()
                found.append(
                    float(first[head] + sum(log_chances(r)[t] for r, t in zip(rows, rest, strict=True)))
                )
        return found

    def read_ahead(self, start: list[int]) -> None:
        """Read now what the next prompt will begin with."""
        self.prefixes.turn_to(start)
        self.engine.read(start)

    def encode(self, turns: Sequence[Turn], tools: Sequence[Tool] = (), *, brief: bool = False) -> list[int]:
        """The exact prompt for a conversation."""
        self.engine.check_open()
        self._check_size(sum(len(turn.text) for turn in turns) + sum(len(tool.description) for tool in tools))
        try:
            prompt = self.prompter.render(turns, tools, brief=brief)
        except RecursionError:
            raise LocalmemError(
                "A tool's schema or a call's arguments nest too deeply. Flatten them."
            ) from None
        self._check_size(len(prompt))
        return self.engine.vocabulary.encode(prompt)

    @cached_property
    def aside(self) -> Self:
        """This model with a small cache of its own, for questions that must not evict a conversation's."""
        other = copy(self)
        other.engine, other.window = self.engine.aside(ASIDE_WINDOW), ASIDE_WINDOW
        other.prefixes = Prefixes(other.engine)
        return other

    def count_tokens(self, text: str) -> int:
        self.engine.check_open()
        return len(self.engine.vocabulary.encode(self.engine.vocabulary.escape(text)))

    def discard_prompts(self) -> None:
        """No copy is left of any."""
        for model in filter(None, (self, vars(self).get("aside"))):
            model.prefixes.discard()

    def close(self) -> None:
        self.discard_prompts()
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _turn_to(self, prompt: list[int], fixed: int, usage: Usage) -> None:
        if len(prompt) >= self.window:
            raise self._too_long(f"{len(prompt)} tokens")
        with usage.reading():
            self.prefixes.turn_to(prompt)
            read = self.prefixes.read_fixed(prompt, fixed)
        usage.prompt_tokens += len(prompt)
        usage.cached_tokens += min(self.engine.cached_length(prompt) - read, len(prompt) - 1)

    @cached_property
    def _before_tools(self) -> list[int]:
        """How every prompt with tools begins."""
        return shared_start(*(self.encode([Turn("user", name)], [Tool(name, "", {})]) for name in "aZ"))

    def _shown(self, turns: list[Turn], tools: list[Tool], form: Form) -> list[Tool]:
        most = self.spec.max_tools or (_SMALL_MODELS_TOOLS if self.calibration else len(tools))
        if isinstance(form, CallsForm) and len(form.tools) == 1 and len(tools) > most:
            return form.tools  # it was named
        return shortlist(turns, tools, most)

    def _check_size(self, characters: int) -> None:
        """Refuse what cannot fit, without the cost of tokenising it."""
        if characters > self.window * self.engine.vocabulary.longest_piece:
            raise self._too_long(f"{characters} characters")

    def _too_long(self, size: str) -> PromptTooLong:
        return PromptTooLong(
            f"The prompt of {size} does not fit the window of {self.window} tokens. "
            "Shorten it, or raise `context` in models.toml."
        )
