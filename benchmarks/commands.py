"""Times the commands that need no language model, on a small and a large store, and the chat's prompt.

    python benchmarks/commands.py [--large 100000]

The stores' text is this project's own docs, over and over. Only the small store is indexed and searched here:
benchmarks/scale.py does that for large ones.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import pexpect

from localmem.memory.store import Memory

COMMAND = str(Path(sys.executable).with_name("localmem"))
DOCS = Path(__file__).parents[1] / "docs"
QUICK = ("--help", "models", "agents", "memory", "memory --sources", "memory history", "memory notes")
SLOW = (
    "memory edit persona Hello",
    "memory add Hello",
    "export {home}/../out.gz --yes",
    "forget note:5 --dry-run",
)


def fill(name, size):
    lines = cycle(
        line for file in DOCS.glob("*.md") for line in file.read_text().splitlines() if len(line) > 60
    )
    with Memory.open(name, create=True) as memory, memory.record.transaction():
        for number, line in enumerate(islice(lines, size)):
            message = memory.record.add_message("assistant" if number % 2 else "user", line)
            if number % 10 == 0:
                memory.record.add_note(f"{number}: {line}", source=message.id)
        memory.record.evict(message.id - 20, "We talked.")


def run(command):
    started = time.perf_counter()
    subprocess.run([COMMAND, *command.split()], check=True, capture_output=True)
    return time.perf_counter() - started


def prompt():
    started = time.perf_counter()
    with pexpect.spawn(COMMAND, ["chat"], env=os.environ | {"PROMPT_TOOLKIT_NO_CPR": "1"}) as chat:
        chat.expect(">>>")
        seconds = time.perf_counter() - started
        chat.kill(9)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--large", type=int, default=100_000, help="messages, with a tenth as many notes")
    for size in (100, parser.parse_args().large):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["LOCALMEM_HOME"] = home = f"{folder}/home"
            fill("test", size)
            times = {command: median(run(command) for _ in range(3)) for command in QUICK}
            times["chat's prompt"] = median(prompt() for _ in range(3))
            times |= {command.split(" {")[0]: run(command.format(home=home)) for command in SLOW}
            if size == 100:
                times["import"] = run(f"import {folder}/out.gz -a copy")
                times |= {
                    "search": run("search window -a copy"),
                    "doctor": run("doctor"),
                }
            print(
                size,
                json.dumps({command: round(seconds, 2) for command, seconds in times.items()}),
                flush=True,
            )


if __name__ == "__main__":
    main()
