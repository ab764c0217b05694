"""Times the record, catch-up and search on generated messages: python benchmarks/search.py 200 2000"""

import os
import pydoc_data.topics
import random
import statistics
import sys
import tempfile
import time

from localmem.memory.embedder import load_embedder
from localmem.memory.store import Memory

WORDS = [word for word in " ".join(pydoc_data.topics.topics.values()).split() if word.isalpha()]
SAMPLES = 64


def phrase(rng, length):
    start = rng.randrange(len(WORDS) - length)
    return " ".join(WORDS[start : start + length])


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def spread(times):
    return f"{statistics.median(times) * 1000:.1f} / {statistics.quantiles(times, n=20)[-1] * 1000:.1f} ms"


def measure(count):
    rng = random.Random(1)
    with Memory.open(str(count), create=True) as memory:
        with memory.record.transaction():
            for _ in range(count):
                memory.record.add_message("user", phrase(rng, rng.randint(5, 45)))
        catch_up = seconds(memory.search, "first")
        searches = [seconds(memory.search, phrase(rng, 6)) for _ in range(SAMPLES)]
        writes, turns = [], []
        for _ in range(SAMPLES):
            writes += [
                seconds(memory.record.add_message, role, phrase(rng, 25)) for role in ("user", "assistant")
            ]
            turns.append(seconds(memory.search, phrase(rng, 6)))
    size = sum(path.stat().st_size for path in memory.folder.rglob("*") if path.is_file())
    print(
        f"{count} messages: index all {catch_up:.1f} s; median / 95th percentile: "
        f"store one {spread(writes)}, search {spread(searches)}, "
        f"search after two new {spread(turns)} (slowest {max(turns) * 1000:.0f} ms); "
        f"disk {size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["LOCALMEM_HOME"]:
        start = time.perf_counter()
        import localmem.memory.index  # noqa: F401

        load_embedder()
        print(f"loading LanceDB and the embedder: {time.perf_counter() - start:.1f} s")
        for count in sys.argv[1:]:
            measure(int(count))
