"""Whether an English clause looks back or ahead, which decides "on Friday" and "in three weeks"."""

import re
from typing import Literal

from localmem.agent.dates.words import MONTHS

# "present" is enough to put "this Friday" ahead, but "on Friday" may then be a habit.
Tense = Literal["past", "present", "future"] | None


def _any_of(*cues: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(cues)})(?![\w'])")


_JOINT = re.compile(r"[,;:()–—-]|and|but|so|because|that|which|who|where|after|before")
_SUBJECT = re.compile(r"(?:i|we|he|she|they)(?:'\w+)?")

# Only what is done on the day that is named: a table that "I booked on Friday" may be for the Friday to come.
_EVENTS = (
    "moved|arrived|started|finished|graduated|married|adopted|joined|quit|landed|visited|returned|passed"
    "|went|came|left|met|saw|ran|swam|ate|won|lost|fell|broke|flew|drove|began|got back|got married"
)
_HAPPENED = _any_of(rf"(?:i|we|he|she|they|(?:my|our) \w+) (?:just |finally )?(?:{_EVENTS})")
_PAST_VERB = _any_of(
    _EVENTS,
    "was|were|had|did|got|took|made|bought|sold|wrote|gave|found|sent|paid|spent|spoke|been",
    r"\w\w+[^e\W]ed",
)
_PASSIVE = _any_of(r"(?:getting|be) \w+ed")
# What happens once, unlike a class or a meeting.
_OCCASIONS = "appointment|flight|interview|exam|wedding|party|deadline|birthday|surgery"
_WILL_HAPPEN = _any_of(
    r"(?<=\w )will|\w+'ll|gonna|due(?! to)",
    r"(?:am|is|are|im|i'm|we're|they're) \w+ing",
    r"(?:i|we) (?:start|leave)",
    r"(?:is|are|starts|leaves|ends|expires) in",
    rf"(?:have|has) an? (?:\w+ )?(?:{_OCCASIONS})|(?:{_OCCASIONS}) is",
)
_PRESENT = _any_of(r"is|are|(?:have|has) (?:a|an|to)|want|need|plan|see you|i'm|we're")

# In the sentence: habits, rates, reports, and stories set at another time.
_UNSURE = _any_of(
    r"\w+n't|not|never|if|would|\w+'d|could|can",
    r"every|always|usually|often|used|once|twice|times|first time|(?:\d+|two|three|four|five) \w+ in",
    r"said|told|when|ago|last|next|\d{4}",
    MONTHS,
)
# In the clause: the date may belong to a noun, as in "I'm recovering from the race on Friday".
_ABOUT_SOMETHING = _any_of("from|since|about|due to")
# "My first holiday in two years" looks back.
_RECORD = _any_of(r"first|only|most|best|worst|\w{3,}est")
# What was done in the past for a day to come.
_PURPOSE = _any_of("for|preparing|planning|moved (?:the|my|our|it)|(?:left|won) an?")


def tenses(words: list[str]) -> list[Tense]:
    """For each word of a sentence, the tense of its clause, if that is clear."""
    if _UNSURE.search(" ".join(words)):
        return [None] * len(words)
    return [tense for clause in _clauses(words) for tense in [_tense(" ".join(clause))] * len(clause)]


def _clauses(words: list[str]) -> list[list[str]]:
    clauses: list[list[str]] = [[]]
    for index, word in enumerate(words):
        # An opening "On Friday," belongs to what follows it.
        is_opening = (
            words[0] in ("on", "this", "in") and index <= 3 and not any(map(_SUBJECT.fullmatch, clauses[0]))
        )
        if (_JOINT.fullmatch(word) or _SUBJECT.fullmatch(word)) and not is_opening:
            clauses.append([])
        clauses[-1].append(word)
    return clauses


def _tense(clause: str) -> Tense:
    if _ABOUT_SOMETHING.search(clause) or (_RECORD.search(clause) and " in " in clause):
        return None
    tense: Tense = "future" if _WILL_HAPPEN.search(clause) else "present" if _PRESENT.search(clause) else None
    if not _PAST_VERB.search(_PASSIVE.sub("", clause)):
        return tense
    return "past" if not tense and _HAPPENED.search(clause) and not _PURPOSE.search(clause) else None
