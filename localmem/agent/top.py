"""The top of the prompt stands between evictions, or all after it would be read again. Changes follow it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

from localmem.memory.entries import Block

PERSONA = "persona"
_MAX_NOTICE = 600  # characters


@dataclass
class Top:
    """`basis` is what it stands or falls with. The rest is what the model has been told, there or since."""

    basis: list[object]
    blocks_shown: str
    day_shown: str
    blocks: dict[str, Block]
    day: str
    notices: dict[int, str] = field(default_factory=dict)  # by the id of the message that each follows

    def notice(self, blocks: dict[str, Block]) -> str | None:
        """What to tell the model of the present `blocks` and day. None if only a new top will do."""
        if list(blocks) != list(self.blocks):
            return None
        changes = [_change(self.blocks[label], block) for label, block in blocks.items()]
        if None in changes:
            return None
        text = "\n".join(filter(None, [f"Today is now {today()}." * (today() != self.day), *changes]))
        return None if len(text) > _MAX_NOTICE else text and f"(Notice from the system: {text})"

    def tell(self, notice: str, after: int, blocks: dict[str, Block]) -> None:
        if notice:
            self.notices[after] = "\n".join(filter(None, [self.notices.get(after), notice]))
        self.blocks, self.day = blocks, today()

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Top:
        blocks = {label: Block(**block) for label, block in saved["blocks"].items()}
        notices = {int(after): text for after, text in saved["notices"].items()}
        return replace(cls(**saved), blocks=blocks, notices=notices)


def today() -> str:
    return f"{date.today():%A, %Y-%m-%d}"


def has_only_grown(old: dict[str, Block], new: dict[str, Block]) -> bool:
    return all(label in new and not _lines_lost(block, new[label]) for label, block in old.items())


def _change(old: Block, new: Block) -> str | None:
    """Orders count for more at the top, and a line that was simply deleted should not stay in view."""
    if old == new:
        return ""
    gone, added = _lines_lost(old, new), _lines_lost(new, old)
    if len(gone) > len(added) or old.label == PERSONA or old.read_only or replace(old, text=new.text) != new:
        return None
    lines = [*_marked("No longer true", gone), *_marked("True now", added)]
    return "\n".join([f"The {new.label} block has changed.", *lines]) if lines else ""


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    return (f"{mark}: {line}" for line in lines)


def _lines_lost(old: Block, new: Block) -> list[str]:
    kept = {"", *new.text.splitlines()}
    return [line for line in old.text.splitlines() if line not in kept]
