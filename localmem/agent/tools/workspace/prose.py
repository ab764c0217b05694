"""What a project's own documents say: its sentences, and the commands that they give."""

import re
import shutil
from contextlib import suppress

from localmem.agent.tools.workspace.folder import Folder
from localmem.errors import LocalmemError

SUFFIXES = (".md", ".rst", ".txt")

_FILES, _LINES, _CHARACTERS = 5, 500, 300
_QUOTED = re.compile(r"`([^`]+)`")
_BARE = re.compile(r"\s*(?:[$>] )?((?:\./)?[a-z][\w./-]*(?: \S+){0,8}?)(?:(?<![.,:])|(?<= \.))(?: +#.*)?")
_SENTENCE = re.compile(r"[A-Z`][^\n]{10,300}?[.:](?=\s|$)(?:\s+`*[a-z]+(?: [\w./-]+){1,8}`*(?=  |$))?")


def commands_in(folder: Folder, notes: list[str]) -> list[tuple[str, str]]:
    """The words around each, and the command. It is only proposed: none runs without approval."""
    lines = list(notes)
    for name in [name for name in folder.files() if "/" not in name and name.endswith(SUFFIXES)][:_FILES]:
        with suppress(LocalmemError, OSError):
            lines += [line[:_CHARACTERS] for line in folder.lines(name)[:_LINES]]
    found, prose = [], ""
    for line in (line for line in lines if line.strip() and not line.lstrip().startswith("```")):
        if (bare := _BARE.fullmatch(line)) and _is_command(bare[1]):
            found.append((f"{prose} {line}", bare[1]))
        else:
            prose = line
            found += [(line, quoted) for quoted in _QUOTED.findall(line) if _is_command(quoted)]
    return found


def sentences_in(text: str) -> list[str]:
    """One that ends in a colon keeps the command that follows it."""
    body = re.sub(r"^(?:#|```|=+$|-+$).*", " ", text, flags=re.M)
    return [
        " ".join(one.split())
        for one in _SENTENCE.findall(re.sub(r"(?<=\S)\n(?=\S)", " ", body).replace("\n", "  "))
    ]


def _is_command(text: str) -> bool:
    return text.startswith("./") or any(map(shutil.which, text.split()[:1]))
