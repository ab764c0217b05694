"""Which of the user's functions a message asks for, if any. It is asked as one small question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from localmem.agent.guided.aside import SmallQuestion
from localmem.agent.guided.meaning import Meaning
from localmem.inference.model import Model
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage

MAX_SHOWN = 8  # functions: those nearest in meaning
NONE = "none"

_CHARACTERS, _ABOUT_CHARACTERS, _PARAMETERS = 400, 120, 4
_NEARNESS = 6  # what it counts for in the choice between functions
_FORBIDS = re.compile(r"(?:^|[.!,] )(?:please )?(?:don['’]?t|do not|no need|never)\b(?! forget)", re.I)
_REMARKS = re.compile(
    r"(?:i|we|he|she|they|my|our|his|her)\b(?!.*(?:[?.!] |\?|\b(?:you|please|want|need|like|so)\b))", re.I
)
_WONDERS = re.compile(r"\b(?:what does .* mean|how (?:do|does|did) (?!my|i\b|we\b)|why|explain)\b", re.I)


class Signs(NamedTuple):
    odds: float  # the model's log-odds of the function against none
    nearness: float
    forbids: bool
    remarks: bool
    wonders: bool
    has_number: bool


# From `python -m benchmarks.tool_use --fit`, for SmolLM2-1.7B.
WEIGHTS, THRESHOLD = (1.16, 2.69, -2.18, -3.57, -2.74, 1.35), 0.12


def _examples(functions: str, *cases: tuple[str, str]) -> list[tuple[str, str]]:
    return [(_asking(functions * (not n), message), name) for n, (message, name) in enumerate(cases)]


def _asking(functions: str, message: str) -> str:
    return f"Functions:\n{functions}\n\n" * bool(functions) + f"Message: {message}"


PICK_QUESTION = SmallQuestion(
    "Name the function that the message asks you to use now, or answer none.",
    *_examples(
        "book_table(place, day, people): Reserve a restaurant table.\n"
        "train_times(to): Look up departures.\nlock_door(): Lock the front door.",
        ("We're four on Friday, can you get us in at Luigi's?", "book_table"),
        ("I took the train to Leeds last week.", NONE),
        ("Who painted the Mona Lisa?", NONE),
        ("I'm off to bed, make sure nobody can get in.", "lock_door"),
        ("Don't lock the door, Sam is still out.", NONE),
        ("Call me a taxi.", NONE),
        ("When's the next one to York?", "train_times"),
        ("What should I wear to a smart restaurant?", NONE),
    ),
    *_examples(
        "water_plants(minutes): Turn on the garden sprinkler.\n"
        "track_parcel(number): Find where a delivery is.\nbattery_level(): Report the car's charge.",
        ("How do car batteries work?", NONE),
        ("Has my order 5521 shipped yet?", "track_parcel"),
        ("Thanks, that's great!", NONE),
        ("Write a poem about a garden.", NONE),
        ("Will I make it to work without plugging in?", "battery_level"),
        ("Our neighbour lost a parcel once.", NONE),
        ("The lawn looks dry. Give it ten minutes.", "water_plants"),
        ("What's my sister's name?", NONE),
    ),
)


def pick(model: Model, meaning: Meaning, message: str, tools: Sequence[Tool], usage: Usage) -> Tool | None:
    tool, signs = likeliest(model, meaning, message, tools, usage)
    return tool if sum(w * s for w, s in zip(WEIGHTS, signs, strict=True)) >= THRESHOLD else None


def likeliest(
    model: Model, meaning: Meaning, message: str, tools: Sequence[Tool], usage: Usage
) -> tuple[Tool, Signs]:
    if len(message) > _CHARACTERS:  # a request comes before or after what is pasted
        message = f"{message[: _CHARACTERS // 2]} ... {message[-_CHARACTERS // 2 :]}"
    texts = [f"{tool.name.replace('_', ' ')}: {_about(tool)}" for tool in tools]
    near = dict(zip((tool.name for tool in tools), meaning.nearness(message, texts), strict=True))
    nearest = sorted(near, key=near.__getitem__)[-MAX_SHOWN:]
    shown = [tool for tool in tools if tool.name in nearest]
    question = _asking("\n".join(map(_signature, shown)), message)
    *chances, none = PICK_QUESTION.log_chances(model, question, [*(tool.name for tool in shown), NONE], usage)
    chance, tool = max(zip(chances, shown, strict=True), key=lambda p: p[0] + _NEARNESS * near[p[1].name])
    cues = (
        _FORBIDS.search(message),
        _REMARKS.match(message),
        _WONDERS.search(message),
        re.search(r"\d", message),
    )
    return tool, Signs(chance - none, near[tool.name], *map(bool, cues))


def _about(tool: Tool) -> str:
    return " ".join(tool.description.partition("\n\n")[0].split())[:_ABOUT_CHARACTERS]


def _signature(tool: Tool) -> str:
    return (
        f"{tool.name}({', '.join(list(tool.parameters.get('properties', ()))[:_PARAMETERS])}): {_about(tool)}"
    )
