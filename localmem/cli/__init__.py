"""The `localmem` command. Commands import what is heavy inside their bodies, so that `--help` is quick."""

from typing import Any

import click

from localmem.errors import LocalmemError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has gone
        except (LocalmemError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="localmem")
def main() -> None:
    """An offline agent that remembers."""
