"""Where unfinished JSON has got to."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*+(?:(")|\\?\Z)|[-\w][-+.\w]*+|[][{}:,]', re.S)


@dataclass
class Container:
    is_object: bool
    depth: int = 0
    length: int = 0  # its scalars
    keys: list[bytes] = field(default_factory=list)  # as written, with their quotes
    values: dict[bytes, bytes] = field(default_factory=dict)  # of the keys with a scalar


@dataclass
class Cursor:
    open: list[Container]
    closed: list[Container]
    last: bytes  # the last token, which may be unfinished
    in_string: bool
    in_key: bool  # in a key, or where one is due
    scalars: list[bytes] = field(default_factory=list)  # the values so far, as written


def locate(text: bytes) -> Cursor:
    cursor = Cursor([Container(is_object=False)], [], b"", in_string=False, in_key=False)
    for match in _TOKEN.finditer(text):
        token, inner = match.group(), cursor.open[-1]
        cursor.last, cursor.in_string = token, token.startswith(b'"') and not match.group(1)
        if token in (b"{", b"["):
            cursor.open.append(Container(is_object=token == b"{", depth=len(cursor.open)))
        elif token in (b"}", b"]") and len(cursor.open) > 1:
            cursor.closed.append(cursor.open.pop())
        elif token not in (b",", b":") and not cursor.in_string:
            if cursor.in_key:
                inner.keys.append(token)
            else:
                cursor.scalars.append(token)
                inner.length += 1
                inner.values.update(dict.fromkeys(inner.keys[-1:], token))
        if not cursor.in_string:
            cursor.in_key = token in (b"{", b",") and cursor.open[-1].is_object
    return cursor
