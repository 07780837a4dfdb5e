"""clrprobe's own time and memory: to the first sample, and from Ctrl-C to the report."""

import os
import signal
import statistics
import time

from harness import CLRPROBE, MAJORS, Recording

from . import engine, table
from .settings import Settings, scenario
from .tracers import Usage


def time_to_attach(settings: Settings) -> None:
    table.heading("From the start of clrprobe until its probes are live", "Runtime", "Time")
    for runtime in MAJORS:
        times = []
        with scenario("Shares", runtime) as target:
            for _ in range(settings.rounds):
                start = time.monotonic()
                with Recording([CLRPROBE, "alloc", "-p", target.pid]) as recording:
                    recording.wait_until_attached()
                    times.append(time.monotonic() - start)
        table.row(runtime, f"{1000 * statistics.median(times):.0f} ms")


def finish(recording: Recording) -> tuple[float, int]:
    """Seconds from Ctrl-C to the exit, and the peak of memory."""
    start = time.monotonic()
    recording.signal(signal.SIGINT)
    _, status, usage = os.wait4(recording.pid, 0)
    assert status == 0, recording.stderr.so_far()
    return time.monotonic() - start, usage.ru_maxrss * 1024


def time_to_report(settings: Settings) -> None:
    endings = ("txt", "html", "pb.gz", "folded")
    table.heading("Every tick, under stacks of 24 frames: from Ctrl-C to the exit, and the peak of memory",
                  "Distinct stacks", *endings)
    with scenario("ManyStacks") as target:
        for stacks in (5_000, 50_000, 500_000):
            cells = []
            for ending in endings:
                with Recording([CLRPROBE, "alloc", "-p", target.pid, "--max-overhead", "off",
                                "-o", settings.scratch / f"stacks.{ending}"]) as recording:
                    recording.wait_until_attached()
                    target.go(stacks=stacks)
                    seconds, peak = finish(recording)
                cells.append(f"{seconds:.2f} s, {peak / 1e6:.0f} MB")
            table.row(f"{stacks:,}", *cells)


def growth(settings: Settings) -> None:
    table.heading("Default settings, full speed, 50 frames: clrprobe's own use after its first 3 s",
                  "Threads", "Duration", "Share of a core", "Memory")
    with scenario("TimedWork") as target:
        for threads, seconds in ((1, 5), (1, 50), (10, 5), (100, 5), (1000, 5)):
            with Recording([CLRPROBE, "alloc", "-p", target.pid]) as recording:
                recording.wait_until_attached()
                target.go(threads=threads, depth=50, milliseconds=3000)
                start = Usage.of(recording)
                target.go(milliseconds=1000 * seconds)
                end = Usage.of(recording)
            table.row(threads, f"{seconds} s", table.percent([end.share_of_core_since(start)]),
                      f"{end.peak_bytes / 1e6:.0f} MB")


def run(settings: Settings) -> None:
    for measurement in (time_to_attach, time_to_report, growth, *engine.MEASUREMENTS):
        if settings.only.search(measurement.__name__):
            measurement(settings)
