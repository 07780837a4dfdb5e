"""The agent as a test drives it, and a stand-in for the server that it pushes to."""

import contextlib
import http.server
import re
import secrets
import ssl
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Iterable, Mapping

from .child import Child, wait_until
from .clrprobe import Clrprobe, Result


@dataclass
class Answer:
    status: int
    body: bytes


def fetch(url: str, headers: Mapping[str, str] | None = None, method: str = "GET") -> Answer:
    request = urllib.request.Request(url, headers=dict(headers or {}), method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return Answer(response.status, response.read())
    except urllib.error.HTTPError as refusal:
        return Answer(refusal.code, refusal.read())


def metric_in(text: str, name: str, **labels: object) -> float:
    """The sum of the series that have these labels."""
    return sum(float(value) for own, value in re.findall(rf"^clrprobe_{name}(\{{.*\}})? (\S+)$", text, re.M)
               if all(re.search(rf'[{{,]{key}="{re.escape(str(wanted))}"', own) for key, wanted in labels.items()))


class Agent:
    """It records only the processes that have `tag` in their command lines."""

    def __init__(self, clrprobe: Clrprobe, folder: Path) -> None:
        self.tag = secrets.token_hex(8)
        self.folder = folder
        self._clrprobe = clrprobe

    def start(self, *arguments: object, interval: int | None = 1, listen: str = "0", **options: Any) -> None:
        self.child = self._clrprobe.start("agent", "--match", self.tag, "--dir", self.folder, "--listen", listen,
                                          *(["-i", interval] if interval else []), *arguments, **options)
        port = self.child.expect(self.child.stderr, "listening on").rsplit(":", 1)[1]
        self.url = f"http://127.0.0.1:{port}"
        self.child.expect(self.child.stderr, "watching for .NET processes")

    def wait_for_line(self, pattern: str) -> None:
        wait_until(lambda: re.search(pattern, self.child.stderr.so_far()) or not self.child.is_alive(), pattern)
        assert self.child.is_alive(), self.child.stderr.so_far()

    def wait_for(self, *targets: Child) -> None:
        for target in targets:
            self.wait_for_line(rf"recording process {target.pid}\b")

    def stop(self) -> Result:
        return self.child.stop()

    def metric(self, name: str, **labels: object) -> float:
        return metric_in(fetch(self.url + "/metrics").body.decode(), name, **labels)

    def files(self, kind: str = "*", pid: object = "*") -> list[Path]:
        return sorted(self.folder.glob(f"*_{pid}_{kind}.pb.gz"))

    def report(self, kind: str, *arguments: object, format: str = "folded", **labels: object) -> Result:
        choice = [word for name, value in labels.items() for word in ("--label", f"{name}={value}")]
        return self._clrprobe.run("report", self.folder, "--kind", kind, "--format", format, *choice, *arguments)


@dataclass
class Push:
    time: float
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    status: int

    @property
    def labels(self) -> dict[str, str]:
        """As Pyroscope's parser reads the name."""
        parts = re.fullmatch(r"([\w./-]+)\{(.*)\}", self.query["name"], re.ASCII)
        assert parts, self.query["name"]
        pairs = [pair.split("=") for pair in parts[2].split(",") if pair]
        assert all(len(pair) == 2 and re.fullmatch(r"[\w.]+", pair[0], re.ASCII) for pair in pairs), pairs
        return {"service_name": parts[1]} | {pair[0]: pair[1] for pair in pairs}


class Receiver(contextlib.AbstractContextManager["Receiver"]):
    """It answers with each of `replies` once, and then with `usual`. Until open(), connections are refused."""

    def __init__(self, replies: Iterable[tuple[int, dict[str, str]]] = (),
                 tls: tuple[Path, Path] | None = None) -> None:
        self.pushes: list[Push] = []
        self.usual: tuple[int, dict[str, str]] = (200, {})
        script = iter(replies)
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, headers = next(script, receiver.usual)
                url = urllib.parse.urlsplit(self.path)
                query = dict(urllib.parse.parse_qsl(url.query))
                receiver.pushes.append(Push(time.monotonic(), url.path, query, self.headers, body, status))
                self.send_response(status)
                for name, value in {"Content-Length": "0", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.server_bind()
        self._tls = tls
        self._is_open = False
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_address[1]}"

    def open(self) -> "Receiver":
        self._server.server_activate()
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self._is_open = True
        return self

    @property
    def accepted(self) -> list[Push]:
        return [push for push in self.pushes if push.status == 200]

    def __exit__(self, *_: object) -> None:
        if self._is_open:
            self._server.shutdown()
        self._server.server_close()
