"""Times the export and import of an agent, without embedding: python benchmarks/export.py 10000 100000"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from importing import in_a_process, messages

from localmem.memory.store import Memory
from localmem.memory.transfer.arrivals import import_agent
from localmem.memory.transfer.export import export_agent

MESSAGES_TO_A_NOTE = 20


def make(count):
    with Memory.open("sam", create=True) as memory, memory.record.transaction():
        for n, message in enumerate(messages(count)):
            said = memory.record.add_message(message["role"], message["content"])
            if n % MESSAGES_TO_A_NOTE == 0:
                memory.record.add_note(said.content, source=said.id)


def export(path, count):
    with Memory.open("sam") as memory:
        assert export_agent(memory.record, path).messages == count


def import_(path, count):
    assert import_agent(path, "twin")[0].contents.messages == count


def measure(function, path, count):
    start, cpu = time.perf_counter(), time.process_time()
    function(path, count)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000  # Linux counts in kB
    print(f" {seconds:.1f} s ({cpu:.1f} s), {peak:.0f} MB |", end="", flush=True)


if __name__ == "__main__":
    print("| Messages | Export | Import | File |\n|---|---|---|---|")
    for count in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["LOCALMEM_HOME"], path = folder, Path(folder, "sam.localmem.gz")
            in_a_process(make, count)
            print(f"| {count:,} |", end="", flush=True)
            for function in (export, import_):
                in_a_process(measure, function, path, count)
            print(f" {path.stat().st_size / 1e6:.1f} MB |")
