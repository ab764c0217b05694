"""How fast a model with random weights runs, which is how fast a trained one of its shape would."""

import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from localmem import Model
from localmem.inference.engine import Logits

CONTEXT = 512


def book_room(guest_name: str, city: str, nights: int, breakfast: bool = False) -> None:
    """Book a hotel room."""


def convert_currency(amount: float, from_currency: str, to_currency: str) -> None:
    """Convert money."""


def send_email(to: list[str], subject: str, body: str) -> None:
    """Send an email."""


def remember(fact: str) -> None:
    """Note a lasting fact about the user."""


TOOLS = [book_room, convert_currency, send_email, remember]
CALLS = {
    "Book a room for Ana Maria Silva in San Sebastián for 12 nights.": (
        book_room,
        ["Ana Maria Silva", "San Sebastián", 12],
    ),
    "Per Hansen needs three nights in Oslo, with breakfast.": (book_room, ["Per Hansen", "Oslo", 3, True]),
    "Convert 2500.75 EUR to USD.": (convert_currency, [2500.75, "EUR", "USD"]),
    "What are ninety pounds in yen?": (convert_currency, [90, "GBP", "JPY"]),
    "Email kim@example.org that the meeting has moved to Thursday at half past two.": (
        send_email,
        [["kim@example.org"], "New meeting time", "The meeting has moved to Thursday at half past two."],
    ),
    "I moved to Lisbon last spring.": (remember, ["The user has lived in Lisbon since last spring."]),
}
PROSE = {
    "Why is the sky blue?": (
        "Sunlight holds every colour, and the molecules of the air scatter short wavelengths far more "
        "strongly than long ones. Blue light is therefore thrown across the whole sky, while red light "
        "passes almost straight through. At sunset the light crosses so much air that little blue is left "
        "in it, and the sky near the sun turns orange and red."
    )
}


def prompt_rate(model: Model, length: int) -> float:
    """Tokens a second, in the second reading of a prompt of that length."""
    for seed in (1, 2):
        seconds = _pass_seconds(model, noise(length, seed), 1)
    return round(length / seconds, 1)


def pass_costs(model: Model, sizes: Sequence[int], repeats: int) -> dict[str, Any]:
    """Median milliseconds of a pass by batch size. A GPU is quicker to repeat the last size."""
    tokens = noise(CONTEXT + max(sizes))
    model.engine.predict(tokens, 1)

    def medians(order: list[int]) -> dict[int, float]:
        times = [(size, _pass_seconds(model, tokens[: CONTEXT + size], size)) for size in order]
        return {n: round(1000 * statistics.median(t for size, t in times if size == n), 2) for n in sizes}

    steady = medians(sorted([*sizes] * repeats))
    return {"same size as the last": steady, "another size": medians([*sizes] * repeats)}


def written_calls() -> dict[str, str]:
    """By request, in Llama 3's format."""
    calls = {}
    for request, (tool, values) in CALLS.items():
        arguments = dict(zip(tool.__code__.co_varnames, values, strict=False))
        calls[request] = json.dumps({"name": tool.__name__, "parameters": arguments}, ensure_ascii=False)
    return calls


def generation(model: Model) -> dict[str, Any]:
    """Tokens a second over scripted answers, with and without drafts."""
    return {
        f"{kind}, drafts {'on' if drafts else 'off'}": _answer_all(model, answers, tools, drafts)
        for kind, answers, tools in (("calls", written_calls(), TOOLS), ("prose", PROSE, None))
        for drafts in (False, True)
    }


def noise(length: int, seed: int = 0) -> list[int]:
    return random.Random(seed).choices(range(1000, 30_000), k=length)


def _pass_seconds(model: Model, tokens: list[int], outputs: int) -> float:
    started = time.perf_counter()
    model.engine.predict(tokens, outputs)
    return time.perf_counter() - started


def _answer_all(model: Model, answers: dict[str, str], tools: Any, drafts: bool) -> dict[str, float]:
    total = Counter[str]()
    for request, answer in answers.items():
        with steered(model, answer.encode()):
            result = model.call(request, tools, temperature=0, drafts=drafts)
        written = [{"name": call.name, "parameters": call.arguments} for call in result.calls]
        if not (written == [json.loads(answer)] if tools else result.text == answer):
            raise AssertionError(f"The model left its script: {result}")
        usage = result.usage
        total.update(tokens=usage.completion_tokens, passes=usage.passes, seconds=usage.completion_seconds)
    rate = round(total["tokens"] / total["seconds"], 1)
    return {"tokens": total["tokens"], "passes": total["passes"], "tokens/s": rate}


@contextmanager
def steered(model: Model, answer: bytes) -> Iterator[None]:
    """Every pass is run, and then `answer` is made the likeliest text. Drafts cannot guess at noise."""
    vocabulary, predict, prompt = model.engine.vocabulary, model.engine.predict, list[int]()

    def steer(tokens: list[int], outputs: int, *more: Any) -> Logits:
        prompt[:] = prompt or tokens
        rows = predict(tokens, outputs, *more)
        for end, logits in enumerate(rows, len(tokens) - outputs + 1):
            rest = answer[len(vocabulary.join(tokens[len(prompt) : end])) :].decode(errors="ignore")
            logits[vocabulary.encode_more(rest)[0] if rest else vocabulary.eos] += 1000
        return rows

    with patch.object(model.engine, "predict", steer):
        yield
