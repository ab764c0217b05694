import numpy as np
import pytest

from localmem import Agent
from localmem.agent.eviction import SUMMARY_REQUEST, WARNING
from localmem.grammar.calls import Call


class Script:
    """Replaces a real model's logits, so that it wants to say given things. Tokenizer and grammar are real.

    Where the grammar refuses what it wants, it writes whatever ends soonest.
    """

    def __init__(self, model, monkeypatch):
        self.model, self.vocabulary = model, model.engine.vocabulary
        self.steps, self.saves, self.summaries = [], [], []
        self.prompts, self.sizes = [], []
        self._generate = model.generate
        self._tokens = {piece: token for token, piece in enumerate(self.vocabulary.pieces)}
        monkeypatch.setitem(vars(model), "generate", self.generate)
        monkeypatch.setitem(vars(model.engine), "predict", self.predict)

    def call(self, name, /, **arguments):
        return self.model.prompter.format.syntax.write([Call(name, arguments)])

    def generate(self, prompt, *arguments, **options):
        text = self.vocabulary.join(prompt).decode()
        last_request = text.rpartition("<|im_start|>user")[2]
        if SUMMARY_REQUEST[:20] in last_request:
            wanted = self.summaries.pop(0) if self.summaries else "We talked."
        elif WARNING in text:
            wanted = self.saves.pop(0) if self.saves else "Nothing to save."
        else:
            wanted = self.steps.pop(0) if self.steps else "Fine."
        self._wanted, self._start = wanted.encode(), len(prompt)
        self.prompts.append(text)
        self.sizes.append(len(prompt))
        return self._generate(prompt, *arguments, **options)

    def predict(self, tokens, outputs, rows=None):
        assert len(tokens) <= self.model.window
        logits = np.zeros((outputs, self.vocabulary.size), np.float32)
        logits[:, [self._tokens[piece] for piece in (b'"', b"}", b"]")]] = [3, 2, 1]
        logits[:, list(self.vocabulary.endings)] = 4
        for row, scores in enumerate(logits):
            written = self.vocabulary.join(tokens[self._start : len(tokens) - outputs + 1 + row])
            rest = self._wanted[len(written) :] if self._wanted.startswith(written) else b""
            for length in range(1, min(len(rest), 16) + 1):
                if rest[:length] in self._tokens:
                    scores[self._tokens[rest[:length]]] = 10 + length
        return logits


@pytest.fixture
def script(small_model, monkeypatch):
    return Script(small_model, monkeypatch)


@pytest.fixture
def agent(script):
    with Agent.open("sam", script.model) as opened:
        yield opened
