import pytest

from localmem.agent.tools.permissions import Action, Permissions, Refused
from localmem.errors import LocalmemError


@pytest.mark.parametrize(
    ("rule", "kind", "target"),
    [
        ("run", "run", "make && make test"),
        ("run:git status", "run", "git  status --short"),
        (" run : pytest ", "run", "pytest -k 'a or b'"),
        ("write", "write", "a/b.py"),
        ("write:*.md", "write", "docs/a.md"),
        ("write:src", "write", "src/a/b.py"),
        ("write:src/", "write", "src/b.py"),
        ("write:./src/*.py", "write", "src/b.py"),
        ("write:app/[id].js", "write", "app/[id].js"),
        ("mcp:files.*", "mcp", "files.read"),
    ],
)
def test_what_a_rule_allows_is_shown_and_not_asked(rule, kind, target):
    shown = []
    Permissions(rule, ask=pytest.fail, show=shown.append).require(Action(kind, target))
    assert shown == [Action(kind, target)]


@pytest.mark.parametrize(
    ("rule", "kind", "target"),
    [
        ((), "write", "a"),
        ("write", "run", "ls"),
        ("write", "skill", "a"),
        ("write:src", "write", "src2/a.py"),
        ("write:*.md", "write", "a.md.py"),
        ("mcp:files.*", "mcp", "mail.send"),
        ("run:git status", "run", "git push"),
        ("run:ls", "run", "lsof"),
        ("run:ls", "run", "PATH=. ls"),
        *(
            ("run:ls", "run", f"ls {rest}")
            for rest in ("; b", "&& b", "| b", "\nb", "$(b)", "`b`", "> b", "'")
        ),
    ],
)
def test_all_else_is_refused_with_nobody_to_ask(rule, kind, target):
    with pytest.raises(Refused, match="nobody to ask"):
        Permissions(rule).require(Action(kind, target))


def test_an_answer_holds_for_one_action():
    answers = [True, False]
    permissions = Permissions(ask=lambda _: answers.pop(0))
    permissions.require(Action("run", "ls"))
    with pytest.raises(Refused, match="declined"):
        permissions.require(Action("run", "ls"))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("wirte", "Did you mean 'write'"),
        ("", "Choose from"),
        ("run:", "nothing after its colon"),
        ("run:git *", "shell syntax"),
        ("write:/project/src", "fits no file"),
        ("write:../src", "fits no file"),
    ],
)
def test_a_mistaken_rule(rule, message):
    with pytest.raises(LocalmemError, match=message):
        Permissions([rule])
