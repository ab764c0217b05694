"""Which values of a call the conversation bears out, and which values of the request no call has used."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from localmem.grammar.calls import Call
from localmem.inference.messages import Turn
from localmem.inference.relevance import content_stems
from localmem.inference.request import names_in

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_NUMBER_WORDS = {
    **{word: str(number) for number, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())},
    **{word: str(10 * number) for number, word in enumerate(_TENS.split(), 2)},
    "thousand": "1000",
    "dozen": "12",
    "half": "0.5 30",
    "quarter": "0.25 15",
    "hour": "60",
    "week": "7",
    "percent": "0",  # with which a fraction begins
}
_COUNTS = "|".join([r"\d+", "several", "multiple", *_UNITS.split()])
_REPEATS = re.compile(rf"\b(twice|thrice|({_COUNTS}) times)\b(?! [\d(])", re.IGNORECASE)
_SWITCHES = {
    True: re.compile(r"\b((turn|switch)\w*( \w+){0,3} on|enable|yes)\b", re.IGNORECASE),
    False: re.compile(r"\b(off|disable|no|not|without)\b|n['’]t\b", re.IGNORECASE),
}
_COMPOSED_WORDS = 7


class Evidence:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self.request = turns[-1].text
        self.asks_for_repeats = bool(_REPEATS.search(self.request))
        said = " ".join(f"{turn.text} {_text([call.arguments for call in turn.calls])}" for turn in turns)
        words = re.findall(r"[^\W_]+", said.replace("%", " percent ").casefold())
        numbers = " ".join(_NUMBER_WORDS[word] for word in words if word in _NUMBER_WORDS)
        self._said = said.casefold()
        self._words = f" {' '.join(set(words))} {numbers}"
        self._marks = _marks(f"{said} {numbers}")
        self._numbers, self.asked = _numbers(self.request), content_stems(self.request)
        self._names = [_marks(name.decode()) for [name] in names_in(self.request.encode(errors="replace"))]

    def supports(self, value: Any) -> bool:
        """Whether any part of `value` has been said."""
        text = _text(value)
        marks = _marks(text)
        return not marks.isdisjoint(self._marks) if marks else bool(text) and text.casefold() in self._said

    def supports_truth(self, key: str, value: bool) -> bool:
        """Whether the request speaks of the matter, or of switching something."""
        return self.supports(key) or bool(_SWITCHES[value].search(self.request))

    def asks_about(self, text: str, apart_from: str = "") -> bool:
        return not self.asked.isdisjoint(content_stems(text) - content_stems(apart_from))

    def switches_on(self, key: str) -> bool:
        """Whether the request names the matter, and denies nothing."""
        return self.asks_about(key) and not _SWITCHES[False].search(self.request)

    def may_begin(self, start: str) -> bool:
        """Whether a value that begins so could be a copy of something said. An empty one is none."""
        return start[0] not in '"]' and (not start[0].isalnum() or f" {start.casefold()}" in self._words)

    def unused(self, calls: Iterable[Call]) -> int:
        """How many of the request's numbers and names none of the calls holds."""
        text = _text([call.arguments for call in calls])
        used, numbers = _marks(text), _numbers(text)
        converted = _digits(" ".join(numbers - self._numbers))  # such as 0.05, for 5%
        left = [number for number in self._numbers - numbers if not _digits(number) & converted]
        return len(left) + sum(bool(marks) and used.isdisjoint(marks) for marks in self._names)

    def is_fresh(self, value: Any, calls: Iterable[Call]) -> bool:
        """Whether `value` is all words of the request that none of the calls holds."""
        words = content_stems(_text(value))
        return bool(words) and words <= self.asked - content_stems(_text([c.arguments for c in calls]))


def is_checkable(value: Any) -> bool:
    """A truth value is seldom spelt out, and a long text is the model's own to write."""
    return not isinstance(value, bool) and not (
        isinstance(value, str) and len(value.split()) >= _COMPOSED_WORDS
    )


def _text(value: Any) -> str:
    return " ".join(_scalars(value))


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _scalars(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _marks(text: str) -> set[str]:
    return content_stems(text) | _digits(text)


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "").removesuffix(".0") for number in _NUMBER.findall(text)}


def _digits(text: str) -> set[str]:
    """Each number's significant digits, so that 5% matches 0.05, and 2 million matches 2000000."""
    return {number.replace(".", "").strip("0") for number in _numbers(text)}
