"""How well each tool's words match a request. It needs no model, and so adds nothing to a call's time."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from localmem.inference.tools import Tool

# Names are split at their capitals. Chinese and Japanese have no spaces, and go by the character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_STEM = 5
_SATURATION, _LENGTH_SHARE = 2.0, 0.5  # BM25's k1 and b


def stems(text: str) -> list[str]:
    return [word.casefold().removesuffix("s")[:_STEM] for word in _WORD.findall(text)]


def content_stems(text: str) -> set[str]:
    return set(stems(text)) - _COMMON


def words_of(tool: Tool) -> str:
    return " ".join([tool.name, tool.description, *_texts(tool.parameters)])


_COMMON = set(
    stems("""a an the of in on for to and or is are be i me my you it this that with by from at as what
    can could please would like want know need""")
)


class Relevance:
    """BM25, with the tools as its documents."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        counts = {tool.name: _counts(tool) for tool in tools}
        spread = Counter(stem for count in counts.values() for stem in count)
        usual = sum(count.total() for count in counts.values()) / len(tools) or 1
        self._weights = {
            name: {
                stem: math.log((len(tools) + 1) / (spread[stem] + 0.5)) * times / (times + damping)
                for stem, times in count.items()
            }
            for name, count in counts.items()
            for damping in [_SATURATION * (1 + _LENGTH_SHARE * (count.total() / usual - 1))]
        }

    def to(self, request: str) -> dict[str, float]:
        """A score for each tool's name."""
        asked = content_stems(request)
        return {
            name: sum(map(known.__getitem__, asked & known.keys())) for name, known in self._weights.items()
        }


def _counts(tool: Tool) -> Counter[str]:
    """A word of the name counts three times, one of the description twice, and one of a parameter once."""
    return Counter(stems(words_of(tool)) + stems(tool.name) * 2 + stems(tool.description))


def _texts(schema: object) -> Iterator[str]:
    """The names, descriptions and listed values of the parameters."""
    waiting = [schema]
    while waiting:
        if isinstance(item := waiting.pop(), list):
            waiting += item
        elif isinstance(item, dict):
            for key, value in item.items():
                if key in ("properties", "enum") and isinstance(value, dict | list):
                    yield from (one for one in value if isinstance(one, str))
                elif key == "description" and isinstance(value, str):
                    yield value
                waiting.append(value)
