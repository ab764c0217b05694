"""Before the reply: what bears on a message is set beside it, and nothing if nothing does."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from localmem.agent.guided.asking import Ask
from localmem.agent.guided.evidence import SURE, about_whom_it_asks, answers, is_never_mentioned
from localmem.agent.guided.links import follow
from localmem.agent.guided.meaning import Meaning
from localmem.agent.guided.memos import Memo, gather
from localmem.agent.guided.topics import topic_of
from localmem.agent.language import wording
from localmem.agent.language.statements import statements
from localmem.agent.writing import HUMAN
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.memory.entries import Message
from localmem.memory.store import Memory
from localmem.memory.words import stems

MAX_TOKENS = 600
_MAX_STATEMENTS = 3
_MAX_MEMOS = 10
_BEARS_ON = 0.4  # the least relevance, unless the question is plainly one for memory
_SURELY_PERSONAL = 0.1
_PERSONAL = -0.15
_MAYBE_PERSONAL = -0.5
_BRIEFLY = "Answer from that, in one sentence."


@dataclass(frozen=True)
class Recall:
    """`is_unknown`: the user asks about themselves, and memory does not hold the answer.

    `is_settled`: memory surely holds it, so documents need no search.
    """

    lines: list[str] = field(default_factory=list)
    closing: str = ""
    is_unknown: bool = False
    is_settled: bool = False

    @property
    def note(self) -> str:
        return "(I told you earlier:\n" + "\n".join(filter(None, [*self.lines, self.closing])) + ")"


def recall(
    model: Model, memory: Memory, meaning: Callable[[], Meaning], ask: Ask, tokens: int, usage: Usage
) -> Recall:
    """`meaning` is called only if needed, since the embedder takes seconds to load."""
    budget = min(tokens, MAX_TOKENS)
    # A small model follows the instruction that it read last, so the user's is repeated there.
    closing = f"Answer from that. {ask.manner}" if ask.manner else _BRIEFLY * ask.is_whole
    if not (ask.is_question or _has_hidden(memory)) or not ask.text:
        return Recall()
    if (chain := _chain(memory, ask.message, closing)) and model.count_tokens(chain.note) <= budget:
        return replace(chain, is_settled=True)
    if ask.is_question:
        return _for_question(model, memory, meaning(), ask, closing, budget, usage)
    memos = gather(memory, meaning(), ask.message.id, ask.text)
    return Recall(_lines([m for m in memos if m.relevance >= _BEARS_ON and not m.is_in_view], budget, model))


def _for_question(
    model: Model, memory: Memory, meaning: Meaning, ask: Ask, closing: str, budget: int, usage: Usage
) -> Recall:
    question = ask.english
    personal = max(map(meaning.personal, {question, ask.text}))
    is_mine = wording.OWN_LIFE.search(question) is not None
    topic = topic_of(model, question, usage) if is_mine or personal >= _PERSONAL else ""
    memos = gather(memory, meaning, ask.message.id, question, topic, original=ask.text)
    is_sure = personal >= _PERSONAL and (is_mine or _names_someone(question, memos))
    is_likely = is_mine and personal >= _MAYBE_PERSONAL and not wording.ADVICE.search(question)
    if not (is_sure or is_likely or stems(question) & stems(" ".join(m.speaker or "" for m in memos))):
        bearing = [memo for memo in memos if memo.relevance >= _BEARS_ON - 0.05 * is_mine]
        return Recall(_lines(bearing, budget, model), closing * (personal >= _PERSONAL))
    memos = about_whom_it_asks(question, memos)
    leading = _leading(memos)
    needs_a_fact = is_sure and _needs_a_fact(question, meaning)
    if needs_a_fact and (
        is_never_mentioned(question, leading, meaning) or not answers(model, question, leading, usage)
    ):
        is_outright = personal >= _SURELY_PERSONAL or wording.ASKS_OUTRIGHT.fullmatch(question) is not None
        return Recall(is_unknown=ask.is_whole and is_outright)
    is_settled = needs_a_fact and personal >= _SURELY_PERSONAL and leading[0].relevance >= SURE
    closing = "" if wording.SWEEPING.search(question) else closing
    return Recall(_lines(memos, budget, model), closing, is_settled=is_settled)


def _chain(memory: Memory, asked: Message, closing: str) -> Recall | None:
    """Where an identifier leads, if that is asked or takes more than one search."""
    hits, path = follow(memory, asked)
    lines = [f'"{hit.text}"' for hit in hits]
    standing_orders = (block.text for block in memory.record.blocks().values() if block.label != HUMAN)
    if hits and any(map(wording.TO_THE_END.search, (asked.content, *standing_orders))):
        return Recall(lines, f"The chain ends at {path[-1]}. {closing}")
    return Recall(lines[::-1], closing) if len(hits) > 1 else None


def _has_hidden(memory: Memory) -> bool:
    """Whether anything is out of the model's view: evicted, imported, or in archival memory."""
    record = memory.record
    return sum(record.searchable.counts()) > sum(m.role in ("user", "assistant") for m in record.queue())


def _needs_a_fact(question: str, meaning: Meaning) -> bool:
    """Advice can be given without one, and a message that states something may hold its own answer."""
    stated = meaning.lasting([statement.text for statement in statements(question)])
    cues = (wording.ADVICE, wording.SWEEPING, wording.SUPPOSES, wording.YOU_SAID)
    return max(stated, default=0) <= 0 and not any(cue.search(question) for cue in cues)


def _names_someone(question: str, memos: list[Memo]) -> bool:
    names = (name for memo in memos for name in wording.NAME.findall(memo.text))
    return bool(stems(question) & stems(" ".join(names)))


def _leading(memos: list[Memo]) -> list[Memo]:
    """Near the best. Each one more can mislead a small model, so more come only if the best is unsure."""
    most = _MAX_STATEMENTS if memos and memos[0].relevance >= SURE else 2 * _MAX_STATEMENTS
    return [
        memo
        for rank, memo in enumerate(memos[:_MAX_MEMOS])
        if memo.relevance >= memos[0].relevance * (0.6 if rank < most or memo.is_passage else 0.85)
    ]


def _lines(memos: list[Memo], budget: int, model: Model) -> list[str]:
    """A small model believes what it has read last: so the best passage is last, and then the newest fact."""
    shown: list[Memo] = []
    for memo in _leading(memos):
        if (size := model.count_tokens(memo.line) + 1) <= budget:
            shown.insert(0, memo)
            budget -= size
    return [memo.line for memo in sorted(shown, key=lambda m: 0 if m.is_passage else m.time.timestamp())]
