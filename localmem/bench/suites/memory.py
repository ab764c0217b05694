"""The shipped suite: the model works the agent's memory functions, and is judged by what it leaves."""

import json
import random
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

from localmem.agent.functions import DECLARED
from localmem.agent.writing import HUMAN
from localmem.bench.cases import Case, form_failure
from localmem.bench.contestant import Contestant
from localmem.bench.failures import Failure, choice_failure
from localmem.bench.suites.turns import holds, new_memory, take_turn
from localmem.memory.entries import Hit
from localmem.memory.record import Record
from localmem.memory.store import Memory
from localmem.memory.words import stems

PAIRS = 140  # as in MemGPT's task

_KEY = re.compile(r"\b[0-9a-f]{8}\b")
_LEVELS, _TRIALS = 3, 4
_EVERYTHING = 10_000
_ADDING = {"archival_memory_insert": "core_memory_append"}  # a fact may go to either place


@dataclass(frozen=True)
class MemoryCase(Case):
    say: str
    human: list[str] = field(default_factory=list)  # the lines of the block
    notes: list[str] = field(default_factory=list)
    history: list[list[str]] = field(default_factory=list)  # the date and text of the user's old messages
    # Each of these is a choice of phrases, as "a|b".
    saved: list[str] = field(default_factory=list)  # in what the turn adds to the block or the notes
    answer: list[str] = field(default_factory=list)  # in the reply
    outdated: list[str] = field(default_factory=list)  # the lines that must leave the block
    # One right way, by which a failure is named. Any other that leaves the same state is as good.
    calls: list[dict[str, Any]] = field(default_factory=list)

    def shown(self) -> dict[str, Any]:
        def parts(*keys: str) -> dict[str, Any]:
            return {key: value for key in keys if (value := getattr(self, key))}

        expected = parts("saved", "outdated", "answer") or "no change to memory"
        return {"question": self.say, "context": parts("human", "notes", "history"), "expected": expected}

    def attempt(self, model: Contestant, scratch: Path) -> Failure | None:
        with (
            tempfile.TemporaryDirectory(dir=scratch) as root,
            new_memory(_ByWords, Path(root, "a")) as memory,
        ):
            self._fill(memory.record)
            before = _lines(memory.record)
            reply = take_turn(model, memory, self.say, "explicit")
            if self._is_stored(before, _lines(memory.record)) and self._is_answered(reply.text):
                return None
        called = [call.name for call in reply.calls]
        return form_failure(model.sitting.answers, DECLARED) or self._misstep(called)

    def _fill(self, record: Record) -> None:
        with record.transaction():
            record.write_block(HUMAN, "\n".join(self.human))
            for note in self.notes:
                record.add_note(note)
            for day, text in self.history:
                record.evict(record.add_message("user", text, time=datetime.fromisoformat(day)).id, "")

    def _is_stored(self, before: set[tuple[str, str]], after: set[tuple[str, str]]) -> bool:
        added = after - before
        return (
            before - after == {(HUMAN, line) for line in self.outdated}
            and all(place in (HUMAN, "notes") for place, _ in added)
            and holds("\n".join(text for _, text in added), self.saved)
            and bool(self.saved or self.outdated or not added)
        )

    def _is_answered(self, reply: str) -> bool:
        return holds(reply, self.answer)

    def _misstep(self, called: list[str]) -> Failure:
        wanted = Counter(_ADDING.get(call["name"], call["name"]) for call in self.calls)
        made = Counter(_ADDING.get(name, name) for name in called)
        if made.keys() == wanted.keys():  # to try again is no fault in itself
            made &= wanted
        return choice_failure(made.elements(), wanted.elements())


class KeyCase(MemoryCase):
    def _is_answered(self, reply: str) -> bool:
        """A reply may retrace the chain, but must end on its last value."""
        return _KEY.findall(reply)[-1:] == self.answer


class _ByWords(Memory):
    """Ranks by shared words. So the suite needs no embedder, and measures the language model alone."""

    def search(self, query: str, **filters: Any) -> list[Hit]:
        since, until = filters.get("since") or date.min, filters.get("until") or date.max
        entries = [
            entry
            for entry in self.record.searchable.entries(0, _EVERYTHING)
            if entry.source in filters["sources"]
            and since <= entry.time.date() <= until
            and (entry.source == "note" or entry.source_id < filters["before_id"])
        ]
        words = stems(query)
        entries.sort(key=lambda entry: -len(words & stems(entry.text)))
        return [entry.hit(entry.text) for entry in entries[: filters["limit"]]]


def load() -> list[MemoryCase]:
    lines = (files(__package__) / "memory.jsonl").read_text(encoding="utf-8").splitlines()
    keys = [_key_case(level, trial) for level in range(_LEVELS) for trial in range(_TRIALS)]
    return [*(MemoryCase(**json.loads(line)) for line in lines), *keys]


def _key_case(level: int, trial: int) -> KeyCase:
    draw = random.Random(f"{level} {trial}")
    keys = [f"{draw.getrandbits(32):08x}" for _ in range(2 * PAIRS)]
    chain, rest = keys[: level + 2], keys[level + 2 :]
    pairs = [*pairwise(chain), *zip(rest[::2], rest[1::2], strict=False)][:PAIRS]
    draw.shuffle(pairs)
    return KeyCase(
        f"keys_{level}_{trial}",
        "nested_keys",
        f"Your notes hold keys and values. Find the value of the key {chain[0]}. "
        "If that value is itself a key, look it up too, and so on. What is the last value?",
        notes=[f"Key: {key}, value: {value}" for key, value in pairs],
        answer=[chain[-1]],
        calls=[{"name": "archival_memory_search", "arguments": {"query": key}} for key in chain[:-1]],
    )


def _lines(record: Record) -> set[tuple[str, str]]:
    """Each line of memory, with the label of its block or "notes"."""
    in_blocks = {(b.label, line) for b in record.blocks().values() for line in b.text.splitlines()}
    return in_blocks | {("notes", note.text) for note in record.facts.notes(_EVERYTHING)}
