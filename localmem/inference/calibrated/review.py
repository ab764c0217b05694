"""What to keep of the calls that a model proposes."""

import math
from collections.abc import Sequence
from dataclasses import replace

from localmem.grammar.calls import Call
from localmem.inference.calibrated.calibration import Signs
from localmem.inference.calibrated.evidence import Evidence, is_checkable
from localmem.inference.calibrated.steering import Proposal
from localmem.inference.forms import CallsForm
from localmem.inference.relevance import stems, words_of

_GUESS = 0.25  # the doubt from which a value is a guess: the model gave it a chance of under 78%
_MAX_DOUBT = 4.0
# Past these bounds a sign says no more.
_ODDS, _WORDS = (-12.0, 6.0), (4, 150)


class Review:
    def __init__(self, form: CallsForm, evidence: Evidence, agenda: list[str], *, is_careless: bool) -> None:
        self._form, self._evidence, self._agenda, self._is_careless = form, evidence, agenda, is_careless

    def signs(self, first: Proposal) -> Signs:
        doubts = [first.doubts[key] for key, value in first.call.arguments.items() if is_checkable(value)]
        return replace(
            self.best_signs(first.call.name, first.odds),
            unsupported=self._unsupported(self._without_guesses(first)),
            doubt=min(max(doubts, default=0), _MAX_DOUBT),
        )

    def best_signs(self, name: str, odds: float) -> Signs:
        """Those of a call whose arguments turn out to be beyond doubt."""
        words = set(stems(name))
        return Signs(
            min(max(odds, _ODDS[0]), _ODDS[1]),
            math.log(min(max(len(stems(words_of(self._form.tool(name)))), _WORDS[0]), _WORDS[1])),
            len(words & self._evidence.asked) / (len(words) or 1),
            unsupported=0,
            doubt=0,
        )

    def kept(self, made: Sequence[Call], proposals: Sequence[Proposal]) -> list[Call]:
        """`made`, and those of the proposals that add something to it."""
        kept = list(made)
        for call in map(self._without_guesses, proposals):
            if not kept or self._adds_to(kept, call):
                kept.append(call)
        return kept

    def _adds_to(self, made: list[Call], call: Call) -> bool:
        if call in made:
            return self._evidence.asks_for_repeats
        is_news = self._evidence.unused([*made, call]) < self._evidence.unused(made)
        # Where the first call came from the model's knowledge, as of capitals, the others may too.
        if self._unsupported(call) > max(0.5, self._unsupported(made[0])):
            return is_news and not self._is_careless
        if not (same := [other for other in made if other.name == call.name]):
            return is_news or call.name in self._agenda or not (self._agenda or self._is_careless)
        if self._is_careless:
            keys = [key for key in call.arguments if key in same[-1].arguments]
            return is_news or any(self._evidence.is_fresh(call.arguments[key], made) for key in keys)
        return is_news or all(self._differs(call, other) for other in same)

    def _differs(self, call: Call, other: Call) -> bool:
        """Other than by a value that was made up in place of one that was said, or of none."""
        supports, earlier = self._evidence.supports, other.arguments
        return any(
            isinstance(value, bool) or supports(value) or (key in earlier and not supports(earlier[key]))
            for key, value in call.arguments.items()
            if value != earlier.get(key)
        )

    def _unsupported(self, call: Call) -> float:
        values = list(filter(is_checkable, call.arguments.values()))
        return sum(not self._evidence.supports(value) for value in values) / len(values) if values else 0.5

    def _is_said(self, key: str, value: object) -> bool:
        evidence = self._evidence
        return evidence.supports_truth(key, value) if isinstance(value, bool) else evidence.supports(value)

    def _without_guesses(self, proposal: Proposal) -> Call:
        """An argument that nobody has said and the model was unsure of is left out, if the schema allows."""
        name, arguments = proposal.call.name, proposal.call.arguments
        for key, value in proposal.call.arguments.items():
            if proposal.doubts[key] >= _GUESS and not self._is_said(key, value):
                rest = {other: item for other, item in arguments.items() if other != key}
                arguments = arguments if self._form.schemas[name].violation(rest) else rest
        return Call(name, arguments)
