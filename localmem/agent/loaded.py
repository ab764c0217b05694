"""An agent's model and window. What the model has read is kept in the agent's folder for the next process."""

from contextlib import suppress

from localmem.agent.guided.guide import read_examples
from localmem.agent.tools.toolbox import Toolbox
from localmem.agent.top import Top
from localmem.agent.turn import Turn
from localmem.agent.window import Window
from localmem.errors import LocalmemError
from localmem.inference.model import Model
from localmem.inference.snapshots import find_snapshot, trim
from localmem.memory.agents import CONTEXT_FILE
from localmem.memory.store import Memory

_MOST_BYTES = 8_000_000_000  # for all agents together


class Loaded:
    def __init__(self, model: Model, memory: Memory, toolbox: Toolbox) -> None:
        self.model, self.window = model, Window(model, memory, toolbox)
        self.last_turn: Turn | None = None
        self._memory, self._toolbox, self._file = memory, toolbox, memory.folder / CONTEXT_FILE
        self._has_resumed = self._is_warm = False

    def resume(self) -> None:
        """Only for the process that has claimed the agent: another may be forgetting what has been read."""
        if not self._has_resumed and (saved := find_snapshot(self.model.engine, self._file)):
            with suppress(TypeError, KeyError):  # another version wrote it
                self.window.take_top(Top.from_json(saved.notes))
            self.model.prefixes.turn_to(self.window.opening(), saved)
        self._has_resumed = True

    def warm_up(self) -> None:
        if self.window.is_guided and not self._is_warm:
            read_examples(self.model, self._memory, has_functions=self._toolbox.has_own_tools)
            self._is_warm = True

    def suspend(self) -> None:
        if self._has_resumed:
            with suppress(LocalmemError):  # the model has been closed, or the agent removed
                self.model.prefixes.save(self.window.opening(), self._file, self.window.top.as_json())
                trim(self._memory.folder.parent.glob(f"*/{CONTEXT_FILE}"), _MOST_BYTES)
