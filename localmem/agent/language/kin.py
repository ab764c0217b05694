"""The relatives and pets that a text speaks of. To an embedder, a sister is much the same as a brother."""

import re

_KINDS = {
    "mother": "mother|mum|mom|mam|mummy|mommy",
    "father": "father|dad|daddy",
    "sister": "sisters?|sis",
    "brother": "brothers?|bro",
    "daughter": "daughters?|little girl|girls",
    "son": "sons?|little boy|boys",
    "partner": "wife|husband|hubby|spouse|partner|(?:girl|boy)friend|fianc[ée]e?|married|other half",
    "grandmother": "grandm(?:other|a|um|om)|granny|gran|nan|nana",
    "grandfather": "grand(?:father|pa|d?ad)",
    "grandchild": "grand(?:sons?|daughters?|child|children|kids)",
    "aunt": "aunt|auntie",
    "uncle": "uncle",
    "cousin": "cousins?",
    "niece": "nieces?",
    "nephew": "nephews?",
    "dog": "dogs?|pupp(?:y|ies)|pup",
    "cat": "cats?|kittens?",
}
# Words that leave the kind open.
_WIDER = {
    "child|children|kids?|twins|eldest|oldest|youngest|baby|toddler": {"daughter", "son"},
    "parents": {"mother", "father"},
    "siblings?": {"sister", "brother"},
    "pets?": {"dog", "cat"},
}


def kin_in(text: str) -> set[str]:
    return {kind for kind, words in _KINDS.items() if _holds(text, words)}


def may_speak_of(text: str, kinds: set[str]) -> bool:
    """Whether the text names one of `kinds`, or has a wider word for it."""
    named = kin_in(text)
    wider = (group for words, group in _WIDER.items() if _holds(text, words) and not group & named)
    return bool(kinds & named.union(*wider))


def _holds(text: str, words: str) -> bool:
    return re.search(rf"\b(?:{words})\b", text, re.I) is not None
