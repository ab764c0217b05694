import gzip
import json
import re
import stat
from importlib import import_module
from io import BytesIO
from pathlib import Path

import pytest

import localmem
from localmem.errors import LocalmemError
from localmem.memory import history_files, json_stream
from localmem.memory.agents import list_agents
from localmem.memory.importing import import_messages
from localmem.memory.store import Memory
from localmem.memory.transfer import export, restore, rows
from localmem.memory.transfer.arrivals import import_agent
from localmem.memory.transfer.export import export_agent, write_export
from localmem.memory.undo import undo
from tests.fixtures.sample import HISTORY, everything, make_sample
from tests.memory.processes import run


@pytest.fixture
def ines():
    make_sample()
    with Memory.open("ines") as memory:
        yield memory.record


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALMEM_HOME", str(tmp_path_factory.mktemp("home")))
        make_sample()
        with Memory.open("ines") as memory:
            return exported(memory.record)


@pytest.fixture
def lines(packed):
    return parsed(packed)


def exported(record):
    write_export(record, stream := BytesIO())
    return stream.getvalue()


def parsed(packed):
    return [json.loads(line) for line in gzip.decompress(packed).splitlines()]


def plain(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def load(tmp_path, data, name=None):
    (tmp_path / "given").write_bytes(data)
    [arrival] = import_agent(tmp_path / "given", name)
    return arrival


def refusal(tmp_path, data):
    with pytest.raises(LocalmemError) as raised:
        load(tmp_path, data)
    assert "\n" not in str(raised.value)
    assert not [path for path in tmp_path.glob("home/agents/*") if path.is_dir()]
    return str(raised.value)


def test_the_export_carries_every_table_and_column(record):
    tables = record.database.run("SELECT name FROM sqlite_master WHERE type = 'table'")
    stored = {
        rows.COUNTERS if table == "sqlite_sequence" else table: {
            column for (column,) in record.database.run("SELECT name FROM pragma_table_info(?)", table)
        }
        - ({"key"} if table == "notes" else set())
        for (table,) in tables
        if table not in rows.DERIVED_TABLES
    }
    assert stored == {table: set(row.model_fields) for table, row in rows.TABLES.items()}


def test_the_export_knows_every_setting():
    keys = set()
    for path in Path(localmem.__file__).parent.rglob("*.py"):
        module = ".".join(path.with_suffix("").parts[len(Path(localmem.__file__).parts) - 2 :])
        for quoted, constant in re.findall(r'\.set_setting\(\s*(?:"([^"]+)"|(\w+))', path.read_text()):
            keys.add(quoted or getattr(import_module(module), constant))
    assert "reviewed" in keys
    assert keys <= {*restore.SETTINGS, *rows.LOCAL_SETTINGS}


def test_the_round_trip_is_exact(ines, tmp_path):
    first = parsed(exported(ines))
    assert {line["table"] for line in first[1:-1]} == set(rows.TABLES)
    assert str(load(tmp_path, exported(ines), "twin").contents) == "8 messages, 4 blocks, 2 notes, 1 document"
    with Memory.open("twin") as memory:
        twin = memory.record
        assert everything(twin) == everything(ines)
        assert parsed(exported(twin))[1:] == first[1:]
        assert twin.facts.find("hives: 12.") == ines.facts.find("hives: 12.") is not None
        assert import_messages(twin, HISTORY).added == 0
        assert twin.add_message("user", "Hi").id == ines.add_message("user", "Hi").id
        assert undo(twin, 6).change.edits == undo(ines, 6).change.edits != []
        assert twin.blocks() == ines.blocks()


def test_awkward_text_survives(memory, tmp_path):
    text = '\ufeff "q" \\ \u2028\x1b\r\n𝄞' + "\x01" * 999_000
    memory.record.add_message("user", text, calls=[{"name": "f", "arguments": {"x": ["\0", 10**30, None]}}])
    load(tmp_path, exported(memory.record), "twin")
    with Memory.open("twin") as twin:
        assert twin.record.queue() == memory.record.queue()


def test_a_shared_block_leaves_as_a_private_copy_of_its_latest_text(ines, tmp_path):
    with Memory.open("work") as work:
        work.record.write_block("errands", "Nothing left")
    data = exported(ines)
    assert ines.setting("sharing").encode() not in gzip.decompress(data)
    load(tmp_path, data, "twin")
    with Memory.open("twin") as twin:
        assert (twin.record.block("errands").text, twin.record.sharing.partners()) == ("Nothing left", {})


def test_the_export_is_of_one_moment_and_holds_up_no_chat(ines):
    before, stream = exported(ines), BytesIO()
    rows_written = []

    def chat(_):
        rows_written.append(1)
        if len(rows_written) == 3:
            ines.write_block("human", "I sail", source=ines.add_message("user", "I sail").id)

    write_export(ines, stream, chat)
    assert stream.getvalue() == before != exported(ines)


def test_the_file_is_private_whole_and_replaces_none_without_leave(memory, tmp_path, home):
    (folder := tmp_path / "out").mkdir()
    path = folder / "sam.localmem.gz"
    with pytest.raises(LocalmemError, match="exists"):
        export_agent(memory.record, path, progress=lambda _: path.write_text("come meanwhile"))
    with pytest.raises(ZeroDivisionError):
        export_agent(memory.record, path, overwrite=True, progress=lambda _: 1 / 0)
    assert [file.read_text() for file in folder.iterdir()] == ["come meanwhile"]
    export_agent(memory.record, path, overwrite=True)
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (0o600, exported(memory.record))
    for wrong in (folder, home / "agents/sam/record.sqlite", folder / "absent/sam"):
        with pytest.raises(LocalmemError):
            export_agent(memory.record, wrong, overwrite=True)


def test_no_export_is_written_that_would_be_too_large_to_import(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_BYTES", 500)
    with pytest.raises(LocalmemError, match="copy the folder"):
        export_agent(memory.record, tmp_path / "sam.gz")
    assert not (tmp_path / "sam.gz").exists()


def test_an_agent_is_never_replaced(packed, tmp_path):
    load(tmp_path, packed)
    for name in (None, "INES"):
        with pytest.raises(LocalmemError, match="already an agent 'ines'"):
            load(tmp_path, packed, name)


def test_a_killed_import_leaves_no_agent(packed, tmp_path):
    (tmp_path / "given").write_bytes(packed)
    killed = run(f"""
        import os, pathlib
        from localmem.memory.history_files import read_path
        from localmem.memory.transfer.arrivals import import_agents
        import_agents(read_path(pathlib.Path({str(tmp_path / "given")!r})), None, lambda _: os._exit(9))
    """)
    assert (killed.returncode, list_agents()) == (9, [])
    assert load(tmp_path, packed).name == "ines"


def test_a_file_that_is_cut_short_or_altered_is_refused(packed, lines, tmp_path):
    for end in (1, 10, len(packed) // 2, len(packed) - 1):
        assert "cut short" in refusal(tmp_path, packed[:end])
    assert "damaged" in refusal(tmp_path, packed[:-8] + bytes(4) + packed[-4:])
    assert "cut short" in refusal(tmp_path, plain(lines[:-1]))
    assert "not valid JSON" in refusal(tmp_path, plain(lines)[:-5])
    assert "missing" in refusal(tmp_path, plain([lines[0], *lines[2:]]))
    assert "added" in refusal(tmp_path, plain(lines * 2))


@pytest.mark.parametrize(
    ("table", "change", "said"),
    [
        (None, {"version": rows.VERSION + 1}, "Upgrade localmem"),
        (None, {"version": "1"}, "not a version"),
        (None, {"name": "../outside"}, "cannot be an agent's name"),
        ("messages", {"table": "sqlite_master"}, "line 2: This is not a row"),
        ("messages", {"table": []}, "not a row"),
        ("messages", {"id) --": 1}, "is unknown"),
        ("messages", {"id": 2}, "UNIQUE"),
        ("messages", {"id": 2**63 - 1}, "id: "),
        ("messages", {"role": "system"}, "role: "),
        ("messages", {"time": "2026-05-08"}, "UTC offset"),
        ("messages", {"calls": [{"name": "f"}]}, "calls.0.arguments"),
        ("messages", {"content": "x" * 1_000_001}, "at most 1000000"),
        ("notes", {"successor": 99}, "fact 1 has"),
        ("notes", {"state": "withdrawn"}, "fact 1 has"),
        ("notes", {"label": "human"}, "not one of its facts"),
        ("blocks", {"facts": []}, "a fact for each line"),
        ("blocks", {"text": "", "facts": []}, "fact 1 is not a line"),
        ("blocks", {"text": "a\nb", "facts": [1, 1]}, "two lines"),
        ("blocks", {"size_limit": 2}, "holds 2 characters"),
        ("blocks", {"text": "Edited by hand"}, "differ from its facts"),
        ("changes", {"undoes": 1}, "did not come before"),
        ("moves", {"note": 99}, "FOREIGN KEY"),
        ("moves", {"was_successor": 99}, "change 1 gives"),
        ("splices", {"label": "absent"}, "block that is missing"),
        ("splices", {"splice": {"start": 0, "anchor": None, "old": [[]], "new": []}}, "splice.old.0"),
        ("summaries", {"through_id": 99}, "never written"),
        ("sections", {"numbers": [1]}, "a number for each line"),
        ("settings", {"key": "reviewed"}, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_row_is_checked(lines, tmp_path, table, change, said):
    next(line for line in lines if line.get("table") == table).update(change)
    if said:
        assert said in refusal(tmp_path, plain(lines))
    else:
        assert load(tmp_path, plain(lines)).left_out == {"settings": 1}


@pytest.mark.parametrize("model", ["/models/other.gguf", "hf.co/someone/other"])
def test_a_file_cannot_choose_a_model_outside_the_catalogue(lines, tmp_path, model):
    next(line for line in lines if line.get("key") == "model")["value"] = model
    assert model in load(tmp_path, plain(lines)).remarks[0]
    with Memory.open("ines") as memory:
        assert memory.record.setting("model") is None


def test_limits_of_size_hold_packed_and_unpacked(lines, tmp_path, monkeypatch):
    padded = gzip.compress(plain(lines[:-1]) + b"\n" * 2_000_000 + plain(lines[-1:]))
    monkeypatch.setattr(history_files, "_ALWAYS_UNPACKED", 100_000)
    assert "200 times its size" in refusal(tmp_path, padded)
    monkeypatch.setattr(history_files, "MAX_EXPANSION", 10**6)
    for limit in (len(padded) - 1, 1_500_000):
        monkeypatch.setattr(json_stream, "MAX_BYTES", limit)
        assert "holds over" in refusal(tmp_path, padded)


def test_a_line_of_millions_of_values_is_refused_under_a_memory_cap(lines, tmp_path):
    line = b'{"table":"messages","calls":[' + b"{}," * 20_000_000 + b"{}]}"
    (tmp_path / "given").write_bytes(gzip.compress(plain(lines[:1]) + line, 1))
    capped = run(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
        from localmem.memory.transfer.arrivals import import_agent
        import_agent({str(tmp_path / "given")!r})
    """)
    assert "3,000,000 commas" in capped.stderr.splitlines()[-1]
