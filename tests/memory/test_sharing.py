import shutil
import signal
from contextlib import ExitStack

import pytest

from localmem.agent.writing import append_line
from localmem.errors import LocalmemError
from localmem.memory.agents import create_agent, remove_agent
from localmem.memory.sharing.members import copies, share_block, unshare_block
from localmem.memory.store import Memory
from localmem.memory.undo import undo
from tests.memory.processes import run, running


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Memory.open(name, create=True)).record


@pytest.fixture
def pair(opened):
    ada, ben = opened("ada"), opened("ben")
    ada.define_block("human", "Ana", limit=40)
    share_block("ada", "human", "ben")
    return ada, ben


def tell(record, line, said="..."):
    source = record.add_message("user", said).id
    with record.transaction():
        append_line(record, "human", line, source)
    return record.facts.find(line)


def notes(record):
    record.blocks()
    return [fact.text for fact in record.facts.current()]


def holders(home, text):
    files = (path for path in home.rglob("*") if path.is_file())
    return {path.parent.name for path in files if text.encode() in path.read_bytes()}


def test_each_sees_the_text_and_settings_that_the_other_writes(pair):
    ada, ben = pair
    tell(ben, "I keep bees")
    assert ada.block("human").text == "Ana\nI keep bees"
    ada.define_block("human", limit=500, description="the beekeeper", read_only=True)
    assert ben.block("human") == ada.block("human")
    with pytest.raises(LocalmemError, match="read-only"):
        ben.write_block("human", "")
    assert (ada.sharing.partners(), ben.sharing.partners()) == ({"human": ["ben"]}, {"human": ["ada"]})


def test_only_the_text_crosses(pair, opened, home):
    ada, ben = pair
    cleo = opened("cleo")
    tell(ada, "I keep bees", said="In confidence: I keep bees")
    ada.add_note("The hive code is zq7731")
    ada.define_block("persona", "Gruff")
    ben.blocks()
    assert ben.facts.find("I keep bees").source is None
    assert [change.by for change in ben.changes.latest(2)] == ["shared", "shared"]
    assert cleo.block("human").text == ""
    for private in ("In confidence", "zq7731", "Gruff"):  # digits alone can stand in a timestamp
        assert holders(home, private) == {"ada"}


def test_what_the_joiner_had_goes_to_its_own_archive(opened, home):
    ada, ben = opened("ada"), opened("ben")
    ada.define_block("human", "Ana")
    ben.define_block("human", "Owes rent\nAna")
    assert share_block("ada", "human", ["ben"]) == {"ben": 1}
    assert share_block("ada", "human", ["ben"]) == {"ben": 0}
    assert (ben.block("human").text, notes(ben)) == ("Ana", ["Owes rent"])
    assert holders(home, "Owes rent") == {"ben"}


def test_a_spilled_line_stays_with_its_writer_and_whoever_spilled_it(pair, opened):
    ada, ben = pair
    cleo = opened("cleo")
    share_block("ben", "human", "cleo")
    tell(ada, "I keep twelve hives of bees")
    cleo.blocks()
    tell(ben, "I have a boat on the river")
    assert notes(ada) == notes(ben) == ["Ana", "I keep twelve hives of bees"]
    assert notes(cleo) == []
    assert cleo.searchable.counts() == (0, 0)


def test_a_line_that_another_supersedes_is_its_writers_history(pair):
    ada, ben = pair
    porto = tell(ada, "I live in Porto")
    lisbon = tell(ben, "I moved to Lisbon")
    ben.facts.supersede(ben.facts.find(porto.text).id, lisbon.id)
    assert ada.block("human").text == "Ana\nI moved to Lisbon"
    assert [fact.id for fact in ada.facts.predecessors(ada.facts.find(lisbon.text).id)] == [porto.id]
    undo(ben)
    assert ada.block("human").text == "Ana\nI live in Porto"


def test_a_line_that_the_user_removes_is_withdrawn_from_its_writer(pair):
    ada, ben = pair
    fact = tell(ada, "I keep bees")
    ben.define_block("human", "Ana")
    assert notes(ada) == []
    assert ada.facts.get(fact.id).state == "withdrawn"


def test_a_failed_transaction_shares_nothing(pair):
    ada, ben = pair
    with pytest.raises(ZeroDivisionError), ada.transaction():
        ada.write_block("human", "Half done")
        raise ZeroDivisionError
    assert ada.block("human").text == ben.block("human").text == "Ana"


def test_processes_that_write_at_once_lose_no_line(pair):
    ada, ben = pair
    ada.define_block("human", limit=10_000)
    code = """
        record = Memory.open({name!r}).record
        print(); input()
        for number in range(40):
            with record.transaction():
                record.write_block("human", record.block("human").text + f"\\n{name} {{number}}")
    """
    with running(code.format(name="ada")) as first, running(code.format(name="ben")) as second:
        assert first.stdout.readline() == second.stdout.readline() == "\n"
        for process in (first, second):
            print(file=process.stdin, flush=True)
        assert (first.wait(), second.wait()) == (0, 0)
    written = {"Ana", *(f"{name} {number}" for name in ("ada", "ben") for number in range(40))}
    assert set(ada.block("human").text.splitlines()) == written
    assert ada.block("human") == ben.block("human")


def test_a_kill_between_the_two_commits_loses_neither_a_spilled_line_nor_a_source(pair):
    ada, ben = pair
    tell(ada, "I keep twelve hives of bees")
    source = ada.add_message("user", "...").id
    killed = run(f"""
        import os, signal
        record = Memory.open("ada").record
        record.database._connection.set_trace_callback(
            lambda sql: sql == "COMMIT" and os.kill(os.getpid(), signal.SIGKILL))
        with record.transaction():
            record.facts.spill(record.facts.current("human")[1].id)
            record.write_block("human", "Ana\\nI have a boat", source={source})
    """)
    assert killed.returncode == -signal.SIGKILL
    assert ben.block("human").text == ada.block("human").text == "Ana\nI have a boat"
    assert notes(ada) == ["I keep twelve hives of bees"]
    assert ada.facts.find("I have a boat").source == source


def test_one_that_leaves_keeps_the_latest_text_and_hears_no_more(pair, opened):
    ada, ben = pair
    cleo = opened("cleo")
    share_block("ada", "human", "cleo")
    tell(ada, "I keep bees")
    unshare_block("ben", "human")
    tell(ada, "I sail")
    tell(ben, "I row")
    assert ben.block("human").text == "Ana\nI keep bees\nI row"
    assert cleo.block("human").text == "Ana\nI keep bees\nI sail"
    with pytest.raises(LocalmemError, match="does not share"):
        unshare_block("ben", "human")


def test_the_last_member_can_join_another_block_and_loses_nothing(pair, opened):
    ada, ben = pair
    opened("cleo").define_block("human", "Bo")
    with pytest.raises(LocalmemError, match="unshare human -a ben"):
        share_block("cleo", "human", "ben")
    tell(ada, "I keep bees")
    unshare_block("ada", "human")
    assert share_block("cleo", "human", "ben") == {"ben": 2}
    assert (ben.block("human").text, notes(ben)) == ("Bo", ["Ana", "I keep bees"])


@pytest.mark.parametrize(
    ("label", "others", "error"),
    [("humans", "ben", "Did you mean 'human'"), ("human", "ada", "other than"), ("human", "bem", "no agent")],
)
def test_a_mistake_shares_nothing(opened, label, others, error):
    ada, _ = opened("ada"), opened("ben")
    with pytest.raises(LocalmemError, match=error):
        share_block("ada", label, ["ben", others])
    assert ada.sharing.partners() == {}


def test_neither_a_copied_folder_nor_a_new_agent_of_the_same_name_is_a_member(opened, home):
    ada = opened("ada")
    create_agent("ben")
    ada.define_block("human", "Ana")
    share_block("ada", "human", "ben")
    (home / "agents/ben").rename(home / "agents/copy")
    create_agent("ben")
    shutil.copytree(home / "agents/copy", home / "agents/second")
    tell(ada, "I keep bees")
    assert [opened(name).block("human").text for name in ("ben", "copy", "second")] == ["", "Ana", "Ana"]


def test_a_block_outlives_a_removed_agent_and_goes_with_the_last(home):
    for name in ("ada", "ben"):
        create_agent(name)
    share_block("ada", "human", "ben")
    with Memory.open("ada") as memory:
        tell(memory.record, "I keep bees")
    remove_agent("ada")
    with Memory.open("ben") as memory:
        assert (memory.record.block("human").text, memory.record.sharing.partners()) == ("I keep bees", {})
    remove_agent("ben")
    assert holders(home, "I keep bees") == set()


def test_copies_are_the_same_lines_of_the_block_even_after_it_was_left(pair):
    ada, ben = pair
    fact = tell(ada, "I keep bees")
    ada.add_note("I sail")
    ben.add_note("I sail")
    unshare_block("ben", "human")
    ben.define_block("human", "")
    [copy] = copies(ada, [fact.id, ada.facts.find("I sail").id])["ben"]
    assert ben.facts.get(copy).text == "I keep bees"


def test_a_damaged_pool_can_be_deleted(opened, home):
    for name in ("ada", "ben"):
        create_agent(name)
    share_block("ada", "persona", "ben")
    (home / "agents/.shared.sqlite").write_bytes(b"damage" * 1000)
    ben = opened("ben")
    with pytest.raises(LocalmemError, match="Or delete it"):
        ben.blocks()
    (home / "agents/.shared.sqlite").unlink()
    assert "helpful" in ben.block("persona").text
