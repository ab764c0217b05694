"""Looks through the bytes of every file under the home."""

import os
import subprocess


def files_holding(text):
    # In another process, because closing a file here would drop this process's SQLite locks on it.
    found = subprocess.run(
        ["grep", "-rlaiF", "--", text, os.environ["LOCALMEM_HOME"]], capture_output=True, text=True
    )
    assert found.returncode in (0, 1), found.stderr
    return sorted(os.path.basename(path) for path in found.stdout.splitlines())
