"""Whatever a user passes gives a result or one clear line, and never ends the process."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pytest

from benchmarks.random_model import write_random_model
from localmem import LocalmemError, Model, PromptTooLong
from localmem.inference.messages import Turn
from tests.inference.pushing import NOTE, tool

HOT = {"temperature": 10, "top_k": 0, "min_p": 0, "top_p": 1, "max_tokens": 12}
DEEP = reduce(lambda inner, _: {"a": inner}, range(200_000), {})


def by_position(a, /): ...
def unknown_type(a: threading.Thread): ...
async def awaited(): ...


def called(arguments, **more):
    return [
        {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": arguments}, **more}]}
    ]


BAD = [
    *(
        {"messages": m}
        for m in (None, 7, [], b"Hi", ["Hi"], {"role": "user", "content": "Hi"}, [{"content": "Hi"}])
    ),
    *({"messages": [{"role": role, "content": "Hi"}]} for role in ("usr", None, ["user"], "a\nb" * 999)),
    *(
        {"messages": [{"role": "user", "content": c}]}
        for c in (7, ["Hi"], [{"type": "image_url"}], [{"type": "text", "text": 1}])
    ),
    {"messages": [{"role": "user", "text": "Hi"}]},
    {"messages": [{"role": "assistant", "tool_calls": "f"}]},
    *({"messages": called(arguments)} for arguments in ("{", "[1]", {"a": {1}}, DEEP, "[" * 9999)),
    *(
        {"tools": t}
        for t in (NOTE, "note", 7, [7], [{}], [NOTE, NOTE], [{"name": "a\0"}], [{"name": "\ud800"}])
    ),
    *({"tools": [f]} for f in (lambda: 0, by_position, unknown_type, awaited, dict, print)),
    {"tools": [{"name": "f", "params": {}}]},
    {"tools": [{"name": f"f{n}"} for n in range(1001)]},
    *(
        {"tools": [{"name": "f", "parameters": p}]}
        for p in (True, "{}", [], {"type": "string"}, {"type": "objet"})
    ),
    {"tools": [{"name": "f", "parameters": {"default": {1}}}], "tool_choice": "none"},
    {"tools": [{"name": "f", "parameters": {"default": DEEP}}], "tool_choice": "none"},
    *({"tools": [NOTE], "tool_choice": c} for c in ("any", 7, {}, ["note"], {"function": {"name": "nope"}})),
    {"tool_choice": "required"},
    {"tools": [NOTE], "schema": {}},
    *(
        {"schema": s}
        for s in (False, "{}", int, {"$ref": "#/nowhere"}, {"const": float("nan")}, {"const": "\ud800"})
    ),
    *({"max_tokens": n} for n in (0, -1, 1.5, "9", None)),
    *({"temperature": t} for t in (-1, float("nan"), float("inf"), "1")),
    {"top_p": 2},
    {"top_k": 0.5},
    {"seed": "1"},
    {"temprature": 1},
]


@pytest.mark.parametrize("arguments", BAD, ids=lambda arguments: "-".join(arguments))
def test_a_bad_argument_gives_one_clear_line(model, arguments):
    with pytest.raises(LocalmemError) as raised:
        model.call(**{"messages": "Hi", "max_tokens": 2, **arguments})
    message = str(raised.value)
    assert message.isprintable() and len(message) < 300 and message.endswith((".", "?"))


@pytest.mark.parametrize(
    "text", ["", " ", "\0", "\ud800", "a\udc000\udc00", "\ufeff\U0010ffff", "{{ x }}%s\\", '"\n'], ids=ascii
)
@pytest.mark.parametrize("call_format", ["hermes", "generic"])
def test_odd_text_is_taken_wherever_it_stands(family, call_format, text):
    model = family(call_format)
    messages = [
        {"role": "system", "content": text},
        {"role": "user", "content": text},
        *called({text: text}, id=[1]),
    ]
    messages.append({"role": "tool", "content": text, "tool_call_id": [1]})
    whole = text.encode(errors="ignore").decode()
    parameters = {"properties": {whole: {"const": whole, "description": text}}, "required": [whole]}
    offered = {"name": "f", "description": text, "parameters": parameters}
    assert model.call(messages, [offered], "f", **HOT).calls[0].arguments == {whole: whole}


@pytest.mark.parametrize("place", ["message", "description", "schema", "arguments"])
def test_too_much_text_is_refused(model, place):
    text = "word " * 400_000
    requests = {
        "message": (text, []),
        "description": ("Hi", [{"name": "f", "description": text}]),
        "schema": ("Hi", [tool("f", a={"description": text[:100_000]})]),
        "arguments": (called({"a": text}), []),
    }
    with pytest.raises(PromptTooLong):
        model.call(*requests[place])


def test_an_empty_prompt_is_refused(random_gguf):
    with Model.load(random_gguf("smollm2"), chat_template="{{ messages[0].content }}") as model:
        with pytest.raises(LocalmemError, match="empty"):
            model.call("")
        assert model.call("a", **HOT).text


def test_a_longer_conversation_reads_only_what_is_new(model, monkeypatch):
    messages = [{"role": "user", "content": "Remember the milk."}]
    first = model.call(messages, [NOTE], **HOT).usage
    messages += [{"role": "assistant", "content": "Yes."}, {"role": "user", "content": "And eggs."}]
    warm = model.call(messages, [NOTE], seed=1, **HOT)
    assert warm.usage.cached_tokens >= first.prompt_tokens - 1
    model.engine.predict([500], 1)
    monkeypatch.setattr(model.engine, "is_worth_copying", lambda *_: False)
    cold = model.call(messages, [NOTE], seed=1, **HOT)
    assert (cold.usage.cached_tokens, cold.text) == (0, warm.text)


def test_a_recurrent_model_reads_again_what_it_cannot_drop(samples, tmp_path):
    path = write_random_model(samples / "ggml-vocab-llama-spm.gguf", tmp_path / "mamba.gguf", recurrent=True)
    with Model.load(path, threads=1) as model:
        fresh = model.engine.predict([1, 500, 600], 1)
        model.engine.predict([1, 500, 700, 800], 1)
        assert not model.engine.can_rewind
        assert np.allclose(model.engine.predict([1, 500, 600], 1), fresh, atol=1e-4)
        first, second = (model.call("Hi", [NOTE], "note", seed=1, **HOT) for _ in range(2))
    assert first.calls == second.calls


def test_interleaved_streams_and_threads_give_what_each_would_alone(model):
    options = [{"messages": f"Question {n}" * n, "seed": n, **HOT} for n in range(1, 7)]
    alone = [model.call(**each).text for each in options]
    streams, pieces = [model.stream(**each) for each in options], [[] for _ in options]
    for _ in range(20):
        for stream, kept in zip(streams, pieces, strict=True):
            kept.append(next(stream, None))
    assert ["".join(p for p in kept if isinstance(p, str)) for kept in pieces] == alone
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda each: model.call(**each).text, options)) == alone


def test_use_after_close(random_gguf):
    model = Model.load(random_gguf(), threads=1)
    stream = model.stream("Hi", seed=1, **HOT)
    next(stream)
    model.close()
    model.close()
    for use in (lambda: list(stream), lambda: model.call("Hi"), lambda: model.count_tokens("Hi")):
        with pytest.raises(LocalmemError, match="closed"):
            use()


def test_closing_while_other_threads_are_decoding(random_gguf):
    model, busy = Model.load(random_gguf(), threads=1), threading.Semaphore(0)

    def work():
        with pytest.raises(LocalmemError, match="closed"):
            while model.call("word " * 300, [NOTE], "required", **HOT):
                busy.release()

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work) for _ in range(4)]
        assert busy.acquire(timeout=60)
        model.close()
    for worker in workers:
        worker.result()


def test_a_stream_keeps_its_model_alive(random_gguf):
    stream = Model.load(random_gguf(), threads=1).stream("Hi", seed=1, **HOT)
    first = next(stream)
    gc.collect()
    assert list(stream)[-1].text.startswith(first)


@pytest.mark.parametrize("kept", [0, 3, 30, 100_000, -100])
def test_a_cut_file_is_refused(random_gguf, tmp_path, kept):
    (path := tmp_path / "cut.gguf").write_bytes(random_gguf().read_bytes()[:kept])
    with pytest.raises(LocalmemError, match="whole GGUF file"):
        Model.load(path)


@pytest.mark.parametrize("name", ["bert-bge", "llama-spm"])
def test_a_file_with_no_weights_is_refused(samples, name):
    with pytest.raises(LocalmemError, match="Cannot load"):
        Model.load(samples / f"ggml-vocab-{name}.gguf")


def test_a_character_that_the_vocabulary_cannot_spell_is_replaced(random_gguf, tmp_path):
    (path := tmp_path / "gap.gguf").write_bytes(random_gguf().read_bytes().replace(b"<0xF0>", b"<0xf1>", 1))
    with Model.load(path, threads=1) as model:
        assert "é? 東".encode() in model.engine.vocabulary.join(model.encode([Turn("user", "é🙂 東")]))


def test_weights_that_are_not_numbers_still_give_a_valid_call(random_gguf, tmp_path):
    data = random_gguf().read_bytes()
    (path := tmp_path / "nan.gguf").write_bytes(data[:-4096] + np.full(1024, np.nan, np.float32).tobytes())
    with Model.load(path, threads=1) as model:
        assert np.isnan(model.engine.predict([1], 1)).all()
        for options in ({"max_tokens": 12}, HOT):
            assert isinstance(model.call("Hi", [NOTE], "note", **options).calls[0].arguments["text"], str)


@pytest.mark.parametrize(
    "settings",
    [{"name": 7}, {"context": 1}, {"call_format": "qwen"}, {"chat_template": "{%"}, {"chat_template": "Hi"}],
)
def test_bad_settings_are_refused(random_gguf, settings):
    with pytest.raises(LocalmemError):
        Model.load(**{"name": random_gguf(), **settings})


def test_a_real_model_keeps_the_signs_in_a_list():
    def place(coordinates: list[float]):
        """Name the place at [latitude, longitude]."""

    with Model.load("smollm2-135m", context=1024, threads=1) as model:
        result = model.call("What is at [40.7, -74.1]?", [place], "place")
    assert result.calls[0].arguments == {"coordinates": [40.7, -74.1]}


def test_a_real_model_copies_an_accent_into_a_call():
    def weather(city: str):
        """The weather in a city."""

    with Model.load("smollm2-135m", context=1024, threads=1) as model:
        result = model.call("What is the weather in Zürich?", [weather], "weather")
    assert (result.calls[0].arguments, result.truncated) == ({"city": "Zürich"}, False)
