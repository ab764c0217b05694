"""The starts of earlier prompts, kept outside the KV cache so that the model need not read them again."""

import hashlib
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from localmem.inference.engine import Engine
from localmem.inference.request import last_message_span
from localmem.inference.snapshots import Snapshot, find_snapshot, trim, write_snapshot
from localmem.paths import prepared
from localmem.sequences import shared_length

_MAX_SHELVED = 8
_FEW_TOKENS = 32
_TRIES = 4  # after so many were shelved in vain, only a start that has come back is worth the time
_SHELVED_WINDOWS = 2
_MARK_TOKENS = 512  # by which a conversation is known as it grows
_FIXED_BYTES = 2_000_000_000


@dataclass(frozen=True, eq=False)
class _Shelved:
    """In a file with no name, so that not even a kill leaves users' text behind."""

    file: IO[bytes]
    tokens: list[int]

    @property
    def path(self) -> Path:
        self.file.seek(0)  # macOS shares the position with whoever opens the path
        return Path(f"/dev/fd/{self.file.fileno()}")


class Prefixes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._shelf: list[_Shelved] = []  # the last used is last
        self._lasting = 0  # how much of the cache a later prompt may well begin with
        self._in_vain = 0
        self._displaced = deque[int](maxlen=256)  # as hashes
        self._lock = threading.Lock()
        weakref.finalize(self, _empty, self._shelf)

    def turn_to(self, prompt: list[int], saved: Snapshot | None = None) -> None:
        """Put the longest known start of `prompt` in the cache. What that displaces is shelved."""
        engine = self._engine
        with self._lock:
            held = engine.cached_length(prompt)
            known: list[_Shelved | Snapshot] = [*self._shelf, *filter(None, [saved])]
            best = max(known, key=lambda one: engine.reusable(one.tokens, prompt), default=None)
            if best and not engine.is_worth_copying(
                engine.reusable(best.tokens, prompt) - held, len(best.tokens)
            ):
                best = None
            self._shelve(held, sparing=best)
            if best:
                self._restore(best)
            self._lasting = last_message_span(engine.vocabulary, prompt).start

    def read_fixed(self, prompt: list[int], length: int) -> int:
        """So many tokens hold no text of users', and are kept for later processes. Returns those it read."""
        engine, start = self._engine, prompt[:length]
        if self._lasting - length < _FEW_TOKENS:
            self._lasting = 0  # as it is on disk
        if not engine.is_worth_copying(unread := length - engine.cached_length(prompt), length):
            return 0
        path = prepared() / f"{hashlib.sha256(f'{engine.key}{start}'.encode()).hexdigest()[:32]}.kv"
        if (saved := find_snapshot(engine, path)) and saved.restore(engine):
            return 0
        engine.read(start)
        write_snapshot(engine, start, path)
        trim(path.parent.glob("*"), _FIXED_BYTES)
        return unread

    def save(self, prompt: list[int], path: Path, notes: Any) -> None:
        """Write what has been read of `prompt`, and of no other, unless `path` has nearly all that."""
        self.turn_to(prompt)
        engine, old = self._engine, find_snapshot(self._engine, path)
        held = engine.cached_length(prompt)
        if engine.is_worth_copying(held - (engine.reusable(old.tokens, prompt) if old else 0), held):
            write_snapshot(engine, prompt[:held], path, notes)

    def discard(self, start: Sequence[int] = ()) -> None:
        """No prompt will begin so again. With no `start`, nothing is kept of any."""
        with self._lock:
            for one in [one for one in self._shelf if one.tokens[: len(start)] == list(start)]:
                self._drop(one)
            if self._engine.cached[: len(start)] == list(start):
                self._lasting = 0
            self._in_vain = 0

    def _drop(self, one: _Shelved) -> None:
        self._shelf.remove(one)
        one.file.close()

    def _restore(self, known: _Shelved | Snapshot) -> None:
        if isinstance(known, Snapshot):
            known.restore(self._engine)
        elif self._engine.load(known.path):
            self._in_vain = 0
            self._shelf.sort(key=lambda one: one is known)

    def _shelve(self, held: int, sparing: object) -> None:
        engine, shelf = self._engine, self._shelf
        lasting = engine.cached[: self._lasting]
        safe = max([held, *(shared_length(one.tokens, lasting) for one in shelf)])
        if not engine.is_worth_copying(len(lasting) - safe, len(engine.cached)):
            return
        if self._in_vain >= _TRIES and (mark := hash(tuple(lasting[:_MARK_TOKENS]))) not in self._displaced:
            self._displaced.append(mark)
            return
        self._in_vain += 1
        with suppress(OSError):
            new = _Shelved(tempfile.TemporaryFile(), engine.cached)  # noqa: SIM115
            try:
                engine.save(new.tokens, new.path, Path(tempfile.gettempdir()))
            except BaseException:
                new.file.close()
                raise
            others = [one for one in shelf if one is not sparing]
            shelf.append(new)
            for one in others:
                is_full = sum(len(kept.tokens) for kept in shelf) > _SHELVED_WINDOWS * engine.window
                if (
                    is_full
                    or len(shelf) > _MAX_SHELVED
                    or shared_length(one.tokens, lasting) == len(one.tokens)
                ):
                    self._drop(one)


def _empty(shelf: list[_Shelved]) -> None:
    while shelf:
        shelf.pop().file.close()
