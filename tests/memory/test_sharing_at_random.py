"""Three agents share, edit, undo and forget at random, and are then exported."""

import random
from contextlib import ExitStack, suppress

import pytest

from localmem.agent.writing import append_line
from localmem.errors import LocalmemError
from localmem.memory.forgetting import carry_out, plan_forgetting
from localmem.memory.sharing.members import share_block, unshare_block
from localmem.memory.store import Memory
from localmem.memory.transfer.arrivals import import_agent
from localmem.memory.transfer.export import export_agent
from localmem.memory.undo import undo
from tests.fixtures.sample import everything
from tests.memory.leaks import files_holding

NAMES = ("ada", "ben", "cleo")


class Play:
    """`standing` has the lines that were told, and that nobody has asked to take away since."""

    def __init__(self, seed, memories):
        self.rng, self.memories = random.Random(seed), memories
        self.standing = set()

    def step(self):
        memory = self.rng.choice(self.memories)
        acts = [self.tell] * 4 + [self.share, self.share, self.unshare, self.replace, self.undo, self.forget]
        self.rng.choice(acts)(memory, memory.record)
        current = set()
        for record in (memory.record for memory in self.memories):
            for partner in record.sharing.partners().get("human", ()):
                assert record.block("human") == self.memories[NAMES.index(partner)].record.block("human")
            current |= {*record.block("human").text.splitlines(), *(n.text for n in record.facts.current())}
        assert self.standing <= current

    def tell(self, _, record):
        line = "".join(self.rng.choices("bcdfghjklmnpqrtvwxz", k=12))
        with record.transaction():
            append_line(record, "human", line, record.add_message("user", line).id)
        self.standing.add(line)
        return record.facts.find(line)

    def share(self, memory, _):
        with suppress(LocalmemError):
            share_block(memory.name, "human", self.rng.choice(NAMES))

    def unshare(self, memory, record):
        if record.sharing.partners():
            unshare_block(memory.name, "human")

    def replace(self, memory, record):
        for old in record.facts.current("human")[-1:]:
            record.facts.supersede(old.id, self.tell(memory, record).id)
            self.standing.discard(old.text)

    def undo(self, _, record):
        if open_changes := [c for c in record.changes.latest(5, "human") if not c.undone_by]:
            edits = undo(record, self.rng.choice(open_changes).number).change.edits
            self.standing -= {edit.text for edit in edits if edit.action not in ("restored", "moved")}

    def forget(self, memory, record):
        if facts := record.facts.current("human") + record.facts.current() + record.facts.ended(3):
            fact = self.rng.choice(facts)
            carry_out(memory, plan_forgetting(memory, f"note:{fact.id}"))
            self.standing.discard(fact.text)
            assert files_holding(fact.text) == []


@pytest.mark.parametrize("seed", range(2))
def test_members_agree_and_lose_nothing_and_leave_nothing_forgotten(seed, tmp_path):
    with ExitStack() as stack:
        memories = [stack.enter_context(Memory.open(name, create=True)) for name in NAMES]
        for memory in memories:
            memory.record.define_block("human", limit=45)
        play = Play(seed, memories)
        for _ in range(50):
            play.step()
        for memory in memories:
            export_agent(memory.record, tmp_path / memory.name)
            [twin] = import_agent(tmp_path / memory.name, f"{memory.name}2")
            assert everything(stack.enter_context(Memory.open(twin.name)).record) == everything(memory.record)
