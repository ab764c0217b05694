"""JSON strings as trees."""

import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from localmem.grammar.automaton import Automaton, TooLarge, intersection, of_words, trie
from localmem.grammar.machine import machine
from localmem.grammar.patterns import Pattern
from localmem.grammar.ranges import UNICODE, Ranges, includes, inverted, ranges_of, without
from localmem.grammar.tree import EMPTY, NEVER, Chars, Literal, Node, Rule, choice, repeat, rule, sequence
from localmem.sequences import shared_length

_MOST_COUNTED_MOVES = 50_000
_MOST_FORKS = 40

_QUOTE = Literal('"')
_SHORT_ESCAPES = {'"': '"', "\\": "\\", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}
_MUST_ESCAPE: Ranges = ((0, 0x1F), (0x22, 0x22), (0x5C, 0x5C))
_ASCII: Ranges = ((0, 0x7F),)


def _one_of(text: str) -> Node:
    return Chars(ranges_of(text)) if text else NEVER


_HEX = Rule("hex", _one_of("0123456789abcdefABCDEF"))
_D, _NONZERO = _one_of("dD"), _one_of("123456789abcdefABCDEF")
# The digits after \u for a character past ASCII. A surrogate comes only in a pair, which is one character.
_WIDE_DIGITS = Rule(
    "wide-digits",
    choice(
        [
            sequence(Literal("00"), _one_of("89abcdefABCDEF"), _HEX),
            sequence(Literal("0"), _NONZERO, _HEX, _HEX),
            sequence(_one_of("123456789abcefABCEF"), _HEX, _HEX, _HEX),
            sequence(_D, _one_of("01234567"), _HEX, _HEX),
            sequence(_D, _one_of("89abAB"), _HEX, _HEX, Literal("\\u"), _D, _one_of("cdefCDEF"), _HEX, _HEX),
        ]
    ),
)


@lru_cache(maxsize=256)
def _escapes(escaped: Ranges, wide: bool, slash: bool) -> Node:
    letters = [letter for char, letter in _SHORT_ESCAPES.items() if includes(escaped, ord(char))]
    controls = [
        point for point in range(0x20) if includes(escaped, point) and chr(point) not in _SHORT_ESCAPES
    ]
    digits = [
        sequence(
            Literal(f"00{high}"),
            _one_of("".join(f"{p % 16:x}{p % 16:X}" for p in controls if p // 16 == high)),
        )
        for high in (0, 1)
    ]
    by_number = sequence(Literal("u"), choice([*digits, _WIDE_DIGITS if wide else NEVER]))
    return rule(
        "escape", sequence(Literal("\\"), choice([_one_of("".join(letters) + "/" * slash), by_number]))
    )


@lru_cache(maxsize=4096)
def _character(ranges: Ranges) -> Node:
    """One character as json.dumps writes it. A class with all of Unicode past ASCII takes \\u escapes too."""
    plain = without(ranges, _MUST_ESCAPE)
    wide = not without(inverted(ranges), _ASCII)
    escapes = _escapes(without(ranges, plain), wide, wide and includes(ranges, ord("/")))
    if escapes is NEVER and len(plain) == 1 and plain[0][0] == plain[0][1]:
        return Literal(chr(plain[0][0]))
    node = choice([Chars(plain) if plain else NEVER, escapes])
    return node if escapes is NEVER and len(plain) < 4 else rule("char", node)


_CHAR = _character(UNICODE)
_REST = Rule("string-rest", sequence(repeat(_CHAR, 0, None), _QUOTE))
STRING = Rule("string", sequence(_QUOTE, _REST))


def quoted(text: str) -> str | None:
    """None for a text with a surrogate, which UTF-8 cannot carry."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return None
    return json.dumps(text, ensure_ascii=False)


def literals(texts: Iterable[str]) -> Node:
    """One of `texts`, with common beginnings written once so that llama.cpp keeps few stacks."""
    return _forked(sorted(set(texts)), 0)


def _forked(texts: list[str], depth: int) -> Node:
    if len(texts) < 2 or depth > _MOST_FORKS:
        return choice([Literal(text) if text else EMPTY for text in texts])
    shared = texts[0][: shared_length(texts[0], texts[-1])]
    groups = groupby([text[len(shared) :] for text in texts], key=lambda text: text[:1])
    forks = choice([_forked(list(group), depth + 1) for _, group in groups])
    return sequence(Literal(shared) if shared else EMPTY, forks)


def free_string(least: int, most: int | None, excluded: frozenset[str]) -> Node:
    """Any string of these lengths, apart from `excluded`."""
    excluded = frozenset(
        text for text in excluded if least <= len(text) and (most is None or len(text) <= most)
    )
    if not excluded:
        return STRING if (least, most) == (0, None) else sequence(_QUOTE, repeat(_CHAR, least, most), _QUOTE)
    branches, ends = trie(excluded)
    depths = [0] * len(branches)
    for state, row in enumerate(branches):
        for target in row.values():
            depths[target] = depths[state] + 1
    nodes = [NEVER] * len(branches)
    for state in reversed(range(len(branches))):
        depth, row = depths[state], branches[state]
        options = [sequence(_letter(char), nodes[target]) for char, target in row.items()]
        may_end = depth >= least and state not in ends
        left = None if most is None else most - depth - 1
        options.append(_departure("".join(row), may_end, max(least - depth - 1, 0), left))
        nodes[state] = choice(options)
    return sequence(_QUOTE, nodes[0])


@lru_cache(maxsize=4096)
def _letter(char: str) -> Node:
    return _character(ranges_of(char))


@lru_cache(maxsize=4096)
def _other_than(chars: str) -> Node:
    return _character(inverted(ranges_of(chars)))


@lru_cache(maxsize=4096)
def _departure(chars: str, may_end: bool, least: int, most: int | None) -> Node:
    """The rest of a string that does not go on with one of `chars`."""
    rest = _REST if (least, most) == (0, None) else sequence(repeat(_CHAR, least, most), _QUOTE)
    node = choice([sequence(_other_than(chars), rest), _QUOTE if may_end else NEVER])
    return rule("other", node) if rest is _REST else node


@lru_cache(maxsize=256)
def matching(patterns: tuple[tuple[Pattern, bool], ...], excluded: frozenset[str]) -> Automaton | None:
    """The texts that match each pattern marked True and no other; None when that is past the budget."""
    parts = [(of_words(excluded), False)] if excluded else []
    for pattern, wanted in patterns:
        if pattern.automaton is None:
            return None
        parts.append((pattern.automaton, wanted))
    try:
        return intersection(parts)
    except TooLarge:
        return None


@lru_cache(maxsize=64)
def automaton_string(automaton: Automaton, least: int, most: int | None) -> tuple[Node | None, int]:
    """The strings of these lengths that `automaton` accepts, or None past the budget; and the states used."""
    visited = []

    def moves(at: tuple[int, int]) -> Iterable[tuple[Node, tuple[int, int] | None]]:
        visited.append(at)
        state, count = at
        edges, accepting = automaton.edges[state], state in automaton.accepting
        if accepting and [target for _, target in edges] == [state]:
            left = None if most is None else most - count
            yield sequence(repeat(_character(edges[0][0]), least - count, left), _QUOTE), None
            return
        if most is None or count < most:
            count_after = min(count + 1, least) if most is None else count + 1
            for ranges, target in edges:
                yield _character(ranges), (target, count_after)
        if accepting and count >= least:
            yield _QUOTE, None

    try:
        node = machine("state", (0, 0), moves, _MOST_COUNTED_MOVES)
    except TooLarge:
        return None, len(visited)
    return rule("pattern", sequence(_QUOTE, node)), len(visited)
