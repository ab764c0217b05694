"""Which excerpts an answer rests on. The model chooses under a grammar of those that bear it out."""

import re
from collections.abc import Callable, Sequence

from localmem.agent.documents.excerpts import Excerpt
from localmem.agent.language import wording
from localmem.memory.words import stems

MARK = "[Source"
UNSUPPORTED = "[Not found in the documents]"
MAX_SOURCES = 4
_OTHER_MARKS = ("\nSource:", "\nSources:", "(Source:", "(source:")
_MIN_WORDS = 4  # that a further source must add, if it adds no name or number
_PARTICULAR = re.compile(r"\w*[\d_]\w*|(?<=[\w,`] )[A-Z]\w+|\w+[a-z][A-Z]\w*|(?<=\w\.)\w+|\w+(?=\()")


def endings(excerpts: Sequence[Excerpt]) -> tuple[str, ...]:
    """Where the model would begin a citation of its own, its text ends. It may still quote a document's."""
    shown = "".join(f"\n{excerpt.text}" for excerpt in excerpts)
    return MARK, *(mark for mark in _OTHER_MARKS if excerpts and mark not in shown)


def citations(sources: Sequence[Excerpt]) -> str:
    return "\n".join(f"{MARK}: {source.place}]" for source in sources)


def is_declining(answer: str) -> bool:
    return wording.DECLINES.search(answer[:200]) is not None


def sources_of(
    answer: str, question: str, excerpts: Sequence[Excerpt], choose: Callable[[list[Excerpt]], Excerpt]
) -> list[Excerpt]:
    """The fewest excerpts that hold what the answer adds to the question. `choose` settles a tie."""
    asked, said = _words(question), _words(answer)
    particulars = _words(" ".join(_PARTICULAR.findall(answer))) - asked
    holds = {excerpt: _words(f"{excerpt.place.heading} {excerpt.text}") for excerpt in excerpts}
    left, cited = said - asked, list[Excerpt]()

    def gain(excerpt: Excerpt) -> int:
        return len(left & holds[excerpt]) + _MIN_WORDS * len(left & particulars & holds[excerpt])

    # An answer such as "Yes, it does" or "It is the former" adds nothing that could be looked for.
    if not particulars and not any(map(gain, holds)) and len(left) < _MIN_WORDS:
        left = said | asked
    while len(cited) < MAX_SOURCES and (most := max(map(gain, holds))) >= (_MIN_WORDS if cited else 1):
        tied = [excerpt for excerpt in holds if gain(excerpt) == most]
        cited.append(choose(tied) if len(tied) > 1 else tied[0])
        left -= holds[cited[-1]]
    return cited


def _words(text: str) -> set[str]:
    """A qualified name counts by its parts, as a document seldom writes it out."""
    return stems(re.sub(r"[-./@:+]", " ", text))
