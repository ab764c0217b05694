"""Brings the record's documents in step with the user's files."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from localmem.errors import LocalmemError
from localmem.memory.agents import INGEST_LOCK, index_lock
from localmem.memory.documents.account import Account
from localmem.memory.documents.batches import Batch, Batches
from localmem.memory.documents.survey import Survey
from localmem.memory.store import Memory

__all__ = ["Account", "Paths", "ingest"]

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def ingest(
    memory: Memory, paths: Paths, *, include: str | Iterable[str] = (), exclude: str | Iterable[str] = ()
) -> Account:
    """Reads what is new or changed in files and folders, drops what was deleted, and indexes the result.

    A file that cannot be read is among the account's problems. `include` and `exclude` are patterns as in
    .gitignore that narrow what this run looks at within folders. A terminal shows the progress.
    """
    survey = Survey(*([given] if isinstance(given, str) else list(given) for given in (include, exclude)))
    with index_lock(memory.folder, INGEST_LOCK, patience=0):
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            survey.add(_checked(path))
        batches = Batches(survey, memory.record.documents.all())
        account, size = batches.account, sum(file.size for file in survey.files.values())
        with (
            tqdm(desc="Ingesting", total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar,
            closing(batches),
            ThreadPoolExecutor(1) as pool,
        ):
            try:
                for batch in _one_ahead(iter(batches), pool):
                    _store(batch, memory)
                    bar.update(batch.file_bytes)
            finally:
                batches.stop()
        # Also when nothing changed, as an interrupted run may have stored more than it indexed.
        if account.added or account.updated or account.unchanged or account.removed:
            memory.update_index()
    return account


def _checked(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise LocalmemError(f"{os.fspath(path)!r} is not a path. Name a file or a folder.")
    return Path(os.path.expanduser(path))


def _one_ahead(batches: Iterator[Batch], pool: ThreadPoolExecutor) -> Iterator[Batch]:
    """The next batch is read while this one is embedded."""
    coming = pool.submit(next, batches, None)
    while batch := coming.result():
        coming = pool.submit(next, batches, None)
        yield batch


def _store(batch: Batch, memory: Memory) -> None:
    shelf = memory.record.documents
    with memory.record.transaction():
        for document in batch.gone:
            shelf.remove(document.id)
        for id, version in batch.restamped:
            shelf.set_version(id, str(version))
        for document, sections in batch.read:
            shelf.put(document, sections)
    if batch.read:
        memory.update_index(settle=False)
