from contextlib import closing

import pytest

from localmem.memory.record import Record
from localmem.memory.store import Memory


@pytest.fixture
def record(tmp_path):
    with closing(Record(tmp_path / "record.sqlite")) as record:
        yield record


@pytest.fixture
def memory():
    with Memory.open("sam", create=True) as memory:
        yield memory
