"""Whom a statement is about."""

import re

from localmem.agent.language import wording
from localmem.memory.words import codes, stems

_SUBJECT = re.compile(
    r"(?!(?:i|we|my|our|the|it|that|this|there|now|just|finally|recently|then|today)\b)"
    r"(\w+)(?:['’]s | (?:from \w+ )?(?:is|has|was|just|now|got|left|quit|sold|\w+s|\w+ed)\b)",
    re.I,
)


def owner(text: str) -> str:
    """The relation that a statement is about, if it is not about the user, as "my boss is Ann" is."""
    start = wording.SELF.split(text)[0]
    if relation := wording.RELATION.search(start):
        return "" if re.match(r" is (?:now )?[A-Z]", start[relation.end() :]) else relation[0].casefold()
    return ""


def same_subject(new: str, old: str) -> bool:
    """Neither of "Al has moved" and "I have moved" changes where the other lives."""
    first, second = _SUBJECT.match(new), _SUBJECT.match(old)
    if first and not stems(first[1]) <= stems(old):
        return False
    if second and wording.SELF.match(new) and not stems(second[1]) <= stems(new):
        return bool(codes(new) and codes(old))  # but "I got it wrong: 12" may correct "Gate is 21"
    return owner(new) == owner(old)
