"""Free text in which certain phrases cannot occur, or must be followed by something exact."""

from collections.abc import Mapping
from functools import lru_cache

from localmem.grammar.tree import EMPTY, Choice, Literal, Node, Rule, Sequence, chars_except

START = "\0"  # a phrase that begins with this counts only at the start of the text
_SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace())


def prose(phrases: Mapping[str, Node | None], *, may_end: bool = True) -> Node:
    """Text up to the first of `phrases`, then what that phrase maps to. One mapped to None cannot occur.

    The text is never blank, though one space or newline may come first. There is a rule for each partly
    matched phrase, as in Aho-Corasick, so the grammar has a single parse.
    """
    moves = _moves(tuple(phrases))
    rules = {matched: Rule("text") for matched in moves}
    targets: dict[str, Node | None] = {**rules, **phrases}
    for matched, rule in rules.items():
        steps = {char: None if target is None else targets[target] for char, target in moves[matched].items()}
        options: list[Node] = [Sequence((Literal(c), rest)) for c, rest in steps.items() if rest is not None]
        options.append(Sequence((chars_except("".join(steps)), rules[""])))
        rule.body = Choice((*options, EMPTY) if may_end and matched != START else tuple(options))
    return Sequence((Choice((EMPTY, Literal(" "), Literal("\n"))), rules[START]))


@lru_cache(maxsize=64)
def _moves(phrases: tuple[str, ...]) -> dict[str, dict[str, str | None]]:
    """For each start of a phrase, the characters that lead to a phrase or to the start of one."""
    partial = {phrase[:length] for phrase in phrases for length in range(len(phrase))} | {"", START}
    moves: dict[str, dict[str, str | None]] = {matched: {} for matched in sorted(partial)}
    # The first option is also the shortest completion of a text that was cut short before it began.
    moves[START] = {"…": "", **dict.fromkeys(_SPACES)}
    for matched, steps in moves.items():
        for char in sorted(set("".join(phrases)) - {START}):
            endings = [(matched + char)[start:] for start in range(len(matched) + 1)]
            if found := [e for e in endings if e in phrases] or [e for e in endings if e in partial]:
                steps[char] = found[0]
    return moves
