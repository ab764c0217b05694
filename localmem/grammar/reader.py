"""What the keywords of one schema mean, as shapes."""

import math
from collections.abc import Iterator
from typing import Any

from localmem.grammar.automaton import TooLarge
from localmem.grammar.document import Document, Subschema
from localmem.grammar.errors import Unenforced
from localmem.grammar.formats import format_pattern
from localmem.grammar.keywords import REFERENCES, TYPES
from localmem.grammar.patterns import pattern_of
from localmem.grammar.rivals import rivals
from localmem.grammar.shapes import (
    ANY,
    NOTHING,
    Arrays,
    Contains,
    Entries,
    Given,
    Match,
    Multiple,
    Numbers,
    Objects,
    Shape,
    Strings,
    Term,
    Word,
    both,
    constant,
    decimal_value,
    negated,
)
from localmem.grammar.solver import Solver, loosened

# Those that only narrow come first, so that those that branch see as much as there is to see.
_COMBINING = (
    "const",
    "enum",
    *sorted(REFERENCES),
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "not",
)
_STRINGS: Term = (Given([Strings()]),)


def solver_for(document: Document) -> Solver:
    return Solver(lambda subschema, solver: _Reader(subschema, solver, document).shapes())


class _Reader:
    def __init__(self, subschema: Subschema, solver: Solver, document: Document) -> None:
        self._keywords = subschema.keywords
        self._origin = subschema.origin
        self._solver = solver
        self._document = document

    def shapes(self) -> list[Shape]:
        shapes = list(self._typed())
        for keyword in _COMBINING:
            if keyword in self._keywords:
                try:
                    shapes = self._combine(shapes, keyword, self._keywords[keyword])
                except TooLarge:
                    shapes = loosened(shapes, (self._origin(keyword),))
        return [self._unevaluated(shape) for shape in shapes] if self._document.has_unevaluated else shapes

    def _typed(self) -> Iterator[Shape]:
        named = self._keywords.get("type", TYPES)
        types = [named] if isinstance(named, str) else named
        if "object" in types:
            yield self._objects()
        if "array" in types:
            yield self._arrays()
        if "string" in types:
            yield self._strings()
        if "number" in types or "integer" in types:
            yield from self._solver.intersect([Numbers(integer="number" not in types)], [self._numbers()])
        if "boolean" in types:
            yield from (Word("true"), Word("false"))
        if "null" in types:
            yield Word("null")

    def _counts(self, noun: str, least: int = 0) -> tuple[int, int | None]:
        most = self._keywords.get("max" + noun)
        return int(self._keywords.get("min" + noun, least)), None if most is None else int(most)

    def _origins(self, *keywords: str) -> tuple[Unenforced, ...]:
        return tuple([self._origin(keyword) for keyword in keywords if keyword in self._keywords])

    def _numbers(self) -> Numbers:
        get = self._keywords.get
        low = max(
            (get("minimum", -math.inf), 0),
            (get("exclusiveMinimum", -math.inf), "exclusiveMinimum" in self._keywords),
        )
        high = min(
            (get("maximum", math.inf), 0),
            (get("exclusiveMaximum", math.inf), -("exclusiveMaximum" in self._keywords)),
        )
        multiples = [
            Multiple(decimal_value(get("multipleOf", 1)), True, o) for o in self._origins("multipleOf")
        ]
        return Numbers(low, high, multiples=tuple(multiples))

    def _strings(self) -> Strings:
        matches = [Match(pattern_of(self._keywords["pattern"]), True, o) for o in self._origins("pattern")]
        name = self._keywords.get("format", "")
        if pattern := format_pattern(name):
            matches.append(Match(pattern, True, self._origin("format")))
        return Strings(
            *self._counts("Length"),
            matches=tuple(matches),
            counted_by=self._origins("minLength", "maxLength"),
            loose=self._origins("format") if name == "regex" else (),
        )

    def _arrays(self) -> Arrays:
        get = self._keywords.get
        prefix, rest = get("prefixItems", []), get("items")
        if isinstance(rest, list):
            prefix, rest = rest, get("additionalItems")
        contains = [
            Contains(0, get("contains", ANY), *self._counts("Contains", 1), o)
            for o in self._origins("contains")
        ]
        return Arrays(
            tuple(prefix),
            rest or ANY,
            *self._counts("Items"),
            contains=tuple(contains),
            unique=self._origins("uniqueItems") if get("uniqueItems") else (),
            evaluated=len(prefix) if rest is None else math.inf,
            evaluated_terms=tuple([count.term for count in contains]),
        )

    def _objects(self) -> Objects:
        get = self._keywords.get
        each, patterns = [], []
        for source, term in get("patternProperties", {}).items():
            patterns.append(Match(pattern_of(source), True, self._origin("patternProperties")))
            if term:
                each.append(Entries((Given([Strings(matches=(patterns[-1],))]),), term, patterns[-1].origin))
        for origin in self._origins("propertyNames"):
            each.append(Entries(both(_STRINGS, negated(get("propertyNames", ANY), origin)), NOTHING, origin))
        shape = Objects(
            get("properties", {}),
            dict.fromkeys(get("required", ())),
            tuple(each),
            (),
            *self._counts("Properties"),
            counted_by=self._origins("minProperties", "maxProperties"),
            declared=dict.fromkeys(get("properties", ())),
            demanded=frozenset(get("required", ())),
            declared_patterns=tuple(patterns),
        )
        for origin in self._origins("additionalProperties"):
            shape = shape.with_other_keys(get("additionalProperties", ANY), origin)
        return shape

    def _combine(self, shapes: list[Shape], keyword: str, value: Any) -> list[Shape]:
        origin = self._origin(keyword)
        match keyword:
            case "const" | "enum":
                return self._solver.intersect(shapes, _constants(value if keyword == "enum" else [value]))
            case "allOf":
                for term in value:
                    try:
                        shapes = self._within(shapes, term)
                    except TooLarge:
                        shapes = loosened(shapes, (origin,))
                return shapes
            case "anyOf":
                return self._any_of(shapes, value)
            case "oneOf":
                return self._one_of(shapes, value, origin)
            case "not":
                return self._outside(shapes, value, origin)
            case "if":
                then, otherwise = self._keywords.get("then", ANY), self._keywords.get("else", ANY)
                passed = self._within(self._within(shapes, value), then)
                return passed + self._within(self._outside(shapes, value, origin), otherwise)
            case "dependencies" | "dependentRequired" | "dependentSchemas":
                for name, needs in value.items():
                    shapes = self._dependent(shapes, name, needs)
                return shapes
        return self._within(shapes, value)

    def _within(self, shapes: list[Shape], term: Term) -> list[Shape]:
        return self._solver.intersect(shapes, self._solver.shapes(term))

    def _outside(self, shapes: list[Shape], term: Term, origin: Unenforced) -> list[Shape]:
        return self._solver.subtract(shapes, self._solver.shapes(term), origin)

    def _any_of(self, shapes: list[Shape], branches: list[Term]) -> list[Shape]:
        union: list[Shape] = []
        for term in branches:
            found = self._solver.shapes(term)
            # A value that passes several branches counts as evaluated by all of them.
            if self._document.has_unevaluated:
                found = found + self._solver.intersect(
                    [s for s in union if isinstance(s, Objects | Arrays)], found
                )
            union += found
            if self._document.has_unevaluated and len(union) > 1024:
                raise TooLarge
        return self._solver.intersect(shapes, _distinct(union))

    def _one_of(self, shapes: list[Shape], branches: list[Term], origin: Unenforced) -> list[Shape]:
        result = []
        found = [self._solver.shapes(term) for term in branches]
        for branch, others in zip(found, rivals(found, self._solver), strict=True):
            own = self._solver.intersect(shapes, branch)
            try:
                result += self._solver.subtract(own, others, origin)
            except TooLarge:
                result += loosened(own, (origin,))
        return result

    def _dependent(self, shapes: list[Shape], name: str, needs: Term | list[str]) -> list[Shape]:
        present: list[Shape] = [Objects(required={name: None})]
        if isinstance(needs, list):
            present = [Objects(required=dict.fromkeys([name, *needs]), demanded=frozenset(needs))]
        else:
            present = self._within(present, needs)
        objects = self._solver.intersect(shapes, [Objects({name: NOTHING}), *present])
        if len(objects) > 256:
            raise TooLarge
        return objects + [shape for shape in shapes if not isinstance(shape, Objects)]

    def _unevaluated(self, shape: Shape) -> Shape:
        if isinstance(shape, Objects) and "unevaluatedProperties" in self._keywords:
            return shape.with_other_keys(
                self._keywords["unevaluatedProperties"], self._origin("unevaluatedProperties")
            )
        if (
            not isinstance(shape, Arrays)
            or "unevaluatedItems" not in self._keywords
            or shape.evaluated == math.inf
        ):
            return shape
        origin = self._origin("unevaluatedItems")
        refused = negated(self._keywords["unevaluatedItems"], origin)
        for term in shape.evaluated_terms:
            refused = both(refused, negated(term, origin))
        allowed = negated(refused, origin)
        prefix = [term if i < shape.evaluated else both(term, allowed) for i, term in enumerate(shape.prefix)]
        return shape._replace(prefix=tuple(prefix), rest=both(shape.rest, allowed), evaluated=math.inf)


def _constants(values: list[Any]) -> list[Shape]:
    texts = tuple(dict.fromkeys(value for value in values if isinstance(value, str)))
    others = [constant(value) for value in values if not isinstance(value, str)]
    return [Strings(only=texts), *others] if texts else others


def _distinct(shapes: list[Shape]) -> list[Shape]:
    """Without repeats, which nested unions would otherwise double at each level."""
    return list({id(shape) if isinstance(shape, Objects) else shape: shape for shape in shapes}.values())
