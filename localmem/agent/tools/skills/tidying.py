"""The functions that the skill of tidying memory works with."""

import re
from datetime import date

from localmem.agent.dates.words import MONTHS
from localmem.agent.language import wording
from localmem.agent.tools.toolkit import STRING, Final, Lead, Scene, Toolkit, arguments
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool
from localmem.memory.facts import Fact
from localmem.memory.words import stems

_MAX_LINES = 300
_DATE = re.compile(rf"\((\d\d?) ({MONTHS}) (\d{{4}})\)", re.I)  # as it is written beside "tomorrow"
_REVIEWS = re.compile(r"\W*review (?:the |my |your )?memory\W*", re.I)
_ARCHIVES = re.compile(r"\W*archive (?:each|every|the|those) lines?\b.*", re.I)


class Tidying(Toolkit):
    has_answers = can_be_lent = False
    declared = (
        Tool("review_memory", "List the lines of memory that repeat others or are past.", arguments()),
        Tool("archive_line", "Move a line from its block to the notes.", arguments(line=STRING)),
    )

    def tools(self, scene: Scene) -> list[Tool]:
        asked = max((message.id for message in scene.queue if message.role == "user"), default=0)
        is_reviewed = any(message.name == "review_memory" for message in scene.queue if message.id > asked)

        def archiving() -> dict[str, object]:
            return arguments(line={"enum": [fact.text for fact in _lines(scene)]})

        return self._bound(scene, review_memory=None, **({"archive_line": archiving} if is_reviewed else {}))

    def lead(self, scene: Scene) -> Lead:
        if _ARCHIVES.fullmatch(scene.request):
            return Lead([Call("archive_line", {"line": line}) for line in _untidy(scene)])
        return Lead([Call("review_memory", {})] * bool(_REVIEWS.fullmatch(scene.request)))

    def review_memory(self, scene: Scene) -> str:
        found = [f'"{line}" {reason}' for line, reason in _untidy(scene).items()]
        return Final("\n".join(found) or "No line of memory repeats another, or is past.")

    def archive_line(self, scene: Scene, line: str) -> str:
        if not (fact := next((fact for fact in _lines(scene) if fact.text == line), None)):
            raise LocalmemError("No block has that line now. Review the memory again.")
        scene.memory.record.facts.spill(fact.id, source=scene.source)
        return Final(f"Moved to the notes: {line}")


def _lines(scene: Scene) -> list[Fact]:
    """Who the agent is, and what it shares with others, are not for it to tidy."""
    record = scene.memory.record
    kept = {"persona", *record.sharing.partners()}
    labels = [label for label, block in record.blocks().items() if not (block.read_only or label in kept)]
    return [fact for label in labels for fact in record.facts.current(label)][-_MAX_LINES:]


def _untidy(scene: Scene) -> dict[str, str]:
    """Lines, each with its reason. One repeats another if that has all its words, and denies as it does."""
    facts = _lines(scene)
    words = {fact.id: stems(fact.english) for fact in facts}
    found: dict[str, str] = {}
    for fact in facts:
        for other in facts:
            is_within = other is not fact and words[fact.id] and words[fact.id] <= words[other.id]
            if is_within and other.text not in found and _is_alike(fact.english, other.english):
                found[fact.text] = f'repeats "{other.text}"'
        days = [
            (int(y), MONTHS.split("|").index(m.lower()) + 1, int(d)) for d, m, y in _DATE.findall(fact.text)
        ]
        if days and fact.time.timetuple()[:3] <= min(days) and max(days) < date.today().timetuple()[:3]:
            found[fact.text] = "was a plan for a day that is past."
    return found


def _is_alike(one: str, other: str) -> bool:
    cues = (wording.NEGATES, wording.PAST, wording.RELATION)
    return all(bool(cue.search(one)) == bool(cue.search(other)) for cue in cues)
