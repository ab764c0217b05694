"""A message cut into the things that it asserts, each a verbatim span. The cues are mostly English."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from localmem.agent.language import wording

MAX_CHARACTERS = 300
_MAX_SENTENCE = 1000
_NEAR = 120
_LONG = 60

_TITLES = "".join(
    rf"(?<!\b{title})" for title in ("(?-i:[A-HJ-Z])", "dr", "mr", "ms", "mrs", "st", "prof", "e\\.g", "vs")
)
_SENTENCE = re.compile(rf"\S.*?(?:{_TITLES}[.!?…]+[\"'”’)]*(?=\s|$)|[。！？]|$)", re.M | re.I)
_SELF = r"(?:i|im|ive|my|we|our)\b(?! (?:suppose|think|know|mean|guess|believe)[,.])"
_APPOSITION = r", (?:my|our)(?: [\w'’-]+){1,2}[,.]"  # "Rex, my dog,"
_JOINT = re.compile(
    rf"(?!{_APPOSITION})(?:[,;:]| [-–—])\s+(?:(?:and|but|so)\s+)*(?={_SELF})"
    rf"|(?<!\s)\s+(?:and|but|so)\s+(?={_SELF})",
    re.I,
)
# A clause that depends on one of these would say something else without it.
_GOVERNS = re.compile(
    r"\b(?:when|whenever|until|said|says|told|texted|asked|wrote|thinks?|thought|claims?|dreamt|dreamed|assume"
    r"|maybe|perhaps|might|hope)\b",
    re.I,
)
_CONDITION = re.compile(r"\b(?:if|unless)\b", re.I)
_PAUSE = re.compile(r"(?:[,;:]| [-–—])\s+(?:(?:and|but|so)\s+)?|\sso\s+|\s(?=¿)", re.I)
_BREAK = re.compile(r"(?:[,;:.]\s+|\s(?=because|and ))(?:(?:and|but|so|for|because|(?:al)?though)\s+)?")
_QUOTED = re.compile(r'```.*?(?:```|\Z)|^>[^\n]*|(?<!\d)["“][^"“”]{40,}["”]', re.S | re.M)
# What leads up to a statement, or trails it, and says nothing.
_LEAD = re.compile(
    r"(?:[-*•]\s+|(?:oh|ah|well|so|and|but|also|anyway|hi|hey|hello|ok|okay|btw|by the way|fyi|sorry|oops"
    r"|(?:big|good) news|guess what|for reference|(?:like|as) i said)(?: there)?(?:[\s,:!.]+|$))+",
    re.I,
)
_TAIL = re.compile(r"(?<![\s,])[\s,]+(?:by the way|btw|fyi|lol|haha|remind me\b.{0,30})\W*$", re.I)
_POINTS_ON = re.compile(r":|\b(?:this|these|following|below)\b")
_BARE_VALUE = re.compile(r"(?=.*\d)\S+(?: \S+)?")
# In a longer clause, "it" is seldom a thing that was just named.
_REFERS_BACK = re.compile(
    r"(?P<person>s?hes?|they|his|her|their)\b|(?:it|its|is|that['’]s|make that)\b(?=.{0,50}$)", re.I
)


@dataclass(frozen=True)
class Statement:
    text: str
    sentence: str  # the one that it is part of
    lead_in: str  # what it refers back to, with the gap between them
    is_correction: bool


def statements(message: str) -> Iterator[Statement]:
    """What the message asserts: its clauses, without questions, make-believe and quoted material."""
    is_unreal, previous = False, None
    for start, end in _own_sentences(message):
        sentence = message[start:end]
        # "Imagine I were a cat. I'd sleep all day."
        is_unreal = is_unreal and bool(wording.CONDITIONAL.search(sentence))
        for first, last in _clauses(message, start, _before_question(message, start, end)):
            text = message[first:last]
            is_unreal = is_unreal or bool(wording.UNREAL.search(text))
            if is_unreal or len(text) > MAX_CHARACTERS or text.endswith(":") or not re.search(r"\w", text):
                continue
            if wording.REQUEST.match(text):
                continue
            lead_in = _lead_in(message[:first], previous, text)
            is_correction = wording.CORRECTS.search(message, max(0, min(start, first - 80)), end) is not None
            yield Statement(text, sentence, lead_in, is_correction)
            previous = first - len(lead_in) * message.endswith(lead_in, 0, first)


def _lead_in(before: str, previous: int | None, text: str) -> str:
    """The statement just before, or else the one person who has been named."""
    if previous is not None and len(before) < _NEAR and "\n" not in before and _BARE_VALUE.fullmatch(text):
        return before
    if previous is None or not (pronoun := _REFERS_BACK.match(text)):
        return ""
    last = before[previous:]
    if not pronoun["person"] and previous > _NEAR:
        # Deep in a story, "it's 7302" is about the lock that the story began with.
        coded = (
            clause
            for clause in _PAUSE.split(_SENTENCE.sub(r"\g<0>,", before))
            if wording.CODED.search(clause)
        )
        clause = next(coded, "").strip() if re.search(r"\d{3}", text) else ""
        return f"{clause} … " if 0 < len(clause) < _NEAR else ""
    has_antecedent = not pronoun["person"] or wording.NAME.search(last) or wording.RELATION.search(last)
    if (has_antecedent or not previous) and "\n" not in last and len(last + text) <= MAX_CHARACTERS:
        return last
    names = set(wording.NAME.findall(before))
    return f"{names.pop()}: " if pronoun["person"] and len(names) == 1 else ""


def phrases(statement: str) -> list[str]:
    """The parts of a long statement. One vector for all of it would blur what any of them says."""
    parts = _BREAK.split(statement) if len(statement) > _LONG else []
    return [part for part in parts if len(part.split()) > 2 and part != statement]


def has_material(message: str) -> bool:
    """Whether the message brings a text to work on."""
    first_line = message.partition("\n")[0][-100:]
    return bool(wording.TASK.match(message) or wording.PRESENTS_TEXT.search(first_line) or "```" in message)


def is_question(message: str) -> bool:
    """Whether the message asks for something to be told, with or without a question mark."""
    parts = re.split(r"[.!,:;\n]\s*", message)
    # In "my GP, who is kind", only a missing full stop suggests a question.
    openings = parts[:1] if message.rstrip().endswith((".", "!")) else parts
    is_opened = any(map(wording.OPENS_QUESTION.match, openings))
    return bool(is_opened or re.search("[?？]", message) or any(map(wording.ASKS.search, parts)))


def _own_sentences(message: str) -> Iterator[tuple[int, int]]:
    """Those in which the user speaks for themselves, in earnest."""
    visible = _QUOTED.sub(lambda quoted: "\n" * len(quoted.group()), message)
    sentences = list(_SENTENCE.finditer(visible))
    texts = [sentence.group() for sentence in sentences]
    for index, (text, following) in enumerate(zip(texts, [*texts[1:], ""], strict=False)):
        is_task = wording.TASK.match(text)
        if wording.PRESENTS_TEXT.search(text[-100:]) or (is_task and _POINTS_ON.search(text)):
            return
        is_ironic = index > 1 and wording.IRONIC.fullmatch(texts[index - 1])
        is_taken_back = len(following) < 20 and wording.JEST.search(following)  # "I won. Just kidding."
        if not (
            is_task or is_ironic or is_taken_back or wording.JEST.search(text) or len(text) > _MAX_SENTENCE
        ):
            yield sentences[index].span()


def _before_question(message: str, start: int, end: int) -> int:
    """Where the question in a sentence begins, as in "I'm a nurse, what shoes should I buy?" Or its end."""
    ending = message[start:end].rstrip("\"'”’) ")
    if ending.endswith((".", "!", "。")) and not ending.endswith("?!"):
        return end
    for stop, rest in [(start, start), *(pause.span() for pause in _PAUSE.finditer(message, start, end))]:
        is_relative = stop > start and "?" not in ending and re.match("wh(?:o|ich|ere) ", message[rest:end])
        if wording.OPENS_QUESTION.match(message[rest:end]) and not is_relative:
            return stop
    return start if ending.endswith(("?", "？", "?!")) else end


def _clauses(message: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A clause stands alone if it has its own first-person subject, so that it can be superseded alone."""
    governor = _GOVERNS.search(message, start, end)
    free_until = governor.start() if governor else end
    if condition := _CONDITION.search(message, start, end):
        # It reaches back to the last comma.
        free_until = min(free_until, max(start, message.rfind(",", start, condition.start() - 2)))
    for joint in (*_JOINT.finditer(message, start, free_until), None):
        stop = joint.start() if joint else end
        lead, tail = _LEAD.match(message, start, stop), _TAIL.search(message, start, stop)
        first = lead.end() if lead else start
        yield first, max(first, tail.start() if tail else stop)
        start = joint.end() if joint else end
