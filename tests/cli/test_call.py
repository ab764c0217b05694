import json

import pytest
from click.testing import CliRunner

from localmem import schema_to_gbnf
from localmem.cli import main

from .test_chat import run

TAGS = {"type": "array", "items": {"type": "string"}, "uniqueItems": True}
PAINT = {
    "name": "paint",
    "parameters": {"properties": {"colour": {"enum": ["red", "blå"]}}, "required": ["colour"]},
}


@pytest.fixture
def file(tmp_path):
    def write(value, encoding="utf-8"):
        path = tmp_path / "given.json"
        path.write_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), encoding)
        return str(path)

    return write


def grammar(*arguments):
    return CliRunner().invoke(main, ["grammar", *arguments])


def test_a_call_is_printed_as_json(file):
    result = run(
        "call", "-m", "smollm2-135m", "--tools", file([PAINT]), "--tool-choice", "paint", "Paint it red"
    )
    assert json.loads(result.stdout) == {"name": "paint", "arguments": {"colour": "red"}}
    assert (result.returncode, result.stderr) == (0, "")


def test_a_script_is_told_when_the_answer_was_cut_short(file):
    result = run("call", "-m", "smollm2-135m", "--schema", file(TAGS), "--max-tokens", "1", text="Tags?")
    assert isinstance(json.loads(result.stdout), list)
    assert result.returncode == 1 and "--max-tokens" in result.stderr


def test_the_grammar_of_a_schema_names_what_it_cannot_enforce(file):
    schema = {"type": "object", "properties": {"tags": TAGS}}
    result = grammar(file(schema))
    assert result.stdout.strip() == schema_to_gbnf(schema).strip()
    assert "uniqueItems" in result.stderr and "/properties/tags" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", [[PAINT], PAINT, {"tools": [{"type": "function", "function": PAINT}]}])
def test_tools_are_read_however_they_were_saved(file, shape, encoding):
    expected = grammar(file([PAINT])).stdout
    assert grammar(file(shape, encoding)).stdout == expected
    assert "paint" in expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "holds no tools"),
        ("[" * 100_000, "nested too deeply"),
        ('{"type": "string", "type": "null"}', "two values"),
        ([PAINT, {"name": "bad", "parameters": {"type": "strnig"}}], "tool 'bad'"),
    ],
    ids=range(5),
)
def test_a_bad_file_gets_one_line(file, content, message):
    result = grammar(file(content))
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert message in result.output
