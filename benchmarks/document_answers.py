"""How often the agent answers a question about Python's documentation right, and what it cites.

    python benchmarks/document_answers.py benchmarks/document_questions/held-out.jsonl --home DIR [--tenth]

The pages are ingested once into DIR, as by benchmarks/passages.py. Each answer is saved, so a run resumes.
"""

import argparse
import html
import json
import os
import re
import shutil
import statistics
import time
from pathlib import Path

from passages import letters, tenth

from localmem import Agent, Model
from localmem.agent.documents.citing import UNSUPPORTED
from localmem.agent.documents.desk import NOT_SAID
from localmem.agent.guided.guide import UNKNOWN

RESULTS = Path(__file__).parent / "results"
QUESTIONS_TO_A_CHAT = 5
_CITATION = re.compile(r"\[Source: (.+), lines? (\d+)(?:-(\d+))?\]")
_LIKE_A_CITATION = re.compile(r"\.html\b|\blines? \d+|\bSources?:", re.I)


def is_in_file(root, citation, quote):
    """Whether those lines of the page itself hold the quote, by a reading that owes nothing to ours."""
    name, first, last = citation
    lines = (root / name).read_text(encoding="utf-8").split("\n")[int(first) - 1 : int(last or first)]
    visible = letters(html.unescape(re.sub(r"<[^<>]*>", "", "\n".join(lines))))
    return all(letters(line.lstrip("0123456789")) in visible for line in quote.split("\n"))


def judge(root, question, reply):
    answer = _CITATION.sub("", reply.text).strip()
    citations = _CITATION.findall(reply.text)
    quotes = [source.text for source in reply.sources]
    is_declined = any(words in reply.text for words in (NOT_SAID[:-1], UNKNOWN, UNSUPPORTED))
    matches = all(re.search(pattern, answer, re.I) for pattern in question["answer"])
    return {
        "right": is_declined if question["kind"] == "none" else matches and not is_declined,
        "declined": is_declined,
        "citations": len(citations),
        "invented": len(_LIKE_A_CITATION.findall(answer))
        + sum(not is_in_file(root, *pair) for pair in zip(citations, quotes, strict=True)),
        "cites_the_answer": bool(quotes)
        and all(re.search(pattern, " ".join(quotes), re.I) for pattern in question["answer"]),
    }


def ask(agent, root, questions, out):
    for number, question in enumerate(questions):
        if number % QUESTIONS_TO_A_CHAT == 0:
            agent.memory.record.evict(2**62, "")
        started = time.perf_counter()
        reply = agent.send(question["question"])
        row = {"kind": question["kind"], "question": question["question"], "reply": reply.text}
        row |= judge(root, question, reply) | {"seconds": round(time.perf_counter() - started, 1)}
        print(json.dumps(row, ensure_ascii=False), file=out, flush=True)


def summarise(rows):
    for kind in ("single", "two", "none"):
        own = [row for row in rows if row["kind"] == kind]
        right, declined = (sum(row[key] for row in own) for key in ("right", "declined"))
        print(f"{kind}: {right} of {len(own)} right, {declined} declined")
    answered = [row for row in rows if row["right"] and row["kind"] != "none"]
    print(f"right, and in the cited text: {sum(r['cites_the_answer'] for r in answered)} of {len(answered)}")
    print(f"invented citations: {sum(r['invented'] for r in rows)} of {sum(r['citations'] for r in rows)}")
    print(f"median seconds: {statistics.median(row['seconds'] for row in rows)}")


def read_lines(path):
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--pages", type=Path, default=Path("/usr/share/doc/python3.11/html"))
    parser.add_argument("--home", type=Path, required=True, help="where the agents are kept")
    parser.add_argument("--tenth", action="store_true", help="ask of a tenth of the pages")
    parser.add_argument("--model")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    os.environ["LOCALMEM_HOME"] = str(options.home)
    questions = read_lines(options.questions)
    name, pages = "docs", ["*.html"]
    if options.tenth:
        name, pages = f"tenth-{options.questions.stem}", [f"/{p}" for p in tenth(options.pages, questions)]
    with Agent.open(name) as agent:
        agent.ingest(options.pages, include=pages)
    # A copy is asked, so that no run remembers another.
    asked = options.home / "agents" / f"{name}-asked"
    shutil.rmtree(asked, ignore_errors=True)
    shutil.copytree(options.home / "agents" / name, asked)
    path = options.out or RESULTS / f"document_answers{'_tenth' * options.tenth}.jsonl"
    with path.open("a", encoding="utf-8") as out, Model.load(options.model) as model:
        done = {row["question"] for row in read_lines(path)}
        with Agent.open(asked.name, model) as agent:
            ask(agent, options.pages, [q for q in questions if q["question"] not in done], out)
    summarise(read_lines(path))


if __name__ == "__main__":
    main()
