"""On a real file system of 2 MB, mounted where only the test's process sees it."""

import json
import shutil
import subprocess

import pytest

from tests.memory.processes import command

PRIVATE_MOUNT = (
    'mkdir "$LOCALMEM_HOME" && mount -t tmpfs -o size=2m,mode=700 none "$LOCALMEM_HOME" && exec "$@"'
)
HELPERS = """
import json, os, pathlib
from contextlib import suppress
from tests.cli.commands import localmem
from tests.memory.leaks import files_holding
from localmem.errors import LocalmemError

filler = pathlib.Path(os.environ["LOCALMEM_HOME"], "filler")

def fill(leaving=0):
    with suppress(OSError):
        filler.write_bytes(bytes(2 << 20))
    os.truncate(filler, filler.stat().st_size - leaving)

def tell(value):
    print(json.dumps(value))
"""


def on_a_small_disk(code):
    """What the code tells."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("This system lets no user mount a file system.")
    done = subprocess.run(
        [*unshare, "sh", "-c", PRIVATE_MOUNT, "sh", *command(HELPERS + code)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def test_a_full_disk_loses_nothing_and_can_still_be_read_and_freed():
    refusal, added, listed, written, removed = on_a_small_disk("""
localmem("agents", "new", "other")
with Memory.open("sam", create=True) as memory:
    fill(leaving=400_000)
    added = []
    try:
        while True:
            added.insert(0, memory.record.add_note(f"{len(added)} " + "x" * 5000))
    except LocalmemError as error:
        tell(str(error))
tell(added)
fill()
tell([note["id"] for note in json.loads(localmem("memory", "notes", "-n", 999, "--json").stdout)])
tell(localmem("memory", "add", "y" * 900_000).stderr)
tell([localmem("agents", "rm", "other", "--yes").exit_code, localmem("memory", "add", "Room").exit_code])
""")
    assert "Free some disk space" in refusal
    assert "Free some disk space" in written
    assert (listed, removed) == (added, [0, 0])
    assert len(added) > 2


def test_a_store_that_was_closed_can_be_read_on_a_full_disk():
    [shown] = on_a_small_disk("""
localmem("agents", "new", "sam")
localmem("memory", "edit", "human", "Ana")
fill()
tell(localmem("memory").output)
""")
    assert "Ana" in shown


def test_a_forget_that_runs_out_of_room_says_how_far_it_came_and_is_finished_later():
    untouched, unerased, in_between, at_last = on_a_small_disk("""
localmem("agents", "new", "sam")
for note in ("My PIN is 4417", "x" * 400_000):
    localmem("memory", "add", note)
for room in (0, 250_000):
    fill(leaving=room)
    tell([localmem("forget", "4417", "--yes").stderr, "4417" in localmem("memory", "notes").stdout])
tell(localmem("memory", "notes").exit_code)
filler.unlink()
tell([len(json.loads(localmem("memory", "notes", "--json").stdout)), files_holding("is 4417")])
""")
    assert ("Free some disk space" in untouched[0], "not yet" in untouched[0], untouched[1]) == (
        True,
        False,
        True,
    )
    assert ("not yet erased" in unerased[0], unerased[1]) == (True, False)
    assert (in_between, at_last) == (0, [1, []])
