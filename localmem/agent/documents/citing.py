"""Which excerpts an answer rests on, going by the words that it adds to what was known without them."""

import re
from collections.abc import Callable, Sequence

from localmem.agent.documents.excerpts import Excerpt, words_of
from localmem.agent.language import wording
from localmem.agent.language.grounding import in_digits

MARK = "[Source"
UNSUPPORTED = "[The documents do not say this.]"
MAX_SOURCES = 4
_OTHER_MARKS = ("\nSource:", "\nSources:", "(Source:", "(source:")
_MIN_WORDS = 4  # that a further source must add, if it adds no name or number
# A number, a name, or a word of a program.
_PARTICULAR = re.compile(r"\b(?:\w*[\d_]\w*|(?<=[\w,] )[A-Z]\w+|\w+[a-z][A-Z]\w*|(?<=\w\w\.)\w+|\w+(?=\())")


def endings(excerpts: Sequence[Excerpt]) -> tuple[str, ...]:
    """Where the model would begin a citation of its own, its text ends. It may still quote a document's."""
    shown = "".join(f"\n{excerpt.text}" for excerpt in excerpts)
    return MARK, UNSUPPORTED[:14], *(mark for mark in _OTHER_MARKS if excerpts and mark not in shown)


def citations(sources: Sequence[Excerpt]) -> str:
    return "\n".join(f"{MARK}: {source.place}]" for source in sources)


def is_declining(answer: str) -> bool:
    return wording.DECLINES.search(answer[:300]) is not None


class Support:
    """What bears out an answer to `question`: the excerpts, or what is `known` from memory and tools."""

    def __init__(self, answer: str, question: str, excerpts: Sequence[Excerpt], known: str) -> None:
        self._holds = {e: _terms(f"{e.place.name} {e.place.heading} {e.text}") for e in excerpts}
        self._said, self._asked, self._known = words_of(answer), _terms(question), _terms(known)
        self._particulars = _whole_words(" ".join(_PARTICULAR.findall(_ungrouped(answer)))) - self._asked
        self._news = (self._said | self._particulars) - self._asked

    @property
    def is_from_memory(self) -> bool:
        return self._gain(self._news, self._known) > self._best(self._news)

    @property
    def is_made_up(self) -> bool:
        """It gives names or numbers and not one is to be found, or says much and none of it is."""
        if self._particulars:
            return not self._particulars & self._known.union(*self._holds.values())
        return len(self._news) >= _MIN_WORDS and not (self._best(self._news) or self._news & self._known)

    def sources(self, choose: Callable[[list[Excerpt]], Excerpt]) -> list[Excerpt]:
        """The fewest excerpts that hold what the answer adds. `choose` settles a tie."""
        # "Yes, it does" adds nothing that could be looked for.
        left, cited = set(self._news if self._best(self._news) else self._asked), list[Excerpt]()
        while len(cited) < MAX_SOURCES and (most := self._best(left)) >= (_MIN_WORDS if cited else 1):
            tied = [excerpt for excerpt, terms in self._holds.items() if self._gain(left, terms) == most]
            cited.append(choose(tied) if len(tied) > 1 else tied[0])
            left -= self._holds[cited[-1]]
        return cited

    def _best(self, wanted: set[str]) -> int:
        return max((self._gain(wanted, terms) for terms in self._holds.values()), default=0)

    def _gain(self, wanted: set[str], terms: set[str]) -> int:
        return len(wanted & terms) + _MIN_WORDS * len(wanted & terms & self._particulars)


def _terms(text: str) -> set[str]:
    """Ordinary words match by their stems, and names and numbers only whole."""
    return words_of(text) | _whole_words(_ungrouped(text))


def _whole_words(text: str) -> set[str]:
    words = {word.casefold() for word in re.findall(r"\w+", text)}
    words |= {digits for word in words for digits in re.findall(r"^\d+", word)}  # "45p", "3rd"
    return words | in_digits(words)


def _ungrouped(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", text)
