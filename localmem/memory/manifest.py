"""What a table holds. Writing the manifest is what commits a write to the table."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from localmem.memory.embedder import Vectors
from localmem.memory.parts import Mark
from localmem.memory.seals import Damaged, seal, unseal
from localmem.memory.sittings import Sittings

# Raise it when the columns, the passages or the words change: older indexes are then rebuilt.
INDEX_FORMAT = 5
MANIFEST_FILE = "manifest"


@dataclass
class Manifest:
    """`version` of `table` holds what the record did at `mark`, or with no mark, some of it.

    No file of the table has a trace of the record's removals up to the number `purged`. The speakers' `names`
    and the `days` (as ordinals) are those of its passages, and perhaps of some that have gone.
    """

    table: str
    version: int
    fingerprint: list[float]
    purged: int | None
    mark: Mark | None = field(default_factory=Mark)
    is_settled: bool = False  # upkeep has had its turn since the last write
    names: set[str] = field(default_factory=set)
    days: set[int] = field(default_factory=set)
    sittings: Sittings = field(default_factory=Sittings)

    @classmethod
    def read(cls, folder: Path) -> Manifest | None:
        """None if there is no whole one of this format."""
        try:
            fields = json.loads(unseal((folder / MANIFEST_FILE).read_bytes()))
        except FileNotFoundError, NotADirectoryError, IsADirectoryError, Damaged:
            return None
        if fields.pop("format") != INDEX_FORMAT:
            return None
        fields["mark"] = fields["mark"] and Mark(*fields["mark"])
        fields["names"], fields["days"] = set(fields["names"]), set(fields["days"])
        fields["sittings"] = Sittings(**fields["sittings"])
        return cls(**fields)

    def write(self, folder: Path) -> None:
        fields = vars(self) | {"format": INDEX_FORMAT, "sittings": vars(self.sittings)}
        draft = folder / f"{MANIFEST_FILE}.new"
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(seal(json.dumps(fields, default=sorted).encode()))
        draft.replace(folder / MANIFEST_FILE)

    @property
    def files(self) -> set[str]:
        return {MANIFEST_FILE, f"{self.table}.lance"}

    def note(self, name: str | None, day: int) -> None:
        self.days.add(day)
        if name:
            self.names.add(name)

    def is_from(self, fingerprint: Vectors) -> bool:
        """Whether the vectors are that embedder's. Not by equality: a GPU and a CPU round differently."""
        return len(fingerprint) == len(self.fingerprint) and np.dot(fingerprint, self.fingerprint) >= 0.9999
