"""The agents in the home: one private folder each, which appears and disappears whole."""

import re
import shutil
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from localmem.errors import LocalmemError, suggest
from localmem.memory.record import Record
from localmem.paths import home

RECORD_FILE = "record.sqlite"
_NAME = re.compile(r"[^\W_](?:[\w.-]{0,58}\w)?")
_LAST_USED = "last-used"


def list_agents() -> list[str]:
    folders = (record.parent for record in _root().glob(f"*/{RECORD_FILE}"))
    return sorted(folder.name for folder in folders if _NAME.fullmatch(folder.name))


def last_agent() -> str | None:
    """The agent that was last chatted with or made."""
    return max(list_agents(), key=_last_used, default=None)


def find_agent(name: str) -> Path:
    """The folder of an agent that exists."""
    folder = _folder(name)
    if not (folder / RECORD_FILE).exists():
        raise LocalmemError(f"There is no agent {name!r}. {suggest(name, list_agents())}")
    return folder


def create_agent(name: str, *, model: str | None = None, exist_ok: bool = False) -> None:
    folder = _folder(name)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    _root().mkdir(mode=0o700, exist_ok=True)
    with _private_lock(_root() / ".lock"):
        agents = list_agents()
        if exist_ok and name in agents:
            return
        # On macOS and Windows, names that differ only in case are one folder.
        if taken := [agent for agent in agents if agent.casefold() == name.casefold()]:
            raise LocalmemError(f"There is already an agent {taken[0]!r}. Use it, or choose another name.")
        if folder.exists():
            raise LocalmemError(f"{folder} has no {RECORD_FILE}. Restore that file, or move the folder away.")
        with tempfile.TemporaryDirectory(prefix=".new-", dir=_root()) as scratch:
            draft = Path(scratch, name)
            draft.mkdir(mode=0o700)
            with closing(Record(draft / RECORD_FILE)) as record, record.transaction():
                persona = "I am a helpful, honest assistant with a long-term memory."
                record.define_block("persona", persona, description="who you are")
                record.define_block("human", description="what you know about the user")
                if model:
                    record.set_setting("model", model)
            mark_used(draft)
            draft.rename(folder)


def remove_agent(name: str) -> None:
    """Deletes an agent with all that it remembers. Refuses while a chat has it."""
    folder = find_agent(name)
    with _private_lock(_root() / ".lock"):
        with ExitStack() as held:
            held.callback(claim_agent(folder).release)
            held.enter_context(index_lock(folder))
            # One rename ends the agent, so that an interrupted removal leaves no half of one.
            folder.rename(Path(tempfile.mkdtemp(prefix=".removed-", dir=_root()), name))
        for leftover in _root().glob(".removed-*"):
            shutil.rmtree(leftover)


def claim_agent(folder: Path) -> BaseFileLock:
    """The agent's writer lock, acquired. The system releases it if the process dies."""
    lock = _lock_in(folder, "writer.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise LocalmemError(
            f"The agent {folder.name!r} is in use by another chat. End that one, or use another agent."
        ) from None
    return lock


def index_lock(folder: Path) -> BaseFileLock:
    return _lock_in(folder, "index.lock")


def _lock_in(folder: Path, name: str) -> BaseFileLock:
    if not (folder / RECORD_FILE).exists():  # else taking the lock would bring the folder back
        raise LocalmemError(f"The agent {folder.name!r} has been removed. Use another.")
    return _private_lock(folder / name)


def _private_lock(path: Path) -> BaseFileLock:
    return FileLock(path, mode=0o600, thread_local=False)


def mark_used(folder: Path) -> None:
    marker = folder / _LAST_USED
    marker.touch(mode=0o600)
    # Written out, because a copied home loses the times of its files.
    marker.write_text(str(time.time_ns()))


def _last_used(name: str) -> int:
    try:
        return int((_root() / name / _LAST_USED).read_text())
    except (OSError, ValueError):
        return 0


def _root() -> Path:
    return home().absolute() / "agents"


def _folder(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise LocalmemError(
            f"{name!r} cannot be an agent's name. Use up to 60 letters and digits, "
            "with '-', '_' or '.' between them."
        )
    return _root() / name
