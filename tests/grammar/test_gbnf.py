import pytest

from localmem.grammar import to_gbnf
from localmem.grammar.tree import Chars, Choice, Literal, Repeat, Rule, Sequence, chars_except

A = Literal("a")


@pytest.mark.parametrize(
    ("least", "most"),
    [
        (0, 0),
        (0, 1),
        (2, 2),
        (0, 128),
        (0, 129),
        (127, 256),
        (1, 2001),
        (2500, None),
        (2001, 4097),
        (0, 66_000),
    ],
)
def test_repeats_keep_both_bounds(engine, least, most):
    cursor = engine.load(to_gbnf(Repeat(Choice((A, Literal("b"))), least, most)))
    for count in range((most or least) + 1):
        assert cursor.admits("") == (count >= least), count
        cursor = cursor.after("a")
    assert (cursor is None) == (most is not None)


@pytest.mark.parametrize("most", [20_000, 2**31, 2**64])
def test_a_huge_repeat_has_a_small_grammar(engine, most):
    gbnf = to_gbnf(Repeat(A, 0, most))
    assert len(gbnf) < 20_000
    assert engine.load(gbnf).admits("a" * 300)


def test_nested_repeats_do_not_multiply_past_the_limit(engine):
    word = Sequence((Repeat(A, 1, 100), Literal(" ")))
    assert engine.load(to_gbnf(Repeat(word, 0, 100))).admits("aa " * 100)


def test_rules_with_one_name_stay_apart(engine):
    names = ["root", "x", "x", "x-2", "x 2", "", "é", "7", "up-to"]
    rules = tuple(Rule(name, Literal(str(index))) for index, name in enumerate(names))
    assert engine.load(to_gbnf(Sequence((*rules, Repeat(A, 0, 5))))).admits("012345678a")


def test_any_text_stays_text(engine):
    text = "".join(map(chr, range(1, 300))) + '\u2028😀" | root ::= #'
    assert engine.load(to_gbnf(Literal(text))).admits(text)
    assert engine.load(to_gbnf(Sequence(tuple(Chars(((ord(c), ord(c)),)) for c in text)))).admits(text)


def test_excluding_characters_does_not_admit_surrogates(engine):
    grammar = engine.load(to_gbnf(chars_except("^]")))
    assert grammar.admits("😀")
    assert not grammar.admits("]")
    assert grammar.allowed([0xED])
    assert "D800" not in to_gbnf(chars_except("^]")) and "[^" not in to_gbnf(chars_except("^]"))


def test_deep_nesting_is_moved_into_rules(engine):
    node = A
    for _ in range(3000):
        node = Choice((Sequence((A, node)), Literal("b")))
    assert engine.load(to_gbnf(node)).admits("a" * 3001)


def test_a_rule_with_no_body_is_a_bug():
    with pytest.raises(ValueError, match="no body"):
        to_gbnf(Rule("unset"))
