"""Which values of a call the conversation bears out, and which values of the request no call has used."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from localmem.grammar.calls import Call
from localmem.inference.messages import Turn
from localmem.inference.relevance import content_stems
from localmem.inference.request import names_in

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_NUMBER_WORDS = {
    **dict(
        zip(
            [
                "zero",
                "one",
                "two",
                "three",
                "four",
                "five",
                "six",
                "seven",
                "eight",
                "nine",
                "ten",
                "eleven",
                "twelve",
            ],
            range(13),
            strict=True,
        )
    ),
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "hundred": 100,
    "dozen": 12,
    "half": "0.5 30",
    "quarter": "0.25 15",
    "hour": 60,
    "week": 7,
    "percent": 0,
}
_REPEATS = re.compile(r"\b(twice|thrice|\w+ times)\b(?! [\d(])", re.IGNORECASE)
_COMPOSED_WORDS = 7


class Evidence:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self.request = turns[-1].text
        self.asks_for_repeats = bool(_REPEATS.search(self.request))
        said = " ".join(f"{turn.text} {_text([call.arguments for call in turn.calls])}" for turn in turns)
        words = re.findall(r"[^\W_]+", said.replace("%", " percent ").casefold())
        numbers = " ".join(str(_NUMBER_WORDS[word]) for word in words if word in _NUMBER_WORDS)
        self._said = said.casefold()
        self._words = f" {' '.join(set(words))} {numbers}"
        self._marks = _marks(f"{said} {numbers}")
        self._values = [{digits} for digits in _digits(self.request)]
        self._values += [_marks(name.decode()) for [name] in names_in(self.request.encode(errors="replace"))]

    def supports(self, value: Any) -> bool:
        """Whether any part of `value` has been said."""
        text = _text(value)
        marks = _marks(text)
        return not marks.isdisjoint(self._marks) if marks else bool(text) and text.casefold() in self._said

    def may_begin(self, start: str) -> bool:
        """Whether a value that begins so could be a copy of something said. An empty one is none."""
        return start[0] not in '"]' and (not start[0].isalnum() or f" {start.casefold()}" in self._words)

    def unused(self, calls: Iterable[Call]) -> int:
        """How many of the request's numbers and names none of the calls holds."""
        used = _marks(_text([call.arguments for call in calls]))
        return sum(bool(marks) and used.isdisjoint(marks) for marks in self._values)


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


def _digits(text: str) -> set[str]:
    """Each number's significant digits, so that 5% matches 0.05, and 2 million matches 2000000."""
    return {re.sub(r"\D", "", number).strip("0") for number in _NUMBER.findall(text)}
