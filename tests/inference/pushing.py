"""A real engine whose logits are pushed towards a text."""

from collections import defaultdict
from functools import cache

from localmem.grammar.calls import Call
from localmem.inference.engine import Engine


class Pusher:
    """Pushes each attempt towards the next of `texts`, and harder still towards the tokens `always`."""

    def __init__(self, engine, texts, always):
        self._engine, self._texts, self._always = engine, [text.encode() for text in texts], list(always)
        self.prompts = []  # one for each attempt

    def predict(self, tokens, outputs, rows=None):
        vocabulary = self._engine.vocabulary
        logits = Engine.predict(self._engine, tokens, outputs, rows)
        target = self._texts[min(len(self.prompts), len(self._texts)) - 1]
        tokens = tokens[len(self.prompts[-1]) :]
        for row, scores in enumerate(logits):
            written = vocabulary.join(tokens[: len(tokens) - outputs + 1 + row])
            if written == target:
                scores[list(vocabulary.endings)] += 1000
            elif target.startswith(written):
                rest = target[len(written) :]
                for length in range(1, min(len(rest), 20) + 1):
                    scores[_spellings(vocabulary)[rest[:length]]] += 1000 + 100 * length
            scores[self._always] += 10_000
        return logits


@cache
def _spellings(vocabulary):
    tokens = defaultdict(list)
    for token, piece in enumerate(vocabulary.pieces):
        tokens[piece].append(token)
    return tokens


def tool(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def spelt(model, name, **arguments):
    """A call as the model's family writes it."""
    return model.prompter.format.syntax.write([Call(name, arguments)])


NOTE = tool("note", text={"type": "string"})
