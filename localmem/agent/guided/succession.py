"""How a new statement stands to the facts that are known: it repeats one, outdates some, or is new."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from localmem.agent.guided.meaning import Meaning
from localmem.agent.language import wording
from localmem.agent.language.statements import Statement
from localmem.agent.language.words import codes, shape, stems
from localmem.memory.facts import Fact

_SAME = 0.6  # the least likeness of a fact and its successor
_REPEATS = 0.55
_SAME_WORDS = 0.85
_HOME = re.compile(r"(?:current )?(?:home|city|town|address|location|residence|country|move|moving)")
_JOB = re.compile(r"(?:new )?(?:job|employer|work|workplace|occupation|profession|career|company)")
# "My gate code is", "I live in": only one thing can follow.
_ONE_VALUE = re.compile(
    r"(?:(?:my|our|the) )?(?:[\w'’]+ ){0,3}(?:name|code|number|password|pin|address|email|birthday|deadline"
    r"|rent|favou?rite \w+) is\b|(?:i|we) live in\b|i['’]?m (?=\d+(?: years old)?\W*$)",
    re.I,
)
_SUBJECT = re.compile(
    r"(?!(?:i|we|my|our|the|it|that|this|there|now|just|finally|recently|then|today)\b)"
    r"(\w+)(?:['’]s | (?:from \w+ )?(?:is|has|was|just|now|got|left|quit|sold|\w+s|\w+ed)\b)",
    re.I,
)


@dataclass(frozen=True)
class Claim:
    """A statement as it would be stored, and in English."""

    text: str
    english: str
    statement: Statement
    topic: str = ""

    @property
    def is_correction(self) -> bool:
        return self.statement.is_correction or wording.CORRECTS.search(self.english) is not None

    @property
    def signals_change(self) -> bool:
        if wording.ENDS.search(self.english):
            return True
        around = f"{self.statement.sentence} {self.english}"
        is_marked = self.is_correction or wording.CHANGES.search(around) or wording.ENDS.search(around)
        return bool(is_marked) and not wording.ADDS.search(self.english)


def repeats(text: str, known: Sequence[Fact], meaning: Meaning) -> bool:
    """Whether a known fact says as much. A new word, a negation or another person makes it no repeat."""
    return any(
        nearness >= _REPEATS
        and stems(text) <= stems(fact.english)
        and _stance(text) == _stance(fact.english)
        and (_owner(text) == _owner(fact.english) or nearness >= _SAME_WORDS)
        for fact, nearness in zip(known, meaning.nearness(text, [f.english for f in known]), strict=True)
    )


def restates(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> bool:
    """Whether the user says that they are repeating themselves, and a known fact bears that out."""
    particulars = stems(" ".join([*codes(claim.english), *wording.NAME.findall(claim.english)]))
    return bool(wording.AS_SAID.search(claim.statement.sentence)) and any(
        particulars <= stems(fact.english) and stems(claim.english) & stems(fact.english) and likeness > 0.4
        for fact, likeness in zip(known, _likenesses(claim, known, meaning), strict=True)
    )


def outdated(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> list[Fact]:
    """A second fact stands beside the first, unless there can be only one or the user signals a change."""
    frame = _ONE_VALUE.match(claim.english)
    if same := [fact for fact in known if frame and fact.english.casefold().startswith(frame[0].casefold())]:
        return same
    if not claim.signals_change:
        return []
    known = [fact for fact in known if _same_subject(claim.english, fact.english)]
    slot = _slot(claim.english, claim.topic)
    if same := [fact for fact in known if slot and _slot(fact.english, fact.topic) == slot]:
        return same
    scored = list(zip(_likenesses(claim, known, meaning), known, strict=True))
    best = max((likeness for likeness, _ in scored), default=0)
    # "Rent is up and the bins have moved" changes two things.
    several = len(wording.CHANGES.findall(claim.english)) > 1 and " and " in claim.english
    return [fact for likeness, fact in scored if likeness >= _SAME and (several or likeness == best)]


def corrected(claim: Claim, old: Fact) -> str | None:
    """The old fact with the code that `claim` puts right, as in "Sorry, it's 4471"."""
    new = [code for code in codes(claim.text) if code not in codes(old.text)]
    wrong = [code for code in codes(old.text) if len(new) == 1 and shape(code) == shape(new[0])]
    if len(wrong) == 1 and claim.is_correction:
        return re.sub(rf"(?<!\w){re.escape(wrong[0])}(?!\w)", new[0], old.text)
    return None


def _likenesses(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> list[float]:
    texts = meaning.nearness(claim.english, [fact.english for fact in known])
    topics = meaning.nearness(claim.topic, [fact.topic or fact.english for fact in known])
    return [
        0.7 * text
        + 0.55 * topic
        + _shared_words(claim.english, fact.english)
        + _like_values(claim.english, fact.english)
        for fact, text, topic in zip(known, texts, topics, strict=True)
    ]


def _shared_words(new: str, old: str) -> float:
    """Long sentences share some by chance."""
    first, second = stems(new), stems(old)
    return min(len(first & second), 2) * min(0.35, 3 / (len(first | second) + 1) ** 0.8)


def _like_values(new: str, old: str) -> float:
    """A code with the same characters in the same places, nearly, is a slip put right."""
    pairs = [(a, b) for a in codes(new) for b in codes(old) if len(a) > 2 and shape(a) == shape(b)]
    if any(0 < sum(map(str.__ne__, a, b)) <= len(a) // 2 and not wording.YEAR.fullmatch(a) for a, b in pairs):
        return 0.5
    if wording.DATE.search(new) and wording.DATE.search(old):
        return 0.4 if wording.RESCHEDULES.search(new) else 0.15
    return 0.15 * bool(pairs)


def _slot(text: str, topic: str) -> str | None:
    """The two changes that are told in the most different words."""
    if _HOME.fullmatch(topic) and wording.DWELLS.search(text):
        return "home"
    return "job" if _JOB.fullmatch(topic) else None


def _same_subject(new: str, old: str) -> bool:
    """Neither of "Al has moved" and "I have moved" changes where the other lives."""
    first, second = _SUBJECT.match(new), _SUBJECT.match(old)
    if first and not stems(first[1]) <= stems(old):
        return False
    if second and wording.SELF.match(new) and not stems(second[1]) <= stems(new):
        return bool(codes(new) and codes(old))  # but "I got it wrong: 12" may correct "Gate is 21"
    return _owner(new) == _owner(old)


def _owner(text: str) -> str:
    """Whom a statement is about, if not the user."""
    start = wording.SELF.split(text)[0]
    if relation := wording.RELATION.search(start):
        return "" if re.match(r" is (?:now )?[A-Z]", start[relation.end() :]) else relation[0].casefold()
    return ""


def _stance(text: str) -> tuple[bool, bool]:
    return bool(wording.NEGATES.search(text)), bool(wording.PAST.search(text))
