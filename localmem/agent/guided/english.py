"""A small question for the model: what is this in English? The embedder and our cues read that best.

A translation only helps to sort and find. What is stored and recalled is always the user's own words.
"""

from localmem.agent.guided.aside import SmallQuestion
from localmem.grammar.tree import Chars, repeat
from localmem.inference.forms import Form
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.memory.words import is_foreign

_MAX_TOKENS = 60
_QUESTION = SmallQuestion(
    "Translate each message into English. Do not answer it.",
    ("Tengo una gata que se llama Luna.", "I have a cat called Luna."),
    ("Où est-ce que j'habitais avant ?", "Where did I live before?"),
    ("Wann fährt mein Zug?", "When does my train leave?"),
    ("我对花粉过敏", "I'm allergic to pollen"),
    ("Obrigado, até logo", "Thanks, see you later"),
    ("Che lavoro fa mia moglie?", "What is my wife's job?"),
)
_LINE = Form(repeat(Chars(((0x20, 0x24F), (0x2010, 0x2026))), 1, None))


def in_english(model: Model, text: str, usage: Usage) -> str:
    return (is_foreign(text) and _QUESTION.ask(model, text, _LINE, _MAX_TOKENS, usage)) or text
