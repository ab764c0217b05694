import json

import click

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


def test_a_hit_in_a_document_shows_its_place(tmp_path):
    (tmp_path / "house.md").write_text("# Garden\n\nPrune in March.\n\n# Boiler\n\nIts code is 4417.\n")
    localmem("ingest", tmp_path / "house.md")
    shown = click.unstyle(localmem("search", "boiler code", "-n", "1").stdout)
    assert shown.startswith("house.md, lines 5-7: Boiler  (document:1)\n")
    [hit] = json.loads(localmem("search", "boiler code", "-n", "1", "--json").stdout)
    assert [hit["place"][key] for key in ("path", "first", "last")] == [str(tmp_path / "house.md"), 5, 7]
