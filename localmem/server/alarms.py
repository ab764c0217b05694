"""Which agents have a reminder that is due. Only a record that has changed is opened."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from localmem.errors import LocalmemError
from localmem.memory.agents import RECORD_FILE, find_agent
from localmem.memory.reminders import next_due


class Alarms:
    def __init__(self, agents: Callable[[], list[str]]) -> None:
        self._agents = agents
        self._known: dict[str, tuple[object, datetime | None]] = {}

    def due(self) -> list[str]:
        """The earliest first."""
        known, self._known = self._known, {}
        for name in self._agents():
            with suppress(LocalmemError, OSError):  # one damaged agent must not hold up the others
                files = [(find_agent(name) / f"{RECORD_FILE}{end}") for end in ("", "-wal")]
                state = [(s.st_mtime_ns, s.st_size) for s in (file.stat() for file in files if file.exists())]
                self._known[name] = (
                    known[name] if known.get(name, ((),))[0] == state else (state, next_due(name))
                )
        times = {name: due for name, (_, due) in self._known.items() if due and due <= datetime.now(UTC)}
        return sorted(times, key=times.__getitem__)
