"""Times indexing and search, beside LanceDB's own hybrid search: python benchmarks/search.py 200 2000"""

import os
import pydoc_data.topics
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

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


def size(folder):
    return f"{sum(path.stat().st_size for path in folder.rglob('*') if path.is_file()) / 1e6:.1f} MB"


def plain_search(folder, memory):
    """A search of the texts and vectors that `memory` has indexed."""
    # Not at the top, where these imports would escape the timing.
    import lancedb
    from plain_lancedb import PlainTable

    [path] = (memory.folder / "index").glob("*/*.lance")
    rows, embedder = lancedb.connect(path.parent).open_table(path.stem).to_arrow(), load_embedder()
    vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
    table = PlainTable(folder, rows["words"], vectors.astype("float32"))
    return lambda query: table.hybrid_by_rank(query, embedder.embed_query(query), 10)


def measure(count):
    rng = random.Random(1)
    texts = [phrase(rng, rng.randint(5, 45)) for _ in range(count)]
    times = defaultdict(list)
    with Memory.open(str(count), create=True) as memory:
        record, plain_folder = memory.record, Path(os.environ["LOCALMEM_HOME"], f"plain-{count}")
        with record.transaction():
            for text in texts:
                record.add_message("user", text)
        catch_up = seconds(memory.search, "first")
        plain = plain_search(plain_folder, memory)
        for _ in range(SAMPLES):
            query = phrase(rng, 6)
            times["search"].append(seconds(memory.search, query))
            times["LanceDB's hybrid search"].append(seconds(plain, query))
            times["search with a date and a code"].append(seconds(memory.search, f"{query} OPS-12 today"))
        for _ in range(SAMPLES):
            for role in ("user", "assistant"):
                times["store one"].append(seconds(record.add_message, role, phrase(rng, 25)))
            times["search after two new"].append(seconds(memory.search, phrase(rng, 6)))
        note = record.add_note(phrase(rng, 10))
        for _ in range(SAMPLES):
            old, note = note, record.add_note(phrase(rng, 10))
            record.facts.supersede(old, note)
            times["search after a note is superseded"].append(seconds(memory.search, phrase(rng, 6)))
    print(f"{count} messages\n  index all: {catch_up:.1f} s")
    print(f"  disk: {size(memory.folder)}, and {size(plain_folder)} for LanceDB alone")
    for name, taken in times.items():
        print(f"  {name}: {spread(taken)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["LOCALMEM_HOME"]:
        start = time.perf_counter()
        import localmem.memory.search  # noqa: F401

        load_embedder()
        print(f"loading LanceDB and the embedder: {time.perf_counter() - start:.1f} s")
        print("Pairs are the median / the 95th percentile.")
        for count in sys.argv[1:]:
            measure(int(count))
