"""A real server, in a process of its own, on loopback."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import letta_client
import openai

MODEL = "smollm2-135m"
SETTINGS = f'[models."{MODEL}"]\ncontext = 1280\n'  # which keeps replies short


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    home: Path

    def __post_init__(self):
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0)
        self.letta = letta_client.Letta(base_url=self.url, api_key="none", max_retries=0)

    def said(self, name):
        """The roles and texts of an agent's chat."""
        return [(m["role"], m["text"]) for m in self.http.get(f"/api/agents/{name}/chat").json()]


@contextmanager
def running(home, *flags, settings=SETTINGS, model=MODEL):
    """On leaving, it must stop cleanly, with nothing in its log."""
    home.mkdir(exist_ok=True)
    (home / "models.toml").write_text(settings)
    command = [sys.executable, "-m", "localmem", "serve", "--port", "0", "-m", model, *flags]
    environment = os.environ | {"LOCALMEM_HOME": str(home)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = next(filter(None, (re.search(r"(http://\S+)/v1", line) for line in process.stderr)))
            yield Server(process, address[1], home)
        finally:
            process.terminate()
            log = process.stderr.read().replace("WARNING:  Invalid HTTP request received.\n", "")
            print(log)
    assert (process.returncode, log) == (0, "")
