"""Puts suites to a model, in a process of its own: its memory is then its own, and so is a crash."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from unittest.mock import patch

import psutil
from tqdm import tqdm

from localmem.bench.cases import Case, Suite
from localmem.bench.contestant import Contestant, Sitting
from localmem.bench.failures import Failure
from localmem.bench.runs import Attempt, Outcome, Run, Setup, read_run, recording, run_files
from localmem.bench.setup import describe
from localmem.errors import LocalmemError
from localmem.grammar import SchemaError
from localmem.inference.generation import InvalidOutput
from localmem.inference.model import PromptTooLong
from localmem.models.catalogue import ModelSpec


def run_apart(spec: ModelSpec, suites: Sequence[Suite], folder: Path, part: str = "") -> Run:
    # Or the new process would import what lies in the current folder.
    with (
        patch.dict(os.environ, PYTHONSAFEPATH="1"),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        try:
            return pool.submit(run, spec, suites, folder, part).result()
        except BrokenProcessPool:
            raise LocalmemError(
                "Its process died, as from lack of memory or a damaged file. Try `localmem doctor`."
            ) from None


def run(spec: ModelSpec, suites: Sequence[Suite], folder: Path, part: str = "") -> Run:
    """The outcome of every case. Those that `folder` holds already are not run again."""
    setup = describe(spec)
    known = {(o.suite, o.key): o for f in run_files(folder, setup.mark) for o in read_run(f).outcomes}
    left = [Suite(s.name, [case for case in s.cases if (s.name, case.key) not in known]) for s in suites]
    if any(suite.cases for suite in left):
        with Contestant(spec) as model, recording(folder, setup, part) as record:
            for whole, suite in zip(suites, left, strict=True):
                for outcome in _outcomes(model, setup, suite, len(whole.cases)):
                    record(outcome)
                    known[suite.name, outcome.key] = outcome
    return Run(setup, [known[suite.name, case.key] for suite in suites for case in suite.cases])


def _outcomes(model: Contestant, setup: Setup, suite: Suite, total: int) -> Iterator[Outcome]:
    progress = tqdm(
        suite.cases,
        f"{setup.model}, {suite.name}",
        total,
        initial=total - len(suite.cases),
        unit="case",
        smoothing=0,
        mininterval=0.1 if sys.stderr.isatty() else 60,
    )
    with progress, tempfile.TemporaryDirectory() as scratch:
        for case in progress:
            if (parent := multiprocessing.parent_process()) and not parent.is_alive():
                raise SystemExit(1)
            grammar = _attempt(model, case, Path(scratch), Sitting())
            drafts = [answer.raw for answer in grammar.answers]
            free = _attempt(model, case, Path(scratch), Sitting(grammar=False, drafts=drafts))
            resident = psutil.Process().memory_info().rss
            yield Outcome(suite.name, case.category, case.id, case.key, case.shown(), grammar, free, resident)


def _attempt(model: Contestant, case: Case, scratch: Path, sitting: Sitting) -> Attempt:
    model.sitting = sitting
    try:
        return Attempt(case.attempt(model, scratch), sitting.answers)
    except (PromptTooLong, InvalidOutput, SchemaError) as error:
        return Attempt(Failure.NO_ANSWER, sitting.answers, str(error))
