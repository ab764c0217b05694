import json

from tests.cli.commands import localmem


def test_the_account_names_each_problem_and_sets_the_exit_status(tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    (notes / "a.txt").write_text("The boiler code is 4417.")
    (notes / ".hidden").touch()
    (notes / "bad\x1b[2J.pdf").write_text("no PDF")
    result = localmem("ingest", notes, "-a", "sam")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "sam: 1 file added, 1 skipped, 1 with a problem.",
        "  Skipped, hidden: 1",
        f"  {notes}/bad\\x1b[2J.pdf: It is damaged, or not a PDF. Download or save it again.",
    ]
    result = localmem("ingest", notes, "--exclude", "*.pdf", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "agent": "sam",
        "added": 0,
        "updated": 0,
        "unchanged": 1,
        "removed": 0,
        "skipped": {"hidden": 1, "left out by a pattern": 1},
        "problems": [],
    }


def test_a_mistyped_path_makes_no_agent(tmp_path, home):
    result = localmem("ingest", tmp_path / "nots", "-a", "sam")
    assert (result.exit_code, home.exists()) == (1, False)
    assert "does not exist" in result.stderr
