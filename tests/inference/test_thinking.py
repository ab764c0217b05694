import pytest

from localmem import Model
from localmem.grammar.calls import Call
from tests.inference.pushing import NOTE, spelt


@pytest.fixture
def load(random_gguf, samples):
    def load(name, **settings):
        template = (samples / "templates" / f"{name}.jinja").read_text(encoding="utf-8")
        return Model.load(random_gguf(), chat_template=template, threads=1, **settings)

    return load


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("deepseek-ai-DeepSeek-R1-Distill-Llama-8B", "</think>"),
        ("Cohere2MoE", "<|END_THINKING|>"),
        ("Apriel-1.6-15b-Thinker-fixed", "[BEGIN FINAL RESPONSE]"),
    ],
)
def test_a_phase_that_the_template_opens(load, push, name, end):
    with load(name) as model:
        push(model, f'I could say "arguments": here.\n{end}', spelt(model, "note", text="a"))
        *pieces, result = model.stream("Hi", [NOTE], "required")
    assert result.thought == 'I could say "arguments": here.'
    assert (result.calls, pieces) == ([Call("note", {"text": "a"})], [])


def test_a_phase_that_the_model_may_open(load, push):
    with load("mistralai-Ministral-3-14B-Reasoning-2512") as model:
        push(model, "[THINK]", "Hmm.[/THINK]", "Hello.")
        assert ((result := model.call("Hi")).thought, result.text) == ("Hmm.", "Hello.")
        push(model, "Hello.")
        assert ((result := model.call("Hi")).thought, result.text) == ("", "Hello.")


def test_a_template_that_can_turn_thinking_off_does(load):
    with load("Qwen-Qwen3-0.6B") as model:
        assert model.prompter.thinking is None


@pytest.mark.parametrize(("max_tokens", "context"), [(1, 1024), (80, 1024), (5000, 256)])
def test_endless_thought_leaves_room_for_the_call(load, push, max_tokens, context):
    with load("deepseek-ai-DeepSeek-R1-Distill-Llama-8B", context=context) as model:
        pusher = push(model, " ".join(map(str, range(999))), spelt(model, "note", text="a"))
        result = model.call("Hi", [NOTE], "required", max_tokens=max_tokens)
        assert model.engine.vocabulary.join(pusher.prompts[-1]).rstrip().endswith(b"</think>")
    assert [call.name for call in result.calls] == ["note"]
    assert result.truncated == (max_tokens == 1)
