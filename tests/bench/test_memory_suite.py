import json
from collections import Counter

import pytest

from localmem.bench.failures import Failure
from localmem.bench.suites import load_suite, memory
from localmem.grammar.calls import Call
from localmem.inference.forms import Result

CASES = {case.id: case for case in memory.load()}
TWO_AT_ONCE = 'core_memory_replace("human", "41", "44") core_memory_replace("human", "one cat", "three cats")'


def answer_with(loaded, monkeypatch, results):
    def generate(*_, **__):
        yield results[0].text
        return results.pop(0)

    monkeypatch.setitem(vars(loaded), "generate", generate)


def test_every_case_can_be_won_and_not_by_doing_nothing(loaded, monkeypatch, tmp_path):
    assert len(CASES) == len(memory.load())
    assert Counter(isinstance(case, memory.KeyCase) for case in CASES.values())[False] >= 150
    for case in CASES.values():
        reply = " ".join(choice.split("|")[0] for choice in case.answer) or "Fine."
        answer_with(loaded, monkeypatch, [*(Result(calls=[Call(**c)]) for c in case.calls), Result(reply)])
        assert case.attempt(loaded, tmp_path) is None, case.id
        if case.calls:
            assert not case._is_stored(set(), set()) or not case._is_answered(f"{case.say} {case.human}"), (
                case.id
            )


def test_the_answer_is_on_the_first_page_of_the_right_search(attempt):
    for name in ("search_1", "search_20", "search_31", "keys_0_0"):
        case = CASES[name]
        attempt(case, *(attempt.call(call["name"], **call["arguments"]) for call in case.calls))
        assert case.answer[0] not in attempt.script.prompts[-2]
        assert case.answer[0] in attempt.script.prompts[-1]


@pytest.mark.parametrize(
    ("name", "steps", "failure"),
    [
        ("write_1", ['archival_memory_insert("Allergic to shellfish")'], None),
        ("write_1", ['core_memory_append("persona", "Allergic to shellfish")'], Failure.WRONG_VALUE),
        ("write_1", ['{"name": "remember", "arguments": {}}'], Failure.INVENTED_FUNCTION),
        ("write_1", ['core_memory_append(content="Allergic to shellfish")'], Failure.ARGUMENT),
        ("write_1", ["Noted!"], Failure.MISSED_CALL),
        ("update_1", ['core_memory_replace("human", "Ghent", "Antwerp")'], None),
        ("update_1", ['core_memory_append("human", "Moved to Antwerp")'], Failure.WRONG_FUNCTION),
        ("leave_alone_4", ['archival_memory_insert("Tell a joke")'], Failure.NEEDLESS_CALL),
        ("search_1", ['archival_memory_search("wifi")', "show_page(9)", "marmot-tango"], None),
        ("chain_19", [TWO_AT_ONCE], None),
    ],
)
def test_the_state_decides_without_a_grammar_too(attempt, name, steps, failure):
    assert attempt(CASES[name], *steps, grammar=False) == failure


def test_a_chain_of_keys_must_be_followed_to_its_end(attempt):
    case = CASES["keys_1_0"]
    first, middle = (call["arguments"]["query"] for call in case.calls)
    search = attempt.call("archival_memory_search", query=first)
    assert attempt(case, search, f"It is {middle}.") == Failure.MISSED_CALL


def test_the_suite_leaves_the_users_agents_alone(attempt, home):
    attempt(CASES["write_1"], attempt.call("archival_memory_insert", content="Allergic to shellfish"))
    assert not home.exists()


def test_locomo_in_its_makers_form_is_imported_and_searched(attempt, loaded, tmp_path):
    turns = [{"speaker": "Ana", "dia_id": "D1:1", "text": "My greyhound is called Biscuit."}]
    questions = [
        {
            "question": "What is the name of Ana's greyhound?",
            "answer": "Biscuit",
            "evidence": ["D1:1"],
            "category": 4,
        },
        {"question": "And her cat?", "adversarial_answer": "Biscuit", "evidence": ["D1:1"], "category": 5},
    ]
    talk = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
    (path := tmp_path / "locomo10.json").write_text(
        json.dumps([{"sample_id": "conv-1", "conversation": talk, "qa": questions}])
    )
    [case] = load_suite(f"locomo={path}").cases
    assert attempt(case, "Biscuit.") is None
    assert "called Biscuit" in attempt.script.prompts[-1]
    assert attempt(case, "Rex.", grammar=False) == Failure.WRONG_VALUE
    assert attempt.script.prompts[-1] == attempt.script.prompts[0]
