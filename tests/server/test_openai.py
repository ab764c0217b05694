import json

import numpy as np
import openai
import pytest
from pydantic import BaseModel

from localmem.inference.usage import Usage
from localmem.server.openai.answers import Ending, _until
from tests.server.serving import MODEL


def tool(name, about, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": about, "parameters": parameters}}


WEATHER = tool("get_weather", "Get the weather in a city.", city={"type": "string"})
TIME = tool("get_time", "Get the time in a city.", city={"enum": ["Oslo", "Rome"]})
STORY = "Tell me a long story about a lighthouse."


@pytest.fixture
def chat(server):
    def ask(messages, model=MODEL, **options):
        messages = [user(messages)] if isinstance(messages, str) else messages
        return server.openai.chat.completions.create(model=model, messages=messages, **options)

    return ask


def user(text):
    return {"role": "user", "content": text}


def test_models_and_agents_are_listed(server):
    server.http.post("/api/agents", json={"name": "listed"})
    names = {model.id for model in server.openai.models.list()}
    assert {MODEL, "agent:listed"} <= names and "llama-3.3-70b" not in names
    assert server.openai.models.retrieve(MODEL).id == MODEL


def test_a_stream_says_what_a_whole_answer_says(chat):
    whole = chat(STORY, max_tokens=12)
    chunks = list(chat(STORY, max_tokens=12, stream=True, stream_options={"include_usage": True}))
    *_, ending, last = chunks
    assert "".join(c.choices[0].delta.content or "" for c in chunks[:-1]) == whole.choices[0].message.content
    assert len(chunks) > 5 and chunks[0].choices[0].delta.role == "assistant"
    assert ending.choices[0].finish_reason == whole.choices[0].finish_reason == "length"
    assert (last.usage.completion_tokens, last.usage.prompt_tokens) == (12, whole.usage.prompt_tokens)
    assert last.usage.prompt_tokens_details.cached_tokens == whole.usage.prompt_tokens - 1


def test_a_stop_ends_the_text_and_a_seed_repeats_it(chat):
    hot = {"temperature": 1.5, "max_tokens": 16}
    first, again, other = (chat(STORY, seed=seed, **hot).choices[0].message.content for seed in (1, 1, 2))
    assert first == again != other
    stopped = chat(STORY, seed=1, stop=["never said", first[14:20]], **hot)
    assert stopped.choices[0].message.content == first[: first.index(first[14:20])]
    assert stopped.choices[0].finish_reason == "stop" and stopped.usage.completion_tokens < 16


def test_text_that_may_begin_a_stop_is_held_back():
    ending = Ending("length", Usage())
    assert list(_until(["END"], Usage(), iter(["a E", "N", "x E", ending]))) == ["a ", "ENx ", "E", ending]


@pytest.mark.parametrize(
    ("choice", "called"),
    [
        ("auto", "get_weather"),
        ("required", "get_weather"),
        ("none", None),
        ({"type": "function", "function": {"name": "get_time"}}, "get_time"),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [TIME]}}, "get_time"),
    ],
)
def test_every_tool_choice(chat, choice, called):
    options = {
        "tools": [WEATHER, TIME],
        "tool_choice": choice,
        "parallel_tool_calls": False,
        "max_tokens": 40,
    }
    [answer] = chat("Get the weather in Oslo.", **options).choices
    calls = [
        (call.function.name, json.loads(call.function.arguments)) for call in answer.message.tool_calls or ()
    ]
    assert calls == [(called, {"city": "Oslo"})] * bool(called)
    assert (answer.finish_reason == "tool_calls") == bool(called)


def test_parallel_calls_stream_and_their_results_go_back(server, chat):
    messages = [user("Get the weather in Oslo, and get the time in Rome.")]
    options = {"model": MODEL, "messages": messages, "tools": [WEATHER, TIME], "tool_choice": "required"}
    with server.openai.chat.completions.stream(**options) as stream:
        message = stream.get_final_completion().choices[0].message
    assert {call.function.name for call in message.tool_calls} == {"get_weather", "get_time"}
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Rain"} for call in message.tool_calls]
    answer = chat([*messages, message, *results], tools=[WEATHER, TIME], tool_choice="none", max_tokens=5)
    assert answer.choices[0].message.content


def test_a_truncated_call_reports_length(chat):
    [answer] = chat("Get the weather in Oslo.", tools=[WEATHER], tool_choice="required", max_tokens=8).choices
    assert answer.finish_reason == "length"


def test_a_response_format_is_enforced(server, chat):
    class Person(BaseModel):
        name: str
        age: int

    options = {"model": MODEL, "messages": [user("Ana is 31.")], "response_format": Person, "stop": '"'}
    assert isinstance(server.openai.chat.completions.parse(**options).choices[0].message.parsed, Person)
    answer = chat("Ana is 31.", response_format={"type": "json_object"}, max_tokens=20)
    assert isinstance(json.loads(answer.choices[0].message.content), dict)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({"model": "llama-3.3-70b"}, 404, "localmem pull"),
        ({"model": "hf.co/someone/something"}, 404, "no model"),
        ({"model": "/models/other.gguf"}, 404, "no model"),
        ({"model": "agent:../other"}, 400, "cannot be an agent's name"),
        ({"messages": [user("word " * 2000)]}, 400, "does not fit"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, 400, "no role"),
        ({"temperature": -1}, 400, "temperature"),
        ({"n": 2}, 400, "body.n"),
        ({"logprobs": True}, 400, "'logprobs'"),
        ({"tool_choice": "required"}, 400, "no tool"),
        ({"tools": [{"type": "custom", "custom": {"name": "x"}}]}, 400, "'custom'"),
    ],
)
def test_errors_have_openais_shape(chat, options, status, said, stream):
    with pytest.raises(openai.APIStatusError) as caught:
        chat(**{"messages": "Hi"} | options, stream=stream)
    assert (caught.value.status_code, caught.value.type) == (status, "invalid_request_error")
    assert said in caught.value.body["message"]


def test_embeddings_use_all_of_a_text(server):
    def embed(texts, **options):
        found = server.openai.embeddings.create(model="all-MiniLM-L6-v2", input=texts, **options)
        return np.array([one.embedding for one in found.data])

    filler = "The meeting went on. " * 80
    cat, kitten, tax, long, longer = embed(
        ["A cat", "A kitten", "Tax law", filler, filler + "A cat purrs. " * 80]
    )
    assert cat @ kitten > cat @ tax and cat @ longer > cat @ long + 0.1
    assert np.allclose(embed("A cat", encoding_format="float")[0], cat, atol=1e-5)
    with pytest.raises(openai.NotFoundError, match="all-MiniLM"):
        server.openai.embeddings.create(model="text-embedding-3-small", input="A cat")


def test_an_agent_stores_a_resent_history_once(server, chat, name):
    history, model = [{"role": "system", "content": "Be brief."}], f"agent:{name}"
    for text in ("My name is Priya and I keep bees.", "Yes.", "Yes."):
        history.append(user(text))
        history.append(chat(history, model, max_tokens=6).choices[0].message)
    chat(history[:-1], model, max_tokens=6)  # as a button that regenerates does
    quoted = "\n".join(text for _, text in server.said(name))
    assert chat(f"Give this chat a title:\n{quoted}", model, max_tokens=3).choices[0].message.content
    said = server.said(name)
    assert [text for role, text in said if role == "user"] == [
        "My name is Priya and I keep bees.",
        "Yes.",
        "Yes.",
    ]
    assert [role for role, _ in said].count("assistant") == 3
    assert "Priya" in str(server.http.get(f"/api/agents/{name}").json()["blocks"])


def test_a_message_that_never_arrived_is_stored_with_the_next(server, chat, name):
    first = chat("One.", f"agent:{name}", max_tokens=2).choices[0].message
    chat([user("One."), first, user("Two."), user("Three.")], f"agent:{name}", max_tokens=2)
    assert [text for role, text in server.said(name) if role == "user"] == ["One.", "Two.\n\nThree."]


def test_tools_and_a_response_format_go_together(chat):
    options = {"tools": [WEATHER], "response_format": {"type": "json_object"}, "max_tokens": 40}
    assert chat("Get the weather in Oslo.", **options).choices[0].message.tool_calls
    assert isinstance(
        json.loads(chat("Hello.", tool_choice="none", **options).choices[0].message.content), dict
    )
