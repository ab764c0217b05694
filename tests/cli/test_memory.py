import json
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.cli.terminal import printable
from localmem.memory.entries import Block
from localmem.memory.store import Memory
from tests.cli.commands import localmem


@pytest.fixture
def editor(monkeypatch):
    def use(code):
        script = f"import pathlib, sys; file = pathlib.Path(sys.argv[1]); {code}"
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", script]))
        monkeypatch.setattr(sys.modules["localmem.cli.memory_edit"], "_is_piped", lambda: False)

    return use


def test_with_no_agent_it_says_how_to_make_one():
    assert "localmem agents new" in localmem("memory").stderr


def test_show(record):
    assert "3 of 1,000 characters" in localmem("memory").stdout
    assert [block["label"] for block in json.loads(localmem("memory", "--json").stdout)] == [
        "persona",
        "human",
    ]
    assert [block["text"] for block in json.loads(localmem("memory", "show", "human", "--json").stdout)] == [
        "Ana"
    ]


@pytest.mark.parametrize(
    "arguments", [("-a", "sam", "edit", "human", "Zoë"), ("edit", "human", "Zoë", "-a", "sam")]
)
def test_the_agent_can_be_named_on_either_side(record, arguments):
    with Memory.open("newer", create=True) as newer:
        localmem("memory", *arguments)
        assert (record.block("human").text, newer.record.block("human").text) == ("Zoë", "")


@pytest.mark.parametrize("data", ["Zoë\nLisbon\n".encode(), "Zoë\r\nLisbon\r\n".encode("utf-8-sig")])
def test_edit_from_a_pipe(record, data):
    localmem("memory", "edit", "human", input=data)
    assert record.block("human").text == "Zoë\nLisbon"


def test_a_block_is_made_set_and_cleared(record):
    localmem(
        "memory", "edit", "rules", "--create", "--read-only", "--description", "house rules", input="Be kind"
    )
    localmem("memory", "edit", "rules", "--limit", "20")
    assert record.block("rules") == Block("rules", "Be kind", 20, "house rules", True)
    localmem("memory", "edit", "rules", "")
    assert record.block("rules") == Block("rules", "", 20, "house rules", True)
    localmem("memory", "edit", "rules", "--writable", "--limit", "30", input="x" * 30)
    assert record.block("rules") == Block("rules", "x" * 30, 30, "house rules", False)


@pytest.mark.parametrize(
    ("arguments", "data", "cause"),
    [
        (["humna", "x"], b"", "Did you mean 'human'"),
        (["human", "x" * 1001], b"", "holds 1,000 characters"),
        (["human", "--limit", "2"], b"", "holds 2 characters"),
        (["human"], b"", "input is empty"),
        (["human"], "Zoë".encode("cp1252"), "UTF-8"),
        (["human"], "Zoe".encode("utf-16-le"), "UTF-8"),
        pytest.param(["human"], "€".encode() * 3_000_001, "too long", id="huge"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(record, arguments, data, cause):
    before = record.blocks()
    result = localmem("memory", "edit", *arguments, input=data)
    assert (result.exit_code, record.blocks()) == (1, before)
    assert cause in result.stderr


def test_edit_in_an_editor(record, editor):
    editor("file.write_text(file.read_text() + ' Silva\\n')")
    localmem("memory", "edit", "human")
    assert record.block("human").text == "Ana Silva"


def test_an_edit_that_cannot_be_saved_is_kept(record, editor):
    editor(
        "from localmem.memory.store import Memory; file.write_text('mine'); "
        "Memory.open('sam').record.write_block('human', 'from the chat')"
    )
    error = localmem("memory", "edit", "human").stderr
    assert "changed while you were editing" in error
    assert (record.block("human").text, Path(error.split()[-1]).read_text()) == ("from the chat", "mine")


def test_search(record):
    for day, text in enumerate(["I live in Lisbon", "My code is 4417", "It rained"], 1):
        record.add_message("user", text, time=datetime(2026, 5, day, tzinfo=UTC))
    [hit] = json.loads(localmem("search", "my", "code", "--limit", "1", "--json").stdout)
    assert (hit["text"], hit["time"], hit["source"]) == (
        "My code is 4417",
        "2026-05-02T00:00:00+00:00",
        "message",
    )
    period = localmem("search", "--since", "2026-05-02", "--until", "2026-05-03").stdout
    assert period.splitlines()[1::2] == ["  My code is 4417", "  It rained"]
    nothing = localmem("search", "code", "--since", "2030-01-01")
    assert (nothing.stdout, nothing.stderr) == ("", "Nothing found.\n")
    assert localmem("search").exit_code == localmem("search", "--since", "May").exit_code == 2


def test_stored_text_cannot_drive_the_terminal(record):
    text = "\x1b]0;title\x07 \x9b2J \x1b[31m \u202e"
    record.define_block("human", text, description=text)
    record.add_message("user", text, name=text)
    for command in (["memory"], ["search", "title"]):
        assert localmem(*command).stdout.count(r"\x1b]0;title\x07 \x9b2J \x1b[31m \u202e") == 2


@given(st.text(st.characters(max_codepoint=0xFF, exclude_characters="\xa0\xad")))
def test_printable_leaves_no_control_but_tab_and_newline(text):
    assert printable(text).replace("\n", "").replace("\t", "").isprintable()


def test_printable_leaves_writing_alone():
    text = "Zoë\n\t東京 👩‍👩‍👧 שלום C:\\new"
    assert printable(text) == text
