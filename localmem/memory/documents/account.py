"""What an ingestion did."""

from collections import Counter
from dataclasses import dataclass, field

from localmem.memory.documents.problems import Problem


@dataclass
class Account:
    """Counts are of files. `skipped` has them by reason, and there a folder counts as one."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)

    @property
    def summary(self) -> str:
        others = {
            "updated": self.updated,
            "unchanged": self.unchanged,
            "removed": self.removed,
            "skipped": self.skipped.total(),
            "with a problem": len(self.problems),
        }
        counts = (f"{count:,} {label}" for label, count in others.items() if count)
        return ", ".join([f"{self.added:,} file{'' if self.added == 1 else 's'} added", *counts]) + "."

    def __str__(self) -> str:
        return self.summary
