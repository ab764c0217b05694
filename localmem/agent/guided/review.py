"""After the reply: the lasting statements in each message are stored, in the user's own words."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import takewhile

from localmem.agent.dates import resolve_dates
from localmem.agent.events import Called
from localmem.agent.guided import succession
from localmem.agent.guided.english import in_english
from localmem.agent.guided.meaning import Meaning
from localmem.agent.guided.succession import Claim
from localmem.agent.guided.topics import topic_of
from localmem.agent.language import wording
from localmem.agent.language.grounding import unfounded
from localmem.agent.language.statements import statements
from localmem.agent.writing import HUMAN, SAVED, append_line
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.memory.entries import Message
from localmem.memory.facts import Fact
from localmem.memory.record import REVIEWED
from localmem.memory.store import Memory

MAX_MESSAGE = 4000  # characters. A longer message is a pasted text more often than it is about the user
MAX_FACTS = 12  # from one message
MAX_COMPARED = 200  # of the known facts, the newest

_LASTING = -0.1
_DOUBTFUL = -0.6  # down to here, a statement is kept if it changes a known fact


@dataclass(frozen=True)
class Finding:
    text: str
    claim: Claim
    outdates: list[Fact]


def pending(memory: Memory, through: int) -> list[Message]:
    """The user's messages up to `through` that are not reviewed yet, as after an exit or a crash."""
    done = int(memory.record.setting(REVIEWED) or 0)
    return [message for message in memory.record.chat_messages(done, "user") if message.id <= through]


def mark_reviewed(memory: Memory, message: Message) -> None:
    memory.record.set_setting(REVIEWED, str(message.id))


def review(
    model: Model,
    memory: Memory,
    meaning: Meaning,
    message: Message,
    usage: Usage,
    editing: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> list[Called]:
    """A message's facts are stored together or not at all."""
    known = memory.record.facts.about_user()[-MAX_COMPARED:]
    findings: list[Finding] = []
    is_errand = _has_led_to_a_call(memory, message)
    claims = [
        Claim(text, in_english(model, text, usage), statement)
        for statement in (statements(message.content) if len(message.content) <= MAX_MESSAGE else ())
        for text in [statement.lead_in + statement.text]
        if not is_errand or wording.TELLS_OF_SELF.match(text)
    ]
    for claim, is_lasting in _candidates(claims, message.content, known, meaning):
        claim, text = replace(claim, topic=topic_of(model, claim.english, usage)), claim.text
        old = succession.outdated(claim, known, meaning) + _taken_back(claim, findings, message, meaning)
        if (is_lasting or old) and not succession.restates(claim, known, meaning):
            if len(old) == 1 and (merged := succession.corrected(claim, old[0])):
                text = text if unfounded(merged, message.content) else merged
            findings.append(Finding(resolve_dates(text, message.time), claim, old))
    with memory.record.transaction(), editing():
        calls = [_store(memory, finding, message.id) for finding in _settled(findings)]
        mark_reviewed(memory, message)
    return calls


def _has_led_to_a_call(memory: Memory, message: Message) -> bool:
    """An order that a tool has carried out is no fact about the user."""
    turn = takewhile(lambda later: later.role != "user", memory.record.chat_messages(message.id))
    return any(later.calls for later in turn)


def _taken_back(claim: Claim, findings: list[Finding], message: Message, meaning: Meaning) -> list[Fact]:
    """What an earlier sentence of the same message said, and `claim` changes. Such a fact has no id yet."""
    earlier = [
        Fact(
            0,
            f.text,
            message.time,
            message.id,
            f.claim.topic,
            None,
            "current",
            (),
            None,
            None,
            f.claim.english,
        )
        for f in findings
        if f.claim.topic == claim.topic and f.claim.statement.sentence != claim.statement.sentence
    ]
    is_firm = claim.is_firm_change or wording.ONE_VALUE.match(claim.english)
    return succession.outdated(claim, earlier, meaning) if is_firm else []


def _candidates(
    claims: list[Claim], message: str, known: list[Fact], meaning: Meaning
) -> list[tuple[Claim, bool]]:
    """The claims worth asking the model about, and whether each is worth keeping for its own sake."""
    whole = meaning.lasting([claim.english for claim in claims])
    alone = meaning.lasting([claim.english.removeprefix(claim.statement.lead_in) for claim in claims])
    scores = [
        (first + second) / 2 + bool(wording.PARTICULAR.search(claim.english))
        for claim, first, second in zip(claims, whole, alone, strict=True)
    ]
    floor = min(sorted(scores)[-MAX_FACTS:], default=0)
    least = _DOUBTFUL if wording.REMEMBER.search(message) else _LASTING
    chosen: list[tuple[Claim, bool]] = []
    for claim, score in zip(claims, scores, strict=True):
        may_change = score >= _DOUBTFUL and bool(known) and claim.signals_change and claim.is_plain_change
        if (
            score >= floor
            and (score >= least or may_change)
            and not succession.repeats(claim, known, meaning)
        ):
            # "I have a dog. She's a whippet." is one fact.
            chosen = [earlier for earlier in chosen if earlier[0].text not in claim.text]
            chosen.append((claim, score >= least))
    return chosen


def _settled(findings: list[Finding]) -> list[Finding]:
    """Of "I left the bank" and "I'm a vet now", the second is the successor, and the first is dropped."""
    settled: list[Finding] = []
    for finding in findings:
        rivals = [other for other in findings if set(finding.outdates) & set(other.outdates)]
        heir = max(reversed(rivals), key=_tells_what_holds, default=finding)
        if finding is heir:
            settled.append(replace(finding, outdates=list({old: 0 for r in rivals for old in r.outdates})))
        elif _tells_what_holds(finding):
            settled.append(replace(finding, outdates=[]))
    return settled


def _tells_what_holds(finding: Finding) -> bool:
    return not wording.ENDS.search(finding.claim.english)


def _store(memory: Memory, finding: Finding, source: int) -> Called:
    record = memory.record
    block = record.blocks().get(HUMAN)
    if block and not block.read_only and len(finding.text) <= block.limit // 5:
        name, arguments = "core_memory_append", {"label": HUMAN, "content": finding.text}
        result = append_line(record, HUMAN, finding.text, source)
    else:
        name, arguments = "archival_memory_insert", {"content": finding.text}
        record.add_note(finding.text, source=source)
        result = SAVED
    fact = record.facts.find(finding.text)
    assert fact
    record.facts.set_topic(fact.id, finding.claim.topic)
    if finding.claim.english != finding.claim.text:
        record.facts.set_gloss(fact.id, finding.claim.english)
    for outdated in finding.outdates:
        old = record.facts.find(outdated.text) if not outdated.id else record.facts.get(outdated.id)
        if (
            old
            and old.state == "current"
            and old.id != fact.id
            and not (old.label and record.block(old.label).read_only)
        ):
            record.facts.supersede(old.id, fact.id, source=source)
            result += f" It replaces: {old.text}"
    return Called(name, arguments, result)
