from hypothesis import given
from hypothesis import strategies as st

from localmem.memory.passages import MAX_PASSAGE_CHARACTERS, split_passages


def split(text, room):
    return list(split_passages(text, lambda piece: min(len(piece), room)))


@given(st.text("ab .\n。-") | st.text(), st.integers(0, 30))
def test_passages_are_verbatim_fit_and_lose_nothing(text, room):
    passages = split(text, room)
    assert all(passage in text and 0 < len(passage) <= max(room, 1) for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_a_cut_falls_on_the_best_break():
    assert split("One two three.\n\nFour. Five six", 24) == ["One two three.", "Four. Five six"]
    assert split("One two three four. Five six seven", 30) == ["One two three four.", "Five six seven"]
    assert split("the code is 4417", 14) == ["the code is", "4417"]


def test_work_grows_with_the_length_even_without_spaces():
    read = []
    passages = list(split_passages("x" * 1_000_000, lambda piece: read.append(len(piece)) or len(piece)))
    assert max(map(len, passages)) == MAX_PASSAGE_CHARACTERS
    assert sum(read) == 1_000_000
