"""Taking back one change, whatever has happened since."""

from dataclasses import dataclass

from localmem.errors import LocalmemError
from localmem.memory.changes import Change, quoted
from localmem.memory.database import timestamp
from localmem.memory.ledger import Ledger, Move, Standing
from localmem.memory.lines import Line, facts_in, join
from localmem.memory.record import Record


@dataclass(frozen=True)
class Undone:
    """The undo as it was logged, and a line for each thing that could not be put back as it was."""

    change: Change
    remarks: list[str]


def undo(record: Record, number: int | None = None) -> Undone:
    """Withdraws what a change added and restores what it took away.

    The default is the agent's latest change that has not been undone.
    """
    with record.transaction():
        ledger = Ledger(record.database)
        if number is None and (number := ledger.latest_by_agent()) is None:
            raise LocalmemError(
                "The agent has made no change that is left to undo. "
                "To undo one of your own, give its number from `localmem memory history`."
            )
        if by := record.changes.get(number).undone_by:
            raise LocalmemError(f"Change {number} was undone by change {by}. To bring it back, undo {by}.")
        reversal = _Reversal(record, ledger, number)
        return Undone(record.changes.get(reversal.apply()), reversal.remarks)


class _Reversal:
    """First decides where each fact is to stand, then makes the blocks agree."""

    def __init__(self, record: Record, ledger: Ledger, change: int) -> None:
        self._record, self._facts, self._ledger, self._change = record, record.facts, ledger, change
        self._targets: dict[int, Standing] = {}
        self._stand_ins: dict[int, list[int]] = {}
        self.remarks: list[str] = []

    def apply(self) -> int:
        ledger = self._ledger
        # What the change added goes first, so that it is not in the way of what it replaced.
        for move in sorted(ledger.moves(self._change), key=lambda move: move.before.state == "current"):
            self._decide(move)
        blocks = {label: self._lay_out(label, block.limit) for label, block in self._record.blocks().items()}
        undoing = ledger.begin_undoing(self._change)
        moved = {fact: to for fact, to in self._targets.items() if to != ledger.standing(fact)}
        for fact, to in moved.items():
            ledger.move(undoing, fact, to)
        for label, lines in blocks.items():
            ledger.write_lines(undoing, label, lines)
        if not (moved or self.remarks or ledger.splices(undoing)):
            self.remarks.append("Later changes had left nothing of it to take back.")
        return undoing

    def _decide(self, move: Move) -> None:
        fact, before, after = move
        now = self._standing(fact)
        if before.state == "withdrawn":
            if now.state != "withdrawn":
                # The successor is kept, as the way from older facts to the one that holds now.
                successor = now.successor or before.successor
                self._targets[fact] = Standing("withdrawn", None, successor, timestamp())
        elif before.state == "former":
            if now.state == after.state:
                self._targets[fact] = before
        elif after.state == "current":
            if now == after and before.label in (None, *self._record.blocks()):
                self._targets[fact] = before
        elif now.state == after.state:
            self._restore(fact, before.label, after.successor)
        elif now.state == "withdrawn":
            # It has turned out to be wrong since, so what holds is what it replaced.
            self._stand_ins[fact] = self._formers_behind(fact)
            for former in self._stand_ins[fact]:
                self._restore(former, self._ledger.last_label(former), after.successor)

    def _restore(self, fact: int, label: str | None, successor: int | None) -> None:
        """Makes a fact current, unless a later change has replaced the `successor` that this one gave it."""
        if (heir := self._current_heir(fact)) and heir != successor:
            self.remarks.append(
                f"{self._quoted(fact)} is not restored: {self._quoted(heir)} has replaced it."
            )
        elif self._ledger.is_repeated_since(fact, self._change):
            self.remarks.append(f"{self._quoted(fact)} is not restored: it has been saved again since.")
        elif label and label not in self._record.blocks():
            self._targets[fact] = Standing("current")
            self.remarks.append(f"{self._quoted(fact)} is in archival memory, as {label!r} has been removed.")
        else:
            self._targets[fact] = Standing("current", label)

    def _current_heir(self, fact: int) -> int | None:
        seen = {fact}
        while (heir := self._standing(fact).successor) and heir not in seen:
            if self._standing(heir).state == "current":
                return heir
            seen.add(fact := heir)
        return None

    def _formers_behind(self, fact: int) -> list[int]:
        """The nearest former facts on each of the ways that lead to this one."""
        withdrawn = [fact]
        formers: list[int] = []
        for later in withdrawn:  # which grows meanwhile
            for earlier in self._facts.replaced_by(later):
                if earlier.id != fact:
                    is_former = self._standing(earlier.id).state == "former"
                    (formers if is_former else withdrawn).append(earlier.id)
        return formers

    def _lay_out(self, label: str, limit: int) -> list[Line]:
        """A block's lines after the undo. A returning one that finds no room goes to archival memory."""
        present = self._ledger.lines(label)
        there = facts_in(present)
        wanted = there - self._targets.keys() | {f for f, to in self._targets.items() if to.label == label}
        lines = present
        for spliced, splice in self._ledger.splices(self._change):
            lines = splice.taken_back(lines) if spliced == label else lines
        lines = self._showing(wanted, lines)
        excess = len(join(lines)) - limit
        for line in reversed(lines):
            if excess > 0 and line.fact and line.fact not in there:
                excess -= len(line.text) + 1
                wanted.remove(line.fact)
                self._targets[line.fact] = Standing("current")
                self.remarks.append(
                    f"{self._quoted(line.fact)} no longer fits in {label!r}, so it is in archival memory."
                )
        # If there is still an excess, it is of blank lines and indentation, which then stay as they are now.
        return self._showing(wanted, lines if excess <= 0 else present)

    def _showing(self, wanted: set[int], lines: list[Line]) -> list[Line]:
        """`lines`, with each of the `wanted` facts once and no other."""
        missing, shown = set(wanted), []
        for line in lines:
            if line.fact is None:
                shown.append(line)
                continue
            for fact in (line.fact, *self._stand_ins.get(line.fact, ())):
                if fact in missing:
                    missing.remove(fact)
                    shown.append(line if fact == line.fact else self._line(fact))
        return [*shown, *map(self._line, sorted(missing))]

    def _standing(self, fact: int) -> Standing:
        return self._targets.get(fact) or self._ledger.standing(fact)

    def _line(self, fact: int) -> Line:
        return Line(self._facts.get(fact).text, fact)

    def _quoted(self, fact: int) -> str:
        return quoted(self._facts.get(fact).text)
