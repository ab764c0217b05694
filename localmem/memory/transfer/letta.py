"""Makes agents of a Letta agent file. Its tools, prompts and models are only counted, and never run."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any

from localmem.errors import LocalmemError
from localmem.memory.agents import RECORD_FILE, drafted_agent, remove_agent
from localmem.memory.documents.decoding import with_line_feeds
from localmem.memory.documents.formats import read_string
from localmem.memory.documents.shelf import Document
from localmem.memory.importing import import_messages
from localmem.memory.record import DEFAULT_BLOCK_LIMIT, MAX_CHARACTERS, MAX_DESCRIPTION, Record
from localmem.memory.sharing.members import share_block
from localmem.memory.tags import MAX_TAG_CHARACTERS, MAX_TAGS
from localmem.memory.transfer.contents import Arrival, contents
from localmem.memory.transfer.letta_file import Agent, AgentFile, Block, read_agent_file
from localmem.memory.transfer.letta_messages import Note, Transcript

THREAD = "letta"

# Letta keeps only the text that it drew from a file, which for these is Markdown.
_MARKDOWN = (".md", ".markdown", ".pdf", ".docx")
_NO_ARCHIVE = (
    "Letta leaves archival memory out of its files. The notes are those that the file's messages saved."
)


def import_letta(place: str, item: Any, name: str | None) -> list[Arrival]:
    """With `name`, the file's first agent takes that, and the others have it before their own."""
    file = read_agent_file(place, item)
    arrivals: list[Arrival] = []
    holders: dict[tuple[str, str], list[Arrival]] = {}
    with ExitStack() as made:
        for agent, own_name in zip(file.agents, _names(file, name), strict=True):
            with drafted_agent(own_name) as folder, closing(Record(folder / RECORD_FILE)) as record:
                with _blamed_on(place), record.transaction():
                    conversion = _Conversion(file, agent, record)
                arrivals.append(conversion.arrival(own_name))
            made.callback(remove_agent, own_name)  # if a later one fails
            for held in conversion.labels.items():
                holders.setdefault(held, []).append(arrivals[-1])
        for (_, label), (first, *others) in holders.items():
            if others:
                names = [other.name for other in others]
                share_block(first.name, label, names)
                first.remarks.append(f"It shares the block {label!r} with {', '.join(names)}, as in Letta.")
        made.pop_all()
    return arrivals


class _Conversion:
    def __init__(self, file: AgentFile, agent: Agent, record: Record) -> None:
        self._file, self._agent, self._record = file, agent, record
        self._left_out: Counter[str] = Counter()
        self._remarks: list[str] = []
        self.labels: dict[str, str] = {}  # by the ids of the file's blocks
        transcript = Transcript(agent, self._left_out)
        self._add_blocks()
        self._add_messages(transcript)
        self._add_notes(transcript.notes)
        self._add_files()
        self._count_the_rest()

    def arrival(self, name: str) -> Arrival:
        return Arrival(name, contents(self._record.database.run), dict(+self._left_out), self._remarks)

    def _add_blocks(self) -> None:
        by_id = {block.id: block for block in self._file.blocks}
        for block in (*self._agent.core_memory, *self._agent.memory_blocks):
            self._add_block(block)
        for id in dict.fromkeys(self._agent.block_ids):
            if id not in by_id:
                raise LocalmemError(f"The block {id[:60]!r} is missing. Export the agent again.")
            self.labels[id] = self._add_block(by_id[id])

    def _add_block(self, block: Block) -> str:
        label = unique_name(plain_name(block.label, 36) or "block", self._record.blocks())
        if label != block.label:
            self._remarks.append(f"The block {block.label[:100]!r} is now {label!r}.")
        self._left_out["ends of long descriptions"] += len(block.description) > MAX_DESCRIPTION
        self._record.define_block(
            label,
            block.value,
            limit=min(max(block.limit or DEFAULT_BLOCK_LIMIT, len(block.value), 1), MAX_CHARACTERS),
            description=block.description[:MAX_DESCRIPTION],
            read_only=block.read_only,
        )
        return label

    def _add_messages(self, transcript: Transcript) -> None:
        account = import_messages(self._record, (turn | {"thread": THREAD} for turn in transcript.turns))
        self._left_out.update(account.skipped)
        if transcript.summary:
            self._record.evict(0, transcript.summary[:MAX_CHARACTERS])

    def _add_notes(self, saved: list[Note]) -> None:
        passages = self._agent.passages + tuple(
            passage for passage in self._file.passages if passage.agent_id in (None, self._agent.id)
        )
        ids = dict(self._record.database.run("SELECT given_id, id FROM messages"))
        for text, tags, source in (*saved, *(Note(passage.text, passage.tags) for passage in passages)):
            fitting = [
                tag for tag in tags if isinstance(tag, str) and 0 < len(tag.strip()) <= MAX_TAG_CHARACTERS
            ]
            self._left_out["tags"] += len(tags) - len(fitting[:MAX_TAGS])
            if text.strip():
                self._record.add_note(text, source=ids.get(source), tags=fitting[:MAX_TAGS])
        self._remarks += [] if passages else [_NO_ARCHIVE]

    def _add_files(self) -> None:
        attached = {attachment.file_id for attachment in self._agent.files_agents}
        sources, taken = set(self._agent.source_ids), set[str]()
        for file in self._file.files:
            if file.id not in attached and file.source_id not in sources:
                continue
            if not file.content.strip():
                self._left_out["files without their text"] += 1
                continue
            name = unique_name(
                re.sub(r"[^\w ./()+,&'-]", "_", file.file_name[-200:]).strip() or "file", taken
            )
            taken.add(name.casefold())
            is_markdown = PurePosixPath(name).suffix.lower() in _MARKDOWN
            read = read_string(with_line_feeds(file.content), "file.md" if is_markdown else "file.txt")
            # The path is not absolute, so that it is no file's, and no ingest drops the document.
            document = Document(f"{THREAD}:{name}", name, read.unit, "", datetime.now())
            self._record.documents.put(document, read.sections)

    def _count_the_rest(self) -> None:
        agent, file = self._agent, self._file
        self._left_out["system prompts"] = max(self._left_out["system prompts"], bool(agent.system))
        variables = agent.tool_exec_environment_variables or agent.secrets or ()
        self._left_out.update(
            {
                "tools": len(agent.tools) + len(agent.tool_ids),
                "tool rules": len(agent.tool_rules),
                "tool variables and secrets": len(variables),
                "MCP servers": len(file.mcp_servers),
                "skills": len(file.skills),
                "groups": len(file.groups),
            }
        )


def _names(file: AgentFile, first: str | None) -> list[str]:
    names = {} if first is None else {first.casefold(): first}
    for agent in file.agents[len(names) :]:
        name = unique_name(plain_name(f"{(first or '')[:20]} {agent.name}", 56) or THREAD, names)
        names[name.casefold()] = name
    return list(names.values())


def plain_name(text: str, length: int) -> str:
    """As a name or a label may be."""
    return re.sub(r"[^\w-]+", "-", text).lstrip("-_")[:length].rstrip("-")


def unique_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}-{number}" for number in count(len(taken) + 1))
    return next(new for new in chain([name], numbered) if new not in taken and new.casefold() not in taken)


@contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    try:
        yield
    except LocalmemError as error:
        raise LocalmemError(f"{place}: {error}") from error
