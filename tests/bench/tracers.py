"""The tools that are compared. Each is a context manager that traces a target for the length of its block."""

import contextlib
import re
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, ContextManager, Iterator

from harness import BUILD, CLRPROBE, Child, Recording, Runtime, need_program, wait_until
from harness.bcc import bcc_environment
from harness.dotnet_trace import DotnetTrace


@dataclass(frozen=True)
class Job:
    pid: int
    scratch: Path


@dataclass(frozen=True)
class Tracer:
    name: str
    trace: Callable[[Job], ContextManager[Child | None]]
    # A tracer that adapts needs longer to show its usual cost.
    milliseconds: int = 1000
    # The target works this long under the tracer before it is timed.
    settling_seconds: int = 0


@dataclass(frozen=True)
class Usage:
    """What a tracer has used so far. Its threads that have ended count too."""
    wall_ns: int
    cpu_ns: int
    peak_bytes: int

    @classmethod
    def of(cls, child: Child) -> "Usage":
        status = Path(f"/proc/{child.pid}/status").read_text()
        process_cpu_clock = (~child.pid << 3) | 2
        return cls(time.monotonic_ns(), time.clock_gettime_ns(process_cpu_clock),
                   1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0]))

    def share_of_core_since(self, earlier: "Usage") -> float:
        return (self.cpu_ns - earlier.cpu_ns) / (self.wall_ns - earlier.wall_ns)


@contextlib.contextmanager
def until_interrupted(child: Child, ready: Callable[[], object]) -> Iterator[Child]:
    with child:
        ready()
        yield child
        child.signal(signal.SIGINT)
        child.wait_for_exit()


def clrprobe(name: str, command: str, *options: str, milliseconds: int = 1000, settling_seconds: int = 0) -> Tracer:
    @contextlib.contextmanager
    def trace(job: Job) -> Iterator[Child]:
        with Recording([CLRPROBE, command, "-p", job.pid, "-o", job.scratch / "report.pb.gz", *options]) as recording:
            recording.wait_until_attached()
            yield recording
            recording.stop()

    return Tracer(name, trace, milliseconds, settling_seconds)


def dotnet_trace(*options: str) -> Tracer:
    @contextlib.contextmanager
    def trace(job: Job) -> Iterator[Child]:
        with DotnetTrace(job.pid, job.scratch / "bench.nettrace", *options) as collector:
            yield collector
            collector.stop()

    return Tracer("dotnet-trace", trace)


def empty_uprobe(job: Job) -> ContextManager[Child]:
    child = Child([BUILD / "tests" / "empty_uprobe", job.pid])
    return until_interrupted(child, lambda: child.expect(child.stderr, "attached"))


def perf_record(job: Job) -> ContextManager[Child]:
    child = Child([need_program("perf"), "record", "-g", "-e", "cpu-clock", "-F", 99, "-p", job.pid, "--no-buildid",
                   "--no-bpf-event", "--delay", 1, "-o", job.scratch / "perf.data"])
    return until_interrupted(child, lambda: wait_until(lambda: "Events enabled" in child.stderr.so_far(), "perf"))


def bcc_stackcount(runtime: Runtime) -> Tracer:
    def trace(job: Job) -> ContextManager[Child]:
        child = Child([need_program("stackcount-bpfcc"), "-p", job.pid, "-U",
                       f"{runtime.coreclr}:FireEtXplatGCAllocationTick_V3"], env=bcc_environment())
        return until_interrupted(child, lambda: child.expect(child.stdout, "Tracing"))

    return Tracer("BCC stackcount", trace)


NONE = Tracer("no tracer", lambda job: contextlib.nullcontext())
EMPTY_UPROBE = Tracer("empty uprobe", empty_uprobe)
ALLOC = clrprobe("clrprobe, first 3 s", "alloc", milliseconds=3000)
ALLOC_SETTLED = clrprobe("clrprobe, after 5 s", "alloc", milliseconds=3000, settling_seconds=5)
ALLOC_EVERY_TICK = clrprobe("clrprobe, every tick", "alloc", "--max-overhead", "off")
LEAKS = clrprobe("clrprobe leaks", "leaks", milliseconds=3000)
GC_VERBOSE = dotnet_trace("--profile", "gc-verbose")
CPU = clrprobe("clrprobe cpu", "cpu", "-F", "99")
SAMPLE_PROFILER = dotnet_trace("--providers", "Microsoft-DotNETCore-SampleProfiler")
PERF = Tracer("perf record -g", perf_record)
