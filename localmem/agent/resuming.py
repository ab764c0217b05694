"""What the model has read of a conversation, kept in the agent's folder for the next process."""

from contextlib import suppress

from localmem.agent.top import Top
from localmem.agent.window import Window
from localmem.errors import LocalmemError
from localmem.inference.model import Model
from localmem.inference.snapshots import find_snapshot, trim
from localmem.memory.agents import CONTEXT_FILE
from localmem.memory.store import Memory

_MOST_BYTES = 8_000_000_000  # for all agents together


def resume(model: Model, memory: Memory, window: Window) -> None:
    if saved := find_snapshot(model.engine, memory.folder / CONTEXT_FILE):
        with suppress(TypeError, KeyError):  # another version wrote it
            window.take_top(Top.from_json(saved.notes))
        model.prefixes.turn_to(window.opening(), saved)


def suspend(model: Model, memory: Memory, window: Window) -> None:
    """Only for the process that has claimed the agent: another may be forgetting what this one has read."""
    with suppress(LocalmemError):  # the model has been closed, or the agent removed
        model.prefixes.save(window.opening(), memory.folder / CONTEXT_FILE, window.top.as_json())
        trim(memory.folder.parent.glob(f"*/{CONTEXT_FILE}"), _MOST_BYTES)
