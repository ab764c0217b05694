import json
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from localmem.agent.tools import mcp
from localmem.agent.tools.mcp import McpServers
from localmem.agent.tools.permissions import Action, Permissions, Refused
from localmem.errors import LocalmemError
from localmem.settings import McpServer

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))
SAMPLE = McpServer(sys.executable, (SCRIPT,), {"KEY": "hunter2"})


def python(code, **more):
    return McpServer(sys.executable, ("-c", code), **more)


def call(servers, name, /, **arguments):
    return next(tool for tool in servers.declared if tool.name == name).function(**arguments)


def wait_for(path, text):
    deadline = time.monotonic() + 10
    while not (path.exists() and path.read_text() == text):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def children():
    return {child.pid for child in psutil.Process().children()}


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp") / "home"


@pytest.fixture(scope="module")
def shown():
    return []


@pytest.fixture(scope="module")
def servers(shared_home, shown):
    given = {
        "one": SAMPLE,
        "two": replace(SAMPLE, tools=("add", "abuot")),
        "missing": McpServer(str(shared_home / "nothing")),
        "lost": replace(SAMPLE, cwd=Path("nowhere")),
        "crash": python("import os; raise SystemExit('No\\nbad key ' + os.environ['KEY'])", env=SAMPLE.env),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALMEM_HOME", str(shared_home))
        started = McpServers(Permissions("mcp:one.*", show=shown.append), given, taken=["read_file"])
    with started:
        yield started


def test_every_page_is_offered_and_a_clash_gets_a_prefix(servers):
    names = [tool.name for tool in servers.declared]
    assert names == ["one_add", "about", "reply", "wait", "die", "one_show_page", "one_read_file", "two_add"]
    assert call(servers, "one_read_file") == "read_file"


def test_a_title_stays_only_if_it_adds_to_the_name(servers):
    assert servers.declared[0].parameters == {
        "type": "object",
        "properties": {
            "self": {"type": "integer"},
            "name": {"type": "integer", "title": "The other number"},
            "title": {"type": "string"},
        },
        "required": ["self", "name"],
    }


def test_what_is_left_out_is_said_in_a_line(servers):
    expected = ["such a name", "one.broken", "mean 'about'?", "nothing' cannot", "nowhere' cannot", "key ***"]
    for problem, said in zip(servers.problems, expected, strict=True):
        assert said in problem and problem.isprintable()


def test_a_call_needs_approval_whatever_its_server_hints(servers, shown):
    assert call(servers, "one_add", self=1, name=2) == "3"
    assert shown[-1] == Action("mcp", "one.add", '{"self": 1, "name": 2}')
    with pytest.raises(Refused, match=r"two\.add"):
        call(servers, "two_add", self=1, name=2)


def test_calls_from_many_threads(servers):
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: call(servers, "one_add", self=n, name=n), range(20)))
    assert sums == [str(2 * n) for n in range(20)]


def test_a_server_runs_in_the_home_with_its_variables(servers, shared_home):
    about = json.loads(call(servers, "about"))
    assert Path(about["cwd"]).samefile(shared_home) and about["key"] == "hunter2"


def test_a_result_becomes_text(servers):
    content = [
        {"type": "text", "text": "Olá"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "In a file"}},
        {"type": "resource", "resource": {"uri": "file:///a.bin", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "file:///b.txt", "name": "b"},
    ]
    assert call(servers, "reply", content=content, structuredContent={"a": 1}).splitlines() == [
        "Olá",
        "[image/png, not shown]",
        "In a file",
        "[file file:///a.bin, not shown]",
        "[link to file:///b.txt]",
    ]
    assert call(servers, "reply", content=[], structuredContent={"a": "é"}) == '{"a": "é"}'
    assert call(servers, "reply", content=[]) == "The tool returned nothing."


def test_an_error_is_raised_as_a_line(servers):
    with pytest.raises(LocalmemError, match=r"^one\.reply failed: No such city\.$"):
        call(servers, "reply", content=[{"type": "text", "text": "No such\ncity."}], isError=True)
    with pytest.raises(LocalmemError, match=r"^one\.add failed: .*$"):
        call(servers, "one_add")


def test_a_slow_call_is_given_up(servers, tmp_path, monkeypatch):
    monkeypatch.setattr(mcp, "CALL_SECONDS", 0.5)
    with pytest.raises(LocalmemError, match=r"did not answer in 0\.5 s"):
        call(servers, "wait", path=str(tmp_path / "state"))
    wait_for(tmp_path / "state", "cancelled")


def interrupt_at(path):
    def interrupt():
        wait_for(path, "started")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_cancels_a_call_and_keeps_the_server(servers, tmp_path, interruptible):
    interrupt_at(tmp_path / "state")
    with pytest.raises(KeyboardInterrupt):
        call(servers, "wait", path=str(tmp_path / "state"))
    wait_for(tmp_path / "state", "cancelled")
    assert call(servers, "one_add", self=1, name=1) == "2"


def test_ctrl_c_at_the_start_leaves_no_process(home, interruptible):
    before = children()
    interrupt_at(home / "state")
    with pytest.raises(KeyboardInterrupt):
        McpServers(servers={"a": python("import sys; open('state', 'w').write('started'); sys.stdin.read()")})
    assert children() <= before


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(mcp, "START_SECONDS", 0.2)
    before = children()
    with McpServers(servers={"mute": python("import sys; sys.stdin.read()")}) as servers:
        assert not servers.declared and "did not answer in 0.2 s" in servers.problems[0]
        assert children() <= before


def test_a_dead_server_and_a_closed_one():
    with McpServers(Permissions("mcp"), {"one": SAMPLE}) as servers:
        for name in ("die", "about"):
            with pytest.raises(LocalmemError, match=r'has ended\. It last said "Out of luck with \*\*\*"'):
                call(servers, name)
    servers.close()
    with pytest.raises(LocalmemError, match="no longer connected"):
        call(servers, "about")


def test_http():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        url, descriptor = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", listening.fileno()
        process = subprocess.Popen([sys.executable, SCRIPT, str(descriptor)], pass_fds=[descriptor])
    given = {"web": McpServer(url=url, headers={"Key": "hunter2"}), "wrong": McpServer(url=f"{url}/hunter2")}
    try:
        with McpServers(Permissions("mcp"), given) as servers:
            assert json.loads(call(servers, "about"))["key"] == "hunter2"
            assert "'wrong' is left out" in servers.problems[-1] and "hunter2" not in servers.problems[-1]
            process.kill()
            process.wait()
            with pytest.raises(LocalmemError, match="cannot be reached"):
                call(servers, "about")
    finally:
        process.kill()
        process.wait()


UNCLOSED = """
import os, sys, psutil
from localmem.agent.tools.mcp import McpServers
from localmem.agent.tools.permissions import Refused

assert not McpServers(servers={}).declared and "mcp" not in sys.modules
try:
    McpServers().declared[0].function()
except Refused:
    print(psutil.Process().children()[0].pid)
"""


def test_the_settings_servers_are_quiet_and_end_at_exit(home):
    home.mkdir()
    lingering = f"import runpy, time; runpy.run_path({SCRIPT!r}, run_name='__main__'); time.sleep(60)"
    (home / "settings.toml").write_text(
        f"[mcp.one]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps(['-c', lingering])}"
    )
    ended = subprocess.run([sys.executable, "-c", UNCLOSED], capture_output=True, text=True, timeout=50)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert not psutil.pid_exists(int(ended.stdout))
