"""A schema as given: copied, checked, and with its references resolved."""

import json
import re
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import referencing.jsonschema
from jsonschema_specifications import REGISTRY as METASCHEMAS  # type: ignore[import-untyped]
from referencing.exceptions import Unresolvable

from localmem.grammar.errors import SchemaError, Unenforced, pointer_to
from localmem.grammar.keywords import FORMS, ONE_SCHEMA, REFERENCES, SCHEMA_LISTS, SCHEMA_MAPS, keywords_of
from localmem.grammar.patterns import pattern_of
from localmem.grammar.shapes import ANY, NOTHING, Atom, Term

if TYPE_CHECKING:
    from referencing._core import Resolver

MOST_DEPTH = 128
MOST_VALUES = 200_000
MOST_CHARACTERS = 5_000_000
_LARGEST_NUMBER = 10**309

_DRAFTS = {"draft-04": 4, "draft-06": 6, "draft-07": 7, "2019-09": 2019, "2020-12": 2020}
_SPECIFICATIONS = {
    4: referencing.jsonschema.DRAFT4,
    6: referencing.jsonschema.DRAFT6,
    7: referencing.jsonschema.DRAFT7,
    2019: referencing.jsonschema.DRAFT201909,
    2020: referencing.jsonschema.DRAFT202012,
}

Path = tuple[str | int, ...]


@dataclass(eq=False, slots=True)
class Subschema(Atom):
    """`keywords` holds those that the draft knows, with a term in place of each schema and reference."""

    path: Path
    keywords: dict[str, Any] = field(default_factory=dict)

    def origin(self, keyword: str) -> Unenforced:
        return Unenforced(keyword, pointer_to((*self.path, keyword)))


class Document:
    """A schema with no `$schema` is read as draft 2020-12, with older keywords and `nullable` too."""

    def __init__(self, schema: Any) -> None:
        self._paths: dict[int, Path] = {}
        self._values = self._characters = 0
        self._keys: set[str] = set()
        self._has_tuples = False
        self.contents = self._copy(schema, ())
        if not isinstance(schema, dict | bool):
            raise SchemaError(f"it must be an object, true or false, not {_shown(self.contents)}.")
        named = str(schema.get("$schema")) if isinstance(schema, dict) else ""
        if "draft-03" in named:
            raise SchemaError("draft 3 is not supported. Use draft 4 or later.", "/$schema")
        declared = next((draft for name, draft in _DRAFTS.items() if name in named), None)
        self._lenient = declared is None
        self.draft = declared or (2019 if self._has_tuples else 2020)
        self.keywords = keywords_of(declared) if declared else frozenset(FORMS)
        self.has_unevaluated = bool(
            self._keys & self.keywords & {"unevaluatedItems", "unevaluatedProperties"}
        )
        self._dynamic = bool(self._keys & {"$dynamicRef", "$recursiveRef"})
        self._specification = _SPECIFICATIONS[self.draft]
        self._terms: dict[tuple[int, tuple[str, ...]], Term] = {}
        self._unread: deque[tuple[Subschema, dict[str, Any], Resolver[Any]]] = deque()
        self._check_identifier(self.contents)
        resolver = METASCHEMAS.resolver_with_root(self._specification.create_resource(self.contents))
        self.root = self._term(self.contents, resolver, ())
        while self._unread:
            self._read(*self._unread.popleft())

    def _copy(self, value: Any, path: Path) -> Any:
        self._values += 1
        if isinstance(value, str):
            self._characters += len(value)
        if self._values > MOST_VALUES or self._characters > MOST_CHARACTERS:
            raise SchemaError(
                f"it has over {MOST_VALUES:,} values or {MOST_CHARACTERS:,} characters. Split it."
            )
        if isinstance(value, str | bool) or value is None:
            return value
        if len(path) > MOST_DEPTH:
            raise SchemaError(f"it nests deeper than {MOST_DEPTH} levels. Use $ref.", pointer_to(path[:6]))
        if isinstance(value, dict):
            if not all(isinstance(key, str) for key in value):
                raise SchemaError("an object's keys must be strings.", pointer_to(path))
            self._keys.update(value)
            self._characters += sum(map(len, value))
            self._has_tuples |= isinstance(value.get("items"), list) and FORMS["items"][0](value["items"])
            copy = {key: self._copy(item, (*path, key)) for key, item in value.items()}
            self._paths[id(copy)] = path
            return copy
        if isinstance(value, list | tuple):
            return [self._copy(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, int | float) and abs(value) < _LARGEST_NUMBER:
            return value
        # A Python function's default may be anything, and constrains nothing.
        if path[-1:] == ("default",):
            return None
        what = "a number must be finite and below 1e309" if isinstance(value, int | float) else None
        raise SchemaError(f"{what or f'a {type(value).__name__} is not JSON'}.", pointer_to(path))

    def _term(self, contents: Any, resolver: Resolver[Any], path: Path, hops: int = 0) -> Term:
        if isinstance(contents, bool):
            return ANY if contents else NOTHING
        scope = (
            tuple(dict.fromkeys(reversed([uri for uri, _ in resolver.dynamic_scope()])))
            if self._dynamic
            else ()
        )
        key = (id(contents), scope)
        if key not in self._terms:
            if id(contents) in self._paths:
                self._respell(contents)
            subschema = Subschema(self._paths.get(id(contents), path))
            known = self.keywords.intersection(contents)
            if "$ref" in known and (len(known) == 1 or self.draft <= 7) and hops < MOST_DEPTH:
                # Standing for its target, a bare reference shares the target's rules.
                self._check(subschema, "$ref", contents["$ref"])
                term = self._follow(subschema, "$ref", contents["$ref"], resolver, hops + 1)
                return self._terms.setdefault(key, term)
            if len(self._terms) > MOST_VALUES:
                raise SchemaError("its dynamic references resolve in too many ways. Use $ref.")
            self._terms[key] = (subschema,) if known else ANY
            self._unread.append((subschema, contents, resolver))
        return self._terms[key]

    def _respell(self, contents: dict[str, Any]) -> None:
        # jsonschema would switch to its stock validator, and its backtracking patterns, on meeting this.
        contents.pop("$schema", None)
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(contents.get(exclusive), bool) and contents.pop(exclusive) and bound in contents:
                contents[exclusive] = contents.pop(bound)
        if self._lenient and contents.get("nullable") is True and isinstance(contents.get("type"), str):
            contents["type"] = [contents["type"], "null"]

    def _read(self, subschema: Subschema, contents: dict[str, Any], resolver: Resolver[Any]) -> None:
        def child(value: Any) -> Any:
            if isinstance(value, list):
                return value
            inner = resolver
            if self._check_identifier(value):
                inner = resolver.in_subresource(self._specification.create_resource(value))
            return self._term(value, inner, subschema.path)

        for keyword, value in contents.items():
            if keyword not in self.keywords or (keyword.startswith("exclusive") and isinstance(value, bool)):
                continue
            self._check(subschema, keyword, value)
            if keyword in REFERENCES:
                value = self._follow(subschema, keyword, value, resolver, 0)
            elif keyword in SCHEMA_LISTS and isinstance(value, list):
                value = [child(item) for item in value]
            elif keyword in SCHEMA_MAPS:
                value = {name: child(item) for name, item in value.items()}
            elif keyword in ONE_SCHEMA:
                value = child(value)
            subschema.keywords[keyword] = value

    def _check_identifier(self, contents: Any) -> bool:
        """Whether a schema has an identifier, which then must be a URI."""
        keyword = "id" if self.draft == 4 else "$id"
        if not isinstance(contents, dict) or keyword not in contents:
            return False
        try:
            urlsplit(contents[keyword] + "")
        except TypeError, ValueError:
            raise SchemaError(
                f"{keyword} must be a URI.", pointer_to((*self._paths[id(contents)], keyword))
            ) from None
        return True

    def _check(self, subschema: Subschema, keyword: str, value: Any) -> None:
        test, wording = FORMS[keyword]
        problem = None if test(value) else f"{keyword} must be {wording}, not {_shown(value)}."
        if keyword == "items" and isinstance(value, list) and self.draft == 2020:
            problem = "items must be one schema in draft 2020-12. Use prefixItems for a tuple."
        if not problem and keyword in ("pattern", "patternProperties"):
            for source in [value] if keyword == "pattern" else value:
                try:
                    pattern_of(source)
                except re.PatternError as error:
                    problem = f"{_shown(source)} is not a usable regular expression: {error.msg}."
        if problem:
            raise SchemaError(problem, subschema.origin(keyword).pointer)

    def _follow(
        self, subschema: Subschema, keyword: str, reference: str, resolver: Resolver[Any], hops: int
    ) -> Term:
        try:
            if keyword == "$recursiveRef":
                target = referencing.jsonschema.lookup_recursive_ref(resolver)
            else:
                target = resolver.lookup(reference)
            if isinstance(target.contents, dict | bool):
                return self._term(target.contents, target.resolver, (*subschema.path, keyword), hops)
        # `referencing` trusts the parts of a document that it passes through to be well formed.
        except Unresolvable, AttributeError, TypeError, ValueError:
            pass
        remedy = (
            "" if reference.startswith("#") else " Remote references are never fetched: copy it into $defs."
        )
        raise SchemaError(
            f"{_shown(reference)} is not a schema in this document.{remedy}",
            subschema.origin(keyword).pointer,
        )


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 80 else text[:77] + "..."
