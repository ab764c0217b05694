"""A small question for the model: what is this about? Its English topic links wordings and languages."""

import re

from localmem.agent.guided.aside import SmallQuestion
from localmem.grammar.tree import Chars, Literal, optional, repeat, rule, sequence
from localmem.inference.forms import Form
from localmem.inference.model import Model
from localmem.inference.usage import Usage

_UNNAMED = "other"

TOPIC_QUESTION = SmallQuestion(
    "Name the topic of each message in one to three English words.",
    ("I'm Omar.", "name"),
    ("What do I do to earn money?", "job"),
    ("We just relocated to Oslo!", "home"),
    ("Tengo una gata que se llama Luna.", "cat"),
    ("My sister Lena works as a pilot.", "sister's job"),
    ("They fitted a keypad on the gate today, what a mess. I chose 9021.", "gate code"),
    ("I can't eat eggs", "food allergy"),
    ("Où est-ce que j'habitais avant ?", "home"),
    ("The audit is due on 8 October.", "audit date"),
    ("Ich arbeite als Tischler.", "job"),
    ("when was my wife born", "wife's birthday"),
    ("I grew up in Iowa", "origin"),
    ("I traded the Honda in for a Tesla", "car"),
)
_WORD = rule("word", sequence(repeat(Chars(((ord("a"), ord("z")),)), 1, 20), optional(Literal("'s"))))
_FORM = Form(sequence(optional(Literal(" ")), _WORD, repeat(sequence(Literal(" "), _WORD), 0, 2)))
_NAMES_ITSELF = re.compile(r"(?i:my|our) ((?:[a-z'’]+ ){1,3}?)(?:is|are) (?:now )?[A-Z\d]")


def topic_of(model: Model, text: str, usage: Usage) -> str:
    if named := _NAMES_ITSELF.match(text):
        return named[1].strip()
    return TOPIC_QUESTION.ask(model, text, _FORM, 8, usage) or _UNNAMED
