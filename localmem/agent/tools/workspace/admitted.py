"""The arguments that the grammar admits: paths that exist, and old text that is in the file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from localmem.agent.tools.toolkit import STRING, Scene, arguments, one_of
from localmem.agent.tools.workspace.editing import Passages
from localmem.agent.tools.workspace.folder import Folder
from localmem.errors import LocalmemError
from localmem.inference.tools import Schema

MAX_PATHS = 2000  # besides those that the conversation names
MAX_LINES = 600  # at which an edit can begin

_RECENT_MESSAGES, _RECENT_CHARACTERS = 30, 20_000
_LINES_READ, _LINES_AROUND = 300, 8
_MAX_OLD_TEXT = 2000
_HIT = re.compile(r"^(?:\(page \d+\) )?([^:\n]+):(\d{1,9}): ", re.M)


def paths(folder: Folder, scene: Scene) -> tuple[list[str], list[str]]:
    """Files, and folders."""
    said = [message.content[:_RECENT_CHARACTERS] for message in scene.queue[: -_RECENT_MESSAGES - 1 : -1]]
    named = folder.named_in([scene.request[:_RECENT_CHARACTERS], *said])
    listed = folder.files()[:MAX_PATHS]  # perhaps some seconds ago
    files = [name for name in (*named, *listed) if (folder.root / name).is_file()]
    parents = (str(parent) for name in files for parent in PurePosixPath(name).parents)
    folders = [".", *(name for name in named if (folder.root / name).is_dir()), *parents]
    return list(dict.fromkeys(files)), list(dict.fromkeys(folders))


def edits(folder: Folder, scene: Scene) -> Schema:
    """Of the lines that were last read or found, and of files that the request names."""
    starts, left = defaultdict[str, dict[int, None]](dict), MAX_LINES
    size = cache(lambda path: _size(folder, path))
    for path, span in _seen(folder, scene):
        fresh = [index for index in span if 0 <= index < size(path) and index not in starts[path]][:left]
        starts[path] |= dict.fromkeys(fresh)
        if not (left := left - len(fresh)):
            break
    return one_of([schema for path, lines in starts.items() for schema in _edits_at(folder, path, [*lines])])


def _size(folder: Folder, path: str) -> int:
    with suppress(LocalmemError, OSError):
        return folder.text(path).count("\n") + 1
    return 0


def _edits_at(folder: Folder, path: str, starts: list[int]) -> list[Schema]:
    with suppress(LocalmemError, OSError):
        runs = Passages(folder.lines(path)).unique(starts) if starts else ()
        if old := [run for run in runs if len(run) <= _MAX_OLD_TEXT]:
            return [arguments(path={"const": path}, old_text={"enum": old}, new_text=STRING)]
    return []


def _seen(folder: Folder, scene: Scene) -> Iterator[tuple[str, range]]:
    """The latest first."""
    for message in scene.queue[: -_RECENT_MESSAGES - 1 : -1]:
        for call in message.calls:
            path, line = call["arguments"].get("path"), call["arguments"].get("line", 1)
            # An earlier chat may have had another function of that name.
            is_ours = isinstance(path, str) and isinstance(line, int | float)
            if is_ours and call["name"] in ("read_file", "write_file"):
                yield path, range(int(line) - 1, int(line) - 1 + _LINES_READ)
        if message.role == "tool":
            for path, number in _HIT.findall(message.content[:_RECENT_CHARACTERS]):
                yield path, range(int(number) - 1 - _LINES_AROUND, int(number) + _LINES_AROUND)
        elif message.role == "user":
            named = folder.named_in([message.content[:_RECENT_CHARACTERS]])
            yield from ((path, range(_LINES_READ)) for path in named)
