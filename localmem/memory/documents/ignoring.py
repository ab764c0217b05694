"""The rules of .gitignore files, as they stand in one folder."""

import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dulwich.ignore import IgnoreFilter, Pattern, read_ignore_patterns


@dataclass(frozen=True)
class Rules:
    """Patterns, with the folder that they are relative to. The innermost come first."""

    layers: tuple[tuple[Path, list[Pattern]], ...] = ()

    @classmethod
    def of(cls, folder: Path, patterns: Iterable[str]) -> Rules:
        return cls(((folder, IgnoreFilter(map(os.fsencode, patterns)).patterns),))

    @classmethod
    def above(cls, folder: Path) -> Rules:
        """Those that its repository hands down to `folder`, unless they ignore the folder itself."""
        lineage = [folder, *folder.parents]
        top = next((at for at, parent in enumerate(lineage) if os.path.lexists(parent / ".git")), 0)
        rules = cls()
        for at in range(top, 0, -1):
            rules = rules.within(lineage[at])
            if rules.match(lineage[at - 1], is_folder=True):
                return cls()
        return rules

    def within(self, folder: Path) -> Rules:
        """These, and the folder's own. A repository starts afresh, as it does in git."""
        layers = () if os.path.lexists(folder / ".git") else self.layers
        for file in (folder / ".git/info/exclude", folder / ".gitignore"):
            if file.is_file():
                lines = read_ignore_patterns(io.BytesIO(file.read_bytes().removeprefix(BOM_UTF8)))
                layers = ((folder, IgnoreFilter(lines, path=str(file)).patterns), *layers)
        return Rules(layers)

    def match(self, path: Path, *, is_folder: bool = False) -> bool:
        """Of the path itself, whatever holds for the folders above it. The last pattern that fits decides."""
        for folder, patterns in self.layers:
            relative = os.fsencode("/".join(path.parts[len(folder.parts) :]))
            for pattern in reversed(patterns):
                if pattern.matches(relative, is_folder):
                    return pattern.is_exclude
        return False
