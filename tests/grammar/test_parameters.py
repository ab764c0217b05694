"""closed=True: the schema of a function's arguments."""

from itertools import permutations
from typing import Annotated, Literal

import pydantic
import pytest

from localmem.grammar import SchemaError, Unsatisfiable, compile_schema

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def test_an_invented_argument_is_refused_at_any_depth(check):
    schema = record(rows={"type": "array", "items": record(a=INTEGER)})
    invented = [{"rows": [], "x": 1}, {"rows": [{"a": 1, "x": 1}]}]
    check(schema, [{"rows": [{"a": 1}]}], invented, closed=True)
    check(schema, invented)
    assert (
        compile_schema(schema, closed=True).violation(invented[1])
        == "#/rows/0: 'x' is not an allowed property"
    )


@pytest.mark.parametrize("schema", [{}, True, {"type": "object"}, {"type": "object", "properties": {}}])
def test_no_properties_means_no_arguments(check, schema):
    check(schema, [{}], [{"x": 1}, [], None], closed=True)


def test_a_bare_nested_object_is_free_form(check):
    check(record(data={"type": "object"}), [{"data": {"x": {"y": [1]}}}], [{"data": 1}], closed=True)


@pytest.mark.parametrize(
    "opening",
    [
        {"additionalProperties": INTEGER},
        {"unevaluatedProperties": INTEGER},
        {"patternProperties": {"^x": INTEGER}},
    ],
)
def test_a_schema_can_open_itself(check, opening):
    check(record(a=TEXT) | opening, [{"x": 1, "a": ""}], [{"a": "", "x": ""}], closed=True)


def test_a_pattern_opens_only_the_keys_it_matches(check):
    check({"patternProperties": {"^x": True}}, [{"x1": 1}], [{"y": 1}], closed=True)


def test_the_parts_of_all_of_pool_their_keys(check):
    schema = {"$defs": {"a": record(a=INTEGER)}, "$ref": "#/$defs/a", "allOf": [record(b=INTEGER)]}
    check(schema, [{"a": 1, "b": 2}], [{"a": 1}, {"a": 1, "b": 2, "c": 3}], closed=True)


def test_one_alternative_cannot_borrow_the_keys_of_another(check):
    schema = {"anyOf": [record(do={"const": "add"}, text=TEXT), record(do={"const": "drop"}, line=INTEGER)]}
    valid = [{"do": "add", "text": ""}, {"line": 1, "do": "drop"}]
    check(schema, valid, [{"do": "add", "text": "", "line": 1}, {"do": "add", "line": 1}], closed=True)


def test_a_negation_offers_no_key(check):
    schema = {"properties": {"a": INTEGER}, "not": record(x=TEXT)}
    check(schema, [{"a": 1}], [{"x": 1}], closed=True)


def test_a_few_arguments_come_in_any_order_but_once_and_in_one_spacing(check):
    orders = [dict.fromkeys(order, 1) for order in permutations("abcd")]
    grammar = check(record(**dict.fromkeys("abcd", INTEGER)), orders, closed=True)
    assert grammar.after('{"a": 1, "a"') is None
    assert [grammar.after(text).allowed() for text in ("{", '{"a":', '{"a": 1,')] == [[34], [32], [32]]


def test_required_arguments_may_come_first_among_many(check):
    schema = {"properties": dict.fromkeys("abcdefghijkl", INTEGER), "required": ["k", "c"]}
    check(schema, [{"k": 1, "c": 1, "a": 1}, {"a": 1, "c": 1, "k": 1}], [{"a": 1, "k": 1}], closed=True)


def test_the_parameters_must_be_an_object():
    with pytest.raises(SchemaError, match='"type": "object"'):
        compile_schema(TEXT, closed=True)


def test_a_call_just_made_cannot_be_repeated(check):
    text = 'She said "olá"\n' * 40
    made = [
        {"label": "human", "text": text},
        {"label": "human", "text": "x"},
        {"label": "persona", "text": text},
    ]
    schema = record(label={"enum": ["human", "persona"]}, text=TEXT | {"minLength": 1, "maxLength": 2000})
    others = [text[:-1], text + "!", text[:-1] + "!", "y", text.ljust(2000)]
    valid = [{"label": "human", "text": other} for other in others] + [{"label": "persona", "text": "x"}]
    invalid = [*made, {"text": text, "label": "human"}, {"label": "human", "text": text.ljust(2001)}]
    grammar = check(schema | {"not": {"enum": made}}, valid, invalid, closed=True)
    assert not grammar.admits('{"label": "human", "text": "\\u0078"}')


@pytest.mark.parametrize(
    ("schema", "made"),
    [({}, [{}]), (record(page={"type": "integer", "minimum": 1, "maximum": 2}), [{"page": 1}, {"page": 2}])],
)
def test_excluding_every_call_is_unsatisfiable(schema, made):
    with pytest.raises(Unsatisfiable):
        compile_schema(schema | {"not": {"enum": made}}, closed=True)


def test_choices_may_hold_any_characters(check):
    lines = ['a"b\\', "a\n\t\0", "日本語 😀", "a", "", "[^x]* ::= #" * 300]
    check(record(old={"enum": lines}), [{"old": line} for line in lines], [{"old": "a\n"}], closed=True)


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    lives: Annotated[int, pydantic.Field(ge=1, le=9)] = 9


class Box(pydantic.BaseModel):
    kind: Literal["box"]
    size: tuple[float, float] | None = None
    labels: dict[str, bool] = {}
    holds: list[Annotated[Cat | Box, pydantic.Field(discriminator="kind")]] = []


def test_a_pydantic_model(check):
    full = Box(kind="box", size=(1.5, 2), labels={"é": True}, holds=[Cat(kind="cat"), Box(kind="box")])
    invalid = [{"kind": "box", "holds": [{"kind": "cat", "lives": 10}]}, {"kind": "box", "size": [1]}]
    check(
        Box.model_json_schema(),
        [full.model_dump(mode="json")],
        [*invalid, {"kind": "box", "lives": 1}],
        closed=True,
    )
