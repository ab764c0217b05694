"""The call formats of model families, as data."""

from dataclasses import dataclass

from localmem.grammar.calls import CallSyntax


@dataclass(frozen=True)
class CallFormat:
    name: str
    syntax: CallSyntax
    # These two serve when the chat template cannot show tools itself. TOOLS and RESULT are filled in.
    instructions: str
    result: str = "<tool_response>\nRESULT\n</tool_response>"


def _plain(name: str, syntax: CallSyntax) -> CallFormat:
    example = syntax.enclose([syntax.head("FUNCTION_NAME") + '{"ARGUMENT": "VALUE"}'])
    instructions = (
        f"You can call these functions:\nTOOLS\n\nTo call one, answer in exactly this form:\n{example}\n"
        "You will then be given its result. When no function is needed, answer in plain text."
    )
    return CallFormat(name, syntax, instructions)


# The prompt that SmolLM2 was trained on, from its model card (HuggingFaceTB, Apache-2.0).
_SMOLLM2_INSTRUCTIONS = (
    "You are an expert in composing functions. You are given a question and a set of possible functions. \n"
    "Based on the question, you will need to make one or more function/tool calls to achieve the purpose. \n"
    "If none of the functions can be used, point it out and refuse to answer. \n"
    "If the given question lacks the parameters required by the function, also point it out.\n\n"
    "You have access to the following tools:\n<tools>TOOLS</tools>\n\n"
    "The output MUST strictly adhere to the following format, and NO other text MUST be included.\n"
    "The example format is as follows. Please make sure the parameter type is correct. "
    "If no function call is needed, please make the tool calls an empty list '[]'.\n"
    '<tool_call>[\n{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},\n'
    "... (more tool calls as required)\n]</tool_call>"
)

_FORMATS = (
    CallFormat(
        "smollm2",
        CallSyntax(tag="<tool_call>", start="[", separator=", ", end="]</tool_call>", may_be_empty=True),
        _SMOLLM2_INSTRUCTIONS,
    ),
    _plain(
        "hermes",
        CallSyntax(tag="<tool_call>", start="\n", after_arguments="}\n</tool_call>", separator="\n<tool_call>\n"),
    ),
    _plain("llama3", CallSyntax(before_arguments='", "parameters": ')),
    _plain("mistral", CallSyntax(tag="[TOOL_CALLS]", start="[", separator=", ", end="]")),
    _plain(
        "mistral-args",
        CallSyntax(
            tag="[TOOL_CALLS]",
            before_name="",
            before_arguments="[ARGS]",
            after_arguments="",
            separator="[TOOL_CALLS]",
        ),
    ),
    _plain("airoboros", CallSyntax(before_name='{"function": "', before_arguments='", "params": ')),
    _plain("generic", CallSyntax(tag="<call>", after_arguments="}</call>", separator="\n<call>")),
)
FORMATS = {call_format.name: call_format for call_format in _FORMATS}
