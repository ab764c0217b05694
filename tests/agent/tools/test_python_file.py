import sys

import pytest

from localmem.agent.tools.python_file import tools_in
from localmem.errors import LocalmemError

GREET = 'def greet(name: str) -> str:\n\t"""Say olá."""\n\tprint("busy")\n\treturn "Olá " + name'


@pytest.fixture
def load(tmp_path):
    def loaded(source):
        (path := tmp_path / "json.py").write_bytes(source if isinstance(source, bytes) else source.encode())
        return tools_in(path)

    return loaded


@pytest.mark.parametrize(
    "source",
    [GREET, "\ufeff" + GREET, GREET.replace("\n", "\r\n"), f"# coding: latin-1\n{GREET}".encode("latin-1")],
)
def test_a_function_becomes_a_tool_that_prints_aside(load, source, capsys):
    [tool] = load(source)
    assert (tool.name, tool.description, tool.function(name="Ana")) == ("greet", "Say olá.", "Olá Ana")
    assert capsys.readouterr() == ("", "busy\n")


def test_only_its_own_public_functions_are_offered(load):
    source = f"from json import dumps\nclass A: ...\ndef _b(): ...\ndef main(): ...\ndef c(): ...\n{GREET}\n"
    assert [tool.name for tool in load(source + "if __name__ == '__main__': 1 / 0")] == ["c", "greet"]
    assert [tool.name for tool in load(source + "__all__ = ['greet', 'A']")] == ["greet"]


def test_neighbours_can_be_imported_by_its_code_only(load, tmp_path):
    (tmp_path / "early_neighbour.py").write_text("A = 1")
    (tmp_path / "late_neighbour.py").write_text("B = 2")
    [tool] = load("from early_neighbour import A\ndef f():\n from late_neighbour import B\n return A + B")
    assert tool.function() == 3 and str(tmp_path) not in sys.path


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no public function"),
        ("\ndef f(:", "SyntaxError.*line 2"),
        ("\nimport not_installed", "line 2: ModuleNotFoundError"),
        ("raise SystemExit('one\\ntwo')", "line 1: SystemExit: one. Mend"),
        ("async def f(): ...", "plain function"),
        (f"__all__ = ['greet', 'gone']\n{GREET}", "'gone' in its __all__"),
        (GREET.encode("utf-16"), "Save it as UTF-8"),
        (GREET.encode("latin-1"), "(?i)utf-8"),
    ],
)
def test_a_fault_in_the_file_is_one_line(load, source, message):
    with pytest.raises(LocalmemError, match=message) as raised:
        load(source)
    assert "\n" not in str(raised.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(LocalmemError, match="There is no file"):
        tools_in(tmp_path / "tools.py")
