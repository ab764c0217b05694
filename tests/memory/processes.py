"""Second processes for tests. They inherit the test's home."""

import subprocess
import sys
from contextlib import contextmanager
from textwrap import dedent

PRELUDE = "import sys\nfrom localmem.memory.store import Memory\n"


def command(code):
    return [sys.executable, "-u", "-c", PRELUDE + dedent(code)]


def run(code):
    return subprocess.run(command(code), capture_output=True, text=True, timeout=300)


@contextmanager
def running(code):
    with subprocess.Popen(command(code), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
