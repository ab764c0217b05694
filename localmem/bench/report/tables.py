"""A board's tables as cells of text, for every format to lay out."""

from dataclasses import dataclass

from localmem.bench.failures import Failure
from localmem.bench.leaderboard import Board, Row, Score
from localmem.bench.runs import Setup
from localmem.progress import size_text

METHOD = (
    "Ranges are 95% confidence intervals: where two overlap widely, the order may be chance. "
    "With no grammar, a model gets the same prompt and no calibration either. "
    "Speed and memory are measured with the grammar."
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def accuracy(score: Score) -> str:
    low, high = score.interval
    return f"{score.accuracy:.0%} ({low * 100:.0f}–{high * 100:.0f})"


def modes(row: Row) -> dict[str, Score]:
    return {"grammar": row.grammar, "no grammar": row.free}


def kinds(board: Board) -> list[Failure]:
    """The failures to list."""
    unanswered = any(s.failures[Failure.NO_ANSWER] for row in board.rows for s in modes(row).values())
    return [failure for failure in Failure if unanswered or failure != Failure.NO_ANSWER]


def machine(setup: Setup) -> str:
    hardware = setup.hardware
    cores = setup.settings.get("threads") or hardware.get("cores")
    parts = [f"{hardware.get('cpu')}, {cores} {'core' if cores == 1 else 'cores'}", *hardware.get("gpus", ())]
    return ", ".join([*parts, f"{hardware.get('ram_gb')} GB of RAM"])


def ranking(board: Board) -> Table:
    header = [
        "Model",
        "Cases",
        "Right",
        "With no grammar",
        "Seconds a call",
        "Tokens a second",
        "Peak memory",
    ]
    rows = [
        [
            *(row.model, str(row.grammar.cases), accuracy(row.grammar), accuracy(row.free)),
            *(f"{row.seconds_a_call:.2f}", f"{row.tokens_a_second:.0f}", size_text(row.peak_bytes)),
        ]
        for row in board.rows
    ]
    return Table("Ranking", header, rows)


def failures(board: Board) -> Table:
    listed = kinds(board)
    rows = [
        [f"{row.model}, {mode}", *(str(score.failures[kind]) for kind in listed)]
        for row in board.rows
        for mode, score in modes(row).items()
    ]
    return Table("Failures", ["Model", *(kind.capitalize() for kind in listed)], rows)


def categories(board: Board) -> Table:
    def cell(row: Row, category: str) -> str:
        return f"{score.right}/{score.cases}" if (score := row.categories.get(category)) else "–"

    rows = [[category, *(cell(row, category) for row in board.rows)] for category in board.categories]
    return Table(
        "Right by category, with the grammar", ["Category", *(row.model for row in board.rows)], rows
    )
