"""What the user has named: ids, documents and folders, or else text."""

import os
import re
from dataclasses import dataclass, field
from pathlib import PurePath

from localmem.errors import LocalmemError
from localmem.memory.changes import quoted
from localmem.memory.database import storable
from localmem.memory.documents.shelf import Document
from localmem.memory.documents.versions import Version
from localmem.memory.forgetting.plan import Request
from localmem.memory.record import MAX_CHARACTERS, Record

# `search` prints "message:7", and `memory` prints "message 7" and "change 2".
_ID = re.compile(r"(message|note|fact|document|section|change)(?::| )([0-9]{1,18})")
_TABLES = {"fact": "notes"} | {kind: f"{kind}s" for kind in ("message", "note", "document", "section")}
_MOST_LISTED = 5
_AS_TEXT = "To forget it as text, add --text."


@dataclass
class Named:
    messages: set[int] = field(default_factory=set)
    notes: set[int] = field(default_factory=set)
    documents: set[int] = field(default_factory=set)
    sections: set[int] = field(default_factory=set)
    copies: frozenset[int] = frozenset()
    texts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def resolve(record: Record, request: Request) -> Named:
    named, shelf = Named(copies=request.copies), record.documents.all()
    for target in map(_checked, request.targets):
        if request.as_text:
            named.texts.append(target)
        elif imported := _imported(record, target):
            named.messages.add(imported)
            named.remarks.append(f"{target!r} was taken as an imported message's id. {_AS_TEXT}")
        elif match := _ID.fullmatch(target):
            _add_id(record, named, match[1], int(match[2]))
        elif documents := _documents(shelf, target):
            named.documents |= documents
            if re.fullmatch(r"[\w ]+", target):
                named.remarks.append(f"{target!r} was taken as a name. {_AS_TEXT}")
        else:
            named.texts.append(target)
    if len(named.texts) > 1 and all(len(text.split()) == 1 for text in named.texts):
        named.remarks.append("Each word was taken as a text of its own. To forget a phrase, quote it.")
    return named


def _checked(target: object) -> str:
    if not isinstance(target, str | PurePath) or not (text := storable(str(target).strip())):
        raise LocalmemError("Name what to forget: an id such as message:12, a document's path, or some text.")
    if len(text) > MAX_CHARACTERS:
        raise LocalmemError(f"Text to forget can have {MAX_CHARACTERS:,} characters. Give a part of it.")
    return text


def _add_id(record: Record, named: Named, kind: str, number: int) -> None:
    if kind == "change":
        added = {
            edit.fact for edit in record.changes.get(number).edits if edit.action in ("added", "restored")
        }
        if not added:
            raise LocalmemError(f"Change {number} added no fact. Give the text of the one to forget.")
        named.notes |= added
    elif record.database.run(f"SELECT 1 FROM {_TABLES[kind]} WHERE id = ?", number):
        getattr(named, _TABLES[kind]).add(number)
    else:
        raise LocalmemError(f"There is no {kind} {number}. `localmem search` shows ids.")


def _imported(record: Record, given_id: str) -> int | None:
    """The message that was imported with this id, which need not be unique, and may look like one of ours."""
    own = re.fullmatch(r"message:([0-9]{1,18})", given_id)
    rows = record.database.run(
        "SELECT id, substr(content, 1, 200) FROM messages WHERE given_id = ?1 "
        "OR id = ?2 AND given_id IS NULL AND EXISTS (SELECT 1 FROM messages WHERE given_id = ?1)",
        given_id,
        own and int(own[1]),
    )
    if len(rows) > 1:
        choices = [f"'message {id}' ({quoted(text)})" for id, text in rows]
        raise _ambiguous(f"{len(rows):,} messages have the id {given_id!r}", choices)
    return rows[0][0] if rows else None


def _documents(shelf: list[Document], target: str) -> set[int]:
    """By path, or by the name that citations use, or else by a part of such a name."""
    found = _at_path(shelf, target) if shelf else {}
    found |= {file.path: {file.id} for file in shelf if file.name.casefold() == target.casefold()}
    if len(found := found or _by_part_of_name(shelf, target)) > 1:
        raise _ambiguous(f"{len(found):,} documents or folders are called {target!r}", sorted(found))
    return next(iter(found.values()), set())


def _at_path(shelf: list[Document], target: str) -> dict[str, set[int]]:
    """The file or folder need not be there any more."""
    path = os.path.realpath(os.path.expanduser(target))
    folder = os.path.join(path, "")
    ids = {file.id for file in shelf if file.path == path or file.path.startswith(folder)}
    return {path: ids} if ids else {}


def _by_part_of_name(shelf: list[Document], target: str) -> dict[str, set[int]]:
    """Folders above the one that was ingested do not count, or the user's own name would mean them all."""
    wanted = PurePath(target.casefold()).parts
    found: dict[str, set[int]] = {}
    for file in (file for file in shelf if wanted and wanted[-1] in file.path.casefold()):
        path = PurePath(file.path)
        depth = len(PurePath(file.name).parts) + (not Version.parse(file.version).is_named)
        for place in reversed([path, *path.parents][:depth]):
            if PurePath(str(place).casefold()).parts[-len(wanted) :] == wanted:
                found.setdefault(str(place), set()).add(file.id)
                break
    return found


def _ambiguous(cause: str, choices: list[str]) -> LocalmemError:
    more = ", ..." * (len(choices) > _MOST_LISTED)
    return LocalmemError(f"{cause}. Name one: {', '.join(choices[:_MOST_LISTED])}{more}.")
