import json
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from localmem.errors import LocalmemError
from localmem.memory.retrieval import CANDIDATES
from localmem.memory.store import Memory

FACTS = [
    "My locker code is 4471.",
    "My locker code is 4417.",
    "My locker code is 4147.",
    "I adopted a puppy last spring.",
    "I work as a nurse on night shifts.",
    "Мой кот Барсик любит рыбу.",
    "Мой брат живёт в Казани.",
    "私は東京に住んでいます。",
    "姉は大阪で働いています。",
    "我的狗叫小白。",
    "저는 서울에서 살아요",
    "서양 소설을 좋아해요",
    "ฉันชอบกินข้าวผัด",
    "ฉันทำงานที่โรงพยาบาล",
    "The café is on Rua Augusta.",
    "Order AB-90210/x is in settings.yaml",
    "The hash is " + "3f9a" * 16,
    "The hash is " + "7c1e" * 16,
]


def texts(hits):
    return [hit.text for hit in hits]


def tell(memory, facts):
    with memory.record.transaction():
        return [memory.record.add_message("user", fact) for fact in facts]


def test_it_finds_by_meaning_by_code_and_in_other_scripts(memory):
    tell(memory, FACTS)
    expected = {
        "do I have a pet dog?": "puppy",
        "what is my profession?": "nurse",
        "4417": "4417",
        "locker code 4417": "4417",
        "４４１７": "4417",
        "барсик": "Барсик",
        "東京": "東京",
        "小白": "小白",
        "서울": "서울",
        "ข้าวผัด": "ข้าวผัด",
        "CAFE\u0301": "café",
        "90210": "90210",
        "3f9a" * 16: "3f9a",
    }
    found = {query: memory.search(query)[0].text for query in expected}
    assert {query: text for query, text in found.items() if expected[query] not in text} == {}


def test_queries_stay_text(memory):
    tell(memory, FACTS)
    for noise in (
        '"',
        "' OR 1=1; DROP TABLE passages --",
        "NOT (",
        "-",
        "words:*",
        "\\",
        "\0\udc80",
        '{"match": 1}',
    ):
        assert "nurse" in memory.search(f"{noise} nurse {noise}")[0].text
        assert len(memory.search(noise)) == 10
    assert "nurse" in memory.search("nurse " * 200_000)[0].text


def test_a_hit_says_where_it_came_from(memory):
    time = datetime(2026, 5, 8, 13, 56, tzinfo=timezone(timedelta(hours=9)))
    message = memory.record.add_message("user", "I play the oboe", name="Ana", time=time)
    note = memory.record.add_note("The oboe needs a new reed")
    memory.record.add_message("tool", "oboe", name="search")
    memory.record.add_message("event", "oboe")
    [said], [noted] = (memory.search("oboe", sources=[source]) for source in ("message", "note"))
    assert (said.id, said.speaker, said.time.isoformat()) == (
        f"message:{message.id}",
        "Ana",
        time.isoformat(),
    )
    assert (noted.id, noted.speaker, noted.source) == (f"note:{note}", None, "note")
    assert len(memory.search("oboe")) == 2


def test_a_query_can_name_the_speaker_or_the_month(memory):
    said = [("Ana", 5), ("Ana", 6), ("Rui", 5), ("Rui", 6)]
    for name, month in said:
        memory.record.add_message("user", "I went hiking", name=name, time=datetime(2026, month, 1))
    best = [
        memory.search(f"{name} hiking in {month}")[0] for name in ("Ana", "Rui") for month in ("May", "June")
    ]
    assert [(hit.speaker, hit.time.month) for hit in best] == said


def test_the_end_of_a_long_paste_is_found_verbatim(memory):
    paste = "".join(f"Line {n} of the log:  nothing happened.\r\n" for n in range(700))
    paste += "The  spare KEY is under the blue flowerpot."
    tell(memory, [paste])
    [hit] = memory.search("where is the spare key?", limit=1)
    assert hit.text.endswith("The  spare KEY is under the blue flowerpot.")
    assert hit.text in paste
    assert len(hit.text) <= 800


def test_a_question_does_not_find_itself(memory):
    _, question = tell(memory, ["I live in Lisbon", "Where do I live?"])
    notes = ["Lives by a park", "Lives by the river", "Lives upstairs"]
    for note in notes:
        memory.record.add_note(note)
    hits = memory.search(question.content, before_id=question.id)
    assert sorted(texts(hits)) == ["I live in Lisbon", *notes]


def test_dates_are_the_writers_own_and_include_both_ends(memory):
    for text, time in [
        ("late", "2026-05-09T23:59-08:00"),
        ("after", "2026-05-10T00:00+09:00"),
        ("second", "2026-05-08T00:10+00:00"),
        ("first", "2026-05-08T00:30+09:00"),
        ("before", "2026-05-07T23:59-08:00"),
    ]:
        memory.record.add_message("user", text, time=datetime.fromisoformat(time))
    period = {"since": date(2026, 5, 8), "until": date(2026, 5, 9)}
    assert texts(memory.search(" ", **period)) == ["first", "second", "late"]
    assert texts(memory.search("", limit=1, **period)) == ["first"]
    assert set(texts(memory.search("before", **period))) == {"first", "second", "late"}
    assert memory.search("late", since=date(2030, 1, 1)) == []


def test_filters_apply_before_the_best_are_taken(memory):
    memory.record.add_message("user", "something else", time=datetime(2020, 1, 1, tzinfo=UTC))
    tell(memory, ["green tea"] * 250)
    assert texts(memory.search("green tea", until=date(2020, 1, 1))) == ["something else"]


def test_a_longer_list_of_hits_begins_like_a_shorter_one(memory):
    tell(memory, [f"Cup {n % 20} of tea" for n in range(60)])
    assert len({hit.id for hit in memory.search("tea", limit=50)}) == 50
    assert memory.search("tea", limit=CANDIDATES)[:7] == memory.search("tea", limit=7)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limit": 0}, "1 or more"),
        ({"sources": ["notes"]}, "Did you mean 'note'"),
        ({"since": date(2026, 2, 1), "until": date(2026, 1, 1)}, "Swap them"),
    ],
)
def test_bad_filters_are_explained(memory, options, cause):
    with pytest.raises(LocalmemError, match=cause):
        memory.search("x", **options)


def test_agents_do_not_see_each_other(memory):
    tell(memory, ["a secret"])
    with Memory.open("other", create=True) as other:
        tell(other, ["the weather"])
        assert texts(memory.search("secret")) == ["a secret"]
        assert texts(other.search("secret")) == ["the weather"]


def test_any_folder_can_be_the_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOCALMEM_HOME", "Zoë's 50%25 #1 home?")
    with Memory.open("sam", create=True) as memory:
        tell(memory, ["hello"])
        assert texts(memory.search("hello")) == ["hello"]
        assert list((memory.folder / "index").glob("*/*.lance"))
    assert [path.name for path in tmp_path.iterdir()] == ["Zoë's 50%25 #1 home?"]


def imported(memory, text, **columns):
    message = memory.record.add_message("user", text)
    for column, value in ({"thread": "old"} | columns).items():
        memory.record.database.run(f"UPDATE messages SET {column} = ? WHERE id = ?", value, message.id)


def test_tags_stay_text_and_must_all_be_there(memory):
    odd = ["it's", "x') OR true --", "a\\", "%", "東京", ""]
    for tag in odd:
        imported(memory, f"tea {tag}", tags=json.dumps([tag, "drink"]))
    for tag in odd:
        [hit] = memory.search("tea", tags=[tag, "drink"])
        assert hit.tags == (tag, "drink")
    assert len(memory.search("tea", tags="drink", sources="message")) == len(odd)
    assert memory.search("tea", tags=odd[:2]) == []


def test_an_imported_message_keeps_its_id_and_is_never_in_view(memory):
    [asked] = tell(memory, ["Where is Ana?"])
    imported(memory, "Ana is in Porto", given_id="D1:3")
    for [hit] in (memory.search("Ana", before_id=asked.id), memory.containing("Ana", 5, asked.id)):
        assert (hit.id, hit.source_id, hit.role) == ("D1:3", asked.id + 1, "user")


def test_containing_takes_whole_words(memory):
    said = [
        "AB-12 is red.",
        "AB-12-x",
        "AB-123",
        "ab-12, too",
        "Anabela",
        "Ana's",
        "東京に住む",
        "5%_a",
        "55xa",
    ]
    tell(memory, [*said, "filler\n" * 500 + "key K9 opens it\n" + "filler\n" * 500])
    found = {text: texts(memory.containing(text, 9)) for text in ("AB-12", "Ana", "東京", "5%_a", "K9", " ")}
    assert found == {
        "AB-12": ["ab-12, too", "AB-12 is red."],
        "Ana": ["Ana's"],
        "東京": ["東京に住む"],
        "5%_a": ["5%_a"],
        "K9": ["key K9 opens it"],
        " ": [],
    }


def test_a_hit_has_the_cosine_of_its_own_text(memory):
    tell(memory, FACTS[:5])
    hits = memory.search("do I have a dog?")
    embedder = memory.load_embedder()
    cosines = embedder.embed_passages(texts(hits)) @ embedder.embed_query("do I have a dog?")
    assert [hit.cosine for hit in hits] == pytest.approx(cosines, abs=0.02)
