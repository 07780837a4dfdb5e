"""Stacks through functions that sign their return addresses, on a processor that does so and on one that cannot."""

import contextlib
from pathlib import Path

from harness import Child
from harness.clrprobe import Clrprobe

from .native import signing_program


def test_every_caller_is_named():
    with contextlib.ExitStack() as cleanup:
        program = cleanup.enter_context(Child([signing_program()]))
        is_signed = "signed" in program.expect(program.stdout, "ready")
        assert is_signed == ("paca" in Path("/proc/cpuinfo").read_text().split())
        result = Clrprobe(cleanup).run("cpu", "-p", program.pid, "-d", 0.3, "-F", 999, "--format", "folded")
    stacks = result.folded
    assert stacks.through("main", "outer", "middle").total == stacks.total, stacks
    assert stacks.through("middle", "innermost").total > 0, stacks
