"""The rows of an export: for each table of the record, its columns and what each may hold."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, Strict, model_validator

from localmem.memory.documents.sections import Unit
from localmem.memory.entries import Role
from localmem.memory.erasing import ERASING
from localmem.memory.ledger import Author, State
from localmem.memory.lines import split
from localmem.memory.profile import IDS
from localmem.memory.record import MAX_CHARACTERS, MAX_DESCRIPTION
from localmem.memory.sharing.mirror import TOKEN_SETTING
from localmem.memory.tags import MAX_TAG_CHARACTERS, MAX_TAGS

# Raise it with any change here, and give a new column a default, so that older files still import.
VERSION = 2
MAX_CALLS = 1000  # of a message

# What the record has and an export leaves out, since it is rebuilt or means nothing in another home.
DERIVED_TABLES = ("searchable", "removals")
LOCAL_SETTINGS = (TOKEN_SETTING, ERASING, IDS)

# Stored as JSON text. In the file they are the values themselves.
JSON_COLUMNS = ("calls", "tags", "numbers", "facts", "splice")


def _with_offset(text: str) -> str:
    time = datetime.fromisoformat(text)
    if time.tzinfo is None or not datetime.min.year < time.year < datetime.max.year:
        raise ValueError("a time needs its UTC offset, and a year from 2 to 9998")
    return text


Count = Annotated[int, Field(ge=0, le=2**53)]
Id = Annotated[Count, Field(ge=1)]
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Time = Annotated[str, Field(max_length=50), AfterValidator(_with_offset)]
Label = Annotated[str, Field(max_length=40)]
Tags = Annotated[list[Annotated[str, Field(max_length=MAX_TAG_CHARACTERS)]], Field(max_length=MAX_TAGS)]
# Failing fast, or a list of millions of wrong items would make millions of errors.
Lines = Annotated[list[Annotated[tuple[Text, Id | None], Strict(False)]], Field(fail_fast=True)]


class Row(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _has_no_other_keys(cls, given: object) -> object:
        # Pydantic's own check makes an error for each such key, and a line can have millions.
        known = cls.model_fields
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"the key {key[:40]!r} is unknown")
        return given


class Call(Row):
    name: Text
    arguments: dict[str, JsonValue]


class Message(Row):
    id: Id
    role: Role
    time: Time
    name: Text | None
    calls: Annotated[list[Call], Field(max_length=MAX_CALLS, fail_fast=True)]
    thread: Text | None
    key: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None
    given_id: Text | None
    tags: Tags
    content: Text


class Note(Row):
    id: Id
    time: Time
    source: Count | None
    tags: Tags
    state: State
    label: Label | None
    topic: Text
    successor: Id | None
    ended: Time | None
    text: Text
    gloss: Text


class Block(Row):
    id: Id
    label: Label
    size_limit: Id
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION)]
    read_only: Annotated[int, Field(ge=0, le=1)]
    text: Text
    facts: Annotated[list[Id | None], Field(fail_fast=True)]

    @model_validator(mode="after")
    def _has_a_fact_for_each_line(self) -> Self:
        if [bool(line.strip()) for line in split(self.text)] != [bool(fact) for fact in self.facts]:
            raise ValueError("it needs a fact for each line, and null for each blank one")
        return self


class Change(Row):
    id: Id
    time: Time
    author: Author
    source: Count | None
    undoes: Id | None
    undone_by: Id | None


class Move(Row):
    change: Id
    note: Id
    was_state: State
    was_label: Label | None
    was_successor: Id | None
    was_ended: Time | None
    state: State
    label: Label | None
    successor: Id | None
    ended: Time | None


class Stretch(Row):
    start: Count
    anchor: Id | None
    old: Lines
    new: Lines


class Splice(Row):
    id: Id
    change: Id
    label: Label
    splice: Stretch


class Summary(Row):
    id: Id
    through_id: Count
    time: Time
    text: Text


class Document(Row):
    id: Id
    path: Text
    name: Text
    unit: Unit
    version: Text
    time: Time


class Section(Row):
    id: Id
    document: Id
    ordinal: Count
    heading: Text
    numbers: Annotated[list[Count], Field(fail_fast=True)]
    text: Text

    @model_validator(mode="after")
    def _has_a_number_for_each_line(self) -> Self:
        if len(self.numbers) != self.text.count("\n") + 1:
            raise ValueError("it needs a number for each line")
        return self


class Use(Row):
    message: Id
    document: Id


class Reminder(Row):
    id: Id
    message: Id
    due: Time
    text: Text


class Setting(Row):
    key: Text
    value: Text


class Counter(Row):
    """The highest id that a table has ever given, which a forgotten row's successor must not get again."""

    name: Literal["messages", "notes", "changes", "documents", "sections"]
    seq: Count


COUNTERS = "counters"

# In the order of the file, where a row follows those that it belongs to.
TABLES: dict[str, type[Row]] = {
    "messages": Message,
    "notes": Note,
    "blocks": Block,
    "changes": Change,
    "moves": Move,
    "splices": Splice,
    "summaries": Summary,
    "documents": Document,
    "sections": Section,
    "uses": Use,
    "reminders": Reminder,
    "settings": Setting,
    COUNTERS: Counter,
}
