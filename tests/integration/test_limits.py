"""Whichever step runs out of descriptors or memory, the message names that, or the result is whole."""

import re
from pathlib import Path

import pytest


def sweep(clrprobe, target, command, limits, option):
    """Raises the limit until the command succeeds, and gives the messages of the failures on the way."""
    messages = []
    for limit in limits:
        result = clrprobe.run(command, "-p", target.pid, "-d", 0.5, "--format", "folded", status=None,
                              under=["prlimit", f"{option}={limit}"])
        if result.status == 0:
            assert any(frame.startswith("Scenarios.") for frame in result.folded.frames)
            assert result.folded.through("[incomplete]").percent_of(result.folded) < 10, limit
            return messages
        # The dynamic loader's own failure comes before any code of ours.
        if result.status != 127:
            assert result.status == 1, (limit, result.stderr)
            messages.append(next(line for line in result.stderr.splitlines() if "clrprobe: recording" not in line))
    pytest.fail(f"no limit was high enough: {messages[-1]}")


@pytest.mark.parametrize("command", ["alloc", "exceptions", "cpu", "offcpu"])
def test_too_few_descriptors(clrprobe, start, command):
    target = start("Throws")
    with target.repeating(count=1):
        messages = sweep(clrprobe, target, command, range(4, 100), "--nofile")
    assert messages and all("out of file descriptors" in message for message in messages), set(messages)


@pytest.mark.parametrize("command", ["alloc", "exceptions"])
def test_too_little_memory(clrprobe, start, command):
    target = start("Throws")
    with target.repeating(count=1):
        messages = sweep(clrprobe, target, command, range(16 << 20, 1 << 30, 3 << 20), "--as")
    assert messages and all("out of memory" in message for message in messages), set(messages)


def test_ps_does_not_leave_processes_out_for_want_of_descriptors(clrprobe, start):
    target = start("Idle")
    for limit in range(5, 12):
        result = clrprobe.run("ps", status=None, under=["prlimit", f"--nofile={limit}"])
        assert str(target.pid) in result.stdout or "out of file descriptors" in result.stderr


def test_the_soft_limit_is_raised_for_clrprobe_and_not_for_its_program(clrprobe, start):
    limited = ["prlimit", "--nofile=200:4000"]
    recording = clrprobe.attach("exceptions", start("Idle"), under=limited)
    assert re.search(r"open files +4000 ", Path(f"/proc/{recording.pid}/limits").read_text())
    shell = clrprobe.run("cpu", "-d", 5, "--", "sh", "-c", "ulimit -n", under=limited, status=None)
    assert shell.stdout.startswith("200\n")
