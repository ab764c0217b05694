"""A long result is stored whole. The model sees a page of it, and can turn and search the others."""

import re

from localmem.agent.clipping import Count
from localmem.agent.functions import DEFINITIONS
from localmem.agent.pages import Pager, best_lines
from localmem.agent.tools.toolkit import STRING, Lead, Scene, Toolkit, arguments, text
from localmem.grammar.calls import Call
from localmem.inference.tools import Schema, Tool

_FOOT_TOKENS = 50
_PAGE = re.compile(r"\W*(?:(?:show|read|give)(?: me)? )?(?:the )?(?:page (\d{1,6})|next page|more)\W*", re.I)
_OF_RESULT = re.compile(
    r"\b(?:in|of|search|from) (?:the|that|this|those) (?:results?|output|list|log)\b", re.I
)


class LongResults(Toolkit):
    has_answers = can_be_lent = False
    declared = (
        Tool("result_page", "Show a page of the last long result.", arguments(page={"type": "integer"})),
        Tool("result_search", "Search the last long result.", arguments(query=STRING)),
    )

    def __init__(self) -> None:
        self._split: tuple[tuple[str, Pager] | None, tuple[str, ...]] = None, ()

    def tools(self, scene: Scene) -> list[Tool]:
        def turning() -> Schema:
            return arguments(page={"type": "integer", "minimum": 1, "maximum": len(self._pages(scene))})

        searching = arguments(query=text(1, 200)).copy
        return self._bound(scene, result_page=turning, result_search=searching) if _last_long(scene) else []

    def lead(self, scene: Scene) -> Lead:
        if asked := _PAGE.fullmatch(scene.request):
            turned = [call["arguments"].get("page") for m in scene.queue[-4:] for call in m.calls]
            page = int(asked[1] or (turned[-1] if turned and isinstance(turned[-1], int) else 1) + 1)
            return Lead([Call("result_page", {"page": page})] * (1 <= page <= len(self._pages(scene))))
        if _OF_RESULT.search(scene.request) and _last_long(scene):
            return Lead([Call("result_search", {"query": _OF_RESULT.sub("", scene.request)[:200]})])
        return Lead()

    def result_page(self, scene: Scene, page: int) -> str:
        pages = self._pages(scene)
        return f"{pages[int(page) - 1]}\n[Page {page} of {len(pages)}.]"

    def result_search(self, scene: Scene, query: str) -> str:
        return _found(self._pages(scene), query, scene.pager.less(_FOOT_TOKENS)) or "Nothing found."

    def _pages(self, scene: Scene) -> tuple[str, ...]:
        """Every step needs them, and to split a result takes all its tokens."""
        result, pager = key = _last_long(scene), scene.pager.less(_FOOT_TOKENS)
        if self._split[0] != key:
            self._split = key, pager.of_text(result)
        return self._split[1]


def shown(result: str, request: str | None, tokens: int, count: Count) -> str:
    """A led model cannot look for itself, so it is shown what bears on its `request`."""
    whole = Pager(tokens, count)
    if whole.holds(result):
        return result
    pager = whole.less(_FOOT_TOKENS)
    pages = pager.of_text(result)
    if request is None:
        return f"{pages[0]}\n[Page 1 of {len(pages)}. Use result_page or result_search for the rest.]"
    return f"{_found(pages, request, pager) or pages[0]}\n[This is a part of {len(pages)} pages.]"


def _last_long(scene: Scene) -> str:
    paged = {*DEFINITIONS, *(tool.name for tool in LongResults.declared)}
    results = (m.content for m in scene.queue[::-1] if m.role == "tool" and m.name not in paged)
    return next((result for result in results if not scene.pager.holds(result)), "")


def _found(pages: tuple[str, ...], query: str, pager: Pager) -> str:
    # JSON comes on one line, and its objects are taken apart.
    lines = [
        (number, line)
        for number, page in enumerate(pages, 1)
        for line in re.split(r"\n|(?<=\}), ?(?=\{)|(?<=\S{2}[.!?]) (?=[^\n]{300})", page)
    ]
    # Words as common as "call", and parts of words, are found only letter by letter.
    literal = query.strip().casefold()
    best = best_lines([line for _, line in lines], query) or [
        index for index, (_, line) in enumerate(lines) if literal and literal in line.casefold()
    ]
    taken = pager.fill(f"(page {lines[index][0]}) {lines[index][1]}" for index in best)
    return "\n".join(taken + [f"[{len(best) - len(taken)} more lines match.]"] * (len(best) > len(taken)))
