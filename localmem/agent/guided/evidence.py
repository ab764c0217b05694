"""Which memos answer a question about the user, if any do."""

import re
from dataclasses import replace

from localmem.agent.guided.aside import SmallQuestion
from localmem.agent.guided.meaning import Meaning
from localmem.agent.guided.memos import Memo
from localmem.agent.language import wording
from localmem.agent.language.kin import kin_in, may_speak_of
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.memory.words import content_words, stems

SURE = 0.6  # a memo this relevant needs no second opinion
_NEAR = 0.55
_SYNONYM = 0.37
_RELEVANCE_WEIGHT = 3.0
_WORD_WEIGHT = 0.05  # a roundabout question is further from its answer than a short one
_ANSWERED = 1.6
_UNKNOWN = "unknown"


def _shown(quotes: list[str], question: str) -> str:
    return "".join(f'"{quote}"\n' for quote in quotes) + f"Question: {question}"


ANSWER_QUESTION = SmallQuestion(
    "The user said the things in quotes. Answer their question with words from the quotes. "
    f"If the quotes do not give the answer, say `{_UNKNOWN}`.",
    (_shown(["I teach chemistry at a college"], "What do I do to earn money?"), "teach chemistry"),
    (_shown(["My uncle Pete lives in Hull", "I'm Omar."], "What's my aunt's name?"), _UNKNOWN),
    (_shown(["Tengo una gata que se llama Luna.", "I keep bees"], "What's my pet called?"), "Luna"),
    (_shown(["I'm a plumber", "Lena hates olives"], "What is Lena's job?"), _UNKNOWN),
    (_shown(["Noor has gone to Kenya for a year"], "Who is away in Africa?"), "Noor"),
    (_shown(["I traded the Honda in for a Tesla"], "What colour is my car?"), _UNKNOWN),
    (_shown(["gate code is 9021"], "What's my bank PIN?"), _UNKNOWN),
    (_shown(["I can't eat eggs, sadly", "I love soup"], "what should i avoid at breakfast"), "eggs"),
)


def about_whom_it_asks(question: str, memos: list[Memo]) -> list[Memo]:
    """For "my brother", only the memos that speak of a brother, or of someone whom those name."""
    kinds = kin_in(" ".join(re.findall(rf"{wording.MINE.pattern}((?: [\w'’-]+){{1,2}})", question, re.I)))
    if not kinds:
        return memos
    direct = [memo for memo in memos if may_speak_of(f"{memo.about} {memo.text}", kinds)]
    names = {name for memo in direct[:2] for name in stems(" ".join(wording.NAME.findall(memo.text)))}
    if wording.ASKS_NAME.search(question):
        return [memo for memo in direct if _may_give_name(memo.text)]
    linked = [
        replace(memo, relevance=memo.relevance + 0.25)
        for memo in memos
        if memo not in direct and (names & stems(memo.text) or kinds & kin_in(memo.context))
    ]
    return sorted(direct + linked, key=lambda memo: -memo.relevance)


def is_never_mentioned(question: str, memos: list[Memo], meaning: Meaning) -> bool:
    """Whether "What's my X?" finds no X. To an embedder, one number or name is much like another."""
    if not (asked := wording.ASKS_OUTRIGHT.fullmatch(question)) or not memos:
        return False
    kind = wording.CODED.sub("", asked[1]).strip() or asked[1]
    mentions = [memo.text for memo in memos if stems(kind) & stems(memo.text)]
    if any(map(_may_give_name, mentions) if wording.ASKS_NAME.search(question) else mentions):
        return False
    if kind == asked[1]:
        return memos[0].relevance < _NEAR
    words = content_words(wording.CODED.sub("", " ".join(memo.text for memo in memos[:3])))
    return max(meaning.nearness(kind, words), default=0) < _SYNONYM


def _may_give_name(text: str) -> bool:
    """Someone who writes in lower case gives no sign of a name, nor does one at the start of a sentence."""
    return bool(wording.GIVES_NAME.search(text)) or text == text.lower()


def answers(model: Model, question: str, memos: list[Memo], usage: Usage) -> bool:
    """Neither the embedder nor a small model can tell alone, so their opinions are added."""
    if not memos or memos[0].relevance >= SURE:
        return bool(memos)
    shown = _shown([memo.text[:300] for memo in reversed(memos[:3])], question)
    doubt = ANSWER_QUESTION.log_chance(model, shown, _UNKNOWN, usage)
    return _RELEVANCE_WEIGHT * memos[0].relevance + _WORD_WEIGHT * len(question.split()) - doubt >= _ANSWERED
