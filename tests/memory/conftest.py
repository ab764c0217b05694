from contextlib import closing

import pytest

from localmem.memory.embedder import Embedder
from localmem.memory.record import Record


@pytest.fixture
def record(tmp_path):
    with closing(Record(tmp_path / "record.sqlite")) as record:
        yield record


@pytest.fixture
def embedded(monkeypatch):
    """The batches of passages that the real embedder is given."""
    batches, embed = [], Embedder.read_passages

    def spy(self, passages):
        batches.append(list(passages))
        return embed(self, passages)

    monkeypatch.setattr(Embedder, "read_passages", spy)
    return batches
