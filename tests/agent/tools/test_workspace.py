import os
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from localmem import Agent, LocalmemError, Permissions, Workspace
from localmem.agent.pages import Pager
from localmem.agent.tools.workspace import admitted, commands, searching
from localmem.agent.tools.workspace import folder as folders
from localmem.agent.tools.workspace.folder import Folder

SCENE = SimpleNamespace(pager=Pager(200, len), is_led=False, request="", queue=[])
SOURCE = "PORT = 80\n\ndef serve():\n\treturn listen(PORT)\n"


@pytest.fixture
def root(tmp_path):
    files = {
        "src/app.py": SOURCE,
        "README": "Call serve.\n",
        ".gitignore": "out/",
        "out/a": "",
        ".git/config": "",
    }
    for name, text in files.items():
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "project2").mkdir()
    (tmp_path / "project2/secret").write_text("serve")
    (tmp_path / "project/link").symlink_to(tmp_path / "project2")
    return tmp_path / "project"


@pytest.fixture
def workspace(root):
    return Workspace(root, Permissions(["write", "run"]))


def wait_until(is_so):
    deadline = time.monotonic() + 20
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_listing_leaves_out_what_is_hidden_ignored_or_outside(workspace):
    assert workspace.list_files(SCENE) == "README\nsrc/app.py"
    workspace.write_file(SCENE, "src/new/é.txt", "")
    assert workspace.list_files(SCENE, "src") == "src/app.py\nsrc/new/é.txt"


@pytest.mark.parametrize(
    "path",
    ["../project2/secret", "{}2/secret", "link/secret", "link/new", "src/../.git/config", ".GIT/a", "a\0"],
)
def test_no_path_leads_out(workspace, root, path):
    for act, rest in ((workspace.read_file, ()), (workspace.write_file, ["a"]), (workspace.list_files, ())):
        with pytest.raises(LocalmemError, match=r"leads out|is closed|is no path"):
            act(SCENE, path.format(root), *rest)


def test_the_home_is_closed_even_within_the_workspace(home):
    home.mkdir()
    with pytest.raises(LocalmemError, match="is closed"):
        Workspace(home.parent, Permissions("write")).write_file(SCENE, "home/settings.toml", "a")


def test_a_link_within_is_approved_and_written_under_its_real_name(root):
    (root / "alias").symlink_to("README")
    asked = []
    Workspace(root, Permissions(ask=lambda action: not asked.append(action))).write_file(SCENE, "alias", "a")
    assert asked[0].target == "README" and (root / "alias").is_symlink()
    assert (root / "README").read_text() == "a\n"


def test_the_pages_of_a_file_make_up_the_file(workspace, root):
    lines, read = [f"line {number}" for number in range(100)] + ["long " * 100, "last"], []
    (root / "long.txt").write_bytes("\r\n".join(lines).encode("utf-16"))
    while len(read) < len(lines):
        page = workspace.read_file(SCENE, "long.txt", len(read) + 1).split("\n")[1:]
        read += page[:-1] if page[-1].startswith("[Read on") else page
    assert read == lines


def test_what_cannot_be_read(workspace, root):
    os.mkfifo(root / "pipe")
    (root / "a.bin").write_bytes(bytes(range(256)) * 4)
    for path, line, message in [("pipe", 1, "no file"), ("a.bin", 1, "not text"), ("README", 2, "1 lines")]:
        with pytest.raises(LocalmemError, match=message):
            workspace.read_file(SCENE, path, line)


def test_search_puts_definitions_first_and_falls_back_on_words(workspace):
    assert workspace.search_files(SCENE, "SERVE") == "src/app.py:3: def serve():\nREADME:1: Call serve."
    assert workspace.search_files(SCENE, "what is listening") == "src/app.py:4: return listen(PORT)"
    assert workspace.search_files(SCENE, " ") == workspace.search_files(SCENE, ".*") == "Nothing found."


def test_search_says_what_it_passed_over(workspace, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILE_BYTES", 20)
    assert workspace.search_files(SCENE, "PORT").endswith("MB: src/app.py]")


def test_a_common_word_does_not_crowd_out_a_rare_one(root, monkeypatch):
    monkeypatch.setattr(searching, "MAX_FOUND", 3)
    (root / "a").write_text("Straße common common\n" * 10 + "rare")
    assert [line.number for line in searching.holding(Folder(root), ["a"], ["common", "rare"])] == [
        1,
        2,
        3,
        11,
    ]


def test_a_folder_that_grows_too_large_stays_usable(workspace, root, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    workspace.write_file(SCENE, "third", "a")
    assert "README" in workspace.list_files(SCENE)
    with pytest.raises(LocalmemError, match="over 2 files"):
        Workspace(root)


def test_admitted_paths_are_those_that_exist_now(root, monkeypatch):
    monkeypatch.setattr(folders, "_FRESH", 10**6)
    folder = Folder(root)
    (root / "README").unlink()
    scene = SimpleNamespace(request="See .gitignore, link/secret and gone.py.", queue=[])
    assert admitted.paths(folder, scene) == ([".gitignore", "src/app.py"], [".", "src"])


def test_a_command_has_no_input_and_none_of_our_secrets(root, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "secret")
    verdict, output = commands.run("cat - README; echo $DISCORD_TOKEN$A >&2; exit 3", root, 20, {"A": "a"})
    assert (verdict, output) == ("The command failed, with exit status 3.", "Call serve.\na")


@pytest.mark.parametrize(
    ("then", "seconds", "verdict"),
    [("wait", 0.3, "after 0.3 seconds"), ("yes", 20, "printed over"), (":", 20, "succ")],
)
def test_a_command_ends_within_limits_with_all_that_it_started(root, then, seconds, verdict):
    said, output = commands.run(f"sleep 60 & echo $!; {then}", root, seconds, {})
    assert verdict in said and len(output) <= commands.MAX_OUTPUT_BYTES
    wait_until(lambda: has_ended(output.split("\n", 1)[0]))


def test_a_command_does_not_outlive_a_killed_localmem(root):
    command = "sleep 0.2; echo $$ > new; mv new pid; sleep 60"
    code = f"from {commands.__name__} import run; run({command!r}, '.', 60, {{}})"
    with subprocess.Popen([sys.executable, "-Pc", code], cwd=root) as process:
        wait_until((root / "pid").exists)
        process.kill()
    wait_until(lambda: has_ended((root / "pid").read_text()))


@pytest.fixture
def attempt(script, workspace):
    def attempted(name, said="Go", **arguments):
        script.steps = [script.call(name, **arguments)]
        return agent.send(said).calls[0]

    with Agent.open("sam", script.model, [workspace]) as agent:
        yield attempted


def test_the_grammar_admits_only_a_path_that_exists(attempt):
    for path in ("src/apple.py", "link/secret", "src/app.py"):
        call = attempt("read_file", path=path)
        assert call.name == "read_file" and call.arguments["path"] in ("README", "src/app.py")
    assert "PORT = 80" in call.result


@pytest.mark.parametrize("ending", ["\n", "\r"])
def test_the_grammar_admits_only_old_text_that_is_in_the_file(attempt, root, ending):
    (file := root / "src/app.py").write_text(SOURCE, newline=ending)
    attempt("read_file", path="src/app.py")
    call = attempt("edit_file", path="src/app.py", old_text="return listen(PORT)", new_text="pass")
    assert file.read_bytes() == SOURCE.replace("return listen(PORT)", "pass").replace("\n", ending).encode()
    call = attempt("edit_file", "Mend src/app.py", path="src/app.py", old_text="PORT = 443", new_text="a")
    assert call.name == "edit_file" and call.arguments["old_text"].startswith("PORT = 80")


def test_a_refused_write_is_the_last_call_of_its_turn(script, root):
    script.steps = [script.call("write_file", path="a", content="b"), script.call("list_files")]
    with Agent.open("sam", script.model, [Workspace(root)]) as agent:
        [call] = agent.send("Go").calls
    assert call.failed and not (root / "a").exists()


def test_a_note_lasts_for_that_project_only(script, root):
    for folder, expected in ((root, False), (root, True), (root / "src", False)):
        script.steps = [script.call("note_project", fact="Built with ninja.")]
        script.prompts.clear()
        with Agent.open("sam", script.model, [Workspace(folder)]) as agent:
            agent.send("Go")
        assert ("noted about it:\n- Built with ninja." in script.prompts[0]) == expected
