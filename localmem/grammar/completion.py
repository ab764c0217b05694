"""Finishes a text that stopped part of the way through a tree."""

from dataclasses import dataclass

from localmem.grammar.ranges import includes
from localmem.grammar.shortest import ShortestTexts
from localmem.grammar.tree import Chars, Literal, Node, Repeat, Sequence, children


def shortest_completion(node: Node, prefix: str) -> str:
    """The shortest text that makes `prefix` a whole sentence of `node`."""
    parser = _Parser()
    stacks = parser.expand([parser.push(node, 0, None)])
    for index, char in enumerate(prefix):
        stacks = parser.read(stacks, char)
        if not stacks:
            raise ValueError(f"the grammar does not admit {char!r} at position {index}")
    shortest = ShortestTexts(node)
    return shortest.text(min((_remainder(stack) for stack in stacks), key=shortest.length))


@dataclass(slots=True, eq=False)
class _Frame:
    node: Node
    done: int  # characters of a literal, items of a sequence, or repetitions
    below: _Frame | None


class _Parser:
    """Keeps one stack for each parse, as llama.cpp does. None is the stack of a finished parse."""

    def __init__(self) -> None:
        self._frames: dict[tuple[int, int, _Frame | None], _Frame] = {}

    def push(self, node: Node, done: int, below: _Frame | None) -> _Frame | None:
        # A finished node leaves no frame, so a rule that ends in itself does not deepen the stack.
        match node:
            case Literal(text) if done == len(text):
                return below
            case Sequence(items) if done == len(items):
                return below
            case Repeat(_, _, most) if done == most:
                return below
            case Repeat(_, least, None):
                done = min(done, least)
        return self._frames.setdefault((id(node), done, below), _Frame(node, done, below))

    def expand(self, stacks: list[_Frame | None]) -> list[_Frame | None]:
        """The equivalent stacks that are finished or wait for a character."""
        ready, seen = [], set()
        stacks.reverse()
        while stacks:
            stack = stacks.pop()
            if stack in seen:
                continue
            seen.add(stack)
            if stack is None or isinstance(stack.node, Literal | Chars):
                ready.append(stack)
                continue
            node, done, below = stack.node, stack.done, stack.below
            if isinstance(node, Sequence):
                stacks.append(self.push(node.items[done], 0, self.push(node, done + 1, below)))
            elif isinstance(node, Repeat):
                stacks.append(self.push(node.item, 0, self.push(node, done + 1, below)))
                if done >= node.least:
                    stacks.append(below)
            else:
                stacks.extend(self.push(child, 0, below) for child in reversed(children(node)))
        return ready

    def read(self, stacks: list[_Frame | None], char: str) -> list[_Frame | None]:
        moved, point = [], ord(char)
        for stack in filter(None, stacks):
            node = stack.node
            if isinstance(node, Literal) and node.text[stack.done] == char:
                moved.append(self.push(node, stack.done + 1, stack.below))
            elif isinstance(node, Chars) and includes(node.ranges, point):
                moved.append(stack.below)
        return self.expand(moved)


def _remainder(stack: _Frame | None) -> list[Node]:
    nodes: list[Node] = []
    while stack is not None:
        match stack.node:
            case Literal(text):
                nodes.append(Literal(text[stack.done :]))
            case Sequence(items):
                nodes.extend(items[stack.done :])
            case Repeat(item, least, _):
                nodes.extend([item] * (least - stack.done))
            case node:
                nodes.append(node)
        stack = stack.below
    return nodes
