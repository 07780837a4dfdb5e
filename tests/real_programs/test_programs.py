"""Every command and dotnet-trace record the same run of a real program. scripts/real-programs runs it."""

import contextlib
import json
import re
from collections import Counter

import pytest
from programs import PROGRAMS
from test_names import assert_agrees_with_perf_map, bodies_of

from bench import table
from harness import CLRPROBE, Clrprobe, apps, clrmd, need_program
from harness.dotnet_trace import DotnetTrace, summarise, tool_dll
from harness.leftovers import changed_code
from harness.tmux import Tmux

REPORTS = {
    "alloc": ["alloc"],
    "every tick": ["alloc", "--max-overhead", "off", "--route", "tick"],
    "exceptions": ["exceptions"],
    "locks": ["locks"],
    "cpu": ["cpu"],
    "offcpu": ["offcpu"],
    "gc": ["gc"],
    "leaks": ["leaks"],
    "waits": ["waits", "-d", "3600"],
    "overview": ["overview", "-d", "3600"],
}
# GC and exception events, at the level that has allocation ticks.
PEER_OPTIONS = ("--providers", "Microsoft-Windows-DotNETRuntime:0x8001:5")
# The methods of these programs that were seen to use `throw;`.
RETHROWERS = {"System.Management.Automation.CommandProcessor.ProcessRecord",
              "Microsoft.Win32.SafeHandles.SafeFileHandle.Open",
              "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol.ProcessRequestsAsync<TContext>"}


@pytest.fixture(scope="module", params=PROGRAMS)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    print(f"\n\n## {request.param}")
    with contextlib.ExitStack() as cleanup:
        clrprobe = Clrprobe(cleanup)
        program = PROGRAMS[request.param](cleanup, folder)
        # The runtime goes on writing it, but clrprobe cannot take names from it.
        perf_map = (folder / f"perf-{program.pid}.map").rename(folder / "hidden.map")
        for command in (["ps"], ["doctor", "-p", program.pid], ["events", "-p", program.pid]):
            assert clrprobe.run(*command).stdout

        recordings = [clrprobe.attach(command, program, "-o", folder / f"{name}.json", *options)
                      for name, (command, *options) in REPORTS.items()]
        recordings += [clrprobe.attach("trace", program, "--stacks", "GCSuspendEEBegin*"),
                       clrprobe.attach("stackcount", program, "c:pthread_create"),
                       clrprobe.attach("annotate", program),
                       clrprobe.attach("calls", program, program.method)]
        with Tmux(str(CLRPROBE), "top", "-p", str(program.pid)) as top:
            top.wait_for("q quit")
            peer = cleanup.enter_context(DotnetTrace(program.pid, folder / "peer.nettrace", *PEER_OPTIONS))
            program.work()
            top.wait_for("System.")
        for recording in recordings:
            result = recording.stop(status=None)
            assert result.status in (0, 3), result.stderr
            if result.status == 3:
                print(result.stderr.splitlines()[1])
        peer.stop()

        found = {name: json.loads(path.read_text()) for name in REPORTS if (path := folder / f"{name}.json").exists()}
        found["uncollected heap"] = clrprobe.run("heap", "-p", program.pid, "--format", "json").json
        # The second full collection frees what the first had finalized.
        for _ in range(2):
            apps.run_tool(need_program("dotnet"), tool_dll("dotnet-gcdump", "dotnet-gcdump.dll"), "collect",
                          "-p", program.pid, "-o", folder / "heap.gcdump")
        found["heap"] = clrprobe.run("heap", "-p", program.pid, "--format", "json").json
        found["clrmd"] = clrmd.census(program.pid)
        lines = (line.split(" ", 2) for line in perf_map.read_text().split("\n")[:-1]
                 if "::" in line and " stub" not in line[:32])
        found["perf map"] = {int(start, 16): (int(size, 16), text) for start, size, text in lines}
        found["bodies"] = bodies_of(program, check_every=1_000_000)
        [found["peer"]] = summarise(folder / "peer.nettrace")
        assert found["peer"]["lost"] == 0 and not changed_code(program.pid)
    return found


def types_of(report):
    return Counter({row["name"]: row["value"] for row in report["types"]})


def words_of(name):
    return Counter(re.findall(r"\w+|\[,*\]", re.sub(r"`\d+|d__\d+", "", name)))


def in_our_names(peer, ours):
    """The runtime's events spell generics differently, and leave out the type that a nested one is declared in."""
    our_words = {name: words_of(name) for name, _ in ours.most_common()}
    renamed = Counter()
    for name, value in peer.items():
        words = words_of(name)
        same = (candidate for candidate in our_words if our_words[candidate] == words)
        longer = (candidate for candidate in our_words if our_words[candidate] > words
                  and candidate.endswith("]") == name.endswith("[]"))
        renamed[next(same, None) or next(longer, name)] += value
    return renamed


def test_top_types_agree_with_dotnet_trace(run):
    ticks, default = types_of(run["every tick"]), types_of(run["alloc"])
    peer = in_our_names(dict(Counter(run["peer"]["allocated"]).most_common(20)), ticks)
    peer_total = sum(run["peer"]["allocated"].values())
    table.heading("Allocations", "Type", "dotnet-trace", "Every tick", "Default")
    table.row("all", *(f"{total / 1e6:.1f} MB" for total in (peer_total, ticks.total(), default.total())))
    shares = {name: (value / peer_total, ticks[name] / ticks.total(), default[name] / default.total())
              for name, value in peer.most_common(10)}
    for name, row in shares.items():
        table.row(name[-90:], *(f"{share:.1%}" for share in row))
    for column, name in ((1, "every tick"), (2, "default")):
        largest = max(abs(row[column] - row[0]) for row in shares.values())
        print(f"Largest difference, {name}: {100 * largest:.1f} points")
    assert [ticks.total(), default.total()] == pytest.approx([peer_total] * 2, rel=0.05)
    print(f"Ticks: {run['every tick']['quality']['samples']}; dotnet-trace {run['peer']['ticks']}")
    assert run["every tick"]["quality"]["samples"] == pytest.approx(run["peer"]["ticks"], rel=0.01)
    for name, (by_peer, by_ticks, by_default) in shares.items():
        assert by_ticks == pytest.approx(by_peer, abs=0.01) and by_default == pytest.approx(by_peer, abs=0.05), name


def test_exception_counts_agree_with_dotnet_trace(run):
    ours = types_of(run["exceptions"])
    peer = in_our_names(run["peer"]["thrown"], ours)
    print(f"\nExceptions: {ours.total()}; dotnet-trace {peer.total()}")
    # From .NET 9 on, `throw;` fires no event.
    rethrown = Counter()
    for stack in run["exceptions"]["stacks"]:
        *_, method, exception = (run["exceptions"]["frames"][index]["name"] for index in stack["frames"])
        if method in RETHROWERS:
            rethrown[exception] += stack["value"]
    assert ours - rethrown <= peer <= ours


def test_collection_counts_agree_with_dotnet_trace(run):
    ours = run["gc"]["summary"]["collections_by_generation"] if "gc" in run else [0, 0, 0]
    print(f"\nCollections by generation: {ours}; dotnet-trace {run['peer']['collections']}")
    assert ours == run["peer"]["collections"]


def test_the_live_heap_agrees_with_the_collector(run):
    """ClrMD only counts what the collector has left. Its own tracing misses a tenth of the compiler's heap."""
    ours, reference = run["heap"]["total"]["value"], sum(row["bytes"] for row in run["clrmd"]["types"])
    before = run["uncollected heap"]
    print(f"\nAlive: {ours / 1e6:.2f} MB; the collector left {reference / 1e6:.2f} MB. Before it: "
          f"{before['total']['value'] / 1e6:.2f} MB, {before['figures']['held_by_stacks_bytes'] / 1e6:.2f} by stacks")
    assert [before["total"]["value"], ours] == pytest.approx([reference] * 2, rel=0.02)
    assert run["heap"]["figures"]["unreadable_bytes"] == before["figures"]["unreadable_bytes"] == 0


def test_names_agree_with_the_perf_map(run):
    different = []
    for start, method in run["perf map"].items():
        try:
            assert_agrees_with_perf_map(run["bodies"], {start: method})
        except (AssertionError, KeyError):
            # A dynamic method's own name may hold parentheses.
            body = run["bodies"].get(start)
            if not body or f"dynamicClass::{body.name}(" not in method[1]:
                different.append((method, body))
    print(f"\nCompiled methods: {len(run['perf map'])}, of which {len(different)} differ")
    assert different == []


def test_frames_are_named_and_stacks_are_whole(run):
    table.heading("Quality", "Command", "Samples", "Lost", "Named frames", "Whole stacks")
    shares = []
    for name in ("alloc", "exceptions", "locks", "cpu", "offcpu"):
        if name in run:
            quality = run[name]["quality"]
            named = 1 - quality["unnamed_frames"] / max(quality["frames"], 1)
            whole = 1 - (quality["cut_stacks"] + quality["incomplete_stacks"]) / quality["samples"]
            table.row(name, quality["samples"], quality["lost_samples"], f"{named:.2%}", f"{whole:.2%}")
            shares += [named, whole]
    assert min(shares) > 0.9
