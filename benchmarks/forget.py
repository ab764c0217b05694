"""CPU time and memory of forgetting one message, without the index: python benchmarks/forget.py 10000 100000

A store of size N has N chat messages, N sections of documents and N / 10 facts that passed through a block.
"""

import os
import random
import resource
import sys
import tempfile
import time
from datetime import datetime

from search import phrase

from localmem.agent.writing import append_line
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.forgetting import carry_out, plan_forgetting
from localmem.memory.store import Memory

SECRET = "My locker code is QX-4417"


def fill(record, size):
    rng = random.Random(1)
    with record.transaction():
        append_line(record, "human", SECRET, record.add_message("user", SECRET).id)
        for number in range(size):
            message = record.add_message(("user", "assistant")[number % 2], phrase(rng, 25))
            if number % 10 == 0:
                append_line(record, "human", phrase(rng, 8), message.id)
            if number % 100 == 0:
                document = Document(f"/{number}.md", f"{number}.md", "line", "", datetime.now())
                record.documents.put(document, [Section("", phrase(rng, 80), (1,)) for _ in range(100)])


def measure(size):
    with (
        tempfile.TemporaryDirectory() as os.environ["LOCALMEM_HOME"],
        Memory.open("a", create=True) as memory,
    ):
        fill(memory.record, size)
        started = time.process_time()
        plan = plan_forgetting(memory, "message:1")
        planned = time.process_time()
        carry_out(memory, plan)
        megabytes = memory.record.database.path.stat().st_size / 1e6
        print(
            f"{size:,}: record {megabytes:.0f} MB, {len(plan.items)} items, "
            f"plan {planned - started:.2f} s, carry out {time.process_time() - planned:.2f} s, "
            f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
        )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(int(argument))
