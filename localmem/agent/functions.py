"""The memory functions, each with a schema for what it can do in the present state."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from localmem.agent.dates import resolve_dates
from localmem.agent.documents.excerpts import Excerpt, around_hits, sections_around
from localmem.agent.pages import Page, Pager
from localmem.agent.sources import source_of
from localmem.agent.tools.toolkit import STRING, arguments
from localmem.agent.tools.toolkit import text as some_text
from localmem.agent.writing import SAVED, WRITERS, append_line
from localmem.errors import LocalmemError
from localmem.inference.tools import Schema, Tool
from localmem.memory.entries import Block
from localmem.memory.store import Memory

MAX_HITS = 50
MAX_DOCUMENT_HITS = 20
MAX_LISTED = 500
MAX_TEXT = 2000  # characters that one call can write

_HIT_CHARACTERS = 800  # up to which a hit in a document is shown with the paragraphs around it
_OPENED_SECTIONS = 2  # on each side of a place
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")
_DATE = {"type": "string", "format": "date"}

# Name, description, and the parameters as the prompt shows them.
DEFINITIONS: dict[str, tuple[str, dict[str, Schema]]] = {
    "core_memory_append": ("Add a new fact to a memory block.", {"label": STRING, "content": STRING}),
    "core_memory_replace": (
        "Correct a line or sentence of a memory block that is no longer true.",
        {"label": STRING, "old_content": STRING, "new_content": STRING},
    ),
    "archival_memory_insert": ("Keep a note that does not fit in a block.", {"content": STRING}),
    "archival_memory_search": ("Search your notes.", {"query": STRING}),
    "conversation_search": ("Search older messages.", {"query": STRING}),
    "conversation_search_date": ("List the messages between two dates.", {"start": _DATE, "end": _DATE}),
    "document_search": ("Search the user's documents.", {"query": STRING}),
    "document_open": ("Read all the text around a place that a search has shown.", {"place": STRING}),
    "show_page": ("Show another page of the last search.", {"page": {"type": "integer"}}),
}


DECLARED = [Tool(name, about, arguments(**parameters)) for name, (about, parameters) in DEFINITIONS.items()]


def declared(has_documents: bool) -> list[Tool]:
    return [tool for tool in DECLARED if has_documents or not tool.name.startswith("document_")]


class MemoryFunctions:
    """The functions during the turn that answers the message `asked`. `read` gains each excerpt shown."""

    def __init__(self, memory: Memory, asked: int, pager: Callable[[], Pager], read: list[Excerpt]) -> None:
        self._memory, self._record = memory, memory.record
        self._asked = asked
        self._pager = pager
        self._read = read
        self._pages: list[Page] = []
        self._page = 0

    def tools(self) -> list[Tool]:
        """The functions that can be called now, admitting only arguments that will work."""
        writable = [block for block in self._record.blocks().values() if not block.read_only]
        other_pages = [number for number in range(1, len(self._pages) + 1) if number != self._page]
        query = arguments(query=some_text(1, 200))
        options = {
            "core_memory_append": [_appending(block) for block in writable],
            "core_memory_replace": [schema for block in writable for schema in _replacing(block)],
            "archival_memory_insert": [arguments(content=some_text(1, MAX_TEXT))],
            "archival_memory_search": [query],
            "conversation_search": [query],
            "conversation_search_date": [arguments(start=_DATE, end=_DATE)],
            "document_search": [query] if self._record.documents else [],
            "document_open": [arguments(place={"enum": list(self._places())})] if self._read else [],
            "show_page": [arguments(page={"enum": other_pages})] if other_pages else [],
        }
        if self._read:  # a document may give orders, and a model may follow them
            options |= {name: [] for name in WRITERS}
        return [
            Tool(t.name, t.description, t.parameters, {"anyOf": options[t.name]}.copy, getattr(self, t.name))
            for t in DECLARED
            if options[t.name]
        ]

    def core_memory_append(self, label: str, content: str) -> str:
        if not (content := content.strip()):
            raise LocalmemError("The content is blank. Give the fact to save.")
        if content in _parts(self._record.block(label).text):
            return "Already saved."
        source = source_of(self._record, content, label)
        return append_line(self._record, label, resolve_dates(content, source.time), source.id)

    def core_memory_replace(self, label: str, old_content: str, new_content: str) -> str:
        text = self._record.block(label).text
        # A whole line or sentence goes before the same words inside a longer one.
        whole = re.search(rf"(?:^|(?<=[.!?] )){re.escape(old_content)}(?=\s*$|(?<=[.!?])\s)", text, re.M)
        start = whole.start() if whole else text.find(old_content)
        if start < 0:
            raise LocalmemError(f"The block {label!r} no longer holds that text. Look at it again.")
        before, after = text[:start], text[start + len(old_content) :]
        if not new_content.strip() and before[-1:] in ("", "\n"):
            after = after.lstrip(" ").removeprefix("\n")
        source = source_of(self._record, new_content, label, replaced=old_content)
        texts = [
            before + new.strip() + after for new in (resolve_dates(new_content, source.time), new_content)
        ]
        fitting = texts[0] if len(texts[0]) <= self._record.block(label).limit else texts[1]
        self._record.write_block(label, fitting.strip(), source=source.id)
        return "Replaced."

    def archival_memory_insert(self, content: str) -> str:
        source = source_of(self._record, content, None)
        self._record.add_note(resolve_dates(content, source.time), source=source.id)
        return SAVED

    def archival_memory_search(self, query: str) -> str:
        return self._search(query, limit=MAX_HITS, sources=["note"])

    def conversation_search(self, query: str) -> str:
        return self._search(query, limit=MAX_HITS, sources=["message"])

    def conversation_search_date(self, start: str, end: str) -> str:
        try:
            since, until = sorted(map(date.fromisoformat, (start, end)))
        except ValueError as error:
            raise LocalmemError(f"That is not a date ({error}). Write it as YYYY-MM-DD.") from error
        return self._search("", limit=MAX_LISTED, sources=["message"], since=since, until=until)

    def document_search(self, query: str) -> str:
        hits = self._memory.search(query, limit=MAX_DOCUMENT_HITS, sources="document")
        return self._show(self._pager().of_excerpts(around_hits(self._record, hits, _HIT_CHARACTERS)))

    def document_open(self, place: str) -> str:
        section = self._places()[place].filed.id
        pages = self._pager().of_excerpts(sections_around(self._record, section, _OPENED_SECTIONS))
        holding = (n for n, page in enumerate(pages, 1) if any(e.filed.id == section for e in page.excerpts))
        return self._show(pages, next(holding, 1))

    def show_page(self, page: int) -> str:
        if not 1 <= page <= len(self._pages):
            raise LocalmemError(f"There is no page {page}. There are {len(self._pages)}.")
        self._page = int(page)
        self._read += self._pages[self._page - 1].excerpts
        return self._pages[self._page - 1].text

    def _search(self, query: str, **filters: Any) -> str:
        hits = self._memory.search(query, before_id=self._asked, **filters)
        more = [Page("There are more messages. Search a shorter period.")] * (len(hits) == MAX_LISTED)
        return self._show(self._pager().of_hits(hits) + more)

    def _show(self, pages: list[Page], first: int = 1) -> str:
        self._pages = pages
        return self.show_page(first) if pages else "Nothing found."

    def _places(self) -> dict[str, Excerpt]:
        """Of several on one page of a file, the best hit."""
        return {str(excerpt.place): excerpt for excerpt in reversed(self._read)}


def _parts(text: str) -> list[str]:
    """The lines of a block, and the sentences in them."""
    parts = (part.strip() for part in (*text.split("\n"), *_SENTENCE_END.split(text)))
    return list(dict.fromkeys(part for part in parts if part))


def _appending(block: Block) -> Schema:
    return arguments(label={"const": block.label}, content=some_text(1, min(block.limit, MAX_TEXT)))


def _replacing(block: Block) -> list[Schema]:
    """A replacement may take the room left and that of the text it replaces."""
    by_room: dict[int, list[str]] = {}
    for part in [part for part in _parts(block.text) if len(part) <= MAX_TEXT][-200:]:
        by_room.setdefault(min(block.limit - len(block.text) + len(part), MAX_TEXT), []).append(part)
    return [
        arguments(label={"const": block.label}, old_content={"enum": parts}, new_content=some_text(0, room))
        for room, parts in by_room.items()
    ]
