"""Free text in which certain phrases cannot occur, or must be followed by something exact."""

from collections.abc import Mapping

from localmem.grammar.tree import Choice, Literal, Node, Rule, Sequence, chars_except

START = "\0"  # a phrase that begins with this counts only at the start of the text


def prose(phrases: Mapping[str, Node | None], *, may_end: bool = True) -> Node:
    """Text up to the first of `phrases`, then what that phrase maps to. One mapped to None cannot occur.

    There is a rule for each partly matched phrase, as in Aho-Corasick, so the grammar has a single parse.
    """
    partial = {phrase[:length] for phrase in phrases for length in range(len(phrase))} | {"", START}
    rules = {matched: Rule("text") for matched in sorted(partial)}
    alphabet = sorted(set("".join(phrases)) - {START})
    for matched, rule in rules.items():
        steps: dict[str, Node | None] = {}
        for char in alphabet:
            endings = [(matched + char)[start:] for start in range(len(matched) + 1)]
            if phrase := next((ending for ending in endings if ending in phrases), None):
                steps[char] = phrases[phrase]
            elif prefix := next((ending for ending in endings if ending in partial), None):
                steps[char] = rules[prefix]
        options: list[Node] = [Sequence((chars_except("".join(steps)), rules[""]))]
        options += [Sequence((Literal(char), rest)) for char, rest in steps.items() if rest is not None]
        rule.body = Choice((*options, Literal("")) if may_end else tuple(options))
    return rules[START]
