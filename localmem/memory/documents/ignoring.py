"""The rules of .gitignore files, as they stand in one folder."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dulwich.ignore import IgnoreFilter, read_ignore_patterns


@dataclass(frozen=True)
class Rules:
    """Each filter comes with the folder that its patterns are relative to, innermost first."""

    filters: tuple[tuple[Path, IgnoreFilter], ...] = ()

    @classmethod
    def of(cls, folder: Path, patterns: Iterable[str]) -> "Rules":
        return cls(((folder, IgnoreFilter(map(os.fsencode, patterns))),))

    @classmethod
    def above(cls, folder: Path) -> "Rules":
        """Those that its repository hands down to `folder`, unless they ignore the folder itself."""
        lineage = [folder, *folder.parents]
        top = next((at for at, parent in enumerate(lineage) if os.path.lexists(parent / ".git")), 0)
        rules = cls()
        for at in range(top, 0, -1):
            rules = rules.within(lineage[at])
            if rules.match(lineage[at - 1], is_folder=True):
                return cls()
        return rules

    def within(self, folder: Path) -> "Rules":
        """These, and the folder's own. A repository starts afresh, as it does in git."""
        filters = () if os.path.lexists(folder / ".git") else self.filters
        for file in (folder / ".git/info/exclude", folder / ".gitignore"):
            if file.is_file():
                lines = io.BytesIO(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
                filters = ((folder, IgnoreFilter(read_ignore_patterns(lines))), *filters)
        return Rules(filters)

    def match(self, path: Path, *, is_folder: bool = False) -> bool:
        for folder, patterns in self.filters:
            relative = os.fsencode(path.relative_to(folder).as_posix()) + b"/" * is_folder
            if (verdict := patterns.is_ignored(relative)) is not None:
                return verdict
        return False
