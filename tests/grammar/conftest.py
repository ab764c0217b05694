import json

import pytest

from localmem.grammar import compile_schema, to_gbnf
from tests.grammar.engine import Engine, write_byte_vocabulary


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    return Engine(write_byte_vocabulary(tmp_path_factory.mktemp("vocabulary") / "bytes.gguf"))


@pytest.fixture(scope="session")
def check(engine):
    """Asserts that llama.cpp and validation both take each valid value and refuse each invalid one."""

    def check(schema, valid=(), invalid=(), *, closed=False):
        compiled = compile_schema(schema, closed=closed)
        grammar = engine.load(to_gbnf(compiled.tree))
        assert compiled.unenforced == ()
        for values, expected in ((valid, True), (invalid, False)):
            for value in values:
                assert grammar.admits(json.dumps(value, ensure_ascii=False)) == expected, value
                assert (compiled.violation(value) is None) == expected, value
        return grammar

    return check
