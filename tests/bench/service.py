"""What the ASP.NET Core sample loses to each tracer. The service, wrk and the tracer share the machine."""

import statistics

from harness import LATEST, Shop, apps, clean_environment
from harness.target import Load

from . import table, tracers
from .settings import Settings
from .tracers import Job, Usage

SECONDS = 3
TOOLS = {
    "alloc": [tracers.EMPTY_UPROBE, tracers.ALLOC, tracers.ALLOC_SETTLED, tracers.ALLOC_EVERY_TICK, tracers.GC_VERBOSE],
    "cpu": [tracers.CPU, tracers.PERF, tracers.SAMPLE_PROFILER],
}


def run(settings: Settings) -> None:
    tools = [("", tracers.NONE)]
    tools += [(job, tool) for job, some in TOOLS.items() if settings.only.search(job) for tool in some]
    losses: list[list[float]] = [[] for _ in tools]
    loads: list[list[Load]] = [[] for _ in tools]
    own: list[list[tuple[float, int]]] = [[] for _ in tools]
    command = [LATEST.dotnet, apps.shop_dll(), "--urls", "http://127.0.0.1:0"]
    with Shop(command, env=clean_environment(), cwd=apps.shop_dll().parent) as shop:
        shop.wait_until_ready()
        shop.measure_load(10)
        before = shop.measure_load(1)
        for _ in range(settings.rounds):
            for index, (_, tool) in enumerate(tools):
                with tool.trace(Job(shop.pid, settings.scratch)) as child:
                    if tool.settling_seconds:
                        shop.measure_load(tool.settling_seconds)
                    start = child and Usage.of(child)
                    traced = shop.measure_load(SECONDS)
                    end = child and Usage.of(child)
                after = shop.measure_load(1)
                losses[index].append(1 - 2 * traced.per_second / (before.per_second + after.per_second))
                loads[index].append(traced)
                own[index].append((end.share_of_core_since(start), end.peak_bytes) if start and end else (0, 0))
                before = after

    table.heading("The ASP.NET Core sample under wrk", "Job", "Tracer", "Requests/s", "Loss", "p99",
                  "Own share of a core", "Own memory")
    for (job, tool), lost, runs, used in zip(tools, losses, loads, own):
        table.row(job, tool.name, f"{statistics.median(each.per_second for each in runs):,.0f}", table.noise(lost),
                  f"{statistics.median(each.p99_ms for each in runs):.1f} ms",
                  table.percent(share for share, _ in used), f"{max(peak for _, peak in used) / 1e6:.0f} MB")
