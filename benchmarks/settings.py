"""What a model's passes cost under each setting that localmem has to choose.

python -m benchmarks.settings MODEL... [--variants default flash ...] [--context 400]
"""

import argparse
import time
from unittest.mock import patch

from benchmarks.gpu_speed import noise
from localmem import Model
from localmem.inference import engine, loading
from localmem.native import llama

# Keys of models.toml, and fields of llama.cpp's context.
VARIANTS = {
    "default": ({}, {}),
    "flash": ({}, {"flash_attn_type": llama.LLAMA_FLASH_ATTN_TYPE_ENABLED}),
    "q8_0-cache": ({"kv_cache": "q8_0"}, {}),
    "batch-512": ({}, {"n_batch": 512, "n_ubatch": 512}),
    "1-thread": ({"threads": 1}, {}),
    "4-threads": ({"threads": 4}, {}),
}
SIZES = (1, 4, 16)


def seconds(model, tokens, outputs):
    started = time.perf_counter()
    model.engine.predict(tokens, outputs)
    return time.perf_counter() - started


def measure(name, variant, context):
    settings, fields = VARIANTS[variant]
    usual = loading.context_parameters

    def parameters(*given):
        changed = usual(*given)
        for field, value in fields.items():
            setattr(changed, field, value)
        return changed

    with (
        patch.object(loading, "context_parameters", parameters),
        patch.object(engine, "_SMALL_BATCH", fields.get("n_batch", engine._SMALL_BATCH)),
        Model.load(name, **settings) as model,
    ):
        tokens = noise(context + max(SIZES))
        rate = context / seconds(model, tokens[:context], 1)
        passes = (min(seconds(model, tokens[: context + size], size) for _ in range(5)) for size in SIZES)
        print(
            f"| {name} | {variant} | {rate:.1f} | {' | '.join(f'{1000 * one:.0f}' for one in passes)} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--context", type=int, default=400)
    options = parser.parse_args()
    print(f"| Model | Setting | Tokens read a second | {' | '.join(f'Pass of {n}, ms' for n in SIZES)} |")
    for name in options.models:
        for variant in options.variants:
            measure(name, variant, options.context)


if __name__ == "__main__":
    main()
