"""What the engine costs as kinds, processes and threads are added."""

import contextlib
import json
import re
import statistics
import subprocess
from pathlib import Path

from harness import CLRPROBE, LATEST, Child, Recording, Target, apps, clean_environment, need_program
from harness.leftovers import bpf_objects_of
from harness.six_kinds import SixKinds

from . import table
from .settings import Settings, scenario
from .tracers import Usage


def megabytes_of(child: Child) -> tuple[float, float]:
    """Its own resident pages, and the kernel's for its maps and programs. A map that it has mapped counts once."""
    own = sum(1024 * int(resident) for name, resident in re.findall(
        r"^\w+-\w+ (.*)\n(?:.*\n)*?Rss: +(\d+)", Path(f"/proc/{child.pid}/smaps").read_text(), re.M)
        if "bpf-map" not in name)
    kernel = 0
    for kind, number in bpf_objects_of(child.pid) - {("link", each) for _, each in bpf_objects_of(child.pid)}:
        command = [need_program("bpftool"), "--json", kind, "show", "id", str(number)]
        shown = json.loads(subprocess.check_output(command))
        kernel += shown["max_entries"] if shown["type"] == "ringbuf" else shown["bytes_memlock"]
    return own / 1e6, kernel / 1e6


def six_kinds(settings: Settings) -> None:
    table.heading("alloc, cpu, offcpu, locks, exceptions and gc in one engine, after each process has worked",
                  "Processes", "Resident", "In the kernel", "Sum", "For each further process", "To attach it")
    with contextlib.ExitStack() as stack:
        engine = stack.enter_context(SixKinds())
        first = 0.0
        seconds = []
        for count in range(1, 22):
            target = stack.enter_context(scenario("Shares"))
            seconds.append(engine.add(target.pid))
            target.go(megabytes=2000)
            engine.take()
            if count in (1, 21):
                own, kernel = megabytes_of(engine)
                first = first or own + kernel
                further = f"{(own + kernel - first) / (count - 1):.2f} MB" if count > 1 else ""
                table.row(count, f"{own:.1f} MB", f"{kernel:.1f} MB", f"{own + kernel:.1f} MB", further,
                          f"{1000 * statistics.median(seconds):.0f} ms")


def cpu_per_thread(recording: Recording, target: Target, **arguments: int) -> float:
    """clrprobe's microseconds for each short thread."""
    start = Usage.of(recording)
    target.go(**arguments)
    return (Usage.of(recording).cpu_ns - start.cpu_ns) / 1000 / arguments["threads"]


def thread_churn(settings: Settings) -> None:
    table.heading("Short threads beside 2,000 idle ones: clrprobe's time for each", "Command", "On the host",
                  "In a PID namespace")
    program = [LATEST.dotnet, apps.scenarios_dll(), "ThreadChurn", "idle=2000"]
    in_namespace = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    for command in ("exceptions", "offcpu"):
        cells = []
        for under in (in_namespace[:0], in_namespace):
            with Target([*under, *program], env=clean_environment()) as target:
                target.wait_until_ready()
                target.follow_child()
                with Recording([CLRPROBE, command, "-p", target.pid]) as recording:
                    recording.wait_until_attached()
                    times = [cpu_per_thread(recording, target, threads=1000) for _ in range(settings.rounds)]
            cells.append(f"{statistics.median(times):.1f} µs")
        table.row(command, *cells)


def thread_names(settings: Settings) -> None:
    table.heading("Threads that each have a name of their own and throw 20 times: clrprobe's time for each",
                  "Names so far", "Time")
    with scenario("ThreadChurn") as target, Recording([CLRPROBE, "exceptions", "-p", target.pid]) as recording:
        recording.wait_until_attached()
        target.go(threads=200, throws=20)
        for names in range(1000, 9000, 1000):
            table.row(f"{names:,}", f"{cpu_per_thread(recording, target, threads=1000, named=1):.1f} µs")


def dynamic_method(settings: Settings) -> None:
    table.heading("A throw under a dynamic method, four times a second", "Throws", "Stack pages sent")
    with scenario("DynamicThrower", env={"DOTNET_TieredCompilation": 0}) as target, SixKinds() as engine:
        engine.add(target.pid)
        pages = 0
        for title in ("the first 20", "the next 20"):
            target.go(count=20, pause_ms=250)
            before, pages = pages, engine.take()["stack_pages"]
            table.row(title, pages - before)


MEASUREMENTS = (six_kinds, thread_churn, thread_names, dynamic_method)
