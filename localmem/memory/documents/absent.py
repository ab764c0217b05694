"""Judges the stored documents that a survey did not find: deleted, or only out of reach."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from localmem.memory.documents.problems import Problem
from localmem.memory.documents.shelf import Document
from localmem.memory.documents.survey import Survey, path_key
from localmem.memory.documents.versions import Version

_UNMOUNTED = "Its drive is not mounted. Mount it, or drop its documents with `localmem forget`."
_EMPTIED = "It is empty, as if its drive were not mounted. To drop its documents, use `localmem forget`."


def judge_absent(stored: Iterable[Document], survey: Survey) -> tuple[list[Document], list[Problem]]:
    """The documents to drop, and the survey's problems with how many documents each leaves as they were."""
    folders = {path_key(folder): folder for folder in survey.folders}
    causes, kept = dict(survey.failures), Counter[str]()
    gone: dict[str, list[Document]] = {}
    for document in stored:
        if document.path in survey.files:
            continue
        lineage = [document.path, *map(str, Path(document.path).parents)]
        root = next((path for path in lineage[1:] if path in folders), None)
        version = Version.parse(document.version)
        if failed := next((path for path in lineage if path in survey.failures), None):
            kept[failed] += 1
        elif root is None or not survey.passed_over.isdisjoint(lineage):
            continue
        elif _was_asked_for(version, lineage, survey) and os.path.isfile(document.path):
            continue  # hidden or ignored, but still there
        elif _is_unmounted(version.mount, document.path, root):
            causes[path_key(version.mount)] = _UNMOUNTED
            kept[path_key(version.mount)] += 1
        else:
            gone.setdefault(root, []).append(document)
    for root in [root for root in gone if len(gone[root]) > 1 and not any(folders[root].iterdir())]:
        causes[root], kept[root] = _EMPTIED, len(gone.pop(root))
    problems = [Problem(path, cause, kept[path]) for path, cause in causes.items()]
    return [document for documents in gone.values() for document in documents], problems


def _was_asked_for(version: Version, lineage: list[str], survey: Survey) -> bool:
    """Whether the user gave the file itself, or a folder that this survey passed by as hidden or ignored."""
    return version.is_named or not survey.unentered.isdisjoint(lineage[::-1][: version.depth])


def _is_unmounted(mount: str, path: str, root: str) -> bool:
    """A drive above the given folder does not count: the folder is there, so it has moved to another."""
    is_within = Path(path_key(mount)).is_relative_to(root)
    return is_within and not os.path.ismount(mount) and not os.path.lexists(path)
