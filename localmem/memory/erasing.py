"""Deleted rows linger in SQLite's pages and log, and in the index. Erasing takes them off the disk."""

import logging
import math
import uuid
from contextlib import suppress
from typing import TYPE_CHECKING

from localmem.errors import LocalmemError
from localmem.memory.agents import CONTEXT_FILE, InUse, index_lock
from localmem.memory.record import Record

if TYPE_CHECKING:
    from localmem.memory.store import Memory

ERASING = "erasing"  # the setting that stands from a deletion until its erasure is complete

_log = logging.getLogger(__name__)


def note_erasure_due(record: Record) -> None:
    """For the transaction that deletes, so that no kill can come between the two."""
    record.set_setting(ERASING, uuid.uuid4().hex)


def erase(memory: Memory, patience: float = math.inf) -> None:
    """Does the erasure that is due, if one is. It can be cut short and repeated."""
    record = memory.record
    if record.setting(ERASING) is None:
        return
    with index_lock(memory.folder, "erasing.lock", patience):
        if (token := record.setting(ERASING)) is None:
            return
        try:
            _finish_partners(memory)
            for path in memory.folder.glob(f"{CONTEXT_FILE}*"):
                path.unlink(missing_ok=True)
            memory.purge_index()
            record.sharing.purge([])
            record.database.scrub()
            # Another token is that of a later deletion, which this erasure may have missed.
            record.database.run("DELETE FROM settings WHERE key = ? AND value = ?", ERASING, token)
        except (LocalmemError, OSError) as error:
            raise LocalmemError(
                f"What {memory.name!r} has forgotten is not yet erased from the disk. "
                f"{str(error).rstrip('.')}. The next command on this agent tries again."
            ) from error


def erase_dropped(memory: Memory) -> bool:
    """Erases what is left of documents that were dropped or changed. Returns whether there ever were any."""
    if not memory.record.database.run("SELECT 1 FROM removals WHERE is_section LIMIT 1"):
        return False
    note_erasure_due(memory.record)
    erase(memory)
    return True


def _finish_partners(memory: Memory) -> None:
    """Those who share a block may have deleted the same line. Opening them finishes their erasure."""
    sharing = memory.record.sharing
    partners = sharing.pool.partners(member, ever=True) if (member := sharing.member) else {}
    for name in {other.agent for others in partners.values() for other in others}:
        with suppress(LocalmemError):  # it has been removed
            memory.open(name).close()


def finish_erasing(memory: Memory) -> None:
    """On opening. A full disk must not keep the user from their memory, so a failure is only reported."""
    try:
        erase(memory, patience=0)
    except InUse:
        pass  # another process is at it
    except (LocalmemError, OSError) as error:
        _log.warning("%s", error)
