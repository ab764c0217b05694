"""What the model will probably write next where the grammar leaves a choice, and how likely that is.

A wrong guess costs time and nothing else. The chances are rounded rates, seen on function calls and chat.
"""

import re
from collections.abc import Iterator

Guess = tuple[bytes, float]

_STRING = rb'"(?:[^"\\]|\\.)*+'
_SCALAR = rb'(?:%s"|[-\d][-+.\deE]*+|true|false|null)' % _STRING
_TOKEN = re.compile(rb'%s(?:"|\\?\Z)|[-\d][-+.\deE]*+|[\[\]{}]' % _STRING, re.S)
_VALUE = re.compile(rb'(?<=": )(?:%s|\[(?:%s(?:, )?)*+\])(?!, "(?:arguments|param))' % (_SCALAR, _SCALAR))
_WORD = re.compile(rb"[ ]?[\w\x80-\xff]+|.", re.S)
_MATCH_CHANCES = ((64, 0.92), (32, 0.85), (20, 0.7))
BLANK = "_"  # stands for a value in an outline


class Guesser:
    def __init__(self, context: bytes, outlines: bytes) -> None:
        """`outlines` holds a call to each function with every argument, and BLANK for the values."""
        self._context = context
        self._outlines = outlines

    def in_text(self, text: bytes) -> Iterator[Guess]:
        """Text that has been repeating the context goes on doing so."""
        source = self._context + text
        for length, chance in _MATCH_CHANCES:
            found = source.rfind(text[-length:], 0, len(source) - 1) if len(text) >= length else -1
            if found >= 0 and (word := _WORD.match(source, found + length)):
                yield word.group(), chance
                return

    def in_json(self, text: bytes) -> Iterator[Guess]:
        """Values are copied from the context. What lies between them follows an earlier call or an outline."""
        tokens = list(_TOKEN.finditer(text))
        last = tokens[-1].group() if tokens and tokens[-1].end() == len(text) else b""
        before = text[: len(text) - len(last)]
        brackets = [token.group() for token in tokens if token.group() in b"[]{}"]
        is_value = before.endswith(b": ") or brackets[-1:] == [b"["]
        if is_value and last.startswith(b'"') and not re.fullmatch(_STRING + b'"', last, re.S):
            yield from self._in_string(last[1:], before)
        elif last[-1:].isdigit() or last[-1:] == b".":
            yield from self._in_number(last, text)
        else:
            yield from self._between_values(text)

    def _in_string(self, value: bytes, before: bytes) -> Iterator[Guess]:
        key = before[before.rfind(b'"', 0, -3) :]
        earlier = before.rfind(key + b'"' + value)
        if earlier >= 0 and (word := _WORD.match(before, earlier + len(key) + 1 + len(value))):
            yield word.group(), 0.9 if value else 0.5
        following = self._following(value) if value else None
        if following is None:
            yield from self.in_text(value)
            yield b'"', 0.4 if value else 0.0
        elif following[:1].isalnum() or following[:1] >= b"\x80":
            yield following, 0.9
        elif following[1:2].isupper() or (len(following) > 1 and value.count(b" ") >= 2):
            yield following, 0.8
        else:
            yield b'"', 0.75

    def _in_number(self, number: bytes, text: bytes) -> Iterator[Guess]:
        # An argument is as likely to be any number in the context that starts with these digits.
        numbers = re.findall(rb"\d+(?:,\d{3})*(?:\.\d+)?", self._context[-600:])
        digits = number.lstrip(b"-")
        rests = [n[len(digits) :] for n in (n.replace(b",", b"") for n in numbers) if n.startswith(digits)]
        rest = max(rests, key=rests.count, default=b"")
        chance = 0.9 * rests.count(rest) / len(rests) if rests else 0.5
        if rest:
            yield rest, chance
        for structure, structure_chance in self._between_values(text):
            yield structure, chance * structure_chance

    def _between_values(self, text: bytes) -> Iterator[Guess]:
        shape = _VALUE.sub(BLANK.encode(), text)
        for length in (48, 24, 12, 6):
            ending = shape[-length:]
            for source, is_earlier_call in ((shape[:-1], True), (self._outlines, False)):
                if (found := source.rfind(ending)) >= 0 and length >= (24 if is_earlier_call else 0):
                    byte = source[found + len(ending) : found + len(ending) + 1]
                    if byte != BLANK.encode() or not shape.endswith(b": "):
                        opens_optional = byte == b"," and not is_earlier_call
                        yield byte, 0.65 if opens_optional else 0.92
                    return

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
