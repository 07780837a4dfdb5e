"""What a program that times itself loses to each tracer."""

import statistics
from dataclasses import dataclass
from typing import ClassVar, Mapping, Sequence

from harness import LATEST, MAJORS, Runtime, Target, Truth

from . import table, tracers
from .settings import Settings, scenario
from .tracers import Job, Tracer, Usage

# The runtime's tick comes at the first refill past 100 KiB.
TICK_BYTES = 106_000
BASELINE_MILLISECONDS = 400


@dataclass(frozen=True)
class Workload:
    scenario: ClassVar[str] = "TimedWork"
    depth: int
    megabytes_per_second: int = 0
    threads: int = 1
    mixed: int = 0

    def __str__(self) -> str:
        pace = f"{self.megabytes_per_second:,} MB/s" if self.megabytes_per_second else "full speed"
        return (f"{self.depth} frames, {pace}" + (f", {self.threads} threads" if self.threads > 1 else "")
                + (", four methods" if self.mixed else ""))

    def milliseconds(self, wanted: int) -> int:
        """Many threads take a while to get going, so only their runs of one length can be compared."""
        return wanted if self.threads == 1 else tracers.ALLOC.milliseconds

    def run(self, target: Target, milliseconds: int) -> Truth:
        return target.go(milliseconds=milliseconds, **vars(self))

    def compare(self, traced: Truth, baselines: Sequence[Truth]) -> tuple[float, float]:
        """The share of the traced run's time that was lost, and the same time for each tick."""
        def cost_per_byte(run: Truth) -> float:
            # Threads that wait for a processor cannot time a loop, so they are judged by throughput alone.
            if self.threads > 1:
                return float(run["elapsed_ns"] / run["bytes"])
            return float(run["allocating_ns"] / run["bytes"] / (run["laps_ns"] / run["laps"]))

        spent_ns = traced["elapsed_ns" if self.threads > 1 else "allocating_ns"]
        lost_ns = spent_ns * (1 - statistics.mean(map(cost_per_byte, baselines)) / cost_per_byte(traced))
        return lost_ns / traced["elapsed_ns"], lost_ns * TICK_BYTES / traced["bytes"]


class ClockWatcher(Workload):
    """A sampler slows the reference loop too, so its cost is read from the jumps of a clock."""
    scenario = "Interruptions"

    def __str__(self) -> str:
        return f"{self.depth} frames"

    def compare(self, traced: Truth, baselines: Sequence[Truth]) -> tuple[float, float]:
        taken, *usual = (run["taken_us"] / run["elapsed_us"] for run in (traced, *baselines))
        return taken - statistics.mean(usual), 0


@dataclass(frozen=True)
class Round:
    lost_share: float
    added_ns_per_tick: float
    own_share_of_core: float
    own_bytes: int


def measure(settings: Settings, target: Target, workload: Workload, tools: Sequence[Tracer]) -> list[list[Round]]:
    """Each traced run is compared with the untraced runs just before and after it."""
    rounds: list[list[Round]] = [[] for _ in tools]
    workload.run(target, 1000)
    before = workload.run(target, workload.milliseconds(BASELINE_MILLISECONDS))
    for _ in range(settings.rounds):
        for tool, results in zip(tools, rounds):
            milliseconds = workload.milliseconds(tool.milliseconds)
            with tool.trace(Job(target.pid, settings.scratch)) as child:
                if tool.settling_seconds:
                    workload.run(target, 1000 * tool.settling_seconds)
                start = child and Usage.of(child)
                traced = workload.run(target, milliseconds)
                end = child and Usage.of(child)
            # The kernel frees what a tracer held for a while after its exit.
            workload.run(target, 150)
            after = workload.run(target, workload.milliseconds(BASELINE_MILLISECONDS))
            own = (end.share_of_core_since(start), end.peak_bytes) if start and end else (0, 0)
            results.append(Round(*workload.compare(traced, [before, after]), *own))
            before = after
    return rounds


def report(settings: Settings, title: str, workloads: Sequence[Workload], tools: Sequence[Tracer],
           runtime: Runtime = LATEST, env: Mapping[str, object] | None = None) -> None:
    table.heading(f"{title}: the target's loss", "Workload", "no tracer (noise)", *(tool.name for tool in tools))
    results = {}
    for workload in workloads:
        if not settings.only.search(str(workload)):
            continue
        gc = "server" if workload.threads > 1 else None
        with scenario(workload.scenario, runtime, gc, env) as target:
            untraced, *traced = measure(settings, target, workload, [tracers.NONE, *tools])
        table.row(workload, table.noise([each.lost_share for each in untraced]),
                  *(table.percent(each.lost_share for each in rounds) for rounds in traced))
        results[workload] = traced

    if not isinstance(workloads[0], ClockWatcher):
        table.heading(f"{title}: time added for each tick", "Workload", *(tool.name for tool in tools))
        for workload, traced in results.items():
            if workload.threads == 1 and not workload.megabytes_per_second:
                table.row(workload, *(f"{statistics.median(each.added_ns_per_tick for each in rounds) / 1000:.2f} µs"
                                      for rounds in traced))

    table.heading(f"{title}: the tracer's own share of a core, and its peak memory", "Workload",
                  *(tool.name for tool in tools))
    for workload, traced in results.items():
        table.row(workload, *(f"{table.percent(each.own_share_of_core for each in rounds)}, "
                              f"{max(each.own_bytes for each in rounds) / 1e6:.0f} MB" for rounds in traced))


def allocation(settings: Settings) -> None:
    workloads = [Workload(depth, pace) for pace in (0, 1000, 100) for depth in (2, 50, 500)]
    report(settings, f"Allocation on .NET {LATEST.major}",
           [*workloads, *(Workload(50, pace, mixed=1) for pace in (0, 1000, 100)), Workload(50, threads=64)],
           [tracers.EMPTY_UPROBE, tracers.ALLOC, tracers.ALLOC_SETTLED, tracers.ALLOC_EVERY_TICK, tracers.GC_VERBOSE])


def beside_bcc(settings: Settings) -> None:
    """BCC finds a function to probe only up to 3.1, and that runs only if the target was started for it."""
    runtime = next(runtime for runtime in MAJORS if runtime.major == 3)
    report(settings, "Allocation on .NET Core 3.1 with EnableEventLog=1", [Workload(50)],
           [tracers.ALLOC, tracers.ALLOC_EVERY_TICK, tracers.bcc_stackcount(runtime)],
           runtime=runtime, env={"COMPlus_EnableEventLog": 1})


def sampling(settings: Settings) -> None:
    report(settings, f"CPU sampling on .NET {LATEST.major}", [ClockWatcher(50), ClockWatcher(500)],
           [tracers.CPU, tracers.PERF, tracers.SAMPLE_PROFILER])
