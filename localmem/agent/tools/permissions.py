"""What waits for the user's approval, and what they have allowed beforehand."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal, get_args

from localmem.errors import LocalmemError, suggest

Kind = Literal["write", "run", "mcp", "skill"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# With anything else, a shell could make a command do more than its first words say.
_PLAIN_COMMAND = re.compile(r"[\w @%+=:,./'\"-]+")


@dataclass(frozen=True)
class Action:
    """`target` is a path, a command, SERVER.TOOL or a skill's name. `detail` is a diff, or arguments."""

    kind: Kind
    target: str
    detail: str = ""


class Refused(LocalmemError):
    """The action was not taken, and the turn makes no more calls."""


class Permissions:
    """`ask` decides what no rule allows. Without it, that is refused. `show` gets what a rule allows."""

    def __init__(
        self,
        allow: str | Iterable[str] = (),
        *,
        ask: Callable[[Action], bool] | None = None,
        show: Callable[[Action], object] | None = None,
    ) -> None:
        self._rules = [_read_rule(rule) for rule in ([allow] if isinstance(allow, str) else allow)]
        self._ask, self._show = ask, show

    def require(self, action: Action) -> None:
        if any(kind == action.kind and _covers(pattern, action) for kind, pattern in self._rules):
            if self._show:
                self._show(action)
        elif not self._ask:
            raise Refused(
                f"That was not done: {action.kind} {action.target!r:.100} needs approval, and there is "
                f"nobody to ask. It can be allowed beforehand with the rule '{action.kind}'."
            )
        elif not self._ask(action):
            raise Refused(f"That was not done: {action.kind} {action.target!r:.100} was declined.")


def _read_rule(rule: str) -> tuple[str, str]:
    kind, colon, pattern = (part.strip() for part in rule.partition(":"))
    if kind not in KINDS:
        raise LocalmemError(f"The rule {rule!r} does not begin with a kind of action. {suggest(kind, KINDS)}")
    if colon and not pattern:
        raise LocalmemError(f"The rule {rule!r} has nothing after its colon. Add that, or write {kind!r}.")
    if kind == "run" and pattern and not _words(pattern):
        raise LocalmemError(f"The rule {rule!r} has shell syntax. Give first words, as in 'run:git status'.")
    if kind == "write" and (pattern.startswith(("/", "~/")) or ".." in pattern.split("/")):
        raise LocalmemError(f"The rule {rule!r} fits no file. Give a path from the workspace: 'write:src'.")
    return kind, pattern


def _covers(pattern: str, action: Action) -> bool:
    if pattern and action.kind == "run":
        allowed = _words(pattern)
        return _words(action.target)[: len(allowed)] == allowed
    if pattern and action.kind == "write":  # a folder stands for all that is in it
        path = PurePosixPath(pattern)
        return PurePosixPath(action.target).is_relative_to(path) or fnmatchcase(action.target, str(path))
    return fnmatchcase(action.target, pattern or "*")


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command) if _PLAIN_COMMAND.fullmatch(command) else []
    except ValueError:
        return []
