"""What a message asks for: a turn, or a command about the user's own memory. On the model's thread."""

from collections.abc import Iterator

from discord.utils import escape_markdown

from localmem.agent.events import Answered, Event, Text
from localmem.errors import LocalmemError
from localmem.memory.agents import NoAgent, create_agent
from localmem.memory.changes import quoted
from localmem.memory.forgetting import Plan, carry_out, plan_forgetting
from localmem.memory.store import Memory
from localmem.server.residents import Residents

HELP = """I remember what you tell me. Your direct messages, and each channel, have a memory of their own.
It is stored on my owner's computer, where they can read it.
`!memory` shows what I know about you here.
`!forget TEXT` lists all that holds the text or came of it, and `!confirm` then erases that."""

_MOST_SHOWN = 15


class Commands:
    def __init__(self) -> None:
        self._proposed: dict[str, Plan] = {}

    def answer(self, name: str, text: str, residents: Residents) -> Iterator[Event]:
        proposed = self._proposed.pop(name, None)  # any other message declines it
        if is_command(text):
            yield from (Text(self._obey(name, text, proposed, residents)), Answered())
            return
        create_agent(name, exist_ok=True)
        with residents.agent(name) as agent:
            yield from agent.stream(text)

    def _obey(self, name: str, text: str, proposed: Plan | None, residents: Residents) -> str:
        try:
            match _words(text):
                case ["!memory"]:
                    return _known(name)
                case ["!forget", target]:
                    return self._propose(name, target)
                case ["!confirm"]:
                    return _forget(proposed, residents) if proposed else "There is nothing to confirm."
        except NoAgent:
            return "I have stored nothing of you here."
        return HELP

    def _propose(self, name: str, target: str) -> str:
        with Memory.open(name) as memory:
            try:
                plan = plan_forgetting(memory, target, as_text=True)  # never as one of the owner's paths
            except LocalmemError:
                return "I found nothing to forget by that text. Give a few words as they were written."
        if plan.others:
            return "That is in a memory which other agents share. Ask my owner to erase it."
        self._proposed[name] = plan
        shown = [item for item in plan.items if item.kind in ("note", "message")][:_MOST_SHOWN]
        lines = [f"- {escape_markdown(quoted(item.text))}" for item in shown]
        if more := len(plan.items) - len(shown):
            lines.append(f"- and {more:,} more")
        return "\n".join(["To be forgotten:", *lines, "Send `!confirm` next to erase this for good."])


def is_command(text: str) -> bool:
    return _words(text)[0] in ("!help", "!memory", "!forget", "!confirm")


def _words(text: str) -> list[str]:
    first, *rest = text.split(maxsplit=1)
    return [first.lower(), *rest]


def _known(name: str) -> str:
    with Memory.open(name) as memory:
        memory.record.sharing.catch_up()
        human, notes = memory.record.blocks().get("human"), memory.record.facts.count_notes()
    lines = [f"- {escape_markdown(line)}" for line in (human.text if human else "").splitlines() if line]
    lines += [f"- and {notes:,} in my archive"] * bool(notes)
    return "\n".join(["What I know about you here:", *(lines or ["- nothing yet"])])


def _forget(plan: Plan, residents: Residents) -> str:
    residents.release(plan.agent)
    residents.discard_prompts()
    with Memory.open(plan.agent) as memory:
        carry_out(memory, plan)
    return "Forgotten. The messages on Discord stay until they are deleted there."
