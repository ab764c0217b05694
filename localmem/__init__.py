"""An offline agent that remembers, on open GGUF models with grammar-constrained calls."""

from importlib import import_module
from typing import TYPE_CHECKING

from localmem.errors import LocalmemError

if TYPE_CHECKING:
    from localmem.agent.agent import Agent
    from localmem.grammar import SchemaError, schema_to_gbnf
    from localmem.inference.choices import Choices
    from localmem.inference.generation import InvalidOutput
    from localmem.inference.model import Model, PromptTooLong
    from localmem.memory.transfer.arrivals import import_agent

__all__ = [
    "Agent",
    "Choices",
    "InvalidOutput",
    "LocalmemError",
    "Model",
    "PromptTooLong",
    "SchemaError",
    "import_agent",
    "schema_to_gbnf",
]

# Imported on first use, so that a command which needs no model does not wait for llama.cpp.
_MODULES = {
    "Agent": "agent.agent",
    "Choices": "inference.choices",
    "InvalidOutput": "inference.generation",
    "Model": "inference.model",
    "PromptTooLong": "inference.model",
    "SchemaError": "grammar",
    "import_agent": "memory.transfer.arrivals",
    "schema_to_gbnf": "grammar",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'localmem' has no attribute {name!r}")
    return getattr(import_module(f"localmem.{_MODULES[name]}"), name)
