import pytest

from localmem import Agent, Reminders
from localmem.agent.tools.subagents import MAX_DEPTH, Subagents
from localmem.agent.tools.toolbox import Toolbox
from localmem.agent.turn import MAX_TASK_STEPS
from localmem.memory.store import Memory
from tests.agent.tools.by_hand import scene_of
from tests.memory.leaks import files_holding


def look(shelf: int):
    """Look at a shelf."""
    return "It holds xq4417."


def burn():
    """Burn the shelves."""
    raise AssertionError


@pytest.fixture
def agent(script):
    with Agent.open("sam", script.model, [look, burn]) as opened:
        yield opened


def names(toolbox):
    return {tool.name for tool in toolbox.declared} - {"result_page", "result_search"}


def test_only_the_answer_comes_back_and_the_rest_is_never_on_disk(agent, script):
    agent.memory.record.write_block("human", "Keeps bees.")
    delegating = script.call("delegate", task="See shelf 1.", tools=["look"])
    script.steps = [delegating, script.call("look", shelf=1), "A code.", "It has a code."]
    reply = agent.send("I wonder about the cellar.")
    assert [(call.name, call.result) for call in reply.calls] == [
        ("look", "It holds xq4417."),
        ("delegate", "A code."),
    ]
    _, fresh, _, last = script.prompts
    assert "See shelf 1." in fresh and not any(word in fresh for word in ("cellar", "bees", "burn"))
    assert "A code." in last and "xq4417" not in last
    agent.close()
    assert files_holding("xq4417") == [] != files_holding("cellar")


def test_a_tool_that_was_not_named_cannot_be_called(agent, script):
    script.steps = [script.call("delegate", task="Burn.", tools=["look"]), script.call("burn")]
    assert "burn" not in [call.name for call in agent.send("Go.").calls]


def test_tools_only_ever_narrow():
    top = Toolbox.of([look, burn, Reminders()])
    child = top.for_task(["look", "set_reminder"])
    assert names(child) == {"look", "delegate"}
    assert names(child.for_task(["look", "burn"])) == {"look"}
    assert names(child.for_task(["burn"])) == names(top.for_task([])) == set()


def test_the_depth_is_bounded(agent, script):
    script.steps = [script.call("delegate", task=f"Level {level}.", tools=["look"]) for level in range(3)]
    assert [call.name for call in agent.send("Go.").calls].count("delegate") == MAX_DEPTH


def test_the_steps_are_bounded(agent, script):
    script.steps = [script.call("delegate", task="Look.", tools=["look"])]
    script.steps += [script.call("look", shelf=number) for number in range(MAX_TASK_STEPS)]
    assert [call.name for call in agent.send("Go.").calls] == [*["look"] * (MAX_TASK_STEPS - 1), "delegate"]


@pytest.mark.parametrize(
    ("message", "tasks"),
    [
        ("Use a subagent to see shelf 1", ["see shelf 1"]),
        ("Could you have a subagent see shelf 1?", ["see shelf 1?"]),
        ("Delegate: see shelf 1", ["see shelf 1"]),
        ("Why use a subagent to do it?", []),
    ],
)
def test_a_led_model_delegates_when_told_to(message, tasks):
    with Memory.open("sam", create=True) as memory:
        calls = Subagents(["look"]).lead(scene_of(memory, message)).calls
    assert [call.arguments["task"] for call in calls] == tasks
