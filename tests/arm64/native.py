"""A native program for arm64, since Microsoft's runtimes do not sign their return addresses."""

from pathlib import Path

from harness import apps
from harness.paths import APPS, BUILD


def signing_program() -> Path:
    source, program = APPS / "signed_returns" / "spin.c", BUILD / "apps" / "signed_returns" / "spin"
    command = ["aarch64-linux-gnu-gcc", "-O1", "-Wall", "-Werror", "-mbranch-protection=pac-ret+leaf", source]
    apps.cached(program.parent, [source], command, lambda: apps.run_tool(*command, "-o", program))
    return program
