"""Runs a tree with anchors and lookarounds over text, all alternatives at once, so it never backtracks."""

from localmem.grammar.automaton import Automaton, TooLarge, crawl, partition
from localmem.grammar.ranges import Ranges, includes
from localmem.grammar.tree import Chars, Choice, Literal, Node, Repeat, Rule, Sequence

WORD: Ranges = ((0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A))

_MOST_INSTRUCTIONS = 20_000
_MOST_WORK = 400_000

START, END = Rule("start"), Rule("end")
BOUNDARY, NOT_BOUNDARY = Rule("boundary"), Rule("not-boundary")


class Lookaround(Rule):
    __slots__ = ("ahead", "wanted")

    def __init__(self, body: Node, *, ahead: bool, wanted: bool) -> None:
        super().__init__("lookaround", body)
        self.ahead = ahead
        self.wanted = wanted


# A thread is an instruction and the lookaheads it still waits on, each with the outcome it needs.
_Threads = frozenset[tuple[int, "_Pending"]]
_Pending = frozenset[tuple[bool, _Threads]]
# What came before: None at the start, else whether it was a word character; then each lookbehind's threads.
_Past = tuple[bool | None, tuple[_Threads, ...]]
_State = tuple[_Threads, _Past]

_DONE = 0
_AT_END = -1
_NONE_PENDING: _Pending = frozenset()
_MATCHED: _Threads = frozenset({(_DONE, _NONE_PENDING)})


class Matcher:
    """Matches `node` against the beginning of a text. A lookbehind's body must cover all that came before."""

    def __init__(self, node: Node) -> None:
        self._program: list[tuple[Chars | Rule | None, list[int]]] = [(None, [])]
        self._labels: set[Ranges] = set()
        self._bodies: dict[Lookaround, _Threads] = {}
        self._behind: list[Lookaround] = []
        self._sees_words = False
        self._added = 0
        threads = self._threads(node)
        self._start: _State = (threads, (None, tuple(self._bodies[look] for look in self._behind)))

    def matches(self, text: str) -> bool:
        run, state = _Run(self), self._start
        for char in text:
            following = run.follow(state, ord(char))
            if following is None:
                return False
            state = following
        return run.accepts(state)

    def automaton(self) -> Automaton:
        run = _Run(self, _MOST_WORK)
        return crawl(partition(self._labels), self._start, run.follow, run.accepts)

    def _threads(self, node: Node) -> _Threads:
        return frozenset({(self._add(node, _DONE), _NONE_PENDING)})

    def _add(self, node: Node, then: int) -> int:
        """Adds the instructions that match `node` and go on to `then`; returns the first."""
        self._added += 1
        if self._added > _MOST_INSTRUCTIONS:
            raise TooLarge
        match node:
            case Literal(text):
                return self._add(Sequence(tuple(Chars(((ord(c), ord(c)),)) for c in text)), then)
            case Sequence(items):
                for item in reversed(items):
                    then = self._add(item, then)
                return then
            case Choice(options):
                return self._emit(None, [self._add(option, then) for option in options])
            case Repeat():
                return self._add_repeat(node, then)
            case Chars(ranges):
                self._labels.add(ranges)
            case Lookaround() if node not in self._bodies:
                self._bodies[node] = self._threads(node.body)
                self._behind += [] if node.ahead else [node]
            case _ if node in (BOUNDARY, NOT_BOUNDARY):
                self._labels.add(WORD)
                self._sees_words = True
        return self._emit(node, [then])

    def _add_repeat(self, node: Repeat, then: int) -> int:
        first = then
        if node.most is None:
            first = self._emit(None, [then])
            self._program[first][1].append(self._add(node.item, first))
        for _ in range((node.most or 0) - node.least):
            first = self._emit(None, [then, self._add(node.item, first)])
        for _ in range(node.least):
            first = self._add(node.item, first)
        return first

    def _emit(self, test: Chars | Rule | None, targets: list[int]) -> int:
        self._program.append((test, targets))
        return len(self._program) - 1


class _Run:
    def __init__(self, matcher: Matcher, budget: int = 10 * _MOST_WORK) -> None:
        self._matcher = matcher
        self._budget = budget
        self._known: dict[tuple[_Threads, _Past, int], _Threads] = {}

    def follow(self, state: _State, point: int) -> _State | None:
        threads, (previous, behind) = state
        threads = self._advance(threads, (previous, behind), point)
        if threads == _MATCHED:
            return threads, (False, ())
        behind = tuple(self._advance(one, (previous, ()), point) for one in behind)
        return (threads, (self._matcher._sees_words and includes(WORD, point), behind)) if threads else None

    def accepts(self, state: _State) -> bool:
        return bool(self._advance(*state, _AT_END))

    def _advance(self, threads: _Threads, past: _Past, point: int) -> _Threads:
        key = (threads, past, point)
        if key not in self._known:
            self._known[key] = self._step(threads, past, point)
        return self._known[key]

    def _step(self, threads: _Threads, past: _Past, point: int) -> _Threads:
        waiting, seen, moved = [], set(), set()
        for index, pending in threads:
            settled = self._settle(pending, past, point)
            if settled is not None:
                waiting.append((index, settled))
        while waiting:
            index, pending = thread = waiting.pop()
            if thread in seen:
                continue
            seen.add(thread)
            test, targets = self._matcher._program[index]
            if index == _DONE:
                if not pending:
                    return _MATCHED
                moved.add(thread)
            elif isinstance(test, Chars):
                if includes(test.ranges, point):
                    moved.add((targets[0], pending))
            elif isinstance(test, Lookaround) and test.ahead:
                settled = self._settle(frozenset({(test.wanted, self._matcher._bodies[test])}), past, point)
                if settled is not None:
                    waiting.append((targets[0], pending | settled))
            elif test is None or self._holds(test, past, point):
                waiting.extend([(target, pending) for target in targets])
        self._budget -= len(seen) + 1
        if self._budget < 0:
            raise TooLarge
        return frozenset(moved)

    def _settle(self, pending: _Pending, past: _Past, point: int) -> _Pending | None:
        """The lookaheads still open after this character, or None when one has gone the wrong way."""
        self._budget -= len(pending)
        still_open = []
        for wanted, threads in pending:
            threads = self._advance(threads, past, point)
            if threads and threads != _MATCHED:
                still_open.append((wanted, threads))
            elif bool(threads) != wanted:
                return None
        return frozenset(still_open)

    def _holds(self, test: Rule, past: _Past, point: int) -> bool:
        previous, behind = past
        if isinstance(test, Lookaround):
            return self.accepts((behind[self._matcher._behind.index(test)], (previous, ()))) == test.wanted
        if test is START or test is END:
            return previous is None if test is START else point == _AT_END
        return (bool(previous) != includes(WORD, point)) == (test is BOUNDARY)
