import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import pexpect
import pytest

from localmem.memory.store import Memory
from localmem.models.catalogue import find_embedder, find_model
from localmem.models.pull import pull

LOCALMEM = [sys.executable, "-m", "localmem"]


@pytest.fixture(autouse=True)
def small_default(home):
    home.mkdir()
    (home / "models.toml").write_text('default = "smollm2-135m"\n[models.smollm2-135m]\ncontext = 1280\n')
    pull(find_model())
    pull(find_embedder())


def run(*arguments, text="", before=()):
    return subprocess.run([*before, *LOCALMEM, *arguments], input=text, capture_output=True, text=True)


def said(role):
    with Memory.open("default") as memory:
        return [message.content for message in memory.record.queue() if message.role == role]


def test_piped_input_and_a_prompt_are_one_message_and_only_the_reply_is_on_stdout():
    result = run("chat", "-p", "Say hello.", text="\ufeffFirst line\r\nSecond line\r\n")
    assert result.returncode == 0, result.stderr
    assert said("user") == ["First line\nSecond line\n\nSay hello."]
    assert result.stdout.split() == " ".join(said("assistant")).split() != []
    assert all(line.startswith("[") for line in result.stderr.splitlines())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", " "], "empty"),
        (["-p", "Hi", "-m", "smollm2-135"], "'smollm2-135m'"),
        (["-p", "Hi", "-a", "a/b"], "name"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    result = run("chat", *arguments)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert message in result.stderr


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_connection_is_attempted_after_a_pull(tmp_path):
    """Traced at the system's door, since LanceDB and llama.cpp could connect without Python seeing it."""
    log = tmp_path / "trace"
    trace = ["strace", "-f", "--seccomp-bpf", "-A", "-o", log, "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    first = run("chat", "--json", "-p", "My name is Priya.", before=trace)
    assert json.loads(first.stdout)["text"], first.stderr
    assert "My name is Priya." in run("search", "name", before=trace).stdout
    assert run("pull", before=trace).returncode == 0
    assert "AF_INET" not in log.read_text()

    # The trace does show an attempt when there is one: here, to a port that the test holds itself.
    knock = (
        "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    )
    subprocess.run([*trace, sys.executable, "-c", knock], check=True)
    assert "AF_INET" in log.read_text()


def test_an_interactive_chat():
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    # A test run that was started as a background job ignores Ctrl-C, and its children would too.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"env": environment, "encoding": "utf-8", "timeout": 120, "preexec_fn": heed_ctrl_c}
    chat = pexpect.spawn(LOCALMEM[0], [*LOCALMEM[1:], "chat"], **options)

    def enter(keys, expected):
        chat.expect_exact("\x1b[?2004h")  # the line editor has started
        chat.send(keys)
        chat.expect_exact(expected)

    enter("/help\r", "Alt-Enter")
    enter("/memroy\r", "Did you mean '/memory'?")
    enter("/memory\r", "persona")
    enter("/context\r", "free")
    enter("/model nothing\r", "There is no model")
    enter("/model\r", "window of 1280")
    enter('"""Tell a long story\rabout a fox."""\r', "thinking")
    chat.sendintr()
    chat.expect_exact("[stopped")
    enter("Line one\x1b\rline two\r", "thinking")
    enter("/exit\r", pexpect.EOF)
    assert chat.wait() == 0
    assert said("user")[-1] == "Line one\nline two"
    assert said("assistant")[-1]
