import json
import time

import pytest

from harness import MAJORS, Folded, apps, on_runtimes, since

CONTENTION = "Scenarios.Contention"


def assert_waits_match_the_waiters_clock(clrprobe, target):
    target.go(count=1, hold_ms=1)
    recording = clrprobe.attach("locks", target, "--format", "folded")
    truth = target.go(count=1, hold_ms=100)
    stacks = recording.stop().folded

    methods = {"long_us": "WaitLong", "short_us": "WaitShort", "timeout_us": "GiveUp", "lock_us": "WaitForLock"}
    for key in methods.keys() & truth.keys():
        assert stacks.ending(f"{CONTENTION}.{methods[key]}").total == pytest.approx(truth[key], rel=0.1), stacks
    assert f"{CONTENTION}.WaitForEvent" not in stacks.frames
    return truth


@on_runtimes(MAJORS)
def test_time_waited_is_within_a_tenth_of_the_truth(clrprobe, start, runtime):
    truth = assert_waits_match_the_waiters_clock(clrprobe, start("Contention", runtime))
    assert ("lock_us" in truth) == (runtime.major >= 9)


def test_in_a_single_file_app(clrprobe, start_single_file):
    assert_waits_match_the_waiters_clock(clrprobe, start_single_file("Contention"))


@pytest.mark.parametrize("began_before", [False, True])
def test_a_wait_that_outlasts_the_recording_counts_for_its_part(clrprobe, start, began_before):
    target = start("StuckLock")
    if began_before:
        target.go(hold=1)
    earliest = time.monotonic()
    recording = clrprobe.attach("locks", target, "--format", "folded")
    if not began_before:
        target.go(hold=1)
    time.sleep(0.2)
    if began_before:
        target.go(hold=0)
    waited = recording.stop().folded.through("Scenarios.StuckLock.Wait").total / 1e6
    assert 0.19 < waited < time.monotonic() - earliest


def test_no_contention_is_an_empty_result_with_its_cause(clrprobe, start):
    result = clrprobe.attach("locks", start("Idle")).stop(status=3)
    assert "wait for a lock" in result.stderr and not result.stdout


EVERY_LOCK = pytest.mark.parametrize(
    "runtime, kind", [*((runtime, "monitor") for runtime in MAJORS), *((runtime, "lock") for runtime in since(9))],
    ids=str)


def record(clrprobe, target, tmp_path, then_unread=None, **arguments):
    recording = clrprobe.attach("locks", target, "-o", tmp_path / "waits.json", "-o", tmp_path / "waits.folded")
    truth = target.go(**arguments)
    if then_unread:
        with recording.suspended():
            truth["waited_us"] += target.go(**then_unread)["waited_us"]
    recording.stop()
    report = json.loads((tmp_path / "waits.json").read_text())
    return truth, report, Folded.parse((tmp_path / "waits.folded").read_text())


@EVERY_LOCK
@pytest.mark.parametrize("path", ["interrupted", "context", "pulsed"])
def test_each_way_in_and_out_of_a_wait(clrprobe, start, tmp_path, runtime, kind, path):
    target = start("LockPaths", runtime, kind=kind, path=path)
    target.go(count=1)
    truth, report, stacks = record(clrprobe, target, tmp_path, count=2)
    assert stacks.total == pytest.approx(truth["waited_us"], rel=0.1), stacks
    assert stacks.through("Scenarios.LockPaths.Waiter").total == stacks.total
    assert not any(frame.startswith("System.Threading.") for *_, frame in stacks.stacks), stacks
    assert report["total"]["count"] == (truth["contentions"] if runtime.major >= 3 else 2)


@EVERY_LOCK
def test_a_waiter_that_sleeps_again_is_one_contention(clrprobe, start, tmp_path, runtime, kind):
    target = start("LockCrowd", runtime, kind=kind)
    target.go(rounds=2)
    truth, report, stacks = record(clrprobe, target, tmp_path, waves=10, rounds=5)
    assert stacks.total == pytest.approx(truth["waited_us"], rel=0.1)
    if runtime.major >= 3:
        assert report["total"]["count"] == pytest.approx(truth["contentions"], rel=0.03)


@on_runtimes(8, 11)
def test_totals_hold_with_thousands_of_short_threads(clrprobe, start, tmp_path, runtime):
    target = start("LockCrowd", runtime, kind="monitor", threads=200, hold_ms=100)
    truth, _, stacks = record(clrprobe, target, tmp_path, waves=15)
    assert stacks.total == pytest.approx(truth["waited_us"], rel=0.03)


@on_runtimes(10, 11)
def test_totals_hold_when_the_ring_buffer_overflows(clrprobe, start, tmp_path, runtime):
    target = start("LockCrowd", runtime, kind="monitor", threads=100, hold_ms=100)
    # A stack that is first seen while nothing is read cannot be told from other waits, so tiering must be over.
    target.go(waves=10, noise=1)
    truth, report, stacks = record(clrprobe, target, tmp_path, waves=5, noise=0, then_unread={"noise": 1})
    assert any("added up without their thread" in note for note in report["notes"])
    assert stacks.total == pytest.approx(truth["waited_us"], rel=0.03)


@on_runtimes(10, 11)
def test_a_program_that_clrprobe_starts(clrprobe, runtime):
    recording = clrprobe.start("locks", "-o", "/dev/stderr", "--format", "folded", "--",
                               runtime.dotnet, apps.scenarios_dll(), "Contention")
    recording.send("go count=1 hold_ms=20")
    recording.expect(recording.stdout, "done ")
    assert f";{CONTENTION}." in recording.stop().stderr


@EVERY_LOCK
def test_a_deadlock_from_before_the_recording_is_found(clrprobe, start, runtime, kind):
    target = start("StuckLock", runtime, kind=kind)
    target.go(hold=1)
    stacks = clrprobe.run("locks", "-p", target.pid, "-d", 0.2, "--format", "folded").folded
    assert stacks.through("Scenarios.StuckLock.Wait").total == stacks.total >= 199_000
