"""The names by which citations call documents."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import PurePath

from localmem.memory.documents.survey import Found, path_key


class Names:
    """No two are alike, even in case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.casefold() for name in taken}

    def give(self, file: Found) -> str:
        spelt = (_on_one_line(path_key(name)) for name in _candidates(file))
        name = next(name for name in spelt if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def _candidates(file: Found) -> Iterator[str]:
    """The name within the given folder, then with more and more of the folders above it."""
    name = PurePath(file.name)
    yield name.as_posix()
    for folder in reversed(PurePath(file.path).parts[1 : -len(name.parts)]):
        name = folder / name
        yield name.as_posix()
    yield from (f"{file.name} ({number})" for number in count(2))


def _on_one_line(name: str) -> str:
    return "".join(mark if mark.isprintable() else " " if mark.isspace() else "\ufffd" for mark in name)
