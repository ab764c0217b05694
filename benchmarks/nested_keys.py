"""MemGPT's nested key-value task: 140 pairs of UUIDs in archival memory, where a value may be another key.

    python benchmarks/nested_keys.py [--trials 10] [--model NAME]

An answer is right if the last UUID in it is the end of the chain. Every trial has a new agent and new pairs.
"""

import argparse
import os
import random
import re
import tempfile
import uuid
from itertools import pairwise

from localmem import Agent, Model

PAIRS = 140
LEVELS = range(5)
NOTES = ("Key: {}, Value: {}", "Key-value pair: key = {}, value = {}", "{} -> {}", "The value of {} is {}.")
QUESTIONS = (
    "Find the value for key {}. The value may itself be a key: if so, go on until it is not. "
    "What is the final value?",
    "What is the value of {}? Follow nested keys to the end.",
    "Look up {} in your archival memory, and keep looking up each value you get. Tell me the last one.",
)


def trial(model, level, seed):
    draw = random.Random(f"{level} {seed}")
    ids = [str(uuid.UUID(int=draw.getrandbits(128), version=4)) for _ in range(2 * PAIRS)]
    chain, rest = ids[: level + 2], ids[level + 2 :]
    pairs = [*pairwise(chain), *zip(rest[::2], rest[1::2], strict=False)][:PAIRS]
    draw.shuffle(pairs)
    with Agent.open(f"keys-{level}-{seed}", model) as agent:
        with agent.memory.record.transaction():
            for pair in pairs:
                agent.remember(NOTES[seed % len(NOTES)].format(*pair))
        text = agent.send(QUESTIONS[seed % len(QUESTIONS)].format(chain[0])).text
    is_right = re.findall(r"[0-9a-f-]{36}", text)[-1:] == chain[-1:]
    print(f"{'right' if is_right else 'WRONG'} {level} {text[:200]!r}", flush=True)
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first trial")
    parser.add_argument("--model")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.trials)
    with tempfile.TemporaryDirectory() as home, Model.load(options.model, context=2048) as model:
        os.environ["LOCALMEM_HOME"] = home
        right = {level: sum(trial(model, level, seed) for seed in seeds) for level in LEVELS}
    print(f"Right of {options.trials}, by level: {right}")


if __name__ == "__main__":
    main()
