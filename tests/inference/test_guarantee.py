"""The short form of benchmarks/guarantee.py."""

from collections import Counter
from typing import Literal

import pydantic
import pytest

from benchmarks import guarantee
from localmem.grammar import CompiledSchema, compile_schema
from localmem.inference import tools
from localmem.inference.formats import FORMATS


class Stop(pydantic.BaseModel):
    city: str = pydantic.Field(min_length=2, max_length=12)
    nights: int = pydantic.Field(ge=1, le=30)
    then: Stop | None = None


class Trip(pydantic.BaseModel):
    way: Literal["train", "vélo", "船"]
    price: float = pydantic.Field(gt=0, lt=99.5)
    stops: list[Stop] = pydantic.Field(min_length=1, max_length=3)


def parameters(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


SCHEMAS = [
    Trip.model_json_schema(),
    parameters(),
    parameters(text={"type": "string"}, on={"type": "boolean"}),
    parameters(
        day={"type": "string", "format": "date"}, code={"type": "string", "pattern": r"^[A-Z]{2}\d+$"}
    ),
    parameters(tags={"type": "array", "items": {"type": "integer"}, "uniqueItems": True}),
    parameters(anything={}, step={"type": "number", "multipleOf": 0.25}),
    {"type": "object", "additionalProperties": {"type": ["integer", "null"]}, "minProperties": 1},
]


def test_the_worst_model_makes_no_invalid_call(family):
    counts = Counter()
    for call_format in FORMATS:
        part = guarantee.run(family(call_format, "smollm2"), SCHEMAS, 36, call_format)
        assert part["faults"] == []
        counts.update(part["counts"])
    assert counts["valid at once"] > 0.9 * counts["requests"]
    assert min(counts["truncated"], counts["calls ended by the model"]) > 35


@pytest.mark.parametrize("tokenizer", ["llama-bpe", "qwen2"])
def test_nor_on_a_large_vocabulary(family, tokenizer):
    part = guarantee.run(family("hermes", tokenizer), SCHEMAS, 24, tokenizer)
    assert part["faults"] == []
    assert part["counts"]["calls"] > 10


def test_the_judge_notices_a_decoder_that_ignores_the_schema(model, monkeypatch):
    loose = compile_schema({"type": "object"})
    monkeypatch.setattr(tools, "compile_cached", lambda *_, **__: loose)
    monkeypatch.setattr(CompiledSchema, "violation", lambda *_: None)
    assert guarantee.run(model, SCHEMAS[:1], 12, "loose")["counts"]["wrong"] >= 8
