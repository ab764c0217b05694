"""A schema's tree without the spaces after commas and colons, which cost a model a token each."""

from localmem.grammar.arrays import COMMA
from localmem.grammar.builder import COLON
from localmem.grammar.tree import Choice, Literal, Node, Repeat, Rule, Sequence


def compact(tree: Node) -> Node:
    copies: dict[int, Node] = {id(COMMA): Literal(","), id(COLON): Literal(":")}
    unfilled: list[tuple[Rule, Rule]] = []  # rules chain too deeply for recursion

    def copy(node: Node) -> Node:
        if id(node) not in copies:
            match node:
                case Sequence(items):
                    copies[id(node)] = Sequence(tuple(map(copy, items)))
                case Choice(options) if options:
                    copies[id(node)] = Choice(tuple(map(copy, options)))
                case Repeat(item, least, most):
                    copies[id(node)] = Repeat(copy(item), least, most)
                case Rule():
                    copies[id(node)] = twin = Rule(node.name)
                    unfilled.append((twin, node))
                case _:
                    return node
        return copies[id(node)]

    root = copy(tree)
    while unfilled:
        twin, original = unfilled.pop()
        twin.body = copy(original.body)
    return root
