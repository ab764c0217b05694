"""Sharing a block, ceasing to, and finding the copies of its lines."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext

from localmem.errors import LocalmemError
from localmem.memory.agents import RECORD_FILE, find_agent, list_agents
from localmem.memory.ledger import Ledger
from localmem.memory.record import Record
from localmem.memory.sharing.pool import Member


def share_block(name: str, label: str, others: str | Iterable[str]) -> dict[str, int]:
    """Gives `others` the block `label` of the agent `name`, with its settings.

    What one of them had under that label moves to its archival memory, unseen by the rest. Returns, for
    each, how many lines did.
    """
    names = list(dict.fromkeys([others] if isinstance(others, str) else others))
    if not names or any(find_agent(other).samefile(find_agent(name)) for other in names):
        raise LocalmemError(f"Name an agent other than {name!r} to share the block with.")
    with _record(name) as record:
        record.block(label)
        present = record.sharing.partners().get(label, [])
        joining = {other: _make_ready(other, label) for other in names if other not in present}
        owner, pool = record.sharing.enrol(), record.sharing.pool
        with record.transaction(), pool.transaction():
            id = record.sharing.shared_id(label) or pool.save(record.block(label))
            for member in (owner, *(member for member, _ in joining.values())):
                if record.sharing.shared_id(label, member) not in (None, id):  # it joined another meanwhile
                    raise _shared_elsewhere(member.agent, label)
                pool.join(id, member)
    return {other: _archived(other, joining[other][1]) if other in joining else 0 for other in names}


def unshare_block(name: str, label: str) -> None:
    """The agent `name` keeps the block as it is now, as its own. The others go on sharing it."""
    with _record(name) as record, record.transaction():
        record.block(label)
        if label not in record.sharing.partners():
            raise LocalmemError(f"The agent {name!r} does not share {label!r}. Name one that does with -a.")
        record.sharing.leave(label)


def copies(record: Record, facts: Iterable[int]) -> dict[str, list[int]]:
    """By agent, the facts that are the same lines as these, of a block that was ever shared with it."""
    if not (member := record.sharing.member):
        return {}
    wanted, found = set(facts), dict[str, list[int]]()
    for label, others in record.sharing.pool.partners(member, ever=True).items():
        keys = {key for fact, key in Ledger(record.database).ever_in(label).items() if fact in wanted}
        for other in others:
            if keys and (same := _same_lines(other, label, keys)):
                found[other.agent] = sorted({*found.get(other.agent, ()), *same})
    return found


def copied_descriptions(record: Record, labels: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
    """By agent, the label and description of each of these blocks that it has from sharing it."""
    partners = record.sharing.pool.partners(member, ever=True) if (member := record.sharing.member) else {}
    found: dict[str, list[tuple[str, str]]] = {}
    for label in labels:
        description = record.block(label).description
        for other in partners.get(label, []):
            with _record_of(other) as theirs:
                if theirs and (block := theirs.blocks().get(label)) and block.description == description:
                    found.setdefault(other.agent, []).append((label, description))
    return found


def _same_lines(member: Member, label: str, keys: set[bytes]) -> list[int]:
    with _record_of(member) as record:
        lines = Ledger(record.database).ever_in(label) if record else {}
    return [fact for fact, key in lines.items() if key in keys]


def _make_ready(name: str, label: str) -> tuple[Member, list[int]]:
    """An agent that is about to join, and the facts that it has under the label."""
    with _record(name) as record, record.transaction():
        if label in record.sharing.partners():
            raise _shared_elsewhere(name, label)
        record.sharing.leave(label)  # if all the others have left it alone there
        return record.sharing.enrol(), [fact.id for fact in record.facts.current(label)]


def _archived(name: str, facts: list[int]) -> int:
    with _record(name) as record:
        return len({note.id for note in record.facts.current()}.intersection(facts))


def _shared_elsewhere(name: str, label: str) -> LocalmemError:
    return LocalmemError(
        f"The agent {name!r} shares another block {label!r}. "
        f"First run: localmem memory unshare {label} -a {name}"
    )


@contextmanager
def _record_of(member: Member) -> Iterator[Record | None]:
    """None if the agent has been removed, even if another now has its name."""
    with _record(member.agent) if member.agent in list_agents() else nullcontext() as record:
        yield record if record and record.sharing.member == member else None


@contextmanager
def _record(name: str) -> Iterator[Record]:
    with closing(Record(find_agent(name) / RECORD_FILE)) as record:
        record.sharing.catch_up()  # and committed, before anything can make the pool let go of a block
        yield record
