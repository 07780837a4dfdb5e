"""`clrprobe calls`: exact counts, and plain words where there can be none."""

import re
import signal

import pytest

from harness import MAJORS, on_runtimes

OPTIMISED = {"COMPlus_TieredCompilation": 0}
CLASS = "Scenarios.CountedCalls."
MISSED = "calls may have been missed"
FOLDED = ("--format", "folded", "--max-overhead", "off")


@on_runtimes(MAJORS)
def test_counts_are_exact_by_caller_and_on_new_threads(clrprobe, start, runtime):
    target = start("CountedCalls", runtime, env=OPTIMISED)
    target.go(method="Precompiled")
    methods = ("CountedCalls.Counted", "Emitted", "Environment.GetCommandLineArgs")
    recording = clrprobe.attach("calls", target, *methods, *FOLDED)
    target.go(method="Counted", count=2000)
    target.go(method="Emitted", count=77)
    target.go(method="Precompiled", count=55)
    result = recording.stop()
    stacks = result.folded
    assert stacks.ending(CLASS + "CallCounted", CLASS + "Often", CLASS + "Counted").total == 1500
    assert stacks.ending(CLASS + "CallCounted", CLASS + "Seldom", CLASS + "Counted").total == 500
    assert stacks.through("Scenarios.Program.Main").ending(CLASS + "Counted").total == 1000
    assert stacks.ending(CLASS + "Run", "Emitted").total == 77
    assert stacks.ending(CLASS + "Run", "System.Environment.GetCommandLineArgs").total == 55
    assert stacks.total == 2132 and "missed" not in result.stderr


@on_runtimes(3, 8, 10, 11)
def test_method_is_followed_to_its_last_tier(clrprobe, start, runtime):
    target = start("CountedCalls", runtime)
    recording = clrprobe.attach("calls", target, "Often", *FOLDED)
    with target.repeating(count=80, pause=5) as before:
        while not re.search(r"Often \((tier 1, )?\d+ bytes", recording.expect(recording.stderr, MISSED)):
            pass
    target.go(method="Counted", count=8000, pause=0)
    assert 6000 < recording.stop().folded.total <= 6000 + before["calls"] * 3 // 4


def test_replacement_on_the_stack_is_not_a_call(clrprobe, start):
    target = start("CountedCalls")
    target.go(method="Looping", count=1)
    recording = clrprobe.attach("calls", target, "Looping", *FOLDED)
    target.go(method="Looping", count=10)
    assert recording.stop().folded.total == 10


def test_method_without_code_is_waited_for(clrprobe, start):
    target = start("CountedCalls", env=OPTIMISED)
    refusal = clrprobe.run("calls", "-p", target.pid, "-d", 0.05, "CountedCalls.Late", status=3).stderr
    assert "nothing was recorded: CountedCalls.Late has no code yet" in refusal

    recording = clrprobe.attach("calls", target, "CountedCalls.Late", *FOLDED)
    assert "has no code yet" in recording.stderr.so_far()
    target.go(method="Late", count=1)
    recording.expect(recording.stderr, MISSED)
    target.go(method="Late", count=100)
    assert recording.stop().folded.total in (100, 101)


@pytest.mark.parametrize("methods, status, words", [
    (["Twin"], 2, ["Twin is ambiguous", CLASS + "Twin (", CLASS + "Other.Twin ("]),
    (["Counted", "Often", "Seldom", "Overload"], 1, ["four hardware breakpoints are used up: 5 methods"]),
    (["CountedCalls.*"], 1, ["four hardware breakpoints are used up"]),
    (["Overload(int)"], 2, ["without parameters"]),
    (["0x10"], 2, ["no managed method has code at 0x10"]),
    (["Other.Twin"], 3, ["no call arrived at " + CLASS + "Other.Twin"]),
])
def test_refusal(clrprobe, start, methods, status, words):
    stderr = clrprobe.run("calls", "-p", start("CountedCalls").pid, "-d", 0.05, *methods, status=status).stderr
    assert all(text in stderr for text in words), stderr


def test_overloads_count_together_or_by_address(clrprobe, start):
    target = start("CountedCalls", env=OPTIMISED)
    listed = clrprobe.run("calls", "-p", target.pid, "-d", 0.05, "CountedCalls.Overload", status=3).stderr
    _, longer = max((int(size), address) for size, address in re.findall(r"(\d+) bytes at (0x\w+)", listed))
    both, one = (clrprobe.attach("calls", target, method, *FOLDED) for method in ("CountedCalls.Overload", longer))
    target.go(method="Overload", count=10)
    assert one.stop().folded.total == 20
    result = both.stop()
    assert result.folded.total == 30 and "count as one" in result.stderr


def test_breakpoints_of_another_program_are_told_of_and_go_with_it(clrprobe, start):
    target = start("CountedCalls", env=OPTIMISED)
    holder = clrprobe.attach("calls", target, "Counted", "Often", "Seldom")
    arguments = ("calls", "-p", target.pid, "-d", 0.05, "CountedCalls.Overload")
    assert "used up, 3 of them by other programs" in clrprobe.run(*arguments, status=1).stderr
    holder.stop(status=-signal.SIGKILL, by=signal.SIGKILL)
    recording = clrprobe.attach("calls", target, "Counted", "Often", "Seldom", "CallCounted", *FOLDED)
    assert "used up by other programs" in clrprobe.run(*arguments, status=1).stderr
    target.go(count=8)
    assert recording.stop().folded.total == 8 + 8 + 2


def test_too_hot_a_method_ends_the_count(clrprobe, start):
    target = start("CountedCalls", env=OPTIMISED)
    recording = clrprobe.attach("calls", target, "Counted", "--format", "json")
    with target.repeating(count=1_000_000) as truth:
        result = recording.wait(status=1)
    assert "too hot" in result.stderr and "too hot" in result.json["notes"][0]
    assert 0 < result.json["total"]["value"] < truth["calls"]


def test_target_in_another_pid_namespace_beside_a_twin(clrprobe, start):
    """Without address randomisation the twin has its code at the same addresses, and must not be counted."""
    under = ["setarch", "-R", "unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    env = OPTIMISED | {"DOTNET_EnableDiagnostics": 0}
    target, twin = (start("CountedCalls", env=env, under=under) for _ in range(2))
    target.follow_child()
    recording = clrprobe.attach("calls", target, "Counted", *FOLDED)
    twin.go(count=800)
    target.go(count=80)
    assert recording.stop().folded.total == 80
