"""A model that is led cannot explore. The request's wording picks the function, and localmem does the looking."""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from localmem.agent.language.statements import is_question
from localmem.agent.pages import best_lines, terms_of
from localmem.agent.tools.toolkit import STRING, Lead, Scene, arguments, one_of
from localmem.agent.tools.workspace import admitted
from localmem.agent.tools.workspace.folder import Folder
from localmem.agent.tools.workspace.searching import IDENTIFIER, Line, by_words, holding
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.inference.tools import Schema, Tool

WORKED = "This command works: "

_MAX_REQUEST = 2000
_POLITE = r"(?:(?:please|now|then|also|just|ok|okay|hey|go|(?:can|could|would|will) you|let'?s|i (?:want|need) you to|i'?d like (?:you )?to),? )*"
_VERBS = {
    "run": "run|execute|rerun",
    "edit": "change|set|replace|update|edit|increase|decrease|raise|lower|reduce|bump|rename|switch|fix|make",
    "write": "create|write|add|make|save|put",
    "note": "note|remember",
}
_ORDERS = {
    kind: re.compile(rf"(?:^|[.!?,;:] ){_POLITE}(?:{verbs})\b", re.I) for kind, verbs in _VERBS.items()
}
_NEXT_ORDER = re.compile(r",? (?:and then|and|then) (?=(?:run|execute|change|set|update|create) )", re.I)
_DOES_IT_PASS = re.compile(r"\btests?\b.{0,20}\b(?:pass|passing|fail|failing|green)\b", re.I)
_LISTS = re.compile(
    r"\b(?:list|show|what|which)\b(?: \w+){0,3} files\b(?! (?:\w+s|use|import|call|mention)\b(?<!is))", re.I
)
_READS = re.compile(
    r"\b(?:explain|describe|summari[sz]e|read|show|open|walk me|what does|how does|what(?:'s| is) in)\b", re.I
)
_LOOKS = re.compile(r"\b(?:find|search|grep|locate|look)\b", re.I)
_OF_CODE = re.compile(
    r"\b(?:files?|functions?|class(?:es)?|methods?|modules?|constants?|variables?|defin\w+|project|repo\w*"
    r"|code(?:base)?|config\w*|settings?|default|implement\w+)\b",
    re.I,
)
_NEW_PATH = re.compile(
    r"(?<![\w./-])(?:[\w.-]+/)*(?:[\w-]*\.[A-Za-z][\w.]*\w|[A-Z]\w+file|LICEN[CS]E)(?![\w/])"
)
_QUOTED = re.compile(r"""`([^`]+)`|"([^"]+)"|(?<!\w)'([^']+)'(?!\w)|“([^”]+)”""")
_NEW_VALUE = re.compile(r"\b(?:to|into|with|says?|reads?) (?!.* (?:to|into|with) )(?:[`\"'“].*|\S+\W*$)")
_COMMAND = re.compile(
    r"`([^`\n]+ [^`\n]+|\w+)`|^(?: {4}|\t|\$ |> )?((?:\./)?[a-z][\w.-]*(?: [^\s]+){0,8})(?<![.,:])$"
)
_SENTENCE = re.compile(r"[A-Z`][^\n]{20,300}?[.:](?=\s|$)(?:\s+`*[a-z]+(?: [\w./-]+){1,5}`*(?=  |$))?")
_PROSE = (".md", ".rst", ".txt")
_CANDIDATES = 3


class Leader:
    def __init__(self, folder: Folder, scene: Scene, tools: list[Tool], notes: list[str]) -> None:
        self._folder, self._scene, self._notes = folder, scene, notes
        self._tools = {tool.name: tool for tool in tools}
        self._request, *self._later = _NEXT_ORDER.split(scene.request.strip()[:_MAX_REQUEST], maxsplit=1)
        if not self._orders("run", "edit", "write") or (
            len(_QUOTED.findall(self._request)) < len(_QUOTED.findall(scene.request[:_MAX_REQUEST]))
            and '"' in self._request
        ):
            self._request, self._later = scene.request.strip()[:_MAX_REQUEST], []
        self._named = self._named_files()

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
                self._scene.plan[:0] = self._later
                return lead
        return Lead()

    def _note(self) -> Lead | None:
        request = self._request
        if not (order := _ORDERS["note"].search(request)):
            return None
        if not re.match(r" (?:what|how)\b", rest := request[order.end() :]):
            fact = re.sub(r"^[ ,:]*(?:(?:for|about) th(?:is|e) project)?[ ,:]*(?:that )?", "", rest)
            return (
                _call("note_project", fact=fact[:500])
                if fact and (_OF_CODE.search(request) or self._named)
                else None
            )
        # Of what was last read, in its own words: such a model would add some of its own.
        pages = (m.content for m in self._scene.queue[::-1] if m.role == "tool" and m.name == "read_file")
        body = re.sub(r"^(?:#|```|=+$|-+$).*", " ", next(pages, "").partition("\n")[2], flags=re.M)
        sentences = _SENTENCE.findall(re.sub(r"(?<=\S)\n(?=\S)", " ", body).replace("\n", "  "))
        best = best_lines(sentences, _OF_CODE.sub("", rest)) or [0] * rest.startswith(" what")
        return _call("note_project", fact=sentences[best[0]]) if sentences and best else None

    def _run(self) -> Lead | None:
        if not (self._orders("run") or (is_question(self._request) and _DOES_IT_PASS.search(self._request))):
            return None
        if given := re.search(r"`([^`]+)`|\b(?:run|command): *(.+)", self._request, re.I):
            return _call("run_command", command=given[1] or given[2])
        known = self._known_commands()
        if best := best_lines([about for about, _ in known], re.sub(r"(?i)\brun\b", "", self._request)):
            commands = list(dict.fromkeys(known[index][1] for index in best))[:_CANDIDATES]
            if len(commands) == 1 and not self._named:
                return _call("run_command", command=commands[0])
            return self._choice("run_command", None, f"Commands of this project: {'; '.join(commands)}")
        return self._choice("run_command", None, f"Files here: {', '.join(self._folder.files()[:15])}")

    def _write(self) -> Lead | None:
        paths = [path for path in _NEW_PATH.findall(self._request) if not (self._folder.root / path).exists()]
        if not (self._orders("write") and paths) or (self._named and "file" not in self._request):
            return None
        quoted = [text for text in _quotes(self._request) if text != paths[0]]
        if len(quoted) == 1 and re.search(r"\b(?:contain|say|text|line|content|read|hold)", self._request):
            return _call("write_file", path=paths[0], content=quoted[0])
        return self._choice("write_file", arguments(path={"const": paths[0]}, content=STRING))

    def _edit(self) -> Lead | None:
        if not (self._orders("edit") or re.search(r"\bshould (?:be|say|read)\b", self._request)):
            return None
        request, paths = self._without_files(), self._named or self._folder.files()
        about = _NEW_VALUE.sub("", request)
        lines = holding(self._folder, paths, IDENTIFIER.findall(about) or _quotes(about)[:1])
        lines = [line for line in lines if line.defined in IDENTIFIER.findall(about)] or lines
        if not lines:
            lines = by_words(self._folder, paths, re.sub(rf"(?i)\b(?:{_VERBS['edit']}|from)\b", "", about))
            lines = [line for line in lines if self._is_about(line, about)]
        # Documents and tests repeat what the code sets.
        lines = [
            line for line in lines if not re.search(r"\btests?[/_]|\.(?:md|rst|txt)$", line.path)
        ] or lines
        lines = (
            [line for line in lines if "=" in line.text and not line.text.lstrip().startswith("#")] or lines
        )[:_CANDIDATES]
        schemas = [
            _keeping_its_name(one, line)
            for line in lines
            for one in admitted.edits_at(self._folder, line.path, [line.number - 1], 1)
        ]
        if not schemas:
            return None
        hint = "\n".join(f"{line.path} has this line: {line.text.strip()}" for line in lines)
        return self._choice("edit_file", one_of(schemas), hint)

    def _list(self) -> Lead | None:
        return (
            _call("list_files")
            if _LISTS.search(self._request) and not IDENTIFIER.search(self._request)
            else None
        )

    def _read(self) -> Lead | None:
        wanted = IDENTIFIER.findall(self._without_files())
        if _READS.search(self._request):
            wanted += re.findall(r"(\w+)`? (?:function|class|method)\b", self._request)
            for line in holding(self._folder, self._named or self._folder.files(), wanted)[:1]:
                if line.defined in wanted and not re.match(r"\w+ *=", line.text):
                    return _call("read_file", path=line.path, line=line.number)
        is_asked = _READS.search(self._request) or (is_question(self._request) and not wanted)
        return _call("read_file", path=self._named[0]) if self._named and is_asked else None

    def _search(self) -> Lead | None:
        request = self._request
        if not (is_question(request) or _LOOKS.search(request) or _READS.search(request)):
            return None
        files = self._folder.files()
        if wanted := [*IDENTIFIER.findall(self._without_files()), *_quotes(request)]:
            if found := holding(self._folder, files, wanted):
                held = next(one for one in wanted if one.casefold() in found[0].text.casefold())
                return _call("search_files", query=held[:200])
        query = " ".join(
            re.sub(
                r"(?i)\b(?:where|which|how|who|does|do|find|value)\b", "", _OF_CODE.sub("", request)
            ).split()
        )
        is_ours = any(self._is_about(line, request) for line in by_words(self._folder, files, query)[:1])
        return _call("search_files", query=query[:200]) if is_ours else None

    def _is_about(self, line: Line, request: str) -> bool:
        """One shared word may be chance, unless the request speaks of code."""
        needed = 1 if self._named or _OF_CODE.search(self._request) else 2
        return len(terms_of(line.text) & terms_of(request)) >= needed

    def _orders(self, *kinds: str) -> bool:
        return any(_ORDERS[kind].search(self._request) for kind in kinds)

    def _choice(self, name: str, schema: Schema | None, hint: str = "") -> Lead:
        tool = self._tools[name]
        return Lead(tools=[replace(tool, narrow=schema.copy) if schema else tool], is_due=True, hint=hint)

    def _named_files(self) -> list[str]:
        """By their paths, else by their names, and else as in "the README" or "the parser module"."""
        request = self._request.casefold()
        exact = [
            name for name in self._folder.named_in([self._request]) if (self._folder.root / name).is_file()
        ]
        words = {word.rstrip(".") for word in re.findall(r"[\w.-]+", request)}
        stems = {*re.findall(r"(\w+) (?:module|file|script)\b", request), *words & {"readme", "changelog"}}
        files = [(name, PurePosixPath(name.casefold())) for name in ([] if exact else self._folder.files())]
        by_name = [name for name, path in files if path.suffix and path.name in words]
        return exact or by_name or [name for name, path in files if path.stem in stems]

    def _without_files(self) -> str:
        return (
            re.sub(r"(?i)\breadme\b|[\w./-]+\.[a-z]{1,4}\b(?!\()", "", self._request)
            if self._named
            else self._request
        )

    def _known_commands(self) -> list[tuple[str, str]]:
        """Each with the words around it. They are only proposed: none runs without approval."""
        known = [(note, note.removeprefix(WORKED)) for note in self._notes if note.startswith(WORKED)]
        lines = [note for note in self._notes if not note.startswith(WORKED)]
        for name in [name for name in self._folder.files() if "/" not in name and name.endswith(_PROSE)][:5]:
            with suppress(LocalmemError, OSError):
                lines += [line[:300] for line in self._folder.lines(name)[:500] if line.strip(" `shba")]
        for before, line in zip(["", *lines], lines, strict=False):
            known += [
                (f"{before} {line}", quoted or bare)
                for quoted, bare in _COMMAND.findall(line)
                if _is_program(quoted or bare)
            ]
        return known


def _is_program(command: str) -> bool:
    return command.startswith("./") or shutil.which(command.split()[0]) is not None


def _call(name: str, **given: object) -> Lead:
    return Lead([Call(name, given)])


def _quotes(text: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(text)]


def _keeping_its_name(schema: Schema, line: Line) -> Schema:
    """Such a model would often give the new value alone, and so wipe out the rest of the line."""
    name = re.match(r"[\w. ]{1,80}= ?", line.text.strip())
    start = name[0].replace(".", r"\.") if name else ""
    new = {"type": "string", "pattern": f"^{start}[^\\n]+$"}
    return schema | {
        "properties": schema["properties"] | {"old_text": {"const": line.text.strip()}, "new_text": new}
    }
