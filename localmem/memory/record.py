"""The record: everything an agent was told, said and noted. The search index is derived from it."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from localmem.errors import LocalmemError, suggest
from localmem.memory.changes import Changes
from localmem.memory.database import MAX_INTEGER, Database, storable, timestamp
from localmem.memory.documents.shelf import Shelf
from localmem.memory.entries import Block, Message, Role
from localmem.memory.facts import Facts, read_only_error
from localmem.memory.ledger import Author, Ledger
from localmem.memory.searchable import Searchable
from localmem.memory.sharing.mirror import Mirror
from localmem.memory.tags import check_tags

MAX_CHARACTERS = 1_000_000
DEFAULT_BLOCK_LIMIT = 1000
MAX_DESCRIPTION = 500
REVIEWED = "reviewed"  # the setting that holds the last message which guided memory has read

_MESSAGE_COLUMNS = "id, role, content, time, name, calls"
_LAST_EVICTED = "coalesce((SELECT through_id FROM summaries ORDER BY id DESC LIMIT 1), 0)"


class Record:
    """One agent's SQLite file. Outside `transaction`, each write is durable when it returns."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self._run = self.database.run
        self.searchable = Searchable(self.database)
        self.facts = Facts(self.database)
        self.changes = Changes(self.database)
        self.documents = Shelf(self.database)
        self.sharing = Mirror(self.database)
        self._ledger = Ledger(self.database)

    def transaction(self) -> AbstractContextManager[None]:
        """Makes the writes inside it one: all are stored, or none. Transactions nest."""
        return self.database.transaction()

    def close(self) -> None:
        self.sharing.close()
        self.database.close()

    def add_message(
        self,
        role: Role,
        content: str,
        *,
        name: str | None = None,
        calls: Iterable[dict[str, Any]] = (),
        time: datetime | None = None,
    ) -> Message:
        """Appends to the queue, and returns the message as stored. A naive `time` is local time."""
        if role not in get_args(Role):
            raise LocalmemError(f"A message cannot have the role {role!r}. {suggest(role, get_args(Role))}")
        _check_size("message", content)
        with self.transaction():
            [row] = self._run(
                "INSERT INTO messages (role, content, time, name, calls) VALUES (?, ?, ?, ?, ?) "
                f"RETURNING {_MESSAGE_COLUMNS}",
                role,
                content,
                timestamp(time),
                name,
                json.dumps(list(calls), ensure_ascii=False),
            )
            message = _message(row)
            # Function results quote memory, so indexing them would have searches find earlier searches.
            if role in ("user", "assistant") and content.strip():
                self._run("INSERT INTO searchable (message) VALUES (?)", message.id)
        return message

    def message(self, id: int) -> Message:
        if rows := self._run(f"SELECT {_MESSAGE_COLUMNS} FROM messages WHERE id = ?", id):
            return _message(rows[0])
        raise LocalmemError(f"There is no message {id}.")

    def is_chat(self, id: int) -> bool:
        """Whether the message was said to this agent, and not imported."""
        return bool(self._run("SELECT 1 FROM messages WHERE id = ? AND thread IS NULL", id))

    def chat_messages(self, after_id: int, role: Role | None = None) -> list[Message]:
        """The messages past an id, evicted or not, oldest first. Imported ones are no part of the chat."""
        rows = self._run(
            f"SELECT {_MESSAGE_COLUMNS} FROM messages INDEXED BY chat_messages "
            "WHERE thread IS NULL AND id > ? AND role = coalesce(?, role) ORDER BY id",
            after_id,
            role,
        )
        return [_message(row) for row in rows]

    def history(
        self, *, above: int = 0, below: int = MAX_INTEGER, limit: int = -1, newest_first: bool = True
    ) -> list[Message]:
        """Between two ids, all that was said, called or imported. Events are left out."""
        rows = self._run(
            f"SELECT {_MESSAGE_COLUMNS} FROM messages WHERE id > ? AND id < ? AND role != 'event' "
            f"ORDER BY id {'DESC' if newest_first else ''} LIMIT ?",
            above,
            below,
            limit,
        )
        return [_message(row) for row in rows]

    @property
    def last_message_id(self) -> int:
        """The highest that was ever given out."""
        return int(
            self._run("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'messages'")[0][0]
        )

    def queue(self) -> list[Message]:
        """The messages that have not been evicted, oldest first."""
        return self.chat_messages(self.evicted_through)

    @property
    def summary(self) -> str:
        """What stands in for the evicted messages."""
        rows = self._run("SELECT text FROM summaries ORDER BY id DESC LIMIT 1")
        return rows[0][0] if rows else ""

    @property
    def evicted_through(self) -> int:
        """The id up to which messages have been evicted, or 0."""
        return int(self._run(f"SELECT {_LAST_EVICTED}")[0][0])

    def evict(self, through_id: int, summary: str) -> None:
        """Takes the messages up to `through_id` off the queue for good. They stay stored and searchable."""
        with self.transaction():
            [(evicted, last)] = self._run(
                f"SELECT {_LAST_EVICTED}, coalesce(max(id), 0) FROM messages WHERE thread IS NULL"
            )
            self._run(
                "INSERT INTO summaries (through_id, time, text) VALUES (?, ?, ?)",
                max(evicted, min(through_id, last)),
                timestamp(),
                summary,
            )

    def blocks(self) -> dict[str, Block]:
        """The blocks by label, in the order they were made."""
        self.sharing.catch_up()
        return self._ledger.blocks()

    def block(self, label: str) -> Block:
        blocks = self.blocks()
        if label not in blocks:
            raise LocalmemError(f"There is no block {label!r}. {suggest(label, blocks)}")
        return blocks[label]

    def write_block(self, label: str, text: str, *, source: int | None = None) -> Block:
        """Gives a block a new text, as the agent does: within its limit, and unless it is read-only."""
        with self.transaction():
            block = self.block(label)
            if block.read_only:
                raise read_only_error(label)
            return self._save_block(replace(block, text=text), "agent", source)

    def define_block(
        self,
        label: str,
        text: str | None = None,
        *,
        limit: int | None = None,
        description: str | None = None,
        read_only: bool | None = None,
    ) -> Block:
        """Makes or changes a block, as its owner does: even a read-only one. What is None stays as it is."""
        given: dict[str, Any] = {
            "text": text,
            "limit": limit,
            "description": description,
            "read_only": read_only,
        }
        with self.transaction():
            old = self.blocks().get(label) or Block(label, "", DEFAULT_BLOCK_LIMIT)
            new = replace(old, **{field: value for field, value in given.items() if value is not None})
            return self._save_block(new, "user", None)

    def remove_block(self, label: str) -> None:
        """Its facts are withdrawn. If it was shared, the others keep it."""
        with self.transaction():
            self.block(label)
            self.sharing.leave(label)
        with self.transaction():  # apart, or the emptying would reach the others
            self.define_block(label, "", description="")
            self._ledger.set_removed(label, True)

    def add_note(
        self,
        text: str,
        *,
        source: int | None = None,
        tags: str | Sequence[str] = (),
        by: Author = "agent",
    ) -> int:
        """Adds to archival memory, and returns the note's id. `source` is the message it came from.

        A repeat of a note that is there adds only the tags that it lacks, and returns that note's id.
        """
        _check_size("note", text)
        if not text.strip():
            raise LocalmemError("A note cannot be empty. Give the text to remember.")
        return self.facts.add_note(text, by, source, check_tags(tags))

    def setting(self, key: str) -> str | None:
        rows = self._run("SELECT value FROM settings WHERE key = ?", key)
        return rows[0][0] if rows else None

    def set_setting(self, key: str, value: str) -> None:
        self._run("INSERT OR REPLACE INTO settings (key, value) VALUES (?, ?)", key, value)

    def _save_block(self, block: Block, by: Author, source: int | None) -> Block:
        check_block(block)
        self._ledger.configure(block)
        self.facts.rewrite(block.label, storable(block.text), by, source)
        return self.block(block.label)


def check_block(block: Block) -> None:
    if not re.fullmatch(r"\w[\w-]{0,39}", block.label):
        raise LocalmemError(f"{block.label!r} cannot be a label. Use up to 40 letters, digits, '_' and '-'.")
    if not 1 <= block.limit <= MAX_CHARACTERS:
        raise LocalmemError(f"A block's limit must be from 1 to {MAX_CHARACTERS:,} characters.")
    if len(block.description) > MAX_DESCRIPTION:
        raise LocalmemError(f"A block's description can have {MAX_DESCRIPTION} characters. Shorten it.")
    if len(block.text) > block.limit:
        raise LocalmemError(
            f"The block {block.label!r} holds {block.limit:,} characters, and this text has "
            f"{len(block.text):,}. Shorten it."
        )


def _check_size(kind: str, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise LocalmemError(
            f"A {kind} can have {MAX_CHARACTERS:,} characters, and this one has {len(text):,}. "
            "Send it in parts."
        )


def _message(row: tuple[Any, ...]) -> Message:
    id, role, content, time, name, calls = row
    return Message(id, role, content, datetime.fromisoformat(time), name, tuple(json.loads(calls)))
