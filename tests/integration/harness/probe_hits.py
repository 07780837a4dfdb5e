"""How often a tracer's BPF programs ran, as the kernel counts it. Unlike a time, this holds on a busy machine."""

import contextlib
import ctypes
import os
import re
from pathlib import Path
from typing import Iterator


@contextlib.contextmanager
def counting_hits() -> Iterator[None]:
    """The kernel counts for as long as this descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    assert descriptor >= 0, os.strerror(-descriptor)
    try:
        yield
    finally:
        os.close(descriptor)


def _sum_of(pid: int, counter: str) -> int:
    total = 0
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            total += sum(map(int, re.findall(rf"^{counter}:\s*(\d+)", descriptor.read_text(), re.M)))
    return total


def hits_of(pid: int) -> int:
    return _sum_of(pid, "run_cnt")


def nanoseconds_of(pid: int) -> int:
    """For a benchmark."""
    return _sum_of(pid, "run_time_ns")
