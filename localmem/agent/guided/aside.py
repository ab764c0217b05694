"""A question put to the model apart from the conversation, with examples that stay in a cache of its own."""

import math

from localmem.inference.forms import Form
from localmem.inference.messages import Turn
from localmem.inference.model import Model, PromptTooLong
from localmem.inference.usage import Usage


class SmallQuestion:
    def __init__(self, instructions: str, *examples: tuple[str, str]) -> None:
        shown = [(Turn("user", given), Turn("assistant", answer)) for given, answer in examples]
        self._turns = [Turn("system", instructions), *(turn for pair in shown for turn in pair)]

    def ask(self, model: Model, text: str, form: Form, max_tokens: int, usage: Usage) -> str:
        """The answer, or nothing if `text` is too long for the cache."""
        aside = model.aside(self)
        try:
            prompt = aside.encode([*self._turns, Turn("user", text)])
            return aside.answer(prompt, form, max_tokens, temperature=0, usage=usage).text
        except PromptTooLong:
            return ""

    def log_chance(self, model: Model, text: str, answer: str, usage: Usage) -> float:
        """The logarithm of the chance that the model begins `answer`. If it cannot be asked, of one half."""
        aside = model.aside(self)
        try:
            return aside.log_chance(aside.encode([*self._turns, Turn("user", text)]), answer, usage)
        except PromptTooLong:
            return math.log(0.5)
