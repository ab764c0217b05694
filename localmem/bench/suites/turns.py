"""One turn of a real agent, on a memory that is made for the occasion."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

from localmem.agent.agent import Agent
from localmem.agent.events import Reply
from localmem.agent.tools.toolkit import Toolkit
from localmem.bench.contestant import Contestant
from localmem.memory.agents import define_first_blocks
from localmem.memory.store import Memory

STEP_TOKENS = 96  # room for any call in the suites. A model that rambles would otherwise set the pace


def new_memory[Kind: Memory](kind: type[Kind], folder: Path) -> Kind:
    folder.mkdir(parents=True)
    memory = kind(folder)
    define_first_blocks(memory.record)
    return memory


def take_turn(
    model: Contestant,
    memory: Memory,
    message: str,
    mode: str,
    tools: Sequence[Toolkit] = (),
    tokens: int = STEP_TOKENS,
) -> Reply:
    """`mode` is as `memory` in models.toml."""
    in_mode = copy(model)
    in_mode.spec = replace(model.spec, memory=mode)
    if not model.prompter.thinking:
        model.sitting.max_tokens = tokens
    return Agent(memory, in_mode, tools).send(message)


def holds(text: str, wanted: list[str]) -> bool:
    """Each of `wanted` begins a word, so that "run" is in "running" and "4" is not in "14" or "45"."""
    return all(
        any(
            re.search(rf"(?<!\w){re.escape(phrase)}(?!(?<=\d)\d)", text, re.IGNORECASE)
            for phrase in choice.split("|")
        )
        for choice in wanted
    )
