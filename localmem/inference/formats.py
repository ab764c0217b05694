"""The call formats of model families, as data."""

import json
from dataclasses import dataclass
from typing import Any

from localmem.grammar import CompiledSchema, to_gbnf
from localmem.grammar.calls import CallSyntax, reply_tree
from localmem.inference.listing import listing


@dataclass(frozen=True)
class CallFormat:
    """The methods serve when the chat template cannot show tools and their results itself."""

    name: str
    syntax: CallSyntax
    trained_prompt: str = ""  # with TOOLS where they go

    def instructions(self, tools: list[Any], *, brief: bool) -> str:
        """`brief` shows signatures rather than schemas, and leaves the model free to chat."""
        functions = [tool["function"] for tool in tools]
        if self.trained_prompt and not brief:
            return self.trained_prompt.replace("TOOLS", listing(functions))
        shown = (
            "\n".join(_signature(**f) for f in functions) if brief else json.dumps(tools, ensure_ascii=False)
        )
        example = self.syntax.enclose([self.syntax.head("FUNCTION_NAME") + '{"ARGUMENT": "VALUE"}'])
        return (
            f"You can call these functions:\n{shown}\n\nTo call one, answer in this form:\n{example}\n"
            "When no function is needed, answer in plain text."
        )

    def result(self, text: str) -> str:
        return f"<tool_response>\n{text}\n</tool_response>"


def _signature(name: str, description: str, parameters: dict[str, Any]) -> str:
    properties = parameters.get("properties", {})
    if parameters.keys() - {"type", "properties", "required", "additionalProperties"}:
        return f"{name}({json.dumps(parameters, ensure_ascii=False)}): {description}"
    listed = (
        key if schema == {"type": "string"} else f"{key}: {json.dumps(schema, ensure_ascii=False)}"
        for key, schema in properties.items()
    )
    return f"{name}({', '.join(listed)}): {description}"


# The prompt that SmolLM2 was trained on, from its model card (HuggingFaceTB, Apache-2.0).
# The tools are moved to its end, so that all before them stays cached.
_SMOLLM2_PROMPT = (
    "You are an expert in composing functions. You are given a question and a set of possible functions. \n"
    "Based on the question, you will need to make one or more function/tool calls to achieve the purpose. \n"
    "If none of the functions can be used, point it out and refuse to answer. \n"
    "If the given question lacks the parameters required by the function, also point it out.\n\n"
    "The output MUST strictly adhere to the following format, and NO other text MUST be included.\n"
    "The example format is as follows. Please make sure the parameter type is correct. "
    "If no function call is needed, please make the tool calls an empty list '[]'.\n"
    '<tool_call>[\n{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},\n'
    "... (more tool calls as required)\n]</tool_call>\n\n"
    "You have access to the following tools:\n<tools>\nTOOLS\n</tools>"
)

_FORMATS = (
    CallFormat(
        "smollm2",
        CallSyntax(tag="<tool_call>", start="[", separator=", ", end="]</tool_call>", may_be_empty=True),
        _SMOLLM2_PROMPT,
    ),
    CallFormat(
        "hermes",
        CallSyntax(
            tag="<tool_call>", start="\n", after_arguments="}\n</tool_call>", separator="\n<tool_call>\n"
        ),
    ),
    CallFormat("llama3", CallSyntax(before_arguments='", "parameters": ')),
    CallFormat("mistral", CallSyntax(tag="[TOOL_CALLS]", start="[", separator=", ", end="]")),
    CallFormat(
        "mistral-args",
        CallSyntax(
            tag="[TOOL_CALLS]",
            before_name="",
            before_arguments="[ARGS]",
            after_arguments="",
            separator="[TOOL_CALLS]",
        ),
    ),
    CallFormat("airoboros", CallSyntax(before_name='{"function": "', before_arguments='", "params": ')),
    CallFormat("generic", CallSyntax(tag="<call>", after_arguments="}</call>", separator="\n<call>")),
)
FORMATS = {call_format.name: call_format for call_format in _FORMATS}


def calls_gbnf(schemas: dict[str, CompiledSchema], format_name: str | None = None) -> str:
    """A grammar for use elsewhere: calls in a family's format, or with none, one call as a JSON object."""
    syntax = FORMATS[format_name].syntax if format_name else CallSyntax()
    trees = {name: schema.tree for name, schema in schemas.items()}
    return to_gbnf(reply_tree(syntax, trees, required=True, parallel=bool(format_name)))
