"""Runs llama.cpp's quantiser. It is one long C call, so it gets a child process that Ctrl-C can end."""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from localmem.errors import LocalmemError, suggest
from localmem.progress import byte_bar

# The types that need no importance matrix. The sizes are rough: the quantiser gives some tensors more bits.
BITS_PER_WEIGHT = {
    "Q2_K": 3.2,
    "Q3_K_S": 3.7,
    "Q3_K_M": 4.0,
    "Q3_K_L": 4.3,
    "IQ4_XS": 4.5,
    "IQ4_NL": 4.7,
    "Q4_0": 4.7,
    "Q4_1": 5.1,
    "Q4_K_S": 4.7,
    "Q4_K_M": 4.9,
    "Q5_0": 5.6,
    "Q5_1": 6.1,
    "Q5_K_S": 5.6,
    "Q5_K_M": 5.7,
    "Q6_K": 6.6,
    "Q8_0": 8.6,
    "F16": 16.0,
    "BF16": 16.0,
}


def check_quant(quant: str) -> str:
    if (name := quant.upper()) not in BITS_PER_WEIGHT:
        raise LocalmemError(f"Cannot quantise to {quant!r}. {suggest(name, BITS_PER_WEIGHT)}")
    return name


def quantise(source: Path, target: Path, quant: str) -> None:
    command = [sys.executable, "-P", "-m", __name__, str(source), str(target), quant]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as child, byte_bar("Quantising", None) as bar:
        try:
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    _, log = child.communicate(timeout=0.2)
                bar.update((target.stat().st_size if target.exists() else 0) - bar.n)
        finally:
            child.kill()
    if child.returncode:
        cause = log.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise LocalmemError(f"Quantising failed ({cause}). Check free memory and disk, then pull again.")


def _main(source: str, target: str, quant: str) -> None:
    from localmem.native import llama, take_error

    params = llama.llama_model_quantize_default_params()
    params.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{quant}")
    if llama.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(params)):
        sys.exit(take_error())
    with open(target, "r+b") as file:
        os.fsync(file.fileno())


if __name__ == "__main__":
    _main(*sys.argv[1:])
