"""`localmem discord`: a bot that remembers each of its users."""

import os
import re

import click

from localmem.cli.options import model_option
from localmem.errors import LocalmemError
from localmem.extras import extra


class _Id(click.ParamType[int]):
    name = "id"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not re.fullmatch(r"[1-9][0-9]{0,19}", value):
            self.fail(f"{value!r} is no ID. Turn on Discord's Developer Mode, right-click, and copy the ID.")
        return int(value)


@click.command()
@click.option("--allow-user", type=_Id(), multiple=True, help="A user whom it answers. Give one or more.")
@click.option(
    "--allow-channel", type=_Id(), multiple=True, help="A channel where it answers them when mentioned."
)
@model_option
def discord(allow_user: tuple[int, ...], allow_channel: tuple[int, ...], model: str | None) -> None:
    """Run a Discord bot, with a separate memory for each user and channel.

    The bot's token is read from DISCORD_TOKEN. MODEL and the embedder are pulled at the start, if they are
    missing.
    """
    if not allow_user:
        raise LocalmemError("Nobody is allowed, so the bot would answer nobody. Add --allow-user ID.")
    token = os.environ.pop("DISCORD_TOKEN", "").strip()  # so that no child process inherits it
    if not re.fullmatch(r"[!-~]+", token):
        raise LocalmemError(
            "DISCORD_TOKEN holds no token. Set it to the one on the developer portal's Bot page."
        )
    with extra("discord"):
        from localmem.server.discord.places import Allowed
        from localmem.server.discord.running import run_bot

    run_bot(token, Allowed(frozenset(allow_user), frozenset(allow_channel)), model)
