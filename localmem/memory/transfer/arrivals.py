"""Importing whole agents, from either kind of file."""

import os
from collections.abc import Callable
from contextlib import closing
from io import BytesIO
from pathlib import Path

from localmem.errors import LocalmemError
from localmem.memory.history_files import Items, read_path
from localmem.memory.json_stream import json_items
from localmem.memory.transfer.contents import Arrival
from localmem.memory.transfer.kinds import agent_kind
from localmem.memory.transfer.letta import import_letta
from localmem.memory.transfer.restore import restore


def import_agent(path: str | os.PathLike[str], name: str | None = None) -> list[Arrival]:
    """Makes the agent in an export, or those in a Letta file: all of them, or none. None is replaced."""
    with closing(read_path(Path(path).expanduser())) as items:
        return import_agents(items, name)


def import_agents(items: Items, name: str | None, progress: Callable[[int], object] = int) -> list[Arrival]:
    place, first = next(items, ("The file", {}))
    kind = agent_kind(first)
    if kind == "export":
        return [restore(place, first, items, name, progress)]
    if kind is None:
        raise LocalmemError(
            f"{place}: This is neither an export nor a Letta file. For a history, use import_messages."
        )
    if more := next(items, None):
        raise LocalmemError(f"{more[0]}: More follows the Letta file. Import one file at a time.")
    if isinstance(first, str):
        return import_agents(json_items(BytesIO(first.encode(errors="replace")), f"{place}, within"), name)
    return import_letta(place.rpartition(", line")[0], first, name)
