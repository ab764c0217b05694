"""Follows a model as it writes calls: leans it towards the request, and notes where it was unsure."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from localmem.grammar.calls import Call, CallSyntax
from localmem.inference.cursor import Container, Cursor, locate
from localmem.inference.engine import Logits
from localmem.inference.output import Output
from localmem.inference.sampler import Admits, Sampler, log_chances

_CANDIDATES = 64

_read_string = lru_cache(maxsize=256)(json.loads)


@dataclass(frozen=True)
class Proposal:
    call: Call
    odds: float  # the log-odds that the model, left to itself, would have begun with a call
    doubts: dict[str, float]  # for each argument, the negative log of the chance of its words


@dataclass(frozen=True)
class Leanings:
    """What is added to logits."""

    functions: Callable[[list[Call]], dict[str, float]]  # to each one's name, after so many calls
    value: Callable[[str, str], float]  # to the start of a key's value
    end: Callable[[str, tuple[str, ...]], float]  # to the end of a function's arguments, after so many keys


@dataclass(frozen=True)
class Watch:
    """What is shown the output as it grows, so that none is written once the outcome is settled."""

    begun: Callable[[Iterable[str], float], None]  # the functions that the first call may be, and its odds
    has_strayed: Callable[[list[Proposal]], bool]  # the calls as each is finished. It can end the output


class Steering:
    """For a syntax in which each call is a JSON object. It stands in for the sampler."""

    def __init__(self, syntax: CallSyntax, leanings: Leanings, watch: Watch) -> None:
        self._syntax, self._leanings, self._watch = syntax, leanings, watch
        self._names = list(leanings.functions([]))

    def follow(self, sampler: Sampler, output: Output) -> Steering:
        self._sampler, self._output = sampler, output
        self._doubts = defaultdict[tuple[int, str], float](float)
        self._finished, self._odds = 0, 0.0
        self._is_named = self.was_stopped = False
        return self

    @property
    def written(self) -> str:
        return self._output.text

    def proposals(self, calls: list[Call]) -> list[Proposal]:
        return [
            Proposal(call, self._odds, {key: self._doubts[index, key] for key in call.arguments})
            for index, call in enumerate(calls[: self._finished] if self.was_stopped else calls)
        ]

    def choose(self, logits: Logits, admits: Admits) -> int | None:
        if not self._output.tokens:
            chances = log_chances(logits)
            first = self._output.vocabulary.encode_more(self._syntax.opening)[0]
            self._odds = float(chances[first] - np.log(np.exp(np.delete(chances, first)).sum() + 1e-9))
            self._watch.begun(self._names, self._odds)
        try:
            calls = self._syntax.read(self._output.text.lstrip(), self._names)
        except ValueError, RecursionError:  # a value too long or deep to read, which is reported at the end
            return None
        is_new, self._finished = len(calls) > self._finished, len(calls)
        if is_new and self._watch.has_strayed(self.proposals(calls)):
            self.was_stopped = True
            return None
        cursor = locate(self._output.data)
        objects = [container for container in cursor.open if container.is_object]
        if not (self._is_named or calls) and objects and objects[0].values:
            self._is_named = True
            self._watch.begun([_name(objects[0])], self._odds)
        if len(objects) < 2 or not objects[1].keys:
            return self._sampler.choose(self._towards_a_function(logits, calls), admits)
        if cursor.in_key:
            return self._sampler.choose(logits, admits)
        keys = tuple(map(_read_string, objects[1].keys))
        token = self._sampler.choose(self._in_a_value(logits, cursor, _name(objects[0]), keys), admits)
        if token is not None and any(map(str.isalnum, self._output.vocabulary.text(token))):
            self._doubts[self._finished, keys[-1]] -= float(log_chances(logits)[token])
        return token

    def _towards_a_function(self, logits: Logits, calls: list[Call]) -> Logits:
        text = self._output.text
        begun = text[text.rfind(self._syntax.before_name) :]
        heads = {
            self._syntax.head(name): leaning for name, leaning in self._leanings.functions(calls).items()
        }
        if len(heads := {head: leaning for head, leaning in heads.items() if head.startswith(begun)}) < 2:
            return logits
        return self._leaned(
            logits, lambda piece: max((heads[h] for h in heads if h.startswith(begun + piece)), default=0)
        )

    def _in_a_value(self, logits: Logits, cursor: Cursor, name: str, keys: tuple[str, ...]) -> Logits:
        def to_begin(piece: str) -> float:
            content = piece if cursor.in_string else piece.lstrip(" [{").removeprefix('"')
            return self._leanings.value(keys[-1], content) if content else 0

        if cursor.last in (b":", b",", b"[", b'"'):
            return self._leaned(logits, to_begin)
        if to_end := self._leanings.end(name, keys):
            return self._leaned(logits, lambda piece: to_end * ("}" in piece))
        return logits

    def _leaned(self, logits: Logits, leaning: Callable[[str], float]) -> Logits:
        """Only the likeliest tokens can be affected. The others are set back as far as any of them is."""
        tokens = np.argpartition(logits, -_CANDIDATES)[-_CANDIDATES:]
        added = np.array([leaning(self._output.vocabulary.text(token)) for token in tokens], np.float32)
        leaned: Logits = logits + added.min()
        leaned[tokens] = logits[tokens] + added
        return leaned


def _name(call: Container) -> str:
    name: str = _read_string(next(iter(call.values.values())))
    return name
