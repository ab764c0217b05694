"""Runs the peer, llama.cpp's own server, on loopback."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

from localmem.bench.lenient import Malformed, read_calls
from localmem.inference.tools import read_tools

GREEDY = {"temperature": 0, "samplers": ["top_k"], "top_k": 1}


@contextmanager
def serve(binary: Path, model: Path, window: int, flags: list[str]) -> Iterator[httpx2.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Flash attention, which is on by default, decodes more slowly on a CPU.
    command = [binary, "-m", model, "-c", str(window), "-np", "1", "-fa", "off", "--cache-ram", "0"]
    command += ["--port", str(port), *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client:
            while not _is_ready(client):
                if process.poll() is not None:
                    raise SystemExit(f"llama-server did not start: {' '.join(map(str, command))}")
                time.sleep(0.2)
            yield client
    finally:
        process.terminate()
        process.wait()


def read_reply(text, case):
    """The calls in the peer's reply, by the parser that `localmem bench` uses for a run with no grammar."""
    try:
        return read_calls(text, read_tools(case.tools))
    except Malformed:
        return []


def _is_ready(client: httpx2.Client) -> bool:
    try:
        return client.get("/health").is_success
    except httpx2.TransportError:
        return False
