from datetime import datetime

import pytest

from localmem import Agent, LocalmemError, Permissions, Skills
from localmem.agent.tools.skills.files import read_skill
from localmem.agent.tools.skills.tidying import Tidying
from localmem.grammar.calls import Call
from tests.agent.tools.by_hand import led, say, scene_of

TEA = "---\nname: brew-tea\ndescription: >\n  Brew tea,\n  à la Zoë.\nversion: 1.0\n---\n\nSteep it.\n"


@pytest.fixture
def tea(home):
    (folder := home / "skills" / "brew-tea").mkdir(parents=True)
    (folder / "SKILL.md").write_text(TEA)
    return folder / "SKILL.md"


def written(script, function, **arguments):
    return script.model.prompter.format.syntax.write([Call(function, arguments)])


def loaded(memory, message):
    lead = Skills().lead(scene_of(memory, message))
    return [call.arguments["name"] for call in lead.calls] or lead.otherwise or None


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_common_format_is_read(tea, encoding, newline):
    tea.write_text(TEA, encoding, newline=newline)
    skill = read_skill(tea)
    assert (skill.name, skill.description, skill.body) == ("brew-tea", "Brew tea, à la Zoë.", "Steep it.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Steep it.", "no front matter"),
        ("---\nname: Tea\ndescription: x\n---", "Its name"),
        ("---\nname: tea\n---", "description"),
        ("---\nname: tea\ndescription: Use when: thirsty\n---", "Quote"),
    ],
)
def test_a_broken_skill_is_named_and_the_others_stay(tea, text, cause):
    tea.write_text(text)
    skills = Skills()
    assert list(skills.skills) == ["learn-project", "tidy-memory"]
    assert cause in skills.problems[0] and str(tea) in skills.problems[0]


def test_a_folder_without_skills_is_refused(tmp_path):
    with pytest.raises(LocalmemError, match=r"has no SKILL\.md"):
        Skills(folders=[tmp_path])


def test_the_body_and_its_files_load_on_demand(tea, script):
    (tea.parent / "times.md").write_text("Three minutes.")
    script.steps = [
        written(script, "load_skill", name="brew-tea"),
        written(script, "load_skill", name="brew-tea", file="times.md"),
    ]
    with Agent.open("sam", script.model, [Skills()]) as agent:
        agent.send("I am thirsty.")
    first, second, third = script.prompts
    assert "brew-tea: Brew tea" in first and "Steep" not in first
    assert "Steep it." in second and "Three" not in second and "Three minutes." in third


def test_no_file_outside_the_skill_is_read(tea, memory):
    with pytest.raises(LocalmemError, match="leads out"):
        Skills().load_skill(scene_of(memory), "brew-tea", "../../agents/sam/record.sqlite")


@pytest.mark.parametrize("answer", [True, False])
def test_saving_waits_for_approval(script, answer):
    asked = []
    skills = Skills(Permissions(ask=lambda action: asked.append(action) or answer))
    script.steps = [
        written(script, "save_skill", name="tea", description="Use when: dry", instructions="Steep.")
    ]
    with Agent.open("sam", script.model, [skills]) as agent:
        agent.send("Keep that.")
    assert "+Steep." in asked[0].detail
    assert ("tea" in skills.skills) == ("tea" in Skills().skills) == answer


def test_what_tools_did_is_saved_and_one_step_does_not_bring_the_others(memory):
    for request in ("Run the tests", "Delete the build"):
        memory.record.add_message("user", request)
        memory.record.add_message("tool", "Done.", name="run")
    assert say(Skills(Permissions("skill")), memory, "Save that as a skill.") == [
        "I have saved the skill run-the-tests."
    ]
    assert Skills().skills["run-the-tests"].body == "1. Run the tests\n2. Delete the build"
    memory.record.add_message("user", "Hello")
    assert loaded(memory, "Run the tests") is None
    assert loaded(memory, "Use the run-the-tests skill") == ["run-the-tests"]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("Could you tidy up your memory?", ["tidy-memory"]),
        ("Use the tidy-memory skill", ["tidy-memory"]),
        ("Get to know this project.", ["learn-project"]),
        ("Learn about the project", ["learn-project"]),
        ("Don't use the tidy-memory skill", None),
        ("My memory is tidy", None),
        ("Repeat that line", None),
        ("Learning projects are fun", None),
        ("I want to turn my hobby into a skill", None),
        ("Should I keep it as a skill on my CV?", None),
    ],
)
def test_only_an_order_loads_or_saves_a_skill(memory, message, names):
    assert loaded(memory, message) == names


def test_a_skill_that_lacks_its_tools_says_so(memory):
    assert "needs the tool list_files" in say(Skills(), memory, "Get to know the project")[0]


@pytest.mark.parametrize(
    "lines",
    [
        ("Ann owes Bob 5 euros.", "Bob owes Ann 5 euros."),
        ("I like tea.", "I hate tea."),
        ("I live in Paris.", "I want to live in Paris."),
        ("I was born in Austria.", "I was born in Australia."),
        ("I have a cat.", "My sister has a cat."),
        ("I write C.", "I write C++."),
        ("My birthday is tomorrow (6 January 2020).",),
        ("I start at Acme tomorrow (6 January 2020).",),
        ("I am allergic to nuts and see the doctor tomorrow (6 January 2020).",),
        ("I have an exam next year (6 January 2999).",),
    ],
)
def test_a_line_that_says_something_else_stays(memory, lines):
    said = memory.record.add_message("user", "Hello", time=datetime(2020, 1, 5))
    memory.record.write_block("human", "\n".join(lines), source=said.id)
    assert Tidying().review_memory(scene_of(memory)).startswith("No line")
    with pytest.raises(LocalmemError, match="does not name"):
        Tidying().archive_line(scene_of(memory), lines[0])


def test_blocks_do_not_repeat_each_other(memory):
    for label, text in (("ann", "Has a dog."), ("bob", "Has a dog and a cat.")):
        memory.record.define_block(label)
        memory.record.write_block(label, text)
    assert Tidying().review_memory(scene_of(memory)).startswith("No line")


def test_a_led_model_tidies_memory(small_model, monkeypatch):
    moved = ["I'm a nurse.", "I see the dentist tomorrow (6 January 2020)."]
    kept = "I am a nurse and I live in Oslo."
    with Agent.open("sam", led(small_model, monkeypatch), [Skills()]) as agent:
        record = agent.memory.record
        said = record.add_message("user", "Hello", time=datetime(2020, 1, 5))
        record.write_block("human", "\n".join([*moved, kept]), source=said.id)
        reply = agent.send("Tidy up your memory.").text
        assert agent.blocks["human"].text == kept and all(line in reply for line in moved)
        assert sorted(note.text for note in record.facts.current()) == sorted(moved)
        assert agent.send("Tidy up your memory.").text.endswith("I have moved nothing.")
