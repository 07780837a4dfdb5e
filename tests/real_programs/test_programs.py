"""Every command and dotnet-trace record the same run of a real program. scripts/real-programs runs it."""

import contextlib
import json
import re
from collections import Counter

import pytest
from programs import PROGRAMS
from test_names import assert_agrees_with_perf_map, bodies_of

from bench import table
from harness import CLRPROBE, Clrprobe
from harness.dotnet_trace import DotnetTrace, summarise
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
}
# GC and exception events, at the level that has allocation ticks.
PEER_OPTIONS = ("--providers", "Microsoft-Windows-DotNETRuntime:0x8001:5")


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
                       clrprobe.attach("stackcount", program, "c:pthread_create")]
        top = cleanup.enter_context(Tmux(str(CLRPROBE), "top", "-p", str(program.pid)))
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
        top.type("q")

        found = {name: json.loads(path.read_text()) for name in REPORTS if (path := folder / f"{name}.json").exists()}
        lines = (line.split(" ", 2) for line in perf_map.read_text().split("\n")[:-1]
                 if "::" in line and " stub" not in line[:32])
        found["perf map"] = {int(start, 16): (int(size, 16), text) for start, size, text in lines}
        found["bodies"] = bodies_of(program, check_every=1_000_000)
        [found["peer"]] = summarise(folder / "peer.nettrace")
        assert found["peer"]["lost"] == 0 and not changed_code(program.pid)
    return found


def by_words(totals):
    """List`1[System.String] and List<System.String> become the same key."""
    merged = Counter()
    for name, value in totals:
        merged[" ".join(re.findall(r"\w+|\[,*\]", re.sub(r"`\d+", "", name)))] += value
    return merged


def types_of(report):
    return [(row["name"], row["value"]) for row in report["types"]]


def test_top_types_agree_with_dotnet_trace(run):
    peer = by_words(run["peer"]["allocated"].items())
    ticks, default = (by_words(types_of(run[name])) for name in ("every tick", "alloc"))
    table.heading("Allocations", "Type", "dotnet-trace", "Every tick", "Default")
    table.row("all", *(f"{each.total() / 1e6:.1f} MB" for each in (peer, ticks, default)))
    for name in dict(peer.most_common(10)) | dict(ticks.most_common(10)) | dict(default.most_common(10)):
        table.row(name[-90:], *(f"{100 * each[name] / each.total():.1f}%" for each in (peer, ticks, default)))
    assert ticks.total() == pytest.approx(peer.total(), rel=0.05)
    assert default.total() == pytest.approx(peer.total(), rel=0.1)
    for name, value in peer.most_common(10):
        assert ticks[name] / ticks.total() == pytest.approx(value / peer.total(), abs=0.01), name


def test_exception_counts_agree_with_dotnet_trace(run):
    peer = by_words(run["peer"]["thrown"].items())
    ours = by_words(types_of(run["exceptions"])) if "exceptions" in run else Counter()
    print(f"\nExceptions: {ours.total()} of {len(ours)} types; dotnet-trace {peer.total()}")
    assert ours == peer


def test_collection_counts_agree_with_dotnet_trace(run):
    ours = run["gc"]["summary"]["collections_by_generation"] if "gc" in run else [0, 0, 0]
    print(f"\nCollections by generation: {ours}; dotnet-trace {run['peer']['collections']}")
    assert ours == run["peer"]["collections"]


def test_names_agree_with_the_perf_map(run):
    different = []
    for start, method in run["perf map"].items():
        try:
            assert_agrees_with_perf_map(run["bodies"], {start: method})
        except (AssertionError, KeyError):
            different.append((method, run["bodies"].get(start)))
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
    assert min(shares) > 0.95
