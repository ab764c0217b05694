"""Respells an ECMA-262 regular expression so that Python's engines read the same meaning."""

import re
from functools import cache, lru_cache

from localmem.grammar.matcher import WORD
from localmem.grammar.ranges import LAST, UNICODE, Ranges, inverted, merged, ranges_of

_SPACE = merged([(9, 13), (0x2000, 0x200A), *ranges_of(" \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff")])
_LINE_ENDS = "\n\r\u2028\u2029"
_SHORTHANDS: dict[str, Ranges] = {"d": ((0x30, 0x39),), "w": WORD, "s": _SPACE}

_SET = r"\\[dDwWsS]|\\[pP]\{[^}]*\}|\\[pP][A-Z]"
_ESCAPE = rf"{_SET}|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u\{{\w+\}}|\\c[A-Za-z]|\\k<\w+>|\\."
_OUTSIDE = re.compile(rf"\[(?:\\.|[^\]\\])*\]|{_ESCAPE}|\(\?<(?=\w)|\{{,|[.^$]", re.DOTALL)
_INSIDE = re.compile(rf"-(?={_SET})|{_ESCAPE}|[\[&|~]|^-|(?<=-)-", re.DOTALL)


def to_python(pattern: str) -> str:
    # Leading flags are not ECMA, but pydantic passes them through.
    flags = re.match(r"\(\?([ims]+)\)|", pattern)
    letters = (flags and flags[1]) or ""
    fixed = {
        ".": f"[{_spans(UNICODE if 's' in letters else inverted(ranges_of(_LINE_ENDS)))}]",
        "^": r"(?<![^\n])" if "m" in letters else r"\A",
        "$": r"(?![^\n])" if "m" in letters else r"\Z",
        "[]": f"[^{_spans(((0, LAST),))}]",
        "[^]": f"[{_spans(UNICODE)}]",
        "(?<": "(?P<",
        "{,": r"\{,",
        r"\z": r"\Z",
    } | {anchor: anchor for anchor in (r"\A", r"\Z", r"\B")}

    def outside(match: re.Match[str]) -> str:
        token = match[0]
        if token in fixed:
            return fixed[token]
        if token.startswith("["):
            opening = "[^" if token.startswith("[^") else "["
            return f"{opening}{_INSIDE.sub(_inside, token[len(opening) : -1])}]"
        if token.startswith(r"\k<"):
            return f"(?P={token[3:-1]})"
        return f"[{_escape(token)}]" if re.fullmatch(_SET, token) else _escape(token)

    return _OUTSIDE.sub(outside, pattern)


def _inside(match: re.Match[str]) -> str:
    return _escape(match[0]) if len(match[0]) > 1 else "\\" + match[0]


@lru_cache(maxsize=256)
def _escape(token: str) -> str:
    letter = token[1]
    if re.fullmatch(_SET, token):
        ranges = _SHORTHANDS.get(letter.lower()) or _property(token[2:].strip("{}"))
        return _spans(ranges if letter.islower() else inverted(ranges))
    if token.startswith(r"\u{"):
        return f"\\U{int(token[3:-1], 16):08x}"
    if letter == "u" and len(token) > 2:
        return f"\\U{0x10000 + (int(token[2:6], 16) - 0xD800) * 0x400 + int(token[8:], 16) - 0xDC00:08x}"
    if letter == "c" and len(token) > 2:
        return f"\\x{ord(token[2]) % 32:02x}"
    return token[1:] if letter.isalpha() and letter not in "bfnrtuvx" else token


def _spans(ranges: Ranges) -> str:
    return "".join(f"{_char(low)}-{_char(high)}" for low, high in ranges)


def _char(point: int) -> str:
    return f"\\x{point:02x}" if point < 0x100 else chr(point)


@lru_cache(maxsize=64)
def _property(name: str) -> Ranges:
    import regex

    try:
        runs = regex.finditer(rf"\p{{{name}}}+", _every_character())
    except regex.error:
        raise re.PatternError(f"unknown Unicode property {name!r}") from None
    return tuple((run.start(), run.end() - 1) for run in runs)


@cache
def _every_character() -> str:
    return "".join(map(chr, range(LAST + 1)))
