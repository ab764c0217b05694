from dataclasses import replace

import pytest

from localmem.bench.failures import Failure
from localmem.bench.suites import load_suite
from localmem.bench.suites.workspace import Task

PROJECT = {"a.py": "LIMIT = 3\nOTHER = 4\n"}


@pytest.fixture(autouse=True)
def explicit(loaded, monkeypatch):
    monkeypatch.setattr(loaded, "spec", replace(loaded.spec, memory="explicit"))


def test_the_shipped_tests_can_be_run_and_no_other_command(attempt):
    cases = load_suite("workspace").cases
    [case] = [case for case in cases if case.runs]
    said = " ".join(choice.split("|")[0] for choice in case.answer) or "Done."
    assert len(cases) == 10
    assert attempt(case, attempt.call("run_command", command="python -m unittest"), said) is None
    assert attempt(case, attempt.call("run_command", command="true"), said) is Failure.WRONG_VALUE
    assert attempt(case, said) is Failure.MISSED_CALL


@pytest.mark.parametrize(
    ("old", "new", "is_right"),
    [
        ("LIMIT = 3", "LIMIT = 5", True),
        ("LIMIT = 3", "LIMIT = 6", False),
        ("LIMIT = 3\nOTHER = 4", "LIMIT = 5", False),
    ],
)
def test_a_change_is_judged_by_the_files(attempt, old, new, is_right):
    case = Task("t", "change", PROJECT, "Set LIMIT in a.py to 5", after={"a.py": ["^LIMIT = 5$"]})
    assert (
        attempt(case, attempt.call("edit_file", path="a.py", old_text=old, new_text=new)) is None
    ) == is_right
