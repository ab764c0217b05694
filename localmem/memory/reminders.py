"""Reminders that have yet to be given. Each goes with the message that set it, if that is forgotten."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from localmem.memory.agents import RECORD_FILE, find_agent
from localmem.memory.database import Database, timestamp


@dataclass(frozen=True)
class Reminder:
    id: int
    due: datetime
    text: str
    message: int


def add_reminder(database: Database, text: str, due: datetime, message: int) -> None:
    database.run("INSERT INTO reminders (message, due, text) VALUES (?, ?, ?)", message, timestamp(due), text)


def remove_reminder(database: Database, reminder: Reminder) -> None:
    database.run("DELETE FROM reminders WHERE id = ?", reminder.id)


def waiting(database: Database) -> list[Reminder]:
    """The earliest first."""
    rows = database.run("SELECT id, due, text, message FROM reminders ORDER BY unixepoch(due), id")
    return [Reminder(id, datetime.fromisoformat(due), *rest) for id, due, *rest in rows]


def next_due(agent: str) -> datetime | None:
    with closing(Database(find_agent(agent) / RECORD_FILE)) as database:
        return next((reminder.due for reminder in waiting(database)), None)
