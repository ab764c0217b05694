import pytest

from localmem.memory.store import Memory


@pytest.fixture
def record():
    """The record of an agent that is in a chat, as commands must work beside one."""
    with Memory.open("sam", create=True) as memory:
        memory.claim()
        memory.record.write_block("human", "Ana")
        yield memory.record
