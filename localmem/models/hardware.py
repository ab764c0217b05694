"""What this machine, and this build of llama.cpp, can run a model on."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_GGML_DEVICE_GPU, _GGML_DEVICE_INTEGRATED_GPU = 1, 2


@dataclass(frozen=True)
class Memory:
    name: str
    free: int
    total: int


@dataclass(frozen=True)
class Hardware:
    back_ends: list[str]
    cpu: str
    cpu_features: list[str]
    ram: Memory
    gpus: list[Memory]


def probe_hardware() -> Hardware:
    from llama_cpp._ggml import libggml as ggml

    from localmem.native import llama

    # The Python binding does not declare ggml's device functions.
    ggml.ggml_backend_reg_get.restype = ggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    ggml.ggml_backend_reg_get.argtypes = ggml.ggml_backend_dev_get.argtypes = [ctypes.c_size_t]
    base = _ggml_base(ggml)

    devices: dict[int, list[Memory]] = {}
    for index in range(ggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(ggml.ggml_backend_dev_get(index))
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        base.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
        name = base.ggml_backend_dev_description(device).decode(errors="replace").strip()
        devices.setdefault(base.ggml_backend_dev_type(device), []).append(
            Memory(name, free.value, total.value)
        )

    registries = [ctypes.c_void_p(ggml.ggml_backend_reg_get(i)) for i in range(ggml.ggml_backend_reg_count())]
    return Hardware(
        back_ends=[base.ggml_backend_reg_name(registry).decode() for registry in registries],
        cpu=devices[0][0].name,
        cpu_features=cpu_features(llama.llama_print_system_info().decode()),
        ram=_ram(),
        # llama.cpp takes an integrated GPU only when there is no other.
        gpus=devices.get(_GGML_DEVICE_GPU) or devices.get(_GGML_DEVICE_INTEGRATED_GPU, []),
    )


def usable_cores() -> int:
    """Physical cores, within any quota: llama.cpp's threads wait for each other, so one stalls all."""
    permitted = os.process_cpu_count() or 1
    return max(1, min(psutil.cpu_count(logical=False) or permitted, permitted, *_cpu_quotas()))


def _cpu_quotas() -> Iterator[int]:
    """In whole cores, those of this process's control groups and of the groups above them."""
    groups = [_CGROUPS, _CGROUPS / "cpu"]
    with suppress(OSError):
        for _, controllers, name in (line.split(":", 2) for line in _OWN_CGROUPS.read_text().splitlines()):
            own = Path(name.lstrip("/"))
            groups += [_CGROUPS / controllers / group for group in (own, *own.parents)]
    for group in groups:
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
                if quota > 0:
                    yield quota // period


def cpu_features(system_info: str) -> list[str]:
    """The CPU's part of a line such as `CUDA : ARCHS = 890 | CPU : AVX2 = 1 | FMA = 1 |`."""
    features, back_end = [], ""
    for item in system_info.split("|"):
        *headings, setting = item.split(" : ")
        back_end = headings[-1].strip() if headings else back_end
        name, _, value = setting.strip().partition(" = ")
        if back_end == "CPU" and value not in ("", "0"):
            features.append(name)
    return features


def embedder_device() -> str:
    """Where the embedder runs: cuda, mps, cpu and so on."""
    import torch

    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def _ggml_base(ggml: ctypes.CDLL) -> ctypes.CDLL:
    from llama_cpp._ctypes_extensions import load_shared_library

    base = load_shared_library("ggml-base", Path(ggml._name).parent)
    base.ggml_backend_reg_name.restype = base.ggml_backend_dev_description.restype = ctypes.c_char_p
    return base  # type: ignore[no-any-return]


def _ram() -> Memory:
    memory = psutil.virtual_memory()
    total = memory.total
    with suppress(OSError, ValueError):  # there is no such file, or it says "max"
        total = min(total, int((_CGROUPS / "memory.max").read_text()))
    return Memory("RAM", min(memory.available, total), total)
