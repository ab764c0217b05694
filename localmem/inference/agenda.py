"""The functions that a request seems to ask for, going by the words of each of its clauses. English only."""

import re
from collections.abc import Sequence

from localmem.inference.relevance import Relevance
from localmem.inference.tools import Tool

_CLAUSE_END = re.compile(r"(?<=[.?!;])\s+|\n|,? (?:and|then|also|but) (?:then |also )?")
_DENIAL = re.compile(
    r"\b(not|never|no need|instead of|rather than|already|dont)\b(?! forget)|n['’]t\b(?! forget)",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"\W*(\w+, )?(i|we|he|she|they|it|my|our|his|her|their|this|that|there)\b", re.IGNORECASE
)
_WISH = re.compile(r"\?|\b(want|need|like|curious|interested|wonder\w*|looking|please)\b", re.IGNORECASE)
_MIN_SCORE = 0.3
_MAX_CHARACTERS = 4000  # a longer message is mostly a document, whose words are no request


def agenda(request: str, tools: Sequence[Tool]) -> list[str]:
    """Their names, in the order of asking. What is denied, or merely told, asks for nothing."""
    if len(tools) < 2 or len(request) > _MAX_CHARACTERS:
        return []
    relevance, names = Relevance(tools), []
    for clause in _CLAUSE_END.split(request):
        if not _DENIAL.search(clause) and (_WISH.search(clause) or not _STATEMENT.match(clause)):
            scores = relevance.to(clause)
            best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
            if scores[best] >= _MIN_SCORE and scores[best] > scores[second]:
                names.append(best)
    return list(dict.fromkeys(names))
