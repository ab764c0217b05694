import re
import sys
from pathlib import Path

import pytest

from localmem.errors import LocalmemError
from localmem.extras import extra
from localmem.settings import McpServer, Settings, load_settings

FULL = """
allow = ["run:git status", "mcp:time.*"]

[mcp.time]
command = "mcp-server-time"
args = ["--local-timezone", "Europe/Lisbon"]
env = { TOKEN = "hunter2" }
cwd = "tools"
tools = ["convert_time"]

[mcp.wiki]
url = "http://127.0.0.1:9000/mcp?key=hunter2"
headers = { Authorization = "Bearer hunter2" }
"""


@pytest.fixture
def file(home):
    home.mkdir()
    return home / "settings.toml"


def test_the_current_folder_is_not_read(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text(FULL)
    monkeypatch.chdir(tmp_path)
    assert load_settings() == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_every_key_is_read(file, encoding):
    file.write_text(FULL, encoding=encoding)
    settings = load_settings()
    assert settings.allow == ("run:git status", "mcp:time.*")
    assert settings.mcp == {
        "time": McpServer(
            "mcp-server-time",
            ("--local-timezone", "Europe/Lisbon"),
            {"TOKEN": "hunter2"},
            Path("tools"),
            tools=("convert_time",),
        ),
        "wiki": McpServer(
            url="http://127.0.0.1:9000/mcp?key=hunter2", headers={"Authorization": "Bearer hunter2"}
        ),
    }
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("alow = []", "unknown key 'alow'. Did you mean 'allow'?"),
        ('allow = "run"', "allow must be a list"),
        ("allow = [1]", "allow[0] must be text"),
        ("allow = [", "not valid TOML"),
        ("mcp = 1", "as in [mcp.NAME]"),
        ('[mcp]\ncommand = "x"', "mcp.command must be a table"),
        ('[mcp."a.b"]\ncommand = "x"', "cannot name a server"),
        ("[mcp.a]", "needs a command or a url"),
        ('[mcp.a]\ncommand = "x"\nurl = "http://localhost"', "not both"),
        ('[mcp.a]\ncomand = "x"', "unknown key 'mcp.a.comand'. Did you mean 'command'?"),
        ('[mcp.a]\ncommand = "x"\nallow = []', "Move it to the top"),
        ('[mcp.a]\ncommand = ["x", "hunter2"]', "command must be a program's name"),
        ('[mcp.a]\ncommand = "x"\nargs = "--key hunter2"', "args must be a list"),
        ('[mcp.a]\ncommand = "x"\nenv = "KEY=hunter2"', "env must be a table"),
        ('[mcp.a]\ncommand = "x"\nenv.KEY = ["hunter2"]', "env.'KEY' must be text"),
        ('[mcp.a]\ncommand = "x"\nenv.KEY = hunter2', "line 3"),
        ('[mcp.a]\ncommand = "x"\nheaders.Key = "hunter2"', "only for a server with a url"),
        ('[mcp.a]\nurl = "localhost/hunter2"', "starts with http://"),
        ('[mcp.a]\nurl = "http://localhost"\nheaders.Key = "hunter2\\n"', "one line of ASCII"),
        ('[mcp.a]\nurl = "http://localhost"\nheaders."Key: hunter2" = ""', "no header can have"),
    ],
)
def test_a_mistake_is_one_line_that_quotes_no_value(file, text, said):
    file.write_text(text)
    with pytest.raises(LocalmemError, match=re.escape(said)) as raised:
        load_settings()
    message = str(raised.value)
    assert message.startswith(str(file)) and "\n" not in message and "hunter2" not in message


def test_a_file_that_cannot_be_read(file):
    file.write_text(FULL, encoding="utf-16")
    with pytest.raises(LocalmemError, match="Save it as UTF-8"):
        load_settings()
    file.unlink()
    file.mkdir()
    with pytest.raises(LocalmemError, match="cannot be read"):
        load_settings()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(LocalmemError, match=re.escape('pip install ".[mcp]"')), extra("mcp"):
        import mcp  # noqa: F401
