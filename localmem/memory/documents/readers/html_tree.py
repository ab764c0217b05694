"""Parses HTML into a tree whose text knows its line in the source."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from lxml import etree

from localmem.memory.documents.cutting import Line
from localmem.memory.documents.problems import Unreadable

MAX_DEPTH = 200
MAX_ELEMENTS = 1_000_000

_KEPT_ATTRIBUTES = frozenset({"class", "hidden", "href", "id", "role", "start", "style"})
# Old pages open these again and again without closing them, and they say nothing of structure.
_STYLING = frozenset({"b", "big", "center", "em", "font", "i", "small", "strong", "tt", "u"})
_MAX_STYLED_DEPTH = 2000


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    children: list[Element | Line] = field(default_factory=list)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def find(self, wanted: Callable[[Element], bool]) -> Iterator[Element]:
        """The outermost elements within this one that are `wanted`."""
        for child in self.children:
            if isinstance(child, Element):
                yield from [child] if wanted(child) else child.find(wanted)

    def has(self, *tags: str) -> bool:
        return any(self.find(lambda element: element.tag in tags))

    def text(self) -> str:
        return "".join(child.text() if isinstance(child, Element) else child.text for child in self.children)


def parse(source: str) -> Element:
    builder = _Builder()
    parser = etree.HTMLParser(target=cast(Any, builder), encoding="utf-8", huge_tree=True)
    # A line at a time, because libxml2 numbers no text, and no element past line 65,535.
    for line in io.BytesIO(source.encode()):
        builder.lines_fed += 1
        parser.feed(line)
    if builder.lines_fed:
        parser.close()
    return builder.root


class _Builder:
    """A parser target of lxml. A tag is reported on its last line, which is where the next text begins."""

    def __init__(self) -> None:
        self.root = Element("", {})
        self.lines_fed = 0
        self._open = [self.root]
        self._line = 1
        self._count = self._depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._line = self.lines_fed
        self._depth += 1
        if tag in _STYLING and self._depth <= _MAX_STYLED_DEPTH:
            return
        self._count += 1
        if len(self._open) > MAX_DEPTH or self._depth > _MAX_STYLED_DEPTH:
            raise Unreadable(f"Its elements nest over {MAX_DEPTH} deep. Save it as text.")
        if self._count > MAX_ELEMENTS:
            raise Unreadable(f"It has over {MAX_ELEMENTS:,} elements. Split it, or save it as text.")
        element = Element(tag, {name: attributes[name] for name in attributes if name in _KEPT_ATTRIBUTES})
        self._open[-1].children.append(element)
        self._open.append(element)

    def end(self, tag: str) -> None:
        self._line = self.lines_fed
        self._depth -= 1
        if tag not in _STYLING:
            self._open.pop()

    def data(self, text: str) -> None:
        """Text is kept in pieces that end at line breaks. One written as &#10; is none in the source."""
        for piece in io.StringIO(text):
            self._open[-1].children.append(Line(min(self._line, self.lines_fed), piece))
            self._line += piece.endswith("\n")

    def comment(self, text: str) -> None:
        self._line = self.lines_fed

    def close(self) -> None:
        """lxml requires it."""
