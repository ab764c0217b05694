"""A run's file: a line on the model and the machine, then a line for each case as it finishes."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from localmem.bench.cases import digest
from localmem.bench.failures import Failure
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call


@dataclass(frozen=True)
class Setup:
    model: str
    sha256: list[str]  # of each part of the file
    bytes: int
    settings: dict[str, Any]
    versions: dict[str, str]
    hardware: dict[str, Any]
    started: str
    format: Literal[1] = 1

    @property
    def entry(self) -> str:
        """Runs that agree in this are one row of a leaderboard."""
        return digest([self.sha256, self.settings, self.versions])

    @property
    def mark(self) -> str:
        """Runs that agree in this resume one another. Times from other hardware would mislead."""
        return digest([self.entry, self.hardware])


@dataclass(frozen=True)
class Answer:
    """One call of the model."""

    raw: str
    calls: list[Call]
    is_malformed: bool
    seconds: float
    tokens: int
    token_seconds: float  # of `seconds`, those spent on `tokens` and not on the prompt


@dataclass(frozen=True)
class Attempt:
    failure: Failure | None
    answers: list[Answer]
    error: str = ""


@dataclass(frozen=True)
class Outcome:
    suite: str
    category: str
    id: str
    key: str
    case: dict[str, Any]
    grammar: Attempt
    free: Attempt
    resident_bytes: int


@dataclass(frozen=True)
class Run:
    setup: Setup
    outcomes: list[Outcome]


def read_run(path: Path) -> Run:
    """A last line that was cut short is left out, and its case is run again."""
    lines = path.read_bytes().split(b"\n")[:-1] or [b""]
    kinds = [Setup] + [Outcome] * (len(lines) - 1)
    read = []
    for number, (line, kind) in enumerate(zip(lines, kinds, strict=True), 1):
        try:
            read.append(_adapter(kind).validate_python(json.loads(line)))
        except ValueError, RecursionError:
            raise LocalmemError(
                f"{path}, line {number}: This is damaged, or no run of this localmem's `bench`. "
                "Remove the line or the file, or upgrade."
            ) from None
    return Run(read[0], read[1:])


def run_files(place: Path, mark: str = "") -> list[Path]:
    """A file itself, or the runs in a results folder."""
    if place.is_file():
        return [place]
    return sorted([*place.glob(f"*{mark}*.run.jsonl"), *place.glob(f"runs/*{mark}*.run.jsonl")])


@contextmanager
def recording(folder: Path, setup: Setup, part: str) -> Iterator[Callable[[Outcome], None]]:
    name = re.sub(r"[^\w.-]+", "_", setup.model, flags=re.ASCII)[-60:].lstrip(".")
    path = folder / "runs" / f"{name}-{setup.mark}{part}.run.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise LocalmemError(f"Another run is writing {path}. Wait for it, or give each a --shard.") from None
    with held:
        if not path.exists():  # whole or not at all, as other shards may be reading
            path.with_suffix(".new").write_bytes(_line(setup))
            path.with_suffix(".new").replace(path)
        with path.open("r+b") as file:
            file.seek(file.truncate(file.read().rfind(b"\n") + 1))

            def record(outcome: Outcome) -> None:
                file.write(_line(outcome))
                file.flush()

            yield record


def _line(record: Setup | Outcome) -> bytes:
    return json.dumps(asdict(record)).encode() + b"\n"


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
