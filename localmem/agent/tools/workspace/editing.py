"""What can be replaced in a file, and how a change is shown and written."""

import difflib
import os
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path

from localmem.agent.tools.permissions import Action, Kind, Permissions
from localmem.agent.tools.workspace.encoding import saved_as
from localmem.errors import LocalmemError
from localmem.memory.documents.decoding import with_line_feeds
from localmem.sequences import shared_length

MAX_RUN = 8  # lines that one edit replaces

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_HUNK_START = re.compile(r"(?<=[-+])\d+")
_CONTEXT = 2  # lines around a change


class Passages:
    """Runs of whole lines. The first line's indentation may be left out."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._sequels: dict[tuple[str, ...], dict[str, list[int]]] = {}

    def unique(self, starts: Iterable[int]) -> Iterator[str]:
        """Those that begin at these lines and stand in the file once."""
        for start in starts:
            lines = self._lines[start : start + MAX_RUN]
            bare = tuple(line.strip() for line in lines)
            for size in range(1, len(lines) + 1):
                if bare[0] and bare[size - 1] and len(self._starts(bare[:size])) == 1:
                    run = "\n".join(lines[:size])
                    yield from dict.fromkeys([run, run.strip()])

    def place(self, text: str) -> int | None:
        """The line at which `text` begins, if there is exactly one."""
        text, lines = text.strip(), self._lines
        size, first = text.count("\n") + 1, text.partition("\n")[0].strip()
        starts = (at for at, line in enumerate(lines) if first and line.strip() == first)
        found = list(islice((at for at in starts if "\n".join(lines[at : at + size]).strip() == text), 2))
        return found[0] if len(found) == 1 else None

    def _starts(self, run: tuple[str, ...]) -> list[int]:
        """Runs that begin alike are told apart once, as a data file has the same line in very many places."""
        if (before := run[:-1]) not in self._sequels:
            sequels = self._sequels[before] = defaultdict(list)
            for at in self._starts(before) if before else range(len(self._lines)):
                if at + len(before) < len(self._lines):
                    sequels[self._lines[at + len(before)].strip()].append(at)
        return self._sequels[before][run[-1]]


def replaced(data: bytes, name: str, old: str, new: str) -> bytes:
    """All else stays byte for byte: the encoding, and each line's ending."""
    parts = _LINE_END.split(_exactly(data, name))
    lines, endings = parts[::2], parts[1::2]
    if (start := Passages(lines).place(old)) is None:
        raise LocalmemError(f"{name} does not hold those lines exactly once. Read it again.")
    last = start + old.strip().count("\n")
    if not new.strip():
        return _encoded("".join([*parts[: 2 * start], *parts[2 * last + 2 :]]), data, name)
    new = with_line_feeds(new).removesuffix("\n")
    # The space around the lines stays, unless either text speaks of it.
    indent, tail = (
        lines[start].removesuffix(lines[start].lstrip()),
        lines[last].removeprefix(lines[last].rstrip()),
    )
    new = indent * (not (old.startswith(indent) or new[0].isspace())) + new
    new += tail * (not (old.endswith(tail) or new[-1].isspace()))
    theirs = chain(endings[start:last], repeat(endings[min(last, len(endings) - 1)] if endings else "\n"))
    middle = re.sub("\n", lambda _: next(theirs), new)
    return _encoded("".join([*parts[: 2 * start], middle, *parts[2 * last + 1 :]]), data, name)


def rewritten(data: bytes | None, name: str, content: str) -> bytes:
    """Saved as the file was, which may be with no final line ending."""
    text = _exactly(data or b"", name)
    ending = found[0] if (found := _LINE_END.search(text)) else "\n"
    final = "\n" * (bool(content) and text[-1:] in ("", "\r", "\n"))
    return _encoded(
        (with_line_feeds(content).removesuffix("\n") + final).replace("\n", ending), data or b"", name
    )


def write(
    path: Path, name: str, old: bytes | None, new: bytes, permissions: Permissions, kind: Kind = "write"
) -> None:
    """Whole or not at all, once the diff is approved, and only if the file is still as the diff has it."""
    if old is not None and not os.access(path, os.W_OK):
        raise LocalmemError(f"{name} is read-only. The user can make it writable.")
    if not (folder := next(filter(Path.exists, path.parents))).is_dir():
        raise LocalmemError(f"{folder.name} is a file, so it cannot hold {name}. Give another path.")
    permissions.require(Action(kind, name, diff(name, old, new)))
    if Path(os.path.realpath(path)) != path or (path.read_bytes() if path.exists() else None) != old:
        raise LocalmemError(f"{name} has changed meanwhile, so nothing was written. Read it again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".localmem-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if old is not None:
                with suppress(OSError):  # only root can give a file away, as in a container
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, draft)
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def diff(name: str, old: bytes | None, new: bytes) -> str:
    before, after = (with_line_feeds(_exactly(data or b"", name)).split("\n") for data in (old, new))
    before, after = (lines[: len(lines) - (not lines[-1])] for lines in (before, after))
    if before == after:
        return "An empty file." if old is None else "Only line endings change."
    # difflib takes minutes over a large file, so it gets only the part that differs.
    same = shared_length(before, after)
    head, tail = (
        max(same - _CONTEXT, 0),
        max(shared_length(before[same:][::-1], after[same:][::-1]) - _CONTEXT, 0),
    )
    before, after = (lines[head : len(lines) - tail] for lines in (before, after))
    source = "/dev/null" if old is None else f"a/{name}"
    return "\n".join(
        _HUNK_START.sub(lambda number: str(int(number[0]) + head), line) if line.startswith("@@") else line
        for line in difflib.unified_diff(before, after, source, f"b/{name}", lineterm="", n=_CONTEXT)
    )


def _exactly(data: bytes, name: str) -> str:
    mark, encoding = saved_as(data)
    if encoding:
        text = data.removeprefix(mark).decode(encoding, "replace")
        if mark + text.encode(encoding, "replace") == data:
            return text
    raise LocalmemError(f"{name} is not text that can be changed without harm. Save it as UTF-8.")


def _encoded(text: str, like: bytes, name: str) -> bytes:
    mark, encoding = saved_as(like)
    try:
        return mark + text.encode(encoding or "utf-8")
    except UnicodeEncodeError:
        raise LocalmemError(f"{name} is in {encoding}, which cannot hold that. Save it as UTF-8.") from None
