"""A long conversation in a small window: no prompt may overflow, no turn go unanswered, and turn 3 is found.

    python benchmarks/long_chat.py HOME [--turns 200] [--model smollm2-360m]

The agent lives in the folder HOME, so an interrupted run carries on.
"""

import argparse
import json
import os
import random
import time
from pathlib import Path

from localmem import Agent, Model
from localmem.agent.events import Evicted, Reply

WINDOW = 2048
THIRD_TURN = "The spare key to my flat is under the blue flowerpot."
QUESTION = "Where is the spare key?"
TOPICS = (
    *("tides", "sourdough", "chess", "volcanoes", "bicycles", "jazz", "bees", "glaciers", "libraries"),
    *("trains", "owls", "pottery", "comets", "coffee", "bridges", "mushrooms", "sailing", "maps", "violins"),
)
FRAMES = (
    "Tell me one fact about {}, in one sentence.",
    "I spent the evening reading about {}.",
    "In a few words, why do people like {}?",
    "My neighbour keeps talking about {}.",
    "Give me a short title for a book about {}.",
)


def message(turn: int) -> str:
    draw = random.Random(turn)
    if turn % 100 == 50:  # a paste of over three windows
        return " ".join(draw.choices(TOPICS, k=3 * WINDOW)) + "\nIn a few words, what is this?"
    return THIRD_TURN if turn == 3 else draw.choice(FRAMES).format(draw.choice(TOPICS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--model", default="smollm2-360m")
    options = parser.parse_args()
    os.environ["LOCALMEM_HOME"] = str(options.home)
    log = options.home / "turns.jsonl"

    with Model.load(options.model, context=WINDOW) as model, Agent.open("long", model) as agent:
        predict, sizes = model.engine.predict, []
        model.engine.predict = lambda tokens, *more: sizes.append(len(tokens)) or predict(tokens, *more)
        log.touch()
        rows = [json.loads(line) for line in log.read_text().splitlines()]
        for turn in range(len(rows) + 1, options.turns + 1):
            sizes.clear()
            started = time.perf_counter()
            *events, reply = agent.stream(message(turn))
            assert isinstance(reply, Reply)
            row = {"reply": reply.text, "calls": len(reply.calls), "tokens": max(sizes)}
            row["evictions"] = sum(isinstance(event, Evicted) for event in events)
            rows.append(row | {"seconds": time.perf_counter() - started})
            with log.open("a") as file:
                print(json.dumps(rows[-1]), file=file)
        hits = [hit.text for hit in agent.search(QUESTION)]
        is_evicted = all(queued.content != THIRD_TURN for queued in agent.memory.record.queue())

    print(f"{len(rows)} turns on {options.model}, {sum(bool(row['reply']) for row in rows)} answered")
    print(
        *(f"{sum(row[key] for row in rows):.0f} {key}" for key in ("calls", "evictions", "seconds")), sep=", "
    )
    print(f"The most tokens in the window: {max(row['tokens'] for row in rows)} of {WINDOW}")
    rank = hits.index(THIRD_TURN) + 1 if THIRD_TURN in hits else None
    print(f"Turn 3 has left the queue: {is_evicted}. Its rank in a search for {QUESTION!r}: {rank}")


if __name__ == "__main__":
    main()
