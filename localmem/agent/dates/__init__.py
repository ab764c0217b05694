"""Writes beside each relative date what it meant when it was said. A wrong date is far worse than none."""

import re
from collections.abc import Iterator
from datetime import date, datetime

from localmem.agent.dates.phrases import find_phrases, plain
from localmem.agent.dates.tense import tenses

# A quotation was said at some other time, so it is one token. So is "today.txt", "2-3" or a link.
_TOKEN = re.compile(
    r"""  "[^"\n]*" | “[^“”\n]*” | `[^`\n]*`
        | [\w/=@\#-]+ (?: [.,:–'’] [\w/=@\#-]+ )* (?: (?<=s) ['’] )?
        | \S | \n """,
    re.VERBOSE,
)
_SENTENCE_ENDS = (".", "!", "?", "\n")
_DATE_IN_BRACKETS = re.compile(r" \([^()]{0,30}\d{4}")


def resolve_dates(text: str, now: datetime | date) -> str:
    """Follow each relative date with its meaning in brackets: "tomorrow (6 January 2027)"."""
    today = date(now.year, now.month, now.day)
    pieces, done = [], 0
    for sentence in _sentences(text):
        for end, meaning in _dates_in(sentence, text, today):
            pieces += [text[done:end], f" ({meaning})"]
            done = end
    return "".join([*pieces, text[done:]])


def _sentences(text: str) -> Iterator[list[re.Match[str]]]:
    sentence = []
    for token in _TOKEN.finditer(text):
        sentence.append(token)
        if token[0] in _SENTENCE_ENDS:
            yield sentence
            sentence = []
    yield sentence


def _dates_in(sentence: list[re.Match[str]], text: str, today: date) -> Iterator[tuple[int, str]]:
    """Where in `text` each date of the sentence ends, and what it means."""
    written = [token[0] for token in sentence]
    phrases = list(find_phrases(written))
    # Brackets change a phrase's neighbours, so a sentence that has been resolved is not read again.
    if not phrases or any(_DATE_IN_BRACKETS.match(text, sentence[last].end()) for last, _ in phrases):
        return
    tense_at = tenses(list(map(plain, written)))
    for last, meaning in phrases:
        if meant := meaning.on(today, tense_at[last]):
            yield sentence[last].end(), meant
