"""A line for each event that a user should hear of."""

from textwrap import shorten

from localmem.agent.events import Answered, Called, Consulted, Event, Evicted, Recalled, Reminded, WindowFull
from localmem.agent.tools.toolkit import Final
from localmem.agent.writing import SAVED


def describe(event: Event) -> str:
    match event:
        case Called(name, failed=True, result=result):
            return f"[{name} failed: {shorten(result, 200)}]"
        case Called("core_memory_append", {"label": label, "content": content}, result) if result.startswith(
            SAVED
        ):
            return f"[{label}: + {content}]{result.removeprefix(SAVED)}"
        case Called("core_memory_replace", {"label": label, "old_content": old, "new_content": new}):
            return f"[{label}: {old} -> {new}]" if new.strip() else f"[{label}: - {old}]"
        case Called("archival_memory_insert", {"content": content}, result):
            return f"[noted: {content}]{result.removeprefix(SAVED)}"
        case Called(name, arguments, result):
            given = ", ".join(shorten(repr(value)[:1000], 100) for value in arguments.values())
            outcome = shorten(result[:1000].partition("\n")[0].rstrip(":"), 80)
            return f"[{name}({given})]" if isinstance(result, Final) else f"[{name}({given}): {outcome}]"
        case Reminded(text):
            return f"Reminder: {text}"
        case Recalled(lines):
            return f"[recalled: {shorten(' | '.join(lines), 200)}]"
        case Consulted(quotes):
            return f"[reading {shorten(', '.join(dict.fromkeys(q.place.name for q in quotes)), 200)}]"
        case WindowFull():
            return "[the context is nearly full: making room]"
        case Evicted(messages):
            return f"[{messages} older messages summarised; they can still be searched]"
        case Answered(truncated=True):
            return "[the reply was cut short]"
    return ""
