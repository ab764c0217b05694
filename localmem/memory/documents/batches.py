"""Compares files with what is stored, and reads the new and changed ones a batch at a time."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from localmem.memory.documents.absent import judge_absent
from localmem.memory.documents.account import Account
from localmem.memory.documents.names import Names
from localmem.memory.documents.problems import Problem, Skipped, Unreadable, cause_of
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.documents.survey import Found, Survey
from localmem.memory.documents.versions import Version, digest_of, stamp_of
from localmem.memory.documents.worker import Worker

# Enough to fill the embedder's batches.
BATCH_CHARACTERS = 300_000
# So that progress shows where little has changed.
_BATCH_FILES = 1000


@dataclass
class Batch:
    """What one transaction is to change. `file_bytes` is the size of all the files that were looked at."""

    gone: list[Document] = field(default_factory=list)
    restamped: list[tuple[int, Version]] = field(default_factory=list)
    read: list[tuple[Document, list[Section]]] = field(default_factory=list)
    characters: int = 0
    file_bytes: int = 0


class Batches:
    """It never touches the record, so it can run ahead of the storing, in a thread of its own."""

    def __init__(self, survey: Survey, stored: list[Document]) -> None:
        gone, problems = judge_absent(stored, survey)
        self.account = Account(removed=len(gone), skipped=survey.skipped, problems=problems)
        self._stored = {document.path: document for document in stored}
        for document in gone:
            del self._stored[document.path]
        self._names = Names(document.name for document in self._stored.values())
        self._files, self._batch = survey.files, Batch(gone)
        self._worker, self._is_stopped = Worker(), False

    def __iter__(self) -> Iterator[Batch]:
        for count, (key, file) in enumerate(sorted(self._files.items()), 1):
            if self._is_stopped:
                return
            self._take(key, file)
            self._batch.file_bytes += file.size
            if self._batch.characters >= BATCH_CHARACTERS or count % _BATCH_FILES == 0:
                yield self._batch
                self._batch = Batch()
        yield self._batch

    def stop(self) -> None:
        """From another thread, which then need not wait for a long file."""
        self._is_stopped = True
        self._worker.interrupt()

    def close(self) -> None:
        self._worker.close()

    def _take(self, key: str, file: Found) -> None:
        stored = self._stored.get(key)
        try:
            self._refresh(key, file, stored)
        except Skipped as reason:
            if stored or file.is_named:
                cause = f"It is {reason}. Save it as text, HTML, PDF, .docx or CSV."
                self.account.problems.append(Problem(key, cause, int(bool(stored))))
            else:
                self.account.skipped[str(reason)] += 1
        except (Unreadable, OSError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else str(error)
            self.account.problems.append(Problem(key, cause, int(bool(stored))))

    def _refresh(self, key: str, file: Found, stored: Document | None) -> None:
        status = os.stat(file.path)
        old = Version.parse(stored.version if stored else "")
        is_named, depth = file.is_named or old.is_named, max(file.depth, old.depth)
        new = old._replace(stamp=stamp_of(status), mount=file.mount, is_named=is_named, depth=depth)
        if stored and ((new.stamp and new.stamp == old.stamp) or old.digest == _digest(file)):
            self.account.unchanged += 1
            self._batch.restamped += [(stored.id, new)] if new != old else []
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
            self.account.problems.append(Problem(key, new.gap, is_partial=True))

    def _queue(self, document: Document, sections: list[Section]) -> None:
        self._batch.read.append((document, sections))
        self._batch.characters += sum(len(section.text) for section in sections)
        if document.path in self._stored:
            self.account.updated += 1
        else:
            self.account.added += 1

    def _pass_empty(self, key: str, file: Found, stored: Document | None) -> None:
        if stored:
            self._batch.gone.append(stored)
            self.account.removed += 1
        elif file.is_named:
            self.account.problems.append(Problem(key, "It has no text. Check that it is the right file."))
        else:
            self.account.skipped["without text"] += 1


def _digest(file: Found) -> str:
    with open(file.path, "rb") as stream:
        return digest_of(stream)
