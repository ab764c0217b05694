"""Deterministic automata over characters, built within a budget."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from localmem.grammar.ranges import LAST, UNICODE, Ranges, includes, merged

_MOST_STATES = 5_000
_MOST_STEPS = 120_000


class TooLarge(Exception):
    """An exact grammar is past its budget. The caller widens it and reports the keyword as unenforced."""


@dataclass(frozen=True, eq=False)
class Automaton:
    """State 0 is the start. A character with no edge leads nowhere."""

    edges: dict[int, list[tuple[Ranges, int]]]
    accepting: frozenset[int]

    def follow(self, state: int | None, point: int) -> int | None:
        for ranges, target in () if state is None else self.edges[state]:
            if includes(ranges, point):
                return target
        return None

    def labels(self) -> set[Ranges]:
        return {ranges for edges in self.edges.values() for ranges, _ in edges}


def partition(sets: Iterable[Ranges]) -> list[Ranges]:
    """The largest classes of characters that none of `sets` tells apart."""
    flips = defaultdict[int, int](int, {0: 0, LAST + 1: 0})
    for index, ranges in enumerate([UNICODE, *sets]):
        for low, high in ranges:
            flips[low] ^= 1 << index
            flips[high + 1] ^= 1 << index
    classes, inside = defaultdict(list), 0
    for low, end in pairwise(sorted(flips)):
        inside ^= flips[low]
        if inside & 1:
            classes[inside].append((low, end - 1))
    return sorted(merged(ranges) for ranges in classes.values())


def crawl[State: Hashable](
    classes: list[Ranges],
    start: State,
    follow: Callable[[State, int], State | None],
    accepts: Callable[[State], bool],
) -> Automaton:
    """The automaton of the states that `follow` reaches; it is shown one code point of each class."""
    states, numbers, rows = [start], {start: 0}, []
    points = [ranges[0][0] for ranges in classes]
    for state in states:
        if len(states) > min(_MOST_STATES, _MOST_STEPS // len(classes)):
            raise TooLarge
        row = {}
        for column, point in enumerate(points):
            target = follow(state, point)
            if target is not None:
                row[column] = numbers.setdefault(target, len(states))
                if row[column] == len(states):
                    states.append(target)
        rows.append(row)
    return _reduced(classes, rows, {number for state, number in numbers.items() if accepts(state)})


def intersection(parts: list[tuple[Automaton, bool]]) -> Automaton:
    """The texts that each automaton marked True accepts, and each one marked False does not."""
    if len(parts) == 1 and parts[0][1]:
        return parts[0][0]

    def follow(states: tuple[int | None, ...], point: int) -> tuple[int | None, ...] | None:
        targets = []
        for (automaton, wanted), state in zip(parts, states, strict=True):
            targets.append(automaton.follow(state, point))
            if wanted and targets[-1] is None:
                return None
        return tuple(targets)

    def accepts(states: tuple[int | None, ...]) -> bool:
        return all(
            (state in part.accepting) == wanted for (part, wanted), state in zip(parts, states, strict=True)
        )

    classes = partition(set().union(*(automaton.labels() for automaton, _ in parts)))
    start: tuple[int | None, ...] = (0,) * len(parts)
    return crawl(classes, start, follow, accepts)


def trie(words: Iterable[str]) -> tuple[list[dict[str, int]], set[int]]:
    """The branches out of each prefix, parents first, and the prefixes that are whole words."""
    branches: list[dict[str, int]] = [{}]
    ends = set()
    for word in sorted(words):
        state = 0
        for char in word:
            state = branches[state].setdefault(char, len(branches))
            if state == len(branches):
                branches.append({})
        ends.add(state)
    return branches, ends


def of_words(words: Iterable[str]) -> Automaton:
    branches, ends = trie(words)
    edges: dict[int, list[tuple[Ranges, int]]] = {
        state: [(((ord(char), ord(char)),), target) for char, target in row.items()]
        for state, row in enumerate(branches)
    }
    return Automaton(edges, frozenset(ends))


def leading_to(goals: Iterable[int], targets: Iterable[Iterable[int]]) -> set[int]:
    """The states from which one of `goals` can be reached, given the targets of each state in turn."""
    sources = defaultdict(list)
    for state, row in enumerate(targets):
        for target in row:
            sources[target].append(state)
    found = set(goals)
    waiting = list(found)
    while waiting:
        for source in sources[waiting.pop()]:
            if source not in found:
                found.add(source)
                waiting.append(source)
    return found


def _reduced(classes: list[Ranges], rows: list[dict[int, int]], accepting: set[int]) -> Automaton:
    """Drops dead states and merges those with equal rows: nearly minimal, in linear time."""
    live = leading_to(accepting, (set(row.values()) for row in rows))
    kept = {state: {c: t for c, t in rows[state].items() if t in live} for state in sorted(live)}
    for _ in range(4):
        same, seen = dict[int, int](), dict[Hashable, int]()
        for state in reversed(kept):
            signature = (state in accepting, *((c, same.get(t, t)) for c, t in kept[state].items()))
            same[state] = seen.setdefault(signature, state) if state else 0
        if len(seen) + 1 >= len(kept):
            break
        kept = {s: {c: same[t] for c, t in row.items()} for s, row in kept.items() if same[s] == s}
    edges: dict[int, list[tuple[Ranges, int]]] = {0: []}
    labels: dict[tuple[int, ...], Ranges] = {}
    for state, row in kept.items():
        columns = defaultdict[int, tuple[int, ...]](tuple)
        for column, target in row.items():
            columns[target] += (column,)
        for group in set(columns.values()) - labels.keys():
            labels[group] = merged(span for column in group for span in classes[column])
        edges[state] = [(labels[group], target) for target, group in columns.items()]
    return Automaton(edges, frozenset(accepting & kept.keys()))
