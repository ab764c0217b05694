"""The files of a workspace. No path leads out of it."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from localmem.agent.tools.workspace.encoding import text_of
from localmem.errors import LocalmemError
from localmem.memory.documents.survey import Survey
from localmem.paths import cache, home

MAX_FILES, MAX_FILE_BYTES = 50_000, 10_000_000

_PATH = re.compile(r"[\w./@+-]+")
_QUOTED = re.compile(r"""(?<=[`'"])[^`'"\n]{1,200}(?=[`'"])""")
_CONTROL = re.compile("[\0-\x1f]")
_MAX_WORDS = 2000
_FRESH = 50  # a listing holds for so many times as long as it took


class Folder:
    def __init__(self, root: str | os.PathLike[str], *, is_closed: bool = True) -> None:
        self.root = Path(os.path.realpath(Path(root).expanduser()))
        if not self.root.is_dir():
            raise LocalmemError(f"{root} is not a folder. Give the folder to work in.")
        # Settings name programs to run, and so does git's own folder.
        self._closed = [Path(os.path.realpath(folder)) for folder in (home(), cache()) if is_closed]
        started = time.monotonic()
        self._keep(self._survey(self.resolve(".")), started)

    def resolve(self, name: str) -> Path:
        if _CONTROL.search(name):
            raise LocalmemError(f"{name!r:.100} is no path. Give one within the workspace.")
        # As strings, since a search does this for each file, and paths take several times as long.
        path = os.path.realpath(os.path.join(self.root, name))
        if not _as_folder(path).startswith(root := _as_folder(self.root)):
            raise LocalmemError(f"{name!r:.100} leads out of the workspace. Give a path within it.")
        in_git = any(part.casefold().rstrip(". ") == ".git" for part in path[len(root) :].split(os.sep))
        if in_git or _as_folder(path).startswith(tuple(map(_as_folder, self._closed))):
            raise LocalmemError(f"{path} belongs to git or to localmem, and is closed. Give another path.")
        return Path(path)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def files(self, folder: str = ".") -> list[str]:
        """Shallow ones first. Those that are hidden or ignored by git are left out."""
        if (path := self.resolve(folder)) != self.root:
            return self._survey(path)
        if (started := time.monotonic()) > self._fresh_until:
            names = self._listed
            with suppress(LocalmemError):  # a command has filled it, which must not end every later turn
                names = self._survey(path)
            self._keep(names, started)
        return self._listed

    def has_changed(self) -> None:
        self._fresh_until = 0.0

    def too_large(self, names: Iterable[str]) -> list[str]:
        paths = ((name, f"{self.root}/{name}") for name in names)
        return [
            name for name, path in paths if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES
        ]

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

    def text(self, name: str) -> str:
        if (text := text_of(self.data(name))) is None:
            raise LocalmemError(f"{name} is not text. Use a command on it.")
        return text.removesuffix("\n")

    def lines(self, name: str) -> list[str]:
        return self.text(name).split("\n")

    def _keep(self, names: list[str], started: float) -> None:
        self._listed, self._fresh_until = names, time.monotonic() + _FRESH * (time.monotonic() - started)

    def _existing(self, word: str) -> str | None:
        try:
            return self.name(self.resolve(word)) if (self.root / word).exists() else None
        except LocalmemError, OSError:
            return None

    def _survey(self, path: Path) -> list[str]:
        survey = Survey((), (), most=MAX_FILES, closed=self._closed)
        survey.add(path)
        start = len(_as_folder(self.root))
        names = (found.path[start:].replace(os.sep, "/") for found in survey.files.values())
        return sorted(filter(str.isprintable, names), key=lambda name: (name.count("/"), name))


def _as_folder(path: str | Path) -> str:
    return str(path).rstrip(os.sep) + os.sep
