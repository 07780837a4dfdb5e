"""How far the shares are from the truth, at default settings, in generated programs."""

import contextlib
import os
from typing import Iterator, Sequence

from harness import CLRPROBE, MAJORS, Child, Recording, Runtime, Target
from harness.dotnet_trace import DotnetTrace, summarise
from harness.workloads import GIGABYTE, Verdict, Workload, generate, judge, true_types, worst_points

from . import table
from .settings import Settings, scenario

SEEDS_PER_ROUND = 40


def by_clrprobe(target: Target, workload: Workload) -> Verdict:
    with Recording([CLRPROBE, "alloc", "-p", target.pid, "--format", "json"]) as recording:
        recording.wait_until_attached()
        truth = target.go(**workload.arguments)
        return judge(recording.stop().json, truth)


def by_dotnet_trace(settings: Settings, target: Target, workload: Workload) -> float:
    """The worst error of a type's share."""
    output = settings.scratch / "accuracy.nettrace"
    with DotnetTrace(target.pid, output, "--profile", "gc-verbose", "--rundown", "false") as collector:
        truth = target.go(**workload.arguments)
        collector.stop()
    return worst_points(summarise(output)[0]["allocated"], true_types(truth), truth["allocated_bytes"])


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    with contextlib.ExitStack() as loops:
        for _ in os.sched_getaffinity(0):
            loops.enter_context(Child(["sh", "-c", "while :; do :; done"]))
        yield


def distribution(title: str, points: Sequence[float]) -> None:
    ordered = sorted(points)
    table.row(title, len(ordered), *(f"{ordered[int(part * (len(ordered) - 1))]:.1f}" for part in (0.5, 0.9, 0.99, 1)),
              f"{100 * sum(each <= 2 for each in ordered) / len(ordered):.0f}%")


def compare(settings: Settings, title: str, runtimes: Sequence[Runtime], seeds: int, with_peer: bool) -> None:
    verdicts, large, peers = [], [], []
    for seed in range(seeds):
        workload = generate(seed)
        with scenario("Workload", runtimes[seed % len(runtimes)], workload.gc) as target:
            verdicts.append(by_clrprobe(target, workload))
            if verdicts[-1].true_bytes >= GIGABYTE:
                large.append(verdicts[-1])
                peers += [by_dotnet_trace(settings, target, workload)] if with_peer else []
    table.heading(f"{title}: the worst error of any share, in points, in recordings of 1 GB or more", "Tool",
                  "programs", "median", "90%", "99%", "worst", "within 2")
    distribution("clrprobe, by method", [each.by_method for each in large])
    distribution("clrprobe, by type", [each.by_type for each in large])
    if with_peer:
        distribution("dotnet-trace, by type", peers)
        behind = [ours.by_type - peer for ours, peer in zip(large, peers)]
        print(f"\nMore than a point behind dotnet-trace in {sum(each > 1 for each in behind)}, "
              f"by {max(behind):.1f} at most.")
    held = sum(each.intervals_that_hold for each in verdicts) / sum(each.intervals for each in verdicts)
    print(f"Of all {seeds} programs: totals within {max(abs(each.total_percent) for each in verdicts):.2f}%, "
          f"and {100 * held:.1f}% of the methods' intervals hold.", flush=True)


def run(settings: Settings) -> None:
    seeds = SEEDS_PER_ROUND * settings.rounds
    current = [runtime for runtime in MAJORS if runtime.major >= 6]
    if settings.only.search("idle"):
        compare(settings, ".NET 6 to 11, idle machine", current, seeds, with_peer=True)
    if settings.only.search("busy"):
        with busy_machine():
            compare(settings, ".NET 6 to 11, busy machine", current, seeds, with_peer=True)
    if settings.only.search("old"):
        # dotnet-trace cannot attach to 2.1.
        compare(settings, ".NET Core 2.1 to .NET 5", [each for each in MAJORS if each.major < 6], seeds // 4, False)
