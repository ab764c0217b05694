"""What the wording of a message rules out, whatever a small model makes of it. The cues are English."""

import re

_SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+(?=\s|$)|[。！？]|$)", re.M)


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b".replace("'", "['’]"), re.I)


_UNREAL = _any_of(
    "if (?:i|we) (?:were|was|had|won|could|\\w+ed)|wish|imagine|pretend|suppose|let's say|kidding"
)
_ENGLISH = _any_of("the|a|an|is|are|was|of|to|into|that|this|you|it")
_PERSONAL = _any_of("i|im|my|we|our|call me|this is|remember")
_NEGATION = _any_of("not|no longer|never|\\w+n't|cannot|quit|stopped|gave up|used to")
_CLAUSE_BREAK = re.compile(r"[,;.!]\s|\b(?:but|and|now)\b", re.I)
_CORRECTION = _any_of("wrong|actually|correction|oops|i meant")
_CHANGE = _any_of("now|used to|no longer|moved|relocated|quit|instead|changed|switched|new")
_HOME = _any_of("live|living|moved|relocated|based|settled")
_ADDITION = _any_of("also|too|another|as well|second")


def statements(message: str) -> str:
    """The sentences that could state a fact: not questions or make-believe, nor a message about no one."""
    sentences = (match.group().strip() for match in _SENTENCE.finditer(message))
    text = " ".join(s for s in sentences if not (s.rstrip("!").endswith(("?", "？")) or _UNREAL.search(s)))
    is_impersonal = _ENGLISH.search(text) and not (_PERSONAL.search(text) or corrects(text))
    return "" if is_impersonal else text


def with_negation(value: str, text: str) -> str:
    """`value`, from the word on that negates it in its clause, so that "no longer play" is not "play"."""
    clause = _CLAUSE_BREAK.split(text[: max(0, text.find(value))])[-1]
    negation = _NEGATION.search(clause)
    return clause[negation.start() :] + value if negation else value


def corrects(text: str) -> bool:
    return bool(_CORRECTION.search(text))


def changes(text: str) -> bool:
    return bool(_CHANGE.search(text) and not _ADDITION.search(text))


def is_about_home(text: str) -> bool:
    return bool(_HOME.search(text))
