"""Finds a page's main content, and takes out of it what only serves to get around the site."""

import re
from typing import NamedTuple

from localmem.memory.documents.readers.html_tree import Element

# Stands where a block of links was.
LINKS = "#links"
LISTS = ("ul", "ol", "menu")

_NO_PROSE = frozenset(
    {"audio", "button", "canvas", "dialog", "iframe", "nav", "noscript", "script", "select", "style", "svg"}
    | {"template", "textarea", "title", "video"}
)
_FRAME_ROLES = frozenset({"banner", "complementary", "contentinfo", "dialog", "navigation", "search"})
_FRAME_NAMES = frozenset({"breadcrumb", "breadcrumbs", "footer", "nav", "navbar", "navigation", "sidebar"})
_PERMALINK_MARKS = frozenset("¶§#🔗⚓↩")
_HIDING_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_NO_LETTER = re.compile(r"\W+")
_LONGEST_INTRODUCED_LIST = 20
_LONGEST_LIST_OF_NAMES = 50
_LONGEST_INDEX_TERM = 30


class _Tally(NamedTuple):
    letters: int = 0
    linked_letters: int = 0
    links: int = 0


def main_content(page: Element) -> Element:
    marked = page.find(lambda element: element.tag == "main" or element.get("role") == "main")
    if mains := [main for main in marked if not _is_hidden(main)]:
        page = Element("", {}, [*mains])
    _drop_frame(page, in_article=False)
    if not mains:
        _drop_named_frame(page, len(page.text()))
    _drop_links(page, _tallies(page, {}), "")
    return page


def _is_hidden(element: Element) -> bool:
    if element.get("role") == "tabpanel" or element.get("hidden") == "until-found" or element.tag == "body":
        return False
    return "hidden" in element.attributes or bool(_HIDING_STYLE.search(element.get("style")))


def _is_frame(element: Element, in_article: bool) -> bool:
    if element.tag in _NO_PROSE or element.get("role") in _FRAME_ROLES or _is_hidden(element):
        return True
    if element.tag == "a":
        is_plain = not any(isinstance(child, Element) for child in element.children)
        return is_plain and "#" in element.get("href") and element.text().strip() in _PERMALINK_MARKS
    # Within an article or a section these belong to it, as notes and bylines do.
    if element.tag in ("aside", "footer", "header") and not in_article and not element.get("role"):
        return not element.has("h1")
    return False


def _drop_frame(element: Element, in_article: bool) -> None:
    in_article = in_article or element.tag in ("article", "section")
    element.children = [
        child
        for child in element.children
        if not (isinstance(child, Element) and _is_frame(child, in_article))
    ]
    for child in element.children:
        if isinstance(child, Element):
            _drop_frame(child, in_article)


def _drop_named_frame(page: Element, size: int) -> None:
    """A page that marks no main content often still names the rest."""

    def is_named(element: Element) -> bool:
        names = f"{element.get('id')} {element.get('class')}".lower().split()
        return element.tag in ("div", "td", "ul") and not _FRAME_NAMES.isdisjoint(names)

    for element in page.find(is_named):
        if len(element.text()) < size / 2:
            element.children = []


def _tallies(element: Element, found: dict[Element, _Tally]) -> dict[Element, _Tally]:
    letters = linked = links = 0
    for child in element.children:
        if isinstance(child, Element):
            inner = _tallies(child, found)[child]
            letters, linked, links = (
                letters + inner.letters,
                linked + inner.linked_letters,
                links + inner.links,
            )
        else:
            letters += len(_NO_LETTER.sub("", child.text))
    is_link = element.tag == "a" and "href" in element.attributes
    # An index has entries that are only a word or two above their links.
    is_entry = element.tag == "li" and letters - linked <= _LONGEST_INDEX_TERM and element.has(*LISTS)
    found[element] = _Tally(letters, letters if is_link or (is_entry and links) else linked, links + is_link)
    return found


def _drop_links(element: Element, tallies: dict[Element, _Tally], before: str) -> str:
    """`before` is the last visible character ahead of the element. Returns the last one up to its end."""
    if _is_only_links(element, tallies[element], before):
        element.tag, element.children = LINKS, []
        return ""
    if element.tag in ("pre", *LISTS) or (element.tag == "table" and element.has("th")):
        return ""  # it stays whole
    for child in element.children:
        if isinstance(child, Element):
            before = _drop_links(child, tallies, before)
        else:
            before = child.text.rstrip()[-1:] or before
    return before


def _is_only_links(element: Element, tally: _Tally, before: str) -> bool:
    if element.tag in (*LISTS, "table"):
        is_linked = tally.links >= 2 and tally.linked_letters >= 0.9 * tally.letters
    else:
        is_linked = element.tag in ("div", "p") and tally.links >= 5 and tally.linked_letters == tally.letters
    return is_linked and not _says_something(element, tally.links, before)


def _says_something(block: Element, links: int, before: str) -> bool:
    """Links can be the content: they finish a sentence, fill a table, or are a few names from code."""
    if (before == ":" and links <= _LONGEST_INTRODUCED_LIST) or block.has("dt", "th", "pre"):
        return True
    names = map(_is_code, block.find(lambda link: link.tag == "a"))
    return links <= _LONGEST_LIST_OF_NAMES and sum(names) >= 0.9 * links


def _is_code(link: Element) -> bool:
    return link.text() == "".join(code.text() for code in link.find(lambda code: code.tag == "code"))
