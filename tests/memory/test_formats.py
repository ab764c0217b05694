"""What earlier versions wrote still opens whole. See tests/fixtures/README.md."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from localmem import import_agent
from localmem.memory.store import Memory
from localmem.memory.undo import undo
from tests.fixtures.freeze import CURRENT
from tests.fixtures.sample import everything

each_format = pytest.mark.parametrize("folder", sorted(CURRENT.parent.glob("format-*")), ids=lambda f: f.name)


def known_then(found, expected):
    """`found` without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: known_then(found[key], expected[key]) for key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(known_then, found, expected, strict=True))
    return found


def check_whole(memory, folder):
    record, expected = memory.record, json.loads((folder / "ines.json").read_bytes())
    assert known_then(everything(record), expected) == expected
    found = [memory.search(query, limit=1)[0].text for query in ("locker code", "fondant", "Tenho abelhas")]
    assert ("4417" in found[0], "January" in found[1], "abelhas" in found[2]) == (True, True, True)
    assert record.facts.find("hives: 12.").tags == ("bees", "counts")
    undo(record, record.changes.origins([lisbon := record.facts.find("I moved to Lisbon").id])[lisbon][0])
    assert record.block("human").text == "I live in Porto\nTenho abelhas"
    assert record.add_message("user", "Hello").id > int(record.setting("reviewed"))


def schema(record):
    return {" ".join(sql.split()) for (sql,) in record.database.run("SELECT sql FROM sqlite_master") if sql}


@each_format
def test_an_earlier_store_opens_whole(folder, home):
    shutil.copytree(folder / "agents", home / "agents")
    with Memory.open("ines") as ines, Memory.open("work") as work, Memory.open("new", create=True) as new:
        # This differs if a migration has been edited, and not added.
        assert schema(ines.record) == schema(new.record)
        check_whole(ines, folder)
        work.record.write_block("errands", "All done")
        assert ines.record.block("errands").text == "All done"


@each_format
def test_an_earlier_export_imports_whole(folder):
    [arrival] = import_agent(folder / "ines.localmem.gz")
    assert arrival.left_out == {}
    with Memory.open("ines") as memory:
        check_whole(memory, folder)


@pytest.mark.parametrize("file", ["ines/record.sqlite", ".shared.sqlite"])
def test_the_present_format_has_a_store_with_rows_in_every_table(file, tmp_path):
    with closing(sqlite3.connect(shutil.copy(CURRENT / "agents" / file, tmp_path))) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        assert tables and [t for t in tables if not store.execute(f"SELECT 1 FROM {t}").fetchone()] == []
