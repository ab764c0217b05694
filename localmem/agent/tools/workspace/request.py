"""What the wording of a request says about a workspace. English only."""

import re
from pathlib import PurePosixPath

from localmem.agent.language.orders import leads_to_order
from localmem.agent.language.statements import is_question
from localmem.agent.pages import terms_of
from localmem.agent.tools.workspace.folder import Folder
from localmem.agent.tools.workspace.searching import IDENTIFIER, Line

MAX_CHARACTERS = 2000

_VERBS = {
    "run": "run(?! (?:me|us|through|over|by)\\b)|execute|rerun",
    "edit": "change|set|replace|update|edit|increase|decrease|raise|lower|reduce|bump|rename|switch|fix|make",
    "write": "create|write|add|make|save|put",
    "note": "note|remember",
}
_ORDERS = {kind: re.compile(rf"\b(?:{verbs})\b", re.I) for kind, verbs in _VERBS.items()}
_NEXT_CHANGE = re.compile(r",? and (?=(?:the )?\S+(?: \S+)? to )", re.I)
_NEXT_ORDER = re.compile(r",? (?:and then|and|then) (?=(?:run|execute|change|set|update|create) )", re.I)
_OF_CODE = re.compile(
    r"\b(?:files?|functions?|class(?:es)?|methods?|modules?|constants?|variables?|defin\w+|project|repo"
    r"|repository|code(?:base)?|config\w*|settings?|default|implement\w+)\b",
    re.I,
)
_ASKING = re.compile(rf"\b(?:where|which|how|who|does|do|find|value|from|{_VERBS['edit']})\b", re.I)
_FILE_NAME = re.compile(r"\breadme\b|[\w./-]+\.[a-z]{1,4}\b(?!\()", re.I)
_QUOTED = re.compile(r"""`([^`]+)`|"([^"]+)"|(?<!\w)'([^']+)'(?!\w)|“([^”]+)”""")


class Request:
    """Of several orders it is the first, and `later` has the rest."""

    def __init__(self, text: str, folder: Folder) -> None:
        self.text, self.later = text.strip()[:MAX_CHARACTERS], list[str]()
        unquoted = _QUOTED.sub(lambda quote: "_" * len(quote[0]), self.text)
        if (joint := _NEXT_ORDER.search(unquoted)) and any(map(self.orders, ("run", "edit", "write"))):
            self.text, self.later = self.text[: joint.start()], [self.text[joint.end() :]]
        elif (joint := _NEXT_CHANGE.search(unquoted)) and self.orders("edit"):
            self.text, self.later = self.text[: joint.start()], [f"Set {self.text[joint.end() :]}"]
        self.is_question = is_question(self.text)
        self.files = _files_named(self.text, folder)
        self.apart_from_files = _FILE_NAME.sub("", self.text) if self.files else self.text
        names = "|".join(re.escape(one) for name in self.files for one in (name, name.rpartition("/")[2]))
        self.change = re.sub(rf"""\s+in [`"']?(?:{names or "(?!)"})[`"']?|^In [`"']\S+""", "", self.text)
        self.identifiers: list[str] = IDENTIFIER.findall(self.apart_from_files)
        self.speaks_of_code = bool(self.files or _OF_CODE.search(self.text))

    def orders(self, kind: str) -> re.Match[str] | None:
        verbs = _ORDERS[kind].finditer(self.text)
        return next((verb for verb in verbs if leads_to_order(self.text[: verb.start()])), None)

    def has(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.text, re.I))

    def is_about(self, line: Line, text: str) -> bool:
        """One shared word may be chance, unless the request speaks of code or the line defines that word."""
        shared = terms_of(line.text) & terms_of(text)
        return len(shared) > 1 or bool(shared & terms_of(line.defined) or (shared and self.speaks_of_code))


def subject_of(text: str) -> str:
    """Without the words that any request about code may have."""
    return " ".join(_ASKING.sub("", _OF_CODE.sub("", text)).split())


def quotes_in(text: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(text)]


def _files_named(text: str, folder: Folder) -> list[str]:
    """By their paths, else by their names, and else as in "the README" or "the parser module"."""
    if exact := [name for name in folder.named_in([text]) if (folder.root / name).is_file()]:
        return exact
    words = {word.rstrip(".") for word in re.findall(r"[\w.-]+", text.casefold())}
    stems = {
        *re.findall(r"(\w+) (?:module|file|script)\b", text.casefold()),
        *words & {"readme", "changelog"},
    }
    names = {name: name.rpartition("/")[2].casefold() for name in folder.files()}
    by_name = [name for name, last in names.items() if "." in last and last in words]
    return by_name or [name for name, last in names.items() if stems and PurePosixPath(last).stem in stems]
