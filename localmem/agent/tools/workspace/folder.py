"""The files of a workspace. No path leads out of it."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from localmem.errors import LocalmemError
from localmem.memory.documents.decoding import decode
from localmem.memory.documents.survey import Survey
from localmem.paths import cache, home

MAX_FILES, MAX_FILE_BYTES = 50_000, 4_000_000

_PATH = re.compile(r"[\w./@+-]+")
_QUOTED = re.compile(r"""(?<=[`'"])[^`'"\n]{1,200}(?=[`'"])""")
_MAX_WORDS = 2000
_FRESH = 50  # a listing holds for so many times as long as it took


class Folder:
    def __init__(self, root: str | os.PathLike[str], *, is_closed: bool = True) -> None:
        self.root = Path(os.path.realpath(Path(root).expanduser()))
        if not self.root.is_dir():
            raise LocalmemError(f"{root} is not a folder. Give the folder to work in.")
        # Settings name programs to run, and so does git's own folder.
        self._closed = [Path(os.path.realpath(folder)) for folder in (home(), cache()) if is_closed]
        self._listed: tuple[float, list[str]] = 0, []
        self.resolve(".")
        self.files()

    def resolve(self, name: str) -> Path:
        if "\0" in name:
            raise LocalmemError(f"{name!r:.100} is no path. Give one within the workspace.")
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root):
            raise LocalmemError(f"{name!r:.100} leads out of the workspace. Give a path within it.")
        in_git = any(part.casefold().rstrip(". ") == ".git" for part in path.relative_to(self.root).parts)
        if in_git or any(path.is_relative_to(folder) for folder in self._closed):
            raise LocalmemError(f"{path} belongs to git or to localmem, and is closed. Give another path.")
        return path

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def files(self, folder: str = ".") -> list[str]:
        """Shallow ones first. Those that are hidden or ignored by git are left out."""
        if (path := self.resolve(folder)) != self.root:
            return self._survey(path)
        if (started := time.monotonic()) > self._listed[0]:
            names = self._survey(path)
            self._listed = time.monotonic() + _FRESH * (time.monotonic() - started), names
        return self._listed[1]

    def has_changed(self) -> None:
        self._listed = 0, []

    def named_in(self, texts: Iterable[str]) -> list[str]:
        """The files and folders that exist under names which the texts hold, listed or not."""
        words = (
            word.rstrip(".") for text in texts for word in (*_PATH.findall(text), *_QUOTED.findall(text))
        )
        likely = list(dict.fromkeys(word for word in words if "/" in word or "." in word))[:_MAX_WORDS]
        return list(dict.fromkeys(name for word in likely if (name := self._existing(word))))

    def data(self, name: str) -> bytes:
        if not (path := self.resolve(name)).is_file():
            raise LocalmemError(f"There is no file {name!r:.100}. List the files.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LocalmemError(f"{name} is over {MAX_FILE_BYTES // 10**6} MB. Use a command on it.")
        return path.read_bytes()

    def lines(self, name: str) -> list[str]:
        if (text := decode(data) if (data := self.data(name)) else "") is None:
            raise LocalmemError(f"{name} is not text. Use a command on it.")
        return text.removesuffix("\n").split("\n")

    def _existing(self, word: str) -> str | None:
        try:
            return self.name(self.resolve(word)) if (self.root / word).exists() else None
        except LocalmemError, OSError:
            return None

    def _survey(self, path: Path) -> list[str]:
        survey = Survey((), (), most=MAX_FILES, closed=self._closed)
        survey.add(path)
        start = len(str(self.root).rstrip(os.sep)) + 1
        names = (found.path[start:].replace(os.sep, "/") for found in survey.files.values())
        return sorted(filter(str.isprintable, names), key=lambda name: (name.count("/"), name))
