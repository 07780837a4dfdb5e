"""The programs of tests/apps, as a test drives them. tests/apps/scenarios/host/Program.cs has the protocol."""

import contextlib
import os
import re
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from .child import Child
from .paths import APPS
from .requirements import need_program

# Whole numbers are ints, the rest is text.
Truth = dict[str, Any]


def parse_truth(line: str) -> Truth:
    pairs = (word.split("=", 1) for word in line.split()[1:])
    return {key: int(value) if re.fullmatch(r"-?\d+", value) else unquote(value) for key, value in pairs}


def encode_arguments(arguments: Mapping[str, object]) -> list[str]:
    return [f"{key}={quote(str(value), safe='')}" for key, value in arguments.items()]


def clean_environment(extra: Mapping[str, object] | None = None, gc: str | None = None) -> dict[str, str]:
    """Ours without any runtime setting, so that a target is stock unless its test says otherwise."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("DOTNET_", "COMPlus_", "ASPNETCORE_", "SUDO_"))}
    if gc:
        environment["COMPlus_gcServer"] = {"workstation": "0", "server": "1"}[gc]
    return environment | {name: str(value) for name, value in (extra or {}).items()}


class Target(Child):
    """A scenario. `ready` is the truth that it announced; `pid` is what to give to clrprobe."""

    ready: Truth

    def wait_until_ready(self) -> None:
        self.ready = parse_truth(self.expect(self.stdout, "ready "))

    def go(self, **arguments: object) -> Truth:
        """Runs the scenario once and gives its true answer."""
        self.begin(**arguments)
        return self.done()

    def begin(self, **arguments: object) -> None:
        self.send(" ".join(["go", *encode_arguments(arguments)]))

    def done(self) -> Truth:
        return parse_truth(self.expect(self.stdout, "done "))

    @contextlib.contextmanager
    def repeating(self, **arguments: object) -> Iterator[Truth]:
        """Keeps the scenario running for the length of the block. The truth is filled in at its end."""
        self.send(" ".join(["repeat", *encode_arguments(arguments)]))
        self.expect(self.stdout, "running")
        truth: Truth = {}
        yield truth
        self.send("stop")
        truth.update(self.done())

    def follow_child(self) -> None:
        """For a target under a launcher that forks, such as bwrap: `pid` becomes that of the last descendant."""
        while children := Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split():
            self.pid = int(children[-1])

    def is_asleep(self) -> bool:
        """No thread of it is running."""
        return all("(sleeping)" in path.read_text() for path in Path(f"/proc/{self.pid}/task").glob("*/status"))

    def exit(self) -> int:
        self.stdin.close()
        return self.wait_for_exit()

    def close(self) -> None:
        super().close()
        # A killed runtime leaves its socket and pipes behind.
        for pattern in (f"dotnet-diagnostic-{self.pid}-*", f"clr-debug-pipe-{self.pid}-*"):
            for leftover in Path("/tmp").glob(pattern):
                leftover.unlink(missing_ok=True)


@dataclass(frozen=True)
class Load:
    requests: int
    per_second: float
    p99_ms: float


class Shop(Target):
    """The ASP.NET Core sample, on a free loopback port."""

    @property
    def url(self) -> str:
        return str(self.ready["url"])

    def warm_up(self) -> None:
        """Its first requests take far longer than any later one."""
        for path in ("/products/7", "/shop/recommendations"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path).close()

    def load(self, seconds: int = 1, connections: int = 8, leaks: bool = False) -> int:
        """Sends a mix of requests, all of which must succeed, and gives their number."""
        return self.measure_load(seconds, connections, leaks).requests

    def measure_load(self, seconds: int, connections: int = 8, leaks: bool = False) -> Load:
        command: Iterable[object] = [
            need_program("wrk"), "--threads", 1, "--connections", connections, "--duration", seconds,
            "--timeout", 60, "--latency", "--script", APPS / "shop" / "load.lua", self.url, *["--", "leaks"] * leaks]
        with Child(command) as wrk:
            output = wrk.stdout.whole().decode()
        figures = re.search(r"99% +([\d.]+)(\w+)\s+(\d+) requests in.*Requests/sec: +([\d.]+)", output, re.DOTALL)
        assert figures and "Non-2xx" not in output, output + self.stdout.so_far()
        return Load(int(figures[3]), float(figures[4]), float(figures[1]) * {"us": 1e-3, "ms": 1, "s": 1e3}[figures[2]])
