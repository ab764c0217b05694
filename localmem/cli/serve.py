"""`localmem serve`: OpenAI's API, Letta's API and the page."""

import click

from localmem.cli.options import model_option


@click.command()
@click.option("--host", default="127.0.0.1", help="Any address but loopback requires --api-key.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8283, help="Default: 8283. 0 takes a free one."
)
@click.option("--api-key", envvar="LOCALMEM_API_KEY", help="What clients must send. Or set LOCALMEM_API_KEY.")
@click.option(
    "--allow-origin", metavar="URL", multiple=True, help="A web page elsewhere that may use the APIs."
)
@model_option
def serve(
    host: str, port: int, api_key: str | None, allow_origin: tuple[str, ...], model: str | None
) -> None:
    """Serve OpenAI's API, Letta's API, and a page that shows the memory.

    MODEL is the default for requests and agents that name none. It and the embedder are pulled at the start,
    if they are missing. Nothing is downloaded after that.
    """
    from localmem.server.access import Access
    from localmem.server.serving import serve

    serve(Access(host, api_key, allow_origin), port, model)
