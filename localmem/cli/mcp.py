"""`localmem mcp`: an agent's memory, for any MCP client."""

import gc
import signal
import sys

import click

from localmem.extras import extra
from localmem.memory.store import Memory

# Not the last one used: that changes, and a client would follow it into someone else's memory.
_DEFAULT_AGENT = "default"


@click.command()
@click.option("-a", "--agent", metavar="AGENT", default=_DEFAULT_AGENT, show_default=True, help="The agent.")
@click.option("--read-only", is_flag=True, help="Leave out the tool that adds notes.")
def mcp(agent: str, read_only: bool) -> None:
    """Offer an agent's memory to an MCP client, over stdio.

    The client starts this command. Its tools are remember, search and read_blocks.
    """
    with extra("mcp"):
        from localmem.server.mcp import serve_memory

    Memory.open(agent, create=agent == _DEFAULT_AGENT).close()
    if sys.stdin.isatty():
        click.echo("Waiting for MCP on stdin. Put this command in a client's settings instead.", err=True)
    # The SDK's read of stdin cannot be interrupted, and the record survives a kill.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_memory(agent, read_only=read_only)
    gc.freeze()  # collecting PyTorch's objects at exit takes longer than a client waits
