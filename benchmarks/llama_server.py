"""Runs the peer, llama.cpp's own server, on loopback."""

import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

from localmem.bench.lenient import Malformed, read_calls
from localmem.inference.formats import FORMATS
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
            client.pid = process.pid
            yield client
    finally:
        process.terminate()
        process.wait()


def card_prompt(case):
    """The card has the tools as JSON, and before the instructions on the format."""
    fixed = FORMATS["smollm2"].trained_prompt.partition("\n\nYou have access")[0]
    task, _, form = fixed.partition("\n\n")
    tools = json.dumps([{"type": "function", "function": tool} for tool in case.tools], ensure_ascii=False)
    return f"{task}\n\nYou have access to the following tools:\n<tools>{tools}</tools>\n\n{form}"


def peak_bytes(pid="self"):
    """The most memory that a process has had resident. Linux only."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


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
