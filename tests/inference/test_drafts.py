import numpy as np
import pytest

from localmem.inference.constraint import Constraint
from localmem.inference.costs import Costs
from localmem.inference.cursor import locate
from localmem.inference.drafts import Drafter
from localmem.inference.forms import FREE_TEXT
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


def test_drafts_do_not_change_what_is_sampled_at_a_temperature(small_model, monkeypatch):
    """The logits are a fixed function of the text, as rounding by batch size would hide a small bias."""
    vocabulary = small_model.engine.vocabulary
    chances = {b"Oslo": 0.5, b"Rome": 0.3, b"Bern": 0.2}
    firsts = [vocabulary.encode_more(city.decode())[0] for city in chances]

    def predict(tokens, outputs, rows=None):
        logits = np.full((outputs, vocabulary.size), -40, np.float32)
        logits[:, firsts] = np.log(list(chances.values())) * 0.8
        return logits

    monkeypatch.setitem(vars(small_model.engine), "predict", predict)
    city = {"enum": [city.decode() for city in chances]}
    schema = {"properties": {"to": city, "by": city}, "required": ["to", "by"], "additionalProperties": False}
    options = {"schema": schema | {"type": "object"}, "temperature": 0.8, "top_p": 1, "min_p": 0}
    drafted = [small_model.call("Go to Bern by Rome.", seed=seed, **options) for seed in range(150)]
    plain = [
        small_model.call("Go to Bern by Rome.", seed=seed, drafts=False, **options) for seed in range(20)
    ]
    assert [result.value for result in plain] == [result.value for result in drafted[:20]]
    assert sum(r.usage.passes for r in drafted[:20]) < sum(r.usage.passes for r in plain)
    drawn = [value.encode() for result in drafted for value in result.value.values()]
    for city, chance in chances.items():
        assert abs(drawn.count(city) - chance * len(drawn)) < 3 * (len(drawn) * chance * (1 - chance)) ** 0.5


def test_a_drafter_whose_guesses_fail_stops_drafting(small_model):
    vocabulary = small_model.engine.vocabulary
    constraint = Constraint.parse(vocabulary, FREE_TEXT.gbnf)

    def sizes(word):
        drafter = Drafter(vocabulary, lambda _: [(b" again", 0.8)], Costs(0.4, 0.26, 0.37, 0.6))
        return [len(drafter.propose(constraint, word * count, 1, 99).tokens) for count in range(1, 12)]

    wrong, right = sizes(b" other"), sizes(b" again")
    assert right[-1] >= right[0] == wrong[0] > wrong[-1] == 0


def test_costs_follow_the_times_of_passes():
    flat = Costs.fitted({1: 0.01, 3: 0.0099, 8: 0.011, 16: 0.012})
    steep = Costs.fitted({1: 0.06, 3: 0.14, 8: 0.24, 16: 0.42})
    assert [flat.of(size) for size in (1, 16)] == pytest.approx([1, 1.2])
    assert [steep.of(size) * 0.06 for size in (1, 3, 8, 16)] == pytest.approx([0.06, 0.14, 0.24, 0.42])
