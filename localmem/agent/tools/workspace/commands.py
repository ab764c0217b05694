"""Running a command within limits of time and output."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

MAX_SECONDS, MAX_OUTPUT_BYTES = 120, 900_000
SUCCEEDED = "The command succeeded."

_SECRETS = ("LOCALMEM_API_KEY", "DISCORD_TOKEN")
_POLL_SECONDS = 0.02


def run(command: str, folder: Path, seconds: float, added: Mapping[str, str]) -> tuple[str, str]:
    """How it went, and what it printed. Its whole process group ends with it, or with an interrupt."""
    environment = {key: value for key, value in os.environ.items() if key not in _SECRETS}
    # A file, since a pipe stays open for as long as anything that the command left behind.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**environment, **added},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            with _guard(process.pid):
                verdict = _watch(process, output.fileno(), seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        return verdict, output.read(MAX_OUTPUT_BYTES).decode(errors="replace").strip("\n")


def _guard(group: int) -> subprocess.Popen[bytes]:
    """Ends the group when its pipe closes, so that the command does not outlive a localmem that is killed."""
    return subprocess.Popen(
        f"read _; kill -s KILL -- -{group}",
        shell=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _watch(process: subprocess.Popen[bytes], output: int, seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if os.fstat(output).st_size > MAX_OUTPUT_BYTES:
            return f"The command was stopped, as it printed over {MAX_OUTPUT_BYTES:,} bytes."
        if (status := process.returncode) is not None:
            return f"The command failed, with exit status {status}." if status else SUCCEEDED
        if time.monotonic() > deadline:
            return f"The command was stopped after {seconds:g} seconds."
