"""The worst model possible calls real schemas, and jsonschema judges what `Model.call` returns.

    python -m benchmarks.guarantee --tokenizers DIR --templates DIR SCHEMAS.jsonl.gz ...

`--tokenizers` holds vocabulary-only GGUF files, and `--templates` is llama.cpp's models/templates.
Each pair of tokenizer and call format is saved when it is done, and a second run goes on from there.
"""

import argparse
import gzip
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any

import jsonschema
from gguf import TokenType
from referencing import Registry

from benchmarks.random_model import write_random_model
from localmem import InvalidOutput, Model, SchemaError
from localmem.grammar import compile_schema

TEMPLATES = {
    "smollm2": "Qwen-Qwen2.5-7B-Instruct",
    "hermes": "Qwen-Qwen2.5-7B-Instruct",
    "llama3": "meta-llama-Llama-3.1-8B-Instruct",
    "mistral": "mistralai-Mistral-Nemo-Instruct-2407",
    "mistral-args": "unsloth-mistral-Devstral-Small-2507",
    "airoboros": None,
    "generic": None,
}
# The tags are tokens in the families that use them, which is when they can slip into a string.
TAGS = dict.fromkeys(("<tool_call>", "</tool_call>"), TokenType.USER_DEFINED)
TAGS |= dict.fromkeys(("[TOOL_CALLS]", "[ARGS]"), TokenType.CONTROL)
MAX_SCHEMA_CHARACTERS = 4000  # several have to fit a prompt
_REQUESTS_PER_OFFER = 12
_MODES = {"required": 44, "named": 42, "auto": 8, "none": 1, "schema": 5}
_BUDGETS = {1: 8, 2: 8, 4: 16, 8: 20, 16: 16, 32: 12, 64: 12, 160: 8}
_TEMPERATURES = (0, 1, 1.5, 1.5, 2, 2, 3, 10)
_CUT_OFFS = ({}, {"top_k": 0, "top_p": 1, "min_p": 0}, {"top_k": 0, "top_p": 1, "min_p": 0})
_NAMES = ("f", "f2", "get_weather", "notes.add", "météo", "天気", 'say "hi"')
_LOOKS_LIKE_A_CALL = re.compile(r'</?tool_call>|\[TOOL_CALLS\]|"arguments":')


def run(model: Model, schemas: list[Any], requests: int, seed: str, drafted: float = 0.1) -> dict[str, Any]:
    """Counts of the outcomes of `requests` requests, and a line on each one that was wrong."""
    rng, counts, faults = random.Random(seed), Counter[str](), []
    controls = [text for text in model.engine.vocabulary.markup.values() if len(text) > 4]
    offers = _offers(schemas, rng, counts)
    for number in range(requests):
        if number % _REQUESTS_PER_OFFER == 0:
            offered = next(offers)
        [mode], [budget] = (rng.choices(list(w), list(w.values())) for w in (_MODES, _BUDGETS))
        named = rng.choice(list(offered))
        tools = [{"name": name, "parameters": schema} for name, schema in offered.items()]
        request: dict[str, Any] = {"tools": tools, "tool_choice": named if mode == "named" else mode}
        request = {"schema": offered[named]} if mode == "schema" else request
        request |= {"max_tokens": budget, "seed": rng.getrandbits(32), "drafts": rng.random() < drafted}
        request |= {"temperature": rng.choice(_TEMPERATURES), **rng.choice(_CUT_OFFS)}
        counts.update(["requests", f"mode {mode}", *["with drafts"] * request["drafts"]])
        try:
            result = model.call("Go on. Café, 東京, 🙂.", **request)
        except InvalidOutput:
            counts["raised InvalidOutput"] += 1
            continue
        except Exception as error:
            fault = f"raised {error!r}"
        else:
            fault = _judge(result, offered, mode, named, controls)
            as_openapi = {name: _with_nullable(schema) for name, schema in offered.items()} if fault else {}
            if fault and not _judge(result, as_openapi, mode, named, controls):
                counts["valid only with OpenAPI's nullable"] += 1
                fault = None
        if fault:
            counts["wrong"] += 1
            faults.append(f"{seed} request {number}: {fault}"[:400])
            continue
        counts["valid after resampling" if result.usage.resamples else "valid at once"] += 1
        counts["truncated" if result.truncated else "ended by the model"] += 1
        counts["calls"] += len(result.calls)
        counts["calls ended by the model"] += len(result.calls) * (not result.truncated)
        counts["answers with 50 tokens or more"] += result.usage.completion_tokens >= 50
        counts["answers with several calls"] += len(result.calls) > 1
        counts["tokens"] += result.usage.completion_tokens
    return {"counts": dict(sorted(counts.items())), "faults": faults}


def _offers(schemas: list[Any], rng: random.Random, counts: Counter[str]) -> Iterator[dict[str, Any]]:
    while True:
        offered = {}
        for name in rng.sample(_NAMES, rng.randint(1, 3)):
            try:
                compile_schema(schema := rng.choice(schemas), closed=True)
            except SchemaError:
                counts["schemas refused as parameters"] += 1
            else:
                counts["schemas offered"] += 1
                offered[name] = schema
        if offered:
            yield offered


def _judge(result: Any, offered: dict[str, Any], mode: str, named: str, controls: list[str]) -> str | None:
    if mode == "schema":
        return _violation(offered[named], result.value, controls)
    names = [call.name for call in result.calls]
    right_number = {"required": bool(names), "named": names == [named], "auto": True, "none": not names}
    if not right_number[mode] or not set(names) <= offered.keys():
        return f"{mode} gave calls to {names}"
    # Cut short just after its tag, SmolLM2's list of calls is closed empty.
    if not (names or result.text or result.truncated) or _LOOKS_LIKE_A_CALL.search(result.text):
        return f"the text is {result.text!r}"
    for call in result.calls:
        schema = offered[call.name]
        if fault := _violation(schema, call.arguments, controls) or _invented(schema, call.arguments):
            return fault
    return None


def _violation(schema: Any, value: Any, controls: list[str]) -> str | None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False).encode().decode()
    if leaked := [control for control in controls if control in text and control not in json.dumps(schema)]:
        return f"the control token {leaked[0]} is in {text}"
    stock = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    kind = jsonschema.validators.extend(stock, {"multipleOf": _multiple_of, "pattern": _pattern})
    formats = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    # With `$schema` in it, a reference to the root would switch back to the stock class.
    bare = {key: item for key, item in schema.items() if key != "$schema"}
    error = next(kind(bare, registry=Registry(), format_checker=formats).iter_errors(value), None)
    return error and f"{error.json_path}: {error.message}"


def _with_nullable(schema: Any) -> Any:
    """jsonschema does not know OpenAPI's `nullable`, which holds where no `$schema` names a draft."""
    if isinstance(schema, list):
        return [_with_nullable(item) for item in schema]
    if not isinstance(schema, dict) or "$schema" in schema:
        return schema
    schema = {key: _with_nullable(item) for key, item in schema.items()}
    is_nullable = schema.get("nullable") is True and isinstance(schema.get("type"), str)
    return schema | {"type": [schema["type"], "null"]} if is_nullable else schema


def _invented(schema: dict[str, Any], arguments: dict[str, Any]) -> str | None:
    """Judged only where the schema plainly lists all its keys."""
    plain = {"$schema", "$id", "id", "$defs", "definitions", "title", "description", "type", "required"}
    if schema.get("properties") and schema.keys() <= {"properties", *plain}:
        extra = arguments.keys() - {*schema["properties"], *schema.get("required", ())}
        return f"invented arguments {extra}" if extra else None
    return None


def _multiple_of(validator: Any, size: float, value: Any, _: Any) -> Iterator[Exception]:
    """In decimals: jsonschema divides floats, by which 0.07 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(size)):
        yield jsonschema.ValidationError(f"{value} is not a multiple of {size}")


def _pattern(validator: Any, pattern: str, value: Any, _: Any) -> Iterator[Exception]:
    """In JSON Schema \\w and \\d are ASCII and \\s is not. Python has one switch, so either may match."""
    if isinstance(value, str) and not (re.search(pattern, value, re.ASCII) or re.search(pattern, value)):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def load_random_model(path: Path, call_format: str, templates: Path, **settings: Any) -> Model:
    name = TEMPLATES[call_format]
    template = {"chat_template": (templates / f"{name}.jinja").read_text(encoding="utf-8")} if name else {}
    settings = settings or {"threads": 1, "gpu_layers": 0, "context": 16384}
    return Model.load(path, call_format=call_format, **template, **settings)


def read_schemas(paths: list[Path]) -> list[Any]:
    schemas = []
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            schemas += [json.loads(line)["schema"] for line in lines]
    return [s for s in schemas if isinstance(s, dict) and len(json.dumps(s)) <= MAX_SCHEMA_CHARACTERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("schemas", type=Path, nargs="+", help="JSON lines, each with a `schema`")
    parser.add_argument("--tokenizers", type=Path, required=True)
    parser.add_argument("--templates", type=Path, required=True)
    parser.add_argument("--requests", type=int, default=11_340, help="about nine in ten give a call")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no new part after this")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "guarantee.json")
    options = parser.parse_args()

    deadline = time.monotonic() + options.seconds
    schemas = read_schemas(options.schemas)
    parts = list(product(sorted(options.tokenizers.glob("*.gguf")), TEMPLATES))
    settings = {"requests": options.requests, "seed": options.seed, "schemas": len(schemas)}
    report = {"settings": settings, "total": {}, "parts": {}}
    if options.out.exists() and (report := json.loads(options.out.read_text()))["settings"] != settings:
        sys.exit(f"{options.out} is from a run with other settings. Delete it, or give another --out.")
    with tempfile.TemporaryDirectory() as folder:
        for index, (tokenizer, call_format) in enumerate(parts):
            name = f"{tokenizer.stem} {call_format}"
            if name in report["parts"] or time.monotonic() > deadline:
                continue
            # Saved first, so that a crash stays on record.
            _save(report, name, {"counts": {"unfinished parts": 1}, "faults": []}, options.out)
            started, path = time.process_time(), Path(folder, tokenizer.name)
            if not path.exists():
                write_random_model(tokenizer, path, added=TAGS, seed=options.seed)
            share = len(range(index, options.requests, len(parts)))
            with load_random_model(path, call_format, options.templates) as model:
                part = run(model, schemas, share, f"{options.seed} {name}")
            part["counts"]["CPU seconds"] = round(time.process_time() - started)
            _save(report, name, part, options.out)
            print(name, *part["faults"], sep="\n  ", file=sys.stderr)
    print(json.dumps(report["total"], indent=1))
    sys.exit(bool(report["total"].keys() & {"wrong", "unfinished parts"}))


def _save(report: dict[str, Any], name: str, part: dict[str, Any], path: Path) -> None:
    report["parts"][name] = part
    report["total"] = dict(sum((Counter(part["counts"]) for part in report["parts"].values()), Counter()))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
