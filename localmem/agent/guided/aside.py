"""A question put to the model apart from the conversation, with examples that it reads only once."""

import math
from weakref import WeakKeyDictionary

from localmem.inference.forms import Form
from localmem.inference.messages import Turn
from localmem.inference.model import Model, PromptTooLong
from localmem.inference.usage import Usage
from localmem.sequences import shared_length, shared_start


class SmallQuestion:
    def __init__(self, instructions: str, *examples: tuple[str, str]) -> None:
        shown = [(Turn("user", given), Turn("assistant", answer)) for given, answer in examples]
        self._turns = [Turn("system", instructions), *(turn for pair in shown for turn in pair)]
        self._starts = WeakKeyDictionary[Model, list[int]]()

    def ask(self, model: Model, text: str, form: Form, max_tokens: int, usage: Usage) -> str:
        """The answer, or nothing if `text` is too long for the cache."""
        try:
            prompt, fixed = self._encode(model.aside, text)
            return model.aside.answer(prompt, form, max_tokens, temperature=0, fixed=fixed, usage=usage).text
        except PromptTooLong:
            return ""

    def log_chance(self, model: Model, text: str, answer: str, usage: Usage) -> float:
        """The logarithm of the chance that the model begins `answer`. If it cannot be asked, of one half."""
        try:
            prompt, fixed = self._encode(model.aside, text)
            return model.aside.log_chance(prompt, answer, usage, fixed=fixed)
        except PromptTooLong:
            return math.log(0.5)

    def log_chances(self, model: Model, text: str, answers: list[str], usage: Usage) -> list[float]:
        """If it cannot be asked, the last answer is certain."""
        try:
            prompt, fixed = self._encode(model.aside, text)
            return model.aside.log_chances(prompt, answers, usage, fixed=fixed)
        except PromptTooLong:
            return [*[-math.inf] * (len(answers) - 1), 0]

    def read_examples(self, model: Model) -> None:
        model.aside.prefixes.read_fixed(*self._encode(model.aside, ""))

    def _encode(self, model: Model, text: str) -> tuple[list[int], int]:
        """The prompt, and how many of its tokens are the same for any `text`."""
        if model not in self._starts:
            self._starts[model] = shared_start(self._prompt(model, "a"), self._prompt(model, "Z"))
        prompt = self._prompt(model, text)
        return prompt, shared_length(prompt, self._starts[model])

    def _prompt(self, model: Model, text: str) -> list[int]:
        return model.encode([*self._turns, Turn("user", text)])
