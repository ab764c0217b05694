"""JSON and JSON Lines of any length, read one item at a time.

This drives the standard parser, because ijson names no line, and refuses a whole file for a byte-order mark
or for the escape of an emoji's second half.
"""

import codecs
import json
import re
from collections.abc import Generator
from typing import IO, Any

from localmem.errors import LocalmemError

MAX_BYTES = 4_000_000_000
MAX_ITEM_CHARACTERS = 64_000_000
MAX_ITEM_VALUES = 3_000_000  # since an empty object is two characters of JSON, and 70 bytes of memory

_CHUNK = 1 << 20
_MARKS = ",[{"  # of which each value but the first has one
_LONGEST_TOKEN = 16  # an error this near the end of what was read may be a cut `\ud83d\ude00` or `false`
_BLANK = re.compile(r"[\s\ufeff]*")  # joined files have byte-order marks in the middle


def json_items(stream: IO[bytes], name: str) -> Generator[tuple[str, Any]]:
    """Each top-level value with its place, as "NAME, line 3". A top-level list gives its items instead."""
    reader = _Reader(stream, name)
    if not reader.peek():  # as a failed export or command leaves it
        raise LocalmemError(f"{name} is empty. Copy or export it again.")
    while reader.peek():
        if not reader.take("["):
            yield reader.place, reader.value()
            continue
        count = 0
        while not reader.take("]"):
            if count and reader.peek() and not reader.take(","):
                raise reader.error("The list needs a ',' or a ']' here. Add it.")
            if not reader.peek():
                raise reader.error("The file ends inside a list. Copy or export it again, whole.")
            count += 1
            yield f"{reader.place}, item {count:,}", reader.value()


class _Reader:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self._parse = json.JSONDecoder(object_pairs_hook=_members).raw_decode
        self._decoder: codecs.IncrementalDecoder | None = None
        self._text, self._at, self._line, self._bytes = "", 0, 1, 0

    @property
    def place(self) -> str:
        return f"{self._name}, line {self._line}"

    def error(self, problem: str) -> LocalmemError:
        return LocalmemError(f"{self.place}: {problem}")

    def peek(self) -> str:
        """The next character that is not blank, or '' at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            assert blank
            self._move_to(blank.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = self._parse(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._at, error.pos)
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                near = self._text[max(self._at, error.pos - 20) : error.pos + 20]
                is_cut = cause == "Unterminated string" or len(self._text) - error.pos < _LONGEST_TOKEN
            except RecursionError:
                raise self.error(
                    "This is nested too deeply to be a history or an agent. Flatten it."
                ) from None
            except LocalmemError as error:
                raise self.error(str(error)) from None
            except ValueError:
                raise self.error("A number here has thousands of digits. Put it in quotes.") from None
            else:
                self._move_to(end)
                return value
            if not (is_cut and self._read_more()):
                where = "" if line == self._line else f" on line {line}"
                raise self.error(
                    f"This is not valid JSON ({cause}{where}, near {near!r}). Mend it, or export it again."
                )

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _too_large(self, limit: str) -> LocalmemError:
        return self.error(
            f"A conversation or a Letta file can have {limit}, and this has more. "
            "Split it, or write its messages as JSON Lines."
        )

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held >= MAX_ITEM_CHARACTERS:
            raise self._too_large(f"{MAX_ITEM_CHARACTERS:,} characters of JSON")
        room = MAX_ITEM_VALUES - sum(self._text.count(mark, self._at) for mark in _MARKS)
        if room < 0:
            raise self._too_large(f"{MAX_ITEM_VALUES:,} commas and opening brackets")
        # Doubling keeps the time spent parsing a long item again in proportion to its length.
        data = self._read(min(max(_CHUNK, held), MAX_ITEM_CHARACTERS - held), room)
        self._bytes += len(data)
        check_size(self._bytes, self._name)
        self._decoder = self._decoder or codecs.getincrementaldecoder(json.detect_encoding(data))()
        try:
            more = self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            self._move_to(len(self._text))
            self._line += error.object[: error.start].decode(error.encoding).count("\n")
            raise self.error("This is not UTF-8 text. Save it as JSON in UTF-8.") from None
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(data)

    def _read(self, size: int, room: int) -> bytes:
        """Up to `size` bytes, but no further than the chunk in which `room` for values is used up."""
        data = bytearray()
        while room >= 0 and (chunk := self._stream.read(min(_CHUNK, size - len(data)))):
            data += chunk
            room -= sum(map(chunk.count, _MARKS.encode()))
        return bytes(data)


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise LocalmemError(f"{name} holds over {MAX_BYTES / 1e9:g} GB of JSON. Import it in parts.")


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if members[key] is not value and members[key] != value:
                raise LocalmemError(f"The key {key[:40]!r} has two values. Keep one.")
    return members
