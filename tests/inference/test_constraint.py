"""llama.cpp's traps, each shown on the bare sampler and then shown closed."""

import ctypes
import random
import subprocess
import sys

import numpy as np
import pytest

from localmem import LocalmemError, schema_to_gbnf
from localmem.inference.constraint import Constraint
from localmem.native import llama


@pytest.fixture
def vocabulary(model):
    return model.engine.vocabulary


def after(vocabulary, gbnf, data=b""):
    constraint = Constraint.parse(vocabulary, gbnf)
    for byte in data:
        assert byte in constraint.next_bytes()[0]
        constraint.accept_byte(byte)
    return constraint


def verdicts(constraint, token):
    """Whether llama.cpp alone admits the token, and whether the Constraint does."""
    candidate = llama.llama_token_data(token, 0, 0)
    array = llama.llama_token_data_array(ctypes.pointer(candidate), 1, -1, False)
    llama.llama_sampler_apply(constraint._sampler, ctypes.byref(array))
    return candidate.logit == 0, bool(constraint.admits(np.array([token]))[0])


@pytest.mark.parametrize(
    "gbnf",
    [
        'root ::= "a',
        'root ::= root "a" | "b"',
        "root ::= a_b\na_b ::= [a]",
        f"root ::= {'(' * 300}[a]{')' * 300}",
    ],
)
def test_a_grammar_that_llama_cpp_refuses_is_an_error(vocabulary, gbnf):
    with pytest.raises(LocalmemError, match="refused the grammar"):
        Constraint.parse(vocabulary, gbnf)


def test_a_second_definition_of_a_rule_replaces_the_first(vocabulary):
    assert after(vocabulary, 'root ::= x\nx ::= "a"\nx ::= "b"').next_bytes() == (b"b", False)


def test_a_bound_over_2000_holds_only_as_we_write_it(vocabulary):
    assert b"a" in after(vocabulary, "root ::= [a]{0,2001}", b"a" * 2001).next_bytes()[0]
    ours = schema_to_gbnf({"type": "string", "maxLength": 2001})
    assert after(vocabulary, ours, b'"' + b"a" * 2001).next_bytes() == (b'"', False)


def test_control_tokens_do_not_pass_as_their_text(vocabulary):
    in_string = after(vocabulary, schema_to_gbnf({"type": "string"}), b'"')
    assert verdicts(in_string, vocabulary.bos) == (True, False)
    assert in_string.admits(np.array([vocabulary.bos]), markup={vocabulary.bos})[0]


def test_overlong_encodings_do_not_pass_as_characters(vocabulary):
    started = after(vocabulary, r"root ::= [\x01-\uD7FF]", b"\xe0")
    assert verdicts(started, vocabulary.byte_tokens[0x83]) == (True, False)
    assert verdicts(started, vocabulary.byte_tokens[0xA0]) == (True, True)


def test_surrogates_do_not_pass_as_characters(vocabulary):
    surrogate = vocabulary.byte_tokens[0xA0]
    assert verdicts(after(vocabulary, "root ::= [^a]", b"\xed"), surrogate) == (True, False)
    assert verdicts(after(vocabulary, schema_to_gbnf({"type": "string"}), b'"\xed'), surrogate) == (
        False,
        False,
    )


def test_accepting_a_forbidden_token_would_end_the_process(random_gguf):
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "from localmem import Model; from localmem.inference.constraint import Constraint\n"
        "model = Model.load(sys.argv[1])\n"
        "constraint = Constraint.parse(model.engine.vocabulary, 'root ::= [a]')\n"
        "print('ready', flush=True); constraint.accept_byte(ord('b'))"
    )
    environment = {"GGML_NO_BACKTRACE": "1"}
    ended = subprocess.run(
        [sys.executable, "-c", script, random_gguf()], capture_output=True, env=environment
    )
    assert ended.stdout == b"ready\n" and ended.returncode < 0


@pytest.mark.parametrize("tokenizer", ["llama-spm", "smollm2"])
def test_asking_about_bytes_first_loses_no_token(family, tokenizer):
    vocabulary = family("hermes", tokenizer).engine.vocabulary
    schema = {
        "type": "array",
        "minItems": 9,
        "items": {"enum": ["été", " the 東京", "\x04<s>", 10.5, {"in": None}]},
    }
    constraint, rng = Constraint.parse(vocabulary, schema_to_gbnf(schema)), random.Random(0)
    everything = np.arange(vocabulary.size)
    for _ in range(40):
        admitted = constraint.admits(everything, vocabulary.markup)
        assert (admitted == constraint._ask(everything, vocabulary.markup)).all()
        constraint.accept(rng.choice(everything[admitted].tolist()))
