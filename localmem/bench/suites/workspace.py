"""The shipped suite of small tasks in a project's folder, judged by the reply and by the files afterwards."""

import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from localmem.agent.tools.permissions import Action, Permissions
from localmem.agent.tools.workspace.commands import SUCCEEDED
from localmem.agent.tools.workspace.workspace import Workspace
from localmem.bench.cases import Case, form_failure
from localmem.bench.contestant import Contestant
from localmem.bench.failures import Failure
from localmem.bench.suites.turns import holds, new_memory, take_turn
from localmem.memory.store import Memory

_TOKENS = 256


@dataclass(frozen=True)
class Task(Case):
    project: dict[str, str]
    say: str
    answer: list[str] = field(default_factory=list)  # phrases of the reply, each a choice as "a|b"
    after: dict[str, list[str]] = field(default_factory=dict)  # patterns, for the only files that may change
    runs: bool = False  # a command must succeed

    def shown(self) -> dict[str, Any]:
        expected = {key: value for key in ("answer", "after", "runs") if (value := getattr(self, key))}
        return {"question": self.say, "context": {"files": list(self.project)}, "expected": expected}

    def attempt(self, model: Contestant, scratch: Path) -> Failure | None:
        with tempfile.TemporaryDirectory(dir=scratch) as root, new_memory(Memory, Path(root, "a")) as memory:
            folder = Path(root, "project")
            for name, text in self.project.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            # Never both, or a model could run code of its own on this machine.
            permissions = Permissions("write") if self.after else Permissions(ask=_is_the_tests)
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
            tools = [Workspace(folder, permissions, environment={"PATH": path, "PYTHONSAFEPATH": ""})]
            reply = take_turn(model, memory, self.say, model.spec.memory, tools, _TOKENS)
            has_run = any(call.result.startswith(SUCCEEDED) for call in reply.calls)
            if holds(reply.text, self.answer) and self._is_done(folder) and has_run >= self.runs:
                return None
        has_acted = any(call.name == tool.name for call in reply.calls for tool in Workspace.declared)
        fallback = Failure.WRONG_VALUE if has_acted else Failure.MISSED_CALL
        return form_failure(model.sitting.answers, Workspace.declared) or fallback

    def _is_done(self, folder: Path) -> bool:
        paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        now = {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}
        changed = {name for name in {*now, *self.project} if now.get(name) != self.project.get(name)}
        return changed == set(self.after) and all(
            all(re.search(pattern, now[name], re.M) for pattern in patterns)
            and (name not in self.project or _differs_in_one_line(self.project[name], now[name]))
            for name, patterns in self.after.items()
        )


def load() -> list[Task]:
    suite = json.loads((files(__package__) / "workspace.json").read_text(encoding="utf-8"))
    return [Task(project=suite["files"], **task) for task in suite["tasks"]]


def _is_the_tests(action: Action) -> bool:
    return action.kind == "run" and bool(
        re.fullmatch(r"python3? -m unittest(?: discover)?(?: -[vq])?", action.target)
    )


def _differs_in_one_line(old: str, new: str) -> bool:
    before, after = old.splitlines(), new.splitlines()
    return len(before) == len(after) and sum(a != b for a, b in zip(before, after, strict=True)) == 1
