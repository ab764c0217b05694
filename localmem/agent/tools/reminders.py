"""Setting, listing and cancelling reminders."""

from datetime import datetime

from localmem.agent.dates.times import moment_of
from localmem.agent.tools.reminder_requests import REPEATS, answered_time, asked_for, asks_for_list, to_cancel
from localmem.agent.tools.toolkit import STRING, Final, Lead, Scene, Toolkit, arguments, text
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool
from localmem.memory.reminders import Reminder, add_reminder, remove_reminder, waiting

MAX_WAITING, MAX_TEXT = 100, 500
WHEN = "When shall I remind you?"
ONCE_ONLY = "I can only set reminders that come once. Tell me one time."

_SET = "I will remind you on"
_MAX_REQUEST = 1000


class Reminders(Toolkit):
    has_answers = can_be_lent = has_long_results = False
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
        if len(scene.request) > _MAX_REQUEST:
            return Lead()
        request = " ".join(scene.request.split())
        if given := asked_for(request) or _answer(scene, request):
            return Lead(
                [Call("set_reminder", {"text": given["text"][:MAX_TEXT], "when": given["when"][:100]})]
            )
        if meant := to_cancel(request, _waiting(scene)):
            return Lead([Call("cancel_reminder", {"text": reminder.text}) for reminder in meant])
        return Lead([Call("list_reminders", {})] * (meant is not None or asks_for_list(request)))

    def set_reminder(self, scene: Scene, text: str, when: str) -> str:
        if not when.strip() or REPEATS.search(when):
            return Final(ONCE_ONLY if when.strip() else WHEN)
        if len(_waiting(scene)) >= MAX_WAITING:
            raise LocalmemError(f"{MAX_WAITING} reminders are waiting already. Cancel some.")
        due = moment_of(when, datetime.now().astimezone())
        # A message that is answered again would set it twice.
        database = scene.memory.record.database
        in_view = {message.id for message in scene.queue}
        for one in _waiting(scene):
            is_set_aside = one.message > scene.asked and one.message not in in_view
            if is_set_aside or (one.text, spelt(one.due)) == (text, spelt(due)):
                remove_reminder(database, one)
        add_reminder(database, text, due, scene.source)
        return Final(f"{_SET} {spelt(due)}: {text}")

    def list_reminders(self, scene: Scene) -> str:
        lines = [f"{spelt(reminder.due)}: {reminder.text}" for reminder in _waiting(scene)]
        return Final("\n".join(["Waiting:", *lines]) if lines else "No reminder is waiting.")

    def cancel_reminder(self, scene: Scene, text: str) -> str:
        if not (reminder := next((one for one in _waiting(scene) if one.text == text), None)):
            raise LocalmemError("That reminder is no longer waiting. List the reminders.")
        remove_reminder(scene.memory.record.database, reminder)
        return Final(f"Cancelled, for {spelt(reminder.due)}: {text}")


def spelt(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%A} {local.day} {local:%B %Y} at {local:%H:%M}"


def _waiting(scene: Scene) -> list[Reminder]:
    return waiting(scene.memory.record.database)


def _answer(scene: Scene, request: str) -> dict[str, str] | None:
    """A time for the reminder that has just not been set."""
    match scene.queue[-4:]:
        case [called, result, _, _] if result.name == "set_reminder" and not result.content.startswith(_SET):
            if called.calls and (when := answered_time(request)):
                return {"text": called.calls[0]["arguments"].get("text", request), "when": when}
    return None
