import os
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.agent.tools.permissions import Permissions, Refused
from localmem.agent.tools.workspace.editing import Passages, diff, replaced, rewritten, write
from localmem.agent.tools.workspace.encoding import text_of
from localmem.errors import LocalmemError

MARKED = [("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")]
LINES = st.lists(st.sampled_from(["", "}", "\tgo()", "  go()", "é = 1  ", "\\1 \f x", "@@ -1"]), max_size=14)


@pytest.mark.parametrize(
    ("mark", "encoding"), [*MARKED, ("", "utf-8"), ("", "utf-16-le"), ("", "utf-16-be"), ("", "latin-1")]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("final", ["", "\n"])
def test_a_file_is_read_and_changed_as_it_was_saved(mark, encoding, ending, final):
    def saved(text):
        return (mark + (text + final).replace("\n", ending)).encode(encoding)

    data = saved("first = 1\n# Größe in µm, £5\n\tlast = 2")
    assert text_of(data) == "first = 1\n# Größe in µm, £5\n\tlast = 2" + final
    assert replaced(data, "f", "first = 1", "ñ") == saved("ñ\n# Größe in µm, £5\n\tlast = 2")
    assert replaced(data, "f", "last = 2", "a\n\tb") == saved("first = 1\n# Größe in µm, £5\n\ta\n\tb")
    assert rewritten(data, "f", "one\ntwo\n") == saved("one\ntwo")


def test_another_code_page_is_still_guessed():
    assert text_of("# привет мир\nsize = 1\n".encode("cp1251")) == "# привет мир\nsize = 1\n"


def test_ascii_goes_on_as_utf8():
    assert replaced(b"a = 1\nb = 2\n", "f", "b = 2", "b = 'é ✓'") == "a = 1\nb = 'é ✓'\n".encode()


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a\nb\r\nc\n", "b", "x\ny", b"a\nx\r\ny\r\nc\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", b"a\r\nB\nc\r\n"),
        (b"a\nb\nc\n", "b", "", b"a\nc\n"),
        (b"a\nb\n", "a", "x\r\n", b"x\nb\n"),
        (b"a break  \nb\n", "a break", "one break", b"one break  \nb\n"),
        (b"a  \nb\n", "a  ", "a", b"a\nb\n"),
        (b"  a\n", "  a", "a", b"a\n"),
        (b"ab\na\n", "a", "x", b"ab\nx\n"),
    ],
)
def test_replacing(data, old, new, expected):
    assert replaced(data, "f", old, new) == expected


@pytest.mark.parametrize(
    ("data", "old", "new", "message"),
    [
        (b"a\na\n", "a", "b", "exactly once"),
        (b"ab\n", "a", "b", "exactly once"),
        (b"a\n", "", "b", "exactly once"),
        (b"caf\xe9\na\n", "a", "✓", "cannot hold that"),
        (b"\xef\xbb\xbfcaf\xe9\na\n", "a", "b", "without harm"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50) + b"\na\n", "a", "b", "without harm"),
    ],
)
def test_an_edit_that_could_harm_is_refused(data, old, new, message):
    with pytest.raises(LocalmemError, match=message):
        replaced(data, "f", old, new)


@given(LINES, st.sampled_from([("", "utf-8"), *MARKED]), st.data())
def test_every_admitted_edit_changes_its_lines_and_no_other_byte(lines, saving, data):
    lines = [*lines, "end"]
    start = data.draw(st.sampled_from(range(len(lines))))
    endings = [data.draw(st.sampled_from(["\n", "\r\n"])) for _ in lines[1:]]
    whole = list(map("".join, zip(lines, [*endings, data.draw(st.sampled_from(["", "\n"]))], strict=True)))

    def saved(parts):
        return (saving[0] + "".join(parts)).encode(saving[1])

    for old in Passages(lines).unique([start]):
        changed = [*whole[:start], re.sub(r"(?=\S)", "ü", whole[start], count=1), *whole[start + 1 :]]
        assert replaced(saved(whole), "f", old, re.sub(r"(?=\S)", "ü", old, count=1)) == saved(changed)
        rest = whole[start + old.count("\n") + 1 :]
        assert replaced(saved(whole), "f", old, "") == saved(whole[:start] + rest)


@given(LINES, LINES)
def test_the_diff_turns_the_old_file_into_the_new(before, after):
    around = [f"line {number}" for number in range(5)]
    before, after = around + before + around, around + after + around
    patched, at = [], 0
    for line in diff("f", "\n".join(before).encode(), "\n".join(after).encode()).split("\n")[2:]:
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            patched += before[at : int(hunk[1]) - 1]
            at = int(hunk[1]) - 1
            assert len(patched) == int(hunk[2]) - 1
            continue
        assert line[0] == "+" or before[at] == line[1:]
        patched += [line[1:]] * (line[0] != "-")
        at += line[0] != "+"
    assert patched + before[at:] == after


def test_a_change_that_no_line_shows_is_named():
    assert diff("f", b"a\r\nb\n", b"a\r\nb\r\n") == "Only line endings change."
    assert diff("f", None, b"") == "An empty file."


def test_a_large_file_of_like_lines_is_quick():
    lines, started = [f"{number % 300},x" for number in range(100_000)], time.process_time()
    assert not list(Passages(lines).unique(range(600)))
    data = "\n".join([*lines, "middle", *lines]).encode()
    assert "@@ -99999,5 +99999,5 @@" in diff("f", data, replaced(data, "f", "middle", "centre"))
    assert time.process_time() - started < 5


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "run.sh").write_bytes(b"old\n")
    return path


def test_a_write_keeps_mode_and_owner_and_leaves_no_draft(file):
    if os.geteuid() == 0:
        os.chown(file, 1234, 1234)
    file.chmod(0o750)
    before = file.stat()
    write(file, file.name, b"old\n", b"new\n", Permissions("write"))
    assert (file.stat().st_mode, file.stat().st_uid) == (before.st_mode, before.st_uid)
    assert file.read_bytes() == b"new\n" and list(file.parent.iterdir()) == [file]


def test_what_the_user_saves_while_being_asked_is_kept(file):
    with pytest.raises(LocalmemError, match="changed meanwhile"):
        write(file, file.name, b"old\n", b"new\n", Permissions(ask=lambda _: file.write_text("mine")))
    assert file.read_text() == "mine"


def test_a_declined_write_makes_no_folder(tmp_path):
    with pytest.raises(Refused):
        write(tmp_path / "a/b", "a/b", None, b"new\n", Permissions(ask=lambda _: False))
    assert not list(tmp_path.iterdir())


def test_nobody_is_asked_about_a_write_that_cannot_be(file):
    with pytest.raises(LocalmemError, match=r"run\.sh is a file"):
        write(file / "a", "run.sh/a", None, b"new\n", Permissions())
