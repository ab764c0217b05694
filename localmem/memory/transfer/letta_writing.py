"""An agent as a Letta agent file (.af): its blocks, what was said, its notes and its documents' text."""

from datetime import UTC, datetime
from typing import Any

from localmem.memory.record import Record


def agent_file(name: str, record: Record, *, with_messages: bool = True) -> dict[str, Any]:
    """The history of facts has no place in that format. Letta itself reads no `passages` from it."""
    blocks = [
        {"id": f"block-{number}", "label": block.label, "value": block.text, "limit": block.limit}
        | {"description": block.description, "read_only": block.read_only}
        for number, block in enumerate(record.blocks().values())
    ]
    messages = [
        {"id": f"message-{number}", "role": message.role, "name": message.name}
        | {"content": [{"type": "text", "text": message.content}], "created_at": message.time.isoformat()}
        for number, message in enumerate(record.history(newest_first=False) if with_messages else ())
        if message.role in ("user", "assistant") and message.content
    ]
    files = [
        {"id": f"file-{number}", "source_id": "source-0", "file_name": document.name}
        | {"content": record.documents.text(document.id)}
        for number, document in enumerate(record.documents.all())
    ]
    sources = [{"id": "source-0", "name": f"{name}-documents"}] if files else []
    agent = {
        "id": "agent-0",
        "name": name,
        "agent_type": "letta_v1_agent",
        "block_ids": [block["id"] for block in blocks],
        "source_ids": [source["id"] for source in sources],
        "messages": messages,
        "in_context_message_ids": [message["id"] for message in messages[-20:]],
        "passages": [{"text": note.text, "tags": note.tags} for note in record.facts.current()],
    }
    return {"agents": [agent], "blocks": blocks, "files": files, "sources": sources} | {
        "groups": [],
        "tools": [],
        "mcp_servers": [],
        "created_at": datetime.now(UTC).isoformat(),
    }
