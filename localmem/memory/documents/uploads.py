"""Documents that come as a copy, such as an upload, and so follow no file."""

from contextlib import closing
from datetime import datetime
from pathlib import Path, PurePosixPath

from localmem.errors import LocalmemError
from localmem.memory.agents import INGEST_LOCK, index_lock
from localmem.memory.documents.names import Names
from localmem.memory.documents.problems import Skipped, Unreadable
from localmem.memory.documents.shelf import Document
from localmem.memory.documents.survey import Found
from localmem.memory.documents.worker import Worker
from localmem.memory.store import Memory

_MAX_NAME = 200


def add_upload(memory: Memory, file: Path, name: str) -> tuple[str, str]:
    """Replaces an earlier upload of that name. Returns what citations call it, and what could not be read."""
    name = PurePosixPath(name.replace("\\", "/")).name[-_MAX_NAME:].strip()
    if not (name.strip(".") and name.isprintable()):
        raise LocalmemError("The file has no usable name. Rename it, as to notes.md.")
    with index_lock(memory.folder, INGEST_LOCK, patience=0), closing(Worker()) as worker:
        try:
            contents = worker.read(str(file), name)
        except Skipped as reason:
            raise LocalmemError(f"{name} is {reason}. Save it as text, HTML, PDF, .docx or CSV.") from None
        except Unreadable as cause:
            raise LocalmemError(f"{name}: {cause}") from None
        if not contents.sections:
            raise LocalmemError(f"{name} has no text. Check that it is the right file.")
        # The path is not absolute, so that it is no file's, and no ingest drops the document.
        path, shelf = f"upload:{name}", memory.record.documents
        taken = (document.name for document in shelf.all() if document.path != path)
        cited = Names(taken).give(Found(f"/uploads/{name}", name, 0, ""))
        shelf.put(Document(path, cited, contents.unit, "", datetime.now()), contents.sections)
        memory.update_index()
    return cited, contents.gap
