"""Whether words are an order, or only stand in a sentence about something else."""

import re

_OPENING = re.compile(
    r"(?:(?:please|pls|hey|hi|ok(?:ay)?|oh|yes|and|also|now|then|just|so|kindly|let['’]s|go ahead and"
    r"|(?:can|could|would|will) you|i(?: want| need| would like|['’]d like)(?: you)? to"
    r"|(?:don['’]?t|do not) forget to|(?:be|make) sure to|remember to)\b[\s,!]*)*",
    re.I,
)
_CLAUSE_END = re.compile(r"[.!?,;]\s|\n|\s[-–—]\s|\s(?:so|and)(?= |$)")


def without_opening(text: str) -> str:
    """Without words such as "could you please"."""
    return _OPENING.sub("", text.strip(), count=1)


def leads_to_order(before: str) -> bool:
    """Whether a verb that follows these words is an order. In a quotation, none is."""
    is_quoted = len(re.findall(r'["“”`]', before)) % 2
    return not (is_quoted or without_opening(_CLAUSE_END.split(before)[-1]))
