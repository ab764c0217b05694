"""How often search finds the passage that answers a question about Python's documentation.

    python benchmarks/passages.py benchmarks/document_questions/held-out.jsonl --home DIR --save

The agents `docs` (all pages) and `tenth-NAME` are kept in DIR, so a run resumes.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from recall import mean, recall

from localmem.bench.suites import locomo
from localmem.memory.documents.ingest import ingest
from localmem.memory.importing import import_messages
from localmem.memory.store import Memory

RESULTS = Path(__file__).parent / "results" / "passages.json"
TOP = 5


def letters(text):
    return re.sub(r"[\W_]", "", text)


def gives(hit, places):
    """Whether the passage itself holds the whole quote of one of the places."""
    return hit.place and any(
        hit.place.path.endswith(f"/{place['file']}") and letters(place["quote"]) in letters(hit.text)
        for place in places
    )


def tenth(root, questions):
    """The first page of each fact, filled up at random to a tenth of the pages."""
    pages = sorted(page.relative_to(root).as_posix() for page in root.rglob("*.html"))
    needed = {places[0]["file"] for question in questions for places in question["evidence"]}
    others = [page for page in pages if page not in needed]
    return sorted(needed) + random.Random(1).sample(others, max(len(pages) // 10 - len(needed), 0))


def measure(memory, questions):
    ranks, seconds = {"single": [], "two": []}, []
    memory.search("Load the models.")
    for question in questions:
        start = time.perf_counter()
        hits = memory.search(question["question"], limit=10)
        seconds.append(time.perf_counter() - start)
        ranks[question["kind"]] += [
            next((rank for rank, hit in enumerate(hits, 1) if gives(hit, places)), len(hits) + 1)
            for places in question["evidence"]
        ]

    def within(kind, top):
        return f"{sum(rank <= top for rank in ranks[kind])} of {len(ranks[kind])}"

    return {
        **{f"top_{top}": within("single", top) for top in (1, TOP, 10)},
        f"facts_of_two_part_questions_in_top_{TOP}": within("two", TOP),
        "median_ms": round(statistics.median(seconds) * 1000),
    }


def measure_together(folder, questions, conversation):
    """The documents and one conversation of LoCoMo in one agent. Neither should hide the other."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory(shutil.copytree(folder, Path(scratch, "both"))) as memory,
    ):
        import_messages(memory.record, conversation.messages)
        recalls = {
            name: mean(
                recall([hit.id for hit in memory.search(question.text, sources=sources)], question)
                for question in conversation.questions
            )
            for name, sources in (("recall_alone", ["message"]), ("recall", ["message", "document"]))
        }
        return {"locomo_questions": len(conversation.questions)} | recalls | measure(memory, questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--pages", type=Path, default=Path("/usr/share/doc/python3.11/html"))
    parser.add_argument("--home", required=True, help="where the agents are kept")
    parser.add_argument("--locomo", help="LoCoMo as JSON Lines, to search beside the documents")
    parser.add_argument("--save", action="store_true", help=f"update {RESULTS}")
    options = parser.parse_args()
    os.environ["LOCALMEM_HOME"] = options.home
    lines = options.questions.read_text(encoding="utf-8").splitlines()
    questions = [question for question in map(json.loads, lines) if question["evidence"]]
    some = [f"/{page}" for page in tenth(options.pages, questions)]
    results = {}
    for name, agent, pages in ("all", "docs", "*.html"), ("tenth", f"tenth-{options.questions.stem}", some):
        with Memory.open(agent, create=True) as memory:
            ingest(memory, options.pages, include=pages)
            results[name] = {"pages": len(memory.record.documents.all())} | measure(memory, questions)
            if options.locomo and name == "all":
                results["together"] = measure_together(
                    memory.folder, questions, locomo.read_conversations(Path(options.locomo))[0]
                )
    print(json.dumps(results, indent=2))
    if options.save:
        saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(saved | {options.questions.stem: results}, indent=2) + "\n")


if __name__ == "__main__":
    main()
