"""Reads CSV and JSON Lines. Each row becomes a paragraph that names its fields, so that it stands alone."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

from localmem.memory.documents.contents import MAX_CHARACTERS, Contents, gathered
from localmem.memory.documents.cutting import MAX_TITLE_CHARACTERS, Line, cut, numbered
from localmem.memory.documents.readers.text import read_text
from localmem.memory.documents.sections import Section

_DELIMITERS = "\t;,|"  # a tie goes to the earlier, as a comma is the likelier to be part of a value
_SAMPLED_ROWS = 200
_MAX_TITLE_ROWS = 10
_NUMBER = re.compile(r"[-+]?[\d.,/: -]*\d")
_YEAR = re.compile(r"(19|20)\d\d(-\d\d)?")
_EXCEL_HINT = re.compile(r"sep=(.)\n")

Row = tuple[int, list[str]]


def read_table(source: str) -> Contents:
    """Rows are numbered as a spreadsheet would number them."""
    csv.field_size_limit(MAX_CHARACTERS)
    if hint := _EXCEL_HINT.match(source):
        delimiter, source = hint[1], source[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _regularity(source, delimiter))
    try:
        return gathered("row", _table_sections(_rows(source, delimiter)))
    except csv.Error:
        gap = "Its quotation marks do not pair up, so it was read as plain text. Save it again as CSV."
        return gathered("line", read_text(source))._replace(gap=gap)


def read_json_lines(source: str) -> Iterator[Section]:
    records = (Line(number, _record(text)) for number, text in numbered(source) if text.strip())
    return cut("", _as_paragraphs(records))


def _rows(source: str, delimiter: str) -> Iterator[Row]:
    # Spaces before a closing delimiter are common and harmless, but a quote left open would swallow rows.
    reader = csv.reader(
        io.StringIO(source), delimiter=delimiter, skipinitialspace=True, strict=source.count('"') % 2 == 1
    )
    for number, cells in enumerate(reader, 1):
        if any(cells := [" ".join(cell.split()) for cell in cells]):
            yield number, cells


def _regularity(source: str, delimiter: str) -> int:
    """How many of the first rows the delimiter cuts into the same number of fields."""
    widths = Counter[int]()
    with suppress(csv.Error):
        widths.update(len(cells) for _, cells in islice(_rows(source, delimiter), _SAMPLED_ROWS))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _table_sections(rows: Iterator[Row]) -> Iterator[Section]:
    sample = list(islice(rows, _SAMPLED_ROWS))
    if not sample:
        return
    start = _header_row(sample)
    titles = [Line(number, _fields([], cells)) for number, cells in sample[:start]]
    names = sample[start][1]
    if len(sample) == start + 1 or any(
        _NUMBER.fullmatch(name) and not _YEAR.fullmatch(name) for name in names
    ):
        names = []  # the row is data, or all that there is
    body = (
        Line(number, _fields(names, cells)) for number, cells in chain(sample[start + bool(names) :], rows)
    )
    heading = titles[0].text[:MAX_TITLE_CHARACTERS] if titles else ""
    yield from cut(heading, _as_paragraphs(chain(titles, body)))


def _header_row(sample: list[Row]) -> int:
    """The first about as full as the rest. Emptier rows above it, or above a blank row, are titles."""
    filled = [sum(map(bool, cells)) for _, cells in sample]
    usual, first = sorted(filled)[len(filled) * 3 // 4], 0
    top = range(min(len(sample), _MAX_TITLE_ROWS + 1))
    for at in top[1:]:
        if sample[at][0] > sample[at - 1][0] + 1 and max(filled[:at]) < usual <= filled[at]:
            first = at
    return next((at for at in top[first:] if filled[at] > usual / 2), 0)


def _fields(names: list[str], cells: list[str]) -> str:
    pairs = zip_longest(names[: len(cells)], cells)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _record(line: str) -> str:
    """A line that is no JSON stays as it is. So do numbers, which a float could round."""
    try:
        value = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
        return "; ".join(_leaves("", value))
    except ValueError, RecursionError:
        return line


def _leaves(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(f"{name[-MAX_TITLE_CHARACTERS:]}.{key}" if name else key, inner)
    elif isinstance(value, list) and not all(isinstance(inner, str) for inner in value):
        for inner in value:
            yield from _leaves(name, inner)
    else:
        if isinstance(value, list) and value:
            value = ", ".join(value)
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{name}: {text}" if name else text


def _as_paragraphs(rows: Iterable[Line]) -> Iterator[Line]:
    for number, text in rows:
        yield from (Line(number, part) for part in [*text.splitlines(), ""])
