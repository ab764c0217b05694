"""A small model hub on loopback, with the three endpoints that a pull uses."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "c0" * 20
PAGE = 4


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repos = {}
        self.requests = []  # (path, headers)
        self.sent = 0  # bytes of large files
        self.token = None  # if set, every repository is gated
        self.cuts = []  # successive downloads are broken off after so many bytes
        self.statuses = []  # successive downloads are answered with these errors
        self.ranges = True
        self.damage = False
        self.stall_at = None  # a download waits here for `release`
        self.stalled, self.release = threading.Event(), threading.Event()

    def add_folder(self, repo, folder):
        self.repos[repo] = {path.name: path.read_bytes() for path in folder.iterdir()}

    @property
    def downloads(self):
        return [path.partition(f"/resolve/{COMMIT}/")[2] for path, _ in self.requests if "/resolve/" in path]

    def handle_error(self, request, client_address):
        pass  # clients are killed on purpose


def is_large(name):
    return name.endswith((".gguf", ".safetensors", ".bin"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.path, self.headers))
        repo, action, rest = re.fullmatch(
            r"(?:/api/models)?/([^/]+/[^/]+)/(\w+)/\w+/?(.*)", self.path
        ).groups()
        if repo not in hub.repos:
            self.reply(401, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif action == "revision":
            self.reply(200, json.dumps({"sha": COMMIT}).encode())
        elif action == "tree":
            self.list_files(hub.repos[repo], int(rest.partition("cursor=")[2] or 0))
        elif hub.token and self.headers["authorization"] != f"Bearer {hub.token}":
            self.reply(401, b"{}", {"X-Error-Code": "GatedRepo"})
        elif hub.statuses:
            self.reply(hub.statuses.pop(0), b"{}")
        elif is_large(rest):
            self.send_large(hub.repos[repo][rest])
        else:
            self.reply(200, hub.repos[repo][rest])

    def list_files(self, files, cursor):
        rows = [
            {"type": "file", "path": name, "size": len(data)}
            | ({"lfs": {"oid": hashlib.sha256(data).hexdigest()}} if is_large(name) else {})
            for name, data in list(files.items())[cursor : cursor + PAGE]
        ]
        following = f"http://{self.headers['host']}{self.path.partition('?')[0]}?cursor={cursor + PAGE}"
        headers = {"Link": f'<{following}>; rel="next"'} if cursor + PAGE < len(files) else {}
        self.reply(200, json.dumps(rows).encode(), headers)

    def send_large(self, data):
        hub = self.server
        start = (
            int(re.search(r"\d+", self.headers["range"])[0]) if hub.ranges and self.headers["range"] else 0
        )
        body = (data[::-1] if hub.damage else data)[start:]
        self.reply(206 if start else 200, b"", {"Content-Length": len(body)})
        stall_at, hub.stall_at = hub.stall_at, None
        body = body[: hub.cuts.pop(0)] if hub.cuts else body
        hub.sent += len(body[:stall_at])
        self.wfile.write(body[:stall_at])
        if stall_at:
            hub.stalled.set()
            hub.release.wait(30)
            self.wfile.write(body[stall_at:])

    def reply(self, status, body, headers=()):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The hub, and an empty cache."""
    with Hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "hf_test")  # so that a real one is never sent
        monkeypatch.setenv("LOCALMEM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("localmem.models.hub.RETRY_SECONDS", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.release.set()
        server.shutdown()
