"""The tags that a note or an imported message can carry."""

from localmem.errors import LocalmemError
from localmem.memory.database import storable

MAX_TAGS = 32
MAX_TAG_CHARACTERS = 100


def check_tags(tags: object) -> tuple[str, ...]:
    """One tag, or a list of them, as they are stored: trimmed, in order and without repeats."""
    given = [tags] if isinstance(tags, str) else tags
    if not isinstance(given, list | tuple | set | frozenset) or not all(isinstance(t, str) for t in given):
        raise LocalmemError('Tags must be text. Give one, as "work", or a list, as ["work", "2026"].')
    ordered = sorted(given) if isinstance(given, set | frozenset) else given
    checked = tuple(dict.fromkeys(storable(tag.strip()) for tag in ordered))
    if len(checked) > MAX_TAGS:
        raise LocalmemError(f"There can be {MAX_TAGS} tags, and this makes {len(checked):,}. Use fewer.")
    for tag in checked:
        if not tag:
            raise LocalmemError("A tag cannot be blank. Give it a name, or leave it out.")
        if len(tag) > MAX_TAG_CHARACTERS:
            raise LocalmemError(
                f"A tag can have {MAX_TAG_CHARACTERS} characters, and {tag[:20]!r}... has {len(tag):,}. "
                "Shorten it."
            )
    return checked
