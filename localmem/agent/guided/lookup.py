"""Before the reply: the parts of the user's documents that answer a message, if any do."""

import re
from dataclasses import dataclass, field

from localmem.agent.clipping import Count
from localmem.agent.documents.excerpts import Excerpt
from localmem.agent.guided.recall import Recall
from localmem.memory.store import Memory

MAX_TOKENS = 700
_HITS = 5
_HIT_CHARACTERS = 700
_OPENING_SECTIONS = 8
_FILE_NAME = re.compile(r"[\w/.-]+\.[A-Za-z]\w*")
_NEXT_QUESTION = re.compile(r"(?:,? and|[?;]) (?=(?:what|which|how|where|when|who|why)\b(?: \S+){3})", re.I)


@dataclass(frozen=True)
class Lookup:
    excerpts: list[Excerpt] = field(default_factory=list)
    is_unknown: bool = False

    def beside(self, message: str, recalled: list[str]) -> str:
        shown = "\n\n".join(excerpt.shown for excerpt in reversed(self.excerpts))
        return f"{shown}\n\nAnswer from the text above, in one sentence.\nQuestion: {message}"


def look_up(memory: Memory, message: str, recalled: Recall, tokens: int, count: Count) -> Lookup:
    return Lookup()
