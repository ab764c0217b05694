"""After a result. A model that was never taught to read one repeats its call, or echoes the tags."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from localmem.grammar.calls import Call
from localmem.inference.calibrated.evidence import Evidence, is_checkable
from localmem.inference.messages import Turn


def further_calls(calls: list[Call], turns: Sequence[Turn]) -> list[Call]:
    """Those that have not been made for this request, and whose values have all been said."""
    made = [call for turn in takewhile(lambda turn: turn.role != "user", turns[::-1]) for call in turn.calls]
    supports = Evidence(turns).supports
    return [
        c for c in calls if c not in made and all(map(supports, filter(is_checkable, c.arguments.values())))
    ]


def in_words(turns: Iterable[Turn]) -> Iterator[Turn]:
    """With calls and results as remarks of the user's."""
    for turn in turns:
        if turn.role == "tool":
            yield Turn("user", f"(It gave: {turn.text}\nAnswer from that.)")
        elif turn.text or not turn.calls:
            yield Turn(turn.role, turn.text)
        for call in turn.calls:
            given = ", ".join(f"{key} {value}" for key, value in call.arguments.items())
            yield Turn("user", f"(You have run {call.name}{' with ' * bool(given)}{given}.)")
