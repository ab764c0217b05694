"""Who may talk to the bot, where, and which agent answers there."""

import re
from dataclasses import dataclass
from typing import Self

import discord

from localmem.memory.agents import DISCORD_PREFIX

_NAME = re.compile(rf"{DISCORD_PREFIX}([1-9][0-9]*)(?:-([1-9][0-9]*))?")


@dataclass(frozen=True)
class Place:
    """A user in one channel or thread, or else in direct messages. Readers differ, so each has an agent."""

    user: int
    channel: int | None = None

    @classmethod
    def of_message(cls, message: discord.Message) -> Self:
        # Not by `message.guild`, which is also None in a server that is not cached yet.
        is_direct = isinstance(message.channel, discord.DMChannel)
        return cls(message.author.id, None if is_direct else message.channel.id)

    @classmethod
    def of_agent(cls, name: str) -> Self | None:
        match = _NAME.fullmatch(name)
        return cls(*map(int, filter(None, match.groups()))) if match else None

    @property
    def agent(self) -> str:
        return f"{DISCORD_PREFIX}{self.user}" + (f"-{self.channel}" if self.channel else "")


@dataclass(frozen=True)
class Allowed:
    users: frozenset[int]
    channels: frozenset[int] = frozenset()

    def admits(self, place: Place, channel: object) -> bool:
        parent = channel.parent_id if isinstance(channel, discord.Thread) else None
        is_open = place.channel is None or place.channel in self.channels or parent in self.channels
        return is_open and place.user in self.users
