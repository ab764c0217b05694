"""Kills real work at seeded random moments, and checks the store after each: python benchmarks/kills.py

Workers and checkers are forked from this process once it has done the slow imports, so that every kill lands
in the work. One agent lives through them all. Writes benchmarks/results/kills.json, and fails on any fault.
"""

import argparse
import json
import math
import os
import platform
import random
import select
import signal
import statistics
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from sqlite3 import sqlite_version

# Threads do not survive a fork.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
sys.path.append(str(Path(__file__).parents[1]))

from kill_checks import AGENT, CHECKS, Promises, damage, faults
from kill_work import WORK
from lancedb.table import LanceTable
from tqdm import tqdm

from localmem import Model
from localmem.agent.guided.meaning import meaning_for
from localmem.memory.database import Database
from localmem.memory.store import Memory

# The steps that write take a small share of a round, so most kills are aimed at one.
AIMS = {
    "chat": ["round", "transaction", "round", "transaction", "index write"],
    "ingest": ["round", "transaction", "index write", "round", "transaction"],
    "compaction": ["index upkeep", "index upkeep", "index write", "index upkeep", "round"],
    "forget": ["index purge", "scrub", "transaction", "round", "index purge"],
}
MOST_ROUNDS = 40  # after which a kill whose step has not come falls anyway
PATIENCE = 120  # seconds, after which a silent process counts as hung


class Child:
    """A forked process that runs `work(tell)`. What it tells comes back as events."""

    def __init__(self, work):
        self._pipe, writing = os.pipe()
        self._unread = b""
        self.kill_at = math.inf
        if not (pid := os.fork()):

            def tell(*event):
                os.write(writing, json.dumps(event).encode() + b"\n")

            try:
                work(tell)
            except BaseException:
                tell("fault", f"raised: {traceback.format_exc()}")
            os._exit(0)
        self._pid = pid
        os.close(writing)

    def events(self):
        while True:
            wait = min(self.kill_at - time.monotonic(), PATIENCE)
            if wait <= 0 or not select.select([self._pipe], [], [], wait)[0]:
                os.kill(self._pid, signal.SIGKILL)
                if wait == PATIENCE:
                    yield "fault", "hung"
            if not (data := os.read(self._pipe, 1 << 20)):
                break
            *lines, self._unread = (self._unread + data).split(b"\n")
            yield from map(json.loads, lines)
        os.close(self._pipe)
        if (status := os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])) not in (0, -signal.SIGKILL):
            yield "fault", f"crashed with {status}"


def work_in_steps(rounds, tell):
    """Works for ever, and tells when it enters and leaves a round or a step that writes."""

    @contextmanager
    def step(name):
        started = time.perf_counter()
        tell("in", name)
        try:
            yield
        finally:
            tell("out", name, time.perf_counter() - started)

    for owner, method, name in [
        *((LanceTable, method, "index write") for method in ("add", "delete")),
        *((LanceTable, method, "index upkeep") for method in ("optimize", "create_index")),
        (Memory, "purge_index", "index purge"),
        (Database, "scrub", "scrub"),
    ]:
        setattr(owner, method, step(name)(getattr(owner, method)))
    plain = Database.transaction

    @contextmanager
    def transaction(database):
        with step("transaction"), plain(database):
            yield

    Database.transaction = transaction
    while True:
        with step("round"):
            next(rounds)


class Trial:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._models = [Model.load("smollm2-135m", context=1536, memory=m) for m in ("explicit", "guided")]
        with Memory.open(AGENT, create=True) as memory:
            meaning_for(memory.load_embedder())
        self._seconds = defaultdict(list)  # that each step has taken, by kind of work
        self.promises, self.landed, self.faults = Promises(), defaultdict(Counter), []
        self.counts = Counter()

    def kill(self, kind, aim):
        """After up to two whole rounds, at a random moment of one of the next three steps `aim`."""
        seed, share = self._chance.random(), self._chance.random()
        whole_rounds, passes = self._chance.randrange(3), self._chance.randrange(3)
        worker = Child(lambda tell: work_in_steps(WORK[kind](random.Random(seed), tell, self._models), tell))
        steps, rounds = [], 0
        for event, *details in worker.events():
            if event == "in":
                steps += details
                rounds += details == ["round"]
                if rounds > MOST_ROUNDS:
                    aim = "round"
                if details == [aim] and rounds > whole_rounds and (taken := self._seconds[kind, aim]):
                    passes -= 1
                    if passes < 0:
                        moment = time.monotonic() + share * statistics.median(taken)
                        worker.kill_at = min(worker.kill_at, moment)
            elif event == "out":
                self._seconds[kind, steps.pop()].append(details[1])
            else:
                self._hear(f"{kind}, {aim}", event, *details)
        self.landed[kind][steps[-1] if steps[1:] else "the rest of a round"] += 1
        self.counts["kills within a forget"] += self.promises.pending is not None

    def check(self, label):
        for event in self._checker(lambda promises: None).events():
            self.counts["forgets that the next opening finished"] += event == ["forgot"]
            self._hear(label, *event)

    def notices(self):
        """Whether each check reports the damage that is meant for it. This spoils the store."""
        told = [details[0] for event, *details in self._checker(damage).events() if event == "fault"]
        return {check: any(fault.startswith(check) for fault in told) for check in CHECKS}

    def _checker(self, prepare):
        seed = self._chance.random()

        def check(tell):
            prepare(self.promises)
            for fault in faults(self.promises, random.Random(seed), tell):
                tell("fault", fault)

        return Child(check)

    def _hear(self, label, event, *details):
        if event == "fault":
            self.faults.append(f"{label}: {details[0]}")
            print(self.faults[-1], file=sys.stderr)
        self.promises.hear(event, *details)


def run(kills, seed):
    trial, kinds = Trial(seed), list(AIMS)
    for number in tqdm(range(kills), disable=None):
        round_, kind = number // len(kinds), kinds[number % len(kinds)]
        trial.kill(kind, AIMS[kind][round_ % len(AIMS[kind])])
        trial.check(f"after kill {number + 1}, of {kind}")
    return {
        "kills": kills,
        "seed": seed,
        "faults": trial.faults,
        "landed in": {kind: dict(steps.most_common()) for kind, steps in trial.landed.items()},
        "acknowledged at the end": dict(sorted(Counter(kind for kind, _ in trial.promises.kept).items())),
        "forgets": len(trial.promises.forgotten),
        **trial.counts,
        "damage that the checks noticed": trial.notices(),
        "cpu seconds": round(sum(os.times()[:4])),
        "versions": {
            "python": platform.python_version(),
            "sqlite": sqlite_version,
            "lancedb": version("lancedb"),
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results") / "kills.json")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "lancedb fork support")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LOCALMEM_HOME"] = f"{folder}/home"
        result = run(options.kills, options.seed)
    options.out.write_text(text := json.dumps(result, indent=2) + "\n")
    print(text, end="")
    sys.exit(bool(result["faults"]) or not all(result["damage that the checks noticed"].values()))


if __name__ == "__main__":
    main()
