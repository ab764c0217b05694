import os
import random
import shutil
import subprocess

import pytest

from localmem.memory.documents.survey import Survey

PATTERNS = "*.log !keep.log /a a/ b !b a/b **/c a/** !a/b/ * !*/ !*.md a/* [ab]/x.md /* b/**/ a/*/ !".split()  # noqa: SIM905


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")


def survey(*paths, include=(), exclude=()):
    found = Survey(include, exclude)
    for path in paths:
        found.add(path)
    return found


def names(*paths, **patterns):
    return {file.name for file in survey(*paths, **patterns).files.values()}


@pytest.mark.skipif(not shutil.which("git"), reason="git is the judge")
def test_nested_gitignores_leave_what_git_leaves(tmp_path):
    folders, rng = ["", "a", "a/b", "a/b/c", "b", "b/a"], random.Random(0)
    for folder in folders:
        write(tmp_path / folder, "x.md", "keep.log", "y.log")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for _ in range(60):
        for folder in folders[:3]:
            (tmp_path / folder / ".gitignore").write_text(
                "\r\n".join(rng.sample(PATTERNS, rng.randint(0, 3)))
            )
        command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
        listed = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        assert names(tmp_path) == {name for name in listed if ".gitignore" not in name}


def test_a_repositorys_rules_reach_a_folder_in_it_unless_they_ignore_that_folder(tmp_path):
    write(tmp_path, ".git/HEAD", "docs/a.md", "docs/a.log", "build/b.md")
    (tmp_path / ".gitignore").write_text("*.log\nbuild/\nbuild/*")
    assert names(tmp_path / "docs", tmp_path / "build") == {"a.md", "b.md"}


def test_what_is_skipped_in_a_folder(tmp_path, tmp_path_factory, home):
    outside = tmp_path_factory.mktemp("outside")
    write(outside, "secret.txt")
    write(tmp_path, "a.txt", ".env", ".cache/b.txt", "~$lock.docx", "home/models.toml")
    for name, target in {
        "out": outside,
        "out.txt": outside / "secret.txt",
        "env": ".env",
        "loop": ".",
    }.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe")
    assert names(tmp_path) == {"a.txt"}
    assert survey(tmp_path).skipped == {
        "hidden": 3,
        "a link that leads outside": 2,
        "a link within the folder": 2,
        "a pipe or a device": 1,
        "localmem's own home": 1,
    }
    assert names(tmp_path / ".env", tmp_path / "out") == {".env", "secret.txt"}
    refused = survey(home, home / "models.toml", tmp_path / "pipe", tmp_path / "missing")
    assert (len(refused.failures), refused.files) == (4, {})


def test_include_and_exclude(tmp_path):
    write(tmp_path, "a.md", "b.txt", "docs/c.txt", "old/d.md", "src/e.md")
    assert names(tmp_path, include=["*.md", "docs/"], exclude=["old"]) == {"a.md", "docs/c.txt", "src/e.md"}
