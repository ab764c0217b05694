"""What the model will probably write next where the grammar leaves a choice, and how likely that is.

A wrong guess costs time and nothing else. The chances are rounded rates, seen on function calls and chat.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from localmem.inference.cursor import Container, Cursor, locate
from localmem.inference.request import names_in, numbers_in

Guess = tuple[bytes, float]
Outline = dict[bytes, bool]  # an object's keys in their declared order, and whether each is required

_WORD = re.compile(rb" ?[\w\x80-\xff]+|.", re.S)
_MATCH_CHANCES = ((64, 0.95), (32, 0.9), (20, 0.75))
_MAX_OUTLINES = 200
_CLEAR_SHARE = 0.15
_LIST_GAP = rb"(?:, ?| and |, and )"


def outlines_of(schema: object) -> list[Outline]:
    found: list[Outline] = []
    waiting = [schema]
    while waiting and len(found) < _MAX_OUTLINES:
        if isinstance(item := waiting.pop(), list):
            waiting += item
        elif isinstance(item, dict):
            properties, required = item.get("properties"), item.get("required")
            if isinstance(properties, dict):
                names = required if isinstance(required, list) else ()
                found.append({_written(name): name in names for name in properties})
            waiting += item.values()
    return found


def _written(key: object) -> bytes:
    return json.dumps(str(key), ensure_ascii=False).encode(errors="replace")


class Guesser:
    def __init__(self, context: bytes, request: bytes, outlines: dict[str, list[Outline]]) -> None:
        """`outlines` are those of each function, by its name."""
        self._context = context
        self._outlines = {_written(name): found for name, found in outlines.items()}
        self._request = request.lower()
        self._numbers, self._names = numbers_in(request), names_in(request)

    def in_text(self, text: bytes) -> Iterator[Guess]:
        """Text that has been repeating the context goes on doing so."""
        source = self._context + text
        for length, chance in _MATCH_CHANCES:
            found = source.rfind(text[-length:], 0, len(source) - 1) if len(text) >= length else -1
            if found >= 0 and (word := _WORD.match(source, found + length)):
                yield word.group(), chance
                return

    def in_json(self, text: bytes) -> Iterator[Guess]:
        """Keys follow an earlier call or the schema. Values are copied from that call or the context."""
        cursor = locate(text)
        last = cursor.last
        if cursor.in_key:
            written = last if cursor.in_string else b""
            yield from ((k[len(written) :], p) for k, p in self._next_keys(cursor) if k.startswith(written))
        elif cursor.in_string:
            if last == b'"' and len(self._outlines) > 1 and _is_at_name(cursor):
                yield from self._function(cursor)
            yield from _ranked(self._as_before(cursor, last), self._unused(cursor, self._names, last, 0.5))
            yield from self._in_string(last[1:])
        elif last[-1:].isdigit() or last[-1:] in b"-.":
            yield from self._in_number(cursor)
        elif last in (b":", b",", b"["):
            if last == b",":
                yield from ((number, 0.92) for number in self._next_in_list(cursor))
            yield from _ranked(self._as_before(cursor, b""), self._unused(cursor, self._numbers, b"", 0.82))
            yield from ((b'"', 0.9), (b"[", 0.9), (b"{", 0.9), (b"true", 0.8))
        else:
            yield from self._after_value(cursor)

    def _function(self, cursor: Cursor) -> Iterator[Guess]:
        """The one with the largest share of its name in the request. Of those, one not called yet."""

        def share(name: bytes) -> float:
            words = re.findall(rb"[A-Z]?[a-z]+", name)
            return sum(word.lower()[:5] in self._request for word in words) / (len(words) + 1)

        first, second = sorted(self._outlines, key=lambda name: (name in cursor.scalars, -share(name)))[:2]
        is_clear = share(first) - share(second) * (second not in cursor.scalars) >= _CLEAR_SHARE
        yield first[1:], 0.5 if not is_clear else 0.7 if cursor.closed else 0.95

    def _next_in_list(self, cursor: Cursor) -> list[bytes]:
        """The number that follows, in the request, the last two of the list."""
        inner = cursor.open[-1]
        run = [] if inner.is_object or not inner.length else cursor.scalars[-min(inner.length, 2) :]
        pattern = (
            rb"(?<![\d.])" + b"".join(re.escape(item) + _LIST_GAP for item in run) + rb"(-?\d+(?:\.\d+)?)"
        )
        return re.findall(pattern, self._request)[:1] if run else []

    def _unused(self, cursor: Cursor, values: list[list[bytes]], start: bytes, chance: float) -> list[Guess]:
        """The rest of the first of `values` that starts so and has not been passed yet."""
        rests = [way[len(start) :] for way in _left(values, cursor) if way.startswith(start)]
        return [(rest, 0.85 if start.strip(b'"0.') else chance) for rest in rests[:1]]

    def _next_keys(self, cursor: Cursor) -> Iterator[Guess]:
        """The key that follows those of the innermost object. An empty one stands for the object's end."""
        keys = cursor.open[-1].keys
        if earlier := _earlier(cursor):
            yield b"".join(earlier[-1].keys[len(keys) : len(keys) + 1]), 0.95
        named = (value for outer in cursor.open[:-1] for value in outer.values.values())
        own = next((self._outlines[name] for name in named if name in self._outlines), None)
        for outline in own or (outline for found in self._outlines.values() for outline in found):
            if all(key in outline for key in keys):
                declared = list(outline)
                later = declared[declared.index(keys[-1]) + 1 :] if keys else declared
                key = next((key for key in (*later, *declared) if key not in keys), b"")
                yield key, 0.97 if not key or outline[key] else 0.85 if cursor.in_key else 0.62

    def _after_value(self, cursor: Cursor) -> Iterator[Guess]:
        if cursor.open[-1].is_object:
            yield from ((b"," if key else b"}", chance) for key, chance in self._next_keys(cursor))
            yield b"}", 0.75

    def _as_before(self, cursor: Cursor, written: bytes) -> Iterator[Guess]:
        """The value that this key had in an earlier call."""
        inner = cursor.open[-1]
        values = [earlier.values.get(inner.keys[-1], b"") for earlier in _earlier(cursor) if inner.keys]
        if values and values[-1].startswith(written):
            is_name = values[-1] in self._outlines
            is_steady = len(values) > 1 and values[-1] == values[-2]
            yield values[-1][len(written) :], 0.9 if is_name or is_steady or written.strip(b'"') else 0.45

    def _in_string(self, value: bytes) -> Iterator[Guess]:
        following = self._following(value) if value else None
        if following is None:
            yield from self.in_text(value)
        elif following[:1].isalnum() or following[:1] >= b"\x80":
            yield following, 0.9 if len(value) > 1 else 0.7
        elif self._goes_on(value, following):
            yield following, 0.85
        else:
            yield b'"', 0.75

    def _goes_on(self, value: bytes, following: bytes) -> bool:
        """Whether what follows in the context is more of a name, a code or a phrase."""
        if following in b"-_/.'":
            return (self._following(value + following) or b"").isalnum()
        return following[1:2].isupper() or (len(following) > 1 and value.count(b" ") >= 2)

    def _in_number(self, cursor: Cursor) -> Iterator[Guess]:
        written = cursor.last
        goes_on = self._next_in_list(cursor)
        cursor.scalars.pop()  # which is this unfinished one
        cursor.open[-1].length -= 1
        before = [written + rest for rest, _ in self._as_before(cursor, written)]
        likely = self._next_in_list(cursor) or [*before, *_left(self._numbers, cursor)]
        known = [*reversed(cursor.scalars), *(way for ways in self._numbers for way in ways)]
        rests = _rests(likely, written) or _rests(known, written)
        if any(rests[:1]):
            yield rests[0], 0.93 if len(rests) == 1 else 0.65
        chance = 0.95 if rests == [b""] else 0.65 * (written.strip(b"-0.") != b"")
        if not cursor.open[-1].is_object:
            yield (b",", chance * 0.97) if goes_on else (b"]", chance * 0.7)
        yield from ((text, chance * then) for text, then in self._after_value(cursor))

    def _following(self, value: bytes) -> bytes | None:
        """The word or sign after the last place where `value` starts a word of the context."""
        end = len(self._context)
        for _ in range(8):
            found = self._context.rfind(value, 0, end)
            if found < 0:
                break
            if not self._context[found - 1 : found].isalnum():
                word = _WORD.match(self._context, found + len(value))
                return word.group() if word else None
            end = found + len(value) - 1
        return None


def _is_at_name(cursor: Cursor) -> bool:
    return [one.keys for one in cursor.open if one.is_object] == [[b'"name"']]


def _rests(values: list[bytes], start: bytes) -> list[bytes]:
    return list(dict.fromkeys(value[len(start) :] for value in values if value.startswith(start)))


def _ranked(*guesses: Iterable[Guess]) -> list[Guess]:
    return sorted(chain(*guesses), key=lambda guess: -guess[1])


def _left(values: list[list[bytes]], cursor: Cursor) -> list[bytes]:
    """The ways to write those of a request's values that the JSON does not hold yet."""
    return [way for ways in values if not any(way in cursor.scalars for way in ways) for way in ways]


def _earlier(cursor: Cursor) -> list[Container]:
    """The finished objects that began like the innermost one."""
    keys, depth = cursor.open[-1].keys, cursor.open[-1].depth
    return [done for done in cursor.closed if keys and done.depth == depth and done.keys[: len(keys)] == keys]
