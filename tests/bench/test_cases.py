from collections import Counter

import pytest

from localmem import LocalmemError
from localmem.bench.cases import sample, shard
from localmem.bench.choosing import choose_cases, choose_models
from localmem.bench.failures import Failure
from localmem.bench.suites import load_suite
from localmem.grammar.calls import Call
from tests.bench.samples import own_case, write_cases

MEMORY = load_suite("memory")


def load(tmp_path, *cases):
    return load_suite(str(write_cases(tmp_path / "mine.jsonl", *cases))).cases


def test_a_sample_is_seeded_stratified_and_grows_at_its_end():
    small, large = sample(MEMORY.cases, 24, 0), sample(MEMORY.cases, 60, 0)
    assert set(Counter(case.category for case in small).values()) == {4}
    assert large[:24] == small != sample(MEMORY.cases, 24, 1)
    assert len(sample(MEMORY.cases, None, 0)) == len(MEMORY.cases)


def test_shards_cover_a_sample_once_and_share_each_category():
    cases = sample(MEMORY.cases, 36, 0)
    parts = [shard(cases, number, 3) for number in (1, 2, 3)]
    assert sorted(case.id for part in parts for case in part) == sorted(case.id for case in cases)
    assert all(set(Counter(case.category for case in part).values()) == {2} for part in parts)


def test_categories_can_be_chosen():
    [suite] = choose_cases([MEMORY], ["chain"], 5, 0, None)
    assert [case.category for case in suite.cases] == ["chain"] * 5
    with pytest.raises(LocalmemError, match="Did you mean 'chain'"):
        choose_cases([MEMORY], ["chains"], 5, 0, None)


def test_a_folder_stands_for_its_models(tmp_path):
    for name in ("a.gguf", "mmproj-a.gguf", "b-00001-of-00002.gguf", "b-00002-of-00002.gguf", "notes.txt"):
        (tmp_path / name).touch()
    specs = choose_models([str(tmp_path), str(tmp_path / "a.gguf")])
    assert [spec.path.name for spec in specs] == ["a.gguf", "b-00001-of-00002.gguf"]


@pytest.mark.parametrize(
    ("written", "failure"),
    [
        ('weather(city=" oslo", days=3)', None),
        ("<tool_call>weather in Oslo", Failure.MALFORMED),
        ('{"name": "forecast", "arguments": {}}', Failure.INVENTED_FUNCTION),
        ('weather(city="Oslo", unit="C")', Failure.ARGUMENT),
        ("weather(days=1)", Failure.ARGUMENT),
        ('weather(city="Oslo", days="2")', Failure.WRONG_TYPE),
        ("clock()", Failure.WRONG_FUNCTION),
        ('weather(city="Bergen")', Failure.WRONG_VALUE),
        ('weather(city="Oslo", days=9)', Failure.WRONG_VALUE),
        ('weather(city="Oslo") clock()', Failure.NEEDLESS_CALL),
        ("It is cold.", Failure.MISSED_CALL),
    ],
)
def test_each_failure_is_named(attempt, tmp_path, written, failure):
    [case] = load(tmp_path, own_case())
    assert attempt(case, written, grammar=False) == failure


def test_both_runs_get_one_prompt_and_only_one_can_invent(attempt, tmp_path):
    [case] = load(tmp_path, own_case())
    invented = attempt.call("weather", city="Oslo", unit="C")
    assert attempt(case, invented, grammar=False) == Failure.ARGUMENT
    assert attempt(case, invented) in (None, Failure.WRONG_VALUE)
    assert len(set(attempt.script.prompts)) == 1


def test_expected_calls_match_in_any_order_with_alternatives(tmp_path):
    [case] = load(
        tmp_path, own_case(expect=[{"city": {"$any": ["Oslo", "Rome"]}}, {"city": "Oslo", "days": 1}])
    )
    oslo, rome = Call("weather", {"city": "Oslo", "days": 1.0}), Call("weather", {"city": "Rome"})
    assert case.is_right([oslo, rome]) and case.is_right([rome, oslo])
    assert not case.is_right([rome, rome]) and not case.is_right([oslo])
    assert not case.is_right([rome, Call("weather", {"city": "Oslo", "days": True})])


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("text", "is no object"),
        (own_case(expected=[]), "Did you mean 'expect'"),
        ({"messages": "Hi", "tools": []}, "lacks 'expect'"),
        (own_case(messages=[{"role": "human", "content": "Hi"}]), "no role 'human'"),
        (own_case(expect=[{"town": "Oslo"}]), "no parameter 'town'"),
        (own_case(expect=[{"city": {"$any": "Oslo"}}]), "with a list"),
        (own_case() | {"expect": [{"name": "wether"}]}, "Did you mean 'weather'"),
        (own_case() | {"expect": ["weather"]}, "cannot be read"),
        (own_case(id=1), "earlier case has the id"),
    ],
)
def test_a_bad_case_is_refused_with_its_line(tmp_path, case, message):
    with pytest.raises(LocalmemError, match=f"line 2: .*{message}"):
        load(tmp_path, own_case(), case)


def test_cases_may_be_saved_on_windows(tmp_path):
    [clean] = load(tmp_path, own_case())
    text = (tmp_path / "mine.jsonl").read_text()
    (tmp_path / "mine.jsonl").write_text(text + "\n", encoding="utf-16", newline="\r\n")
    assert load_suite(str(tmp_path / "mine.jsonl")).cases == [clean]
