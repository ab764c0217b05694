"""What a workspace makes of a request, for a model that is led."""

import pytest

from localmem import Agent, Permissions, Skills, Workspace
from localmem.agent.tools.workspace.leading import NO_LINE
from localmem.agent.tools.workspace.values import rewordings
from localmem.memory.store import Memory

from .by_hand import led, scene_of

FILES = {
    "README.md": "# Till\n\nTill adds up a basket of groceries.\n\nRun the tests with:\n\n    echo tested\n\n"
    "Start it with `echo started`.\n",
    "shop/settings.py": 'TAX_RATE = 0.2\nMAX_ITEMS = 50  # a basket\nGREETING = "Welcome"\n',
    "shop/basket.py": "from settings import MAX_ITEMS\n\n\ndef discount(pence):\n    return pence > 5000\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "till" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "till" / name).write_text(text)
    return tmp_path / "till"


@pytest.fixture
def lead(folder):
    with Memory.open("sam", create=True) as memory:
        yield lambda request: Workspace(folder).lead(scene_of(memory, request))


@pytest.mark.parametrize(
    ("request_", "name", "last_argument"),
    [
        ("Where is MAX_ITEMS defined?", "search_files", "MAX_ITEMS"),
        ("What is the tax rate?", "search_files", "What is the tax rate?"),
        ("Explain basket.py", "read_file", "shop/basket.py"),
        ("What does the discount function do?", "read_file", 4),
        ("Could you change MAX_ITEMS to 80?", "edit_file", "MAX_ITEMS = 80  # a basket"),
        ("Set the tax rate to 15%", "edit_file", "TAX_RATE = 0.15"),
        ("We are changing the greeting to Hi. Please update the code.", "edit_file", 'GREETING = "Hi"'),
        ('It opens with "Welcome". Make it say "Hi".', "edit_file", 'GREETING = "Hi"'),
        ("Run `ls -l` and then change MAX_ITEMS to 3", "run_command", "ls -l"),
        ('Create NOTES.txt that says "stop and run away"', "write_file", "stop and run away"),
        ("Remember that this project uses tabs", "note_project", "this project uses tabs"),
    ],
)
def test_a_plain_request_needs_no_model(lead, request_, name, last_argument):
    [call] = lead(request_).calls
    assert (call.name, list(call.arguments.values())[-1]) == (name, last_argument)


@pytest.mark.parametrize(
    "chat",
    [
        "I run on Sundays.",
        "What is the capital of Peru?",
        "What's my tax rate?",
        "Don't change MAX_ITEMS to 9",
    ],
)
def test_other_talk_is_left_alone(lead, chat):
    assert not lead(chat).is_sure


@pytest.mark.parametrize(
    "request_",
    [
        "Are the tests passing since I removed `rm -rf build`?",
        'What does "First, run `rm -rf build`" mean?',
        "Don't do this: run `rm -rf build`",
        "Run me through settings.py",
        "Write a poem about Node.js",
        "Add example.com to the allowed hosts",
        "Increase MAX_ITEMS by 10",
        "Rename GREETING to HELLO",
        "Make a summary of settings.py",
    ],
)
def test_what_is_only_mentioned_or_unclear_is_not_done(lead, request_):
    found = lead(request_)
    assert {call.name for call in found.calls} <= {"read_file", "search_files"}
    assert [tool.narrow()["properties"] for tool in found.tools] in (
        [],
        [{"command": {"enum": ["echo tested"]}}],
    )


def test_two_changes_keep_their_values_and_a_failure_ends_the_orders(folder, script, monkeypatch):
    tools = [Workspace(folder, Permissions(["write", "run"]))]
    with Agent.open("sam", led(script.model, monkeypatch), tools) as agent:
        agent.send("Change MAX_ITEMS to 5 and TAX_RATE to 0.6")
        agent.send("Change GREETING to Hi in `settings.py`")
        agent.send("Run `false` and then run `touch made`")
        assert agent.send("Run `true` and then run `touch made`", max_steps=2).text.endswith(
            "not done the rest."
        )
    assert (
        folder / "shop/settings.py"
    ).read_text() == 'TAX_RATE = 0.6\nMAX_ITEMS = 5  # a basket\nGREETING = "Hi"\n'
    assert not (folder / "made").exists()


def test_a_command_is_chosen_among_those_that_the_project_gives_for_it(lead):
    [tool] = lead("Run the tests").tools
    assert tool.narrow()["properties"]["command"] == {"enum": ["echo tested"]}


@pytest.mark.parametrize(
    ("line", "request_", "expected"),
    [
        (
            "return pence * 0.9 if pence > 5000 else 0",
            "Make the 5000 be 6,500",
            ["return pence * 0.9 if pence > 6500 else 0"],
        ),
        ("NAME = 'a'", 'Set `NAME` to "it\'s"', ["NAME = 'it\\'s'"]),
        ('print("Due:", n)', 'Change "Due" to "Owed"', ['print("Owed:", n)']),
        ("DEBUG = False  # or True", "Switch DEBUG on", ["DEBUG = True  # or True"]),
        ("size = (3, 4)", "Set size to 9", ["size = (9, 4)", "size = (3, 9)"]),
        ("LIMIT = other()", "Set LIMIT to 9", []),
    ],
)
def test_only_a_value_is_replaced(line, request_, expected):
    assert rewordings(line, request_) == expected


def test_orders_are_carried_out_in_turn_and_reported_as_they_went(folder, script, monkeypatch):
    with Agent.open(
        "sam", led(script.model, monkeypatch), [Workspace(folder, Permissions("write"))]
    ) as agent:
        reply = agent.send("Set MAX_ITEMS to 7 and then run `touch made`")
        assert agent.send("Fix the bug in settings.py").text == NO_LINE
    assert "MAX_ITEMS = 7 " in (folder / "shop/settings.py").read_text() and not (folder / "made").exists()
    assert "I have changed shop/settings.py" in reply.text and "not done" in reply.text
    assert script.prompts == []


def test_what_is_learnt_of_a_project_is_in_later_prompts_for_it_alone(folder, script, monkeypatch):
    with Agent.open("sam", led(script.model, monkeypatch), [Workspace(folder), Skills()]) as agent:
        agent.send("Get to know this project.")
    for where, is_shown in ((folder, True), (folder / "shop", False)):
        with Agent.open("sam", script.model, [Workspace(where)]) as agent:
            agent.send("Hello")
        top = script.prompts[-1].partition("<|im_end|>")[0]
        assert ("Till adds up a basket" in top, "tests with: echo tested" in top) == (is_shown, is_shown)
