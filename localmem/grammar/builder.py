"""Turns terms into trees, sharing what repeats and tying the knots of recursion."""

from collections import deque

from localmem.grammar.arrays import COMMA, array
from localmem.grammar.automaton import Automaton
from localmem.grammar.document import Subschema
from localmem.grammar.errors import SchemaError, Unenforced
from localmem.grammar.numbers import NUMBER, number, spellings
from localmem.grammar.objects import objects
from localmem.grammar.shapes import ANY, NOTHING, Arrays, Numbers, Objects, Shape, Strings, Term, Word
from localmem.grammar.shortest import prune
from localmem.grammar.solver import Solver
from localmem.grammar.strings import STRING, automaton_string, free_string, literals, matching, quoted
from localmem.grammar.tree import NEVER, Literal, Node, Rule, choice, optional, repeat, rule, sequence

# What an object may spend on admitting its keys in any order: 64 states is six keys.
_ROOT_STATES = 64
_NESTED_STATES = 16
_MOST_TERMS = 30_000
_MOST_ENTRIES = 300_000
# Automata cost time to build even when they fail to fit, so one schema gets this many states in all.
_MOST_STATES = 80_000
_STATES_OF_A_FAILURE = 8_000
# Deeper values wait their turn instead of deepening Python's stack.
_MOST_DEPTH = 16

COLON = Literal(": ")


def _listed(opening: str, item: Node, closing: str) -> Node:
    items = optional(sequence(item, repeat(sequence(COMMA, item), 0, None)))
    return sequence(Literal(opening), items, Literal(closing))


_VALUE = Rule("value")
_OBJECT = Rule("object", _listed("{", sequence(STRING, COLON, _VALUE), "}"))
_VALUE.body = choice(
    [_OBJECT, _listed("[", _VALUE, "]"), STRING, NUMBER, literals(["true", "false", "null"])]
)


class Builder:
    def __init__(self, solver: Solver, *, closed: bool, draft: int) -> None:
        self.solver = solver
        self.unenforced: set[Unenforced] = set()
        self._closed = closed
        self._draft = draft
        self._values: dict[Term, Node] = {ANY: _VALUE, NOTHING: NEVER}
        self._unions: dict[tuple[Shape, ...], Node] = {}
        self._entries: dict[tuple[str | Node, Node], Node] = {}
        self._unfinished: set[Node] = set()
        self._postponed: deque[tuple[Rule, Term]] = deque()
        self._may_have_dead_ends = False
        self._entries_asked = 0
        self._charged: dict[object, int] = {}
        self._states = 0

    def root(self, term: Term) -> Node:
        if self._closed:
            shapes = [
                shape.closed(root=True) for shape in self.solver.shapes(term) if isinstance(shape, Objects)
            ]
            self.unenforced.update(keyword for shape in shapes for keyword in shape.loose)
            node = objects([s for s in shapes if not self.solver.is_impossible(s)], self, _ROOT_STATES)
        else:
            node = self.value(term)
        while self._postponed:
            waiting, term = self._postponed.popleft()
            waiting.body = self.union(self.solver.shapes(term))
        return prune(node) if self._may_have_dead_ends else node

    def value(self, term: Term) -> Node:
        if term in self._values:
            self._may_have_dead_ends |= self._values[term] in self._unfinished
            return self._values[term]
        if len(self._values) > _MOST_TERMS:
            raise SchemaError(f"it describes over {_MOST_TERMS:,} kinds of value. Split it.")
        self._values[term] = knot = Rule(_name(term))
        if len(self._unfinished) >= _MOST_DEPTH:
            self._may_have_dead_ends = True
            self._postponed.append((knot, term))
            return knot
        self._unfinished.add(knot)
        knot.body = body = self.union(self.solver.shapes(term), knot.name)
        self._unfinished.remove(knot)
        self._values[term] = body
        return body

    def entry(self, key: str | Term, term: Term) -> Node:
        self._entries_asked += 1
        if self._entries_asked > _MOST_ENTRIES:
            raise SchemaError(f"its alternatives have over {_MOST_ENTRIES:,} properties in all. Split it.")
        value = self.value(term)
        if value is NEVER:
            return NEVER
        label = key if isinstance(key, str) else self.value(key)
        if (label, value) not in self._entries:
            if isinstance(label, str):
                text = quoted(label)
                node = rule(f"{label}-entry", sequence(Literal(text), COLON, value)) if text else NEVER
            else:
                node = rule("other-entry", sequence(label, COLON, value))
            self._entries[label, value] = node
        return self._entries[label, value]

    def union(self, shapes: list[Shape], name: str = "value") -> Node:
        records = [shape for shape in shapes if isinstance(shape, Objects)]
        others = tuple([shape for shape in shapes if not isinstance(shape, Objects)])
        for shape in shapes:
            self.unenforced.update(shape.loose)
        if others not in self._unions:
            self._unions[others] = rule(name, self._others(others))
        if not records:
            return self._unions[others]
        if self._closed:
            records = [shape.closed(root=False) for shape in records]
        node = _OBJECT if Objects() in records else objects(records, self, self._order_states())
        return rule(name, choice([node, self._unions[others]]))

    def _order_states(self) -> int:
        # Inside arguments one order is enough, and every byte that the grammar forces is drafted for free.
        if self._closed:
            return 0
        return _ROOT_STATES if not self._entries_asked and len(self._unfinished) == 1 else _NESTED_STATES

    def _others(self, shapes: tuple[Shape, ...]) -> Node:
        texts: list[str] = []
        nodes: list[Node] = []
        for shape in dict.fromkeys(shapes):
            if isinstance(shape, Word):
                texts.append(shape.text)
            elif isinstance(shape, Strings) and shape.only is not None:
                texts += filter(None, map(quoted, shape.only))
            elif isinstance(shape, Strings):
                nodes.append(self._string(shape))
            elif isinstance(shape, Arrays):
                nodes.append(array(shape, self))
            elif isinstance(shape, Numbers):
                # A function wants 1 for an integer, and draft 4 holds that 1.0 is not one.
                point_zero = not self._closed and not (shape.integer and self._draft == 4)
                if shape.low == shape.high:
                    texts += spellings(shape.low[0], shape.integer, point_zero=point_zero)
                else:
                    nodes.append(self._number(shape, point_zero))
        return choice([*nodes, literals(texts)])

    def _number(self, shape: Numbers, point_zero: bool) -> Node:
        node = None
        key = (shape.low, shape.high, *(multiple.of for multiple in shape.multiples))
        if not shape.multiples or self._affords(key):
            node = number(shape, point_zero=point_zero)
            # About one state for each remainder at each digit.
            self._charge(key, min(sum(40 * m.of.numerator for m in shape.multiples), _STATES_OF_A_FAILURE))
        if node is None:
            self.unenforced.update(multiple.origin for multiple in shape.multiples)
            return self._number(shape._replace(multiples=()), point_zero)
        return node

    def _string(self, shape: Strings) -> Node:
        if not shape.matches:
            return free_string(shape.least, shape.most, shape.excluded)
        automaton = self._automaton(shape)
        if automaton is None:
            # Give up one pattern at a time, first any that has no automaton even alone.
            alone = [m for m in shape.matches if self._automaton(Strings(matches=(m,))) is None]
            dropped = (alone or shape.matches)[-1]
            self.unenforced.add(dropped.origin)
            return self._string(shape._replace(matches=tuple([m for m in shape.matches if m is not dropped])))
        for least, most in dict.fromkeys([(shape.least, shape.most), (shape.least, None), (0, None)]):
            if self._affords((automaton, least, most)):
                node, states = automaton_string(automaton, least, most)
                self._charge((automaton, least, most), states)
                if node is not None:
                    return node
            self.unenforced.update(k for k in shape.counted_by if most is None or k.keyword != "minLength")
        self.unenforced.update(match.origin for match in shape.matches)
        return self._string(shape._replace(matches=()))

    def _automaton(self, shape: Strings) -> Automaton | None:
        key = (tuple([(match.pattern, match.wanted) for match in shape.matches]), shape.excluded)
        if not self._affords(key):
            return None
        automaton = matching(*key)
        self._charge(key, len(automaton.edges) if automaton else _STATES_OF_A_FAILURE)
        return automaton

    def _affords(self, key: object) -> bool:
        return key in self._charged or self._states < _MOST_STATES

    def _charge(self, key: object, states: int) -> None:
        self._states += states - self._charged.get(key, 0)
        self._charged[key] = states


def _name(term: Term) -> str:
    return next((str(atom.path[-1]) for atom in term if isinstance(atom, Subschema) and atom.path), "value")
