"""Compares a whole ingestion with the embedder alone on the same passages, and writes results/ingest.json.

    python benchmarks/ingest.py /usr/share/doc/python3.11/html --include '*.html' --sample 50

The embedder alone gets every advantage: its passages are already cut, and sorted by length.
Loading the libraries and the embedder is timed apart, as it does not grow with the files.
"""

import argparse
import json
import os
import random
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from localmem.memory.documents.ingest import ingest
from localmem.memory.documents.survey import Survey
from localmem.memory.store import Memory

AT_ONCE = 128


@contextmanager
def timed(result, name):
    """Adds to the times under `name`. CPU time counts the reading process too."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    times = result.setdefault(name, {"seconds": 0, "cpu_seconds": 0})
    times["seconds"] = round(times["seconds"] + time.perf_counter() - wall, 2)
    times["cpu_seconds"] = round(times["cpu_seconds"] + sum(os.times()[:4]) - cpu, 2)


def timed_calls(function, result, name):
    def call(*arguments):
        with timed(result, name):
            return function(*arguments)

    return call


def shares(part, whole):
    return {clock: round(part[clock] / whole[clock], 3) for clock in whole}


def chosen_files(folder, include, sample):
    survey = Survey(include, [])
    survey.add(folder)
    files = sorted(survey.files)
    return random.Random(0).sample(files, sample) if sample and sample < len(files) else files


def passages_of(memory):
    from localmem.memory.headings import pieces_of

    record, embedder = memory.record, memory.load_embedder()
    entries = (entry for file in record.documents.all() for entry in record.searchable.sections_of(file.id))
    return sorted((piece.headed for entry in entries for piece in pieces_of(entry, embedder)), key=len)


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000  # Linux counts in kB


def measure(memory, files):
    result = {"files": len(files), "file_mb": round(sum(map(os.path.getsize, files)) / 1e6, 1)}
    with timed(result, "loading"):
        memory.update_index()
        embedder = memory.load_embedder()
        embedder.read_passages(["Warm up."])
    result["peak_mb_after_loading"] = peak_mb()
    watched = timed_calls(embedder.read_passages, result, "embedder_within_ingestion")
    with timed(result, "ingestion"), patch.object(embedder, "read_passages", watched):
        result["account"] = ingest(memory, files).summary
    result["peak_mb"] = peak_mb()
    with timed(result, "ingestion_again"):
        ingest(memory, files)
    passages = passages_of(memory)
    with timed(result, "embedder_alone"):
        for start in range(0, len(passages), AT_ONCE):
            embedder.read_passages(passages[start : start + AT_ONCE])
    result["passages"] = len(passages)
    result["share_of_embedder_speed"] = shares(result["embedder_alone"], result["ingestion"])
    # Both times are from the same moments, so this one holds on a busy machine too.
    result["share_spent_embedding"] = shares(result["embedder_within_ingestion"], result["ingestion"])
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--include", action="append", default=[], help="as in `localmem ingest`")
    parser.add_argument("--sample", type=int, help="how many files, drawn at random; default: all")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/ingest.json")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as os.environ["LOCALMEM_HOME"],
        Memory.open("benchmark", create=True) as memory,
    ):
        result = measure(memory, chosen_files(options.folder, options.include, options.sample))
    result["threads"] = os.environ.get("OMP_NUM_THREADS", "default")
    options.out.write_text(json.dumps(result, indent=2) + "\n")
    print(options.out.read_text(), end="")
