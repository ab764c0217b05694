"""Times search on large stores, and over thousands of single messages.

    python benchmarks/scale.py --home DIR --save

The stores are kept in DIR (12 GB), so a run resumes. Their text is drawn from Python's documentation and
their vectors are random, but they are written by the real indexer, and searched by `Memory.search` with the
real embedder. The vector index is checked on the real vectors of that documentation.
"""

import argparse
import json
import os
import random
import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from localmem.memory import upkeep
from localmem.memory.documents.ingest import ingest
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.embedder import Embedded, load_embedder
from localmem.memory.filters import Filters
from localmem.memory.importing import import_messages
from localmem.memory.retrieval import CANDIDATES
from localmem.memory.search import Search
from localmem.memory.store import Memory
from localmem.memory.table import PassageTable

HERE = Path(__file__).parent
RESULTS = HERE / "results" / "scale.json"
LINES = (HERE / "document_questions" / "tuning.jsonl").read_text(encoding="utf-8").splitlines()
QUESTIONS = [json.loads(line)["question"] for line in LINES]
START = datetime(2023, 1, 1)
STEP = 10_000


class RandomEmbedder:
    """Passes for the real one with the indexer, and is a hundred times as fast. A paragraph is a passage."""

    def __init__(self):
        self.fingerprint, self.max_tokens = load_embedder().fingerprint, load_embedder().max_tokens
        self._rng = np.random.default_rng()
        self._tokens = self._rng.standard_normal((STEP, len(self.fingerprint)), dtype=np.float32)

    def split(self, text, heading=""):
        return text.split("\n\n")

    def token_starts(self, text):
        return list(range(0, len(text), 4))

    def read_passages(self, texts):
        vectors = self._rng.standard_normal((len(texts), len(self.fingerprint)), dtype=np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return list(map(self._embedded, texts, vectors, strict=True))

    def _embedded(self, text, vector):
        spans = [(start, start + 1) for start in self.token_starts(text)]
        first = self._rng.integers(STEP - len(spans))
        return Embedded(text, vector, self._tokens[first : first + len(spans)], spans)


class Writer:
    """Makes text of runs of the documentation's words, which keeps their frequencies."""

    def __init__(self, pages):
        sources = sorted((pages / "_sources").rglob("*.txt"))
        self._words = [word for path in sources for word in path.read_text().split() if len(word) < 30]
        self._rng = random.Random(1)

    def text(self, least, most):
        start = self._rng.randrange(len(self._words) - most)
        return " ".join(self._words[start : start + self._rng.randint(least, most)])

    def documents(self, record, first):
        with record.transaction():
            for number in range(first, first + STEP, 100):
                texts = (f"{self.text(20, 70)}\n\n{self.text(20, 70)}" for _ in range(50))
                sections = [Section(self.text(4, 10), text, (1, 2, 3)) for text in texts]
                record.documents.put(Document(f"{number}.txt", f"{number}.txt", "line", "", START), sections)

    def messages(self, record, first):
        times = (START + timedelta(hours=2 * (n // 100), seconds=n % 100) for n in range(first, first + STEP))
        import_messages(
            record, [{"role": "user", "content": self.text(5, 45), "time": str(t)} for t in times]
        )


def fill(memory, kind, passages, writer):
    search, embedder = Search(memory.folder, memory.record.searchable), RandomEmbedder()
    [(entries,)] = memory.record.database.run("SELECT count(*) FROM searchable")
    for first in range(entries * (2 if kind == "documents" else 1), passages, STEP):
        getattr(writer, kind)(memory.record, first)
        search.update(embedder, settle=False)
    search.update(embedder, settle=True)


def milliseconds(function, *arguments, **options):
    """By the clock, and of CPU time, which other work on the machine disturbs less."""
    clock, cpu = time.perf_counter(), time.process_time()
    function(*arguments, **options)
    return 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def spread(times):
    """The median and the 95th percentile."""
    clock, cpu = np.percentile(times, [50, 95], axis=0).round().astype(int).T.tolist()
    return {"ms": clock, "cpu_ms": cpu}


def megabytes(folder):
    return round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6, 1)


def measure_search(kind, passages, writer):
    with Memory.open(f"{kind}-{passages}", create=True) as memory:
        fill(memory, kind, passages, writer)
    with Memory.open(memory.name) as memory:
        results = {"first_search_ms": round(milliseconds(memory.search, "How is a file opened?")[0])}
        results["search"] = spread([milliseconds(memory.search, question) for question in QUESTIONS * 2])
        if kind == "messages":
            results["in_a_chat"] = spread([milliseconds(memory.search, q, before_id=1) for q in QUESTIONS])
            results["naming_a_month"] = spread(
                [milliseconds(memory.search, f"{q} in March 2023") for q in QUESTIONS]
            )
        return results | {"index_mb": megabytes(memory.folder / "index")}


def measure_vector_index(pages):
    """The share of the exact top 10 that a search gets among its candidates, which it compares exactly."""
    import lancedb  # after localmem, which quietens it

    with Memory.open("docs", create=True) as memory:
        ingest(memory, pages, include="*.html")
        [path] = memory.folder.glob("index/documents/*.lance")
        search = spread([milliseconds(memory.search, question) for question in QUESTIONS * 2])
    table = lancedb.connect(path.parent).open_table(path.stem)
    with tempfile.TemporaryDirectory() as folder:
        vectors = table.search().select(["vector"]).limit(None).to_arrow()
        parted = lancedb.connect(folder).create_table("parted", vectors)
        upkeep.index_vectors(parted, upkeep.MAX_PARTITIONS)
        kept = {"exact_top_10_kept": share_kept(table), "if_partitioned_as_a_million": share_kept(parted)}
    return {"passages": len(vectors), **kept, "search": search}


def share_kept(table):
    rows = table.search().select(["vector"]).with_row_id(True).limit(None).to_arrow()
    vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1).astype(np.float32)
    kept = []
    for query in load_embedder().read_queries(QUESTIONS):
        exact = rows["_rowid"].to_numpy()[np.argsort(-(vectors @ query.vector))[:10]]
        kept.append(np.isin(exact, PassageTable(table).nearest(query.vector, Filters(), CANDIDATES)).mean())
    return round(float(np.mean(kept)), 3)


def measure_upkeep(messages, writer):
    """Each message is indexed by the search after it, with the real embedder. Nothing else is asked for."""
    results, times = {}, []
    with (
        tempfile.TemporaryDirectory(dir=os.environ["LOCALMEM_HOME"]) as folder,
        Memory(Path(folder)) as memory,
    ):
        for number in range(1, messages + 1):
            memory.record.add_message("user", writer.text(5, 45))
            times.append(milliseconds(memory.search, QUESTIONS[number % len(QUESTIONS)]))
            if number % (messages // 6) == 0:
                index = memory.folder / "index"
                results[number] = {
                    "indexing_and_search": spread(times),
                    "search": spread([milliseconds(memory.search, question) for question in QUESTIONS]),
                    "kb_a_message": round(1000 * megabytes(index) / number, 1),
                    "files": sum(path.is_file() for path in index.rglob("*")),
                }
                times = []
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", required=True, help="where the stores are kept")
    parser.add_argument("--pages", type=Path, default=Path("/usr/share/doc/python3.11/html"))
    parser.add_argument("--only", nargs="+", help="some of the measurements, by name")
    parser.add_argument("--save", action="store_true", help=f"update {RESULTS}")
    options = parser.parse_args()
    os.environ["LOCALMEM_HOME"] = options.home
    Path(options.home).mkdir(parents=True, exist_ok=True)
    writer = Writer(options.pages)
    measurements = {
        f"{kind}-{passages}": partial(measure_search, kind, passages, writer)
        for passages in (100_000, 1_000_000)
        for kind in ("documents", "messages")
    }
    measurements["real-vectors"] = partial(measure_vector_index, options.pages)
    measurements["single-messages"] = partial(measure_upkeep, 3000, writer)
    for name in options.only or measurements:
        result = {name: measurements[name]()}
        print(json.dumps(result), flush=True)
        if options.save:
            saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
            RESULTS.write_text(json.dumps(saved | result, indent=2) + "\n")


if __name__ == "__main__":
    main()
