"""How a model spells its calls: the grammar of a reply, and the writing and reading of calls in it."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from localmem.grammar.prose import START, prose
from localmem.grammar.tree import EMPTY, Choice, Literal, Node, Repeat, Rule, Sequence

# How other families' calls show, which a model may have learnt as well.
_FOREIGN_MARKS = ("<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<function=", '"arguments":')
_BARE_CALLS = ('{"name"', '[{"name"')


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class CallSyntax:
    """The spelling: start, before_name NAME before_arguments {...} after_arguments, separator, ..., end."""

    tag: str = ""  # announces calls anywhere in a reply. With none, a reply is either text or calls
    start: str = ""  # follows the tag
    before_name: str = '{"name": "'
    before_arguments: str = '", "arguments": '
    after_arguments: str = "}"
    separator: str = "\n"
    end: str = ""
    may_be_empty: bool = False  # the model was taught to decline with an empty list

    @property
    def opening(self) -> str:
        """The text from which on a reply can only be calls."""
        return self.tag or self.before_name.partition(":")[0]

    def head(self, name: str) -> str:
        return self.before_name + json.dumps(name, ensure_ascii=False)[1:-1] + self.before_arguments

    def write(self, calls: Iterable[Call]) -> str:
        return self.enclose(self.head(c.name) + json.dumps(c.arguments, ensure_ascii=False) for c in calls)

    def enclose(self, calls: Iterable[str]) -> str:
        return self.tag + self.start + self.separator.join(c + self.after_arguments for c in calls) + self.end

    def split(self, reply: str) -> tuple[str, str]:
        """A reply's free text, and its calls so far."""
        if self.tag:
            text, tag, calls = reply.partition(self.tag)
            return text, tag + calls
        return ("", reply.lstrip()) if reply.lstrip().startswith(self.opening) else (reply, "")

    def settled_text(self, reply: str) -> str:
        """The free text of an unfinished reply, less an ending that may yet turn out to open a call."""
        text, calls = self.split(reply)
        if not self.tag:
            return "" if self.opening.startswith(text.lstrip()) else text
        return text if calls else short_of(text, self.tag)

    def read(self, text: str, names: Iterable[str]) -> list[Call]:
        """The calls in text that the grammar has admitted, but for one that is unfinished."""
        heads = {self.head(name): name for name in names}
        any_head = re.compile("|".join(map(re.escape, heads)))
        calls = []
        position = len(self.tag + self.start)
        while heads and (head := any_head.match(text, position)):
            try:
                arguments, position = json.JSONDecoder().raw_decode(text, head.end())
            except json.JSONDecodeError:
                break
            calls.append(Call(heads[head.group()], arguments))
            position += len(self.after_arguments + self.separator)
        return calls


def short_of(text: str, phrase: str) -> str:
    """`text` without an ending that is `phrase`, or may yet become it."""
    held = next((n for n in range(len(phrase), 0, -1) if text.endswith(phrase[:n])), 0)
    return text[: len(text) - held]


def reply_tree(
    syntax: CallSyntax,
    arguments: Mapping[str, Node],
    *,
    required: bool,
    parallel: bool,
    endings: Iterable[str] = (),
) -> Node:
    """A reply that calls the functions in `arguments` or, unless `required`, is text that imitates none.

    Nothing can follow one of `endings` in the text, and it cannot begin with one.
    """
    calls = _calls_after_opening(syntax, arguments, required, parallel) if arguments else None
    if required:
        assert calls is not None
        return Sequence((Choice((Literal(syntax.opening), Literal(" " + syntax.opening))), calls))
    closing_tags = re.findall(r"</\w+>", syntax.after_arguments + syntax.end)
    argument_key = syntax.before_arguments.removeprefix('",').strip()
    phrases: dict[str, Node | None] = dict.fromkeys([*closing_tags, argument_key, *_FOREIGN_MARKS])
    phrases |= dict.fromkeys(START + bare for bare in _BARE_CALLS)
    for ending in endings:
        phrases |= {ending: EMPTY, START + ending: None}
    return prose(phrases | {syntax.tag or START + syntax.opening: calls})


def _calls_after_opening(
    syntax: CallSyntax, arguments: Mapping[str, Node], required: bool, parallel: bool
) -> Node:
    call = Rule("call")
    before_name = len(syntax.before_name)
    named = (Sequence((Literal(syntax.head(name)[before_name:]), tree)) for name, tree in arguments.items())
    call.body = Sequence((Choice(tuple(named)), Literal(syntax.after_arguments)))
    first = Literal((syntax.tag + syntax.start + syntax.before_name).removeprefix(syntax.opening))
    more = [Repeat(Sequence((Literal(syntax.separator + syntax.before_name), call)), 0, None)] * parallel
    calls = Rule("calls")
    calls.body = Sequence((first, call, *more, Literal(syntax.end)))
    if syntax.may_be_empty and not required:
        calls.body = Choice((calls.body, Literal(syntax.start + syntax.end)))
    return calls
