"""Guided memory, after the reply: the facts in each message become memory calls."""

import re
from collections.abc import Generator

from localmem.agent import facts, wording
from localmem.agent.events import Called
from localmem.agent.facts import Fact
from localmem.agent.steps import Steps
from localmem.agent.window import UPKEEP
from localmem.grammar.calls import Call
from localmem.inference.model import Model, PromptTooLong
from localmem.inference.usage import Usage
from localmem.memory.entries import Block
from localmem.memory.record import Record

BLOCK = "human"
FORMERLY = " (before: "

_REVIEWED = "reviewed"  # the setting that holds the id of the last message reviewed
_ANSWER_TOKENS = 96
_HOME = ("city", "home", "home city", "location", "residence", "town")
_HAS_ONE_VALUE = re.compile(r"^(name|job|age|email|phone.*|address|favou?rite .*)$| (code|birthday)$")


def review(model: Model, record: Record, steps: Steps, through: int) -> Generator[Called, None, None]:
    """Review the user's messages up to `through`. One that an exit or a crash left out is taken up later."""
    done = int(record.setting(_REVIEWED) or 0)
    for message in record.queue():
        if message.role == "user" and done < message.id <= through:
            found = _find_facts(model.aside, message.content, steps.usage)
            made = []
            with record.transaction():
                for index, fact in enumerate(found):
                    # Two values that one message gives a topic both hold.
                    is_first = all(fact.topic != other.topic for other in found[:index])
                    if call := _call_for(fact, record.blocks().get(BLOCK), message.content, is_first):
                        made.append(steps.run(call, steps.functions(message.id).tools(), name=UPKEEP))
                record.set_setting(_REVIEWED, str(message.id))
            yield from made


def _find_facts(model: Model, message: str, usage: Usage) -> list[Fact]:
    text = wording.statements(message) if len(message) <= facts.MAX_MESSAGE else ""
    if not re.search(r"\w", text):
        return []
    try:
        prompt = model.encode(facts.question(text))
        answer = model.answer(prompt, facts.answer_form(text), _ANSWER_TOKENS, temperature=0, usage=usage)
    except PromptTooLong:
        return []
    found = facts.read_facts(answer.text, text)
    return found[:-1] if answer.truncated else found


def _call_for(fact: Fact, block: Block | None, message: str, may_replace: bool) -> Call | None:
    line = f"{fact.topic}: {fact.value}"
    if block is None or block.read_only:
        return Call("archival_memory_insert", {"content": line})
    room = block.limit - len(block.text)
    lines = (old.partition(": ") for old in block.text.split("\n"))
    known = [Fact(topic, value) for topic, _, value in lines if value and _same_topic(topic, fact.topic)]
    if any(fact.value.casefold() == old.value.partition(FORMERLY)[0].casefold() for old in known):
        return None
    if may_replace and len(known) == 1 and _supersedes(fact, known[0], message):
        old = f"{known[0].topic}: {known[0].value}"
        current = f"{max(known[0].topic, fact.topic, key=len)}: {fact.value}"
        for new in (f"{current}{FORMERLY}{known[0].value.partition(FORMERLY)[0]})", current):
            if len(new) - len(old) <= room:
                return Call("core_memory_replace", {"label": BLOCK, "old_content": old, "new_content": new})
    if len(line) < room:
        return Call("core_memory_append", {"label": BLOCK, "content": line})
    return Call("archival_memory_insert", {"content": line})


def _same_topic(first: str, second: str) -> bool:
    """As "lock code" is to "bike lock code". Whose it is must be the same: "job" is not "sister's job"."""
    (owner, _, short), (other, _, long) = (
        t.casefold().rpartition("'s ") for t in sorted((first, second), key=len)
    )
    return owner == other and (f" {long}".endswith(f" {short}") or (short in _HOME and long in _HOME))


def _supersedes(new: Fact, old: Fact, message: str) -> bool:
    """A second value stands beside the first, unless there can be only one or the message says otherwise."""
    if wording.corrects(message):
        return True
    if new.topic.endswith("'s name"):  # more likely another friend, or another dog
        return False
    if new.topic in _HOME:  # a small model files any place under these
        return wording.is_about_home(message)
    return wording.changes(message) or (new.topic == old.topic and bool(_HAS_ONE_VALUE.search(new.topic)))
