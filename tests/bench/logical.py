"""How many samples reach their endpoint and what that costs, and what `overview` makes of each fault."""

import contextlib
import re
import statistics
import time
from typing import Iterator

from harness import CLRPROBE, CURRENT, Folded, Recording, Runtime, Shop, apps, clean_environment
from harness.probe_hits import counting_hits, hits_of, nanoseconds_of
from harness.web import FAULTS, call_every_endpoint, place_of, steady_load

from . import table
from .settings import Settings

BROKEN = {"[awaiters not read]", "[task has completed]", "[awaited by a callback]", "[cut]"}


@contextlib.contextmanager
def service(runtime: Runtime, *arguments: str, is_sample: bool = True) -> Iterator[Shop]:
    assembly = apps.shop_dll() if is_sample else apps.endpoints_dll()
    command = [runtime.dotnet, assembly, *["--urls", "http://127.0.0.1:0"] * is_sample, *arguments]
    with Shop(command, env=clean_environment(), cwd=assembly.parent) as shop:
        shop.wait_until_ready()
        yield shop


@contextlib.contextmanager
def attached(kind: str, shop: Shop, *options: str) -> Iterator[Recording]:
    with Recording([CLRPROBE, kind, "-p", shop.pid, *options]) as recording:
        recording.wait_until_attached()
        yield recording


def reach(stacks: Folded) -> str:
    """Of all that may belong to a request, and of what is left without the parsing that comes before routing."""
    reached = stacks.where(lambda stack: re.match(r"\[[A-Z]+ ", stack[0])).total
    unrouted = stacks.where(lambda stack: stack[0] == "[no endpoint]").total
    missed = stacks.where(lambda stack: stack[0] in BROKEN or (
        stack[0] == "[not awaited]" and any(frame.startswith("Shop.") for frame in stack))).total
    return f"{100 * reached / (reached + unrouted + missed):.1f}% ({100 * reached / (reached + missed):.1f}%)"


def stacks(settings: Settings) -> None:
    kinds = ["alloc", "exceptions", "cpu"]
    table.heading("Samples of requests that reach their endpoint, and BPF's time for a throw", "Runtime", *kinds,
                  "physical", "logical")
    for runtime in filter(lambda each: settings.only.search(str(each)), CURRENT):
        shares = []
        with service(runtime) as shop:
            shop.load(3)
            for kind in kinds:
                with attached(kind, shop, "--format", "folded", "--stacks", "logical") as recording:
                    shop.load(4)
                    shares.append(reach(recording.stop().folded))
        times: dict[str, list[float]] = {"physical": [], "logical": []}
        with service(runtime, is_sample=False) as shop, counting_hits():
            call_every_endpoint(shop, settings.scratch, 2000, is_http2=False)
            for view in list(times) * settings.rounds:
                with attached("exceptions", shop, "--format", "folded", "--stacks", view) as recording:
                    call_every_endpoint(shop, settings.scratch, 200, is_http2=False)
                    before = nanoseconds_of(recording.pid)
                    call_every_endpoint(shop, settings.scratch, 500, is_http2=False)
                    # Four endpoints throw twice, and two once.
                    times[view].append((nanoseconds_of(recording.pid) - before) / 5000)
        table.row(runtime, *shares, *(f"{statistics.median(each) / 1000:.1f} µs" for each in times.values()))


def overview(settings: Settings) -> None:
    # The kernel times the programs, but not the traps around them.
    trap_ns = 1000
    table.heading("Whether the fault is first with its line, and the share of a core that the probes take", "Fault",
                  *map(str, CURRENT))
    for fault in filter(settings.only.search, ["None", *FAULTS]):
        cells = []
        for runtime in CURRENT:
            with service(runtime, "--fault", fault) as shop, counting_hits():
                shop.warm_up()
                with steady_load(shop), attached("overview", shop, "--format", "json") as recording:
                    cost_ns = 0
                    while recording.is_alive():
                        with contextlib.suppress(OSError):
                            cost_ns = max(cost_ns, nanoseconds_of(recording.pid) + trap_ns * hits_of(recording.pid))
                        time.sleep(0.2)
                    report = recording.wait().json
            found = [(each["id"], each["where"]) for each in report["findings"]]
            is_right = not found if fault == "None" else bool(
                found and found[0][0] == FAULTS[fault][0] and found[0][1].endswith(place_of(fault)))
            cells.append(f"{'yes' if is_right else f'NO: {found}'}, {100 * cost_ns / report['duration_ns']:.1f}%")
        table.row(fault, *cells)
