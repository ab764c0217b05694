"""Prints a tree as GBNF, within the limits of llama.cpp's parser."""

import re
from collections import Counter, deque
from functools import lru_cache

from localmem.grammar.ranges import Ranges
from localmem.grammar.tree import Chars, Choice, Literal, Node, Repeat, Rule, Sequence

# llama.cpp makes one rule for each optional repetition, and past 2,000 silently drops the bound.
# Longer repeats are counted in blocks of this many.
_BLOCK = 128
_MOST_CHAINED_BLOCKS = 512
# llama.cpp refuses parentheses nested past 256; Python's own stack is the tighter limit.
_MOST_NESTING = 48

_UNPRINTABLE = [*range(0x20), *range(0x7F, 0xA1), 0x2028, 0x2029, 0xFEFF]
_ESCAPES = {point: f"\\x{point:02X}" if point < 0x100 else f"\\u{point:04X}" for point in _UNPRINTABLE}
_ESCAPES |= {ord('"'): '\\"', ord("\\"): "\\\\", ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t"}


def to_gbnf(node: Node) -> str:
    """The grammar whose start rule, `root`, matches what `node` matches."""
    return _Printer().grammar(node)


class _Printer:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._names: dict[Rule, str] = {}
        self._uses = Counter({"root": 1})
        self._waiting: deque[tuple[str, Node]] = deque()
        self._helpers: dict[str, str] = {}
        self._block_chains: dict[str, list[str]] = {}

    def grammar(self, node: Node) -> str:
        if isinstance(node, Rule):
            self._names[node] = "root"
            node = node.body
        self._waiting.append(("root", node))
        rules = []
        while self._waiting:
            name, body = self._waiting.popleft()
            rules.append(f"{name} ::= {self._alternatives(body, 0)}\n")
        return "".join(rules + self._lines)

    def _alternatives(self, node: Node, depth: int) -> str:
        if type(node) is Choice and node.options:
            return " | ".join([self._items(option, depth) for option in node.options])
        return self._items(node, depth)

    def _items(self, node: Node, depth: int) -> str:
        if type(node) is Rule:
            return self._names.get(node) or self._name(node)
        if type(node) is Literal:
            return f'"{node.text.translate(_ESCAPES)}"'
        if depth > _MOST_NESTING:
            return self._name(Rule("nested", node))
        if type(node) is Sequence:
            return " ".join([self._items(item, depth + 1) for item in node.items]) or '""'
        if type(node) is Repeat:
            return self._repeat(self._atom(node.item, depth + 1), node.least, node.most)
        if type(node) is Chars and node.ranges:
            return _char_class(node.ranges)
        if type(node) is Choice and node.options:
            return f"({self._alternatives(node, depth + 1)})"
        raise ValueError("a grammar cannot hold an empty choice, an empty class or a rule with no body")

    def _atom(self, node: Node, depth: int) -> str:
        # Never a group: llama.cpp multiplies the rules inside one by the count, and refuses past 2,000.
        if isinstance(node, Rule | Literal | Chars):
            return self._items(node, depth)
        return self._helper("item", self._alternatives(node, depth))

    def _repeat(self, atom: str, least: int, most: int | None) -> str:
        if most is None:
            return f"{atom}+" if least == 1 else f"{self._exactly(atom, least)} {atom}*".lstrip()
        return f"{self._exactly(atom, least)} {self._up_to(atom, most - least)}".strip() or '""'

    def _exactly(self, atom: str, count: int) -> str:
        if count <= _BLOCK:
            return "" if count == 0 else atom if count == 1 else f"{atom}{{{count}}}"
        blocks, rest = divmod(count, _BLOCK)
        return f"{self._exactly(self._block(atom), blocks)} {self._exactly(atom, rest)}".rstrip()

    def _up_to(self, atom: str, count: int) -> str:
        """Each length has one parse: the run ends inside this block, or fills it and goes on."""
        if count <= 1:
            return f"{atom}?" if count else ""
        if count <= _BLOCK:
            return self._helper("up-to", f"{atom}{{0,{count}}}")
        blocks, rest = divmod(count, _BLOCK)
        if rest:
            full = f"{self._exactly(atom, rest)} {self._up_to(atom, count - rest)}"
            return self._helper("up-to", f"{full} | {self._repeat(atom, 0, rest - 1)}")
        block, partial = self._block(atom), self._up_to(atom, _BLOCK - 1)
        if blocks > _MOST_CHAINED_BLOCKS:
            fewer = self._up_to(block, blocks - 1)
            return self._helper("up-to", f"{self._exactly(block, blocks)} | {fewer} {partial}")
        chain = self._block_chains.setdefault(atom, ['""'])
        while len(chain) <= blocks:
            chain.append(self._helper("blocks", f"{block} {chain[-1]} | {partial}"))
        return chain[blocks]

    def _block(self, atom: str) -> str:
        return self._helper("block", f"{atom}{{{_BLOCK}}}")

    def _helper(self, hint: str, body: str) -> str:
        if body not in self._helpers:
            self._helpers[body] = name = self._unique(hint)
            self._lines.append(f"{name} ::= {body}\n")
        return self._helpers[body]

    def _name(self, rule: Rule) -> str:
        self._names[rule] = name = self._unique(rule.name)
        self._waiting.append((name, rule.body))
        return name

    def _unique(self, hint: str) -> str:
        stem = _stem(hint)
        self._uses[stem] = uses = self._uses.get(stem, 0) + 1
        return stem if uses == 1 else f"{stem}-{uses}"


@lru_cache(maxsize=1024)
def _stem(hint: str) -> str:
    """A valid name with no number at its end, so that a numbered one cannot collide with it."""
    return re.sub("[^A-Za-z0-9]+", "-", hint[:40]).lstrip("-").rstrip("-0123456789") or "rule"


@lru_cache(maxsize=1024)
def _char_class(ranges: Ranges) -> str:
    # Never negated: llama.cpp's negated classes admit surrogates.
    spans = (_char(low) if low == high else f"{_char(low)}-{_char(high)}" for low, high in ranges)
    return f"[{''.join(spans)}]"


def _char(point: int) -> str:
    if 0x20 <= point < 0x7F and chr(point) not in '\\[]^-"':
        return chr(point)
    return f"\\x{point:02X}" if point < 0x100 else f"\\u{point:04X}" if point < 0x10000 else f"\\U{point:08X}"
