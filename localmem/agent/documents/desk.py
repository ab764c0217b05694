"""What the model has been shown of documents during one turn, and the verdict on what it makes of that."""

from collections.abc import Callable
from dataclasses import dataclass, field

from localmem.agent.documents import citing
from localmem.agent.documents.excerpts import Excerpt

NOT_SAID = "The documents do not say."


@dataclass
class Desk:
    question: str
    read: list[Excerpt] = field(default_factory=list)
    cited: list[Excerpt] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # from memory and tools, which needs no citation
    is_held: bool = False  # the user sees a reply only once it has been checked

    def checked(self, answer: str) -> str:
        """What to show of an answer that was held."""
        return NOT_SAID if citing.is_declining(answer) or self._support(answer).is_made_up else answer

    def footnote(self, answer: str, choose: Callable[[list[Excerpt]], Excerpt]) -> str:
        """The citations that follow an answer, or a notice that it has none. Often nothing is due."""
        support = self._support(answer)
        if citing.is_declining(answer) or support.is_from_memory:
            return ""
        sources = [] if support.is_made_up else support.sources(choose)
        self.cited += sources
        return citing.citations(sources) or citing.UNSUPPORTED

    def _support(self, answer: str) -> citing.Support:
        return citing.Support(answer, self.question, self.read, "\n".join(self.known))
