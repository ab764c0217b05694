import zipfile

import pytest

from localmem.errors import LocalmemError
from localmem.memory import history_files
from localmem.memory.history_files import read_path

EXPORT = {
    "conversations-001.json": '[{"n": 1}]',
    "conversations-000.json": '[{"n": 0}]',
    "shared_conversations.json": '[{"n": 9}]',
    "chat.html": "<html>",
}


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_an_export_is_read_as_a_zip_by_any_name_or_as_a_folder(tmp_path):
    flat = zipped(tmp_path / "download", EXPORT)
    nested = zipped(tmp_path / "again.zip", {f"export/{name}": text for name, text in EXPORT.items()})
    with zipfile.ZipFile(flat) as archive:
        archive.extractall(tmp_path / "folder")
    for path in (flat, nested, tmp_path / "folder"):
        assert [item["n"] for _, item in read_path(path)] == [0, 1]


def test_what_is_not_an_export_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(history_files, "_ALWAYS_UNPACKED", 1000)
    (tmp_path / "cut.zip").write_bytes(zipped(tmp_path / "whole.zip", EXPORT).read_bytes()[:-40])
    complaints = {
        tmp_path: "has no conversations.json",
        tmp_path / "missing.json": "Cannot read .*No such file",
        tmp_path / "cut.zip": "damaged or incomplete",
        zipped(tmp_path / "other.zip", {"a.txt": ""}): "has no conversations.json",
        zipped(tmp_path / "bzip.zip", EXPORT, zipfile.ZIP_BZIP2): "unusual compression",
        zipped(tmp_path / "blank.zip", {"conversations.json": " " * 1_000_000}): "200 times its size",
        zipped(tmp_path / "bad.zip", {"conversations.json": "[\n{]"}): "bad.zip/conversations.json, line 2",
    }
    for path, complaint in complaints.items():
        with pytest.raises(LocalmemError, match=complaint):
            list(read_path(path))
