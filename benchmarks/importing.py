"""Times an import of generated messages, without embedding: python benchmarks/importing.py 10000 100000"""

import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path

from localmem.memory.importing import import_messages
from localmem.memory.record import Record

WORDS = __doc__.split()
TURNS = 20  # to a conversation of the export


def messages(count):
    rng = random.Random(0)
    for n in range(count):
        text = " ".join(rng.choices(WORDS, k=rng.randint(5, 45)))
        yield {"id": f"m{n}", "role": ("user", "assistant")[n % 2], "content": text, "time": 1.7e9 + n}


def write_lines(path, count):
    with path.open("w") as file:
        file.writelines(json.dumps(message) + "\n" for message in messages(count))


def write_bare_list(path, count):
    path.write_text(json.dumps([{"role": m["role"], "content": m["content"]} for m in messages(count)]))


def write_export(path, count):
    conversations = []
    for n, message in enumerate(messages(count)):
        if n % TURNS == 0:
            conversations.append({"conversation_id": f"c{n}", "mapping": {}, "current_node": None})
        conversation = conversations[-1]
        conversation["mapping"][message["id"]] = {
            "parent": conversation["current_node"],
            "message": {
                "author": {"role": message["role"]},
                "create_time": message["time"],
                "content": {"content_type": "text", "parts": [message["content"]]},
            },
        }
        conversation["current_node"] = message["id"]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", json.dumps(conversations))


def measure(name, path, count):
    seconds = []
    with closing(Record(path.with_name("record.sqlite"))) as record:
        for expected in (count, 0):
            start = time.perf_counter()
            assert import_messages(record, path).added == expected
            seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000  # Linux counts in kB
    disk = record.database.path.stat().st_size / 1e6
    print(f"| {name} | {count:,} | {seconds[0]:.1f} s | {seconds[1]:.1f} s | {peak:.0f} MB | {disk:.0f} MB |")


def in_a_process(function, *arguments):
    """So that each peak of memory is its own."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()


if __name__ == "__main__":
    kinds = {"JSON Lines": write_lines, "List, no ids or times": write_bare_list, "ChatGPT zip": write_export}
    print(
        "| File | Messages | Import | Import again | Peak memory | Record |\n" + "|---" * 6 + "|", flush=True
    )
    for name, write in kinds.items():
        for count in map(int, sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                in_a_process(write, Path(folder, "history"), count)
                in_a_process(measure, name, Path(folder, "history"), count)
