import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localmem.server.discord.splitting import LIMIT, split

FAMILY = "👨\u200d👩\u200d👧"


def test_what_fits_stays_whole():
    assert list(split("a" * LIMIT)) == ["a" * LIMIT]
    assert list(split(" \n")) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a" * 1200, "\n\n" + "A line.\n" * 110 + "End."),
        ("a" * 1200, "\n" + "Go on. " * 150 + "End."),
        ("a" * 1200 + ".", " word" * 200),
        (FAMILY * 249, FAMILY * 10),
    ],
    ids=["paragraph", "line", "sentence", "grapheme"],
)
def test_it_cuts_at_the_best_place(first, second):
    assert list(split(first + second)) == [first, second.strip()]


def test_a_code_block_is_closed_and_opened_again():
    pieces = list(split("Here:\n```python\n" + "    print(1)\n" * 400 + "```\nDone."))
    assert [piece.count("```") for piece in pieces] == [2, 2, 2]
    assert all(piece.startswith("```python\n    print(1)\n") for piece in pieces[1:])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(["x", "😀", " ", "\n", "```\n", "`", "\u0301"]), st.integers(1, 900)))
)
def test_every_piece_fits_and_no_text_is_lost(runs):
    text = "".join(part * times for part, times in runs)
    pieces = list(split(text))
    assert all(piece.strip() and len(piece.encode("utf-16-le")) <= 2 * LIMIT for piece in pieces)
    assert all("".join(pieces).count(part) == text.count(part) for part in "😀\u0301")
