"""The suites, by the names that `--suite` takes."""

from collections.abc import Sequence
from pathlib import Path

from localmem.bench.cases import Case, Suite
from localmem.bench.suites import bfcl, locomo, memory, own, workspace
from localmem.errors import LocalmemError, suggest

_BUILT_IN = ("memory", "workspace", "bfcl", "locomo")


def load_suite(given: str, lines: str = "odd") -> Suite:
    """`given` is a suite's name, NAME=PATH, or the path of the user's own cases. `lines` are BFCL's."""
    name, _, place = given.partition("=")
    path = Path(place).expanduser() if place else None
    cases: Sequence[Case]
    if given == "memory":
        cases = memory.load()
    elif given == "workspace":
        cases = workspace.load()
    elif name == "bfcl":
        name, cases = name if lines == "odd" else f"{name}-{lines}", bfcl.load(path, lines)
    elif name == "locomo":
        if path is None:
            raise LocalmemError("LoCoMo is not shipped. Download locomo10.json, and give locomo=PATH.")
        cases = locomo.load(path)
    elif (path := Path(given).expanduser()).is_file():
        # With its suffix, so that memory.jsonl is not taken for the shipped suite.
        name, cases = path.name + ".jsonl" * (path.name in _BUILT_IN), own.load(path)
    else:
        hint = "Check the path." if path.suffix or path.parent.name else suggest(name, _BUILT_IN)
        raise LocalmemError(f"There is no suite or file called {given!r}. {hint}")
    if not cases:
        raise LocalmemError(f"{given} has no cases. Check the file.")
    return Suite(name, list(cases))
