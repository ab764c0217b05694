from dataclasses import replace
from typing import Literal

import numpy as np
import pytest

from localmem import Model
from localmem.grammar.calls import Call
from localmem.inference.agenda import agenda
from localmem.inference.calibrated.calibration import Calibration, Signs, calibration_for
from localmem.inference.calibrated.evidence import Evidence
from localmem.inference.listing import listing
from localmem.inference.messages import Turn
from localmem.inference.shortlist import shortlist
from localmem.inference.tools import Tool, read_tools


def forecast(city: str, days: int = 1):
    """Get the weather forecast."""


def book_hotel(city: str):
    """Reserve a room."""


TOOLS = read_tools([forecast, book_hotel])
ONLY_IF_SAID = Calibration(Signs(odds=0, detail=0, match=0, unsupported=-1, doubt=0), -0.6, is_careless=False)
OSLO, ROME = Call("forecast", {"city": "Oslo"}), Call("forecast", {"city": "Rome"})


@pytest.fixture
def ask(family, push, monkeypatch):
    """The model wants to write each of `attempts` in turn: a list of calls, or a text."""
    model = family("smollm2", "smollm2")
    monkeypatch.setattr(model, "calibration", ONLY_IF_SAID)

    def run(messages, *attempts, **options):
        write = model.prompter.format.syntax.write
        push(model, *(write(one) if isinstance(one, list) else one for one in attempts))
        return model.call(messages, TOOLS, **options)

    run.model = model
    return run


def test_a_made_up_call_gives_way_to_a_reply(ask):
    result = ask("Hello!", [OSLO], "Hi.")
    assert (result.calls, result.text, result.truncated) == ([], "Hi.", False)
    assert "Oslo" in result.raw
    assert ask("Hello!", [OSLO], tool_choice="required").calls == [OSLO]


def test_no_arguments_are_written_once_none_could_make_a_call_due(ask, monkeypatch):
    by_name = Calibration(Signs(odds=0, detail=0, match=1, unsupported=-1, doubt=0), 0.4, is_careless=False)
    monkeypatch.setattr(ask.model, "calibration", by_name)
    assert ask("I am in Oslo.", [OSLO], "Good.").raw == "Good."
    wrong = ask("I booked a hotel in Oslo.", [OSLO], "Good.")
    assert wrong.text == "Good." and "forecast" in wrong.raw and "Oslo" not in wrong.raw
    assert wrong.usage.prompt_tokens == len(
        ask.model.encode([Turn("user", "I booked a hotel in Oslo.")], TOOLS)
    )


def test_a_call_is_weighed_against_the_whole_conversation(ask):
    turns = [Turn("user", "I am in Oslo."), Turn("assistant", "Want the forecast?"), Turn("user", "Yes.")]
    assert ask(turns, [OSLO]).calls == [OSLO]


def test_after_a_result_only_a_new_call_with_said_values_is_made(ask):
    turns = [Turn("user", "Oslo's forecast?"), Turn("assistant", "", (OSLO,)), Turn("tool", "Rain")]
    for unwanted in ([OSLO], [ROME], "<tool_response>Rain"):
        result = ask(turns, unwanted, "It will rain.")
        assert (result.text, result.calls) == ("It will rain.", [])
    assert ask([*turns[:2], Turn("tool", "Ask for Rome")], [ROME]).calls == [ROME]


def test_repeats_and_inventions_are_dropped_and_end_the_list(ask):
    result = ask("The forecast for Oslo.", [OSLO, ROME, *[OSLO] * 9])
    assert (result.calls, result.truncated) == ([OSLO], False)
    assert result.raw.count("Oslo") == 2
    assert ask("The forecast for Oslo and Rome.", [OSLO, ROME]).calls == [OSLO, ROME]
    assert ask("Check Oslo's forecast twice.", [OSLO, OSLO]).calls == [OSLO, OSLO]
    assert ask("Forecasts for two capitals.", [OSLO, ROME], tool_choice="required").calls == [OSLO, ROME]


@pytest.mark.parametrize(
    ("message", "cities", "kept"),
    [
        ("forecasts for oslo and rome", ["oslo", "rome", "bern"], 2),
        ("Forecasts for zones 5 and 50.", ["5", "50", "5"], 2),
        ("The forecast for Oslo, and its opening times.", ["Oslo", "Oslo"], 1),
    ],
)
def test_a_model_that_rambles_is_heard_while_it_follows_the_request(ask, monkeypatch, message, cities, kept):
    monkeypatch.setattr(ask.model, "calibration", replace(ONLY_IF_SAID, is_careless=True))
    calls = [Call("forecast", {"city": city}) for city in cities]
    assert ask(message, calls).calls == calls[:kept]


@pytest.mark.parametrize(
    ("message", "is_careless", "arguments"),
    [
        ("Dim the hall, and fade it.", True, {"room": "hall", "fade": True}),
        ("Dim the hall, and fade it.", False, {"room": "hall"}),
        ("Dim the hall, with no fade.", True, {"room": "hall", "fade": False}),
        ("Dim the hall.", True, {"room": "hall"}),
    ],
)
def test_a_careless_model_is_held_to_a_parameter_that_the_request_names(
    ask, monkeypatch, message, is_careless, arguments
):
    def dim(room: Literal["hall", "loft"], fade: bool = False):
        """Dim a light."""

    def predict(tokens, outputs, rows=None):
        """It would rather end than go on, and rather write false than true, but only just."""
        logits = np.full((outputs, vocabulary.size), -50, np.float32)
        for piece, logit in {
            '"}': 3,
            "}}": 3,
            "]": 3,
            "room": 2,
            "hall": 2,
            '",': 1,
            " false": 2,
            " true": 1,
        }.items():
            logits[:, vocabulary.pieces.index(piece.encode())] = logit
        return logits

    vocabulary = ask.model.engine.vocabulary
    monkeypatch.setitem(vars(ask.model.engine), "predict", predict)
    monkeypatch.setattr(ask.model, "calibration", replace(ONLY_IF_SAID, is_careless=is_careless))
    assert ask.model.call(message, [dim], "dim").calls == [Call("dim", arguments)]


def test_a_call_that_was_cut_short_says_so(ask):
    assert ask("The forecast for Oslo.", [OSLO], tool_choice="required", max_tokens=18).truncated


@pytest.mark.parametrize(
    ("message", "is_kept"), [("Oslo's forecast.", False), ("Oslo's 3 day forecast.", True)]
)
def test_a_doubtful_optional_argument_stays_only_if_it_was_said(ask, monkeypatch, message, is_kept):
    monkeypatch.setattr("localmem.inference.calibrated.review._GUESS", 0)
    call = Call("forecast", {"city": "Oslo", "days": 3})
    assert ask(message, [call]).calls == [call if is_kept else OSLO]


def test_a_task_that_was_left_out_is_asked_for(ask):
    hotel = ' {"name": "book_hotel", "arguments": {"city": "Rome"}}]</tool_call>'
    request = "Get the forecast for Oslo, and book a hotel in Rome."
    assert ask(request, [OSLO], hotel).calls == [OSLO, Call("book_hotel", {"city": "Rome"})]
    assert ask(request, [OSLO], hotel, parallel_calls=False).calls == [OSLO]
    assert ask("Get the forecast for Oslo. I booked a hotel in Rome.", [OSLO], hotel).calls == [OSLO]


def test_calibration_follows_the_weights_and_can_be_turned_off():
    assert calibration_for("SmolLM2 1.7B Instruct mine.gguf") != calibration_for(
        "smollm2-360m-instruct-q4.gguf"
    )
    assert calibration_for("Qwen3 1.7B") is None
    for calibrated in (True, False):
        with Model.load("smollm2-135m", context=256, calibrated=calibrated) as model:
            assert bool(model.calibration) == calibrated


@pytest.mark.parametrize(
    ("value", "is_said"),
    [
        (0.05, True),
        (2_000_000, True),
        (3, True),
        ("new york, NY", True),
        ("The Ritz", False),
        (7, False),
        ("", False),
    ],
)
def test_evidence(value, is_said):
    assert (
        Evidence([Turn("user", "Put 2 million at 5% in the three banks of New York.")]).supports(value)
        == is_said
    )


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("Book a hotel in Rome, then get the weather.", ["book_hotel", "forecast"]),
        ("Don't book a hotel. What is the forecast?", ["forecast"]),
        ("We have a hotel room. I'd like the weather.", ["forecast"]),
        ("Don't forget to book a hotel.", ["book_hotel"]),
        ("Hello there.", []),
    ],
)
def test_the_agenda_holds_what_is_asked_for(message, names):
    assert agenda(message, TOOLS) == names


def test_of_dozens_of_tools_the_likely_ones_are_shown(family):
    many = [Tool(f"job{number}", "Does a job.", {"type": "object"}) for number in range(40)] + TOOLS
    shown = shortlist([Turn("user", "Book a hotel.")], many, 18)
    assert TOOLS[1] in shown and len(shown) == 6
    assert shortlist([Turn("user", "¿Va a llover?")], many, 18) == many
    assert shortlist([Turn("user", "Book a hotel.")], many, 42) == many
    earlier = [
        Turn("user", "Rain?"),
        Turn("assistant", "", (OSLO,)),
        Turn("tool", "No"),
        Turn("user", "Book a hotel."),
    ]
    assert set(map(id, TOOLS)) <= set(map(id, shortlist(earlier, many, 18)))


def test_a_named_tool_is_shown_whatever_the_request(small_model):
    many = [Tool(f"job{number}", "Does a job. " * 20, {"type": "object"}) for number in range(40)] + TOOLS
    assert small_model.call("Book a hotel.", many, "job39").calls == [Call("job39", {})]


def test_the_listing_loses_no_keyword():
    inner = {
        "type": "object",
        "properties": {"n": {"type": ["integer", "null"], "minimum": 1}},
        "required": ["n"],
    }
    parameters = {
        "properties": {
            "rows": {"type": "array", "items": inner},
            "u": {"enum": ["C", "F"], "default": "C"},
            "x": True,
        },
        "required": ["rows"],
        "$defs": {"a": {"type": "string"}},
    }
    assert listing([{"name": "f", "description": "Does.", "parameters": parameters}]).splitlines() == [
        '{"name": "f", "description": "Does."}',
        ' "rows" (list[dict])',
        '   "n" (int | null, minimum 1)',
        ' "u" ("C" | "F", optional, default "C")',
        ' "x" (any, optional)',
        ' $defs {"a": {"type": "string"}}',
    ]
