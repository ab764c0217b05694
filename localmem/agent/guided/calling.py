"""The calls of a model that is led. Within a chat a small one seldom calls, or else cannot stop."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from localmem.agent.guided.meaning import meaning_for
from localmem.agent.guided.picking import pick
from localmem.agent.language import wording
from localmem.agent.steps import Steps
from localmem.agent.tools.results import shown
from localmem.agent.tools.toolkit import Final, Lead
from localmem.agent.window import RECALL, Window
from localmem.inference.agenda import agenda
from localmem.inference.calibrated.results import is_borne_out
from localmem.inference.forms import Result
from localmem.inference.generation import InvalidOutput
from localmem.inference.messages import Turn
from localmem.inference.model import Model, PromptTooLong
from localmem.memory.entries import Message

_EARLIER_CHARACTERS = 300
_RESULT_TOKENS = 300
_SHORT_WORDS = 6
_SEVERAL = re.compile(r"\b(?:and|then|also|both|twice)\b", re.I)


class Caller:
    """It takes one request at a time, and asks apart, in the prompt that the model was trained on."""

    def __init__(
        self,
        model: Model,
        window: Window,
        steps: Steps,
        max_tokens: int,
        options: Mapping[str, Any],
        *,
        is_fresh: bool,
    ) -> None:
        self._model, self._window, self._steps = model, window, steps
        self._options = {**options, "max_tokens": max_tokens, "usage": steps.usage}
        self._requests = steps.scene.plan
        self._requests += [steps.scene.request] * is_fresh
        self._due: list[Result] = []
        self._first_call = self._results_before = 0
        self._has_begun = not is_fresh
        self._is_dictated = False

    def go_on_from(self, earlier: Caller) -> None:
        self._due, self._requests[:] = earlier._due, earlier._requests

    def next_call(self) -> Result | None:
        while self._due or self._requests:
            if not self._due:
                self._take_up(self._requests.pop(0))
            elif due := self._checked(self._due.pop(0)):
                return due
        return None

    def settled(self, otherwise: str) -> str:
        """The reply, if the model has nothing to add to it. `otherwise` is that when nothing was called."""
        calls = self._steps.calls[self._first_call :]
        if not (calls and self._window.is_led):
            return "" if calls else otherwise
        if self._steps.was_refused or (self._is_dictated and calls[-1].failed):
            return calls[-1].result.removeprefix("Error: ")
        finals = [call.result for call in takewhile(lambda c: isinstance(c.result, Final), calls[::-1])]
        if calls[-1].name == "delegate":  # the calls before it are its helper's
            return calls[-1].result
        return "\n".join(finals[::-1])

    def _take_up(self, request: str) -> None:
        steps = self._steps
        if not self._has_begun:
            self._first_call, self._has_begun = len(steps.calls), True
        steps.turn_to(request)
        self._results_before = len(self._results())
        lead = steps.toolbox.lead(steps.scene)
        self._is_dictated = bool(lead.calls)
        self._due = [Result(calls=[call]) for call in lead.calls] or self._ask(
            lead if lead.is_due else self._picked(lead)
        )

    def _picked(self, lead: Lead) -> Lead:
        """A careless model cannot answer that question, and is left to its calibration."""
        tools, scene = [tool for tool in lead.tools if tool.compile()], self._steps.scene
        if not (tools and self._model.calibration) or self._model.calibration.is_careless:
            return lead
        said = " ".join(turn.text for turn in self._turns("") if turn.role == "user")
        meaning = meaning_for(scene.memory.load_embedder())
        if not (picked := pick(self._model, meaning, said, tools, self._steps.usage)):
            return Lead()
        is_several = bool(_SEVERAL.search(scene.request))
        names = {picked.name, *(also if is_several and len(also := agenda(scene.request, tools)) > 1 else ())}
        return Lead(tools=[tool for tool in tools if tool.name in names], is_due=True, is_several=is_several)

    def _checked(self, due: Result) -> Result | None:
        """A call that was written before another ran may no longer fit, or may need that one's result."""
        [call] = due.calls
        tool = next((tool for tool in self._steps.tools() if tool.name == call.name), None)
        if not (tool and (schema := tool.compile())):
            return None
        results = self._results()
        follows = any(result.name != call.name for result in results[self._results_before :])
        is_guessed = follows and not is_borne_out(call, self._turns(""))
        if self._is_dictated or not (is_guessed or schema.violation(call.arguments)):
            return due
        hint = "\n".join(f"{message.name} gave: {self._shown(message)}" for message in results[-2:])
        return next(iter(self._ask(Lead(tools=[tool], is_due=True, hint=hint))), None)

    def _ask(self, lead: Lead) -> list[Result]:
        tools, model = list(lead.tools), self._model
        if not any(tool.compile() for tool in tools):
            return []
        turns = self._turns(lead.hint)
        with suppress(InvalidOutput, PromptTooLong):
            room = model.aside.window - min(self._options["max_tokens"], 256)
            model = model.aside if len(model.encode(turns, tools)) < room else model
            choice = "required" if lead.is_due else "auto"
            first = next(
                model.stream(
                    turns, tools, choice, parallel_calls=lead.is_several or not lead.is_due, **self._options
                )
            )
            if isinstance(first, Result):
                last = first.calls[-1:]
                return [
                    replace(first, calls=[c], truncated=first.truncated and [c] == last) for c in first.calls
                ]
        return []

    def _turns(self, hint: str) -> list[Turn]:
        queue, request = self._window.queue(), self._steps.scene.request
        asked = max(index for index, message in enumerate(queue) if message.role == "user")
        earlier = [m for m in queue[:asked] if m.role in ("user", "assistant") and m.content]
        return [
            *(Turn("system", message.content) for message in queue[asked:] if message.name == RECALL),
            *(Turn(m.role, m.content[:_EARLIER_CHARACTERS]) for m in _needed(earlier, request)),
            Turn("user", "\n\n".join(filter(None, [hint, self._window.clipped(request)]))),
        ]

    def _results(self) -> list[Message]:
        """Those of this turn."""
        queue = self._window.queue()
        asked = max(message.id for message in queue if message.role == "user")
        return [message for message in queue if message.role == "tool" and message.id > asked]

    def _shown(self, result: Message) -> str:
        return shown(result.content, self._steps.scene.request, _RESULT_TOKENS, self._model.count_tokens)


def _needed(earlier: Sequence[Message], text: str) -> Sequence[Message]:
    """The last exchange, for a short answer or a follow-up. Otherwise the model would act on it again."""
    is_answer = bool(earlier) and earlier[-1].content.endswith("?") and not text.endswith("?")
    leans_on_it = len(text.split()) <= _SHORT_WORDS and (is_answer or wording.FOLLOWS_UP.match(text))
    return earlier[-2:] if leans_on_it else []
