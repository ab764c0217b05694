"""Brings the record's documents in step with the user's files."""

import os
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tqdm import tqdm

from localmem.errors import LocalmemError
from localmem.memory.agents import index_lock
from localmem.memory.documents.absent import judge_absent
from localmem.memory.documents.account import Account
from localmem.memory.documents.names import Names
from localmem.memory.documents.problems import Problem, Skipped, Unreadable, cause_of
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.documents.survey import Found, Survey
from localmem.memory.documents.versions import Version, digest_of, stamp_of
from localmem.memory.documents.worker import Worker
from localmem.memory.store import Memory

__all__ = ["Account", "Paths", "Problem", "ingest"]

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# Files are stored and indexed this much at a time: enough to fill the embedder's batches.
BATCH_CHARACTERS = 300_000


def ingest(
    memory: Memory, paths: Paths, *, include: str | Iterable[str] = (), exclude: str | Iterable[str] = ()
) -> Account:
    """Reads what is new or changed in files and folders, drops what was deleted, and indexes the result.

    A file that cannot be read is among the account's problems. `include` and `exclude` are patterns as in
    .gitignore that narrow what this run looks at within folders. A terminal shows the progress.
    """
    survey = Survey(*([given] if isinstance(given, str) else list(given) for given in (include, exclude)))
    with index_lock(memory.folder, "ingest.lock", patience=0), closing(Worker()) as worker:
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            survey.add(_checked(path))
        account = _Ingestion(memory, survey, worker).run()
        # Also when nothing changed, as an interrupted run may have stored more than it indexed.
        if account.added or account.updated or account.unchanged or account.removed:
            memory.update_index()
    return account


def _checked(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise LocalmemError(f"{os.fspath(path)!r} is not a path. Name a file or a folder.")
    return Path(os.path.expanduser(path))


def _digest(file: Found) -> str:
    with open(file.path, "rb") as stream:
        return digest_of(stream)


class _Ingestion:
    def __init__(self, memory: Memory, survey: Survey, worker: Worker) -> None:
        self._memory, self._shelf = memory, memory.record.documents
        self._files, self._worker = survey.files, worker
        self._stored = {document.path: document for document in self._shelf.all()}
        self._gone, problems = judge_absent(self._stored.values(), survey)
        for document in self._gone:
            del self._stored[document.path]
        self._names = Names(document.name for document in self._stored.values())
        self._account = Account(skipped=survey.skipped, problems=problems)
        self._read: list[tuple[Document, list[Section]]] = []
        self._restamped: list[tuple[int, Version]] = []
        self._characters = 0

    def run(self) -> Account:
        total = sum(file.size for file in self._files.values())
        with tqdm(desc="Ingesting", total=total, unit="B", unit_scale=True, leave=False, disable=None) as bar:
            done = 0
            for key, file in sorted(self._files.items()):
                self._take(key, file)
                done += file.size
                if self._characters >= BATCH_CHARACTERS:
                    self._store()
                    self._memory.update_index(settle=False)
                bar.update(0 if self._read else done - bar.n)
            self._store()
        return self._account

    def _take(self, key: str, file: Found) -> None:
        stored = self._stored.get(key)
        try:
            self._refresh(key, file, stored)
        except Skipped as reason:
            if stored or file.is_named:
                cause = f"It is {reason}. Save it as text, HTML, PDF, .docx or CSV."
                self._account.problems.append(Problem(key, cause, int(bool(stored))))
            else:
                self._account.skipped[str(reason)] += 1
        except (Unreadable, OSError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else str(error)
            self._account.problems.append(Problem(key, cause, int(bool(stored))))

    def _refresh(self, key: str, file: Found, stored: Document | None) -> None:
        status = os.stat(file.path)
        old = Version.parse(stored.version if stored else "")
        new = old._replace(stamp=stamp_of(status), mount=file.mount, is_named=file.is_named or old.is_named)
        if stored and ((new.stamp and new.stamp == old.stamp) or old.digest == _digest(file)):
            self._account.unchanged += 1
            self._restamped += [(stored.id, new)] if new != old else []
        else:
            contents = self._worker.read(file.path, file.name)
            new = new._replace(digest=contents.digest, gap=contents.gap)
            if contents.sections:
                name = stored.name if stored else self._names.give(file)
                time = datetime.fromtimestamp(status.st_mtime, UTC).astimezone()
                self._queue(Document(key, name, contents.unit, str(new), time), contents.sections)
            else:
                self._pass_empty(key, file, stored)
        if new.gap:
            self._account.problems.append(Problem(key, new.gap, is_partial=True))

    def _queue(self, document: Document, sections: list[Section]) -> None:
        self._read.append((document, sections))
        self._characters += sum(len(section.text) for section in sections)

    def _pass_empty(self, key: str, file: Found, stored: Document | None) -> None:
        if stored:
            self._gone.append(stored)
        elif file.is_named:
            self._account.problems.append(Problem(key, "It has no text. Check that it is the right file."))
        else:
            self._account.skipped["without text"] += 1

    def _store(self) -> None:
        with self._memory.record.transaction():
            for document in self._gone:
                self._shelf.remove(document.id)
            for id, version in self._restamped:
                self._shelf.set_version(id, str(version))
            for document, sections in self._read:
                self._shelf.put(document, sections)
        updated = sum(document.path in self._stored for document, _ in self._read)
        self._account.added += len(self._read) - updated
        self._account.updated += updated
        self._account.removed += len(self._gone)
        self._gone, self._restamped, self._read, self._characters = [], [], [], 0
