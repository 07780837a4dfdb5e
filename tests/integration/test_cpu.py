"""`clrprobe cpu`: true shares, and whole stacks wherever the clock strikes."""

import os
import signal
from pathlib import Path

import pytest

from harness import CURRENT, MAJORS, on_runtimes
from harness.deployments import MUSL, musl_environment

OPTIMISED = {"COMPlus_TieredCompilation": 0}
FAST = ("-F", 4999)
SHORT = "Scenarios.ShortCalls."


def record(clrprobe, target, *options, **arguments):
    recording = clrprobe.attach("cpu", target, *FAST, "--format", "folded", *options)
    target.go(**arguments)
    return recording.stop().folded


def mentioning(stacks, text):
    return stacks.where(lambda stack: any(text in frame for frame in stack))


@on_runtimes(2, 8, 10, 11)
def test_split_is_true_and_sleepers_get_nothing(clrprobe, start, runtime):
    """With tiering as it comes, so that the loop passes through every tier and is replaced on the stack."""
    stacks = record(clrprobe, start("SplitTime", runtime), rounds=2000)
    assert stacks.total > 1500
    for method, share in (("Larger", 70), ("Smaller", 30)):
        part = stacks.through("Scenarios.SplitTime.Work", f"Scenarios.SplitTime.{method}", "Scenarios.SplitTime.Spin")
        assert part.percent_of(stacks) == pytest.approx(share, abs=3)
    assert "Scenarios.SplitTime.Doze" not in stacks.frames


@on_runtimes(MAJORS)
def test_no_caller_is_skipped_in_short_calls_stubs_and_native_code(clrprobe, start, runtime):
    target = start("ShortCalls", runtime, env=OPTIMISED)
    target.go()
    stacks = record(clrprobe, target, rounds=250)
    assert stacks.through("[incomplete]").percent_of(stacks) < 0.5

    path = ("Scenarios.Program.Main", SHORT + "Run", SHORT + "Outer", SHORT + "Middle")
    assert stacks.through(*path, SHORT + "Leaf").total == stacks.through(SHORT + "Leaf").total > 0
    assert stacks.through(*path).total == stacks.through(SHORT + "Middle").total
    stubs = mentioning(stacks, " stub]").through(SHORT + "Outer")
    assert mentioning(stacks, ".Area").where(lambda stack: SHORT + "Middle" not in stack).total == 0
    assert stubs.through(*path).percent_of(stacks) >= stubs.percent_of(stacks) - 5

    for caller, callee in (("ReadClock", "clock_gettime"), ("ReadZeros", "vfs_read")):
        below = mentioning(stacks, callee)
        assert below.total > 0 and below.through(SHORT + "Run", SHORT + caller).percent_of(below) > 95, below
    assert stacks.through(SHORT + "Run", SHORT + "CopyBytes").where(lambda stack: "libc.so" in stack[-1]
                                                                    or "mem" in stack[-1].lower()).total > 0


@on_runtimes(CURRENT)
def test_web_service_stacks_reach_their_root(clrprobe, start_shop, runtime):
    shop = start_shop(runtime)
    recording = clrprobe.attach("cpu", shop, "-F", 999, "--format", "json")
    requests = 0
    while requests < 3000:
        requests += shop.load()
    report = recording.stop().json
    quality = report["quality"]
    assert quality["samples"] > 300
    assert quality["incomplete_stacks"] + quality["cut_stacks"] <= 0.02 * quality["samples"]
    assert quality["unnamed_frames"] <= 0.001 * quality["frames"]
    assert {"application", "framework", "runtime", "native", "kernel"} <= {frame["kind"] for frame in report["frames"]}


def test_total_is_the_time_that_the_kernel_accounts(clrprobe, start):
    target = start("SplitTime", env=OPTIMISED)

    def seconds_used():
        fields = Path(f"/proc/{target.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    recording = clrprobe.attach("cpu", target, "-F", 999, "--format", "json")
    before = seconds_used()
    target.go(rounds=1500)
    used = seconds_used() - before
    assert recording.stop().json["total"]["value"] / 1e9 == pytest.approx(used, rel=0.3)


def test_stopped_process_gives_nothing_and_says_why(clrprobe, start):
    target = start("Idle")
    target.signal(signal.SIGSTOP)
    assert "no sample found process" in clrprobe.run("cpu", "-p", target.pid, "-d", 0.1, status=3).stderr


def test_hidden_kernel_names_are_one_frame_and_a_note(clrprobe, start):
    target = start("ShortCalls")
    hiding = ["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null /proc/kallsyms && exec "$@"', "sh"]
    recording = clrprobe.attach("cpu", target, *FAST, "--format", "json", under=hiding)
    target.go(rounds=50)
    report = recording.stop().json
    assert [frame["name"] for frame in report["frames"] if frame["kind"] == "kernel"] == ["[kernel]"]
    assert "CAP_SYSLOG" in report["notes"][0]


def test_musl_has_no_unwind_information_and_is_walked_all_the_same(clrprobe, start, tmp_path):
    target = start("Shares", launcher=[MUSL.executable], env=musl_environment(tmp_path))
    stacks = record(clrprobe, target, "--native", megabytes=1000)
    below_main = mentioning(stacks, "Scenarios.Program.Main")
    assert stacks.through("[incomplete]").percent_of(stacks) < 2, stacks.through("[incomplete]")
    assert below_main.where(lambda stack: stack[-1].startswith(("libc.so+", "memset"))).percent_of(stacks) > 2
    waits = clrprobe.run("offcpu", "-p", target.pid, "-d", 0.05, "--idle", "--format", "folded").folded
    assert "Scenarios.Program.Main" in waits.frames and "[incomplete]" not in waits.frames, waits
