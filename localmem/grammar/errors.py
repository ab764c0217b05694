"""What the compiler says about a schema that it cannot express in full."""

from collections.abc import Iterable
from dataclasses import dataclass

from localmem.errors import LocalmemError


class SchemaError(LocalmemError):
    """A schema that is invalid or past a limit. `pointer` is the JSON pointer of the place."""

    def __init__(self, problem: str, pointer: str = "") -> None:
        super().__init__(problem, pointer)
        self.problem = problem
        self.pointer = pointer

    def __str__(self) -> str:
        return f"Schema at {place(self.pointer)}: {self.problem}"


class Unsatisfiable(SchemaError):
    """A schema that no value satisfies."""


@dataclass(frozen=True, order=True)
class Unenforced:
    """A keyword that only validation enforces in full. `pointer` is the JSON pointer of the keyword."""

    keyword: str
    pointer: str


def pointer_to(steps: Iterable[object]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def place(pointer: str) -> str:
    """A pointer as a message shows it: on one line, whatever the keys hold."""
    return "#" + (pointer if pointer.isprintable() else ascii(pointer)[1:-1])
