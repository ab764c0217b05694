"""What holds of the store for every command."""

import os
import shutil
import subprocess
import sys

import pytest

from localmem.cli import main
from localmem.memory.agents import create_agent
from localmem.memory.record import MAX_CHARACTERS
from localmem.memory.store import Memory
from tests.cli.commands import localmem
from tests.memory.processes import command, run

READING = ["agents", "memory", "memory notes", "memory history", "search bees", "export out.jsonl"]
WRITING = ["memory add bees", "memory edit human Ana", "import history.jsonl", "ingest notes.md"]
OTHERS = [
    "chat -p hello",
    "mcp -a sam",
    "forget Ana --yes",
    "memory undo 1",
    "memory share human other",
    "agents rm sam --yes",
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "history.jsonl").write_text('{"role": "user", "content": "I keep bees"}\n')
    (tmp_path / "notes.md").write_text("Bees swarm in May.\n")


def succeed(*lines):
    for line in lines:
        assert (result := localmem(*line.split())).exit_code == 0, (line, result.output)


def contents(folder):
    """The `-shm` file is an index to the log, which any reader builds anew."""
    return {path.name: path.name.endswith("-shm") or path.read_bytes() for path in folder.iterdir()}


def test_every_command_that_opens_a_store_is_tried_here():
    tried = {line.split()[0] for line in READING + WRITING + OTHERS}
    assert set(main.commands) - tried <= {
        "bench",
        "call",
        "grammar",
        "pull",
        "models",
        "doctor",
        "serve",
        "discord",
    }


@pytest.mark.parametrize("ending", ["memory.close()", "import os; os._exit(0)"])
def test_a_newer_store_is_refused_untouched_even_with_its_log_left_behind(home, ending, monkeypatch):
    monkeypatch.setattr("localmem.cli.chat.with_piped_input", str)  # the runner's stdin is no file
    create_agent("other")
    create_agent("sam")
    run(f'memory = Memory.open("sam"); memory.record.database.run("PRAGMA user_version = 99"); {ending}')
    before = contents(home / "agents" / "sam")
    assert ("record.sqlite-wal" in before) == ("_exit" in ending)
    for line in READING + WRITING + OTHERS:
        result = localmem(*line.split())
        assert ("Upgrade localmem" in result.output, result.exit_code) == (True, line != "agents"), line
        assert contents(home / "agents" / "sam") == before, line


def not_private(home):
    return [path for path in [home, *home.rglob("*")] if path.stat().st_mode & 0o077]


def test_commands_work_beside_a_chat_and_leave_only_private_files(home):
    umask = os.umask(0)
    try:
        succeed("agents new other", "agents new sam", "memory share human other")
        with Memory.open("sam") as chat:
            chat.claim()
            succeed(*WRITING)
            with chat.record.transaction():  # a reader does not wait even for a write
                succeed(*READING)
            assert not_private(home) == []
        succeed("forget Ana --yes", "forget notes.md --yes")
        assert not_private(home) == []
        assert "bees" not in localmem("search", "bees", "-a", "other").stdout
    finally:
        os.umask(umask)


def test_an_agent_that_was_copied_in_becomes_private(home):
    create_agent("sam")
    copy = shutil.copytree(home / "agents" / "sam", home / "agents" / "copy")
    for path in [copy, *copy.iterdir()]:
        path.chmod(0o755)
    succeed("memory -a copy")
    assert not_private(home) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_the_longest_message_and_endless_input_stay_within_a_memory_cap():
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (200 << 20,) * 2)\n"
    longest = f"""
from localmem.memory.forgetting import carry_out, plan_forgetting
memory = Memory.open("sam", create=True)
text = "".join(f"{{n:08}}😀" + " ."[n % 9 == 0] for n in range({MAX_CHARACTERS} // 10))
print(len(memory.record.add_message("user", text).content))
carry_out(memory, plan_forgetting(memory, "message:1"))
memory.record.add_message("user", text + "!")
"""
    done = run(cap + longest)
    assert (done.stdout, "Send it in parts" in done.stderr) == (f"{MAX_CHARACTERS}\n", True)
    with open("/dev/zero") as endless:
        chat = command(f"{cap}from localmem.cli import main; main(['chat'])")
        assert "is too long" in subprocess.run(chat, stdin=endless, capture_output=True, text=True).stderr
