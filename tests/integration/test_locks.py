import time

import pytest

from harness import MAJORS, on_runtimes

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
    waited = recording.stop().folded.ending("Scenarios.StuckLock.Wait").total / 1e6
    assert 0.19 < waited < time.monotonic() - earliest


def test_no_contention_is_an_empty_result_with_its_cause(clrprobe, start):
    result = clrprobe.attach("locks", start("Idle")).stop(status=3)
    assert "wait for a lock" in result.stderr and not result.stdout
