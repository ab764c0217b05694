import random
import uuid
from datetime import datetime, timedelta

import pytest

from localmem.memory.exact import identifiers
from localmem.memory.importing import import_messages
from localmem.memory.retrieval import CANDIDATES

NOON = datetime(2026, 5, 8, 12)
ASKED = "Which instrument did you learn at school?"
ANSWER = "The same one as my aunt."


def say(memory, *turns):
    """Each turn is a text, or the fields of a message. Those with no time are a week apart."""
    week = timedelta(7)
    turns = [{"content": turn} if isinstance(turn, str) else turn for turn in turns]
    messages = [{"role": "user", "time": NOON - n * week} | turn for n, turn in enumerate(turns)]
    import_messages(memory.record, [turn | {"time": turn["time"].isoformat()} for turn in messages])


def found(memory, query, **options):
    return [hit.text for hit in memory.search(query, **options)]


@pytest.mark.parametrize(
    ("answer", "is_reply"),
    [({}, True), ({"time": NOON + timedelta(hours=5)}, False), ({"thread": "other"}, False)],
)
def test_a_reply_is_found_by_its_question_within_a_sitting(memory, answer, is_reply):
    say(
        memory,
        {"content": ASKED, "time": NOON},
        {"content": ANSWER, "time": NOON} | answer,
        "School was dull.",
    )
    assert (found(memory, "What instrument was learnt in school?")[0] == ANSWER) == is_reply


@pytest.mark.parametrize("query", ["instrument", "school instruments", "learn at school", ASKED])
def test_a_neighbour_does_not_outrank_the_very_words(memory, query):
    say(memory, {"content": ASKED, "time": NOON}, {"content": "In Leeds, last year, I did.", "time": NOON})
    assert found(memory, query)[0] == ASKED


def test_a_note_loses_nothing_by_standing_alone(memory):
    memory.record.add_note("The spare key is under the flowerpot")
    for text in ("I lost my key again.", "Is there a spare?", "Somewhere. The garden is a mess.", "Oh dear!"):
        memory.record.add_message("user", text)
    memory.record.add_note("Likes jazz")
    hits = found(memory, "Where is the spare key kept?")
    assert (hits[0], hits[-1]) == ("The spare key is under the flowerpot", "Likes jazz")


def test_what_a_filter_excludes_lends_nothing(memory):
    memory.record.add_message("user", "I live in Lisbon")
    memory.record.add_message("user", "Nice weather")
    before = memory.search("Where do I live?")
    asked = memory.record.add_message("user", "Where do I live?")
    after = memory.search("Where do I live?", before_id=asked.id)
    assert [hit.score for hit in after] == pytest.approx([hit.score for hit in before], abs=0.002)


def test_a_question_asked_often_does_not_hide_its_answer(memory):
    say(memory, "I live in Lisbon", *["Where do I live?"] * 12)
    assert "I live in Lisbon" in found(memory, "Where do I live?", limit=2)


def test_the_user_comes_before_the_assistants_echo(memory):
    memory.record.add_message("user", "I adopted a beagle called Biscuit.")
    memory.record.add_message("assistant", "What a great name! Beagles are friendly dogs.")
    assert memory.search("What is my dog called?")[0].role == "user"


def test_a_statement_that_runs_into_a_question_is_still_a_statement(memory):
    memory.record.add_message("user", "my dog is called Rex, what should I buy?")
    memory.record.add_message("assistant", "A lead and a bowl, to begin with.")
    assert memory.search("What is the name of the dog?")[0].role == "user"


def test_a_name_means_by_or_about_and_not_said_to(memory):
    say(
        memory,
        {"name": "Ana Silva", "content": "I keep bees."},
        {"name": "Will", "content": "Thanks, Ana! I keep hens."},
        {"name": "Will", "content": "Ana also keeps goats."},
    )
    assert found(memory, "What animals does Ana keep?")[-1] == "Thanks, Ana! I keep hens."
    assert found(memory, "What animals does Will keep?")[0] == "Thanks, Ana! I keep hens."
    hit = memory.search("Does ana keep bees?")[0]
    embedder = memory.load_embedder()
    as_written = embedder.embed_passages(["I keep bees."]) @ embedder.embed_query("Does ana keep bees?")
    assert [hit.cosine] == pytest.approx(as_written, abs=0.02)


def test_a_time_finds_what_was_said_then_or_said_of_it(memory):
    now = datetime.now()
    say(
        memory,
        {"content": "We had lentil soup.", "time": now - timedelta(1)},
        {"content": "Dinner on 9 June will be paella.", "time": datetime(2020, 1, 5)},
        *(
            {"content": f"I ate dinner number {n}.", "time": datetime(2021, 1, 1)}
            for n in range(2 * CANDIDATES)
        ),
    )
    assert found(memory, "What did I eat yesterday?")[0] == "We had lentil soup."
    assert "Dinner on 9 June will be paella." in found(memory, "What is for dinner on June 9?", limit=2)


def test_a_former_note_comes_second_unless_asked_for(memory):
    old, new = map(memory.record.add_note, ["Lives in Porto", "Lives in Braga"])
    memory.record.facts.supersede(old, new)
    assert found(memory, "Where do I live?") == ["Lives in Braga", "Lives in Porto"]
    assert found(memory, "Where did I live before?") == ["Lives in Porto", "Lives in Braga"]


def test_an_identifier_comes_first_among_its_lookalikes(memory):
    rng = random.Random(1)
    keys = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(CANDIDATES + 10)]
    wanted = ["OPS-12", "ana.silva@example.com", "/etc/app/a.conf", "db_main", "48213", keys[0]]
    with memory.record.transaction():
        for text in wanted:
            memory.record.add_note(f"Rain fell on the sheep ({text}).")
        for key in keys[1:]:
            memory.record.add_note(
                f"The value stored for the key {key}: OPS-12-b, 12 OPS, silva.ana@example.com, "
                "/etc/app/a.conf.d, main_db, 48231"
            )
    for text in wanted:
        assert f"({text})" in found(memory, f"What is the value stored for the key {text.upper()}?")[0]


def test_amounts_and_dates_are_no_identifiers():
    assert not identifiers("On the 18th, 2023-05-08 at 3:30pm, e.g. 5k and/or a 3-day self-care trip for 100")
    assert identifiers("チケットＡＢ-12です") == identifiers("ab-12.") != frozenset()
    assert identifiers("OPS-12") < identifiers("https://example.com/tickets/OPS-12")


@pytest.mark.parametrize("query", ["\u200b", "the", "Ana", "?", "🦜", "a." * 1000, "1 May " * 300])
def test_a_query_with_nothing_to_go_on_still_ranks(memory, query):
    say(memory, {"name": "Ana", "content": "\u200b"}, {"name": "(", "content": "?"}, "Hello.")
    scores = [hit.score for hit in memory.search(query)]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True) and all(abs(s) < 9 for s in scores)
