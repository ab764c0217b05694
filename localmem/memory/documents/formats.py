"""Chooses a file's reader. A reader is imported when a file needs it."""

import io
from pathlib import Path, PurePath

from localmem.memory.documents.contents import Contents, gathered
from localmem.memory.documents.decoding import decode
from localmem.memory.documents.problems import Skipped, Unreadable
from localmem.memory.documents.readers import code, rows, text
from localmem.memory.documents.versions import digest_of

MAX_TEXT_BYTES = 50_000_000
MAX_PDF_OR_WORD_BYTES = 500_000_000

_SNIFFED_BYTES = 8192
_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
_TABLES = (".csv", ".tsv")
_JSON_LINES = (".jsonl", ".ndjson")
# Under these endings, binary content is damage.
_ALWAYS_TEXT = (".txt", ".rst", *_HTML, *_MARKDOWN, *_TABLES, *_JSON_LINES)
_OTHER_DOCUMENTS = (
    ".doc",
    ".epub",
    ".odp",
    ".ods",
    ".odt",
    ".pages",
    ".ppt",
    ".pptx",
    ".rtf",
    ".xls",
    ".xlsx",
)
_DRAWINGS = (".eps", ".ps", ".svg")


def read_file(path: Path, name: str) -> Contents:
    """The ending of `name` gives the format. Raises `Skipped` or `Unreadable`."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _OTHER_DOCUMENTS + _DRAWINGS:
        raise Skipped(f"in a format that is not read ({suffix})")
    with path.open("rb") as stream:
        start = stream.read(_SNIFFED_BYTES)
        if start.startswith(b"%PDF-"):
            suffix = ".pdf"
        is_packed = suffix in (".pdf", ".docx")
        if not is_packed and suffix not in _ALWAYS_TEXT and decode(start) is None:
            raise Skipped("binary")
        limit = MAX_PDF_OR_WORD_BYTES if is_packed else MAX_TEXT_BYTES
        if (size := stream.seek(0, io.SEEK_END)) > limit:
            raise Unreadable(f"It is over {limit // 10**6} MB. Split it.")
        stream.seek(0)
        data = stream.read(size)
    return _read_bytes(data, name, suffix)._replace(digest=digest_of(io.BytesIO(data)))


def _read_bytes(data: bytes, name: str, suffix: str) -> Contents:
    if suffix == ".pdf":
        from localmem.memory.documents.readers.pdf import read_pdf

        return read_pdf(data)
    if suffix == ".docx":
        from localmem.memory.documents.readers.word import read_word

        return gathered("paragraph", read_word(data))
    if (decoded := decode(data)) is None:
        raise Unreadable("It is not text: it may be damaged, encrypted or misnamed. Save it again as text.")
    return read_string(decoded, name)


def read_string(source: str, name: str) -> Contents:
    """Of a text format, with lines that end in line feeds."""
    suffix = PurePath(name).suffix.lower()
    if suffix in _HTML:
        from localmem.memory.documents.readers.html import read_html

        return gathered("line", read_html(source))
    if suffix in _TABLES:
        return rows.read_table(source)
    if suffix in _JSON_LINES:
        return gathered("line", rows.read_json_lines(source))
    if suffix in _MARKDOWN:
        return gathered("line", text.read_markdown(source))
    if name.lower().endswith((".rst", ".rst.txt")):
        return gathered("line", text.read_restructured_text(source))
    if suffix in code.LANGUAGES:
        return gathered("line", code.read_code(source, code.LANGUAGES[suffix]))
    return gathered("line", text.read_text(source))
