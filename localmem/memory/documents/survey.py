"""Finds the files to read among the paths that the user gave."""

import math
import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from localmem.errors import LocalmemError
from localmem.memory.documents.ignoring import Rules
from localmem.memory.documents.problems import cause_of
from localmem.paths import home


@dataclass(frozen=True, slots=True)
class Found:
    """`path` has no link in it. A file `is_named` if the user gave it, and not a folder that holds it.

    `depth` counts the parts of that folder's path.
    """

    path: str
    name: str
    size: int
    mount: str
    is_named: bool = False
    depth: int = 0


class _Folder(NamedTuple):
    """`root` is the given folder that it is in, and `rules` are those of the folder above."""

    path: Path
    root: Path
    rules: Rules
    mount: str
    is_wanted: bool


def path_key(path: str | Path) -> str:
    """A path as the record holds it. Bytes that are not UTF-8 are spelt out, so that no two paths merge."""
    return os.fsencode(path).decode(errors="backslashreplace")


class Survey:
    """`include` and `exclude` are patterns as in .gitignore, for the files within folders."""

    def __init__(
        self,
        include: Sequence[str],
        exclude: Sequence[str],
        *,
        most: float = math.inf,
        closed: Sequence[Path] | None = None,
    ) -> None:
        """`closed` are folders to stay out of, in place of the home."""
        self.files: dict[str, Found] = {}
        self.folders: list[Path] = []  # those given
        self.failures: dict[str, str] = {}  # the cause, for each path that could not be looked into
        self.passed_over: set[str] = set()  # by `include` and `exclude`
        self.unentered: set[str] = set()  # hidden and ignored folders
        self.skipped: Counter[str] = Counter()
        self._include, self._exclude = include, exclude
        self._most = most
        self._closed = [Path(os.path.realpath(home()))] if closed is None else closed

    def add(self, given: Path) -> None:
        path = Path(os.path.realpath(given))
        try:
            status = path.stat()
            if any(map(path.is_relative_to, self._closed)):
                self.failures[path_key(path)] = "It is in localmem's own home. Keep documents elsewhere."
            elif stat.S_ISDIR(status.st_mode):
                self._walk(path)
            elif stat.S_ISREG(status.st_mode):
                found = Found(str(path), given.name, status.st_size, _mount_of(path), is_named=True)
                self.files[path_key(path)] = found
            else:
                self.failures[path_key(path)] = "It is a pipe or a device. Save its text in a file."
        except OSError as error:
            self.failures[path_key(path)] = cause_of(error)

    def _walk(self, root: Path) -> None:
        if root not in self.folders:
            waiting = [_Folder(root, root, Rules.above(root), _mount_of(root), not self._include)]
            self.folders.append(root)
            patterns = Rules.of(root, self._include), Rules.of(root, self._exclude)
            while waiting:
                waiting += self._look_into(waiting.pop(), *patterns)
                if len(self.files) > self._most:
                    raise LocalmemError(f"{root} has over {self._most:,} files. Give a folder within it.")

    def _look_into(self, folder: _Folder, wanted: Rules, unwanted: Rules) -> Iterator[_Folder]:
        """Notes the folder's files, and yields the folders in it."""
        try:
            rules, statuses = folder.rules.within(folder.path), list(_listing(folder.path))
        except OSError as error:
            self.failures[path_key(folder.path)] = cause_of(error)
            return
        for path, status in statuses:
            is_folder = stat.S_ISDIR(status.st_mode)
            is_wanted = folder.is_wanted or wanted.match(path, is_folder=is_folder)
            if reason := self._reason_to_skip(path, status.st_mode, folder.root, rules):
                self.skipped[reason] += 1
                if is_folder:
                    self.unentered.add(path_key(path))
            elif unwanted.match(path, is_folder=is_folder) or not (is_wanted or is_folder):
                self.skipped["left out by a pattern"] += 1
                self.passed_over.add(path_key(path))
            elif is_folder:
                mount = str(path) if os.path.ismount(path) else folder.mount
                yield _Folder(path, folder.root, rules, mount, is_wanted)
            else:
                name = path.relative_to(folder.root).as_posix()
                found = Found(str(path), name, status.st_size, folder.mount, depth=len(folder.root.parts))
                known = self.files.setdefault(path_key(path), found)
                if known.depth < found.depth:
                    self.files[path_key(path)] = replace(known, depth=found.depth)

    def _reason_to_skip(self, path: Path, mode: int, root: Path, rules: Rules) -> str | None:
        if path.name.startswith((".", "~$")):  # Word's lock files begin with ~$
            return "hidden"
        if rules.match(path, is_folder=stat.S_ISDIR(mode)):
            return "ignored by git"
        if stat.S_ISLNK(mode):  # what it leads to within the folder is judged under its own name
            is_inside = Path(os.path.realpath(path)).is_relative_to(root)
            return "a link within the folder" if is_inside else "a link that leads outside"
        if path in self._closed:
            return "localmem's own home"
        return None if stat.S_ISDIR(mode) or stat.S_ISREG(mode) else "a pipe or a device"


def _listing(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for path in sorted(folder.iterdir()):
        with suppress(FileNotFoundError):  # deleted just now
            yield path, path.lstat()


def _mount_of(path: Path) -> str:
    return str(next((folder for folder in (path, *path.parents) if os.path.ismount(folder)), path.anchor))
