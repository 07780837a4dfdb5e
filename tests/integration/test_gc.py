import json
import re

import pytest

from harness import MAJORS, on_runtimes, since, wait_until

# Whatever the processor's cache, a few megabytes start a collection.
SMALL_NURSERY = {"COMPlus_GCgen0size": "400000"}


def assert_pauses_match_the_runtimes_counts(clrprobe, target, **arguments):
    recording = clrprobe.attach("gc", target, "--format", "json")
    truth = target.go(count=3, **arguments)
    report = recording.stop().json
    summary = report["summary"]
    by_generation = summary["collections_by_generation"]
    assert [sum(by_generation[oldest:]) for oldest in range(3)] == [truth["gen0"], truth["gen1"], truth["gen2"]]
    assert summary["total_pause_ns"] == sum(pause["pause_ns"] for pause in report["pauses"])
    assert summary["pauses"] == len(report["pauses"]) == sum(bucket["count"] for bucket in summary["histogram"])
    numbers = [collection["number"] for pause in report["pauses"] for collection in pause["collections"]]
    assert numbers == list(range(truth["last_number"] - truth["gen0"] + 1, truth["last_number"] + 1))
    # The runtime stops its clock before it lets threads go, and on a busy machine that can be long before.
    assert 0.9 * truth.get("paused_us", 0) < summary["total_pause_ns"] / 1000 < truth["elapsed_us"]

    def first_collections(method):
        chosen = [pause["collections"][0] for pause in report["pauses"] if method in pause["stack"]]
        return [(each["generation"], each["reason"], each["background"]) for each in chosen]

    assert first_collections("Scenarios.Pauses.CollectAll") == [(2, "Induced", False)] * 3
    assert first_collections("Scenarios.Pauses.CollectYoung") == [(1, "Induced", False)] * 3
    assert first_collections("Scenarios.Pauses.CollectInBackground") == [(2, "InducedNotForced", True)]
    natural = report["pauses"][0]
    assert natural["collections"][0]["reason"] == "AllocSmall" and not natural["stack"]


@on_runtimes(MAJORS)
def test_every_pause_is_seen_with_its_generation_and_cause(clrprobe, start, runtime, gc):
    assert_pauses_match_the_runtimes_counts(clrprobe, start("Pauses", runtime, gc=gc, env=SMALL_NURSERY))


@on_runtimes(MAJORS)
def test_counts_add_up_across_no_gc_regions(clrprobe, start, runtime, gc):
    assert_pauses_match_the_runtimes_counts(clrprobe, start("Pauses", runtime, gc=gc, env=SMALL_NURSERY), regions=4)


def test_with_a_standalone_collector(clrprobe, start):
    target = start("Pauses", env=SMALL_NURSERY | {"DOTNET_GCName": "libclrgc.so"})
    assert_pauses_match_the_runtimes_counts(clrprobe, target)


def test_in_a_single_file_app(clrprobe, start_single_file):
    assert_pauses_match_the_runtimes_counts(clrprobe, start_single_file("Pauses", env=SMALL_NURSERY))


def test_text_shows_a_pause_at_once_and_ends_with_the_summary(clrprobe, start):
    target = start("Pauses", objects=1000)
    recording = clrprobe.attach("gc", target)
    truth = target.go(count=1, natural=0)
    recording.expect(recording.stdout, "    Scenarios.Pauses.CollectAll")
    target.exit()
    text = recording.wait().stdout
    assert re.search(r"^\d\d:\d\d:\d\d\.\d{6} +[\d.]+ .?s +\d+ +2  Induced( +[\d.]+ .?B)*$", text, re.MULTILINE), text
    assert f"\n{truth['gen0']} collections in " in text and "HEAP AFTER" in text
    assert re.search(r"of the time\np50 .*, p99 .*, max .*\nSamples: 0 lost", text) and "#" in text


@on_runtimes([runtime for runtime in MAJORS if runtime in since(6)])
def test_heap_sizes_are_those_of_what_is_kept(clrprobe, start, runtime, gc):
    objects = 2_000_000
    target = start("Pauses", runtime, gc=gc, objects=objects)
    recording = clrprobe.attach("gc", target, "--format", "json")
    target.go(count=1, natural=0)
    report = recording.stop().json
    heap = report["pauses"][-1]["heap"]
    assert heap == report["summary"]["last_heap"]
    assert heap["total"] == heap["gen1"] + heap["gen2"] + heap["large"] + heap["pinned"]
    assert (heap["gen2"], heap["large"]) == pytest.approx((32 * objects, 8 * objects), rel=0.05)


def test_each_interval_has_a_file_and_each_pause_is_in_one(clrprobe, start, tmp_path):
    target = start("Pauses", objects=1000)
    recording = clrprobe.attach("gc", target, "-i", 0.1, "-o", tmp_path / "gc-%H%M%S.json")
    collections = 0
    for _ in range(2):
        collections += target.go(count=2, natural=0)["gen0"]
        written = len(list(tmp_path.iterdir()))
        wait_until(lambda: len(list(tmp_path.iterdir())) > written + 2, "three more intervals")
    recording.stop()
    counts = [json.loads(path.read_text())["summary"]["collections"] for path in tmp_path.iterdir()]
    assert sum(counts) == collections > max(counts) and min(counts) == 0


def test_no_collection_is_an_empty_result_with_its_cause(clrprobe, start):
    result = clrprobe.attach("gc", start("Idle")).stop(status=3)
    assert "did not collect garbage" in result.stderr and not result.stdout
