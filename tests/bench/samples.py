import json

from localmem.bench.runs import Answer, Attempt, Outcome, Run, Setup

WEATHER = {
    "name": "weather",
    "description": "The forecast for a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer", "maximum": 7}},
        "required": ["city"],
    },
}
CLOCK = {"name": "clock", "description": "The time now.", "parameters": {"type": "object", "properties": {}}}


def own_case(messages="The weather in Oslo, please.", expect=({"city": "Oslo"},), **more):
    calls = [{"name": "weather", "arguments": arguments} for arguments in expect]
    return {"messages": messages, "tools": [WEATHER, CLOCK], "expect": calls, **more}


def write_cases(path, *cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")
    return path


def made_up_run(model, failures, *, seconds=1.0, raw="Hello", cpu="A CPU", first=0):
    """A case for each pair in `failures`: with the grammar, and without."""
    setup = Setup(
        model, [model], 1, {}, {"localmem": "0"}, {"cpu": cpu, "cores": 2, "ram_gb": 8}, "2027-01-01"
    )
    answers = [Answer(raw, [], False, seconds, 10, seconds / 2)]
    outcomes = [
        Outcome(
            *("mine", "all", f"case{number}", f"key{number}"),
            {"question": f"Question {number} {raw}", "context": [WEATHER], "expected": "no call"},
            *(Attempt(failure, answers) for failure in pair),
            (number + 1) * 10**8,
        )
        for number, pair in enumerate(failures, first)
    ]
    return Run(setup, outcomes)
