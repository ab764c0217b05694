import json
import os
import subprocess
import sys

import pytest
from anyio.from_thread import start_blocking_portal
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from localmem.cli.mcp import mcp
from localmem.inference.tools import Tool
from localmem.memory.agents import NoAgent, create_agent, list_agents, remove_agent
from localmem.memory.importing import import_messages
from localmem.memory.store import Memory

COMMAND = ("-m", "localmem", "mcp")


@pytest.fixture(autouse=True)
def home(served_home, monkeypatch):
    """In place of the one that starts the HTTP server."""
    monkeypatch.setenv("LOCALMEM_HOME", str(served_home))
    return served_home


@pytest.fixture(scope="module")
def served_home(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp")


@pytest.fixture(scope="module")
def client(served_home):
    env = os.environ | {"LOCALMEM_HOME": str(served_home)}
    process = StdioServerParameters(command=sys.executable, args=list(COMMAND), env=env)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(process)) as opened:
        yield lambda method, *given: portal.call(getattr(opened, method), *given)


@pytest.fixture
def call(client):
    return lambda name, **arguments: client("call_tool", name, arguments)


def test_the_tools_are_described_and_fit_the_grammar(client):
    tools = client("list_tools").tools
    hints = {tool.name: tool.annotations.read_only_hint for tool in tools}
    assert hints == {"search": True, "read_blocks": True, "remember": False}
    for tool in tools:
        assert tool.description and tool.output_schema
        assert Tool(tool.name, "", tool.input_schema).compile()


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("remember", {}, "'text' is not valid: Field required"),
        ("remember", {"text": " "}, "cannot be empty"),
        ("remember", {"text": "x" * 10_001}, "at most 10000"),
        ("remember", {"text": "x", "tags": [" "]}, "cannot be blank"),
        ("search", {"query": ""}, "query is empty"),
        ("search", {"query": "x", "limit": 51}, "'limit'"),
        ("search", {"query": "x", "since": "yesterday"}, "'since'"),
        ("search", {"query": "x", "since": "2026-02-01", "until": "2026-01-01"}, "Swap them"),
    ],
)
def test_a_mistake_is_a_tool_error_of_one_line(call, name, arguments, said):
    result = call(name, **arguments)
    assert result.is_error and said in result.content[0].text and "\n" not in result.content[0].text


def test_it_works_beside_a_chat(call):
    with Memory.open("default") as chat:
        chat.claim()
        chat.record.define_block("human", "I live in Lisbon.")
        assert call("read_blocks").structured_content["blocks"][1]["text"] == "I live in Lisbon."

        saved = call("remember", text="Ana is allergic to peanuts.", tags=["health"]).structured_content
        assert saved["new"] and chat.record.facts.count_notes() == 1
        again = call("remember", text="Ana is allergic to peanuts.").structured_content
        assert again == {"id": saved["id"], "new": False}
        [hit] = call("search", query="what food is dangerous?", limit=1).structured_content["hits"]
        assert (hit["id"], hit["source"], hit["tags"]) == (saved["id"], "note", ["health"])

        said = {"role": "user", "name": "Ana", "content": "I got a bike.", "time": "2020-05-08T13:56"}
        import_messages(chat.record, [said])
        [hit] = call("search", query="", until="2020-12-31").structured_content["hits"]
        assert (hit["speaker"], hit["text"]) == ("Ana", "I got a bike.")


def test_nothing_is_saved_to_a_removed_agent(call):
    remove_agent("default")
    result = call("remember", text="Lost")
    create_agent("default")
    assert result.is_error and "There is no agent 'default'" in result.content[0].text


def test_read_only_with_the_older_handshake():
    create_agent("sam")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    command = [sys.executable, *COMMAND, "-a", "sam", "--read-only"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(method, **more):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **more}), file=process.stdin, flush=True)
            return "id" in more and json.loads(process.stdout.readline())["result"]

        assert send("initialize", id=1, params=hello)["serverInfo"]["name"] == "localmem"
        send("notifications/initialized")
        assert [tool["name"] for tool in send("tools/list", id=2)["tools"]] == ["search", "read_blocks"]
        assert send("tools/call", id=3, params={"name": "remember", "arguments": {"text": "x"}})["isError"]
        assert (process.communicate(timeout=30)[0], process.returncode) == ("", 0)


def test_a_misspelt_agent_is_not_made():
    assert isinstance(CliRunner().invoke(mcp, ["-a", "smaa"]).exception, NoAgent)
    assert "smaa" not in list_agents()
