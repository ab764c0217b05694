"""Reopening an agent with a long context, beside reading that context again.

    python benchmarks/reopening.py [--model NAME] [--tokens 3000]

Each side is the time from the first message to the reply's first token, with the weights loaded.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from localmem import Agent, Model
from localmem.memory.agents import CONTEXT_FILE

CONVERSATIONS = sorted(Path(__file__).with_name("conversations").glob("*.jsonl"))


def fill(agent, tokens):
    said = (json.loads(line).get("say") for file in CONVERSATIONS for line in file.read_bytes().splitlines())
    for number, text in enumerate(filter(None, said)):
        agent.memory.record.add_message("assistant" if number % 2 else "user", text)
        fill = agent.context()
        if number % 2 and fill.instructions + fill.blocks + fill.queue >= tokens:
            return


def first_token(agent):
    started = time.perf_counter()
    next(agent.stream("Thanks, that is all for today."))
    return time.perf_counter() - started


def evict_from_page_cache(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--tokens", type=int, default=3000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOCALMEM_HOME"] = home
        for stage in ("read again", "reopened", "reopened from the disk"):
            with Model.load(options.model) as model, Agent.open("test", model) as agent:
                saved, record = agent.memory.folder / CONTEXT_FILE, agent.memory.record
                if not saved.exists():
                    fill(agent, options.tokens)
                elif stage.endswith("disk"):
                    evict_from_page_cache(saved)
                record.set_setting("reviewed", str(record.queue()[-1].id))  # guided memory has nothing to do
                seconds, closing = first_token(agent), time.perf_counter()
                tokens = len(model.engine.cached)
            print(f"{stage}: {seconds:.2f} s for {tokens} tokens; ", end="")
            print(
                f"closing {time.perf_counter() - closing:.2f} s, {saved.stat().st_size / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
