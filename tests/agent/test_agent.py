import subprocess
import sys
from datetime import date
from typing import Annotated

import pytest

from localmem import Agent, Choices, LocalmemError
from localmem.agent.agent import MAX_STEPS
from localmem.agent.events import Called, Reply, Text
from localmem.memory.store import Memory


def stored(name="sam"):
    with Memory.open(name) as memory:
        return [(message.role, message.content) for message in memory.record.queue()]


def test_a_turn_chains_calls_and_ends_in_a_reply(agent, script):
    script.steps = [
        script.call("core_memory_append", label="human", content="Lives in Leeds."),
        script.call(
            "core_memory_replace", label="human", old_content="Lives in Leeds.", new_content="In Łódź."
        ),
        "Noted 👍",
    ]
    events = list(agent.stream("I moved from Leeds to Łódź"))
    assert [type(event) for event in events[:3]] == [Called, Called, Text]
    assert isinstance(events[-1], Reply)
    assert events[-1].text == "".join(e.text for e in events if isinstance(e, Text)) == "Noted 👍"
    assert agent.blocks["human"].text == "In Łódź."
    assert f"{date.today():%Y-%m-%d}" in script.prompts[0]


def test_each_step_is_stored_before_the_next(agent, script):
    script.steps = [script.call("archival_memory_insert", content="A note"), "Done."]
    events = agent.stream("Note this")
    next(events)
    assert stored() == [("user", "Note this"), ("assistant", ""), ("tool", "Saved.")]
    list(events)
    assert stored()[-1] == ("assistant", "Done.")


def test_the_message_is_stored_even_if_the_model_fails_to_load(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"GGUF nonsense")
    with Agent.open("sam", tmp_path / "bad.gguf") as agent, pytest.raises(LocalmemError):
        agent.send("Keep this")
    assert stored() == [("user", "Keep this")]


def test_the_last_step_can_only_reply(agent, script):
    script.steps = [script.call("archival_memory_insert", content="note" * (n + 1)) for n in range(MAX_STEPS)]
    reply = agent.send("Go")
    assert len(reply.calls) == MAX_STEPS - 1
    assert reply.text and "<tool_call>" not in reply.text


def test_an_interrupted_reply_is_kept_and_the_agent_goes_on(agent, script):
    script.steps = ["One two three four five", "Hello again."]
    events = agent.stream("Count")
    said = next(events).text + next(events).text
    with pytest.raises(KeyboardInterrupt):
        events.throw(KeyboardInterrupt)
    assert stored() == [("user", "Count"), ("assistant", said)]
    assert agent.send("Hi").text == "Hello again."


def test_a_truncated_call_is_not_run(agent, script):
    script.steps = [script.call("archival_memory_insert", content=" ".join(map(str, range(400)))), "Sorry."]
    [call] = agent.send("Note a lot").calls
    assert call.failed and agent.memory.record.searchable.counts()[1] == 0
    assert "was not run" in script.prompts[-1]


def test_a_tools_exception_goes_back_to_the_model(script):
    def divide(a: int, b: int) -> float:
        """Divide a by b."""
        return a / b

    script.steps = [script.call("divide", a=1, b=0), script.call("divide", a=1, b=2), "A half."]
    with Agent.open("sam", script.model, tools=[divide]) as agent:
        reply = agent.send("Divide")
    assert [(call.failed, call.result[:24]) for call in reply.calls] == [
        (True, "Error: ZeroDivisionError"),
        (False, "0.5"),
    ]
    assert "ZeroDivisionError" in script.prompts[1]


def test_choices_are_listed_anew_at_each_step(script):
    lit = ["hall", "porch"]

    def switch_off(room: Annotated[str, Choices(lambda: lit)]) -> None:
        """Switch a light off."""
        lit.remove(room)

    script.steps = [script.call("switch_off", room="hall")] * 2 + ["Dark."]
    with Agent.open("sam", script.model, tools=[switch_off]) as agent:
        assert [call.arguments["room"] for call in agent.send("Lights").calls] == ["hall", "porch"]


def test_a_call_interrupted_while_it_runs_leaves_a_whole_conversation(script):
    def wait() -> None:
        raise KeyboardInterrupt

    script.steps = [script.call("wait"), "Here."]
    with Agent.open("sam", script.model, tools=[wait]) as agent:
        with pytest.raises(KeyboardInterrupt):
            agent.send("Wait")
        assert agent.send("Still there?").text == "Here."
    assert "Interrupted." in script.prompts[-1]


def test_an_addition_leaves_the_cached_prompt_but_an_outside_edit_is_seen(agent, script):
    script.steps = [script.call("core_memory_append", label="human", content="Likes figs."), "Ok."]
    agent.send("I like figs")
    agent.send("Hello")
    assert script.prompts[2].startswith(script.prompts[0])
    with Memory.open("sam") as other:
        other.record.define_block("human", "Likes plums.")
    agent.send("Again")
    assert "Likes plums." in script.prompts[-1]


def test_a_second_writer_is_told(agent, script):
    agent.send("Hi")
    with Agent.open("sam", script.model) as second, pytest.raises(LocalmemError, match="in use"):
        second.send("Me too")


def test_bad_arguments_make_no_agent(home):
    for options in ({"model": "smollm2-1.7"}, {"tools": [{"name": "f"}]}):
        with pytest.raises(LocalmemError):
            Agent.open("sam", **options)
    assert not (home / "agents" / "sam").exists()


def test_opening_does_not_load_the_model():
    program = "from localmem import Agent; a = Agent.open('sam', 'qwen3-4b'); print(*a.blocks, a.search('x'))"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("persona human []\n", "")


def test_a_turn_waits_for_a_tool_that_the_caller_runs(agent, script):
    tools = [
        {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
    ]
    script.steps = [script.call("weather", city="Oslo"), "It sleets."]
    reply = agent.send("How is Oslo?", client_tools=tools)
    assert (reply.requested.arguments, reply.text) == ({"city": "Oslo"}, "")
    agent.close()
    with Agent.open("sam", script.model) as reopened:
        assert reopened.requested == reply.requested
        assert list(reopened.stream_result("Sleet", client_tools=tools))[-1].text == "It sleets."
        assert "Sleet" in script.prompts[-1] and reopened.requested is None
        with pytest.raises(LocalmemError, match="No call is waiting"):
            reopened.stream_result("Sleet")
