"""Runs the server until it is told to stop."""

import asyncio
import socket
from types import FrameType

import uvicorn

from localmem.errors import LocalmemError
from localmem.models.catalogue import find_embedder, find_model
from localmem.models.pull import downloads_forbidden, pull
from localmem.progress import say
from localmem.server.access import Access
from localmem.server.app import make_app
from localmem.server.service import Service

MAX_CONNECTIONS = 256
_CLOSING_SECONDS = 8


class _Server(uvicorn.Server):
    def __init__(self, service: Service, access: Access) -> None:
        config = uvicorn.Config(
            make_app(service, access),
            log_level="warning",  # a line for each request would hold what was searched for
            ws="none",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=75,  # longer than clients keep an idle connection
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)
        self._worker = service.worker

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True  # and no more: uvicorn would raise the signal again at the end

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._worker.wind_down()
        await super().shutdown(sockets)
        await asyncio.to_thread(self._worker.close)  # while the loop that its jobs report to still runs


def serve(access: Access, port: int, model: str | None) -> None:
    default = find_model(model)
    with _listen(access.host, port) as listener:
        pull(default)
        pull(find_embedder())
        downloads_forbidden.set()
        host, port = listener.getsockname()[:2]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        service = Service(default)
        try:
            server = _Server(service, access)
            say(f"The page and Letta's API: {address}\nOpenAI's API: {address}/v1")
            server.run([listener])
        finally:
            service.worker.close()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=1024)
    except OSError as error:
        raise LocalmemError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Choose another --port or --host."
        ) from error
    listener.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    )  # else a body can wait 40 ms behind its headers
    return listener
