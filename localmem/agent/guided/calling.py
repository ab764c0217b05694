"""The calls of a model that is led. Within a chat a small one seldom calls, or else cannot stop."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from localmem.agent.events import Called
from localmem.agent.guided.meaning import meaning_for
from localmem.agent.guided.picking import pick
from localmem.agent.language import wording
from localmem.agent.steps import Steps
from localmem.agent.tools.results import shown
from localmem.agent.tools.toolkit import Final, Lead
from localmem.agent.window import RECALL, Window
from localmem.grammar.calls import Call
from localmem.inference.agenda import agenda
from localmem.inference.calibrated.evidence import is_checkable
from localmem.inference.forms import Result
from localmem.inference.generation import InvalidOutput
from localmem.inference.messages import Turn
from localmem.inference.model import Model, PromptTooLong
from localmem.memory.entries import Message

_EARLIER_CHARACTERS = 300
_RESULT_TOKENS = 300
_SHORT_WORDS = 6
_TOLD_CHARACTERS = 3000
_NOT_DONE = "I could not work out a call for that, so it was not done."
_UNFINISHED = "I have not done the rest."
_POLITE = re.compile(r"\b(?:can|could|would|will) you\b(?! (?:tell|check|see|find))([^?]*)\?", re.I)
_RECEIPT = re.compile(r"[^\n{\[]{1,160}")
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
        self._due: list[Result] | None = []  # None until the model has been asked
        self._has_called = False  # for the present request
        self._lead, self._shortfall = Lead(), ""
        self._first_call: int | None = None if is_fresh else 0  # before it are guided memory's own

    def go_on_from(self, earlier: Caller) -> None:
        self._due, self._requests[:], self._has_called = earlier._due, earlier._requests, True

    def has_plain_order(self) -> bool:
        """Whether a toolkit knows what to do about the message, so that nothing need be recalled for it."""
        self._take_up_next()
        return self._lead.is_sure

    def next_call(self) -> Result | None:
        if self._first_call is None:
            self._first_call = len(self._steps.calls)
        while self._is_unfinished and not (
            self._shortfall or any(call.failed for call in self._calls()[-1:])
        ):
            if self._due is None:
                lead = self._lead if self._lead.is_sure else self._picked(self._lead)
                self._due = [*(Result(calls=[call]) for call in lead.calls), *self._ask(lead)]
                self._shortfall = lead.otherwise or _NOT_DONE * (lead.is_sure and not self._due)
            elif not self._due:
                self._take_up_next()
            elif due := self._checked(self._due.pop(0)):
                self._has_called = True
                return due
            else:
                self._shortfall = _NOT_DONE
        return None

    def settled(self, otherwise: str) -> str:
        """The reply, where the model would only garble it. `otherwise` is that when nothing was called."""
        calls, ending = self._calls(), self._shortfall
        if self._window.is_led and (calls or self._lead.is_sure):
            ending = ending or _UNFINISHED * self._is_unfinished
        if not (calls or ending):
            return otherwise
        if ending or calls[-1].failed:
            told = [self._told(call) for call in calls if call.failed or _is_receipt(call)]
            words = [*told, *filter(None, [ending])]
        elif calls[-1].name == "delegate":  # the calls before it are its helper's
            words = [calls[-1].result]
        elif self._is_order() and all(map(_is_receipt, calls)):
            words = [call.result for call in calls]
        else:
            words = [c.result for c in takewhile(lambda c: isinstance(c.result, Final), calls[::-1])][::-1]
        if words:  # which a later part of the answer must not repeat
            self._first_call, self._shortfall, self._due = len(self._steps.calls), "", []
            self._requests.clear()
        return "\n".join(words)

    def last_result(self) -> str:
        """What to say if the model denies that it has one."""
        calls = self._calls()[-1:]
        return "".join(f"{call.name} gave: {self._shown(call.result)}" for call in calls)

    @property
    def _is_unfinished(self) -> bool:
        return self._due != [] or bool(self._requests)

    def _calls(self) -> list[Called]:
        return (
            []
            if self._first_call is None or not self._window.is_led
            else self._steps.calls[self._first_call :]
        )

    def _told(self, call: Called) -> str:
        is_plain = not call.failed or self._steps.was_refused or self._lead.is_sure
        return f"{call.name} failed: " * (not is_plain) + call.result[:_TOLD_CHARACTERS].removeprefix(
            "Error: "
        )

    def _is_order(self) -> bool:
        """Told that one has been carried out, the model may well answer that it cannot do such things."""
        request = _POLITE.sub("", self._steps.scene.request)
        return not (self._lead.is_sure or "?" in request or wording.OPENS_QUESTION.match(request))

    def _take_up_next(self) -> None:
        self._steps.turn_to(self._requests.pop(0))
        self._lead, self._due, self._has_called = self._steps.toolbox.lead(self._steps.scene), None, False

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
        if not (tool := next((tool for tool in self._steps.tools() if tool.name == call.name), None)):
            return None
        if self._lead.is_sure or not self._has_called:
            return due
        if not (schema := tool.compile()):
            return None
        results = self._results()
        is_guessed = results[-1].name != call.name and not _is_quoted(call, self._steps.scene.request)
        if not (is_guessed or schema.violation(call.arguments)):
            return due
        hint = "\n".join(f"{message.name} gave: {self._shown(message.content)}" for message in results[-2:])
        return next(iter(self._ask(Lead(tools=[tool], is_due=True, hint=hint))), None)

    def _ask(self, lead: Lead) -> list[Result]:
        tools, model = list(lead.tools), self._model
        if lead.calls or not any(tool.compile() for tool in tools):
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
        last_asked = max((m.id for m in earlier if m.role == "user"), default=0)
        has_acted = any(m.calls for m in queue[:asked] if m.id > last_asked)
        return [
            *(Turn("system", message.content) for message in queue[asked:] if message.name == RECALL),
            *(Turn(m.role, m.content[:_EARLIER_CHARACTERS]) for m in _needed(earlier, request, has_acted)),
            Turn("user", "\n\n".join(filter(None, [hint, self._window.clipped(request)]))),
        ]

    def _results(self) -> list[Message]:
        """Those of this turn."""
        asked = (scene := self._steps.scene).asked
        return [message for message in scene.queue if message.role == "tool" and message.id > asked]

    def _shown(self, result: str) -> str:
        return shown(result, self._steps.scene.request, _RESULT_TOKENS, self._model.count_tokens)


def _is_receipt(call: Called) -> bool:
    return isinstance(call.result, Final) or bool(_RECEIPT.fullmatch(call.result))


def _is_quoted(call: Call, request: str) -> bool:
    return all(
        str(value).casefold() in request.casefold()
        for value in call.arguments.values()
        if is_checkable(value)
    )


def _needed(earlier: Sequence[Message], text: str, has_acted: bool) -> Sequence[Message]:
    """The last exchange, for a short answer or a follow-up. Otherwise the model would act on it again."""
    is_answer = (
        bool(earlier) and not has_acted and earlier[-1].content.endswith("?") and not text.endswith("?")
    )
    leans_on_it = len(text.split()) <= _SHORT_WORDS and (is_answer or wording.FOLLOWS_UP.match(text))
    return earlier[-2:] if leans_on_it else []
