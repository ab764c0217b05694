import json

from localmem.memory.store import Memory
from tests.cli.commands import localmem


def test_source_and_tag_filters():
    with Memory.open("sam", create=True) as memory:
        record = memory.record
        record.add_message("user", "I like tea")
        old = record.add_note("Green tea", tags=["drink", "work"])
        record.facts.supersede(old, record.add_note("Black tea", tags="drink"))

    def found(*arguments):
        return sorted(hit["text"] for hit in json.loads(localmem("search", "--json", *arguments).stdout))

    assert found("tea", "--source", "message") == ["I like tea"]
    assert found("--source", "note") == found("tea", "--tag", "drink") == ["Black tea", "Green tea"]
    assert found("--tag", "drink", "--tag", "work") == ["Green tea"]
    assert "no longer true" in localmem("search", "--tag", "work").stdout
    assert "'message', 'note'" in localmem("search", "tea", "--source", "notes").stderr
