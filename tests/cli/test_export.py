import json

from localmem.memory.agents import list_agents
from tests.cli.commands import localmem


def test_an_agent_is_exported_beside_a_chat_and_imported(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record.add_message("user", "My locker code is 4417.")
    held = "1 message, 2 blocks, 0 notes, 0 documents."
    assert localmem("export").stdout == f"Exported 'sam' to sam.localmem.gz: {held}\n"
    assert "--yes" in localmem("export").stderr
    assert json.loads(localmem("export", tmp_path, "--yes", "--json").stdout)["messages"] == 1
    refusal = localmem("import", "sam.localmem.gz").stderr
    assert "already an agent 'sam'" in refusal and "-a NAME" in refusal
    assert localmem("import", "sam.localmem.gz", "-a", "twin").stdout == f"Made the agent 'twin': {held}\n"
    assert "4417" in localmem("search", "locker", "-a", "twin").stdout


def test_an_export_goes_through_a_pipe(record):
    piped = localmem("export", "-").stdout_bytes
    [arrival] = json.loads(localmem("import", "-", "-a", "twin", "--json", input=piped).stdout)
    assert (arrival["name"], arrival["contents"]["blocks"]) == ("twin", 2)


def test_likely_slips_are_explained(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "localmem export -a sam" in localmem("export", "sam").stderr
    localmem("export", "agent.gz")
    (tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "Hi"}')
    for arguments in (["agent.gz", "chat.jsonl"], ["chat.jsonl", "agent.gz"], ["agent.gz", "--tag", "old"]):
        assert "whole agent" in localmem("import", *arguments, "-a", "twin").stderr
    assert list_agents() == ["sam"]


def test_the_account_of_a_letta_file_says_what_was_left_out():
    file = {"name": "bee", "core_memory": [{"label": "a\x1bb", "value": "Hi"}], "tools": [{}, {}]}
    shown = localmem("import", "-", input=json.dumps(file)).stdout.splitlines()
    assert shown[:3] == [
        "Made the agent 'bee': 0 messages, 1 block, 0 notes, 0 documents.",
        "  Left out, tools: 2",
        "  The block 'a\\x1bb' is now 'a-b'.",
    ]
