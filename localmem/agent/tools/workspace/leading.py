"""A led model cannot explore. The request's wording picks the function, and localmem does the looking."""

import re
from dataclasses import replace

from localmem.agent.language import wording
from localmem.agent.pages import best_lines
from localmem.agent.tools.toolkit import STRING, Lead, Scene, arguments, one_of
from localmem.agent.tools.workspace import prose
from localmem.agent.tools.workspace.editing import Passages
from localmem.agent.tools.workspace.folder import Folder
from localmem.agent.tools.workspace.request import Request, quotes_in, subject_of
from localmem.agent.tools.workspace.searching import IDENTIFIER, Line, by_words, holding
from localmem.agent.tools.workspace.values import rewordings
from localmem.grammar.calls import Call
from localmem.inference.tools import Schema, Tool

NO_LINE = "I have changed nothing, as I can only replace a value. Name it, and give the new one."

_READS = (
    r"explain|describe|summari[sz]e|read|show|open"
    r"|(?:walk|run) me|summary|overview|what does|how does|what(?:'s| is) in"
)
_LISTS = (
    r"list of (?:the )?files"
    r"|(?:list|show|what|which)(?: \w+){0,3} files(?! (?:\w+(?<!i)s|use|import|call|mention)\b)"
)
_NEW_PATH = re.compile(
    r"(?<![\w./-])(?:[\w.-]+/)*(?:[\w-]*\.[A-Za-z][\w.]*\w|[A-Z]\w+file|LICEN[CS]E)(?![\w/])"
)
_NEW_VALUE = re.compile(r"\b(?:to|into|with|be|says?|reads?) (?:[`\"'“][^`\"'”]*.|-?\d[\d.]*|\S+\W*$)")
_REPEATS_CODE = re.compile(rf"\btests?[/_]|({'|'.join(map(re.escape, prose.SUFFIXES))})$")
_COMMAND = re.compile(r"(?: (?:this|the command))?(?::? *`([^`]+)`|: *(.+))")
_MAKES_NO_FILE = r"(?:make|write) (?:me )?an? (?:summary|list|overview|poem|story)"
_CANDIDATES = 3


class Leader:
    def __init__(self, folder: Folder, scene: Scene, tools: list[Tool], notes: list[str]) -> None:
        self._folder, self._scene, self._notes = folder, scene, notes
        self._tools = {tool.name: tool for tool in tools}
        self._request = Request(scene.request, folder)
        self._paths = self._request.files or folder.files()

    def lead(self) -> Lead:
        for consider in (
            self._note,
            self._run,
            self._write,
            self._edit,
            self._list,
            self._read,
            self._search,
        ):
            if lead := consider():
                self._scene.plan[:0] = self._request.later * (not lead.otherwise)
                return lead
        return Lead()

    def _note(self) -> Lead | None:
        request = self._request
        if not (order := request.orders("note")):
            return None
        if not re.match(r" (?:what|how)\b", rest := request.text[order.end() :]):
            fact = re.sub(r"^[ ,:]*(?:(?:for|about) th(?:is|e) project)?[ ,:]*(?:that )?", "", rest)
            is_ours = fact and (request.files or request.has("project|repo|codebase|tests"))
            return _call("note_project", fact=fact[:500]) if is_ours else None
        # From what was last read, in its own words: such a model would add some of its own.
        pages = (m.content for m in self._scene.queue[::-1] if m.role == "tool" and m.name == "read_file")
        sentences = prose.sentences_in(next(pages, "").partition("\n")[2])
        best = best_lines(sentences, subject_of(rest)) or [0] * rest.startswith(" what")
        return _call("note_project", fact=sentences[best[0]]) if sentences and best else None

    def _run(self) -> Lead | None:
        request = self._request
        asks_if_passing = request.is_question and request.has(r"tests?\b.{0,20}\b(?:pass|fail)(?:ing)?")
        if not ((order := request.orders("run")) or asks_if_passing):
            return None
        if order and (given := _COMMAND.match(request.text, order.end())):
            return _call("run_command", command=given[1] or given[2])
        known = prose.commands_in(self._folder, self._notes)
        best = best_lines([about for about, _ in known], re.sub(r"(?i)\brun\b", "", request.text))
        commands = list(dict.fromkeys(known[index][1] for index in best))[:_CANDIDATES]
        if commands and not request.files:
            return self._choice("run_command", arguments(command={"enum": commands}))
        return self._choice("run_command", None, f"Files here: {', '.join(self._paths[:15])}")

    def _write(self) -> Lead | None:
        request = self._request
        paths = [path for path in _NEW_PATH.findall(request.text) if not self._folder.named_in([f"./{path}"])]
        if not (request.orders("write") and paths) or (request.files and not request.has("create|new")):
            return None
        if not re.search(
            rf"(?i)\b(?:file|called|named|to|into|in|as|create|write|make|a|new) \W?{re.escape(paths[0])}",
            request.text,
        ):
            return None  # as in "a poem about Node.js"
        quoted = [text for text in quotes_in(request.text) if text != paths[0]]
        if len(quoted) == 1 and request.has(r"(?:contain|say|text|line|content|read|hold)\w*"):
            return _call("write_file", path=paths[0], content=quoted[0])
        return self._choice("write_file", arguments(path={"const": paths[0]}, content=STRING))

    def _edit(self) -> Lead | None:
        request = self._request
        if request.has(_MAKES_NO_FILE):
            return None
        is_wish = not request.is_question and request.has("should (?:be|say|read)")
        if not (request.orders("edit") or is_wish or (request.orders("write") and request.files)):
            return None
        lines = self._lines_meant() if request.orders("edit") or is_wish else []
        edits = [
            {"path": line.path, "old_text": line.text.strip(), "new_text": new}
            for line in lines
            for new in rewordings(line.text.strip(), request.change)
        ]
        if len(edits) == 1:
            return _call("edit_file", **edits[0])
        if edits:
            hint = "\n".join(f"{line.path} has this line: {line.text.strip()}" for line in lines)
            schemas = [arguments(**{key: {"const": value} for key, value in edit.items()}) for edit in edits]
            return self._choice("edit_file", one_of(schemas), hint)
        # Left to answer, it would say that it had made the change.
        return Lead(otherwise=NO_LINE) if lines or request.speaks_of_code or request.identifiers else None

    def _lines_meant(self) -> list[Line]:
        about = _NEW_VALUE.sub("", self._request.apart_from_files)
        names = IDENTIFIER.findall(about)
        old = (
            quotes_in(about)[:1]
            or quotes_in(self._request.change)[:-1]
            or names
            or re.findall(r"(?<![\w.])\d{3,}", about)[:1]
        )
        if not (lines := holding(self._folder, self._paths, old)):
            found = by_words(self._folder, self._paths, subject_of(about))
            lines = [line for line in found if self._request.is_about(line, subject_of(about))]
        for is_likelier in (
            lambda line: line.defined in names,
            lambda line: not _REPEATS_CODE.search(line.path),
            lambda line: re.match(r"[\w.: ]+=", line.text),
        ):
            lines = list(filter(is_likelier, lines)) or lines
        return [
            line
            for line in lines[:_CANDIDATES]
            if len(line.text) < 300 and Passages(self._folder.lines(line.path)).place(line.text) is not None
        ]

    def _list(self) -> Lead | None:
        return _call("list_files") if self._request.has(_LISTS) and not self._request.identifiers else None

    def _read(self) -> Lead | None:
        request = self._request
        if request.has(_READS):
            names = [*request.identifiers, *re.findall(r"(\w+)`? (?:function|class|method)\b", request.text)]
            for line in holding(self._folder, self._paths, names)[:1]:
                if line.defined in names and not re.match(r"\w+ *[:=]", line.text):
                    return _call("read_file", path=line.path, line=line.number)
        is_asked = request.has(_READS) or (request.is_question and not request.identifiers)
        return _call("read_file", path=request.files[0]) if request.files and is_asked else None

    def _search(self) -> Lead | None:
        request, files = self._request, self._folder.files()
        if not (request.is_question or request.has(f"find|search|grep|locate|look|{_READS}")):
            return None
        for exact in [*request.identifiers, *quotes_in(request.text)][:_CANDIDATES]:
            if holding(self._folder, files, [exact]):
                return _call("search_files", query=exact[:200])
        if wording.OWN_LIFE.search(request.text) and not request.speaks_of_code:
            return None
        subject = subject_of(request.text)[:200]
        is_ours = any(request.is_about(line, subject) for line in by_words(self._folder, files, subject)[:1])
        return _call("search_files", query=subject) if is_ours else None

    def _choice(self, name: str, schema: Schema | None, hint: str = "") -> Lead:
        tool = self._tools[name]
        return Lead(tools=[replace(tool, narrow=schema.copy) if schema else tool], is_due=True, hint=hint)


def _call(name: str, **given: object) -> Lead:
    return Lead([Call(name, given)])
