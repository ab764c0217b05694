"""The leaderboard for a terminal, as Markdown and as JSON."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import zip_longest
from typing import Any

from localmem.bench.leaderboard import Leaderboard
from localmem.bench.report import tables
from localmem.bench.report.tables import Table


def terminal(leaderboard: Leaderboard) -> str:
    parts = []
    for board in leaderboard.boards:
        for table in (tables.ranking(board), tables.failures(board)):
            parts.append("\n".join([f"{board.suite}: {table.title.lower()}", *_aligned(table)]))
        parts += board.cautions
    return "\n\n".join([*parts, textwrap.fill(tables.METHOD, 100)])


def markdown(leaderboard: Leaderboard) -> str:
    parts = ["# Leaderboard", tables.METHOD]
    for board in leaderboard.boards:
        machines = dict.fromkeys(tables.machine(setup) for row in board.rows for setup in row.setups)
        parts += [f"## {_plain(board.suite)}", _plain(f"On {'; '.join(machines)}."), *board.cautions]
        for table in (tables.ranking(board), tables.failures(board), tables.categories(board)):
            rule = ["---", *["--:"] * (len(table.header) - 1)]
            head, *body = (list(map(_plain, cells)) for cells in (table.header, *table.rows))
            parts += [f"### {table.title}", "\n".join(f"| {' | '.join(r)} |" for r in (head, rule, *body))]
    parts += [_plain(f"{model} did not finish: {why}") for model, why in leaderboard.failed.items()]
    return "\n\n".join(parts) + "\n"


def summary(leaderboard: Leaderboard) -> dict[str, Any]:
    """For JSON. The outputs are in the runs' own files."""
    suites = {
        board.suite: {
            "cautions": board.cautions,
            "models": [
                {key: value for key, value in asdict(replace(row, outcomes=[])).items() if key != "outcomes"}
                for row in board.rows
            ],
        }
        for board in leaderboard.boards
    }
    return {"suites": suites, "failed": leaderboard.failed}


def _aligned(table: Table) -> Iterator[str]:
    """Headings are wrapped, so that a table fits in a terminal's width."""
    widths = [
        max(*map(len, heading.split()), *map(len, cells), min(len(heading), 8))
        for heading, *cells in zip(table.header, *table.rows, strict=True)
    ]
    wrapped = [
        textwrap.wrap(heading, width)[::-1] for heading, width in zip(table.header, widths, strict=True)
    ]
    heading = list(zip_longest(*wrapped, fillvalue=""))[::-1]
    for name, *figures in (*heading, ["-" * width for width in widths], *table.rows):
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:], strict=True)]).rstrip()


def _plain(text: str) -> str:
    """An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
