"""How far the shares are from the truth, at default settings, in programs made to mislead a sampler."""

from typing import Iterator

from harness import CLRPROBE, Recording, Target
from harness.accuracy import PARTS, Errors, errors_of, worst_share_error
from harness.dotnet_trace import DotnetTrace, summarise

from . import table
from .settings import Settings, scenario

MEGABYTES = 4000
CYCLE_KILOBYTES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 100, 104, 128, 200, 256, 512, 1024)


def programs() -> Iterator[tuple[str, str, dict[str, int]]]:
    for kilobytes in CYCLE_KILOBYTES:
        half = kilobytes * 512
        yield f"{kilobytes} KB, objects and an array", "Cycles", {"orders": half, "array": half, "pairs": 0}
    for kilobytes in CYCLE_KILOBYTES:
        quarter = kilobytes * 256
        yield f"{kilobytes} KB, two small types", "Cycles", {"orders": 3 * quarter, "array": 0, "pairs": quarter}
    yield "bursts and large arrays", "Bursts", {}


def by_clrprobe(target: Target) -> Errors:
    with Recording([CLRPROBE, "alloc", "-p", target.pid, "--format", "json"]) as recording:
        recording.wait_until_attached()
        truth = target.go()
        return errors_of(recording.stop().json, truth)


def by_dotnet_trace(settings: Settings, target: Target) -> float:
    output = settings.scratch / "accuracy.nettrace"
    with DotnetTrace(target.pid, output, "--profile", "gc-verbose", "--rundown", "false") as collector:
        truth = target.go()
        collector.stop()
    found = {name.replace("`1[Scenarios.Order]", "<Scenarios.Order>"): value
             for name, value in summarise(output)[0]["allocated"].items()}
    return worst_share_error(found, {type_name: truth[key] for key, (_, type_name) in PARTS.items()})


def run(settings: Settings) -> None:
    table.heading(f"The worst error of any share, in points, in {settings.rounds} runs (dotnet-trace: in one)",
                  "Cycle", "by type", "by method", "total bytes", "dotnet-trace, by type")
    every_run: list[Errors] = []
    for title, name, arguments in programs():
        if not settings.only.search(title):
            continue
        with scenario(name) as target:
            target.go(megabytes=100, bursts=1, **arguments)
            target.go(megabytes=MEGABYTES, bursts=6)
            runs = [by_clrprobe(target) for _ in range(settings.rounds)]
            peer = by_dotnet_trace(settings, target)
        table.row(title, f"{max(each.by_type for each in runs):.1f}", f"{max(each.by_method for each in runs):.1f}",
                  f"{max((each.total for each in runs), key=abs):+.1f}%", f"{peer:.1f}")
        every_run += runs
    held, count = sum(each.intervals_that_hold for each in every_run), sum(each.intervals for each in every_run)
    print(f"\nThe 95% interval of a type held the truth in {held} of {count} cases.")
