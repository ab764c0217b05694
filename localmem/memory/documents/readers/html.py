"""Reads HTML: a section for each heading and each definition of the main content."""

import re
from collections.abc import Iterator
from itertools import count

from localmem.memory.documents.cutting import MAX_TITLE_CHARACTERS, Line, Outline, cut
from localmem.memory.documents.readers.html_content import LINKS, LISTS, main_content
from localmem.memory.documents.readers.html_tree import Element, parse
from localmem.memory.documents.sections import Section

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    {"address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dl", "dt", "fieldset"}
    | {"figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "p", "pre"}
    | {"section", "summary", "table", "td", "th", "tr", *LISTS, *_HEADINGS}
)
# The level in the outline of a definition, which lies below every heading, and of a heading within one.
_LEVELS_PER_DEFINITION = 10
_SPACES = re.compile(r"\s+")


def read_html(source: str) -> Iterator[Section]:
    page = parse(source)
    title = next((element.text() for element in page.find(lambda element: element.tag == "title")), "")
    content = main_content(page)
    writer = _Writer("" if content.has("h1") else title)
    writer.write(content)
    writer.end_section()
    return iter(writer.sections)


def _fragments(element: Element, gap: str) -> Iterator[Line]:
    """All the text within, with `gap` wherever a block or a line break parts it."""
    last = Line(0, "")
    for child in element.children:
        if isinstance(child, Line):
            yield (last := child)
            continue
        is_apart = child.tag in _BLOCKS
        if child.tag == "br" or (is_apart and gap == " "):
            yield Line(last.number, gap)
        if _is_exponent(child, last.text):
            yield Line(last.number, "^")
        for last in _fragments(child, gap):
            yield last
        if is_apart and not last.text.endswith(gap):
            yield (last := Line(last.number, gap))


def _is_exponent(element: Element, before: str) -> bool:
    """Without a mark, 2<sup>31</sup> would read as 231."""
    return element.tag == "sup" and before[-1:].isdigit() and element.text().lstrip("-−")[:1].isdigit()


def _on_one_line(element: Element) -> Line:
    """Its number is 0 if it has no text."""
    fragments = list(_fragments(element, " "))
    number = next((number for number, text in fragments if text.strip()), 0)
    return Line(number, " ".join("".join(text for _, text in fragments).split()))


class _Writer:
    def __init__(self, title: str) -> None:
        self.sections: list[Section] = []
        self._outline = Outline()
        self._outline.enter(0, title)
        self._base = 0  # the level of the definition being read
        self._lines: list[Line] = []  # of the section so far
        self._number, self._pieces = 0, list[str]()  # of the line so far
        self._bullet = ""
        self._bare: int | None = None  # the level of the section's heading, while nothing follows it
        self._after_term = False
        self._lost_links = False

    def write(self, element: Element) -> None:
        if element.tag in _BLOCKS and not (element.tag == "dt" and self._after_term):
            self._end_paragraph()
        match element.tag:
            case tag if tag in _HEADINGS:
                self._write_heading(element)
            case "dl":
                self._write_definitions(element)
            case "dt" if self._base:
                self._write_term(element)
            case "dd":
                self._after_term = False
                self._write_children(element)
            case "pre":
                self._write_verbatim(element)
            case "table" if not element.has("table", *_HEADINGS) and element.get("role") != "presentation":
                self._write_table(element)
            case tag if tag in LISTS:
                self._write_list(element)
            case "br":
                self._end_line()
            case tag if tag == LINKS:
                self._lost_links = True
            case _:
                self._write_children(element)
        if element.tag in _BLOCKS and element.tag != "dt":
            self._end_paragraph()

    def end_section(self, next_level: int = 0) -> None:
        """A heading with no text is left out if it lives on above the next one, or only had links."""
        self._end_line()
        if self._bare is None or not (next_level > self._bare or self._lost_links):
            self.sections += cut(str(self._outline), self._lines)
        self._lines, self._bare, self._lost_links = [], None, False

    def _write_children(self, element: Element) -> None:
        for child in element.children:
            if isinstance(child, Line):
                self._write_text(child)
                continue
            if self._pieces and _is_exponent(child, self._pieces[-1]):
                self._pieces.append("^")
            self.write(child)

    def _write_text(self, fragment: Line) -> None:
        """The source's line breaks stay, so that every word can be cited by its own line."""
        if not self._number and fragment.text.strip():
            self._number = fragment.number
        self._pieces.append(fragment.text)
        if fragment.text.endswith("\n"):
            self._end_line()

    def _write_heading(self, element: Element) -> None:
        line, level = _on_one_line(element), self._base + int(element.tag[1])
        if line.text:
            self.end_section(level)
            self._outline.enter(level, line.text)
            self._add(line)
            self._bare = level if len(line.text) <= MAX_TITLE_CHARACTERS else None

    def _write_definitions(self, element: Element) -> None:
        self._base += _LEVELS_PER_DEFINITION
        self._write_children(element)
        self.end_section()
        self._outline.leave(self._base)
        self._base -= _LEVELS_PER_DEFINITION
        self._after_term = False

    def _write_term(self, element: Element) -> None:
        """Terms in a row share the definition after them, and the first names it."""
        line = _on_one_line(element)
        if line.text and not self._after_term:
            self.end_section(self._base)
            self._outline.enter(self._base, line.text)
        if line.text:
            self._add(line)
            self._after_term = True

    def _write_verbatim(self, element: Element) -> None:
        number, pieces = 0, list[str]()
        for fragment in _fragments(element, "\n"):
            number = max(number, fragment.number)
            pieces.append(fragment.text)
            if fragment.text.endswith("\n"):
                if number:
                    self._add(Line(number, "".join(pieces)[:-1]))
                pieces = []
        if pieces:
            self._add(Line(number, "".join(pieces)))

    def _write_table(self, element: Element) -> None:
        for child in element.children:
            if isinstance(child, Line):
                self._write_text(child)
            elif child.tag in ("thead", "tbody", "tfoot"):
                self._write_table(child)
            elif child.tag == "tr" and (cells := list(child.find(lambda cell: cell.tag in ("td", "th")))):
                self._write_row(child, cells)
            else:
                self.write(child)

    def _write_row(self, row: Element, cells: list[Element]) -> None:
        self._end_line()
        if len(cells) == 1 or row.has("pre", LINKS):  # a table that only lays out the page
            self.write(row)
            return
        lines = [_on_one_line(cell) for cell in cells]
        if number := next((line.number for line in lines if line.text), 0):
            self._add(Line(number, " | ".join(line.text for line in lines).strip()))

    def _write_list(self, element: Element) -> None:
        start = element.get("start")
        numbers = count(int(start) if start.isdecimal() and len(start) < 10 else 1)
        for child in element.children:
            if isinstance(child, Line):
                self._write_text(child)
                continue
            if child.tag == "li":
                self._end_line()
                self._bullet = f"{next(numbers)}. " if element.tag == "ol" else "- "
            self.write(child)
            self._bullet = ""

    def _add(self, line: Line) -> None:
        self._lines.append(line)
        self._bare, self._bullet = None, ""

    def _end_line(self) -> None:
        if self._number:
            self._add(Line(self._number, self._bullet + _SPACES.sub(" ", "".join(self._pieces)).strip()))
        self._number, self._pieces = 0, []

    def _end_paragraph(self) -> None:
        self._end_line()
        if self._lines and self._lines[-1].text:
            self._lines.append(Line(self._lines[-1].number, ""))
