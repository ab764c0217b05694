"""An offline agent that remembers, on open GGUF models with grammar-constrained calls."""

from importlib import import_module
from typing import TYPE_CHECKING

from localmem.errors import LocalmemError

if TYPE_CHECKING:
    from localmem.agent.agent import Agent
    from localmem.agent.tools.mcp import McpServers
    from localmem.agent.tools.permissions import Permissions
    from localmem.agent.tools.reminders import Reminders
    from localmem.agent.tools.skills.skills import Skills
    from localmem.agent.tools.workspace.workspace import Workspace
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
    "McpServers",
    "Model",
    "Permissions",
    "PromptTooLong",
    "Reminders",
    "SchemaError",
    "Skills",
    "Workspace",
    "import_agent",
    "schema_to_gbnf",
]

# Imported on first use, so that a command which needs no model does not wait for llama.cpp.
_MODULES = {
    "Agent": "agent.agent",
    "Choices": "inference.choices",
    "InvalidOutput": "inference.generation",
    "McpServers": "agent.tools.mcp",
    "Permissions": "agent.tools.permissions",
    "Reminders": "agent.tools.reminders",
    "Skills": "agent.tools.skills.skills",
    "Workspace": "agent.tools.workspace.workspace",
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
