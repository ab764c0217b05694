"""Turns a finite state machine whose moves are nodes into rules with no dead ends."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from localmem.grammar.automaton import TooLarge, leading_to
from localmem.grammar.tree import NEVER, Node, Rule, choice, sequence

_MOST_MOVES = 200_000


def machine[State: Hashable](
    name: str,
    start: State,
    moves: Callable[[State], Iterable[tuple[Node, State | None]]],
    most_moves: int = _MOST_MOVES,
) -> Node:
    """The texts along the paths from `start` to a move whose target is None."""
    states, numbers = [start], {start: 0, None: -1}
    rows: list[list[tuple[Node, int]]] = []
    for state in states:
        row = []
        for node, target in moves(state):
            if node is not NEVER:
                number = numbers.setdefault(target, len(states))
                if number == len(states) and target is not None:
                    states.append(target)
                row.append((node, number))
        rows.append(row)
        most_moves -= len(row)
        if most_moves < 0:
            raise TooLarge
    targets = [[target for _, target in row] for row in rows]
    live = leading_to([-1], targets)
    uses = Counter([0] + [target for row in targets for target in row])
    shared = {state: Rule(name) for state in live if uses[state] > 1 and state >= 0}
    nodes: dict[int, Node] = dict(shared)
    # A state used once was found after its one user, so in reverse it is ready to be written in place.
    for number in sorted(live - {-1}, reverse=True):
        body = choice([n if t < 0 else sequence(n, nodes[t]) for n, t in rows[number] if t in live])
        if number in shared:
            shared[number].body = body
        else:
            nodes[number] = body
    return nodes.get(0, NEVER)
