"""Putting a value that a request gives in the place of one that a line has. The rest of the line stays."""

import re
from collections.abc import Iterator
from functools import reduce

from localmem.agent.tools.workspace.request import quotes_in

_NUMBER = r"(?<![\w.])-?\d+(?:_\d+)*(?:\.\d+)?(?!\w|\.\d)"
_LITERAL = re.compile(
    rf"""(?P<text>"[^"\n]+"|'[^'\n]+')|(?P<number>{_NUMBER})|\b(?P<truth>[Tt]rue|[Ff]alse)\b"""
)
_COMMENT = re.compile(r"""\s+(?:#|//) [^"']*$""")
_LAST_WORDS = re.compile(
    r".*\b(?:to|into|with|be|says?|reads?) (.{1,80}?)(?: instead| please| now)?(?:[.!?](?: .*)?)?$", re.S
)
_IS_NOT_THE_VALUE = re.compile(r"\bby -?\d|\b(?:not|never|times|more|less|fewer)\b|n['’]t\b", re.I)
_TRUTHS = {"true": True, "on": True, "false": False, "off": False}


def rewordings(line: str, request: str) -> list[str]:
    """Each differs from `line` in one value."""
    quotes = quotes_in(request)
    unquoted = reduce(lambda text, quote: text.replace(quote, ""), quotes, request)
    renamed = re.search(r"\brename \W?(\w+)", request, re.I)
    if _IS_NOT_THE_VALUE.search(unquoted) or (renamed and _is_name(renamed[1], line)):
        return []
    if old := next((quote for quote in quotes[:-1] if quote in line and not _is_name(quote, line)), None):
        return [line.replace(old, quotes[-1], 1)]
    literals = list(_LITERAL.finditer(_COMMENT.sub("", line)))
    named = [
        one for one in literals if re.search(rf"(?<![\w.]){re.escape(one[0].strip('\'"'))}(?!\w)", request)
    ]
    found = (
        line[: literal.start()] + value + line[literal.end() :]
        for literal in named or literals
        for value in _values_for(literal, line, request)
    )
    return [one for one in dict.fromkeys(found) if one != line]


def _is_name(quote: str, line: str) -> bool:
    return bool(re.match(rf"{re.escape(quote)}\s*[:=]", line))


def _values_for(literal: re.Match[str], line: str, request: str) -> Iterator[str]:
    last = "".join(_LAST_WORDS.findall(request))
    if literal.lastgroup == "number":
        plain = re.sub(r"(?<=\d),(?=\d{3})", "", request if not re.search(_NUMBER, last) else last)
        for number, percent in re.findall(rf"({_NUMBER})( ?%| percent)?", plain):
            yield f"{float(number) / 100:g}" if percent and literal[0].startswith("0.") else number
    elif literal.lastgroup == "truth":
        for word in [word for word in re.findall(r"\w+", request.casefold()) if word in _TRUTHS][-1:]:
            yield str(_TRUTHS[word]) if literal[0].istitle() else str(_TRUTHS[word]).lower()
    elif not line.startswith(('"""', "'''")):
        mark, quotes = literal[0][0], [quote for quote in quotes_in(request) if quote not in line]
        for text in filter(None, quotes[-1:] or [last]):
            yield mark + text.strip("\"'").replace("\\", "\\\\").replace(mark, f"\\{mark}") + mark
