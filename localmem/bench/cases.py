"""Cases, and the choice of those that a run takes."""

import hashlib
import json
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from localmem.bench.failures import Failure, choice_failure, schema_failure
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool, read_tools

if TYPE_CHECKING:
    from localmem.bench.contestant import Contestant
    from localmem.bench.runs import Answer
    from localmem.inference.model import Model

_SPARE_TOKENS = 128
_THINKING_TOKENS = 4096


@dataclass(frozen=True)
class Case(ABC):
    id: str
    category: str

    @abstractmethod
    def shown(self) -> dict[str, Any]:
        """For a reader: the `question`, what is `expected`, and any `context`."""

    @abstractmethod
    def attempt(self, model: Contestant, scratch: Path) -> Failure | None:
        """Puts the case to the model. `scratch` is an empty folder at first, and lasts for the suite."""

    @cached_property
    def key(self) -> str:
        """Changes when the case does, so that an edited case is run again."""
        return digest([self.id, self.category, self.shown()])


@dataclass(frozen=True)
class CallCase(Case):
    """One request with tools."""

    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]]
    forgives_malformed: ClassVar[bool] = False  # whether what cannot be read counts as no call

    @abstractmethod
    def is_right(self, calls: Sequence[Call]) -> bool: ...

    @abstractmethod
    def wanted(self) -> list[str]:
        """The name of the function in each right call."""

    def max_tokens(self, model: Model) -> int:
        """Ample for a right answer. With more, a model that rambles would set the pace of a run."""
        expected = model.count_tokens(json.dumps(self.shown()["expected"], ensure_ascii=False))
        return 2 * expected + (_THINKING_TOKENS if model.prompter.thinking else _SPARE_TOKENS)

    def attempt(self, model: Contestant, scratch: Path) -> Failure | None:
        tools = read_tools(self.tools)
        model.call(self.messages, tools, max_tokens=self.max_tokens(model))
        last = model.sitting.answers[-1]
        if self.is_right(last.calls) and (self.forgives_malformed or not last.is_malformed):
            return None
        called = (call.name for call in last.calls)
        return form_failure([last], tools) or choice_failure(called, self.wanted())


@dataclass(frozen=True)
class Suite:
    name: str
    cases: list[Case]


def form_failure(answers: Iterable[Answer], tools: Sequence[Tool]) -> Failure | None:
    """The first failure that can be seen without knowing the right answer."""
    found = (Failure.MALFORMED if a.is_malformed else schema_failure(a.calls, tools) for a in answers)
    return next(filter(None, found), None)


def sample(cases: Iterable[Case], limit: int | None, seed: int) -> list[Case]:
    """Equal shares of the categories, as far as they last. A larger sample begins with a smaller one."""
    by_category = defaultdict[str, list[Case]](list)
    for case in cases:
        by_category[case.category].append(case)
    for category, members in by_category.items():
        random.Random(f"{seed} {category}").shuffle(members)
    return [case for row in zip_longest(*by_category.values()) for case in row if case][:limit]


def shard(cases: Sequence[Case], number: int, count: int) -> list[Case]:
    """Part `number` of `count`, from 1. Each category is spread evenly, since they differ in cost."""
    return sorted(cases, key=lambda case: case.category)[number - 1 :: count]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]
