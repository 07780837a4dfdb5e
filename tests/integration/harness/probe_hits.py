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


def hits_of(pid: int) -> int:
    hits = 0
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            hits += sum(map(int, re.findall(r"^run_cnt:\s*(\d+)", descriptor.read_text(), re.M)))
    return hits
