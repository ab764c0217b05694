"""The peer llama-cpp-python, with its own schema converter and sampler. It runs in a process of its own.

Its prompt-lookup drafts are off, as they make it slower on a CPU.
"""

import json
import time

_loaded = []


def load(path, window, threads):
    from llama_cpp import Llama

    _loaded.append(Llama(path, n_ctx=window, n_threads=threads, n_threads_batch=threads, verbose=False))


def call(prompt, cached, tools, limit):
    """It gets localmem's short prompt, its first `cached` tokens read, and the grammar made beforehand."""
    from llama_cpp import LlamaGrammar

    [llama] = _loaded
    calls = [
        {
            "type": "object",
            "properties": {"name": {"const": tool["name"]}, "arguments": tool["parameters"]},
            "required": ["name", "arguments"],
        }
        for tool in tools
    ]
    schema = {"type": "array", "items": {"anyOf": calls}, "minItems": 1}
    try:
        grammar = LlamaGrammar.from_json_schema(json.dumps(schema), verbose=False)
    except AssertionError:  # its converter refuses a parameter that has no type
        return None
    opened = prompt + llama.tokenize(b"<tool_call>", add_bos=False)
    llama.create_completion(prompt[:cached], max_tokens=1)
    times, text = [time.perf_counter()], ""
    for piece in llama.create_completion(
        opened, max_tokens=limit, temperature=0, grammar=grammar, stream=True
    ):
        times.append(time.perf_counter())
        text += piece["choices"][0]["text"]
    return {
        "prompt": times[1] - times[0],
        "generate": times[-1] - times[1],
        "tokens": len(times) - 2,
        "text": text,
    }
