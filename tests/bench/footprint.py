"""clrprobe's own time and memory: to the first sample, and from Ctrl-C to the report."""

import os
import signal
import statistics
import time

from harness import CLRPROBE, MAJORS, Recording

from . import table
from .settings import Settings, scenario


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


def finish(recording: Recording) -> tuple[float, float, int]:
    """Seconds from Ctrl-C to the exit, seconds of processor time in all, and the peak of memory."""
    start = time.monotonic()
    recording.signal(signal.SIGINT)
    _, status, usage = os.wait4(recording.pid, 0)
    assert status == 0, recording.stderr.so_far()
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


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
                    seconds, _, peak = finish(recording)
                cells.append(f"{seconds:.2f} s, {peak / 1e6:.0f} MB")
            table.row(f"{stacks:,}", *cells)


def growth(settings: Settings) -> None:
    table.heading("Default settings, full speed, 50 frames", "Threads", "Duration", "Own processor time", "Own memory")
    with scenario("TimedWork") as target:
        for threads, seconds in ((10, 3), (100, 3), (1000, 3), (10, 30)):
            with Recording([CLRPROBE, "alloc", "-p", target.pid]) as recording:
                recording.wait_until_attached()
                target.go(threads=threads, depth=50, milliseconds=1000 * seconds)
                _, processor_seconds, peak = finish(recording)
            table.row(threads, f"{seconds} s", f"{processor_seconds:.2f} s", f"{peak / 1e6:.0f} MB")


def run(settings: Settings) -> None:
    for measurement in (time_to_attach, time_to_report, growth):
        if settings.only.search(measurement.__name__):
            measurement(settings)
