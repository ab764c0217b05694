"""Plays a conversation to a new agent, prints what it says and stores, and scores its answers.

    python benchmarks/conversation.py FILE [--model NAME] [--memory guided|explicit] [--evict]

Each line of FILE has `say`, or `restart`. A right answer holds one of `expect` and none of `reject`.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from localmem import Agent, Model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--memory", default="guided")
    parser.add_argument("--evict", action="store_true", help="empty the queue at a restart, with no summary")
    options = parser.parse_args()

    scores, seconds = [], []
    with tempfile.TemporaryDirectory() as home, Model.load(options.model, memory=options.memory) as model:
        os.environ["LOCALMEM_HOME"] = home
        agent = Agent.open("test", model)
        for line in map(json.loads, options.file.read_text(encoding="utf-8").splitlines()):
            if line.get("restart"):
                if options.evict:
                    agent.memory.record.evict(agent.memory.record.queue()[-1].id, "")
                agent.close()
                agent = Agent.open("test", model)
                continue
            started = time.perf_counter()
            reply = agent.send(line["say"])
            seconds.append(time.perf_counter() - started)
            verdict = ""
            if "expect" in line:
                holds = reply.text.lower().__contains__
                scores.append(any(map(holds, line["expect"])) and not any(map(holds, line.get("reject", ()))))
                verdict = "right" if scores[-1] else "WRONG"
            print(f"> {line['say']}\n{reply.text} {verdict}", flush=True)
            for call in reply.calls:
                print(f"  {call.name} {call.arguments}", flush=True)
        print(f"\n{agent.blocks['human'].text}\n")
        agent.close()
    print(f"{sum(scores)} of {len(scores)} right; {sum(seconds) / len(seconds):.1f} s a turn")


if __name__ == "__main__":
    main()
