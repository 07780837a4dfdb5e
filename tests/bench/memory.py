"""`heap` beside dotnet-gcdump, and what `leaks` finds and costs."""

import os
import statistics
import time
from typing import Sequence

from harness import CLRPROBE, CURRENT, LATEST, Child, Recording, clean_environment
from harness.dotnet_trace import tool_dll

from . import cost, table, tracers
from .settings import Settings, scenario


def timed(command: Sequence[object]) -> str:
    start = time.monotonic()
    with Child(command, env=clean_environment({"DOTNET_ROLL_FORWARD": "Major"})) as child:
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, child.stdout.so_far() + child.stderr.so_far()
    return (f"{time.monotonic() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
            f"{usage.ru_maxrss * 1024 / 1e6:,.0f} MB")


def snapshots(settings: Settings) -> None:
    table.heading("Objects of 96 bytes: a tool's time and peak memory", "Objects", "heap --no-paths", "heap",
                  "dotnet-gcdump")
    for count in (1_000_000, 10_000_000, 100_000_000):
        if not settings.only.search(f"{count:,} objects"):
            continue
        with scenario("ManyObjects", arguments={"count": count}) as target:
            heap = [CLRPROBE, "heap", "-p", target.pid]
            peer = [LATEST.dotnet, tool_dll("dotnet-gcdump", "dotnet-gcdump.dll"), "collect", "-p", target.pid,
                    "--timeout", 600, "-o", settings.scratch / f"{count}.gcdump"]
            # dotnet-gcdump stops at ten million.
            table.row(f"{count:,}", timed([*heap, "--no-paths"]), timed(heap), timed(peer) if count <= 1e7 else "")


def leaks(settings: Settings) -> None:
    table.heading("A leak of 1% of 2 GB", "GC", "Runs", "Top row", "Truth inside the interval", "Median interval",
                  "Added to a collection: mean, and mean of the worst run")
    for gc in ("workstation", "server"):
        if not settings.only.search(gc):
            continue
        runs = []
        for runtime in CURRENT * settings.rounds:
            with scenario("Leaks", runtime, gc) as target, \
                    Recording([CLRPROBE, "leaks", "-p", target.pid, "--format", "json"]) as recording:
                recording.wait_until_attached()
                truth = target.go(megabytes=2000)["leaked_bytes"]
                report = recording.stop().json
            runs.append((report["leaks"][0], truth,
                         report["figures"]["added_pause_ns"] / report["figures"]["collections"] / 1e6))
        table.row(gc, len(runs), sum(row["made_at"].endswith(".Leak") for row, _, _ in runs),
                  sum(abs(row["value"] - truth) <= row["margin"] for row, truth, _ in runs),
                  "±" + table.percent(row["margin"] / truth for row, truth, _ in runs),
                  f"{statistics.mean(run[2] for run in runs):.2f} ms, {max(run[2] for run in runs):.2f} ms")
    cost.report(settings, f"Leaks on .NET {LATEST.major}", [cost.Workload(50, pace) for pace in (0, 1000, 100)],
                [tracers.ALLOC, tracers.LEAKS])
