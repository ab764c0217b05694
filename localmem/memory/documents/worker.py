"""Reads files in a child process, so that no file can crash, stall or exhaust the one that stores them."""

import faulthandler
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from localmem.memory.documents.contents import Contents
from localmem.memory.documents.problems import Skipped, Unreadable, cause_of
from localmem.memory.documents.sections import Section

MAX_MEMORY_BYTES = 2 * 2**30
MAX_SECONDS = 300


class Worker:
    """The process starts with the first file, and again after a file has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None

    def read(self, path: str, name: str) -> Contents:
        deadline = time.monotonic() + MAX_SECONDS
        process = self._process = self._process or _start()
        with suppress(BrokenPipeError):
            print(json.dumps([path, name]), file=process.stdin, flush=True)
        sections = []
        for line in cast(IO[str], process.stdout):
            match json.loads(line) if line.endswith("\n") else None:
                case ["section", heading, text, numbers]:
                    sections.append(Section(heading, text, tuple(numbers)))
                case ["read", unit, gap, digest]:
                    return Contents(unit, sections, gap, digest)
                case ["skipped", reason]:
                    raise Skipped(reason)
                case ["unreadable", cause]:
                    raise Unreadable(cause)
        self.close()
        if time.monotonic() >= deadline:
            raise Unreadable(f"Reading it takes over {MAX_SECONDS} seconds. Split it, or save it as text.")
        raise Unreadable("Its reader crashed or ran out of memory. Split it, or save it as text.")

    def interrupt(self) -> None:
        """Makes a `read` in another thread fail at once."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
            self._process = None


def _start() -> subprocess.Popen[str]:
    # -P keeps the working folder, which may be the one to read, out of the imports.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(MAX_MEMORY_BYTES), str(MAX_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # Ctrl-C is for the parent, which then ends this one
    )


def _serve(memory_bytes: int, seconds: float) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the user's text
        if not 0 <= resource.getrlimit(resource.RLIMIT_DATA)[0] <= memory_bytes:
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    for line in sys.stdin:
        faulthandler.dump_traceback_later(seconds, exit=True)
        for answer in _answers(*json.loads(line)):
            print(json.dumps(answer))
        sys.stdout.flush()
        faulthandler.cancel_dump_traceback_later()


def _answers(path: str, name: str) -> Iterator[tuple[Any, ...]]:
    from localmem.memory.documents.formats import read_file  # only the child needs the readers

    try:
        contents = read_file(Path(path), name)
    except Skipped as error:
        yield "skipped", str(error)
    except Unreadable as error:
        yield "unreadable", str(error)
    except OSError as error:
        yield "unreadable", cause_of(error)
    except MemoryError:
        yield "unreadable", "Reading it takes too much memory. Split it, or save it as text."
    except Exception as error:  # libraries report a malformed file under many types
        yield "unreadable", f"It seems damaged ({type(error).__name__}). Save it again, or as text."
    else:
        yield from (("section", part.heading, part.text, part.numbers) for part in contents.sections)
        yield "read", contents.unit, contents.gap, contents.digest


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]))
