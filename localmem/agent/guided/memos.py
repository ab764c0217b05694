"""What memory holds that bears on a message: facts as they stand now, and passages that are still true."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from localmem.agent.dates import resolve_dates
from localmem.agent.guided.meaning import Meaning
from localmem.agent.guided.review import MAX_COMPARED, MAX_MESSAGE
from localmem.agent.language import wording
from localmem.agent.language.kin import kin_in
from localmem.agent.language.statements import has_material, statements
from localmem.memory.entries import Hit
from localmem.memory.facts import Fact
from localmem.memory.record import Record
from localmem.memory.store import Memory
from localmem.memory.words import stems

_HITS = 10
_SMALL_TALK = -0.8
_SAID_TOGETHER = 0.75
_UNREVIEWED = 0.8  # what was not worth keeping as a fact counts for less


@dataclass(frozen=True)
class Memo:
    """`speaker` is None for the user. `relevance` is about 0 for none, and 1 for a sure answer."""

    text: str
    time: datetime
    relevance: float = 0.0
    speaker: str | None = None
    about: str = ""  # a topic and a translation, which are not shown
    is_former: bool = False
    is_in_view: bool = False
    is_passage: bool = False  # of an import or a note, and not one statement of this chat
    context: str = ""  # the message, for a fact about someone else that does not say who they are

    @property
    def line(self) -> str:
        who = " ".join(filter(None, [f"{self.time.day} {self.time:%B %Y}" * self.is_passage, self.speaker]))
        return "Formerly: " * self.is_former + f"{who}: " * bool(who) + f'"{self.text}"'


def gather(
    memory: Memory, meaning: Meaning, asked: int, question: str, topic: str = "", original: str = ""
) -> list[Memo]:
    """The most relevant first. `question` is in English, and `original` as the user wrote it."""
    record = memory.record
    query = " ".join({original: 0, question: 0})
    hits = memory.search(query, limit=_HITS, sources=("message", "note"), before_id=asked)
    facts = {fact.id: fact for fact in record.facts.about_user()[-MAX_COMPARED:]}
    facts |= {
        fact.id: fact
        for label in record.blocks()
        if label != "persona"
        for fact in record.facts.current(label)
    }
    facts |= {hit.source_id: record.facts.get(hit.source_id) for hit in hits if hit.source == "note"}
    told = [fact for fact in facts.values() if fact.topic or fact.label]
    memos = [*_facts(record, meaning, question, topic, told), *_passages(record, meaning, question, hits)]
    best = {memo.text: memo for memo in sorted(memos, key=lambda memo: memo.relevance)}
    return sorted(best.values(), key=lambda memo: -memo.relevance)


def _facts(record: Record, meaning: Meaning, question: str, topic: str, facts: list[Fact]) -> Iterator[Memo]:
    """A fact is found by the words of those that it replaced too, and they are shown only if asked for."""
    wants_past = wording.ASKS_PAST.search(question)
    lineages = [[fact, *record.facts.predecessors(fact.id)[:3]] for fact in facts if fact.state == "current"]
    lineages += [[fact] for fact in facts if fact.state == "former" and not fact.successor and wants_past]
    every = [fact for lineage in lineages for fact in lineage]
    texts = [f"{fact.topic}: {fact.english}" for fact in every]
    by_words = _relevance(meaning, question, texts)
    by_topic = by_words
    if topic:
        of_topics = meaning.nearness(topic, [fact.topic or fact.text for fact in every])
        by_topic = list(
            map(max, of_topics, meaning.nearness_of_parts(topic, [f.english for f in every]), strict=True)
        )
    scores = {f.id: words + 0.4 * about for f, words, about in zip(every, by_words, by_topic, strict=True)}
    # "Only Ann can mend it" is about what its message is about.
    best = {fact.source: scores[fact.id] for fact in sorted(every, key=lambda fact: scores[fact.id])}
    scores |= {f.id: max(scores[f.id], _SAID_TOGETHER * best[f.source]) for f in every if f.source}
    for current, *former in lineages:
        relevance = max(scores[fact.id] for fact in (current, *former))
        # "I live in Hull with Bex" still answers "Who is Bex?" after a move.
        still_needed = [fact for fact in former if scores[fact.id] > scores[current.id] + _margin(fact)]
        shown = former if wants_past and former else [current, *still_needed]
        for fact in shown:
            bonus = 0.1 * bool(wants_past and fact.state == "former")
            yield Memo(
                fact.text,
                fact.time,
                relevance + bonus,
                None,
                f"{fact.topic} {fact.gloss}",
                fact.state == "former",
                bool(fact.label),
                context=_context(record, fact),
            )


def _context(record: Record, fact: Fact) -> str:
    is_bare = not (
        wording.SELF.search(fact.english) or wording.MINE.search(fact.english) or kin_in(fact.english)
    )
    return record.message(fact.source).content[:MAX_MESSAGE] if fact.source and is_bare else ""


def _margin(former: Fact) -> float:
    """A long fact is likely to have said more than the one thing that has changed."""
    return 0.2 if len(former.text.split()) > 7 else 0.5


def _passages(record: Record, meaning: Meaning, question: str, hits: list[Hit]) -> Iterator[Memo]:
    memos = [(memo, hit) for hit in hits for memo in _still_true(record, hit, question)]
    worth = meaning.lasting([memo.text for memo, _ in memos])
    memos = [
        pair for pair, score in zip(memos, worth, strict=True) if pair[0].is_passage or score > _SMALL_TALK
    ]
    relevances = _relevance(meaning, question, [memo.text for memo, _ in memos])
    best = max(
        (relevance for relevance, (memo, _) in zip(relevances, memos, strict=True) if memo.is_passage),
        default=0,
    )
    for (memo, hit), relevance in zip(memos, relevances, strict=True):
        # The search knows of neighbours, speakers and dates, so whole passages keep its order.
        share = hit.score / hits[0].score if hits[0].score else 1
        yield replace(memo, relevance=1.4 * best * share if memo.is_passage else relevance * _UNREVIEWED)


def _still_true(record: Record, hit: Hit, question: str) -> Iterator[Memo]:
    if hit.source == "note":
        fact = record.facts.get(hit.source_id)
        if not fact.topic and (not hit.is_former or wording.ASKS_PAST.search(question)):
            yield Memo(hit.text, hit.time, is_former=hit.is_former, is_passage=True)
        return
    is_chat = record.is_chat(hit.source_id)
    is_in_view = is_chat and hit.source_id > record.evicted_through
    if hit.role == "assistant":
        if wording.YOU_SAID.search(question):
            yield Memo(hit.text, hit.time, speaker="you", is_in_view=is_in_view, is_passage=True)
    elif not is_chat:
        speaker = None if hit.speaker == "user" else hit.speaker
        yield Memo(resolve_dates(hit.text, hit.time), hit.time, speaker=speaker, is_passage=True)
    else:
        yield from (replace(memo, is_in_view=is_in_view) for memo in _not_kept(record, hit))


def _not_kept(record: Record, hit: Hit) -> Iterator[Memo]:
    """What a message says besides its facts. Those, or their repeats, may have been superseded since."""
    message = record.message(hit.source_id).content
    own = [stems(fact.text) for fact in record.facts.from_messages([hit.source_id])]
    if not own and (len(message) > MAX_MESSAGE or has_material(message)):
        yield Memo(hit.text, hit.time, is_passage=True)
        return
    ended = [stems(fact.text) for fact in record.facts.ended(MAX_COMPARED)]
    for statement in statements(message):
        words = stems(statement.text)
        is_kept = any(len(words & fact) * 2 >= len(words) for fact in own)
        is_ended = any(len(words & fact) * 4 >= len(words) * 3 for fact in ended)
        if words and not (is_kept or is_ended) and statement.text[:30] in hit.text:
            yield Memo(resolve_dates(statement.lead_in + statement.text, hit.time), hit.time)


def _relevance(meaning: Meaning, question: str, texts: list[str]) -> list[float]:
    words = stems(question)
    return [
        nearness + 0.3 * len(words & stems(text)) / (len(words) + 1)
        for text, nearness in zip(texts, meaning.nearness_of_parts(question, texts), strict=True)
    ]
