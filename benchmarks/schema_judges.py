"""The compilers that benchmarks/schemas.py compares, each with the engine that runs its grammars."""

import json
import os
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from llama_cpp.llama_grammar import json_schema_to_gbnf

from localmem.grammar import SchemaError, compile_schema, to_gbnf
from tests.grammar.engine import Engine

# The seconds that compiling took, a test of one text, and whether the compiler said its grammar is too wide.
Compiled = tuple[float, Callable[[str], bool], bool]


class Refused(Exception):
    pass


def localmem(schema: Any, engine: Engine) -> Compiled:
    start = time.perf_counter()
    try:
        compiled = compile_schema(schema)
    except SchemaError as error:
        raise Refused from error
    gbnf = to_gbnf(compiled.tree)
    return time.perf_counter() - start, engine.load(gbnf).admits, bool(compiled.unenforced)


def llama_cpp_python(schema: Any, engine: Engine) -> Compiled:
    start = time.perf_counter()
    try:
        gbnf = json_schema_to_gbnf(json.dumps(schema))
        return time.perf_counter() - start, engine.load(gbnf).admits, False
    except Exception as error:
        raise Refused from error


def llguidance(schema: Any, engine: Engine, *, lenient: bool) -> Compiled:
    """It writes no GBNF, so its own engine judges it, also one byte at a time."""
    from llguidance import LLMatcher, LLTokenizer

    tokenizer = LLTokenizer("byte")
    start = time.perf_counter()
    options: Any = {"lenient": lenient, "coerce_one_of": lenient}
    try:
        grammar = LLMatcher.grammar_from_json_schema(json.dumps(schema), overrides=options)
    except ValueError as error:
        raise Refused from error
    matcher = LLMatcher(tokenizer, grammar, log_level=0)
    if matcher.is_error():
        raise Refused

    def admits(text: str) -> bool:
        copy = matcher.deep_copy()
        return copy.consume_tokens(list(text.encode())) and copy.is_accepting()

    return time.perf_counter() - start, admits, bool(matcher.get_grammar_warnings())


COMPILERS: dict[str, Callable[[Any, Engine], Compiled]] = {
    "localmem": localmem,
    "llguidance": partial(llguidance, lenient=False),
    "llguidance, lenient": partial(llguidance, lenient=True),
    "llama-cpp-python": llama_cpp_python,
}


def judge(compiler: str, case: dict[str, Any], engine: Engine) -> dict[str, Any]:
    try:
        seconds, admits, warned = COMPILERS[compiler](case["schema"], engine)
    except Refused:
        any_valid = any(test["valid"] for test in case["tests"])
        return {"outcome": "refused" if any_valid else "refused, with no valid instance"}
    wrong = {
        t["valid"] for t in case["tests"] if admits(json.dumps(t["data"], ensure_ascii=False)) != t["valid"]
    }
    outcome = "rejected a valid instance" if wrong else "passed"
    if False in wrong:
        outcome = "admitted an invalid instance" + (", with a warning" if warned else "")
    return {"outcome": outcome, "seconds": seconds}


def serve(compiler: str, vocabulary: Path, pipe: Connection) -> None:
    engine = Engine(vocabulary)
    # llama.cpp prints the whole of each grammar that it cannot parse.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    pipe.send("ready")
    while True:
        pipe.send(judge(compiler, pipe.recv(), engine))
