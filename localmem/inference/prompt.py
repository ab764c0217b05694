"""A conversation and its tools as a prompt, in the first layout of which the template loses nothing."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, groupby
from typing import Any

from localmem.grammar.calls import Call
from localmem.inference.formats import FORMATS, CallFormat
from localmem.inference.messages import Turn
from localmem.inference.template import ChatTemplate, TemplateRefusal, unusable
from localmem.inference.thinking import find_thinking
from localmem.inference.tools import Tool

Message = dict[str, Any]

_STAND_IN = re.compile("\udc00(\\d+)\udc00")
_PROBE_TOOL = Tool("probe", "Probes.", {"type": "object", "properties": {"x": {"type": "string"}}})
_PROBE_CALL = Call("probe", {"x": "y"})


class Prompter:
    def __init__(
        self, template: ChatTemplate, escape: Callable[[str], str], identity: str, call_format: str | None
    ) -> None:
        """`identity` is the model's name, which tells apart families that share a template."""
        self._template = template
        self._escape = escape
        native = self._native_format()
        self.format = FORMATS[call_format or native or _likely_format(identity, template.source)]
        self._is_native = self.format.name == native
        asking = self._lay_out([Turn("user", "QUESTION")], ())
        request = asking.rpartition("QUESTION")[2]
        thinking = find_thinking(template.source, request)
        self._answer_start = "" if thinking and not thinking.start else self._find_answer_start(asking)
        self.thinking = None if self._answer_start else thinking

    def render(self, turns: Sequence[Turn], tools: Sequence[Tool], *, brief: bool = False) -> str:
        return self._lay_out(turns, tools, brief) + self._answer_start

    def _lay_out(self, turns: Sequence[Turn], tools: Sequence[Tool], brief: bool = False) -> str:
        turns = [self._escape_turn(turn) for turn in turns]
        shown = [self._escape_value(tool.describe()) for tool in tools]
        must_show = [turn.text.strip() for turn in turns] + [tool["function"]["name"] for tool in shown]
        must_show += [call.name for turn in turns for call in turn.calls]
        for messages, native_tools in self._layouts(turns, shown, brief):
            with suppress(TemplateRefusal):
                prompt = self._template.render(messages, native_tools)
                if _shows_all(prompt, must_show):
                    return prompt
        return self._lay_out_unseen(messages)

    def _lay_out_unseen(self, messages: list[Message]) -> str:
        """For a template that edits some text, such as all before a `</think>`: it is given stand-ins."""
        stand_ins = [
            {"role": message["role"], "content": f"\udc00{number}\udc00", "reasoning_content": ""}
            for number, message in enumerate(messages)
        ]
        try:
            prompt = self._template.render(stand_ins)
        except TemplateRefusal as refusal:
            raise unusable(refusal) from None
        if set(_STAND_IN.findall(prompt)) != set(map(str, range(len(messages)))):
            raise unusable("it leaves out part of the conversation")
        return _STAND_IN.sub(lambda found: messages[int(found[1])]["content"], prompt)

    def _layouts(
        self, turns: list[Turn], tools: list[Any], brief: bool
    ) -> Iterator[tuple[list[Message], list[Any] | None]]:
        if self._is_native and tools:
            yield _structured(turns), tools
        if tools:
            # First, because they change least: what follows a change has to be read again.
            turns = [Turn("system", self.format.instructions(tools, brief=brief)), *turns]
        system, dialogue = _flattened(turns, self.format)
        if system:
            yield [{"role": "system", "content": system}, *dialogue], None
            dialogue[0] = {"role": "user", "content": f"{system}\n\n{dialogue[0]['content']}"}
        yield dialogue, None

    def _native_format(self) -> str | None:
        """The format in which the template itself writes a call, if it is one that we know."""
        turns = [Turn("user", "Hi"), Turn("assistant", "", (_PROBE_CALL,)), Turn("tool", "Done")]
        with suppress(TemplateRefusal):
            written = self._template.render(_structured(turns), [_PROBE_TOOL.describe()])
            written = re.sub(r"\s|\[CALL_ID\]\w+", "", written)
            for name, call_format in FORMATS.items():
                call = re.sub(r"\s", "", call_format.syntax.write([_PROBE_CALL]))
                if call[: call.index("}")] in written:
                    return name
        return None

    def _find_answer_start(self, asking: str) -> str:
        """Markup between the template's request for an answer and the answer, such as a channel."""
        messages = [{"role": "user", "content": "QUESTION"}, {"role": "assistant", "content": "ANSWER"}]
        with suppress(TemplateRefusal):
            answered = self._template.render(messages, ask=False)
            if answered.startswith(asking) and "ANSWER" in answered:
                markup = answered[len(asking) : answered.index("ANSWER")]
                return markup if markup.strip() else ""
        return ""

    def _escape_turn(self, turn: Turn) -> Turn:
        calls = tuple(Call(self._escape(c.name), self._escape_value(c.arguments)) for c in turn.calls)
        return Turn(turn.role, self._escape(turn.text), calls)

    def _escape_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._escape_value(key): self._escape_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._escape_value(item) for item in value]
        return self._escape(value) if isinstance(value, str) else value


def _likely_format(identity: str, template: str) -> str:
    """For a template that does not write calls in a way that we know."""
    if "airoboros" in identity.lower():
        return "airoboros"
    # A model that knows the tag writes it more readily than any other, whatever it was taught to put inside.
    if "<tool_call>" in template or "<tools>" in template or "smollm3" in identity.lower():
        return "hermes"
    return "smollm2" if "smollm" in f"{identity} {template}".lower() else "generic"


def _structured(turns: list[Turn]) -> list[Message]:
    """Messages for a template that knows tools. Mistral's insist on ids of nine characters."""
    messages: list[Message] = []
    numbers = count()
    unanswered: list[Message] = []
    for turn in turns:
        message: Message = {"role": turn.role, "content": turn.text}
        if turn.calls:
            functions = [{"name": call.name, "arguments": call.arguments} for call in turn.calls]
            unanswered = [
                {"id": f"call{next(numbers):05}", "type": "function", "function": f} for f in functions
            ]
            message["tool_calls"] = list(unanswered)
        elif turn.role == "tool" and unanswered:
            call = unanswered.pop(0)
            message |= {"tool_call_id": call["id"], "name": call["function"]["name"]}
        messages.append(message)
    return messages


def _flattened(turns: list[Turn], call_format: CallFormat) -> tuple[str, list[Message]]:
    """System text, and strictly alternating turns of plain text that begin with the user's."""
    leading = next((index for index, turn in enumerate(turns) if turn.role != "system"), len(turns))
    dialogue = [
        {"role": role, "content": "\n\n".join(_as_text(turn, call_format) for turn in run)}
        for role, run in groupby(turns[leading:], lambda t: "assistant" if t.role == "assistant" else "user")
    ]
    if not dialogue or dialogue[0]["role"] != "user":
        dialogue.insert(0, {"role": "user", "content": ""})
    return "\n\n".join(turn.text for turn in turns[:leading]), dialogue


def _as_text(turn: Turn, call_format: CallFormat) -> str:
    if turn.role == "tool":
        return call_format.result(turn.text)
    return turn.text + (call_format.syntax.write(turn.calls) if turn.calls else "")


def _shows_all(prompt: str, texts: list[str]) -> bool:
    position = 0
    for text in texts:
        # Most come in order, so that the search is seldom from the start.
        found = prompt.find(text, position)
        if found < 0 and text not in prompt and json.dumps(text, ensure_ascii=False)[1:-1] not in prompt:
            return False
        position = max(found, position)
    return True
