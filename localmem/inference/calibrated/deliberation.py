"""The course of a calibrated answer: propose calls, decide whether any is due, and ask for one left out."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import cache, partial

from localmem.grammar.calls import Call
from localmem.inference.agenda import agenda
from localmem.inference.calibrated.calibration import Calibration
from localmem.inference.calibrated.evidence import Evidence
from localmem.inference.calibrated.review import Review
from localmem.inference.calibrated.steering import Leanings, Proposal, Steering, Watch
from localmem.inference.forms import CallsForm, Result
from localmem.inference.generation import Generation, InvalidOutput, drained
from localmem.inference.vocabulary import Vocabulary

# Added to logits: of the function that is next on the agenda, of a value that nobody has said, and of
# ending a call that lacks a parameter which the request names.
_NEXT_FUNCTION = 5.0
_UNSAID_VALUE = -2.0
_EARLY_END = -4.0


class _Hopeless(Exception):
    """No arguments could make the first call due."""


class Deliberation:
    def __init__(
        self, generation: Generation, vocabulary: Vocabulary, form: CallsForm, calibration: Calibration
    ) -> None:
        self._generation, self._vocabulary, self._form = generation, vocabulary, form
        self._calibration = calibration
        self._evidence = Evidence(form.turns)
        self._agenda = agenda(self._evidence.request, form.tools)
        self._review = Review(form, self._evidence, self._agenda, is_careless=calibration.is_careless)
        self._raw: list[str] = []

    def answer(self, prompt: list[int], limit: int) -> Generator[str, None, Result]:
        try:
            result, proposals = self._propose(prompt, self._form.choosing("required"), limit, [])
        except _Hopeless:
            proposals = []
        except InvalidOutput:  # of a call that the model may never have wanted to make
            return (yield from self._generation.answer(prompt, self._form, limit))
        if not (proposals and self._is_due(proposals[0])):
            result = yield from self._generation.answer(prompt, self._form.choosing("none"), limit)
            self._raw.append(result.raw)
        else:
            result.calls = self._review.kept([], proposals)
            self._complete(prompt, result, limit)
        return replace(result, raw="\n".join(self._raw))

    def _is_due(self, first: Proposal) -> bool:
        return self._form.required or self._calibration.is_due(self._review.signs(first))

    def _propose(
        self, prompt: list[int], form: CallsForm, limit: int, made: list[Call]
    ) -> tuple[Result, list[Proposal]]:
        leanings = Leanings(
            partial(self._function_leanings, made), self._value_leaning, cache(self._end_leaning)
        )
        watch = Watch(partial(self._check_hope, made), partial(self._has_strayed, made))
        steering = Steering(form.syntax, leanings, watch)
        form.steer = steering.follow
        try:
            result = drained(self._generation.answer(prompt, form, limit))
        except _Hopeless:
            self._raw += filter(None, [steering.written])
            raise
        self._raw.append(result.raw if not steering.was_stopped else steering.written)
        result.truncated &= not steering.was_stopped
        return result, steering.proposals(result.calls)

    def _check_hope(self, made: list[Call], names: Iterable[str], odds: float) -> None:
        signs = (self._review.best_signs(name, odds) for name in names)
        if not (made or self._form.required or any(map(self._calibration.is_due, signs))):
            raise _Hopeless

    def _has_strayed(self, made: list[Call], proposals: list[Proposal]) -> bool:
        dropped = len(made) + len(proposals) - len(self._review.kept(made, proposals))
        return not (made or self._is_due(proposals[0])) or dropped > (
            0 if self._calibration.is_careless else 1
        )

    def _function_leanings(self, made: list[Call], calls: list[Call]) -> dict[str, float]:
        called = [call.name for call in (*made, *calls)]
        shares = dict.fromkeys(self._form.schemas, 0.0) | dict.fromkeys(self._agenda, 0.5)
        shares |= dict.fromkeys(called[-1:], 0.75) | dict.fromkeys(self._left(called)[:1], 1.0)
        return {name: _NEXT_FUNCTION * share for name, share in shares.items()}

    def _value_leaning(self, key: str, start: str) -> float:
        evidence = self._evidence
        overlooks = self._calibration.is_careless and start == "false" and evidence.switches_on(key)
        return _UNSAID_VALUE * (overlooks + (not evidence.may_begin(start)))

    def _end_leaning(self, name: str, keys: tuple[str, ...]) -> float:
        if not self._calibration.is_careless:
            return 0
        left = " ".join(self._form.tool(name).parameters.get("properties", ()))
        return _EARLY_END * self._evidence.asks_about(left, apart_from=" ".join([name, *keys]))

    def _left(self, called: list[str]) -> list[str]:
        return [name for name in self._agenda if name not in called]

    def _complete(self, prompt: list[int], result: Result, limit: int) -> None:
        """While the agenda has a function left and the request has values left, the list is opened again."""
        syntax, vocabulary, unused = self._form.syntax, self._vocabulary, self._evidence.unused
        while self._form.parallel and not result.truncated and unused(calls := result.calls):
            if not (left := self._left([call.name for call in calls])):
                return
            written = syntax.write(calls).removesuffix(syntax.end) + syntax.separator.rstrip()
            so_far = vocabulary.encode_more(vocabulary.escape(written))
            form = CallsForm(replace(syntax, tag="", start=""), self._form.tools, "required", parallel=False)
            try:
                more, proposals = self._propose(prompt + so_far, form, limit, calls)
            except InvalidOutput:
                return
            longer = self._review.kept(calls, proposals)
            if longer[-1].name not in left or unused(longer) == unused(calls):
                return
            result.calls, result.truncated = longer, more.truncated
