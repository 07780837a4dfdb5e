"""`alloc` at its default settings, against programs made to mislead a sampler."""

import json
import threading
import time

import pytest

from harness import MAJORS, clean_environment, on_runtimes
from harness.accuracy import errors_of
from harness.shares import PERCENT
from harness.workloads import GIGABYTE, generate, judge

# Methods of Makers.cs, as steps of a cycle.
LIGHT, HEAVY = "cycle:4:64:40", "cycle:5:80:1000"


@pytest.fixture
def measure(clrprobe):
    def record_once(target, *options, **scenario):
        recording = clrprobe.attach("alloc", target, "--format", "json", *options)
        truth = target.go(**scenario)
        return errors_of(recording.stop().json, truth)

    return record_once


@pytest.fixture
def record(clrprobe):
    def record_once(target, *options, **scenario):
        recording = clrprobe.attach("alloc", target, "--format", "json", *options)
        truth = target.go(**scenario)
        return recording.stop().json, truth

    return record_once


def bytes_of(report, table, name):
    return sum(row["value"] for row in report[table] if row["name"].endswith(name))


@pytest.mark.parametrize("kilobytes", [16, 32, 64, 100, 104, 256, 1024])
def test_periodic_program(measure, start, kilobytes):
    target = start("Cycles", megabytes=1000)
    for scenario in ({"orders": kilobytes * 512, "array": kilobytes * 512, "pairs": 0},
                     {"orders": kilobytes * 768, "array": 0, "pairs": kilobytes * 256}):
        errors = measure(target, **scenario)
        assert errors.by_type < 5 and errors.by_method < 5 and abs(errors.total) < 1, scenario


@pytest.mark.parametrize("kilobytes", [1, 4, 8])
def test_types_of_a_short_cycle(measure, start, kilobytes):
    errors = measure(start("Cycles", megabytes=500, orders=kilobytes * 512, array=kilobytes * 512))
    assert errors.by_type < 5 and abs(errors.total) < 1


@on_runtimes(8, 10, 11)
def test_bursts_and_large_objects(measure, start, runtime, gc):
    errors = measure(start("Bursts", runtime, gc=gc, bursts=4))
    assert errors.by_type < 5 and errors.by_method < 5 and abs(errors.total) < 1


@on_runtimes(MAJORS)
def test_known_shares(record, start, runtime):
    report, truth = record(start("Shares", runtime, gc="server" if runtime.major % 2 else "workstation"),
                           megabytes=1500)
    assert report["total"]["value"] == pytest.approx(truth["allocated_bytes"], rel=0.01)
    assert report["total"]["margin"] == 0 and report["notes"] == []
    assert {row["name"]: 100 * row["share"] for row in report["methods"][:3]} == pytest.approx(
        {method: percent for (method, _), percent in PERCENT.items()}, abs=3)
    sizes = {row["name"]: row["value"] / row["count"] for row in report["types"][:3]}
    assert sizes["System.Byte[]"] == pytest.approx(1024, rel=0.05)


@pytest.mark.parametrize("megabytes, is_noted", [(1, False), (1000, True)])
def test_an_old_kernel_says_when_it_could_seldom_check(clrprobe, start, megabytes, is_noted):
    target = start("Shares")
    env = clean_environment({"CLRPROBE_PERF_UPROBES": 1})
    recording = clrprobe.attach("alloc", target, "--format", "json", env=env)
    target.go(megabytes=megabytes)
    assert any("seldom checked" in note for note in recording.stop().json["notes"]) == is_noted


@on_runtimes(2, 3, 10, 11)
@pytest.mark.parametrize("options", ["", "--max-overhead off", "--route heap", "--route tick"])
def test_unused_ends_of_contexts_are_not_counted(measure, start, runtime, options):
    assert abs(measure(start("Cycles", runtime, array=4200), *options.split()).total) < 1


@on_runtimes(3, 8, 11)
@pytest.mark.parametrize("options, clones", [("", 600), ("--route heap --max-overhead off", 4000)])
def test_objects_that_always_enter_the_runtime_claim_no_others(record, start, runtime, options, clones):
    """The clones are 1% of the bytes."""
    target = start("Clones", runtime)
    target.go()
    report, truth = record(target, *options.split(), clones=clones)
    assert bytes_of(report, "types", "Item4") > 0.9 * truth["allocated_bytes"]


@pytest.mark.parametrize("options", ["--max-overhead off", "--route tick"])
def test_the_tick_alone_does_not_favour_the_faster_of_threads_that_share_a_heap(clrprobe, start_shop, options):
    shop = start_shop(gc="workstation")
    shop.load(seconds=1)
    recording = clrprobe.attach("alloc", shop, "--format", "json", *options.split())
    requests = 0
    while requests < 130_000:
        requests += shop.load(seconds=2)
    report = recording.stop().json
    # Four requests in 13 print an invoice, on a page of 16 KB.
    pages = requests * 4 / 13 * 16_408
    assert bytes_of(report, "types", "System.Byte[]") == pytest.approx(pages, rel=0.08)


def test_slow_allocator_gets_every_sample(clrprobe, start):
    target = start("TimedWork", megabytes_per_second=20)
    recording = clrprobe.attach("alloc", target, "--format", "json", "--route", "heap", "--max-overhead", 10)
    truth = target.go()
    # The first megabyte comes in one rush, while its stack is still being learnt.
    assert recording.stop().json["quality"]["samples"] >= 0.98 * (truth["bytes"] - 2**20) / 8192


def test_intervals_hold(measure, start):
    target = start("Cycles", megabytes=300)
    runs = [measure(target, orders=30_000 + 7_777 * run, array=5_000 + 1_111 * run, pairs=20_000) for run in range(40)]
    assert sum(run.intervals_that_hold for run in runs) >= 0.85 * sum(run.intervals for run in runs)


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_generated_program(record, start, seed):
    """scripts/bench accuracy gives the distribution, of which this bound is the far end."""
    workload = generate(seed)
    runtime = [runtime for runtime in MAJORS if runtime.major >= 6][seed % 6]
    verdict = judge(*record(start("Workload", runtime, gc=workload.gc), **workload.arguments))
    assert abs(verdict.total_percent) < 1
    assert verdict.by_type < 4 * max(GIGABYTE / verdict.true_bytes, 1) ** 0.5


@pytest.mark.parametrize("threads", [32, 200])
def test_light_threads_beside_a_busy_one(record, start, gc, threads):
    crews = f"light/{threads}/{threads * 500_000}/2560/{LIGHT}|busy/1/200000000/80000/{HEAVY}"
    report, truth = record(start("Workload", gc=gc), crews=crews, rate=150_000_000)
    assert bytes_of(report, "methods", "Make4") == pytest.approx(truth["Make4"], rel=0.05)
    assert bytes_of(report, "methods", "Make5") == pytest.approx(truth["Make5"], rel=0.01)


@on_runtimes(3, 8, 11)
@pytest.mark.parametrize("starters, thread_bytes", [(1, 6400), (1, 320), (8, 320)])
def test_short_threads(record, start, runtime, starters, thread_bytes):
    report, truth = record(start("Workload", runtime),
                           crews=f"short/{starters}/{3000 * thread_bytes}/{thread_bytes}/{LIGHT}")
    assert report["total"]["value"] == pytest.approx(truth["allocated_bytes"], rel=0.01)
    assert bytes_of(report, "types", "Item4") == pytest.approx(truth["Make4"], rel=0.1)


@pytest.mark.parametrize("options", ["", "--route heap", "--max-overhead off"])
def test_allocations_that_fail_are_not_counted(record, start, options):
    report, truth = record(start("Refusals", env={"DOTNET_GCHeapHardLimit": "0x8000000"}), *options.split())
    assert truth["refused"] == 20
    assert report["total"]["value"] == pytest.approx(truth["allocated_bytes"], rel=0.01)
    assert bytes_of(report, "types", "System.Byte[]") < 0.01 * truth["allocated_bytes"]


@on_runtimes(9, 10, 11)
def test_heaps_that_come_and_go(clrprobe, start, runtime):
    """With DATAS, load adds heaps and quiet retires them. What they made before is not part of the recording."""
    target = start("Workload", runtime, gc="server", env={"DOTNET_GCDynamicAdaptationMode": 1})
    load = f"busy/8/{2 * GIGABYTE}/256000/cycle:19:800:100,4:64:1000"
    target.go(crews=load)
    target.go(crews=f"busy/1/100000000/80000/{HEAVY}", rate=100_000_000)
    recording = clrprobe.attach("alloc", target, "--format", "json")
    truth = target.go(crews=load)
    assert abs(judge(recording.stop().json, truth).total_percent) < 1


def test_two_phases_while_clrprobe_stands_still_half_of_the_time(clrprobe, start, gc):
    target = start("Workload", gc=gc)
    recording = clrprobe.attach("alloc", target, "--format", "json")
    is_over = threading.Event()

    def stall():
        while not is_over.wait(0.1):
            with recording.suspended():
                time.sleep(0.1)

    staller = threading.Thread(target=stall)
    staller.start()
    truth = target.go(crews=f"busy/1/{2 * GIGABYTE}/256000/" + "/".join([HEAVY] * 4 + [LIGHT]), rate=GIGABYTE)
    is_over.set()
    staller.join()
    verdict = judge(recording.stop().json, truth)
    assert verdict.by_method < 2 and abs(verdict.total_percent) < 1


def test_threads_that_start_while_clrprobe_is_stopped(clrprobe, start):
    """Their first samples crowd the ring buffer. Each begins with an object of another method."""
    target = start("Workload", gc="server")
    recording = clrprobe.attach("alloc", target, "--format", "json")

    def stall():
        with recording.suspended():
            time.sleep(0.15)

    staller = threading.Thread(target=stall)
    staller.start()
    truth = target.go(crews=f"light/200/100000000/2560/{LIGHT}|busy/1/200000000/80000/{HEAVY}", rate=150_000_000)
    staller.join()
    assert bytes_of(recording.stop().json, "methods", "Make4") == pytest.approx(truth["Make4"], rel=0.05)


def test_a_burst_while_clrprobe_is_stopped(clrprobe, start):
    target = start("Workload")
    recording = clrprobe.attach("alloc", target, "--format", "json")
    steady = target.go(crews=f"busy/1/{GIGABYTE}/256000/{HEAVY}")
    with recording.suspended():
        burst = target.go(crews=f"busy/1/{GIGABYTE // 2}/256000/{LIGHT}")
    report = recording.stop().json
    assert bytes_of(report, "types", "Item4") == pytest.approx(burst["Make4"], rel=0.02)
    assert bytes_of(report, "methods", "Make5") == pytest.approx(steady["Make5"], rel=0.01)


def test_what_no_probe_saw_has_its_own_row(clrprobe, start):
    """With so small a budget the probe is mostly out, and a stopped clrprobe cannot put it back."""
    target = start("Workload")
    recording = clrprobe.attach("alloc", target, "--format", "json", "--route", "heap", "--max-overhead", 0.1)
    steady = target.go(crews=f"busy/1/{GIGABYTE // 4}/256000/{HEAVY}")
    with recording.suspended():
        burst = target.go(crews=f"busy/1/{GIGABYTE}/256000/{LIGHT}")
    report = recording.stop().json
    assert bytes_of(report, "methods", "Make5") <= 1.01 * steady["Make5"]
    assert bytes_of(report, "methods", "Make4") + bytes_of(report, "methods", "[unseen]") >= 0.99 * burst["Make4"]
    assert report["total"]["value"] == pytest.approx(steady["allocated_bytes"] + burst["allocated_bytes"], rel=0.01)


def test_margins_survive_saving(clrprobe, start, tmp_path):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "-o", tmp_path / "a.pb.gz", "-o", tmp_path / "a.json")
    target.go(megabytes=500)
    recording.stop()
    direct = json.loads((tmp_path / "a.json").read_text())
    saved = clrprobe.run("report", tmp_path / "a.pb.gz", "--format", "json").json
    margins = [[row["margin"] for row in report["types"][:3]] for report in (direct, saved)]
    assert margins[1] == pytest.approx(margins[0], rel=0.001) and min(margins[0]) > 0
    assert saved["total"]["margin"] == 0 and saved["cost_ns"] == direct["cost_ns"] > 0
    part = clrprobe.run("report", tmp_path / "a.pb.gz", "--include", "MakeOrders", "--format", "json").json
    assert part["total"]["margin"] == pytest.approx(margins[0][0], rel=0.05)
