"""Runs tests/names/symbolize.cpp, which shows all that can be named in a process and not just what gets sampled."""

import subprocess
from typing import NamedTuple

from .child import Child
from .paths import BUILD
from .requirements import need

SYMBOLIZE = BUILD / "tests" / "symbolize"


class Body(NamedTuple):
    size: int
    name: str
    tier: str
    checked_rules: int
    wrong_rules: str


def symbolize_bytes(target: Child, *arguments: object) -> bytes:
    need(SYMBOLIZE.exists(), f"{SYMBOLIZE}; build it first")
    return subprocess.check_output([str(word) for word in (SYMBOLIZE, target.pid, *arguments)])


def symbolize(target: Child, *arguments: object) -> list[list[str]]:
    return [line.split("\t") for line in symbolize_bytes(target, *arguments).decode().splitlines()]


def bodies_of(target: Child, check_every: int = 1_000_000) -> dict[int, Body]:
    return {int(start, 16): Body(int(size, 16), name, tier, int(checked), wrong)
            for start, size, name, tier, checked, wrong in symbolize(target, "bodies", check_every)}
