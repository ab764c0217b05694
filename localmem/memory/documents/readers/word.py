"""Reads a Word document: its paragraphs under their headings, its tables and its notes."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import docx
from docx.document import Document
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from localmem.memory.documents.cutting import Line, Mark, cut_at
from localmem.memory.documents.problems import Unreadable
from localmem.memory.documents.sections import Section

MAX_EXPANDED_BYTES = 500_000_000
MAX_XML_BYTES = 50_000_000

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # holds an encrypted .docx, and the older .doc
_PARAGRAPH, _ROW, _CELL, _TEXT, _VALUE = map(qn, ("w:p", "w:tr", "w:tc", "w:t", "w:val"))
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Formatting, tracked deletions, and the copy of a text box that is kept for old programs.
_UNSEEN = (
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)
_NOTES = {
    qn("w:footnoteReference"): RELATIONSHIP_TYPE.FOOTNOTES,
    qn("w:endnoteReference"): RELATIONSHIP_TYPE.ENDNOTES,
}
_HEADING_STYLE = re.compile(r"heading (\d)", re.IGNORECASE)
_TITLE_LEVEL, _BODY_LEVEL = 1, 11


def read_word(data: bytes) -> Iterator[Section]:
    """Paragraphs with text are counted from the start, and a row of a table counts as one."""
    document = _open(data)
    styles, notes = _style_levels(document), _notes(document)
    lines, marks = list[Line](), list[Mark]()
    blocks = ((block, _block_text(block)) for block in _outermost(document.element.body, _PARAGRAPH, _ROW))
    for number, (block, text) in enumerate(((block, text) for block, text in blocks if text), 1):
        if (level := _level(block, styles)) < _BODY_LEVEL:
            marks.append(Mark(len(lines), level, text, text.count("\n") + 1))
        cited = (notes.pop((note.tag, note.get(qn("w:id"))), "") for note in block.iter(*_NOTES))
        lines += (Line(number, part) for whole in (text, *cited) if whole for part in whole.split("\n"))
        if block.tag == _PARAGRAPH or block.getnext() is None:
            lines.append(Line(number, ""))
    return cut_at(marks, lines)


def _open(data: bytes) -> Document:
    if data.startswith(_COMPOUND_FILE):
        raise Unreadable("It is encrypted, or in Word's older format. Save it as .docx without a password.")
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(data)).infolist())
        return docx.Document(io.BytesIO(data))
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, KeyError, ValueError) as error:
        raise Unreadable(
            "It is damaged, or not a Word document. Open it, and save it again as .docx."
        ) from error


def _check_size(parts: list[zipfile.ZipInfo]) -> None:
    if sum(part.file_size for part in parts) > MAX_EXPANDED_BYTES:
        raise Unreadable(f"It unpacks to over {MAX_EXPANDED_BYTES // 10**6} MB. Split it.")
    if sum(part.file_size for part in parts if part.filename.endswith(".xml")) > MAX_XML_BYTES:
        raise Unreadable(f"It unpacks to over {MAX_XML_BYTES // 10**6} MB of XML. Split it.")


def _outermost(parent: Any, *tags: str) -> Iterator[Any]:
    """Also from within content controls and tracked insertions, which python-docx's own lists pass over."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _outermost(child, *tags)


def _text(element: Any) -> str:
    return "".join(
        f" {_text(part)} " if part.tag == _PARAGRAPH else _CHARACTERS.get(part.tag, part.text or "")
        for part in _outermost(element, _TEXT, qn("m:t"), _PARAGRAPH, *_CHARACTERS)
    )


def _block_text(block: Any) -> str:
    if block.tag == _PARAGRAPH:
        return _text(block).strip()
    cells = [" ".join(_text(cell).split()) for cell in _outermost(block, _CELL)]
    return " | ".join(cells).strip() if any(cells) else ""


def _notes(document: Document) -> dict[tuple[str, str], str]:
    """The text of each footnote and endnote, by the tag and id that refer to it."""
    return {
        (tag, note.get(qn("w:id"), "")): _text(note).strip()
        for tag, kind in _NOTES.items()
        for relation in document.part.rels.values()
        if relation.reltype == kind
        for note in parse_xml(relation.target_part.blob)
    }


def _style_levels(document: Document) -> dict[str, int]:
    """Word keeps the names of its own styles in English, in whatever language it shows them."""
    levels: dict[str, int] = {}
    for style in document.styles.element.style_lst:
        name = style.name_val or ""
        if heading := _HEADING_STYLE.fullmatch(name):
            levels[style.styleId] = _TITLE_LEVEL + int(heading[1])
        elif name.lower() == "title":
            levels[style.styleId] = _TITLE_LEVEL
        else:
            levels[style.styleId] = _outline_level(style) or levels.get(style.basedOn_val, _BODY_LEVEL)
    return levels


def _level(block: Any, styles: dict[str, int]) -> int:
    if block.tag != _PARAGRAPH:
        return _BODY_LEVEL
    return _outline_level(block) or styles.get(block.style, _BODY_LEVEL)


def _outline_level(element: Any) -> int | None:
    """Word's run from 0, and its 9 is body text."""
    level = element.find(f"{qn('w:pPr')}/{qn('w:outlineLvl')}")
    return None if level is None else _TITLE_LEVEL + 1 + int(level.get(_VALUE))
