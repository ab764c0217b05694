"""The agents in the home: one private folder each, which appears and disappears whole."""

import logging
import math
import os
import re
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from localmem.errors import LocalmemError, suggest
from localmem.memory.database import check_format
from localmem.memory.record import Record
from localmem.memory.sharing.pool import drop_removed
from localmem.paths import home

RECORD_FILE = "record.sqlite"
CONTEXT_FILE = "context.kv"  # the prompt as a model has read it. It can be deleted at any time
DISCORD_PREFIX = "discord-"  # of the agents of other people, whom the bot talks to
UNSAVED_PREFIX = "unsaved-"  # of what `memory edit` could not save
INDEX_LOCK, INGEST_LOCK = "index.lock", "ingest.lock"
_HOLDER = re.compile(r"block\.[0-9a-f]{12}")
_NAME = re.compile(r"[^\W_](?:[\w.-]{0,58}\w)?")
_LAST_USED = "last-used"
_WRITER_LOCK = "writer.lock"
_DRAFT, _REMOVED = ".new-", ".removed-"
_OTHERS = stat.S_IRWXG | stat.S_IRWXO
# In seconds.
_POLL = 0.02
_QUIET_WAIT = 3
_REMOVAL_WAITS = 10

_log = logging.getLogger(__name__)


class InUse(LocalmemError):
    """Another process has the agent."""


class Taken(LocalmemError):
    """There is an agent of this very name."""

    def __init__(self, name: str) -> None:
        super().__init__(f"There is already an agent {name!r}. Use it, or choose another name.")
        self.name = name


class NoAgent(LocalmemError):
    pass


def list_agents() -> list[str]:
    folders = (record.parent for record in _root().glob(f"*/{RECORD_FILE}"))
    return sorted(folder.name for folder in folders if _NAME.fullmatch(folder.name))


def is_holder(name: str) -> bool:
    """Whether the agent only holds a block for others to share."""
    return bool(_HOLDER.fullmatch(name))


def holder_name() -> str:
    return f"block.{uuid.uuid4().hex[:12]}"


def talking_agents() -> list[str]:
    return [name for name in list_agents() if not is_holder(name)]


def own_agents() -> list[str]:
    return [name for name in talking_agents() if not name.startswith(DISCORD_PREFIX)]


def last_agent() -> str | None:
    """The agent that was last chatted with or made."""
    return max(own_agents(), key=_last_used, default=None)


def find_agent(name: str) -> Path:
    """The folder of an agent that exists."""
    folder = _folder(name)
    if _leftovers():
        with suppress(OSError, LocalmemError), _private_lock(_root() / ".lock").acquire(blocking=False):
            _sweep()
    if not (folder / RECORD_FILE).exists():
        raise NoAgent(f"There is no agent {name!r}. {suggest(name, list_agents())}")
    if folder.stat().st_mode & _OTHERS:  # as when it was copied here
        make_private(folder)
    return folder


def create_agent(name: str, *, model: str | None = None, exist_ok: bool = False) -> None:
    if is_holder(name):
        raise LocalmemError(f"Names like {name!r} are kept for shared blocks. Choose another.")
    if exist_ok and name in list_agents():
        return
    with (
        suppress(Taken) if exist_ok else nullcontext(),
        drafted_agent(name) as draft,
        closing(Record(draft / RECORD_FILE)) as record,
        record.transaction(),
    ):
        define_first_blocks(record)
        if model:
            record.set_setting("model", model)


def define_first_blocks(record: Record) -> None:
    persona = "I am a helpful, honest assistant with a long-term memory."
    record.define_block("persona", persona, description="who you are")
    record.define_block("human", description="what you know about the user")


@contextmanager
def drafted_agent(name: str) -> Iterator[Path]:
    """A private folder to fill, which becomes the agent `name` if that ends well."""
    folder = _folder(name)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    _root().mkdir(mode=0o700, exist_ok=True)
    with _private_lock(_root() / ".lock"):
        _sweep()
        _check_free(folder)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=_root()) as scratch:
            draft = Path(scratch, name)
            draft.mkdir(mode=0o700)
            yield draft
            mark_used(draft)
            draft.rename(folder)
        sync_folder(_root())


def remove_agent(name: str) -> None:
    """Deletes an agent with all that it remembers. Refuses while a chat has it."""
    folder = find_agent(name)
    check_format(folder / RECORD_FILE)
    with _private_lock(_root() / ".lock"):
        with ExitStack() as held:
            held.callback(claim_agent(folder).release)
            for lock in sorted({INDEX_LOCK, *(path.name for path in folder.glob("*.lock"))} - {_WRITER_LOCK}):
                held.enter_context(index_lock(folder, lock, _REMOVAL_WAITS))
            # One rename ends the agent. It leaves no half of one if interrupted, and needs no free space.
            folder.rename(_root() / f"{_REMOVED}{uuid.uuid4().hex}")
        sync_folder(_root())
        _sweep()


def claim_agent(folder: Path) -> BaseFileLock:
    """The agent's writer lock, acquired. The system releases it if the process dies."""
    if lock := _try_lock(folder, _WRITER_LOCK):
        return lock
    raise InUse(f"The agent {folder.name!r} is in use by another chat. End that one, or use another agent.")


@contextmanager
def index_lock(folder: Path, name: str = INDEX_LOCK, patience: float = math.inf) -> Iterator[None]:
    """Waits up to `patience` seconds for a lock in an agent's folder, and says so if that takes long."""
    started, has_told = time.monotonic(), False
    while not (lock := _try_lock(folder, name)):
        if (waited := time.monotonic() - started) > patience:
            raise InUse(f"Another command is indexing {folder.name!r}. Try again when it has finished.")
        if waited > _QUIET_WAIT and not has_told:
            _log.warning("Waiting for another command that is using the index of %r.", folder.name)
            has_told = True
        time.sleep(_POLL)
    try:
        yield
    finally:
        lock.release()


def make_private(folder: Path) -> None:
    """Closes all in a folder to other users. The folder itself is last, as the sign that this was done."""
    for parent, _, files in os.walk(folder, topdown=False):
        for path in (*(os.path.join(parent, file) for file in files), parent):
            with suppress(OSError):  # it has just gone, or the disk is read-only
                if (mode := os.lstat(path).st_mode) & _OTHERS and not stat.S_ISLNK(mode):
                    os.chmod(path, mode & stat.S_IRWXU)


def sync_folder(folder: Path) -> None:
    """Puts a rename within the folder on the disk."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def mark_used(folder: Path) -> None:
    # Written out, because a copied home loses the times of its files. In place, because the disk may be full.
    with open(os.open(folder / _LAST_USED, os.O_CREAT | os.O_WRONLY, 0o600), "w") as marker:
        marker.write(str(time.time_ns()))


def _check_free(folder: Path) -> None:
    if folder.name in (agents := list_agents()):
        raise Taken(folder.name)
    # On macOS and Windows, names that differ only in case are one folder.
    if taken := [agent for agent in agents if agent.casefold() == folder.name.casefold()]:
        raise LocalmemError(f"There is already an agent {taken[0]!r}. Use it, or choose another name.")
    if folder.exists():
        raise LocalmemError(f"{folder} has no {RECORD_FILE}. Restore that file, or move the folder away.")


def _leftovers() -> list[Path]:
    return [*_root().glob(f"{_REMOVED}*"), *_root().glob(f"{_DRAFT}*")]


def _sweep() -> None:
    """Deletes removed agents, and drafts whose maker was killed. The caller holds the lock on all agents."""
    leftovers = _leftovers()
    for path in (path for leftover in leftovers for path in leftover.iterdir()):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    # Only now is there room to write. The empty folders stand until then, so that a kill repeats this.
    if leftovers:
        drop_removed(_root())
    for leftover in leftovers:
        leftover.unlink() if leftover.is_symlink() else leftover.rmdir()  # one kept on another disk


def _try_lock(folder: Path, name: str) -> BaseFileLock | None:
    if not (folder / RECORD_FILE).exists():  # else taking the lock would bring the folder back
        raise LocalmemError(f"The agent {folder.name!r} has been removed. Use another.")
    lock = _private_lock(folder / name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _private_lock(path: Path) -> BaseFileLock:
    return FileLock(path, mode=0o600, thread_local=False)


def _last_used(name: str) -> int:
    try:
        return int((_root() / name / _LAST_USED).read_text())
    except OSError, ValueError:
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
