"""Reads a PDF's text a page at a time, under the headings of its bookmarks."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium

from localmem.memory.documents.contents import Contents, gathered
from localmem.memory.documents.cutting import MAX_TITLES, Line, Mark, Outline, cut_at
from localmem.memory.documents.problems import Unreadable
from localmem.memory.documents.sections import Section

MAX_PAGES = 10_000

# A scanner may stamp its name or a page number on the picture.
_LONGEST_STAMP = 40
_PAGES_NAMED = 8
# PDFium joins a word that was hyphenated at the end of a line, and leaves one of these for the hyphen.
_HYPHEN_MARKS = dict.fromkeys(map(ord, "\x02\ufffe"))


def read_pdf(data: bytes) -> Contents:
    with closing(_open(data)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise Unreadable(f"It has over {MAX_PAGES:,} pages. Split it.")
        scanned, damaged = list[int](), list[int]()
        contents = gathered("page", _sections(pdf, scanned, damaged))
        if len(scanned) == len(pdf) or (scanned and not contents.sections):
            raise Unreadable(
                "It is scanned: its pages are pictures. Add text with an OCR tool, such as OCRmyPDF."
            )
    if damaged and not contents.sections:
        raise Unreadable("Its pages are damaged. Download or save it again.")
    gaps = {"are scanned pictures, which need an OCR tool": scanned, "are damaged": damaged}
    told = (f"These pages {cause}: {_listed(pages)}." for cause, pages in gaps.items() if pages)
    return contents._replace(gap=" ".join([*told, "The rest was read."]) if scanned or damaged else "")


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable("It is encrypted. Save a copy without the password.") from error
        raise Unreadable("It is damaged, or not a PDF. Download or save it again.") from error


def _sections(pdf: pdfium.PdfDocument, scanned: list[int], damaged: list[int]) -> Iterator[Section]:
    """No section spans pages, so that a citation names one. Pages that cannot be read join the lists."""
    bookmarks, outline = _bookmarks(pdf), Outline()
    for number in range(1, len(pdf) + 1):
        try:
            with closing(pdf[number - 1]) as page:
                text = page.get_textpage().get_text_range().translate(_HYPHEN_MARKS)
                if len(text.strip()) <= _LONGEST_STAMP and _is_picture(page):
                    scanned.append(number)
        except pdfium.PdfiumError:
            damaged.append(number)
            continue
        lines = [Line(number, line.rstrip()) for line in text.splitlines()]
        yield from cut_at(_placed(bookmarks[number], lines), lines, outline)


def _is_picture(page: pdfium.PdfPage) -> bool:
    bounds = (image.get_bounds() for image in page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _bookmarks(pdf: pdfium.PdfDocument) -> dict[int, list[Mark]]:
    found = defaultdict(list)
    for bookmark in pdf.get_toc(max_depth=MAX_TITLES):
        if (place := bookmark.get_dest()) and (index := place.get_index()) is not None:
            found[index + 1].append(Mark(0, bookmark.level + 1, bookmark.get_title()))
    return found


def _placed(bookmarks: list[Mark], lines: list[Line]) -> Iterator[Mark]:
    """Each at the next line that is its title, but for a number before it; or else where the last one was."""
    at, texts = 0, [_letters(line.text) for line in lines] if bookmarks else []
    for mark in bookmarks:
        title = _letters(mark.title)
        at = next((index for index in range(at, len(texts)) if title and texts[index] == title), at)
        yield mark._replace(at=at)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))


def _listed(pages: list[int]) -> str:
    more = f" and {len(pages) - _PAGES_NAMED:,} more" if len(pages) > _PAGES_NAMED else ""
    return ", ".join(map(str, pages[:_PAGES_NAMED])) + more
