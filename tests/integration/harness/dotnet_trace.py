"""Microsoft's dotnet-trace, the peer that clrprobe is compared with."""

import functools
import json
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from .apps import compile_assembly
from .child import Child, wait_until
from .paths import APPS, DEPS
from .requirements import need
from .runtimes import LATEST
from .target import clean_environment

READER = ("Microsoft.Diagnostics.Tracing.TraceEvent.dll", "Microsoft.Diagnostics.FastSerialization.dll")


@functools.cache
def tool_dll(package: str, name: str) -> Path:
    """A program that `scripts/setup peers` installed from NuGet."""
    found = sorted((DEPS / "tools" / package / ".store").glob(f"*/*/*/*/tools/*/*/**/{name}"))
    need(found, f"{package}; scripts/setup peers installs it")
    return found[0]


class DotnetTrace(Child):
    """A running `dotnet-trace collect`. It is recording when the constructor returns."""

    def __init__(self, pid: int, output: Path, *options: str) -> None:
        output.unlink(missing_ok=True)
        super().__init__([LATEST.dotnet, tool_dll("dotnet-trace", "dotnet-trace.dll"), "collect", "--process-id", pid,
                          "--output", output, *options], env=clean_environment({"DOTNET_ROLL_FORWARD": "Major"}))
        wait_until(lambda: output.exists() or not self.is_alive(), "dotnet-trace to start")
        assert self.is_alive(), self.stdout.so_far() + self.stderr.so_far()

    def stop(self) -> None:
        self.signal(signal.SIGINT)
        assert self.wait_for_exit() == 0, self.stdout.so_far() + self.stderr.so_far()


def summarise(*recordings: Path) -> list[Any]:
    """For each: `allocated` bytes and `thrown` exceptions by type, `collections` by generation, and `lost` events."""
    libraries = [tool_dll("dotnet-trace", name) for name in READER]
    program = compile_assembly("Summary", (APPS / "nettrace").glob("*.cs"), *(f"-r:{path}" for path in libraries),
                               reference="shop", framework=("Microsoft.NETCore.App", "8.0.0"))
    for library in libraries:
        shutil.copy(library, program.parent)
    output = subprocess.check_output([LATEST.dotnet, program, *recordings], env=clean_environment(), text=True)
    return [json.loads(line) for line in output.splitlines()]
