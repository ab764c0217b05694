"""The share of generating that is spent outside llama.cpp's forward pass.

    python -m benchmarks.overhead [--model NAME] [--vocabulary ggml-vocab-qwen2.gguf]

With `--vocabulary`, the model has random weights in the shape of Qwen2.5-1.5B, and is steered to set answers.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks import gpu_speed
from benchmarks.random_model import Shape, write_large_model
from localmem import Model
from localmem.native import llama

SHAPE = Shape(28, 1536, 8960, 12, 2)
CHATML = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "
spent = Counter()


def timed(name, function):
    def run(*arguments, **options):
        started = time.perf_counter()
        result = function(*arguments, **options)
        spent[name] += time.perf_counter() - started
        return result

    return run


def outside(model, answers, tools, temperature, is_steered):
    """The prompt is read beforehand. All else in the call counts, compiling the grammar too."""
    spent.clear()
    for request, answer in answers.items():
        model.call(request, tools, max_tokens=1)
        with (
            patch.object(llama, "llama_process", timed("forward", llama.llama_process)),
            patch.object(model.engine, "predict", timed("predict", model.engine.predict)),
            gpu_speed.steered(model, answer.encode()) if is_steered else nullcontext(),
            patch.object(model.engine, "predict", timed("steered", model.engine.predict)),
        ):
            timed("all", model.call)(request, tools, temperature=temperature, max_tokens=64, seed=0)
    return 1 - spent["forward"] / (spent["all"] - spent["steered"] + spent["predict"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--vocabulary", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        name, settings = options.model, {"context": 1024}
        if options.vocabulary:
            name = write_large_model(options.vocabulary, Path(folder, "random.gguf"), SHAPE, "Q4_0")
            settings |= {"call_format": "llama3", "chat_template": CHATML}
        with Model.load(name, **settings) as model:
            kinds = (("calls", gpu_speed.written_calls(), gpu_speed.TOOLS), ("prose", gpu_speed.PROSE, None))
            shares = {
                f"{kind} at {heat}": f"{outside(model, answers, tools, heat, bool(options.vocabulary)):.1%}"
                for kind, answers, tools in kinds
                for heat in (0, 0.7)
            }
            print(model.engine.vocabulary.size, "tokens:", json.dumps(shares))


if __name__ == "__main__":
    main()
