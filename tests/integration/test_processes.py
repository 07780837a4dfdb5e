"""Several targets in one recording, and several kinds in one engine."""

import os
import signal

import pytest

from harness import LATEST, Folded, on_runtimes, since, wait_until
from harness.six_kinds import SixKinds

FOLDED = ("--format", "folded")


def attach_all(clrprobe, command, targets, *arguments):
    recording = clrprobe.start(command, *(word for target in targets for word in ("-p", target.pid)), *arguments)
    for _ in targets:
        recording.wait_until_attached()
    return recording


def of_process(stacks, target):
    return stacks.where(lambda stack: stack[0] == f"[process {target.pid} Scenarios]")


def test_each_stack_starts_with_its_process_whatever_the_runtime(clrprobe, start):
    targets = [start("Throws", runtime) for runtime in (since(3)[0], since(8)[0], LATEST, LATEST)]
    recording = attach_all(clrprobe, "exceptions", targets, *FOLDED)
    thrown = [target.go(count=index + 1)["thrown"] for index, target in enumerate(targets)]
    stacks = recording.stop().folded
    assert [of_process(stacks, target).total for target in targets] == thrown == [10, 20, 30, 40]
    assert stacks.total == 100


@pytest.mark.parametrize("command, scenario, arguments, frame", [
    (["alloc"], "Shares", {}, "Scenarios.Shares.MakeOrders"),
    (["cpu", "-F", 999], "Shares", {}, "Scenarios.Shares.Turn"),
    (["locks"], "Contention", {}, "Scenarios.Contention"),
    (["offcpu"], "Naps", {"threads": 2, "ms": 20}, "Scenarios.Naps"),
    (["calls", "CountedCalls.Often"], "CountedCalls", {}, "Scenarios.CountedCalls.Often"),
], ids=["alloc", "cpu", "locks", "offcpu", "calls"])
def test_every_kind_tells_its_processes_apart(clrprobe, start, command, scenario, arguments, frame):
    first, second, bystander = (start(scenario) for _ in range(3))
    for target in (first, second):
        target.go(**arguments)
    recording = attach_all(clrprobe, command[0], [first, second], *command[1:], *FOLDED)
    for target in (first, second, bystander):
        target.go(**arguments)
    stacks = recording.stop().folded
    for target in (first, second):
        assert any(name.startswith(frame) for name in of_process(stacks, target).frames), stacks
    assert of_process(stacks, first).total + of_process(stacks, second).total == stacks.total


def test_a_saved_recording_keeps_its_processes(clrprobe, start, tmp_path):
    targets = [start("Throws"), start("Throws")]
    recording = attach_all(clrprobe, "exceptions", targets, "-o", tmp_path / "both.pb.gz")
    targets[0].go(count=1)
    targets[1].go(count=2)
    recording.stop()
    rows = clrprobe.run("report", tmp_path / "both.pb.gz", "--by", "process", "--format", "json").json["processes"]
    assert [(row["pid"], row["name"], row["value"]) for row in rows] == [(targets[1].pid, "Scenarios", 20),
                                                                         (targets[0].pid, "Scenarios", 10)]
    stacks = clrprobe.run("report", tmp_path / "both.pb.gz", "--processes", *FOLDED).folded
    assert all(sum(frame.startswith("[process") for frame in stack) == 1 for stack in stacks.stacks)
    assert "cannot be matched" in clrprobe.run("diff", *[tmp_path / "both.pb.gz"] * 2, "--processes", status=2).stderr


def test_one_process_has_a_root_only_if_asked(clrprobe, start):
    target = start("Throws")
    twice = clrprobe.attach("exceptions", target, "-p", target.pid, *FOLDED)
    asked = clrprobe.attach("exceptions", target, "--processes", *FOLDED)
    target.go(count=1)
    stacks = twice.stop().folded
    assert (stacks.total, of_process(stacks, target).total) == (10, 0)
    assert of_process(asked.stop().folded, target).total == 10


def test_the_others_go_on_when_one_exits(clrprobe, start):
    first, second = start("Throws"), start("Throws")
    recording = attach_all(clrprobe, "exceptions", [first, second], *FOLDED)
    first.go(count=1)
    first.exit()
    recording.expect(recording.stderr, f"process {first.pid} has exited")
    second.go(count=2)
    second.exit()
    stacks = recording.wait().folded
    assert (of_process(stacks, first).total, of_process(stacks, second).total) == (10, 20)


def test_a_process_that_cannot_be_recorded_costs_only_the_status(clrprobe, start):
    target = start("Throws")
    recording = clrprobe.attach("exceptions", target, "-p", os.getpid(), "--format", "json")
    target.go(count=1)
    wait_until(lambda: f"leaving out process {os.getpid()}" in recording.stderr.so_far(), "the refusal")
    report = recording.stop(status=1).json
    assert report["total"]["value"] == 10
    assert any(note.startswith(f"leaving out process {os.getpid()}") for note in report["notes"])


def test_a_process_that_is_slow_to_start_keeps_no_other_waiting(clrprobe, start):
    ready = start("Throws")
    slow = start("Throws", wait=False)
    wait_until(lambda: "libhostfxr" in open(f"/proc/{slow.pid}/maps").read(), "the host")
    slow.signal(signal.SIGSTOP)
    recording = clrprobe.start("exceptions", "-p", slow.pid, "-p", ready.pid, *FOLDED)
    recording.expect(recording.stderr, f"recording process {ready.pid}")
    ready.go(count=1)
    slow.signal(signal.SIGCONT)
    wait_until(lambda: f"recording process {slow.pid}" in recording.stderr.so_far(), "the slow one")
    slow.wait_until_ready()
    slow.go(count=2)
    stacks = recording.stop().folded
    assert (of_process(stacks, ready).total, of_process(stacks, slow).total) == (10, 20)


@pytest.mark.parametrize("command", [["gc"], ["annotate"], ["trace", "GCStart"]], ids=lambda words: words[0])
def test_commands_without_a_profile_take_one_process(clrprobe, command):
    assert "takes one process" in clrprobe.run(*command, "-p", 1, "-p", 2, status=2).stderr


def test_an_interval_that_cannot_be_written_is_reported_and_the_next_is_tried(clrprobe, start, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    target = start("Throws")
    recording = clrprobe.attach("exceptions", target, "-i", 0.1, "-o", folder / "%s.folded")
    folder.rename(tmp_path / "away")
    recording.expect(recording.stderr, "the recording goes on")
    folder.mkdir()
    recording.expect(recording.stderr, "wrote")
    target.go(count=3)
    recording.stop(status=1)
    assert sum(Folded.parse(path.read_text()).total for path in folder.iterdir()) == 30


def test_a_reader_that_has_gone_ends_the_intervals(clrprobe, start):
    target = start("Idle")
    result = clrprobe.run("offcpu", "-p", target.pid, "-i", 0.1, status=1,
                          under=["bash", "-c", 'set -o pipefail; "$@" | head -c 1 >/dev/null', "bash"])
    assert "Broken pipe" in result.stderr


def test_a_note_belongs_to_its_interval(clrprobe, start):
    target = start("StuckLock", kind="monitor")
    target.go(hold=1)
    recording = clrprobe.attach("locks", target, "-i", 0.1, "--format", "text")
    recording.expect(recording.stdout, "began before the recording")
    target.go(hold=0)
    for _ in range(3):
        recording.expect(recording.stdout, "Recorded")
    assert recording.stop().stdout.count("began before the recording") == 1


def test_names_stay_right_when_the_table_begins_afresh(clrprobe, start, tmp_path):
    target = start("ThreadChurn")
    recording = clrprobe.attach("exceptions", target, "-i", 0.1, "-o", tmp_path / "%s.folded", "--threads")
    truth = target.go(threads=3000, named=1)
    recording.stop()
    stacks = Folded.parse("".join(path.read_text() for path in tmp_path.iterdir()))
    assert stacks.ending("Scenarios.ThreadChurn.Throw", "System.InvalidOperationException").total == truth["thrown"]
    assert len({stack[0] for stack in stacks.stacks}) == 3000


def test_many_processes_do_not_use_up_the_allowance_for_analysing_their_runtime(start, cleanup):
    engine = cleanup.enter_context(SixKinds())
    throwers = [start("Throws") for _ in range(24)]
    for target in throwers:
        engine.add(target.pid)
    thrown = throwers[-1].go(count=3)["thrown"]
    assert engine.take()[f"exceptions.{throwers[-1].pid}"] == thrown


def test_six_kinds_share_one_engine_while_processes_come_and_go(start, cleanup):
    engine = cleanup.enter_context(SixKinds())
    for _ in range(2):
        thrower, allocator, waiter = start("Throws"), start("Shares"), start("Contention")
        for target in (thrower, allocator, waiter):
            engine.add(target.pid)
        thrown, allocated = thrower.go(count=3)["thrown"], allocator.go(megabytes=1000)["allocated_bytes"]
        waiter.go()
        totals = engine.take()
        assert totals[f"exceptions.{thrower.pid}"] == thrown and totals[f"exceptions.{allocator.pid}"] == 0
        assert totals[f"alloc.{allocator.pid}"] == pytest.approx(allocated, rel=0.02)
        assert totals[f"locks.{waiter.pid}"] > 0 == totals[f"locks.{allocator.pid}"]
        assert min(totals[f"cpu.{allocator.pid}"], totals[f"offcpu.{waiter.pid}"], totals["pauses"]) > 0
        assert totals["lost"] == 0
        for target in (thrower, allocator, waiter):
            assert target.exit() == 0


@on_runtimes(8, 11)
def test_a_dynamic_method_is_learnt_once(clrprobe, start, runtime):
    """Each stack that BPF cannot walk by its rules is sent as pages, and here they would overflow the ring."""
    target = start("DynamicThrower", runtime, env={"DOTNET_TieredCompilation": 0})
    recording = clrprobe.attach("exceptions", target, "-i", 0.1, *FOLDED)
    target.go(count=3, pause_ms=150)
    with recording.suspended():
        target.go(count=20_000, pause_ms=0)
    assert recording.stop().folded.through("Generated").total == 20_003
