"""The functions that the skill of tidying memory works with."""

import re
from datetime import date

from localmem.agent.dates.words import MONTHS
from localmem.agent.tools.toolkit import STRING, Final, Lead, Scene, Toolkit, arguments
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool
from localmem.memory.facts import Fact

_MAX_LINES = 300
_DATE = re.compile(rf"\((\d\d?) ({MONTHS}) (\d{{4}})\)", re.I)  # as it is written beside "tomorrow"
# Of other things that have a date, such as a birthday or a new job, something is still true afterwards.
_PASSES = re.compile(
    r"\b(?:appointment|meeting|interview|exam|flight|lunch|dinner|concert|lesson|check-?up|haircut"
    r"|(?:see|seeing|to|at) the (?:dentist|doctor|vet))\b",
    re.I,
)
_SAYS_MORE = re.compile(r"[,;]|[.!?] |\b(?:and|but|because|so|as|since|for|who|which|from|start\w*)\b", re.I)
_REVIEWS = re.compile(r"\W*review (?:the |my |your )?memory\W*", re.I)
_ARCHIVES = re.compile(r"\W*archive (?:each|every|the|those) lines?\b.*", re.I)


class Tidying(Toolkit):
    has_answers = can_be_lent = False
    declared = (
        Tool("review_memory", "List the lines of memory that repeat others or are past.", arguments()),
        Tool("archive_line", "Move a line from its block to the notes.", arguments(line=STRING)),
    )

    def tools(self, scene: Scene) -> list[Tool]:
        def archiving() -> dict[str, object]:
            return arguments(line={"enum": [fact.text for fact in _untidy(scene)]})

        later = {"archive_line": archiving} if _is_reviewed(scene) else {}
        return self._bound(scene, review_memory=None, **later)

    def lead(self, scene: Scene) -> Lead:
        if _ARCHIVES.fullmatch(scene.request) and _is_reviewed(scene):
            calls = [Call("archive_line", {"line": fact.text}) for fact in _untidy(scene)]
            return Lead(calls, otherwise="" if calls else "I have moved nothing.")
        return Lead([Call("review_memory", {})] * bool(_REVIEWS.fullmatch(scene.request)))

    def review_memory(self, scene: Scene) -> str:
        found = [f'"{fact.text}" {reason}' for fact, reason in _untidy(scene).items()]
        return Final("\n".join(found) or "No line of memory repeats another, or is past.")

    def archive_line(self, scene: Scene, line: str) -> str:
        if not (fact := next((fact for fact in _untidy(scene) if fact.text == line), None)):
            raise LocalmemError("The review does not name that line. Review the memory again.")
        scene.memory.record.facts.spill(fact.id, source=scene.source)
        return Final(f"Moved to the notes: {line}")


def _is_reviewed(scene: Scene) -> bool:
    asked = scene.asked
    return any(message.name == "review_memory" for message in scene.queue if message.id > asked)


def _lines(scene: Scene) -> list[Fact]:
    """Who the agent is, and what it shares with others, are not for it to tidy."""
    record = scene.memory.record
    kept = {"persona", *record.sharing.partners()}
    labels = [label for label, block in record.blocks().items() if not (block.read_only or label in kept)]
    return [fact for label in labels for fact in record.facts.current(label)][-_MAX_LINES:]


def _untidy(scene: Scene) -> dict[Fact, str]:
    """Lines, each with its reason."""
    facts = _lines(scene)
    found = {fact: "was a plan for a day that is past." for fact in facts if _is_past(fact)}
    said = [(fact, _plain(fact.text)) for fact in facts if fact not in found]
    for fact, words in said:
        # To share words is not enough: "Ann owes Bob" has all those of "Bob owes Ann".
        starts = (f"{words} and ", f"{words}, and ", f"{words}. ", f"{words}; ")
        for other, whole in said:
            is_within = whole == words or whole.startswith(starts)
            if is_within and other is not fact and other.label == fact.label and other not in found:
                found[fact] = f'repeats "{other.text}"'
    return found


def _plain(line: str) -> str:
    line = re.sub(r"\bi['’]m\b", "i am", line.casefold())
    return " ".join(line.removeprefix("- ").split()).rstrip(".!")


def _is_past(fact: Fact) -> bool:
    months = MONTHS.split("|")
    days = [(int(y), months.index(m.lower()) + 1, int(d)) for d, m, y in _DATE.findall(fact.text)]
    if not (days and _PASSES.search(fact.text)) or _SAYS_MORE.search(fact.text):
        return False
    return fact.time.timetuple()[:3] < min(days) and max(days) < date.today().timetuple()[:3]
