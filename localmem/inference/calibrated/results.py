"""After a result. A model that was never taught to read one repeats its call, or echoes the tags."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from localmem.grammar.calls import Call
from localmem.inference.calibrated.evidence import Evidence, is_checkable
from localmem.inference.messages import Turn

_REQUEST_CHARACTERS = 300


def further_calls(calls: list[Call], turns: Sequence[Turn]) -> list[Call]:
    """Those that have not been made for this request, and whose values have all been said."""
    made = [call for turn in takewhile(lambda turn: turn.role != "user", turns[::-1]) for call in turn.calls]
    supports = Evidence(turns).supports
    return [
        c for c in calls if c not in made and all(map(supports, filter(is_checkable, c.arguments.values())))
    ]


def in_words(turns: Sequence[Turn]) -> Iterator[Turn]:
    """With calls and results as remarks of the user's. Unless it is asked again, it overlooks a result."""
    request = ""
    for turn, following in zip(turns, [*turns[1:], Turn("user", "")], strict=False):
        if turn.role == "user" and not turn.text.startswith("("):  # as notices and recalled lines do
            request = turn.text[-_REQUEST_CHARACTERS:]
        if turn.role == "tool":
            is_last = not (following.calls or following.role == "tool")
            yield Turn("user", f"(It gave: {turn.text})" + f"\n\nFrom that result: {request}" * is_last)
        elif turn.text or not turn.calls:
            yield Turn(turn.role, turn.text)
        for call in turn.calls:
            given = ", ".join(f"{key} {value}" for key, value in call.arguments.items())
            yield Turn("user", f"(You have run {call.name}{' with ' * bool(given)}{given}.)")
