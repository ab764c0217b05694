import copy
import http.server
import json
import threading

import pytest

from localmem.grammar import SchemaError, Unenforced, Unsatisfiable, compile_schema, schema_to_gbnf

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
INTEGER = {"type": "integer"}
SMALL = {"definitions": {"n": INTEGER}, "$ref": "#/definitions/n", "maximum": 5}


def nested(depth, wrap, schema=INTEGER):
    for _ in range(depth):
        schema = wrap(schema)
    return schema


def chain(length, link):
    links = {str(index): link({"$ref": f"#/$defs/{index + 1}"}) for index in range(length)}
    return {"$defs": links | {str(length): INTEGER}, "$ref": "#/$defs/0"}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": True}, [1.5], [1]),
        ({"$schema": DRAFT_4, "type": "integer", "const": 2}, [1], [1.0]),
        ({"$schema": DRAFT_7, "items": [INTEGER], "additionalItems": False}, [[1]], [[1, 2], [""]]),
        ({"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}, [{"a": 1, "b": 1}, {"b": 1}], [{"a": 1}]),
        ({"$schema": DRAFT_7, **SMALL}, [6], [""]),
        (SMALL, [5], [6]),
        ({"type": "integer", "nullable": True, "maximum": 3, "exclusiveMaximum": True}, [None, 2], [3]),
        ({"items": [INTEGER], "additionalItems": {"type": "null"}}, [[1, None]], [[1, 1]]),
        ({"$ref": "#/components/a~1b", "components": {"a/b": INTEGER}}, [1], [""]),
        ({"$defs": {"a": {"$anchor": "n", **INTEGER}}, "items": {"$ref": "#n"}}, [[1]], [[""]]),
        ({"$ref": DRAFT_7 + "/definitions/nonNegativeInteger"}, [0], [-1]),
        ({"items": {"enum": ["a", 1, True]}, "uniqueItems": True}, [[1, True, "a"]], [["a", 1, "a"]]),
        ({"minProperties": 1, "maxProperties": 2}, [{"a": 1}], [{}, {"a": 1, "b": 1, "c": 1}]),
        ({"minLength": 2, "maxLength": 2}, ["😀\n"], ["😀", "abc"]),
        ({"properties": {"a": {"minimum": 2, "maximum": 1, "type": "number"}}}, [{}], [{"a": 1}]),
        ({"properties": {"a": {"type": "object", "required": ["a"], "$ref": "#"}}}, [{}], [{"a": {}}]),
    ],
)
def test_meaning(check, schema, valid, invalid):
    before = copy.deepcopy(schema)
    check(schema, valid, invalid)
    assert schema == before


def test_an_optional_property_that_can_never_end_is_not_offered(check):
    grammar = check({"properties": {"a": {"type": "object", "required": ["a"], "$ref": "#"}}})
    assert grammar.after('{"a"') is None


def test_escapes_cannot_disguise_a_declared_key_or_split_a_character(check):
    grammar = check({"properties": {"a": INTEGER, "é": INTEGER, "/": INTEGER}, "maxLength": 1})
    for key in ("\\u0061", "\\u00e9", "\\u00E9", "\\/"):
        assert not grammar.admits(f'{{"{key}": null}}')
    assert grammar.admits('"\\ud83d\\ude00"')
    assert not grammar.admits('"\\ud83d"')
    assert grammar.after('"\\ude') is None


def test_a_value_with_a_lone_surrogate_is_never_offered(engine):
    assert engine.load(schema_to_gbnf({"enum": ["\ud800", "a"]})).after('"').allowed() == [ord("a")]


@pytest.mark.parametrize(
    ("schema", "keyword", "bad"),
    [
        ({"uniqueItems": True}, "uniqueItems", [1, 1]),
        ({"minProperties": 2}, "minProperties", {"a": 1}),
        ({"multipleOf": 104729}, "multipleOf", 7),
        ({"format": "regex"}, "format", "("),
        ({"format": "uri", "maxLength": 20_000}, "maxLength", "a:" + "b" * 20_000),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_the_grammar_cannot_hold_is_listed_and_validated(schema, keyword, bad):
    compiled = compile_schema({"properties": {"a/b": schema}})
    assert compiled.unenforced == (Unenforced(keyword, f"/properties/a~1b/{keyword}"),)
    problem = compiled.violation({"a/b": bad})
    assert problem.startswith("#/a~1b: ")
    assert len(problem) < 400


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ([], "must be an object"),
        ({"items": {"type": "text"}}, "#/items/type: type must be one of"),
        ({"properties": {"a": {"required": True}}}, "#/properties/a/required"),
        ({"properties": {"a\nb": {"maxLength": -1}}}, r"#/properties/a\\nb/maxLength"),
        ({"properties": {"a": "string"}}, "#/properties"),
        ({"minItems": 10**9}, "#/minItems.*100,000"),
        ({"const": float("nan")}, "#/const.*finite"),
        ({"enum": [{1, 2}]}, "#/enum/0.*not JSON"),
        ({"$id": 3}, r"#/\$id"),
        ({"not": {"$ref": "#/$defs/gone"}}, r"#/not/\$ref"),
        ({"$ref": "#"}, "refers to itself"),
        ({"anyOf": [INTEGER, {"$ref": "#"}]}, "refers to itself"),
        (nested(5000, lambda schema: {"items": schema}), "deeper than 128"),
        (chain(500, lambda schema: {"allOf": [schema]}), "nest over"),
        ({"enum": list(range(300_000))}, "200,000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_schema_gets_one_line_with_the_place(schema, message):
    with pytest.raises(SchemaError, match=message) as caught:
        compile_schema(schema)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("schema", "pointer"),
    [
        (False, ""),
        ({"type": "object", "required": ["a"], "properties": {"a": {"enum": []}}}, "/properties/a"),
        ({"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}, ""),
        ({"type": "string", "pattern": "^a{3}$", "maxLength": 2}, ""),
        ({"type": "integer", "minimum": 0.1, "maximum": 0.9}, ""),
    ],
)
def test_an_unsatisfiable_schema_is_refused(schema, pointer):
    with pytest.raises(Unsatisfiable) as caught:
        compile_schema(schema)
    assert caught.value.pointer == pointer


def test_a_remote_reference_is_not_fetched():
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(SchemaError, match="never fetched"):
            compile_schema({"$ref": f"http://127.0.0.1:{server.server_port}/schema.json"})
        server.shutdown()
    assert not requests


EITHER = [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]
BRANCHES = [
    {"properties": {"next": {"$ref": "#"}, key: INTEGER}, "additionalProperties": False} for key in "abc"
]
LARGE = {
    "optional properties": ({"properties": {f"k{n}": INTEGER for n in range(1000)}}, {"k0": 1, "k999": 1}),
    "required properties": ({"required": [f"k{n}" for n in range(1000)]}, {f"k{n}": 1 for n in range(1000)}),
    "choices": ({"enum": [f"city {n}" for n in range(20_000)]}, "city 19999"),
    "nesting": (nested(120, lambda schema: {"items": schema}), nested(120, lambda value: [value], 1)),
    "references": (chain(1000, lambda schema: {"properties": {"a": schema}}), {"a": {"a": {}}}),
    "doubling unions": (chain(25, lambda schema: {"anyOf": [schema, schema]}), 1),
    "slow patterns": ({"prefixItems": [{"pattern": f"a[ab]{{{20 + n}}}$"} for n in range(200)]}, []),
    "multiplying unions": ({"allOf": EITHER}, {f"a{n}": 1 for n in range(40)}),
    "overlapping recursion": ({"anyOf": BRANCHES}, nested(40, lambda value: {"next": value}, {"c": 1})),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_schema_compiles_loads_and_parses(engine, name):
    schema, value = LARGE[name]
    assert engine.load(schema_to_gbnf(schema)).admits(json.dumps(value))


@pytest.mark.parametrize("wrap", [lambda tag: tag, lambda tag: {"kind": tag}])
def test_a_one_of_with_many_tagged_branches_is_exact(check, wrap):
    branches = [{"const": wrap(tag)} for tag in [*range(300), *map(str, range(300)), "7"]]
    overlapping = {
        "type": ["integer", "object"],
        "properties": {"kind": {"const": 8}},
        "minimum": 8,
        "maximum": 8,
    }
    check({"oneOf": [*branches, overlapping]}, [wrap(7), wrap("299")], [wrap("7"), wrap(8), wrap(300)])


def test_a_union_past_the_budget_is_listed():
    compiled = compile_schema({"allOf": EITHER})
    assert compiled.unenforced == (Unenforced("allOf", "/allOf"),)
    assert compiled.violation({f"a{n}": 1 for n in range(39)})
