"""Starts llama.cpp once, with its log diverted from the terminal to `logging`."""

import ctypes
import logging
from collections import deque

import llama_cpp.llama_cpp as llama

__all__ = ["llama", "take_error"]

_GGML_LOG_LEVEL_ERROR = 4
_log = logging.getLogger("localmem.llama")
_errors: deque[str] = deque(maxlen=8)


def _record(level: int, text: bytes, _user_data: ctypes.c_void_p) -> None:
    line = text.decode(errors="replace").strip()
    _log.debug("%s", line)
    if level == _GGML_LOG_LEVEL_ERROR:
        _errors.append(line)


def take_error() -> str:
    """Why a llama.cpp function has just failed: it returns only NULL or a code, and logs the cause first."""
    cause = " ".join(_errors[0].split()) if _errors else "llama.cpp gave no reason"
    _errors.clear()
    return cause


_callback = llama.llama_log_callback(_record)
llama.llama_log_set(_callback, ctypes.c_void_p(0))
llama.llama_backend_init()
