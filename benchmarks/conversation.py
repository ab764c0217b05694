"""Plays conversations to new agents, scores the answers and audits what was stored.

    python benchmarks/conversation.py FILE... [--model NAME] [--memory guided|explicit] [--filler]
    python benchmarks/conversation.py FILE... --audit

Each line of a FILE has `say`, or `restart`. A right answer holds one of `expect` and none of `reject`.
For the audit, a line lists words for each of the `facts` that it states, for those that it `outdates`, and
words that would make a stored fact `false`. A finished file's row is kept in --rows, and is not run again.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from localmem import Agent, Model
from localmem.agent.events import Answered, Called, Recalled, Text
from localmem.agent.guided.meaning import meaning_for
from localmem.agent.guided.review import review
from localmem.inference.usage import Usage

FILLER = [f"Tell me, in five words, something about the number {number}." for number in range(10, 400)]


def play(model, lines, filler):
    agent, right, waits = Agent.open("test", model), [], []
    for line in lines:
        if line.get("restart"):
            if filler:
                fill(agent)
            agent.close()
            agent = Agent.open("test", model)
            continue
        print(f"> {line['say'][:200]}")
        started, text = time.perf_counter(), ""
        for event in agent.stream(line["say"]):
            match event:
                case Text():
                    text += event.text
                case Answered():
                    waits.append(time.perf_counter() - started)
                    print(text[:300].replace("\n", " "))
                case Called() | Recalled():
                    print(f"    {event}")
        if "expect" in line:
            right.append(is_right(line, text))
            print("right" if right[-1] else "WRONG", flush=True)
    with agent:
        scores = {"questions": len(right), "right": sum(right), "seconds a reply": sum(waits) / len(waits)}
        return scores | audit(agent.memory.record, lines)


def is_right(line, reply):
    holds = reply.lower().replace("’", "'").__contains__
    return any(map(holds, line["expect"])) and not any(map(holds, line.get("reject", ())))


def store(model, lines):
    """Guided memory stores nothing from replies, so the audit alone can do without them."""
    with Agent.open("test", model) as agent:
        memory = agent.memory
        for line in lines:
            if "say" in line:
                message = memory.record.add_message("user", line["say"])
                review(model, memory, meaning_for(memory.load_embedder()), message, Usage())
        return audit(memory.record, lines)


def fill(agent):
    """Talk of other things until all that was said before has left the queue."""
    record = agent.memory.record
    last, messages = record.queue()[-1].id, iter(FILLER)
    while record.evicted_through < last:
        # Several to a turn, since it is the length that counts.
        agent.send(" ".join(next(messages) for _ in range(12)) + " Answer only the last.")
    print(f"Summary: {record.summary}")


def audit(record, lines):
    stored = record.facts.from_messages(message.id for message in record.chat_messages(0))

    def holding(words):
        return [fact for fact in stored if all(word in fact.text.lower() for word in words)]

    stated = {tuple(words) for line in lines for words in line.get("facts", ())}
    false = {fact for line in lines for word in line.get("false", ()) for fact in holding([word])}
    said = {message.content: message.id for message in record.chat_messages(0, "user")}
    stale = {
        fact
        for line in lines
        for words in line.get("outdates", ())
        for fact in holding(words)
        if fact.state == "current" and fact.source < said[line["say"]]
    }
    missed = sorted(words for words in stated if not holding(words))
    print(f"Missed: {missed}\nFalse: {[f.text for f in false]}\nStale: {[f.text for f in stale]}")
    counts = {"stated": len(stated), "found": len(stated) - len(missed), "stored": len(stored)}
    return counts | {"false": len(false), "stale": len(stale)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--memory", default="guided")
    parser.add_argument(
        "--filler", action="store_true", help="in a 2,048-token window, evict before a restart"
    )
    parser.add_argument("--audit", action="store_true", help="only store and audit, with no replies")
    parser.add_argument(
        "--rows", type=Path, default=Path(__file__).parent / "results" / "conversations.jsonl"
    )
    options = parser.parse_args()

    options.rows.touch()
    settings = {"memory": options.memory} | ({"context": 2048} if options.filler else {})
    with Model.load(options.model, **settings) as model:
        for file in options.files:
            run = {
                "file": file.stem,
                "model": model.spec.name,
                "memory": options.memory,
                "filler": options.filler,
                "replies": not options.audit,
            }
            rows = map(json.loads, options.rows.read_text().splitlines())
            if not (row := next((row for row in rows if run.items() <= row.items()), None)):
                with tempfile.TemporaryDirectory() as home:
                    os.environ["LOCALMEM_HOME"] = home
                    lines = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
                    row = run | (store(model, lines) if options.audit else play(model, lines, options.filler))
                with options.rows.open("a") as output:
                    print(json.dumps(row), file=output)
            print(row, flush=True)


if __name__ == "__main__":
    main()
