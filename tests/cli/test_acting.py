"""Approval on a real terminal. The script stands in for a model that writes a file and runs a command."""

import subprocess
import sys

import pexpect
import pytest

from localmem.cli.acting import _whole, toolkits
from localmem.errors import LocalmemError

SCRIPT = """
import sys, time
from pathlib import Path
from unittest.mock import Mock
from localmem.cli.acting import toolkits
from localmem.errors import LocalmemError

rules, scene = [rule for rule in sys.argv[1:] if rule != "-y"], Mock(is_led=False)
with toolkits([], Path(), [], rules, allows_all="-y" in sys.argv, with_mcp=False) as (workspace, *_):
    for act in (
        lambda: workspace.write_file(scene, "a.txt", "new\\x1b[2K"),
        lambda: workspace.run_command(scene, "touch ran"),
    ):
        try:
            print(act())
        except LocalmemError as error:
            print(error)
"""
ASKED = "Allow it? [y/N] "


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "a.txt").write_text("old\n")
    return folder


def on_terminal(project, *rules):
    return pexpect.spawn(sys.executable, ["-Pc", SCRIPT, *rules], cwd=project, encoding="utf-8", timeout=60)


def done(project):
    return (project / "a.txt").read_text() != "old\n", (project / "ran").exists()


def test_the_diff_comes_first_and_what_is_typed_ahead_is_no_answer(project):
    with on_terminal(project) as child:
        child.expect_exact(ASKED)
        assert "-old" in child.before and "+new\\x1b[2K" in child.before
        assert done(project) == (False, False)
        child.send("Yes\ny\n")
        child.expect_exact(ASKED)
        assert "Run: touch ran" in child.before
        child.sendline("")
        child.expect_exact("was declined")
    assert done(project) == (True, False)


def test_a_rule_spares_its_question_and_the_end_of_input_declines(project):
    with on_terminal(project, "run:touch") as child:
        child.expect_exact(ASKED)
        child.sendeof()
        child.expect_exact("The command succeeded.")
    assert done(project) == (False, True)


@pytest.mark.parametrize(("rules", "expected"), [([], (False, False)), (["-y"], (True, True))])
def test_with_no_terminal_only_what_was_allowed_is_done(project, rules, expected):
    (project / "settings.toml").write_text('allow = ["run"]')
    command = [sys.executable, "-Pc", SCRIPT, *rules]
    result = subprocess.run(command, cwd=project, input="y\ny\n", capture_output=True, text=True, check=True)
    assert done(project) == expected
    assert result.stdout.count("nobody to ask") == expected.count(False)
    assert ("-old" in result.stderr) == expected[0]


def test_a_missing_workspace(project):
    with (
        pytest.raises(LocalmemError, match="not a folder"),
        toolkits([], project / "gone", [], [], allows_all=False, with_mcp=False),
    ):
        pass


@pytest.mark.parametrize("gap", ["\n" * 50, "\r", "\x1b[2K", " " * 500, "\u202e"])
def test_no_part_of_a_command_is_out_of_sight(gap):
    shown = _whole(f"one{gap}two")
    assert shown.isprintable() and "  " not in shown and "one" in shown and "two" in shown


def test_a_file_in_the_current_folder_does_not_pass_for_a_library(project):
    (project / "click.py").write_text("open('ran', 'w')")
    subprocess.run([sys.executable, "-m", "localmem", "--help"], cwd=project, capture_output=True, check=True)
    assert not (project / "ran").exists()
