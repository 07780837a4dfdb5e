import os
import re
import signal
from pathlib import Path

import pytest

from harness import CURRENT, MAJORS, Child, need, need_program, on_runtimes
from harness.bcc import bcc_environment

TICKS = "EventXplatEnabledGCAllocationTick*"
SHARES = {"MakeOrders": 60, "MakeBuffers": 30, "MakePairs": 10}
RESERVE = "Scenarios.NativeMemory.Reserve"


def assert_ticks_show_the_allocating_methods(clrprobe, target, pattern):
    recording = clrprobe.attach("stackcount", target, "-f", pattern)
    truth = target.go(megabytes=200)
    stacks = recording.stop().folded
    # A tick is at least 100 KB, and at most one allocation context more.
    assert 102_400 <= truth["allocated_bytes"] / stacks.total < 112_000, stacks
    for method, share in SHARES.items():
        assert stacks.through(f"Scenarios.Shares.{method}").percent_of(stacks) == pytest.approx(share, abs=4), stacks
    assert all("GCAllocationTick_V" in stack[-1] for stack in stacks.stacks)


@on_runtimes(MAJORS)
def test_the_well_known_recipe_prints_the_allocating_stacks(clrprobe, start, runtime):
    assert_ticks_show_the_allocating_methods(clrprobe, start("Shares", runtime), f"{runtime.coreclr}:{TICKS}")


@on_runtimes(2, 3, 10, 11)
def test_with_enable_event_log_each_tick_still_counts_once(clrprobe, start, runtime):
    target = start("Shares", runtime, env={"COMPlus_EnableEventLog": 1})
    assert_ticks_show_the_allocating_methods(clrprobe, target, f"p:{runtime.coreclr}:*Xplat*GCAllocationTick*")


def test_coreclr_means_the_runtime_inside_a_single_file_app(clrprobe, start_single_file):
    assert_ticks_show_the_allocating_methods(clrprobe, start_single_file("Shares"), f"libcoreclr.so:{TICKS}")


def test_a_usdt_name_means_the_event_even_without_usdt_notes(clrprobe, start):
    target = start("Throws", CURRENT[0])
    recording = clrprobe.attach("stackcount", target, "-f", "u:coreclr:ExceptionThrown_V1")
    assert target.go(count=3)["thrown"] == recording.stop().folded.total


def test_a_usdt_probe_of_another_library_is_counted(clrprobe, start, runtime=MAJORS[2]):
    # This runtime throws managed exceptions with the C++ library, which has a probe for that.
    target = start("Throws", runtime)
    recording = clrprobe.attach("stackcount", target, "-f", "u:stdc++:throw")
    target.go(count=3)
    assert recording.stop().folded.through("Scenarios.Throws.Level10").total >= 3


def test_malloc_is_tied_to_its_managed_caller(clrprobe, start):
    target = start("NativeMemory")
    recording = clrprobe.attach("stackcount", target, "-f", "c:malloc")
    target.go(count=500)
    stacks = recording.stop().folded.through(RESERVE)
    assert stacks.where(lambda stack: RESERVE in stack[-3:]).total == 500, stacks
    assert {stack[0] for stack in stacks.stacks} == {"dotnet"}


def test_intervals_timestamps_offsets_addresses_and_the_delimiter(clrprobe, start):
    target = start("NativeMemory")
    recording = clrprobe.attach("stackcount", target, "-Tsvd", "-i", 0.1, "-r", "c:mall.c$")
    target.go(count=111)
    recording.expect(recording.stdout, RESERVE)
    target.go(count=222)
    text = recording.stop().stdout
    assert text.startswith('Tracing 1 functions for "c:mall.c$"... Hit Ctrl-C to end.\n\n')
    assert re.search(r"\n\n\d\d:\d\d:\d\d\n", text) and text.endswith("Detaching...\n")
    address = "  [0-9a-f]{12}     "
    ours = rf"    --\n{address}\w*malloc\+0x0\n(?:  \w.*\n)?{address}{RESERVE}\+0x\w+\n(?:  \S.*\n)+"
    assert sum(map(int, re.findall(ours + r"    (\d+)\n\n", text))) == 333, text


def test_the_cpu_filter_leaves_out_other_processors(clrprobe, start):
    need(len(os.sched_getaffinity(0)) > 1, "two processors")
    used, unused = sorted(os.sched_getaffinity(0))[:2]
    target = start("EventStorm", under=["taskset", "--cpu-list", used])
    pattern = "coreclr:FireEtXplatDecreaseMemoryPressure"
    recordings = [clrprobe.attach("stackcount", target, "-f", "-c", cpu, pattern) for cpu in (used, unused)]
    target.go(count=50)
    assert recordings[0].stop().folded.total == 50
    assert not recordings[1].stop(status=3).stdout


def test_without_a_pid_every_dotnet_process_is_counted(clrprobe, start):
    # In a PID namespace, so that these two are all there are.
    first = start("EventStorm", under=["unshare", "--pid", "--fork", "--mount-proc"])
    init = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().strip()
    inside = ["nsenter", "--target", init, "--pid", "--mount"]
    second = start("EventStorm", MAJORS[0], under=inside)
    recording = clrprobe.start("stackcount", "-P", "coreclr:FireEtXplatDecreaseMemoryPressure", under=inside)
    recording.expect(recording.stdout, "Tracing 1 functions")
    first.go(count=5)
    second.go(count=7)
    os.killpg(recording.pid, signal.SIGINT)
    counts = re.findall(r"    dotnet \[(\d+)\]\n    (\d+)\n", recording.wait(status=None).stdout)
    assert counts == [("1", "5"), (str(second.ready["pid"]), "7")]


@pytest.mark.parametrize("pattern, status, words", [
    (f"{MAJORS[0].version}/libcoreclr.so:{TICKS}", 1, "which has mapped /"),
    ("coreclr:EventXplatEnabledGCAlocationTick*", 1, "did you mean EventXplatEnabledGCAllocationTick_V4"),
    ("c:maloc", 1, "did you mean malloc"),
    ("nosuchlibrary:f", 1, "has not mapped a library called nosuchlibrary"),
    ("c:strlen", 1, "strlen cannot be probed"),
    ("coreclr:FireEtXplatMethodLoadVerbose*", 3, "add --enable-events"),
    ("coreclr:FireEtXplatGCAllocationTick_V1", 3, "has no such call"),
    ("t:sched:sched_fork", 2, "does not count kernel probes"),
])
def test_what_cannot_be_counted_gets_its_reason(clrprobe, start, pattern, status, words):
    result = clrprobe.run("stackcount", "-p", start("Idle").pid, "-f", pattern, status=status)
    assert words in result.stderr and not result.stdout


def test_code_that_the_runtime_copies_is_never_probed(clrprobe, start):
    result = clrprobe.run("stackcount", "-p", start("Idle", MAJORS[1]).pid, "coreclr:JIT_WriteBarrier*", status=1)
    assert "the runtime copies its code" in result.stderr


def test_layout_and_counts_equal_bccs(clrprobe, start, cleanup):
    runtime = MAJORS[1]
    pattern = f"{runtime.coreclr}:FireEtXplatDecreaseMemoryPressure"
    # One after the other: while BCC 0.26 has a probe there, the kernel refuses ours.
    target = start("EventShares", runtime, env={"COMPlus_EnableEventLog": 1})
    recording = clrprobe.attach("stackcount", target, "-d", pattern)
    target.go()
    ours = recording.stop().stdout

    target = start("EventShares", runtime, env={"COMPlus_EnableEventLog": 1, "COMPlus_PerfMapEnabled": 1})
    for name in (f"perf-{target.pid}.map", f"perfinfo-{target.pid}.map"):
        cleanup.callback(Path("/tmp", name).unlink, missing_ok=True)
    # A shell's background job would pass on an ignored SIGINT.
    command = ["env", "--default-signal=INT", need_program("stackcount-bpfcc"), "-p", target.pid, "-d", pattern]
    bcc = cleanup.enter_context(Child(command, env=bcc_environment()))
    bcc.expect(bcc.stdout, "Tracing")
    target.go()
    bcc.signal(signal.SIGINT)
    theirs = bcc.stdout.whole().decode()

    def layout(text):
        """Without the frames above the leaf, which BCC names otherwise, and with like stacks as one."""
        stack = r"    --\n  FireEtXplatDecreaseMemoryPressure\n(?:  \S.*\n)+    \d+\n\n"
        return re.sub(f"(?:{stack})+", "STACKS\n", text)

    def counts(text):
        found = [(stack, int(count)) for stack, count in re.findall(r"((?:  \S.*\n)+)    (\d+)\n", text)]
        assert [count for _, count in found] == sorted(count for _, count in found)
        return [sum(count for stack, count in found if method in stack) for method in ("", "Often", "Seldom", "Once")]

    assert layout(ours) == layout(theirs) and "STACKS" in layout(ours)
    assert counts(ours) == counts(theirs) == [91, 60, 30, 1]
