"""Tells a file that holds whole agents from a history, by its first JSON value."""

from collections.abc import Mapping
from typing import Literal

FORMAT = "localmem-agent"


def agent_kind(item: object) -> Literal["export", "letta"] | None:
    if isinstance(item, str):  # a client that saves the server's reply as JSON encodes it twice
        return "letta" if '"agent_type"' in item and item.lstrip().startswith("{") else None
    if not isinstance(item, Mapping) or "role" in item:
        return None
    if item.get("format") == FORMAT:
        return "export"
    is_conversation = "messages" in item or "mapping" in item
    return "letta" if "core_memory" in item or ("agents" in item and not is_conversation) else None
