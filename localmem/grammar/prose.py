"""Free text in which certain phrases cannot occur, or must be followed by something exact."""

from collections.abc import Mapping

from localmem.grammar.tree import EMPTY, Choice, Literal, Node, Rule, Sequence, chars_except

START = "\0"  # a phrase that begins with this counts only at the start of the text
_SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace())


def prose(phrases: Mapping[str, Node | None], *, may_end: bool = True) -> Node:
    """Text up to the first of `phrases`, then what that phrase maps to. One mapped to None cannot occur.

    The text is never blank, though one space or newline may come first. There is a rule for each partly
    matched phrase, as in Aho-Corasick, so the grammar has a single parse.
    """
    partial = {phrase[:length] for phrase in phrases for length in range(len(phrase))} | {"", START}
    rules = {matched: Rule("text") for matched in sorted(partial)}
    alphabet = sorted(set("".join(phrases)) - {START})
    for matched, rule in rules.items():
        steps: dict[str, Node | None] = dict.fromkeys(_SPACES if matched == START else "")
        for char in alphabet:
            endings = [(matched + char)[start:] for start in range(len(matched) + 1)]
            if phrase := next((ending for ending in endings if ending in phrases), None):
                steps[char] = phrases[phrase]
            elif prefix := next((ending for ending in endings if ending in partial), None):
                steps[char] = rules[prefix]
        options: list[Node] = [Sequence((chars_except("".join(steps)), rules[""]))]
        options += [Sequence((Literal(char), rest)) for char, rest in steps.items() if rest is not None]
        rule.body = Choice((*options, EMPTY) if may_end and matched != START else tuple(options))
    return Sequence((Choice((EMPTY, Literal(" "), Literal("\n"))), rules[START]))
