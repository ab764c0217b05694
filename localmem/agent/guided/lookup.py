"""Before the reply: the parts of the user's documents that may answer a message."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from localmem.agent.clipping import Count
from localmem.agent.documents.excerpts import Excerpt, around_hits, pieces, sections_around, words_of
from localmem.agent.guided.asking import Ask, last_question
from localmem.agent.guided.focus import Sentence, focus
from localmem.agent.guided.meaning import Meaning
from localmem.agent.language import wording
from localmem.agent.language.statements import has_material
from localmem.memory.documents.shelf import Document
from localmem.memory.entries import Hit
from localmem.memory.store import Memory

MAX_TOKENS = 800
MAX_PARTS = 3
_HITS = 6
_HITS_FOR_A_FILE = 100
_MOST_EXCERPTS = 4
_HIT_CHARACTERS = 700  # up to which a hit is shown with the paragraphs around it
_OF_THE_BEST = 0.75  # a hit that scores less than this share only distracts
_NEAR_PASSAGE = 0.3
_NEAR_SENTENCE = 0.45
_OPENING_SECTIONS = 12
_MOST_KEYWORDS = 6
_FILE_NAME = re.compile(r"[\w/.-]+\.[A-Za-z]\w*")
_NEXT_QUESTION = re.compile(
    r"(?:, and|[?;]) (?=(?:what|which|how|where|when|who|why)\b)|(?<=\?) [Aa]nd |, and (?=the \w+ that )",
    re.I,
)
# A name: with an underscore, after a dot, a code such as E45, or with a capital inside a sentence.
_IDENTIFIER = re.compile(
    r"\b\w*[^\W_]_\w+|(?<=[^\W\d]{2}\.)[^\W\d]\w{2,}|\b[A-Z]+\d{2,}\b|(?<=[a-z] )[A-Z]\w{2,}"
)


@dataclass(frozen=True)
class Part:
    """One question of a message, with the excerpts and their sentences that bear on it, the best first."""

    question: str
    english: str
    is_brief: bool
    excerpts: list[Excerpt] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    is_near: bool = False  # the documents speak of its subject, whether or not they answer it


@dataclass(frozen=True)
class Lookup:
    memory: Memory
    meaning: Meaning
    tokens: int
    count: Count

    def parts(self, ask: Ask) -> list[Part]:
        """None for a message that seeks no information."""
        shelf = self.memory.record.documents
        named = [document for name in _FILE_NAME.findall(ask.text) for document in shelf.named(name)]
        whole = Part(ask.text, ask.english, not wording.AT_LENGTH.search(ask.english))
        if wording.OVERVIEW.search(ask.english) and (meant := named or self._only_document(ask)):
            return [replace(whole, is_brief=False, excerpts=self._opening(meant[0]), is_near=True)]
        if not (named or _seeks_information(ask)):
            return []
        ids, questions = {document.id for document in named}, _NEXT_QUESTION.split(ask.text)
        if 1 < len(questions) <= MAX_PARTS and _are_independent(*questions):
            questions = [f"{question.rstrip('?.')}?" for question in questions]
            return [self._found(Part(question, question, whole.is_brief), ids) for question in questions]
        if not _stands_alone(ask.text) and wording.REFERS_BACK.search(ask.text):
            # The model has the conversation in view, but a search has not.
            before = last_question(self.memory.record, ask.message)
            whole = replace(whole, english=f"{before} {ask.english}".lstrip())
        return [self._found(whole, ids)]

    def _found(self, part: Part, named: set[int]) -> Part:
        is_translated = part.question not in part.english
        hits = self._hits(f"{part.question} " * is_translated + part.english, named)
        excerpts = self._within(around_hits(self.memory.record, hits, _HIT_CHARACTERS)[:_MOST_EXCERPTS])
        if not (sentences := focus(self.meaning, part.english, excerpts)):
            return part
        nearest = self.meaning.above_chance(max(hit.cosine for hit in hits))
        if not (named or nearest >= _NEAR_PASSAGE or sentences[0].relevance >= _NEAR_SENTENCE):
            return part
        if self._names_what_is_not_there(part.english, excerpts):
            return replace(part, is_near=nearest >= _NEAR_PASSAGE)
        return replace(part, excerpts=excerpts, sentences=sentences, is_near=True)

    def _hits(self, query: str, named: set[int]) -> list[Hit]:
        hits = self.memory.search(query, limit=_HITS_FOR_A_FILE if named else _HITS, sources="document")
        hits = [hit for hit in hits if hit.source_id in named] or hits
        return [hit for hit in hits[:_HITS] if hit.score >= _OF_THE_BEST * hits[0].score]

    def _names_what_is_not_there(self, question: str, excerpts: list[Excerpt]) -> bool:
        """Asked about a function that does not exist, a model answers about one that does."""
        asked = re.split(r"(?<=[.!])\s", question)[-1]  # what comes before may be about the user's own code
        shown = " ".join(excerpt.shown for excerpt in excerpts).casefold()
        names = (name.casefold() for name in _IDENTIFIER.findall(asked))
        unseen = (name for name in names if name.removesuffix("s") not in shown)
        is_own = wording.MINE.search(asked) or wording.CALENDAR.search(asked)
        return not is_own and not all(map(self._is_anywhere, unseen))

    def _is_anywhere(self, name: str) -> bool:
        hits = self.memory.search(name, limit=_HITS, sources="document")
        return any(name in f"{hit.place} {hit.text}".casefold() for hit in hits)

    def _only_document(self, ask: Ask) -> list[Document]:
        """Where there is only one, "Summarise the report" is clear enough."""
        documents = self.memory.record.documents.all() if wording.A_DOCUMENT.search(ask.english) else []
        return documents if len(documents) == 1 else []

    def _opening(self, document: Document) -> list[Excerpt]:
        first = self.memory.record.documents.opening(document.id)
        return self._within(sections_around(self.memory.record, first, _OPENING_SECTIONS) if first else [])

    def _within(self, excerpts: Iterable[Excerpt]) -> list[Excerpt]:
        """Those that fit, and in any case the start of the first."""
        kept, room = list[Excerpt](), min(self.tokens, MAX_TOKENS)
        for excerpt in excerpts:
            part = excerpt if kept else next(pieces(excerpt, room, self.count))
            if (size := self.count(part.shown) + 2) <= room or not kept:
                kept.append(part)
                room -= size
        return kept


def _seeks_information(ask: Ask) -> bool:
    """A question, a request, or a few words as for a search engine."""
    if wording.OF_DOCUMENTS.search(ask.english):
        return True
    if not words_of(ask.english) or wording.CHATS.search(ask.english) or has_material(ask.message.content):
        return False
    is_own = any(cue.search(ask.text) for cue in (wording.OWN_LIFE, wording.COURTESY, wording.REMEMBER))
    is_keywords = len(ask.text.split()) <= _MOST_KEYWORDS and len(words_of(ask.text)) > 1 and not is_own
    return ask.is_question or is_keywords or wording.ASKS_FOR_FACTS.search(ask.english) is not None


def _are_independent(first: str, *later: str) -> bool:
    """In "Who leads Falcon, and what is the budget?" the second leans on the first."""
    return _stands_alone(first, fewest_words=1) and all(map(_stands_alone, later))


def _stands_alone(question: str, fewest_words: int = 2) -> bool:
    return len(words_of(question)) >= (5 if wording.REFERS_BACK.search(question) else fewest_words)
