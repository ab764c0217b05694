"""Reads source code verbatim, cut at its definitions."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from localmem.memory.documents.cutting import Line, Mark, cut_at, numbered
from localmem.memory.documents.readers.text import read_text
from localmem.memory.documents.sections import Section

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Longer code is generated, and is cut as plain text is.
MAX_PARSED_CHARACTERS = 1_000_000

_SUFFIXES = {
    "bash": ".sh .bash",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .cu .h .hh .hpp",
    "csharp": ".cs",
    "go": ".go",
    "java": ".java",
    "javascript": ".js .cjs .mjs .jsx",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "php": ".php",
    "python": ".py .pyi",
    "ruby": ".rb",
    "rust": ".rs",
    "scala": ".scala",
    "swift": ".swift",
    "tsx": ".tsx",
    "typescript": ".ts .cts .mts",
}
LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# The kinds of node, as tree-sitter's grammars name them.
_ROUTINE = re.compile(
    r"(generator_|singleton_)?(function|method|constructor|init)(_definition|_declaration|_item)?"
)
_CONTAINER = re.compile(
    r"(abstract_)?(class|enum|impl|interface|mod|namespace|object|protocol|record|struct|trait|union)"
    r"_(definition|declaration|item|specifier)|class|module|type_spec|type_alias_declaration"
)
_ASSIGNMENTS = ("variable_declarator", "pair", "public_field_definition")
_FUNCTION_VALUES = ("arrow_function", "function_expression")
_PREAMBLE = re.compile(r".*comment|decorator|attribute_item|template_parameter_list")
_MAX_DEPTH = 12
# A node with more holds data, and listing them takes more than linear time.
_MAX_CHILDREN = 20_000


def read_code(source: str, language: str) -> Iterator[Section]:
    from ast_grep_py import SgRoot

    if len(source) > MAX_PARSED_CHARACTERS:
        return read_text(source)
    lines = list(numbered(source))
    return cut_at(_in_order(_marks(SgRoot(source, language).root(), 1, _MAX_DEPTH), lines), lines)


def _marks(parent: SgNode, level: int, depth: int, start: int | None = None) -> Iterator[Mark]:
    """`start` is where the comments and decorators above `parent` begin, if there are any."""
    end = parent.range().start.line - 1
    for node in parent.children() if depth and not parent.child(_MAX_CHILDREN) else ():
        if not node.is_named():
            continue
        kind, extent = node.kind(), node.range()
        if start is None or extent.start.line > end + 1:
            start = extent.start.line
        previous_end, end = end, extent.end.line - (extent.end.column == 0)
        if _PREAMBLE.fullmatch(kind):
            is_trailing = extent.start.line == previous_end and node.prev() is not None
            start = None if is_trailing and start == previous_end else start
            continue
        if name := _name(node):
            yield Mark(start, level, name)
            if _CONTAINER.fullmatch(kind):
                yield from _marks(node, level + 1, depth - 1)
            yield Mark(end + 1, level)
        else:
            yield from _marks(node, level, depth - 1, start)
        start = None


def _name(node: SgNode) -> str | None:
    """Of a definition. Any other node has none."""
    kind = node.kind()
    if kind in _ASSIGNMENTS:
        if not ((value := node.field("value")) and value.kind() in _FUNCTION_VALUES):
            return None
    elif not (_ROUTINE.fullmatch(kind) or _CONTAINER.fullmatch(kind)):
        return None
    if kind.endswith("_specifier") and not node.field("body"):  # C's `struct x` also only refers to one
        return None
    name = node
    while inner := name.field("declarator"):  # C wraps a function's name in its pointers and parameters
        name = inner
    if name is not node:
        return name.text()
    plain = (child for child in node.children() if child.kind() in ("simple_identifier", "type_identifier"))
    found = node.field({"impl_item": "type", "pair": "key"}.get(kind, "name")) or next(plain, None)
    return found.text() if found else None


def _in_order(marks: Iterator[Mark], lines: list[Line]) -> Iterator[Mark]:
    """Marks never go back, as they would on a shared line, and closing brackets stay with what they close."""
    at = 0
    for mark in marks:
        at = max(at, mark.at)
        while not mark.title and at < len(lines) and _is_closing(lines[at].text):
            at += 1
        yield mark._replace(at=at)


def _is_closing(line: str) -> bool:
    return not line.strip(" \t})];") or line.strip() == "end"
