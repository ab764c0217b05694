"""The wait for a reply's first token in a long chat, beside llama-server with blocks rewritten at the top.

    python benchmarks/turns.py LLAMA_SERVER [--model NAME] [--context 3072]

The chat is held-out/office.jsonl with small talk after each message. localmem goes first; the peer's rows are
added to --rows as they finish, so an interrupted run carries on. See docs/speed.md.
"""

import argparse
import json
import os
import tempfile
import threading
import time
from pathlib import Path
from statistics import mean, median

from conversation import is_right
from llama_server import GREEDY, peak_bytes, serve

from localmem import Agent, Model
from localmem.agent.events import Answered, Evicted, Text
from localmem.agent.tools.toolbox import Toolbox
from localmem.agent.window import Window

HERE = Path(__file__).parent
TURNS = 60
READING, TYPING = 250 / 60, 60 / 60  # the user's words a second, both brisk


def script():
    told, chatter = (
        [
            json.loads(line)
            for line in (HERE / f"conversations/held-out/{name}.jsonl").read_bytes().splitlines()
        ]
        for name in ("office", "small-talk")
    )
    pairs = zip((line for line in told if "say" in line), chatter, strict=False)
    return [line for pair in pairs for line in pair][:TURNS]


def play(agent):
    """Upkeep and preparing get the time that the user takes. What they take beyond it counts as waiting."""
    agent.prepare()
    turn, reply = iter(()), ""
    for line in script():
        pause = len(reply.split()) / READING + len(line["say"].split()) / TYPING
        sent, stop, blocks = time.perf_counter() + pause, threading.Event(), agent.blocks
        (timer := threading.Timer(pause, stop.set)).start()
        events = [*turn, *agent.prepare(stop)]
        timer.cancel()
        started, reply = min(sent, time.perf_counter()), ""
        row = {"say": line["say"], "after an edit": agent.blocks != blocks}
        for event in (turn := agent.stream(line["say"])):
            events.append(event)
            if isinstance(event, Text):
                if not reply:
                    row["localmem"] = time.perf_counter() - started
                    rewritten = Window(agent.model, agent.memory, Toolbox())
                    row["prompt"] = rewritten.squeeze(rewritten.queue())
                reply += event.text
            elif isinstance(event, Answered):
                break
        row |= {"reply": reply, "evicted": any(isinstance(event, Evicted) for event in events)}
        print(f"{row['localmem']:5.1f} s  {line['say'][:60]} -> {reply[:80]!r}", flush=True)
        yield row | ({"right": is_right(line, reply)} if "expect" in line else {})


def ask_peer(server, model, row):
    """It is spared the summaries, the searches and the side questions, and is handed our reply to cache."""
    prompt, started = row.pop("prompt"), time.perf_counter()
    server.post("/completion", json={"prompt": prompt, "n_predict": 1, **GREEDY}).raise_for_status()
    row |= {"llama-server": time.perf_counter() - started, "tokens": len(prompt)}
    vocabulary = model.engine.vocabulary
    answered = prompt + vocabulary.encode_more(vocabulary.escape(row["reply"]))
    server.post("/completion", json={"prompt": answered, "n_predict": 1, **GREEDY}).raise_for_status()


def report(results):
    rows = results["turns"]
    counts = {key: sum(row.get(key, 0) for row in rows) for key in ("after an edit", "evicted", "right")}
    print(
        f"{len(rows)} turns, {sum('right' in row for row in rows)} questions, {counts}, {results['peak GB']}"
    )
    for name in ("localmem", "llama-server"):
        waits = [row[name] for row in rows]
        print(f"{name}: mean {mean(waits):.2f} s, median {median(waits):.2f} s, longest {max(waits):.1f} s")
    print(f"{sum(r['llama-server'] for r in rows) / sum(r['localmem'] for r in rows):.1f} times as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llama_server", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--context", type=int, default=3072)
    parser.add_argument("--flags", default="--cache-reuse 32", help="more of them for llama-server")
    parser.add_argument("--rows", type=Path, default=HERE / "results" / "turns.json")
    options = parser.parse_args()

    results = json.loads(options.rows.read_bytes()) if options.rows.exists() else {}
    with tempfile.TemporaryDirectory() as home, Model.load(options.model, context=options.context) as model:
        os.environ["LOCALMEM_HOME"] = home
        if not results:
            model.aside.read_ahead([0])
            peaks = {"localmem before the embedder": peak_bytes() / 1e9}
            with Agent.open("test", model) as agent:
                results = {"turns": list(play(agent)), "peak GB": peaks | {"localmem": peak_bytes() / 1e9}}
            options.rows.write_text(json.dumps(results))
        with serve(options.llama_server, model.path, options.context, options.flags.split()) as server:
            for row in (row for row in results["turns"] if "prompt" in row):
                ask_peer(server, model, row)
                results["peak GB"]["llama-server"] = peak_bytes(server.pid) / 1e9
                options.rows.write_text(json.dumps(results, indent=1) + "\n")
    report(results)


if __name__ == "__main__":
    main()
