"""Setting, listing and cancelling reminders."""

import re
from datetime import datetime

from localmem.agent.dates.times import moment_of, time_phrases
from localmem.agent.tools.toolkit import STRING, Final, Lead, Scene, Toolkit, arguments, text
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool
from localmem.memory.reminders import Reminder, add_reminder, remove_reminder, waiting
from localmem.memory.words import stems

MAX_WAITING, MAX_TEXT = 100, 500
WHEN = "When shall I remind you?"
ONCE_ONLY = "I can only set reminders that come once. Tell me one time."

_ASKS = re.compile(
    r"\b(?:(?:remind|ping|nudge) me|(?:set|add|create|make)(?: me| up)? a reminder(?: for(?= \w))?)\b"
    r"(?!,? (?:again,? )?(?:wh(?:at|o|ere|en|ich|y)|how|if)\b)",
    re.I,
)
_IS_NO_REQUEST = re.compile(
    r"\b(?:not|n['’]?t|never|no need to|did you|you did|they|these|those|always|i) $", re.I
)
_REPEATS = re.compile(r"\b(?:every|each) \w+|\b(?:daily|weekly|hourly|monthly)\b(?= at|\W*$| to)", re.I)
_CANCELS = re.compile(r"\b(?:cancel|delete|remove|drop|clear)\b[^.?!]{0,60}\breminders?\b", re.I)
_LISTS = re.compile(r"\b(?:what|which|list|show|any)\b[^.?!]{0,20}\breminders\b", re.I)
_AROUND = re.compile(r"^\W*(?:(?:to|that|about|of)\b\s*)?|[\s,]*(?:please|thanks|thank you)?[\s.?!,]*$", re.I)
_MAX_REQUEST = 1000


class Reminders(Toolkit):
    has_answers = can_be_lent = False
    declared = (
        Tool(
            "set_reminder",
            "Set a reminder. `when` is like 'in 20 minutes', 'tomorrow at 9am' or '2030-01-31 17:30'.",
            arguments(text=STRING, when=STRING),
        ),
        Tool("list_reminders", "List the reminders that are waiting.", arguments()),
        Tool("cancel_reminder", "Cancel a reminder.", arguments(text=STRING)),
    )

    def gives_way_to(self, name: str) -> bool:
        return "remind" in name.casefold()

    def tools(self, scene: Scene) -> list[Tool]:
        texts = [reminder.text for reminder in _waiting(scene)]
        setting = arguments(text=text(1, MAX_TEXT), when=text(0, 100))
        # An agent that a reminder has woken sets no other, or it could keep itself running unattended.
        is_woken = next((m.role == "event" for m in scene.queue[::-1] if m.content == scene.request), False)
        return self._bound(
            scene,
            list_reminders=None,
            **({} if is_woken else {"set_reminder": setting.copy}),
            **({"cancel_reminder": arguments(text={"enum": texts}).copy} if texts else {}),
        )

    def lead(self, scene: Scene) -> Lead:
        request = scene.request
        if len(request) > _MAX_REQUEST:
            return Lead()
        if _CANCELS.search(request) and (meant := _meant(request, _waiting(scene))):
            return Lead([Call("cancel_reminder", {"text": reminder.text}) for reminder in meant])
        if _CANCELS.search(request) or _LISTS.search(request):
            return Lead([Call("list_reminders", {})])
        return Lead(
            [Call("set_reminder", given) for given in [_asked_for(request) or _answer(scene)] if given]
        )

    def set_reminder(self, scene: Scene, text: str, when: str) -> str:
        if not when.strip() or _REPEATS.search(when):
            return Final(ONCE_ONLY if when.strip() else WHEN)
        if len(_waiting(scene)) >= MAX_WAITING:
            raise LocalmemError(f"{MAX_WAITING} reminders are waiting already. Cancel some.")
        due = moment_of(when, datetime.now().astimezone())
        add_reminder(scene.memory.record.database, text, due, scene.source)
        return Final(f"I will remind you on {spelt(due)}: {text}")

    def list_reminders(self, scene: Scene) -> str:
        lines = [f"{spelt(reminder.due)}: {reminder.text}" for reminder in _waiting(scene)]
        return Final("\n".join(["Waiting:", *lines]) if lines else "No reminder is waiting.")

    def cancel_reminder(self, scene: Scene, text: str) -> str:
        for reminder in [reminder for reminder in _waiting(scene) if reminder.text == text][:1]:
            remove_reminder(scene.memory.record.database, reminder)
        return Final(f"Cancelled: {text}")


def spelt(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%A} {local.day} {local:%B %Y} at {local:%H:%M}"


def _waiting(scene: Scene) -> list[Reminder]:
    return waiting(scene.memory.record.database)


def _asked_for(request: str) -> dict[str, str] | None:
    """Of several times, the one beside "remind me" is the reminder's, and else the last."""
    if not (cue := _ASKS.search(request)) or _IS_NO_REQUEST.search(request, 0, cue.start()):
        return None
    sentence = re.split(r"[.!?]\s", request[: cue.start()])[-1]
    before, rest = request[: cue.start() - len(sentence)], request[cue.end() :].lstrip()
    phrases = time_phrases(rest)
    if repeats := _REPEATS.search(rest):
        phrases = [slice(*repeats.span())]
    if (earlier := time_phrases(sentence)) and not (phrases and phrases[0].start == 0):
        when = sentence[earlier[-1]]
    elif phrases:
        place = phrases[0] if phrases[0].start == 0 else phrases[-1]
        when, rest = rest[place], f"{rest[: place.start].rstrip()} {rest[place.stop :].lstrip()}"
    elif re.match(r"to |later|in \w+ \w+ to ", rest) or "reminder" in cue[0].casefold():
        when = ""
    else:
        return None  # as in "Remind me of my locker code"
    return {"text": (_AROUND.sub("", rest) or before.strip() or request)[:MAX_TEXT], "when": when[:100]}


def _answer(scene: Scene) -> dict[str, str] | None:
    """To the question of when."""
    match scene.queue[-4:]:
        case [called, result, *_] if result.content in (WHEN, ONCE_ONLY) and called.calls:
            for place in time_phrases(scene.request)[:1]:
                return {"text": called.calls[0]["arguments"]["text"], "when": scene.request[place]}
    return None


def _meant(request: str, reminders: list[Reminder]) -> list[Reminder]:
    """None, if it is unclear which."""
    named = stems(request) - stems("cancel delete remove drop clear reminder please last")
    if not named:
        return reminders if len(reminders) == 1 or re.search(r"\ball\b", request, re.I) else []
    fitting = [reminder for reminder in reminders if named & stems(reminder.text)]
    return fitting if len(fitting) == 1 else []
