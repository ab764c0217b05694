"""The sentences of some excerpts that bear most on a question."""

import re
from dataclasses import dataclass

from localmem.agent.documents.excerpts import Excerpt, words_of
from localmem.agent.guided.meaning import Meaning

# A line that goes on in lower case was only wrapped.
_BREAK = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])|\n\s*\n|\n(?=[^a-z]|[\w ]{1,30}: )")
_MAX_CHARACTERS = 400
_MOST_COMPARED = 16
_WORD_WEIGHT = 0.4
_RANK_COST = 0.04


@dataclass(frozen=True)
class Sentence:
    text: str
    excerpt: Excerpt
    relevance: float = 0.0


def sentences_of(excerpt: Excerpt) -> list[str]:
    parts = (" ".join(part.split())[:_MAX_CHARACTERS] for part in _BREAK.split(excerpt.text))
    sentences = [part for part in parts if words_of(part)]
    # A heading is nearest to any question on its subject, and answers none.
    return [text for text in sentences if text.strip("#= -") != excerpt.title or "(" in text] or sentences


def focus(meaning: Meaning, question: str, excerpts: list[Excerpt]) -> list[Sentence]:
    """The most relevant first."""
    words = words_of(question)
    by_words = [
        Sentence(text, excerpt, _WORD_WEIGHT * _share_held(words, excerpt, text) - _RANK_COST * rank)
        for rank, excerpt in enumerate(excerpts)
        for text in sentences_of(excerpt)
    ]
    likely = sorted(by_words, key=lambda sentence: -sentence.relevance)[:_MOST_COMPARED]
    nearness = meaning.nearness(question, [sentence.text for sentence in likely])
    scored = (
        Sentence(s.text, s.excerpt, s.relevance + near) for s, near in zip(likely, nearness, strict=True)
    )
    return sorted(scored, key=lambda sentence: -sentence.relevance)


def _share_held(words: set[str], excerpt: Excerpt, sentence: str) -> float:
    """Under its heading, a sentence need not name its subject."""
    return len(words & words_of(f"{excerpt.title} {sentence}")) / (len(words) or 1)
