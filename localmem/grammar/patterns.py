"""A schema's regular expression, as a test of one text and as an automaton."""

import re
from contextlib import suppress
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any

from localmem.grammar.automaton import Automaton, TooLarge
from localmem.grammar.ecma import to_python
from localmem.grammar.matcher import BOUNDARY, END, NOT_BOUNDARY, START, Lookaround, Matcher
from localmem.grammar.ranges import LAST, Ranges, inverted, merged
from localmem.grammar.tree import Chars, Choice, Node, Repeat, Rule, Sequence, children

# The standard library's parser, which has no public name and no type stubs.
_parser = import_module("re._parser")

_ANYTHING = Repeat(Chars(((0, LAST),)), 0, None)
_ANCHORS = {
    "AT_BEGINNING_STRING": START,
    "AT_END_STRING": END,
    "AT_BOUNDARY": BOUNDARY,
    "AT_NON_BOUNDARY": NOT_BOUNDARY,
}
_MOST_CHARACTERS = 20_000
_MOST_RESPELLED = 150_000
_MOST_UNROLLED = 100_000
_BACKTRACKING_SECONDS = 0.25


class Pattern:
    """Raises re.PatternError for a pattern that is invalid or too large."""

    def __init__(self, source: str) -> None:
        if len(source) > _MOST_CHARACTERS:
            raise re.PatternError(f"it is longer than {_MOST_CHARACTERS:,} characters")
        self._regular = True
        try:
            self._python = to_python(source)
            if len(self._python) > _MOST_RESPELLED:
                raise re.PatternError("its character classes are too large")
            parsed = _parser.parse(self._python)
            self._any_case = bool(parsed.state.flags & re.IGNORECASE)
            self._regular &= source.isascii() or not self._any_case
            self._tree = self._sequence(parsed, behind=False)
            if _unrolled(self._tree) > _MOST_UNROLLED:
                raise re.PatternError(f"it repeats more than {_MOST_UNROLLED:,} times")
        except (OverflowError, RecursionError, ValueError) as error:
            raise re.PatternError(str(error)) from None

    def search(self, text: str) -> bool:
        """Whether the pattern occurs in `text`. Raises TimeoutError rather than backtrack for long."""
        if self._matcher:
            with suppress(TooLarge):
                return self._matcher.matches(text)
        import regex

        return regex.search(self._python, text, regex.ASCII, timeout=_BACKTRACKING_SECONDS) is not None

    @cached_property
    def automaton(self) -> Automaton | None:
        """None when the pattern has a backreference, or its automaton is past the budget."""
        with suppress(TooLarge):
            return self._matcher.automaton() if self._matcher else None
        return None

    @cached_property
    def _matcher(self) -> Matcher | None:
        with suppress(TooLarge):
            return Matcher(Sequence((_ANYTHING, self._tree))) if self._regular else None
        return None

    def _sequence(self, parsed: Any, behind: bool) -> Node:
        return Sequence(tuple([self._node(str(kind), value, behind) for kind, value in parsed]))

    def _node(self, kind: str, value: Any, behind: bool) -> Node:
        match kind:
            case "LITERAL":
                return Chars(self._cases([(value, value)]))
            case "NOT_LITERAL":
                return Chars(inverted(self._cases([(value, value)])))
            case "IN":
                spans = [
                    span if str(op) == "RANGE" else (span, span) for op, span in value if span is not None
                ]
                return Chars(inverted(self._cases(spans)) if value[0][1] is None else self._cases(spans))
            case "BRANCH":
                return Choice(tuple([self._sequence(branch, behind) for branch in value[1]]))
            case "SUBPATTERN":
                _, flags_on, flags_off, body = value
                self._regular &= not flags_on and not flags_off
                return self._sequence(body, behind)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = value
                self._regular &= kind != "POSSESSIVE_REPEAT"
                return Repeat(
                    self._sequence(body, behind), least, None if most is _parser.MAXREPEAT else most
                )
            case "AT":
                self._regular &= not behind or _ANCHORS[str(value)] is START
                return _ANCHORS[str(value)]
            case "ASSERT" | "ASSERT_NOT":
                self._regular &= not behind
                ahead = value[0] > 0
                body = self._sequence(value[1], not ahead)
                body = body if ahead else Sequence((_ANYTHING, body, END))
                return Lookaround(body, ahead=ahead, wanted=kind == "ASSERT")
            case "FAILURE":
                return Choice(())
        self._regular = False
        return Rule(kind, self._sequence(value, behind) if kind == "ATOMIC_GROUP" else None)

    def _cases(self, spans: list[tuple[int, int]]) -> Ranges:
        if self._any_case:
            letters = [p for p in range(128) if chr(p).isalpha() and any(a <= p <= b for a, b in spans)]
            spans = spans + [(point ^ 32, point ^ 32) for point in letters]
        return merged(spans)


@lru_cache(maxsize=512)
def pattern_of(source: str) -> Pattern:
    return Pattern(source)


def _unrolled(node: Node) -> int:
    """The size of a pattern once its least repetitions are written out, as the `regex` package does."""
    size = sum([_unrolled(child) for child in children(node)]) or 1
    return size * max(node.least, 1) if isinstance(node, Repeat) else size
