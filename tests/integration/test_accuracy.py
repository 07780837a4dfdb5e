"""`alloc` at its default settings, against programs made to mislead a sampler."""

import pytest

from harness import MAJORS, on_runtimes
from harness.accuracy import errors_of
from harness.shares import EVERY_SAMPLE, PERCENT


@pytest.fixture
def measure(clrprobe):
    def record_once(target, *options, **scenario):
        recording = clrprobe.attach("alloc", target, "--format", "json", *options)
        truth = target.go(**scenario)
        return errors_of(recording.stop().json, truth)

    return record_once


@pytest.mark.parametrize("kilobytes", [16, 32, 64, 100, 104, 256, 1024])
def test_periodic_program(measure, start, kilobytes):
    target = start("Cycles", megabytes=2500)
    for scenario in ({"orders": kilobytes * 512, "array": kilobytes * 512, "pairs": 0},
                     {"orders": kilobytes * 768, "array": 0, "pairs": kilobytes * 256}):
        errors = measure(target, **scenario)
        assert errors.by_type < 5 and errors.by_method < 5 and abs(errors.total) < 3, scenario


@pytest.mark.parametrize("kilobytes", [1, 4, 8])
def test_types_of_a_short_cycle(measure, start, kilobytes):
    errors = measure(start("Cycles", megabytes=500, orders=kilobytes * 512, array=kilobytes * 512))
    assert errors.by_type < 5 and abs(errors.total) < 3


@on_runtimes(8, 10, 11)
def test_bursts_and_large_objects(measure, start, runtime, gc):
    errors = measure(start("Bursts", runtime, gc=gc, bursts=4))
    # Four bursts give few windows, so shares may be well off, but only as far as the report admits.
    assert (errors.by_type < 5 or errors.worst_in_margins < 2.5) and abs(errors.total) < 3


@on_runtimes(MAJORS)
def test_known_shares_by_both_routes(clrprobe, start, runtime):
    """The default budget leaves so short a run too few windows on a busy machine; see docs/performance.md."""
    target = start("Shares", runtime, gc="server" if runtime.major % 2 else "workstation")
    recording = clrprobe.attach("alloc", target, "--format", "json", "--max-overhead", 20)
    truth = target.go(megabytes=3000)
    report = recording.stop().json
    assert report["total"]["value"] == pytest.approx(truth["allocated_bytes"], rel=0.03)
    assert {row["name"]: 100 * row["share"] for row in report["methods"][:3]} == pytest.approx(
        {method: percent for (method, _), percent in PERCENT.items()}, abs=5)


@on_runtimes(3, 10, 11)
def test_unused_ends_of_contexts_are_not_counted(measure, start, runtime):
    assert abs(measure(start("Cycles", runtime, array=4200), *EVERY_SAMPLE).total) < 3


@on_runtimes(2)
def test_total_without_a_counter(measure, start, runtime):
    assert abs(measure(start("Cycles", runtime, array=4200, megabytes=1000)).total) < 3


def test_slow_allocator_gets_every_sample(clrprobe, start):
    target = start("TimedWork", megabytes_per_second=20)
    recording = clrprobe.attach("alloc", target, "--format", "json", "--route", "heap", "--max-overhead", 10)
    truth = target.go()
    # The first megabyte comes in one rush, while its stack is still being learnt.
    assert recording.stop().json["quality"]["samples"] >= 0.98 * (truth["bytes"] - 2**20) / 8192


def test_intervals_hold(measure, start):
    """Of 75 intervals of 95%, fewer than 84% hold by chance less than once in a thousand times."""
    target = start("Cycles", megabytes=600)
    runs = [measure(target, orders=30_000 + 12_345 * run, array=5_000 + 1_777 * run, pairs=20_000) for run in range(25)]
    assert sum(run.intervals_that_hold for run in runs) >= 0.84 * sum(run.intervals for run in runs)
