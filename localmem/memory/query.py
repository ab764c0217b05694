"""What a query asks for besides its topic: whose words, from when, and with which identifiers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from itertools import islice

import regex

from localmem.memory.exact import identifiers, whole
from localmem.memory.periods import Period, named_periods
from localmem.memory.terms import has_content, have_content

FIRST_PERSON = regex.compile(r"(?i)\b(?:i|my|we|our)\b")

_MAX_PERIODS = 4
_SECOND_PERSON = regex.compile(r"(?i)\byour?\b")
_ASKS_WHEN = regex.compile(r"(?i)^\W*(?:when|how long|(?:\w+ )?(?:what|which) (?:year|month|day|date))\b")
_ASKS_FORMER = regex.compile(r"(?i)\b(?:before|previous(?:ly)?|former(?:ly)?|used? to|earlier|my old)\b")


@dataclass(frozen=True)
class Query:
    """`speakers` maps each speaker that `text` names to the pattern of that name, in the order named."""

    text: str
    first_person: str
    speakers: dict[str, regex.Pattern[str]]
    periods: tuple[Period, ...]
    identifiers: frozenset[int]
    is_keywords: bool
    is_about_user: bool
    asks_when: bool
    asks_former: bool

    def nearness(self, day: int) -> float:
        """How near the ordinal `day` is to a time that the query names, from 0 to 1."""
        return max((period.nearness(date.fromordinal(day)) for period in self.periods), default=0.0)


def read_query(text: str, speakers: Iterable[str], today: date, is_heard: Callable[[str], bool]) -> Query:
    """`is_heard` tells whether one of `speakers` has a passage that the search may return."""
    folded = text.casefold()
    likely = [name for name in speakers if name.strip() and name.split()[0].casefold() in folded]
    named = _named(text, [name for name in sorted(likely) if _named(text, [name]) and is_heard(name)])
    return Query(
        text,
        _first_person(text, named.values()),
        named,
        tuple(islice(named_periods(text, today), _MAX_PERIODS)),
        identifiers(text),
        not text.endswith(("?", "？")) and all(have_content(text.split())),
        bool(FIRST_PERSON.search(text) and not _SECOND_PERSON.search(text)),
        bool(_ASKS_WHEN.search(text)),
        bool(_ASKS_FORMER.search(text)),
    )


def _named(text: str, speakers: list[str]) -> dict[str, regex.Pattern[str]]:
    """The speakers named in full, and else those named by their first name."""
    found: dict[str, tuple[int, regex.Pattern[str]]] = {}
    folded = text.casefold()
    for words in (None, 1):
        taken = {start for start, _ in found.values()}
        for speaker in speakers:
            name = " ".join(speaker.split()[:words])
            if speaker in found or name.casefold() not in folded:
                continue
            pattern = whole(name)
            for match in pattern.finditer(text):
                # Will is a name, and "will" is not.
                if match.start() not in taken and (has_content(name) or (match[0] == name and match.start())):
                    found.setdefault(speaker, (match.start(), pattern))
    return {speaker: found[speaker][1] for speaker in sorted(found, key=lambda speaker: found[speaker][0])}


def _first_person(text: str, names: Iterable[regex.Pattern[str]]) -> str:
    """People call themselves "I". Left in, a name draws the query to whoever says "Hi Ana!"."""
    reworded = text
    for name in names:
        reworded = name.sub("\0", reworded)
    reworded = regex.sub(r"\0['’]s?(?!\w)", "my", reworded).replace("\0", "I")
    return reworded if reworded != text and has_content(reworded) else text
