"""How a new statement stands to the facts that are known: it repeats one, outdates some, or is new.

When in doubt both facts stay. Recall then shows both, the newer last.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from localmem.agent.guided.meaning import Meaning
from localmem.agent.language import wording
from localmem.agent.language.statements import Statement
from localmem.agent.language.subjects import owner, same_subject
from localmem.memory.facts import Fact
from localmem.memory.words import codes, content_words, shape, stems

_SAME = 0.6  # the least likeness of a fact and its successor
_RESTATES = 0.4
_REPEATS = 0.55
_SAME_WORDS = 0.85
_PLAIN = 100  # characters
_DENIED = re.compile(r"\bnot \W?([\w-]*\d\d[\w-]*)\b(?![:/.]\d| (?:yet|until))")  # "283, not 238"
# The two changes that are told in the most different words: their topics, and what a sentence must say.
_SLOTS = (
    (
        re.compile(r"(?:\w+ )?(?:home|city|town|address|location|residence|country|place|mov\w+)"),
        wording.DWELLS,
    ),
    (
        re.compile(r"(?:\w+ )?(?<!'s )(?:job|employer|work\w*|occupation|profession|career|company)"),
        wording.WORKS,
    ),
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
    def is_firm_change(self) -> bool:
        """More than a "now" or a "new", which may as well add a second thing."""
        around = f"{self.statement.sentence} {self.english}"
        return bool(self.is_correction or wording.ENDS.search(around) or wording.CHANGES.search(around))

    @property
    def is_plain_change(self) -> bool:
        """Enough for a remark that is not worth keeping otherwise, as "now I must go" is not."""
        is_marked = self.is_firm_change or wording.NAME.search(self.english) or codes(self.english)
        return bool(is_marked) and len(self.english) <= _PLAIN

    @property
    def signals_change(self) -> bool:
        years = map(int, wording.YEAR.findall(self.english))
        is_history = any(year < date.today().year - 1 for year in years) and not self.is_correction
        if is_history or wording.UNCHANGED.search(self.english):
            return False
        if wording.ENDS.search(self.english):
            return True
        is_marked = self.is_firm_change or wording.LATELY.search(f"{self.statement.sentence} {self.english}")
        return bool(is_marked) and not wording.ADDS.search(self.english)


def repeats(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> bool:
    """Whether a known fact says as much. A new word, a negation or another person makes it no repeat."""
    text, words = claim.english, content_words(claim.english)
    for fact, nearness in zip(known, meaning.nearness(text, [f.english for f in known]), strict=True):
        said = content_words(fact.english)
        in_order = iter(said)  # "tea to coffee" is not "coffee to tea"
        is_said = all(word in (in_order if claim.signals_change else said) for word in words)
        is_same_person = owner(text) == owner(fact.english) or nearness >= _SAME_WORDS
        if is_said and is_same_person and nearness >= _REPEATS and _stance(text) == _stance(fact.english):
            return True
    return False


def restates(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> bool:
    """Whether the user says that they are repeating themselves, and a known fact bears that out."""
    particulars = stems(" ".join([*codes(claim.english), *wording.NAME.findall(claim.english)]))
    return bool(wording.AS_SAID.search(claim.statement.sentence)) and any(
        particulars <= stems(fact.english) and stems(claim.english) & stems(fact.english)
        for fact, likeness in zip(known, _likenesses(claim, known, meaning), strict=True)
        if likeness > _RESTATES
    )


def outdated(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> list[Fact]:
    """A second fact stands beside the first, unless they cannot both hold or the user signals a change."""
    if same := [fact for fact in known if _contradicts(claim.english, fact.english)]:
        return same
    if denied := set(_DENIED.findall(claim.english)):
        return [fact for fact in known if denied & set(codes(fact.english)) and _shared_stem(claim, fact)]
    if not claim.signals_change:
        return []
    known = [f for f in known if same_subject(claim.english, f.english) and _can_be_ended(f, claim)]
    slot = _slot(claim.english, claim.topic)
    if same := [fact for fact in known if slot is not None and _slot(fact.english, fact.topic) == slot]:
        return same
    scored = list(zip(_likenesses(claim, known, meaning), known, strict=True))
    best = max((likeness for likeness, _ in scored), default=0)
    # "Rent is up and the bins have moved" changes two things.
    several = len(wording.CHANGES.findall(claim.english)) > 1 and " and " in claim.english
    return [fact for likeness, fact in scored if likeness >= _SAME and (several or likeness == best)]


def _shared_stem(claim: Claim, fact: Fact) -> bool:
    return claim.is_correction or len(stems(claim.english) & stems(fact.english)) > 1


def corrected(claim: Claim, old: Fact) -> str | None:
    """The old fact with the code that `claim` puts right, as in "Sorry, it's 9021"."""
    new = [code for code in codes(claim.text) if code not in codes(old.text)]
    wrong = [code for code in codes(old.text) if len(new) == 1 and shape(code) == shape(new[0])]
    if len(wrong) == 1 and claim.is_correction:
        return re.sub(rf"(?<!\w){re.escape(wrong[0])}(?!\w)", new[0], old.text)
    return None


def _contradicts(new: str, old: str) -> bool:
    """The same words but for a negation or a number, or another value where there can be only one."""
    frame = wording.ONE_VALUE.match(new)
    if frame and old.casefold().startswith(frame[0].casefold()):
        return _kind(new[frame.end() :]) == _kind(old[frame.end() :])
    if wording.AGE.match(new) and wording.AGE.match(old):
        return True
    first, second = (
        stems(wording.NEGATES.sub("", text)) - stems(" ".join(codes(text))) for text in (new, old)
    )
    if len(first) < 2 or first != second or wording.ADDS.search(new) or _stance(new)[1] != _stance(old)[1]:
        return False
    is_about_days = wording.DATE.search(new) or wording.CALENDAR.search(new)  # which may be two occasions
    return _stance(new) != _stance(old) or (len(codes(new)) == len(codes(old)) == 1 and not is_about_days)


def _kind(value: str) -> str:
    """So that "my rent is too high" does not replace the amount."""
    if re.search(r"\d", value):
        return "number"
    return "name" if wording.NAME.search(f"x {value.strip()}") else "word" * (len(value.split()) <= 2)


def _can_be_ended(fact: Fact, claim: Claim) -> bool:
    if claim.is_correction:
        return True
    if wording.ALLERGY.search(fact.english):
        return wording.ENDS.search(claim.english) is not None
    if wording.MANY_VALUES.search(fact.english) and not claim.is_firm_change:
        return False
    # A remark about work is no new job.
    slot = _slot(fact.english, fact.topic)
    return slot is None or _SLOTS[slot][1].search(claim.english) is not None


def _likenesses(claim: Claim, known: Sequence[Fact], meaning: Meaning) -> list[float]:
    new = claim.english
    texts = meaning.nearness(new, [fact.english for fact in known])
    topics = meaning.nearness(claim.topic, [fact.topic or fact.english for fact in known])
    return [
        0.7 * text
        + 0.55 * topic
        + sum(sign(new, fact.english) for sign in (_shared_words, _like_values, _ends))
        for fact, text, topic in zip(known, texts, topics, strict=True)
    ]


def _shared_words(new: str, old: str) -> float:
    """Long sentences share some by chance."""
    first, second = stems(new), stems(old)
    return min(len(first & second), 2) * min(0.35, 3 / float((len(first | second) + 1) ** 0.8))


def _ends(new: str, old: str) -> float:
    """ "I sold the Honda" names what it ends."""
    return 0.3 * bool(stems(" ".join(wording.ENDED_THING.findall(new))) & stems(old))


def _like_values(new: str, old: str) -> float:
    """A code with nearly the same characters in the same places is a slip put right."""
    pairs = [(a, b) for a in codes(new) for b in codes(old) if len(a) > 2 and shape(a) == shape(b)]
    if any(
        0 < sum(map(str.__ne__, a, b, strict=True)) <= len(a) // 2 and not wording.YEAR.fullmatch(a)
        for a, b in pairs
    ):
        return 0.5
    if wording.DATE.search(new) and wording.DATE.search(old):
        return 0.4 if wording.RESCHEDULES.search(new) else 0.15
    return 0.15 * bool(pairs)


def _slot(text: str, topic: str) -> int | None:
    fitting = (n for n, (topics, says) in enumerate(_SLOTS) if says.search(text) and topics.fullmatch(topic))
    return next(fitting, None)


def _stance(text: str) -> tuple[bool, bool]:
    return bool(wording.NEGATES.search(text)), bool(wording.PAST.search(text))
