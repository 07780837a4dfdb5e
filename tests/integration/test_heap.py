"""`clrprobe heap`, on a program whose roots each hold a known number of bytes."""

import fcntl
import os
import re
import secrets
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import LATEST, Child, apps, clean_environment, clrmd, need, on_runtimes, since, wait_until
from harness.deployments import MUSL, musl_environment
from harness.shares import OPTIMISED

BYTES = "System.Byte[]"
BLOB = "Scenarios.Profile.Blob"
ENTRIES = "System.Collections.Generic.Dictionary<System.Int32, Scenarios.Profile>._entries"
# The first frame, the last ones, and the bytes between them.
PLANTED = [
    ("static Scenarios.Planted.Items", (ENTRIES, BLOB, BYTES), 10_000_000),
    ("static Scenarios.Planted.Chain", ("Scenarios.Link.Load", BYTES), 2_000_000),
    ("static Scenarios.Planted.Changed", ("[event handlers]", "Scenarios.Subscriber.state", BYTES), 600_000),
    ("static Scenarios.Planted.Slots", (BLOB, BYTES), 500_000),
    ("static Scenarios.Planted.Churned", (BLOB, BYTES), 10_000_000),
    ("static Scenarios.PerType<System.String>.Buffer", (BYTES,), 400_000),
    ("thread static Scenarios.Planted.Scratch", (BYTES,), 300_000),
    ("[strong handle]", ("[strong handle]", "System.Int16[]"), 500_000),
    ("[pinned handle]", ("[pinned handle]", "System.Int64[]"), 200_000),
    ("[stack of holder]", ("System.Double[]",), 800_000),
    ("[several roots]", ("System.Collections.Generic.List<System.Byte[]>._items", BYTES), 700_000),
]


def held(stacks, root, *last):
    return stacks.where(lambda stack: stack[0] == root).ending(*last).total


def assert_planted(stacks):
    assert {root: held(stacks, root, *last) for root, last, _ in PLANTED} == {root: size for root, _, size in PLANTED}


def snapshot(clrprobe, target, *options, **keywords):
    return clrprobe.run("heap", "-p", target.pid, *options, **keywords)


def is_stopped(target):
    return "(stopped)" in Path(f"/proc/{target.pid}/status").read_text()


@on_runtimes(since(6))
def test_each_kind_of_root_is_named(clrprobe, start, runtime, gc):
    target = start("PlantedHeap", runtime, gc=gc, finalizers=1, env={"DOTNET_EnableDiagnostics": 0})
    stacks = snapshot(clrprobe, target, "--format", "folded").folded
    assert_planted(stacks)
    assert held(stacks, "[finalizer queue]", "Scenarios.Finalized.Load", BYTES) in (990_000, 1_000_000)
    assert stacks.ending("Scenarios.Link (as a key of a weak table)", BYTES).total == 600_000
    assert max(map(len, stacks.where(lambda stack: stack[0].endswith("Chain")).stacks)) == 3


def wait_for_sleep(target):
    threads = Path(f"/proc/{target.pid}/task")
    wait_until(lambda: all("(sleeping)" in each.read_text() for each in threads.glob("*/status")), "all to sleep")


STACK_HOLDERS = {"many": 12, "interior": 1, "loop": 2, "struct": 3, "stackalloc": 1, "framework": 2, "catch": 1,
                 "monitor": 2, "forgetful": 1}


@on_runtimes(since(6))
@pytest.mark.parametrize("env", [{}, OPTIMISED], ids=["default", "optimised"])
def test_blocked_threads_hold_what_the_collector_would_keep(clrprobe, start, runtime, env):
    target = start("StackHolders", runtime, env=env)
    wait_for_sleep(target)
    stacks = snapshot(clrprobe, target, "--format", "folded").folded
    arrays = {name: held(stacks, f"[stack of {name}]", "System.Double[]") / 8000 for name in STACK_HOLDERS}
    assert arrays == STACK_HOLDERS
    assert held(stacks, "[stack of forgetful]", "System.Single[]") == 0


@on_runtimes(since(6))
def test_a_pool_thread_that_waits_for_work_holds_nothing(clrprobe, start, runtime):
    target = start("PoolThreads", runtime)
    wait_for_sleep(target)
    stacks = snapshot(clrprobe, target, "--format", "folded").folded.where(lambda stack: "[stack of" in str(stack))
    assert stacks.ending("System.Double[]").total == 800_000 and "System.Single[]" not in stacks.frames, stacks
    figures = snapshot(clrprobe, target, "--format", "json").json["figures"]
    assert figures["held_by_stacks_bytes"] == stacks.total


@pytest.mark.parametrize("build, step", [("release", ".StateMachine"),
                                         ("runtime-async", "(a local of an awaiting method)")])
def test_the_locals_of_awaiting_methods_are_held(clrprobe, start, build, step):
    target = start("Suspended", launcher=[LATEST.dotnet, apps.awaits_dll(build)])
    stacks = snapshot(clrprobe, target, "--format", "folded").folded.ending("System.Double[]")
    assert stacks.where(lambda stack: "Suspended.never" in stack[0] and step in stack[-2]).total == 800_000, stacks
    assert snapshot(clrprobe, target, "--format", "json").json["figures"]["unreadable_bytes"] == 0


@on_runtimes(since(6))
def test_types_equal_clrmds(clrprobe, start, runtime, gc):
    target = start("PlantedHeap", runtime, gc=gc)
    # It has just collected. ClrMD's own tracing misses the handles of a heap that DATAS has retired.
    left_by_collector = sum(row["bytes"] for row in clrmd.census(target.pid)["types"])
    target.go(garbage=2)
    reference = clrmd.census(target.pid)
    ours = snapshot(clrprobe, target, "--no-paths", "--format", "json").json["types"]
    # The two spell generic and nested types differently.
    assert Counter((row["count"], row["value"]) for row in ours) == Counter(
        (row["count"], row["bytes"]) for row in reference["types"])
    assert {(row["name"], row["count"], row["value"]) for row in ours} >= {
        (row["name"], row["count"], row["bytes"]) for row in reference["types"] if re.fullmatch(r"[\w.]+", row["name"])}
    traced = snapshot(clrprobe, target, "--format", "json").json
    assert traced["total"]["value"] + traced["figures"]["garbage_bytes"] == sum(row["value"] for row in ours)
    assert traced["total"]["value"] == pytest.approx(left_by_collector, rel=0.02)
    assert traced["figures"]["changed_references"] == traced["figures"]["unreadable_bytes"] == 0


@on_runtimes(since(6))
def test_under_load(clrprobe, start, runtime, gc):
    """Churned is replaced whole about once a second."""
    target = start("PlantedHeap", runtime, gc=gc)
    with target.repeating(garbage=50):
        stacks = snapshot(clrprobe, target, "--format", "folded").folded
    assert {root: held(stacks, root, *last) for root, last, _ in PLANTED} == pytest.approx(
        {root: size for root, _, size in PLANTED}, rel=0.01)


@on_runtimes(11)
def test_a_root_that_is_replaced_all_the_time(clrprobe, start_shop, runtime, gc):
    """Each new session gives the event a new delegate, through which alone the others are reached."""
    shop = start_shop(runtime, gc=gc)
    shop.load(1, leaks=True)
    event = ("static Shop.PriceFeed.Changed", "Shop.CartSession.state", BYTES)
    before = held(snapshot(clrprobe, shop, "--format", "folded").folded, *event)
    with ThreadPoolExecutor() as pool:
        load = pool.submit(shop.load, 3, leaks=True)
        while not load.done():
            assert held(snapshot(clrprobe, shop, "--format", "folded").folded, *event) >= before > 0


@on_runtimes(6, 8, 11)
def test_a_pause_is_announced_and_exact(clrprobe, start, runtime, gc):
    target = start("PlantedHeap", runtime, gc=gc)
    with target.repeating(garbage=50):
        result = snapshot(clrprobe, target, "--pause", "--format", "folded")
    assert re.search(rf"stopping process {target.pid} for about \d+ ms", result.stderr)
    assert_planted(result.folded)


@on_runtimes(6, 8, 11)
def test_a_thread_that_starts_just_before_a_pause_has_its_roots(clrprobe, start, runtime, gc, tmp_path):
    target = start("PlantedHeap", runtime, gc=gc)
    # A full pipe holds clrprobe at its announcement, when all else is prepared.
    os.mkfifo(tmp_path / "stderr")
    with open(tmp_path / "stderr", "r+b", buffering=0) as pipe:
        filling = pipe.write(bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        pauser = clrprobe.start("heap", "-p", target.pid, "--pause", "--format", "folded",
                                under=["sh", "-c", 'exec "$@" 2>"$0"', tmp_path / "stderr"])
        wait_until(lambda: "pipe_write" in Path(f"/proc/{pauser.pid}/wchan").read_text(), "the announcement")
        target.go(latecomer=1)
        pipe.read(filling)
        assert b"stopping process" in pipe.readline()
        stacks = pauser.wait().folded
    assert held(stacks, "thread static Scenarios.Planted.Scratch", BYTES) == 300_000 + 100_000
    assert held(stacks, "[stack of latecomer]", "System.Double[]") == 800_000


def test_the_target_goes_on_when_clrprobe_is_killed_during_a_pause(clrprobe, start):
    target = start("ManyObjects", count=5_000_000)
    pauser = clrprobe.start("heap", "-p", target.pid, "--pause")
    wait_until(lambda: is_stopped(target), "the pause")
    pauser.stop(status=-signal.SIGKILL, by=signal.SIGKILL)
    assert target.go()


def test_a_stopped_target_stays_stopped(clrprobe, start):
    target = start("PlantedHeap")
    target.signal(signal.SIGSTOP)
    wait_until(lambda: is_stopped(target), "the target to stop")
    assert_planted(snapshot(clrprobe, target, "--pause", "--format", "folded").folded)
    assert is_stopped(target)


def test_the_report(clrprobe, start):
    target = start("PlantedHeap")
    target.go(garbage=2)
    text = snapshot(clrprobe, target).stdout
    assert "static Scenarios.Planted.Items → Dictionary<…>._entries → Profile.Blob → System.Byte[]" in text
    assert "static Scenarios.Planted.Changed (event, 1,200 handlers) → Subscriber.state" in text
    assert re.search(r"Garbage +2\.\d+ MB", text) and "0 changed while they were read" in text


def test_resident_memory_adds_up(clrprobe, start, gc):
    target = start("ManyObjects", gc=gc, count=1_000_000)
    figures = snapshot(clrprobe, target, "--no-paths", "--format", "json").json["figures"]
    resident = 1024 * int(re.search(r"Rss: +(\d+)", Path(f"/proc/{target.pid}/smaps_rollup").read_text())[1])
    parts = {name: figures[f"resident_{name}_bytes"] for name in ("gc_heap", "code", "stack", "native")}
    assert sum(parts.values()) == pytest.approx(resident, rel=0.01)
    assert parts["gc_heap"] > 96e6 > 4 * parts["native"] > 0 and parts["code"] > parts["stack"] > 0


def test_diff_says_what_grew_and_who_holds_it(clrprobe, start, tmp_path):
    target = start("PlantedHeap")
    before, after = tmp_path / "before.pb.gz", tmp_path / "after.pb.gz"
    snapshot(clrprobe, target, "-o", before)
    target.go(grow=3000, garbage=10)
    direct = snapshot(clrprobe, target, "-o", after, "-o", "-").stdout
    assert clrprobe.run("report", after).stdout == direct
    growth = clrprobe.run("diff", before, after).stdout.split("What holds the growth\n")[1].splitlines()[1]
    assert re.match(r" *\+3\.0\d MB +6,000 +static Scenarios.Planted.Items → .* → Profile.Blob", growth)


def test_no_output_holds_the_contents_of_an_object(clrprobe, start, tmp_path):
    target = start("PlantedHeap")
    secret = secrets.token_hex(8)
    target.go(secret=secret)
    outputs = [tmp_path / f"heap.{ending}" for ending in ("txt", "html", "json", "folded", "svg", "speedscope.json")]
    snapshot(clrprobe, target, *(f"--output={path}" for path in outputs))
    for path in outputs:
        assert "Planted.Items" in path.read_text() and secret not in path.read_text()


def test_single_file(clrprobe, start_single_file):
    assert_planted(snapshot(clrprobe, start_single_file("PlantedHeap"), "--format", "folded").folded)


@on_runtimes(8, 11)
@pytest.mark.parametrize("env", [{"DOTNET_GCName": "libclrgc.so"}, {"DOTNET_EnableWriteXorExecute": 0},
                                 {"DOTNET_GCHeapHardLimit": "0x10000000"}], ids=lambda env: next(iter(env)))
def test_other_settings(clrprobe, start, runtime, env):
    assert_planted(snapshot(clrprobe, start("PlantedHeap", runtime, env=env), "--format", "folded").folded)


@on_runtimes(6)
def test_a_new_segment_that_has_only_young_objects(clrprobe, start, runtime):
    target = start("NewSegment", runtime)
    truth = target.go()
    stacks = snapshot(clrprobe, target, "--format", "folded").folded
    assert held(stacks, "static Scenarios.NewSegment.kept", BYTES) == truth["bytes"]


def test_musl(clrprobe, start, tmp_path):
    target = start("Shares", launcher=[MUSL.executable], env=musl_environment(tmp_path))
    assert "static System.AppContext.s_dataStore" in snapshot(clrprobe, target, "--format", "folded").folded.frames


@pytest.fixture
def small_cgroup(cleanup):
    """A command prefix that runs a program with 100 MB."""
    roots = {Path("/sys/fs/cgroup/memory"): "memory.limit_in_bytes", Path("/sys/fs/cgroup"): "memory.max"}
    root = next(each for each in roots if each.is_dir())
    group = root / f"clrprobe-test-{secrets.token_hex(4)}"
    group.mkdir()
    cleanup.callback(group.rmdir)
    need((group / roots[root]).exists(), "the memory controller of cgroups")
    (group / roots[root]).write_text("100000000")
    return ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]


def test_without_memory_for_paths_it_gives_the_types_and_says_why(small_cgroup, clrprobe, start):
    report = snapshot(clrprobe, start("ManyObjects", count=3_000_000), "--format", "json", under=small_cgroup).json
    assert re.search(r"garbage included.*needs about \d+ MB.*cgroup has \d+ MB", report["notes"][0])
    assert report["types"][0]["count"] == 3_000_000 and report["holders"] == []


def test_memory_for_each_object(clrprobe, start):
    def peak_bytes(count):
        result = snapshot(clrprobe, start("ManyObjects", count=count), under=["/usr/bin/time", "--format", "%M"])
        return 1024 * int(result.stderr.split()[-1])

    assert peak_bytes(3_000_000) - peak_bytes(1000) <= 48 * 3_000_000


@on_runtimes(2, 3, 5)
@pytest.mark.parametrize("command", ["heap", "leaks"])
def test_an_old_runtime_is_refused(clrprobe, start, runtime, command):
    assert ".NET 6 is the first" in clrprobe.run(command, "-p", start("Idle", runtime).pid, status=1).stderr


@pytest.mark.parametrize("command, withheld", [("heap", "gc-state"), ("leaks", "gc-state"), ("leaks", "weak-scan")])
def test_an_unrecognised_gc_is_refused(clrprobe, start, command, withheld):
    env = clean_environment({"CLRPROBE_WITHHOLD": withheld})
    assert "unrecognised build" in clrprobe.run(command, "-p", start("Idle").pid, status=1, env=env).stderr


def test_a_process_that_is_not_dotnet(clrprobe, cleanup):
    assert "not a .NET process" in snapshot(clrprobe, cleanup.enter_context(Child(["cat"])), status=1).stderr
