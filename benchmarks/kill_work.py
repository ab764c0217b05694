"""The work that kills.py interrupts. Each kind yields after a round, and tells what it was promised."""

import os
import string
from pathlib import Path

import pytest
from kill_checks import AGENT, PARAGRAPHS, lines_of

from localmem import Agent
from localmem.agent.events import Answered, Called, Text
from localmem.memory.documents.ingest import ingest
from localmem.memory.forgetting import carry_out, plan_forgetting
from localmem.memory.store import Memory
from tests.agent.conftest import Script

RELATIVES = ("cousin", "aunt", "uncle", "niece", "nephew", "neighbour", "colleague", "dog", "cat")


def words(chance, count):
    """Made up, so that each is found in one place alone."""
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=9)) for _ in range(count))


def chat(chance, tell, models):
    """The model's logits are scripted, so that the time goes to the store. All else is the real turn."""
    model = chance.choice(models)
    script = Script(model, pytest.MonkeyPatch())
    with Agent.open(AGENT, model) as agent:
        while True:
            said = f"I have a {chance.choice(RELATIVES)} called {words(chance, 1).title()}"
            calls = [
                script.call("core_memory_append", label="human", content=said),
                script.call("archival_memory_insert", content=said),
                script.call("conversation_search", query=words(chance, 1)),
            ]
            script.steps = [chance.choice(calls)] * (model.spec.memory == "explicit") + [words(chance, 3)] * 4
            reply = ""
            for event in agent.stream(said):
                tell("kept", "message", said)
                if isinstance(event, Text):
                    reply += event.text
                elif isinstance(event, Answered) and reply:
                    tell("kept", "message", reply)
                elif isinstance(event, Called) and event.result.startswith("Saved"):
                    tell("kept", "note", event.arguments["content"])
            yield


def ingesting(chance, tell, _):
    """New files, and files that grow."""
    folder = files()
    with Memory.open(AGENT) as memory:
        while True:
            old = sorted(folder.glob("*.md"))
            for path in [*chance.sample(old, min(len(old), 1)), folder / f"{words(chance, 1)}.md"]:
                more = "".join(f"# Part\n\n{words(chance, 4)}\n\n" for _ in range(PARAGRAPHS))
                (draft := folder / ".draft").write_text((path.read_text() if path.exists() else "") + more)
                draft.replace(path)
            assert not ingest(memory, folder).problems
            for path in folder.glob("*.md"):
                tell("kept", "line", *lines_of(path.read_text()))
            yield


def compaction(chance, tell, _):
    """Single messages, each indexed at once, which is what makes upkeep due."""
    with Memory.open(AGENT) as memory:
        while True:
            tell("kept", "note", memory.record.facts.get(memory.record.add_note(words(chance, 4))).text)
            memory.update_index()
            yield


def forgetting(chance, tell, _):
    with Memory.open(AGENT) as memory:
        while True:
            target, word, lines = chance.choice([_fresh, _fresh, _from_chat, _document])(memory, chance, tell)
            plan = plan_forgetting(memory, target)
            going = [(item.kind, item.text) for item in plan.items if item.kind in ("message", "note")]
            ids = [item.id for item in plan.items if item.kind in ("message", "note", "document")]
            tell("forgetting", word, going + [("line", line) for line in lines], ids)
            carry_out(memory, plan)
            tell("forgot")
            yield


def _fresh(memory, chance, tell):
    record, said = memory.record, words(chance, 4)
    with record.transaction():
        id = record.add_message("user", said).id
        record.add_message("assistant", f"So: {said}")
        fact = record.add_note(said, source=id)
    tell("kept", "message", said, f"So: {said}")
    tell("kept", "note", said)
    memory.update_index()
    word = said.split()[0]
    return chance.choice([word, f"message:{id}", f"note:{fact}"]), word, []


def _from_chat(memory, chance, tell):
    if said := [m.content for m in memory.record.chat_messages(0, "user") if m.content.startswith("I have")]:
        name = chance.choice(said).split()[-1]
        return name, name, []
    return _fresh(memory, chance, tell)


def _document(memory, chance, tell):
    if not (shelf := memory.record.documents.all()):
        return _fresh(memory, chance, tell)
    document = chance.choice(shelf)
    rows = memory.record.database.run("SELECT text FROM sections WHERE document = ?", document.id)
    lines = [line for (text,) in rows for line in lines_of(text)]
    # As a user would, or the next ingestion would bring it back. If the kill comes first, that drops it.
    tell("released", *lines)
    Path(document.path).unlink(missing_ok=True)
    return document.path, lines[0].split()[0], lines


def files():
    (folder := Path(os.environ["LOCALMEM_HOME"]).with_name("files")).mkdir(exist_ok=True)
    return folder


WORK = {"chat": chat, "ingest": ingesting, "compaction": compaction, "forget": forgetting}
