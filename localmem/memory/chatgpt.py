"""A conversation of ChatGPT's export, which is a tree of edits and retries, as a plain list of messages."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from localmem.errors import LocalmemError

# Private-use characters enclose what the app draws as a widget. Of these, only an entity's name is prose.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_WIDGET = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")


def shown_messages(conversation: Mapping[str, Any], skipped: Counter[str]) -> list[dict[str, Any]]:
    """The messages that ChatGPT shows, oldest first. The rest are counted in `skipped`."""
    try:
        nodes = conversation["mapping"]
        branch = _current_branch(nodes, conversation.get("current_node"))
        skipped["on other branches"] += sum(
            bool(nodes[id].get("message")) for id in nodes if id not in branch
        )
        messages = []
        for id in reversed(branch):
            if not (message := nodes[id].get("message")):
                continue
            if reason := _why_not_shown(message):
                skipped[reason] += 1
            else:
                messages.append(_plain(id, message))
        return messages
    except AttributeError, KeyError, TypeError:
        raise LocalmemError(
            'This has a "mapping", but not as ChatGPT exports it. Export it again, or remove it.'
        ) from None


def _current_branch(nodes: Mapping[str, Any], id: str | None) -> dict[str, None]:
    """From the last node to the root. It goes by parents, which are enough to describe the tree."""
    if id not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = [id for id in reversed(list(nodes)) if id not in parents]
        id = max(
            leaves, key=lambda id: (nodes[id].get("message") or {}).get("create_time") or 0, default=None
        )
    branch: dict[str, None] = {}
    while id is not None and id in nodes and id not in branch:
        branch[id] = None
        id = nodes[id].get("parent")
    return branch


def _why_not_shown(message: Mapping[str, Any]) -> str | None:
    role = message["author"]["role"]
    if role not in ("user", "assistant"):
        return {"system": "system prompts", "tool": "tool calls and results"}.get(role, "unknown roles")
    if (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        return "hidden messages"
    if message.get("recipient") not in (None, "all"):
        return "tool calls and results"
    kind = (message.get("content") or {}).get("content_type", "text")
    if kind in ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"):
        return "hidden messages"
    return None


def _plain(id: str, message: Mapping[str, Any]) -> dict[str, Any]:
    content = message.get("content") or {}
    parts = content.get("parts") or [content.get("text") or ""]
    if not isinstance(parts, list):
        raise TypeError
    return {
        "id": message.get("id") or id,
        "role": message["author"]["role"],
        "time": message.get("create_time"),
        "content": [_WIDGET.sub("", _ENTITY.sub(r"\1", p)) if isinstance(p, str) else p for p in parts],
    }
