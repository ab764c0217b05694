"""Which nodes of a tree have a sentence at all, and the shortest sentence of each."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from localmem.grammar.tree import EMPTY, NEVER, Chars, Choice, Literal, Node, Repeat, Rule, Sequence, children


def prune(root: Node) -> Node:
    """Removes, in place, the branches that can never finish, such as an object that must contain itself."""
    nodes, parents = _walk(root)
    missing = {id(node): len(node.items) for node in nodes if type(node) is Sequence}
    finishing = [node for node in nodes if _needs_no_child(node)]
    alive = set(map(id, finishing))
    for node in finishing:
        for parent in parents[id(node)]:
            key = id(parent)
            missing[key] = missing.get(key, 1) - 1
            if missing[key] == 0 and key not in alive:
                alive.add(key)
                finishing.append(parent)
    for parent in (p for node in nodes if id(node) not in alive for p in parents[id(node)] if id(p) in alive):
        if isinstance(parent, Choice):
            parent.options = tuple([option for option in parent.options if id(option) in alive])
        elif isinstance(parent, Repeat):
            parent.item, parent.most = EMPTY, 0
    return root if id(root) in alive else NEVER


class ShortestTexts:
    """The shortest sentence of every node under a root, by Knuth's extension of Dijkstra's algorithm."""

    def __init__(self, root: Node) -> None:
        self._lengths: dict[int, int] = {}
        self._best: dict[int, Node] = {}
        nodes, parents = _walk(root)
        order = {id(node): index for index, node in enumerate(nodes)}
        missing = {id(node): len(self._parts(node)) for node in nodes if isinstance(node, Sequence)}
        heap = [(self._measure(node), order[id(node)]) for node in nodes if _needs_no_child(node)]
        heapq.heapify(heap)
        while heap:
            length, index = heapq.heappop(heap)
            node = nodes[index]
            self._lengths[id(node)] = length
            for parent in parents[id(node)]:
                key = id(parent)
                missing[key] = missing.get(key, 1) - 1
                if missing[key] == 0 and not _needs_no_child(parent):
                    self._best[key] = node
                    heapq.heappush(heap, (self._measure(parent), order[key]))

    def length(self, nodes: Iterable[Node]) -> int:
        return sum(len(node.text) if isinstance(node, Literal) else self._lengths[id(node)] for node in nodes)

    def text(self, nodes: list[Node]) -> str:
        pieces, waiting = [], nodes[::-1]
        while waiting:
            node = waiting.pop()
            if isinstance(node, Literal):
                pieces.append(node.text)
            elif isinstance(node, Chars):
                pieces.append(chr(node.ranges[0][0]))
            else:
                waiting.extend(reversed(self._parts(node)))
        return "".join(pieces)

    def _parts(self, node: Node) -> tuple[Node, ...]:
        if isinstance(node, Choice | Rule):
            return (self._best[id(node)],)
        return (node.item,) * node.least if isinstance(node, Repeat) else children(node)

    def _measure(self, node: Node) -> int:
        if isinstance(node, Repeat):
            return node.least and node.least * self.length([node.item])
        if isinstance(node, Literal):
            return len(node.text)
        return 1 if isinstance(node, Chars) else self.length(self._parts(node))


def _needs_no_child(node: Node) -> bool:
    if isinstance(node, Repeat):
        return node.least == 0
    return not isinstance(node, Choice) and not children(node)


def _walk(root: Node) -> tuple[list[Node], dict[int, list[Node]]]:
    """Every node under `root`, and the parents of each by its id."""
    nodes, parents = [root], defaultdict[int, list[Node]](list, {id(root): []})
    for node in nodes:
        for child in children(node):
            if id(child) not in parents:
                nodes.append(child)
            parents[id(child)].append(node)
    return nodes, parents
