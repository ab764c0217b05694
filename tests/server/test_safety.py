import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from click.testing import CliRunner

from localmem.cli import main
from localmem.memory.agents import CONTEXT_FILE
from localmem.memory.store import Memory
from localmem.server.access import MAX_BODY
from localmem.server.worker import MAX_WAITING
from tests.server.serving import MODEL, SETTINGS, running

CHAT = "/v1/chat/completions"
NUMBERS = {"type": "array", "items": {"type": "integer"}, "minItems": 900}
LONG = {"response_format": {"type": "json_schema", "json_schema": {"schema": NUMBERS}}}  # takes seconds


def asking(text="Hi", model=MODEL, **options):
    return {"model": model, "messages": [{"role": "user", "content": text}], **options}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example:8283"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8283"}, 200),
    ],
)
def test_a_page_elsewhere_can_neither_read_nor_write(server, name, headers, status):
    assert server.http.get("/v1/agents/", headers=headers).status_code == status
    assert server.http.post("/api/agents", json={"name": name}, headers=headers).status_code == status
    assert (name in server.http.get("/api/overview").json()["agents"]) == (status == 200)


@pytest.mark.parametrize(
    ("flags", "said"), [(["--host", "0.0.0.0"], "--api-key"), (["--allow-origin", "*"], "no origin")]
)
def test_unsafe_flags_are_refused_before_anything_listens(flags, said):
    result = CliRunner().invoke(main, ["serve", *flags])
    assert result.exit_code == 1 and said in result.output


def test_a_key_is_required_and_an_origin_can_be_trusted(tmp_path):
    trusted, keyed = {"Origin": "http://localhost:3000"}, {"Authorization": "Bearer sesame"}
    with running(tmp_path, "--api-key", "sesame", "--allow-origin", trusted["Origin"]) as server:
        for path in ("/v1/models", "/v1/agents/", "/api/overview", "/openapi.json"):
            assert server.http.get(path, headers={"Authorization": "Bearer other"}).status_code == 401
            assert server.http.get(path, headers=keyed).status_code == 200
        assert server.http.get("/").is_success and server.http.get("/v1/health/").is_success
        assert server.http.options(
            CHAT, headers=trusted | {"Access-Control-Request-Method": "POST"}
        ).is_success
        allowed = server.http.get("/v1/models", headers=keyed | trusted)
        assert allowed.is_success and allowed.headers["access-control-allow-origin"] == trusted["Origin"]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b" " * (MAX_BODY + 1), 413),
        (iter([b" " * MAX_BODY, b" "]), 413),
        (b"[" * 500_000, 400),
        (b"\xff{", 400),
        (json.dumps(asking("\ud800", max_tokens=1)).encode(), 200),
        (json.dumps(asking(model="\ud800")).encode(), 400),
    ],
    ids=["large", "chunked", "deep", "binary", "surrogate", "surrogate-name"],
)
def test_bodies_are_bounded_and_checked(server, content, status):
    answer = server.http.post(CHAT, content=content, headers={"Content-Type": "application/json"})
    assert answer.status_code == status and ("error" in answer.json()) == (status != 200)


def test_overload_is_refused_reads_go_on_and_leaving_stops_the_work(server):
    def wait(_):
        try:
            return server.http.post(CHAT, json=asking(**LONG), timeout=1.5).status_code
        except httpx2.ReadTimeout:
            return None

    with ThreadPoolExecutor(MAX_WAITING + 4) as pool:
        waiting = [pool.submit(wait, number) for number in range(MAX_WAITING + 4)]
        time.sleep(0.7)
        assert server.http.get("/v1/health/").is_success and server.http.get("/v1/agents/").is_success
    assert {one.result() for one in waiting} == {None, 429}
    # Had they gone on, this would wait for minutes.
    assert server.http.post(CHAT, json=asking(max_tokens=1), timeout=20).is_success


def test_the_turns_of_agents_are_neither_lost_nor_crossed(server, name):
    def talk(number):
        body = asking(f"This is note {number}.", f"agent:{name}-{number % 2}", max_tokens=3)
        return server.http.post(CHAT, json=body).json()["choices"][0]["message"]["content"]

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(talk, range(6)))
    for parity in range(2):
        said = [text for role, text in server.said(f"{name}-{parity}") if role != "recall"]
        expected = {f"This is note {number}.": replies[number] for number in range(parity, 6, 2)}
        assert len(said) == 6 and dict(zip(said[::2], said[1::2], strict=True)) == expected


def test_sigterm_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALMEM_HOME", str(tmp_path))
    with running(tmp_path, settings=f'{SETTINGS}memory = "explicit"\n') as server:
        body = asking("Tell me a long story.", "agent:sam", stream=True, max_tokens=40)
        with server.http.stream("POST", CHAT, json=body) as answer:
            lines = answer.iter_lines()
            first = next(lines)
            server.process.terminate()
            chunks = [json.loads(line[6:]) for line in (first, *lines) if line.startswith('data: {"id')]
    text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    with Memory.open("sam") as memory:
        assert [message.content for message in memory.record.queue()] == ["Tell me a long story.", text]
        assert text and (memory.folder / CONTEXT_FILE).exists()
