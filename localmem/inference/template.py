"""A GGUF file's chat template, run in a sandbox."""

import json
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2.ext import Extension
from jinja2.parser import Parser

from localmem.errors import LocalmemError
from localmem.inference.sandbox import Runaway, Sandbox, run

# For files from before templates were stored in them, most of which descend from Llama 2.
LLAMA_2 = (
    "{% set system = messages[0].content if messages[0].role == 'system' else '' %}"
    "{% for message in messages if message.role != 'system' %}"
    "{% if message.role == 'user' %}{{ bos_token }}[INST] "
    "{% if loop.first and system %}{{ '<<SYS>>\n' + system + '\n<</SYS>>\n\n' }}{% endif %}"
    "{{ message.content | trim }} [/INST]"
    "{% else %} {{ message.content | trim }} {{ eos_token }}{% endif %}"
    "{% endfor %}"
)


class TemplateRefusal(Exception):
    """The template does not take the conversation in this shape."""


class ChatTemplate:
    def __init__(self, source: str, bos: str, eos: str) -> None:
        # The settings and helpers are those that transformers gives a template.
        environment = Sandbox(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _Generation]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(
            bos_token=bos,
            eos_token=eos,
            raise_exception=_refuse,
            strftime_now=lambda layout: datetime.now().strftime(layout),
        )
        self.source = source or LLAMA_2
        try:
            self._template = environment.load(self.source)
        except (jinja2.TemplateError, RecursionError, SyntaxError, ValueError) as error:
            raise unusable(error) from error

    def render(
        self, messages: list[dict[str, Any]], tools: list[Any] | None = None, *, ask: bool = True
    ) -> str:
        today = datetime.now().strftime("%d %b %Y")
        variables = {"messages": messages, "add_generation_prompt": ask, "enable_thinking": False}
        # Templates name the date in various ways, and FireFunction's fails without `functions`.
        variables |= {"date_string": today, "datetime": today, "functions": ""}
        try:
            return run(self._template, variables | ({"tools": tools} if tools else {}))
        except Runaway as error:
            raise unusable(error) from None
        except Exception as error:  # a template is a stranger's program, and can fail in any way
            raise TemplateRefusal(error) from error


def unusable(cause: object) -> LocalmemError:
    cause = " ".join(str(cause).split())[:200]
    return LocalmemError(f"The model's chat template fails ({cause}). Set `chat_template` in models.toml.")


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training. It prints its body."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Never escapes letters, even on request: a model that reads \\u00fc writes it too."""
    return json.dumps(value, ensure_ascii=False, **options)


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)
