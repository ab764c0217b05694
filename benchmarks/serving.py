"""What HTTP adds to a call, and a load of sixteen clients on four agents.

python -m benchmarks.serving [--model smollm2-135m] [--seconds 300]
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from benchmarks.gpu_speed import CALLS, TOOLS
from localmem import Model
from localmem.inference.tools import read_tools
from localmem.memory.store import Memory
from tests.server.serving import running

CHAT = "/v1/chat/completions"
AGENTS, CLIENTS = 4, 16


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def overhead(server, name):
    """The same cached call in this process and over HTTP, in turn."""
    tools, gaps, calls = [tool.describe() for tool in read_tools(TOOLS)], [], []
    with Model.load(name) as model:
        for request in list(CALLS)[:3]:
            body = {
                "messages": [{"role": "user", "content": request}],
                "tools": tools,
                "tool_choice": "required",
            }
            body |= {"max_tokens": 40}
            for repeat in range(16):
                own = seconds(model.call, **body)
                served = seconds(lambda: server.http.post(CHAT, json=body).raise_for_status())  # noqa: B023
                gaps, calls = gaps + [served - own] * bool(repeat), [*calls, own]
    return {
        "pairs": len(gaps),
        "median call ms": 1000 * median(calls),
        "median added ms": 1000 * median(gaps),
    }


def talk(server, ids, client, until):
    """Half of the clients use each API, and half of those stream."""
    agent, streams, rows = client % AGENTS, client // 4 % 2, []
    while time.monotonic() < until:
        text = f"Reply with one word. This is message {client}-{len(rows)}."
        if client // 8:
            answer = server.http.post(
                f"/v1/agents/{ids[agent]}/messages", json={"input": text, "streaming": bool(streams)}
            )
        else:
            body = {"model": f"agent:load-{agent}", "messages": [{"role": "user", "content": text}]}
            answer = server.http.post(CHAT, json=body | {"stream": bool(streams), "max_tokens": 24})
        rows.append((agent, text, answer.status_code, reply_in(answer, streams) if answer.is_success else ""))
    return rows


def reply_in(answer, streams):
    lines = (
        [line[6:] for line in answer.text.splitlines() if line.startswith("data: {")]
        if streams
        else [answer.text]
    )
    parts = [
        part
        for item in map(json.loads, lines)
        for part in item.get("choices") or item.get("messages") or [item]
    ]
    return "".join((part.get("message") or part.get("delta") or part).get("content") or "" for part in parts)


def stored(agent):
    with Memory.open(f"load-{agent}") as memory:
        said = memory.record.history(newest_first=False)
    return [(agent, m.content, reply.content) for m, reply in pairwise(said) if m.role == "user"]


def load(server, duration):
    ids = [server.letta.agents.create(name=f"load-{number}").id for number in range(AGENTS)]
    process, sizes, waits = psutil.Process(server.process.pid), [], []
    until = time.monotonic() + duration
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(talk, server, ids, client, until) for client in range(CLIENTS)]
        while not all(client.done() for client in clients):
            time.sleep(1)
            sizes.append(process.memory_info().rss)
            waits.append(seconds(server.letta.agents.retrieve, ids[0]))
    rows = [row for client in clients for row in client.result()]
    sent = Counter((agent, text, reply) for agent, text, _, reply in rows)
    kept = Counter(turn for agent in range(AGENTS) for turn in stored(agent))
    return {
        "statuses": Counter(status for _, _, status, _ in rows),
        "lost or crossed": (sent - kept).total(),
        "stored but not sent": (kept - sent).total(),
        "MB after each fifth": [round(sizes[len(sizes) * part // 5 - 1] / 1e6) for part in range(1, 6)],
        "read ms, median and most": [round(1000 * one(waits)) for one in (median, max)],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--seconds", type=int, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOCALMEM_HOME"] = home
        settings = f'[models."{options.model}"]\ncontext = 1280\n'
        with running(Path(home), settings=settings, model=options.model) as server:
            print(json.dumps(overhead(server, options.model)), flush=True)
            print(json.dumps(load(server, options.seconds)))


if __name__ == "__main__":
    main()
