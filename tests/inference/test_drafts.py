import numpy as np
import pytest

from localmem.inference.cursor import locate
from localmem.inference.guesses import Guesser, outlines_of
from localmem.inference.sampler import Sampler
from localmem.inference.spelling import spell

TIE = 0.3  # logits of a quantised model differ by about this much between batch sizes


def book_room(guest_name: str, city: str, nights: int, breakfast: bool = False):
    """Book a hotel room."""


def convert_currency(amount: float, from_currency: str, to_currency: str):
    """Convert money."""


PASSAGE = "The quick brown fox jumps over the lazy dog, and the slow green turtle walks under the old bridge."
REQUESTS = [
    ("Book a room for Ana Maria Silva in San Sebastián for 12 nights", "required"),
    ("Convert 2500.75 EUR to USD, and 310 GBP to JPY", "required"),
    ("Book 3 nights in Oslo for Per, with breakfast", "book_room"),
    (f"Repeat this twice: {PASSAGE}", None),
]


def test_drafts_do_not_change_greedy_output(small_model, monkeypatch):
    choose, choices = Sampler.choose, []

    def record(self, logits, admits):
        choices.append((choose(self, logits, admits), logits))
        return choices[-1][0]

    monkeypatch.setattr(Sampler, "choose", record)
    passes, identical = np.zeros(2), 0
    for text, choice in REQUESTS:
        runs = []
        for drafts in (False, True):
            choices.clear()
            tools = [book_room, convert_currency] if choice else None
            result = small_model.call(text, tools, choice or "auto", max_tokens=70, drafts=drafts)
            passes[int(drafts)] += result.usage.passes
            runs.append((list(choices), (result.text, result.calls)))
        (plain, plain_result), (drafted, drafted_result) = runs
        for (token, logits), (other, _) in zip(plain, drafted, strict=False):
            if token != other:
                assert logits[token] - logits[other] < TIE
                break
        else:
            assert plain_result == drafted_result
            identical += 1
    assert identical >= len(REQUESTS) // 2
    assert passes[1] < 0.85 * passes[0]


@pytest.mark.parametrize(
    ("sampled", "forced", "pieces"),
    [
        ('",', ' "city": "', ['",', '"', "city"]),  # the quote may be part of a token such as ' "/'
        ("get", "_calculat", ["get"]),  # "calculate" or "calculator" is for the model to say
        ("}", "}", ["}"]),  # "}}" would hide the model's wish to go on with "}},"
        ("a", " <|im_end|> b c", ["a"]),
    ],
)
def test_forced_text_is_split_only_where_that_decides_nothing(small_model, sampled, forced, pieces):
    vocabulary = small_model.engine.vocabulary
    tokens = spell(vocabulary, vocabulary.pieces.index(sampled.encode()), forced.encode(), room=99)
    assert [vocabulary.text(token).strip() for token in tokens if vocabulary.text(token) != " "] == pieces


def test_the_cursor_tells_keys_from_values():
    assert locate(b'[{"a":"x,{","b').in_key
    cursor = locate(b'[{"a": [1, "b\\"')
    assert cursor.in_string and not cursor.in_key
    assert locate(b'[{"a":{"b":1}},{').closed[0].values == {b'"b"': b"1"}


@pytest.mark.parametrize(
    ("written", "guess"),
    [
        (b'{"', b'city"'),
        (b'{"city":"San', b' Diego"'),
        (b'{"city":"San Diego', b'"'),
        (b'{"city":"x","days":1', b"20"),
        (b'{"city":"x","days":120', b"}"),
    ],
)
def test_guesses_follow_the_schema_and_the_request(written, guess):
    outlines = {"": outlines_of({"properties": {"city": {}, "days": {}}})}
    request = b"Weather in San Diego for 120 days?"
    assert next(Guesser(request, request, outlines).in_json(written))[0] == guess
