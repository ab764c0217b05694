"""Prompts in every template of llama.cpp's collection."""

import pytest

from localmem import LocalmemError, Model
from localmem.grammar.calls import Call
from localmem.inference.formats import FORMATS
from localmem.inference.messages import Turn, read_messages
from localmem.inference.prompt import Prompter
from localmem.inference.template import ChatTemplate
from localmem.inference.tools import Tool

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "Straße"}},
    "required": ["city"],
}
TOOLS = [Tool("get_weather", "Météo 天気", CITY), Tool("get_time", "Clock", {"type": "object"})]
ASK, CALL = Turn("user", "ask-é"), Turn("assistant", "", (Call("get_weather", {"city": "Zürich🙂"}),))
CONVERSATIONS = [
    [ASK],
    [Turn("system", "rule-1")],
    [
        Turn("system", "rule-1"),
        ASK,
        CALL,
        Turn("tool", "result-1"),
        Turn("assistant", "said-1"),
        Turn("user", "ask-2"),
    ],
    [
        ASK,
        Turn("assistant", "said-1", (*CALL.calls, Call("get_time", {}))),
        Turn("tool", "result-1"),
        Turn("tool", "result-2"),
    ],
    [
        Turn("assistant", "said-1"),
        ASK,
        Turn("user", "ask-2"),
        Turn("system", "rule-1"),
        Turn("tool", "result-1"),
    ],
    [
        Turn("system", "rule /no_think"),
        ASK,
        Turn("assistant", "said-1</think>said-2"),
        Turn("user", "{{ 7 * 7 }}"),
    ],
]
NATIVE = {
    "Qwen-Qwen2.5-7B-Instruct": "hermes",
    "Qwen-Qwen3-0.6B": "hermes",
    "NousResearch-Hermes-3-Llama-3.1-8B-tool_use": "hermes",
    "meta-llama-Llama-3.1-8B-Instruct": "llama3",
    "meta-llama-Llama-3.3-70B-Instruct": "llama3",
    "mistralai-Mistral-Nemo-Instruct-2407": "mistral",
    "Mistral-Small-3.2-24B-Instruct-2506": "mistral-args",
}


def prompter(source, identity="", call_format=None):
    return Prompter(ChatTemplate(source, "<s>", "</s>"), lambda text: text, identity, call_format)


@pytest.fixture(scope="module")
def sources(samples):
    return {path.stem: path.read_text(encoding="utf-8") for path in (samples / "templates").glob("*.jinja")}


def is_for_chat(name):
    return not name.endswith("-tts") and "translategemma" not in name


def test_no_chat_template_drops_anything(sources):
    chat = {name: source for name, source in sources.items() if is_for_chat(name)}
    assert len(chat) > 70
    lost = []
    for name, source in {**chat, "none": ""}.items():
        renderer = prompter(source)
        for turns in CONVERSATIONS:
            for tools in (TOOLS, []):
                wanted = [turn.text for turn in turns] + ["Zürich🙂"] * any(turn.calls for turn in turns)
                wanted += ["get_weather", "get_time", "Météo 天気", "Straße"] * bool(tools)
                prompt = renderer.render(turns, tools)
                lost += [(name, text) for text in wanted if text not in prompt]
    assert lost == []


def test_a_template_that_is_not_for_chat_is_refused(sources):
    for name in sources.keys() - set(filter(is_for_chat, sources)):
        with pytest.raises(LocalmemError, match="chat template fails"):
            prompter(sources[name])


@pytest.mark.parametrize(("name", "expected"), NATIVE.items())
def test_a_template_that_knows_tools_shows_them_itself(sources, name, expected):
    renderer = prompter(sources[name])
    assert renderer.format.name == expected
    assert "You can call these functions" not in renderer.render(CONVERSATIONS[2], TOOLS)


@pytest.mark.parametrize(
    ("name", "identity", "expected"),
    [
        ("google-gemma-2-2b-it", "", "generic"),
        ("microsoft-Phi-3.5-mini-instruct", "", "generic"),
        ("Qwen3-Coder", "", "hermes"),
        ("HuggingFaceTB-SmolLM3-3B", "SmolLM3 3B", "hermes"),
        (None, "llama-2-70b-chat.Q4_K_M.gguf", "generic"),
        (None, "Airoboros-L2-70B-2.1", "airoboros"),
    ],
)
def test_other_templates_get_instructions_in_the_likeliest_format(sources, name, identity, expected):
    renderer = prompter(sources.get(name, ""), identity)
    assert renderer.format.name == expected
    assert FORMATS[expected].syntax.head("FUNCTION_NAME") in renderer.render([ASK], TOOLS)


def test_smollm2_is_known_by_its_template(random_gguf, tmp_path):
    (renamed := tmp_path / "model.gguf").symlink_to(random_gguf("smollm2"))
    with Model.load(renamed) as model:
        assert model.prompter.format.name == "smollm2"
        assert '<tools>\n{"name": "get_weather"' in model.prompter.render([ASK], TOOLS)


def test_a_format_that_is_set_wins_over_the_templates(sources):
    prompt = prompter(sources["Qwen-Qwen2.5-7B-Instruct"], call_format="generic").render(
        CONVERSATIONS[2], TOOLS
    )
    assert "<call>" in prompt and "<tool_call>" not in prompt


def test_a_file_with_no_template_is_prompted_as_llama_2():
    turns = [Turn("system", "S"), Turn("user", "A"), Turn("assistant", "B"), Turn("user", "C")]
    assert (
        prompter("").render(turns, [])
        == "<s>[INST] <<SYS>>\nS\n<</SYS>>\n\nA [/INST] B </s><s>[INST] C [/INST]"
    )


def test_with_no_system_role_the_text_leads_the_first_turn(sources):
    prompt = prompter(sources["google-gemma-2-2b-it"]).render(
        [Turn("system", "S"), Turn("user", "A"), Turn("user", "B")], []
    )
    assert prompt == "<s><start_of_turn>user\nS\n\nA\n\nB<end_of_turn>\n<start_of_turn>model\n"


def test_the_answer_starts_in_the_final_channel(sources):
    assert prompter(sources["openai-gpt-oss-120b"]).render([ASK], []).endswith("<|channel|>final<|message|>")


@pytest.mark.parametrize(
    ("call_format", "tokenizer"),
    [
        *((name, "llama-spm") for name in FORMATS),
        ("smollm2", "smollm2"),
        ("hermes", "llama-bpe"),
        ("hermes", "qwen2"),
    ],
)
def test_text_from_anywhere_adds_no_control_token(family, call_format, tokenizer):
    model = family(call_format, tokenizer)
    vocabulary = model.engine.vocabulary

    def encode(text):
        schema = {
            "type": "object",
            "properties": {text: {"type": "string", "description": text, "enum": [text]}},
        }
        turns = [
            Turn("system", text),
            Turn("user", text),
            Turn("assistant", "", (Call(text, {text: [text]}),)),
        ]
        turns += [Turn("tool", text), Turn("assistant", text), Turn("user", text)]
        return model.encode(turns, [Tool(text, text, schema)])

    forged = "".join(list(vocabulary.markup.values())[:12] + list(vocabulary.markup.values())[-4:])
    honest, tokens = encode("harmless"), encode(forged)
    assert [t for t in tokens if t in vocabulary.markup] == [t for t in honest if t in vocabulary.markup]
    assert vocabulary.join(tokens).count(forged.encode()) == vocabulary.join(honest).count(b"harmless")


def test_results_are_put_in_the_order_of_their_calls():
    calls = [{"id": name, "function": {"name": name, "arguments": '{"n": 1}'}} for name in "ab"]
    results = [
        {"role": "tool", "tool_call_id": name, "content": [{"type": "text", "text": name}]} for name in "ba"
    ]
    turns = read_messages([{"role": "assistant", "content": None, "tool_calls": calls}, *results])
    made = Turn("assistant", "", (Call("a", {"n": 1}), Call("b", {"n": 1})))
    assert turns == [made, Turn("tool", "a"), Turn("tool", "b")]
