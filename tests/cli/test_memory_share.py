import json

from localmem.memory.agents import create_agent
from tests.cli.commands import localmem


def test_a_block_is_shared_beside_a_chat_and_unshared(record):
    create_agent("work")
    localmem("memory", "edit", "human", "Wears a tie", "-a", "work")
    shared = localmem("memory", "share", "human", "work", "-a", "sam").stdout
    assert "shared with work" in shared
    assert "1 line(s) that 'work' had there moved to its archival memory." in shared
    record.write_block("human", "Ana\nKeeps bees")
    assert "through the shared block\n  + human: Keeps bees" in localmem("memory", "history").stdout
    [block] = json.loads(localmem("memory", "show", "human", "--json").stdout)
    assert (block["text"], block["shared_with"]) == ("Ana\nKeeps bees", ["sam"])
    assert localmem("memory", "-a", "sam", "unshare", "human").exit_code == 0
    assert "shared" not in localmem("memory").stdout
