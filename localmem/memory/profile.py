"""What clients of the server know an agent by: ids that last, and the details that they gave it."""

import json
import re
import uuid
from datetime import datetime
from itertools import accumulate
from typing import Any

from localmem.errors import LocalmemError
from localmem.memory.database import timestamp
from localmem.memory.record import Record

IDS, DETAILS = "ids", "details"  # settings
MAX_DETAILS = 20_000  # characters
MAX_DEPTH = 32


class Profile:
    """Ids are made when they are first asked for. A copy of an agent's folder gets new ones."""

    def __init__(self, record: Record) -> None:
        self._record, self._name = record, record.database.path.parent.name

    @property
    def id(self) -> str:
        return str(self._ids()["id"])

    @property
    def first_seen(self) -> datetime:
        return datetime.fromisoformat(self._ids()["time"])

    def block_ids(self) -> dict[str, str]:
        """By label."""
        ids = self._ids()
        own = {label: uuid.uuid5(uuid.UUID(ids["id"]), label).bytes for label in self._record.blocks()}
        return {
            label: ids["blocks"].get(label) or str(uuid.UUID(bytes=own[label], version=4)) for label in own
        }

    def set_block_id(self, label: str, id: str) -> None:
        with self._record.transaction():
            ids = self._ids()
            self._record.set_setting(IDS, json.dumps(ids | {"blocks": ids["blocks"] | {label: id}}))

    @property
    def details(self) -> dict[str, Any]:
        return dict(json.loads(self._record.setting(DETAILS) or "{}"))

    def add_details(self, more: dict[str, Any]) -> None:
        with self._record.transaction():
            if not are_details(text := json.dumps(self.details | more, ensure_ascii=False)):
                raise LocalmemError(
                    f"Name, description, tags and metadata must be JSON of up to {MAX_DETAILS:,} characters, "
                    f"nested up to {MAX_DEPTH} deep."
                )
            self._record.set_setting(DETAILS, text)

    def _ids(self) -> dict[str, Any]:
        if not (ids := self._stored_ids()):
            with self._record.transaction():
                new = {"folder": self._name, "id": str(uuid.uuid4()), "time": timestamp(), "blocks": {}}
                self._record.set_setting(IDS, json.dumps(ids := self._stored_ids() or new))
        return ids

    def _stored_ids(self) -> dict[str, Any] | None:
        ids: dict[str, Any] = json.loads(self._record.setting(IDS) or "{}")
        return ids if ids.get("folder", "").casefold() == self._name.casefold() else None


def are_details(text: str) -> bool:
    try:
        details = json.loads(text, parse_constant=int) if len(text) <= MAX_DETAILS else None
    except ValueError, RecursionError:
        return False
    brackets = re.sub(r'"(?:[^"\\]|\\.)*+"|[^][{}"]+', "", text)
    if max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) > MAX_DEPTH:
        return False
    return isinstance(details, dict) and isinstance(details.get("tags", []), list)
