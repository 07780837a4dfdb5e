"""`clrprobe leaks`, on programs that keep a known part of what they allocate."""

import re

import pytest

from harness import CURRENT, apps, on_runtimes, since
from harness.deployments import MUSL, musl_environment
from harness.paths import APPS

ALLOCATORS = ["ByMarshal", "ByCalloc", "ByRealloc", "ByAlignedAlloc", "ByPosixMemalign"]


@pytest.fixture
def record(clrprobe):
    def record_once(target, *options, **scenario):
        recording = clrprobe.attach("leaks", target, "--format", "json", *options)
        truth = target.go(**scenario)
        return recording.stop().json, truth

    return record_once


def assert_leak_is_first(report, truth):
    """A 95% interval misses one time in twenty, so the bound is twice it. scripts/bench leaks counts the misses."""
    first = report["leaks"][0]
    assert (first["made_at"], first["type"]) == ("Scenarios.Leaks.Leak", "System.Byte[]")
    assert first["held_by"] == "static Scenarios.Leaks.leaked → List<…>._items"
    found = sum(row["value"] for row in report["leaks"] if row["made_at"] == first["made_at"])
    assert abs(found - truth["leaked_bytes"]) <= 2 * first["margin"]
    assert not [row for row in report["leaks"] if row["made_at"] == "Scenarios.Leaks.Cached" and row["value"] > 1e6]
    assert not [note for note in report["notes"] if "native" not in note]
    return found / truth["leaked_bytes"]


@on_runtimes(8, 11)
def test_one_percent_among_garbage_of_its_type(record, start, runtime, gc):
    target = start("Leaks", runtime, gc=gc, env={"DOTNET_EnableDiagnostics": 0})
    assert_leak_is_first(*record(target, megabytes=2000))


@on_runtimes(since(6))
def test_through_compacting_and_background_collections(record, start, runtime, gc):
    found = assert_leak_is_first(*record(start("Leaks", runtime, gc=gc), megabytes=2000, collect=5))
    assert found == pytest.approx(1, abs=0.5)


@on_runtimes(6, 8, 11)
def test_large_objects_while_their_heap_is_compacted(record, start, runtime):
    assert_leak_is_first(*record(start("Leaks", runtime), megabytes=1500, size=100_000, collect=3))


@on_runtimes(6, 8)
def test_a_heap_of_segments_that_grows_during_a_background_collection(record, start, runtime, gc):
    target = start("Leaks", runtime, gc=gc, env={"DOTNET_GCName": "libclrgc.so"} if runtime.major > 6 else {})
    target.go(megabytes=0, links=3_000_000)
    assert_leak_is_first(*record(target, megabytes=100, percent=10, links=0, burst=2000))


@on_runtimes(CURRENT)
def test_a_slow_program_is_sampled_at_its_refills(record, start, runtime):
    assert_leak_is_first(*record(start("Leaks", runtime), megabytes=5, size=200, percent=30))


def test_what_no_collection_has_examined_is_apart(record, start):
    target = start("Leaks", env={"DOTNET_GCgen0size": "4000000"})
    report, truth = record(target, megabytes=5, percent=50, collect_last=0)
    assert report["figures"]["collections"] == 0 and not any(row["is_examined"] for row in report["leaks"])
    assert report["leaks"][0]["value"] == pytest.approx(truth["leaked_bytes"], rel=0.25)


def test_a_program_without_a_leak(clrprobe, start):
    target = start("Leaks")
    target.go(megabytes=1, percent=0)
    recording = clrprobe.attach("leaks", target, "--format", "json")
    target.go(megabytes=500)
    assert recording.stop().json["total"]["value"] < 500_000


def test_a_program_that_exits_has_no_holders_and_says_so(clrprobe, start):
    target = start("Leaks")
    recording = clrprobe.attach("leaks", target, "--format", "json")
    target.go()
    target.exit()
    report = recording.wait().json
    assert (report["leaks"][0]["made_at"], report["leaks"][0]["held_by"]) == ("Scenarios.Leaks.Leak", "")
    assert "holders are not known" in report["notes"][0]


def test_a_saved_recording_gives_the_same_rows(clrprobe, start, tmp_path):
    target = start("Leaks")
    recording = clrprobe.attach("leaks", target, "-o", tmp_path / "leaks.pb.gz", "-o", "-")
    target.go()
    direct = recording.stop().stdout
    saved = clrprobe.run("report", tmp_path / "leaks.pb.gz").stdout
    assert "held by static Scenarios.Leaks.leaked" in direct
    # pprof rounds each estimate to whole bytes, which can show in the smallest rows.
    assert saved.splitlines()[:14] == direct.splitlines()[:14]


@on_runtimes(8, 11)
def test_the_leaks_of_the_web_service(clrprobe, start_shop, runtime):
    shop = start_shop(runtime, gc="server")
    shop.load(2, leaks=True)
    managed = clrprobe.attach("leaks", shop)
    shop.load(6, leaks=True)
    text = managed.stop().stdout
    assert re.search(r"WHAT\n +\+.*/s .* System.Byte\[\]\n +made at Shop.CartSession..ctor \(Leaks.cs:\d+\)\n"
                     r" +held by static Shop.PriceFeed.Changed \(event, [\d,]+ handlers\) → CartSession.state\n",
                     text), text
    assert re.search(r"Resident .* managed, \+[\d.]+ MB native", text) and "--malloc" in text
    native = clrprobe.attach("leaks", shop, "--malloc", "--format", "json")
    shop.load(2, leaks=True)
    assert native.stop().json["leaks"][0]["made_at"] == "Shop.Thumbnail.Render"


def check_native_leaks(clrprobe, target):
    target.go(rounds=1)
    recording = clrprobe.attach("leaks", target, "--malloc", "--format", "folded")
    truth = target.go(rounds=200)
    stacks = recording.stop().folded
    assert {name: stacks.through(f"Scenarios.NativeLeaks.{name}").total for name in ALLOCATORS} == pytest.approx(
        dict.fromkeys(ALLOCATORS, truth["bytes_of_each"]), rel=0.01), stacks
    assert "Scenarios.NativeLeaks.Churn" not in stacks.frames


@on_runtimes(3, 8, 11)
def test_malloc_and_its_kin(clrprobe, start, runtime):
    check_native_leaks(clrprobe, start("NativeLeaks", runtime))


def test_malloc_of_musl(clrprobe, start, tmp_path):
    sources = [*(APPS / "scenarios").rglob("*.cs"), APPS / "hook" / "StartupHook.cs"]
    env = musl_environment(tmp_path) | {"DOTNET_STARTUP_HOOKS": apps.compile_assembly("Hook", sources)}
    check_native_leaks(clrprobe, start("NativeLeaks", launcher=[MUSL.executable], env=env))


def test_malloc_keeps_its_budget_and_says_what_that_costs(record, start):
    target = start("NativeLeaks")
    target.go(rounds=1)
    report, truth = record(target, "--malloc", "--max-overhead", 2, rounds=1000, churn=20_000)
    assert report["cost_ns"] < 0.02 * (report["duration_ns"] + 2e9) and "called too often" in report["notes"][0]
    assert report["total"]["value"] >= 0.95 * len(ALLOCATORS) * truth["bytes_of_each"]
