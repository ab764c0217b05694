"""Whether one text holds another word for word, or says it in other words."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import regex

from localmem.memory.words import codes, stems

_LONG_WORD = 8  # characters, from which a word or key is found inside a longer one too
_SHORTEST_PARTICULAR = 3
_MOST_SENTENCES = 32  # that one word leads to, so that a long text costs no more than its length

# In the other scripts a word runs straight into the next.
_SPACED = r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]]"
_ONE_WORD = regex.compile(rf"{_SPACED}{{2}}|\d\d", regex.V1)
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")
_NAME = regex.compile(r"(?<=[\w,:;] )\p{Lu}\w+")
_LONG_NUMBER = re.compile(r"\d(?:[-.,/ ()\xa0\u202f]{0,2}\d){5,}")
_RESOLVED_DATE = re.compile(r" \([^()]{0,60}\d{4}\)")


def folded(text: str) -> str:
    """One spelling for case, spacing, accents and apostrophes."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def as_said(fact: str) -> str:
    """A fact without the dates that were written beside "tomorrow", and without its full stop."""
    return _RESOLVED_DATE.sub("", fact).strip().rstrip(".!。！")


def is_distinctive(text: str) -> bool:
    """Whether another message that has this text is a copy of it, as one with "Thanks!" is not."""
    return len(stems(text)) > 1 or bool(_particulars(text))


def words_of(text: str) -> set[str]:
    """Its stems, and its long numbers without their grouping, which a reply may have changed."""
    return stems(text) | _long_numbers(text)


class Phrases:
    """Texts that are looked for word for word."""

    def __init__(self, texts: Iterable[str]) -> None:
        # A function's result is often JSON.
        forms = (form for text in texts for form in (text, json.dumps(text, ensure_ascii=False)[1:-1]))
        self._phrases = sorted(set(filter(None, map(folded, forms))))

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def are_in(self, text: str) -> bool:
        """Whether `text` has one of them, as "Ana's" has "Ana" and "banana" has not."""
        text = folded(text) if self._phrases else ""
        return any(phrase in text and _stands_in(phrase, text) for phrase in self._phrases)

    def are_within(self, text: str) -> bool:
        """Whether `text` has one of them, even inside a word."""
        text = folded(text) if self._phrases else ""
        return any(phrase in text for phrase in self._phrases)

    def cut_from(self, text: str) -> str:
        text = folded(text)
        for phrase in self._phrases:
            text = text.replace(phrase, " ")
        return text


class Gist:
    """The sentences of some texts, by the words that carry them.

    A word is telling until `discount` meets it: until then, whoever uses it has it from these texts.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._sentences: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
        self._particulars: set[str] = set()
        for text in texts:
            self._particulars |= _particulars(text)
            for sentence in _sentences(text):
                for word in sentence:
                    if len(known := self._sentences[word]) < _MOST_SENTENCES and sentence not in known:
                        known.append(sentence)
        self._telling = set(self._sentences)

    def discount(self, words: set[str]) -> None:
        """Takes in the words of a text that was not derived from these."""
        self._telling.difference_update(words)

    def resembles(self, text: str, words: set[str]) -> bool:
        """Whether `text`, which has `words`, restates one of these or has a name or code of theirs."""
        shared = words & self._sentences.keys()
        return bool(shared & self._particulars) or (len(shared) > 1 and self.is_restated_in(text))

    def is_restated_in(self, text: str) -> bool:
        """Whether one sentence of `text` has two thirds of the words of one of these."""
        return any(_is_most(shared, whole) for whole, shared, _ in self._overlaps(text))

    def is_echoed_in(self, text: str) -> bool:
        """Whether `text` restates a sentence, or has a telling name or code, or two telling words of one."""
        return bool(words_of(text) & self._particulars & self._telling) or any(
            _is_most(shared, whole) or telling >= min(whole, 2)
            for whole, shared, telling in self._overlaps(text)
        )

    def _overlaps(self, text: str) -> Iterator[tuple[int, int, int]]:
        """For each pair of sentences that meet: the words of ours, those shared, and those that tell."""
        for theirs in _sentences(text):
            met = Counter(ours for word in theirs for ours in self._sentences.get(word, ()))
            for ours, count in met.items():
                if count > 1 or len(ours) == 1:
                    yield len(ours), len(shared := ours & theirs), len(shared & self._telling)


def _is_most(shared: int, whole: int) -> bool:
    return shared > 1 and 3 * shared >= 2 * whole


def _sentences(text: str) -> Iterator[frozenset[str]]:
    return filter(None, (frozenset(words_of(sentence)) for sentence in _SENTENCE_END.split(text)))


def _particulars(text: str) -> set[str]:
    """Names, numbers and codes."""
    found = (word for word in (*_NAME.findall(text), *codes(text)) if len(word) >= _SHORTEST_PARTICULAR)
    return stems(" ".join(found)) | _long_numbers(text)


def _long_numbers(text: str) -> set[str]:
    return {re.sub(r"\D", "", number) for number in _LONG_NUMBER.findall(text)}


def _stands_in(phrase: str, text: str) -> bool:
    if len(phrase) >= _LONG_WORD and " " not in phrase:
        return True
    start = -1
    while (start := text.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        if not any(edge and _ONE_WORD.fullmatch(text[edge - 1 : edge + 1]) for edge in (start, end)):
            return True
    return False
