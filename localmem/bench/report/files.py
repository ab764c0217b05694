"""Writes the leaderboard into a folder, in every format."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from localmem.bench.leaderboard import Board, Leaderboard
from localmem.bench.report import chart, tables, text
from localmem.bench.runs import Outcome
from localmem.errors import LocalmemError
from localmem.inference.messages import Turn, read_messages


def write_reports(leaderboard: Leaderboard, folder: Path) -> Path:
    """Returns the path of the page."""
    templates = _templates()
    script = (files(__package__) / "page.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates.get_template("page.html.j2")
    reports = {
        "leaderboard.json": json.dumps(text.summary(leaderboard), indent=1, ensure_ascii=False) + "\n",
        "leaderboard.md": text.markdown(leaderboard),
        "leaderboard.html": page.render(leaderboard=leaderboard, script=script, script_hash=script_hash),
    }
    for board in leaderboard.boards:
        name = re.sub(r"[^\w.-]+", "_", board.suite)[:100]
        reports[f"chart-{name}.svg"] = templates.get_template("chart.svg.j2").render(board=board)
    folder.mkdir(parents=True, exist_ok=True)
    for name, report in reports.items():
        (folder / name).write_text(report, encoding="utf-8", errors="replace")
    return folder / "leaderboard.html"


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"tables": tables, "chart": chart, "cases_of": _cases_of}
    environment.filters |= {"readable": _readable, "last_request": _last_request}
    return environment


def _cases_of(board: Board) -> list[tuple[Outcome, dict[int, Outcome]]]:
    """For each case, one outcome to describe it by, and each model's by the number of its row."""
    found = defaultdict[str, dict[int, Outcome]](dict)
    for index, row in enumerate(board.rows):
        for outcome in row.outcomes:
            found[outcome.key][index] = outcome
    return [(next(iter(outcomes.values())), outcomes) for outcomes in found.values()]


def _turns(value: Any) -> list[Turn]:
    try:
        return read_messages(value)
    except LocalmemError:
        return []


def _last_request(question: Any) -> str:
    return "".join(turn.text for turn in _turns(question)[-1:])


def _readable(value: Any) -> str:
    """A lone message as its text, and of anything else one item a line."""
    if len(turns := _turns(value)) == 1:
        return turns[0].text
    if isinstance(value, dict):
        return "\n".join(f"{key}: {json.dumps(item, ensure_ascii=False)}" for key, item in value.items())
    return "\n".join(json.dumps(item, ensure_ascii=False) for item in value)
