"""From what the user named to the facts and messages that hold it or were derived from it."""

import json
from collections import defaultdict
from collections.abc import Iterable

from localmem.memory.forgetting.likeness import Gist, Phrases, as_said, folded, is_distinctive, words_of
from localmem.memory.forgetting.plan import Item
from localmem.memory.forgetting.rows import Noted, Rows, Said
from localmem.memory.forgetting.targets import Named
from localmem.memory.record import Record
from localmem.memory.words import stems

NAMED = "named"
HOLDS = "holds the text"
REPEATS = "repeats it"
RESEMBLES = "resembles it"


class Trace:
    """`messages` and `notes` are what goes, by id. What the user wrote goes only if it states the same.

    What the agent wrote goes on a likeness too, since it has had no other source for it.
    """

    def __init__(self, record: Record, named: Named) -> None:
        self._record, self._rows, self._named = record, Rows(record.database), named
        self.messages: dict[int, Item] = {}
        self.notes: dict[int, Item] = {}
        self._similar: list[Item] = []
        self._threads: set[str | None] = {None}  # the chat, and the imported threads that lose a message
        self._asked = Phrases(named.texts)
        self._is_dated = not named.sections  # whether all that goes came in with a message

        verbatim, meant = self._take_named()
        self.phrases = Phrases([*named.texts, *verbatim])
        self.gist = Gist([*named.texts, *meant])
        self._take_holders()
        self._take_facts_of_messages(meant)
        self._since = min(self.messages, default=0) if self._is_dated else 0
        self._cited = self._uses()
        self._quotable = Gist(said.text for said in self._rows.messages(self.messages) if said.role == "user")
        self._take_echoes()
        self._take_rests_of_turns()
        going = {item.id for item in (*self.notes.values(), *self.messages.values())}
        self.staying = [item for item in self._similar if item.id not in going]

    def _take_named(self) -> tuple[list[str], list[str]]:
        """Returns the texts of which no copy may stay, and those that the agent may have reworded."""
        verbatim, meant = [], []
        for said in self._rows.messages(self._named.messages):
            self._take_message(said, NAMED)
            verbatim += [said.text] * is_distinctive(said.text)
            meant.append(said.text)
        for said in self._rows.messages(self._uses(self._named.documents)):
            self._take_message(said, "was written from the document")
            meant += [said.text] * (said.role == "assistant" and not said.has_calls)
        meant += [text for *_, text in self._rows.sections(self._named.sections)]
        reasons = {
            fact.id: _came_from(fact.source) for fact in self._record.facts.from_messages(self.messages)
        }
        reasons |= dict.fromkeys(self._named.copies, "is a shared line that goes")
        reasons |= dict.fromkeys(self._named.notes, NAMED)
        for fact in self._rows.facts(reasons):
            self._take_fact(fact, reasons[fact.id])
            wordings = [as_said(text) for text in (fact.text, fact.gloss) if stems(text)]
            verbatim += wordings
            meant += wordings
        return verbatim, meant

    def _take_holders(self) -> None:
        if not self.phrases:
            return
        # Each line of a block is a fact of its own.
        lines = {folded(line) for text in self._named.texts for line in text.splitlines() if stems(line)}
        for fact in self._rows.facts():
            if (
                self.phrases.are_in(fact.both)
                or self._asked.are_in(fact.labels)
                or folded(fact.text) in lines
            ):
                self._take_fact(fact, HOLDS)
        for said in self._rows.messages():
            if self.phrases.are_in(said.text) or self._asked.are_in(said.labels):
                self._take_message(said, HOLDS)

    def _take_facts_of_messages(self, meant: list[str]) -> None:
        """A message can state several facts. Those that owe nothing to what is forgotten stay."""
        asked = stems(" ".join(self._named.texts))
        whole = [words for words in map(stems, meant) if words]
        for said in self._rows.messages(self.messages):
            if facts := self._record.facts.from_messages([said.id]):
                cut = asked and asked & stems(said.text) - stems(self._asked.cut_from(said.text))
                for fact in self._rows.facts(fact.id for fact in facts):
                    words = stems(fact.both)
                    if words & cut or any(other <= words for other in whole):
                        self._take_fact(fact, _came_from(said.id))

    def _take_echoes(self) -> None:
        """In order, because only what came before a reply can have given it a word."""
        by_source: defaultdict[int | None, list[int]] = defaultdict(list)
        for id, source in self._record.database.run("SELECT id, source FROM notes"):
            by_source[source] += [id] * (id not in self.notes)
        for fact in self._rows.facts(by_source[None]):
            self._keep(fact, fact.both, is_source=True)
        for said in self._rows.messages():
            if said.id not in self.messages:
                self._judge(said)
            for fact in self._rows.facts(by_source.get(said.id, ())):
                if said.role != "user" and self.gist.is_echoed_in(fact.both):  # saved from a search
                    self._take_fact(fact, REPEATS)
                else:
                    self._keep(fact, fact.both, is_source=True)

    def _judge(self, said: Said) -> None:
        may_be_derived, is_quoting = self._may_be_derived(said), said.role in ("tool", "event")
        if may_be_derived and (
            self.gist.is_echoed_in(said.text) or (is_quoting and self._quotable.is_restated_in(said.text))
        ):
            self._take_message(said, REPEATS)
        else:
            self._keep(said, said.text, is_source=not may_be_derived)

    def _keep(self, row: Noted | Said, text: str, is_source: bool) -> None:
        words = words_of(text)
        if is_source:
            self.gist.discount(words)
        if self.gist.resembles(text, words) or self.phrases.are_within(text):
            self._similar.append(row.item(RESEMBLES))

    def _take_rests_of_turns(self) -> None:
        """In the chat, a call goes with its result, and a turn from where the model read what goes."""
        read: int | None = None
        call: Said | None = None
        for said in (said for said in self._rows.messages() if said.thread is None):
            if said.role == "user":
                read = None
            elif read:
                self._take_message(said, f"follows from message:{read}")
            if call and said.role == "tool" and call.id in self.messages:
                self._take_message(said, f"is the result of message:{call.id}")
            elif said.role != "assistant" and said.id in self.messages:
                read = read or said.id
                if call and said.role == "tool":
                    self._take_message(call, f"called for message:{said.id}")
            call = said if said.has_calls else None

    def _may_be_derived(self, said: Said) -> bool:
        if said.role == "user" or said.thread not in self._threads:
            return False
        if said.id in self._cited:  # it is known which documents it came from, but not how old they are
            return not self._named.documents
        return said.id > self._since

    def _take_message(self, said: Said, reason: str) -> None:
        if said.id not in self.messages:
            self.messages[said.id] = said.item(reason)
            self._threads.add(said.thread)

    def _take_fact(self, fact: Noted, reason: str) -> None:
        """Its message goes too, or a search would find there what the fact said."""
        self.notes.setdefault(fact.id, fact.item(reason))
        self._is_dated &= fact.source is not None
        for said in self._rows.messages([fact.source] if fact.source else []):
            self._take_message(said, f"states note:{fact.id}")

    def _uses(self, documents: Iterable[int] | None = None) -> set[int]:
        """The messages that were written from these documents, or from any."""
        rows = self._record.database.run(
            "SELECT message FROM uses WHERE ?1 IS NULL OR document IN (SELECT value FROM json_each(?1))",
            None if documents is None else json.dumps(list(documents)),
        )
        return {message for (message,) in rows}


def _came_from(message: int | None) -> str:
    return f"came from message:{message}"
