"""An offline agent that remembers, on open GGUF models with grammar-constrained calls."""

# Lazily, so that a command which needs no model does not wait for llama.cpp.
lazy from localmem.agent.agent import Agent
lazy from localmem.agent.tools.mcp import McpServers
lazy from localmem.agent.tools.permissions import Permissions
lazy from localmem.agent.tools.reminders import Reminders
lazy from localmem.agent.tools.skills.skills import Skills
lazy from localmem.agent.tools.workspace.workspace import Workspace
lazy from localmem.errors import LocalmemError
lazy from localmem.grammar import SchemaError, schema_to_gbnf
lazy from localmem.inference.choices import Choices
lazy from localmem.inference.generation import InvalidOutput
lazy from localmem.inference.model import Model, PromptTooLong
lazy from localmem.memory.transfer.arrivals import import_agent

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
