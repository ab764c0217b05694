"""A schema's tree without the spaces after commas and colons, which cost a model a token each."""

from copy import copy

from localmem.grammar.arrays import COMMA
from localmem.grammar.builder import COLON
from localmem.grammar.tree import NEVER, Chars, Choice, Literal, Node, Repeat, Rule, Sequence


def compact(tree: Node) -> Node:
    twins: dict[int, Node] = {id(COMMA): Literal(","), id(COLON): Literal(":"), id(NEVER): NEVER}
    unfinished: list[
        Node
    ] = []  # copies that still hold the original's children: trees are too deep to recurse

    def twin(node: Node) -> Node:
        if id(node) not in twins and not isinstance(node, Literal | Chars):
            twins[id(node)] = copy(node)
            unfinished.append(twins[id(node)])
        return twins.get(id(node), node)

    root = twin(tree)
    while unfinished:
        match node := unfinished.pop():
            case Sequence():
                node.items = tuple(map(twin, node.items))
            case Choice():
                node.options = tuple(map(twin, node.options))
            case Repeat():
                node.item = twin(node.item)
            case Rule():
                node.body = twin(node.body)
    return root
