"""SKILL.md files in the Agent Skills format: YAML front matter, and Markdown below it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from localmem.errors import LocalmemError
from localmem.memory.documents.decoding import decode

FILE = "SKILL.md"
NAME = "[a-z0-9]+(-[a-z0-9]+)*"
MAX_NAME, MAX_DESCRIPTION, MAX_BYTES, MAX_SKILLS = 64, 1024, 200_000, 100

_FRONT = re.compile(r"\s*---[ \t]*\n(.{0,8000}?)\n---[ \t]*(?:\n|$)(.*)", re.S)


@dataclass(frozen=True)
class Skill:
    """`needs` is its `allowed-tools`, which allows nothing here."""

    name: str
    description: str
    body: str
    folder: Path
    needs: tuple[str, ...] = ()


def find_skills(folders: Iterable[Path]) -> tuple[dict[str, Skill], list[str]]:
    """By name, where a later folder's goes first; and a line for each that was left out."""
    skills, problems = dict[str, Skill](), []
    for folder in folders:
        for path in [folder / FILE] if (folder / FILE).is_file() else sorted(folder.glob(f"*/{FILE}")):
            try:
                if len(skills) == MAX_SKILLS:
                    raise LocalmemError(f"There are {MAX_SKILLS} skills already. Remove some.")
                skill = read_skill(path)
                skills[skill.name] = skill
            except (LocalmemError, OSError) as error:
                problems.append(f"{path} was left out: {error}")
    return skills, problems


def read_skill(path: Path) -> Skill:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise LocalmemError(
            f"It is no file of up to {MAX_BYTES // 1000} kB. Move details to files beside it."
        )
    if not (parts := _FRONT.fullmatch(decode(path.read_bytes()) or "")):
        raise LocalmemError(
            "It has no front matter. Begin it with a name and a description between --- lines."
        )
    try:
        front = yaml.load(parts[1], yaml.BaseLoader)  # which makes only texts, lists and tables
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", None) or "it cannot be read"
        raise LocalmemError(
            f"Its front matter is not YAML ({cause}). Quote a value that has a colon."
        ) from None
    front = front if isinstance(front, dict) else {}
    name, description = front.get("name", path.parent.name), front.get("description")
    if not (isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch(NAME, name)):
        raise LocalmemError(f"Its name must be up to {MAX_NAME} small letters, digits and single hyphens.")
    if not (isinstance(description, str) and 0 < len(description.strip()) <= MAX_DESCRIPTION):
        raise LocalmemError(f"It needs a description of up to {MAX_DESCRIPTION:,} characters. Write one.")
    needs = front.get("allowed-tools")
    needs = tuple(needs.replace(",", " ").split()) if isinstance(needs, str) else ()
    return Skill(name, " ".join(description.split()), parts[2].strip(), path.parent, needs)


def skill_text(name: str, description: str, body: str) -> str:
    front = yaml.safe_dump({"name": name, "description": description}, allow_unicode=True, sort_keys=False)
    return f"---\n{front}---\n\n{body.strip()}\n"
