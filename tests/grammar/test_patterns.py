import ipaddress
import json
import random
import uuid
from datetime import date, datetime, timedelta

import pytest
import regress

from localmem.grammar import SchemaError, Unenforced, Unsatisfiable, compile_schema, to_gbnf
from tests.grammar.test_properties import yields

ATOMS = [
    "a",
    "b",
    "é",
    "😀",
    ".",
    '"',
    r"\\",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\p{Lu}",
    r"\u{1F600}",
    r"\cJ",
]
ATOMS += ["[ab]", "[^a]", r"[\d\-a]", r"[^\W_]", "[^]", "[]", "[+--]", "[[&&]", r"\x41", r"\u00e9", r"\/"]
ZOD_EMAIL = (
    r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
)


def random_pattern(rng, depth=2):
    def piece():
        kind = rng.random()
        if kind < 0.15:
            return rng.choice(["^", "$", r"\b", r"\B"])
        if depth and kind < 0.3:
            return f"({rng.choice(['?=', '?!', '?<=', '?<!'])}{random_pattern(rng, 0)})"
        atom = rng.choice(ATOMS)
        # A repeated group is never empty: the oracle can loop for ever on one that is.
        if depth and kind < 0.5:
            atom = f"(?:(?:{random_pattern(rng, depth - 1)}){atom})"
        return atom + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "*?"])

    return "|".join("".join(piece() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))


@pytest.mark.parametrize("seed", range(6))
def test_patterns_mean_what_an_ecma_engine_says(engine, seed):
    rng = random.Random(seed)
    for _ in range(25):
        source, least, most = random_pattern(rng), rng.choice([0, 0, 2]), rng.choice([3, 150, None, None])
        schema = {"type": "string", "pattern": source, "minLength": least} | (
            {"maxLength": most} if most else {}
        )
        oracle = regress.Regex(source, "u")
        texts = ["".join(rng.choices('aabA1_é😀 \n"\\,&/', k=rng.randrange(5))) for _ in range(40)]
        try:
            compiled = compile_schema(schema)
        except Unsatisfiable:
            assert not any(oracle.find(text) and least <= len(text) <= (most or 9) for text in texts), schema
            continue
        grammar = engine.load(to_gbnf(compiled.tree))
        # The oracle backtracks, so it is shown only short texts.
        texts += [text for text in map(json.loads, yields(compiled, grammar, rng, 4)) if len(text) < 6]
        for text in texts:
            valid = oracle.find(text) is not None and least <= len(text) <= (most or 999)
            admitted = grammar.admits(json.dumps(text, ensure_ascii=False))
            assert admitted == valid or (admitted and compiled.unenforced), (schema, text)
            assert (compiled.violation(text) is None) == valid, (schema, text)


def test_lookaheads_combine_with_a_format_and_lengths(check):
    schema = {"type": "string", "format": "email", "pattern": ZOD_EMAIL, "maxLength": 12}
    check(schema, ["ann@site.org"], [".an@site.org", "a..n@ab.org", "anna@site.org", "ann@site"])


def test_a_long_run_of_one_class_is_counted_exactly(check):
    check({"type": "string", "pattern": "^[a-z]+$", "maxLength": 30_000}, ["a" * 30_000], ["a" * 30_001, "A"])


def test_a_leading_flag_is_honoured(check):
    check({"type": "string", "pattern": "(?i)^a[^b]$"}, ["AC", "ac"], ["aB", "ab"])


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [(r"^(?<x>a|b)\k<x>$", "aa", "ab"), ("a[ab]{40}$", "a" * 41, "b" * 41), ("^a{1,90000}$", "aa", "b")],
)
def test_a_pattern_with_no_small_automaton_is_left_to_validation(source, good, bad):
    compiled = compile_schema({"items": {"pattern": source}})
    assert compiled.unenforced == (Unenforced("pattern", "/items/pattern"),)
    assert compiled.violation([good]) is None
    assert compiled.violation([bad]).startswith("#/0: ")


@pytest.mark.parametrize("source", ["^(a+)+$", r"^(a|aa)+(b)?\1$"])
@pytest.mark.parametrize("keyword", ["pattern", "additionalProperties", "unevaluatedProperties"])
def test_validation_does_not_backtrack_for_ever(source, keyword):
    text = "a" * 60 + "!"  # 2 ** 60 steps, if it backtracks
    if keyword == "pattern":
        assert compile_schema({"pattern": source}).violation(text)
    else:
        assert compile_schema({"patternProperties": {source: True}, keyword: False}).violation({text: 1})


@pytest.mark.parametrize(
    "source", ["(", "[b-a]", r"\p{Nonsense}", "(a{1000}){1000}", "a{99999999999}", "(" * 2000]
)
def test_an_unusable_pattern_is_named(source):
    with pytest.raises(SchemaError, match="#/items/pattern"):
        compile_schema({"items": {"pattern": source}})


@pytest.mark.parametrize(
    ("name", "parse"),
    [
        ("date", date.fromisoformat),
        ("date-time", lambda text: datetime.fromisoformat(text.upper())),
        ("ipv4", ipaddress.IPv4Address),
        ("ipv6", ipaddress.IPv6Address),
        ("uuid", uuid.UUID),
    ],
)
def test_the_standard_library_reads_what_a_format_yields(check, name, parse):
    schema = {"type": "string", "format": name}
    for text in yields(compile_schema(schema), check(schema), random.Random(0), 60):
        assert parse(json.loads(text))


def test_dates_follow_the_calendar(check):
    days = [str(date(2023, 1, 1) + timedelta(count)) for count in range(731)]
    check({"format": "date"}, [*days, "2000-02-29"], ["2023-02-29", "1900-02-29", "2024-04-31", "2024-1-01"])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("time", "23:59:59.5+01:00", "24:00:00Z"),
        ("duration", "P1DT2H", "PT"),
        ("email", "a.b+c@d-e.org", "a..b@d.org"),
        ("hostname", "a-b.example", "a" * 64),
        ("ipv6", "::ffff:1.2.3.4", "1::2::3"),
        ("uri", "https://a.org:80/b%20c?d=e#f", "a.org/b"),
        ("uri-reference", "../a#b", "a b"),
        ("iri", "https://例.jp/é", "é"),
        ("uri-template", "/a/{b}{?c,d}", "/a/{b"),
        ("json-pointer", "/a~1b", "a"),
    ],
)
def test_formats(check, name, good, bad):
    check({"format": name}, [good], [bad])
