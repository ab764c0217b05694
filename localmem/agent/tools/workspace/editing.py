"""What can be replaced in a file, and how a change is shown and written."""

import difflib
import os
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from localmem.agent.tools.permissions import Action, Kind, Permissions
from localmem.errors import LocalmemError
from localmem.memory.documents.decoding import encoding_of

MAX_RUN = 8  # lines that one edit replaces

_LINE_END = re.compile(r"(\r\n|\r|\n)")


class Passages:
    """Runs of whole lines. The first line's indentation may be left out."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._starts = defaultdict[str, list[int]](list)
        for index, line in enumerate(lines):
            self._starts[line.strip()].append(index)

    def unique(self, starts: Iterable[int]) -> Iterator[str]:
        """Those that begin at these lines and stand in the file once."""
        for start in starts:
            for end in range(start + 1, min(start + MAX_RUN, len(self._lines)) + 1):
                run = "\n".join(self._lines[start:end])
                if self._lines[start].strip() and self._lines[end - 1].strip() and self.place(run) == start:
                    yield from dict.fromkeys([run, run.strip()])

    def place(self, text: str) -> int | None:
        """The line at which `text` begins, if there is exactly one."""
        text, lines = text.strip(), self._lines
        size, starts = text.count("\n") + 1, self._starts.get(text.partition("\n")[0].strip(), ())
        found = list(islice((at for at in starts if "\n".join(lines[at : at + size]).strip() == text), 2))
        return found[0] if len(found) == 1 else None


def replaced(data: bytes, name: str, old: str, new: str) -> bytes:
    """All else stays byte for byte: the encoding, and each line's ending."""
    encoding, text = _exactly(data, name)
    parts = _LINE_END.split(text)
    lines, ending = parts[::2], (parts[1:2] or ["\n"])[0]
    if (start := Passages(lines).place(old)) is None:
        raise LocalmemError(f"{name} does not hold those lines exactly once. Read it again.")
    end, indent = start + old.strip().count("\n") + 1, lines[start].removesuffix(lines[start].lstrip())
    if not (old.startswith(indent) or new[:1].isspace()):
        new = indent + new
    middle = _LINE_END.sub(ending, new.removesuffix("\n")) if new.strip() else None
    after = parts[2 * end - (middle is not None) :]
    return _encoded("".join([*parts[: 2 * start], middle or "", *after]), encoding, name)


def rewritten(data: bytes | None, name: str, content: str) -> bytes:
    encoding, text = _exactly(data or b"", name)
    ending = "".join(_LINE_END.findall(text)[:1]) or "\n"
    return _encoded(_LINE_END.sub(ending, content.removesuffix("\n") + "\n" * bool(content)), encoding, name)


def write(
    path: Path, name: str, old: bytes | None, new: bytes, permissions: Permissions, kind: Kind = "write"
) -> None:
    """Whole or not at all, once the diff is approved, and only if the file is still as the diff has it."""
    if old is not None and not os.access(path, os.W_OK):
        raise LocalmemError(f"{name} is read-only. The user can make it writable.")
    permissions.require(Action(kind, name, diff(name, old, new)))
    if Path(os.path.realpath(path)) != path or (path.read_bytes() if path.exists() else None) != old:
        raise LocalmemError(f"{name} has changed meanwhile, so nothing was written. Read it again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".localmem-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if old is not None:
                shutil.copymode(path, draft)
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def diff(name: str, old: bytes | None, new: bytes) -> str:
    before, after = (_LINE_END.split(_exactly(data or b"", name)[1])[::2] for data in (old, new))
    before, after = (lines[: len(lines) - (not lines[-1])] for lines in (before, after))
    source = "/dev/null" if old is None else f"a/{name}"
    return "\n".join(difflib.unified_diff(before, after, source, f"b/{name}", lineterm="", n=2))


def _exactly(data: bytes, name: str) -> tuple[str, str]:
    encoding = encoding_of(data) if data else "utf-8"
    if not encoding or (text := data.decode(encoding, "replace")).encode(encoding, "replace") != data:
        raise LocalmemError(f"{name} is not text that can be changed without harm. Save it as UTF-8.")
    return encoding, text


def _encoded(text: str, encoding: str, name: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        raise LocalmemError(f"{name} is in {encoding}, which cannot hold that. Save it as UTF-8.") from None
