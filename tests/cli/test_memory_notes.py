import json

import pytest

from tests.cli.commands import localmem


def test_notes_are_added_once_and_listed_newest_first(record):
    assert "memory add" in localmem("memory", "notes").stderr
    assert localmem("memory", "add", "Gate code 9021", "--tag", "home").stdout == 'Saved: "Gate code 9021"\n'
    assert localmem("memory", "add", "gate code 9021.").stdout == 'Already saved: "Gate code 9021"\n'
    localmem("memory", "add", input="Zoë\r\nplays the oboe\r\n".encode("utf-8-sig"))
    listed = json.loads(localmem("memory", "notes", "--json").stdout)
    assert [(note["text"], note["tags"]) for note in listed] == [
        ("Zoë\nplays the oboe", []),
        ("Gate code 9021", ["home"]),
    ]
    assert localmem("memory", "notes", "--tag", "home").stdout.splitlines()[::2] == ["Gate code 9021"]
    first = localmem("memory", "notes", "-n", "1")
    assert "9021" not in first.stdout
    assert "older ones" in first.stderr
    assert "Archival memory has 2 notes." in localmem("memory").stdout


@pytest.mark.parametrize(
    ("arguments", "data", "cause"),
    [([], b"", "cannot be empty"), ([], b"caf\xe9", "UTF-8"), (["text", "--tag", " "], b"", "blank")],
)
def test_a_bad_note_is_explained_and_not_saved(record, arguments, data, cause):
    result = localmem("memory", "add", *arguments, input=data)
    assert (result.exit_code, record.facts.count_notes()) == (1, 0)
    assert cause in result.stderr
