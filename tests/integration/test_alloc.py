"""What `alloc` says about programs whose allocations are known."""

import re
import signal
from pathlib import Path

import pytest

from harness import CURRENT, LATEST, MAJORS, on_runtimes
from harness.shares import (CALLERS, EVERY_SAMPLE, MEGABYTES, OPTIMISED, PERCENT, assert_true_shares, check_shares,
                            record_all)

ORDERS = ("Scenarios.Fill.Orders", "Scenarios.Order")


def has_only_names(stacks):
    return not [frame for frame in stacks.frames if re.match(r"\[(unknown|incomplete|cut)|0x", frame)]


@on_runtimes(CURRENT)
@pytest.mark.parametrize("write_xor_execute", [0, 1])
def test_optimised_code_is_blamed_with_and_without_w_xor_x(clrprobe, start, runtime, write_xor_execute):
    target = start("Shares", runtime, env=OPTIMISED | {"DOTNET_EnableWriteXorExecute": write_xor_execute})
    assert ("doublemapper" in Path(f"/proc/{target.pid}/maps").read_text()) == bool(write_xor_execute)
    check_shares(clrprobe, target)


def test_text_report(clrprobe, start):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, *EVERY_SAMPLE)
    target.go(megabytes=MEGABYTES)
    report = recording.stop().stdout
    assert f"(PID {target.pid})" in report and f".NET {LATEST}, workstation GC" in report
    assert re.search(r"Samples +[\d,]+ taken, 0 lost; stacks: 0 cut, 0 incomplete; frames: 0 of", report)
    sections = dict(re.findall(r"(?:Top|Your) (\w+).*\n((?:.+\n)+)", report))
    for (method, type_name), percent in PERCENT.items():
        for section, name in (("types", type_name), ("code", method)):
            row = next(line for line in sections[section].splitlines() if line.endswith(" " + name))
            assert float(re.search(r"([\d.]+)%", row)[1]) == pytest.approx(percent, abs=3)
    first_stack = re.findall(r"(\S+) \(\w+\.cs:\d+\)(  Order)?$", sections["stacks"], re.MULTILINE)
    assert first_stack == [("Scenarios.Shares.MakeOrders", "  Order"), *((caller, "") for caller in reversed(CALLERS))]


def test_objects_are_estimated_from_their_sizes(clrprobe, start):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "--format", "json", "--by", "type", *EVERY_SAMPLE)
    target.go()
    sizes = {row["name"]: row["value"] / row["count"] for row in recording.stop().json["types"][:3]}
    assert sizes == pytest.approx(
        {"Scenarios.Order": 64, "System.Byte[]": 1024, "Scenarios.Pair<Scenarios.Order>": 32}, rel=0.01)


def test_runtime_frames_appear_only_with_native(clrprobe, start):
    target = start("TenCallers")
    assert record_all(clrprobe, target).ending(*ORDERS).total > 0
    stacks = record_all(clrprobe, target, "--native").through("Scenarios.Fill.Orders").ending("Scenarios.Order")
    assert stacks.total > 0
    assert all("libcoreclr.so+0x" in stack[-2] for stack in stacks.stacks)


@on_runtimes(CURRENT)
def test_web_service_under_load_is_named_and_whole(clrprobe, start_shop, runtime, gc):
    shop = start_shop(runtime, gc=gc)
    recording = clrprobe.attach("alloc", shop, "--format", "json")
    requests = 0
    while requests < 5000:
        requests += shop.load()
    report = recording.stop().json
    quality = report["quality"]
    assert quality["samples"] > 500
    assert quality["unnamed_frames"] <= 0.001 * quality["frames"]
    assert quality["incomplete_stacks"] + quality["cut_stacks"] <= 0.01 * quality["samples"]
    assert {"Shop.Invoice.Print", "Shop.Catalog.Search.{lambda#1}", "Shop.StockReport.Render"} <= {
        frame["name"] for frame in report["frames"]}
    assert {row["name"] for row in report["types"][:2]} == {"System.String", "System.Byte[]"}


@on_runtimes(3, CURRENT)
def test_precompiled_framework_code_is_named(clrprobe, start, runtime):
    stacks = record_all(clrprobe, start("FrameworkAllocations", runtime, env=OPTIMISED))
    assert has_only_names(stacks), stacks
    ours = stacks.through("Scenarios.FrameworkAllocations.Run")
    assert ours.percent_of(stacks) > 97
    assert ours.ending("System.String").where(lambda stack: "System.String.Split" in ";".join(stack)).total > 0
    assert ours.where(lambda stack: "System.Collections.Generic.EnumerableHelpers.ToArray<T>" in stack).total > 0


@on_runtimes(MAJORS)
def test_dynamic_method_and_compiled_expression_are_named(clrprobe, start, runtime):
    stacks = record_all(clrprobe, start("GeneratedAllocators", runtime))
    for method, type_name in (("ReadRow", "Emitted.Row"), ("lambda_method", "System.Int32[]")):
        found = stacks.ending(type_name).where(lambda stack: method in stack[-2])
        assert found.through("Scenarios.GeneratedAllocators.Run").percent_of(stacks) > 35, stacks


@on_runtimes(MAJORS)
def test_dynamic_method_that_ran_before_clrprobe_looked_is_named(clrprobe, start, runtime):
    target = start("GeneratedAllocators", runtime, wake_finalizer=1)
    recording = clrprobe.attach("alloc", target, "--format", "folded")
    with recording.suspended():
        for _ in range(30):
            target.go()
    assert "ReadRow" in recording.stop().folded.frames


@on_runtimes(8, 10, 11)
def test_thousands_of_code_mappings(clrprobe, start, runtime):
    target = start("GeneratedAllocators", runtime, assemblies=700)
    assert Path(f"/proc/{target.pid}/maps").read_text().count("doublemapper") > 2000
    stacks = record_all(clrprobe, target)
    assert has_only_names(stacks), stacks
    assert stacks.ending("Emitted.Row").where(lambda stack: "ReadRow" in stack[-2]).percent_of(stacks) > 35


@on_runtimes(CURRENT)
@pytest.mark.parametrize("env", [{}, OPTIMISED], ids=["tiered", "optimised"])
def test_ten_callers_in_order(clrprobe, start, runtime, env):
    stacks = record_all(clrprobe, start("TenCallers", runtime, env=env))
    callers = [f"Scenarios.TenCallers.Call{number}" for number in range(1, 11)]
    assert stacks.ending("Scenarios.TenCallers.Run", *callers, *ORDERS).percent_of(stacks) > 97, stacks


@on_runtimes(CURRENT)
def test_deep_stacks_are_whole_and_deeper_ones_marked_as_cut(clrprobe, start, runtime):
    descend = "Scenarios.DeepRecursion.Descend"
    target = start("DeepRecursion", runtime)
    recording = clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE)
    for depth in (90, 150, 1000, 20000):
        target.go(depth=depth)
    stacks = recording.stop().folded.ending(descend, *ORDERS)
    whole = stacks.through("Scenarios.Program.Main", "Scenarios.DeepRecursion.Run")
    cut = stacks.where(lambda stack: stack[0] == "[cut]")
    assert {stack.count(descend) for stack in whole.stacks} == {90, 150, 1000}
    assert min(stack.count(descend) for stack in cut.stacks) >= 1000
    assert whole.total + cut.total == stacks.total


@on_runtimes(3, CURRENT)
def test_compiler_made_methods_read_as_they_were_written(clrprobe, start, runtime):
    stacks = record_all(clrprobe, start("CompilerMadeMethods", runtime))
    owner = "Scenarios.CompilerMadeMethods"
    for type_name, words in {"AfterAwait": ["LoadAsync"], "InLambda": ["Filter", "lambda"],
                             "InLocalFunction": ["Parse", "ReadToken"], "InIterator": ["Items"]}.items():
        (method,) = {stack[-2] for stack in stacks.where(lambda stack: stack[-1].endswith(type_name)).stacks}
        assert method.startswith(f"{owner}.{words[0]}") and words[-1] in method
        assert not re.search(r"[<>|]|__|MoveNext", method)


def test_threads_started_after_the_attach(clrprobe, start, gc):
    target = start("NewThreads", gc=gc)
    recording = clrprobe.attach("alloc", target, "--format", "json", "--by", "thread", *EVERY_SAMPLE)
    truth = target.go(threads=4)
    report = recording.stop().json
    assert {row["name"] for row in report["threads"][:4]} == {f"worker-{number}" for number in range(4)}
    assert report["total"]["value"] == pytest.approx(truth["allocated_bytes"], rel=0.1)


def test_only_the_target_is_recorded(clrprobe, start):
    target, neighbour = start("Shares"), start("TenCallers")
    recording = clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE)
    with neighbour.repeating():
        truth = target.go(megabytes=MEGABYTES)
    assert_true_shares(recording.stop().folded, truth)


@pytest.mark.parametrize("ending", ["SIGTERM", "target exits", "target is killed"])
def test_each_ending_gives_a_whole_report(clrprobe, start, ending):
    target = start("Shares", env=OPTIMISED)
    recording = clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE)
    truth = target.go(megabytes=MEGABYTES)
    if ending == "SIGTERM":
        recording.signal(signal.SIGTERM)
    elif ending == "target exits":
        assert target.exit() == 0
    else:
        target.signal(signal.SIGKILL)
    assert_true_shares(recording.wait().folded, truth, target_is_gone=ending != "SIGTERM")


def test_duration_ends_a_recording_at_default_settings(clrprobe, start, tmp_path):
    target = start("Shares")
    with target.repeating(megabytes=10):
        result = clrprobe.run("alloc", "-p", target.pid, "-d", 1, "-o", tmp_path / "a.html", "-o", tmp_path / "a.txt")
    assert result.stdout == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "a.txt"]
    assert all("MakeOrders" in path.read_text() for path in tmp_path.iterdir())


def test_hostile_names_stay_text_in_every_output(clrprobe, start, tmp_path):
    hostile = "</script><img>;\n\x1b[31m"
    target = start("GeneratedAllocators", method=f"Method{hostile}End", type=f"Type{hostile}End")
    outputs = [tmp_path / f"report.{ending}" for ending in ("txt", "folded", "json", "html", "svg")]
    recording = clrprobe.attach("alloc", target, *EVERY_SAMPLE, *(f"--output={path}" for path in outputs))
    target.go()
    assert "\x1b" not in recording.stop().stderr
    texts = {path.suffix: path.read_text() for path in outputs}
    for text in texts.values():
        assert "\x1b" not in text and "[31mEnd" in text
    assert "Type</script><img>;\\n\\x1b[31mEnd" in texts[".txt"]
    escaped = "</script><img>\\x3b\\n\\x1b[31mEnd"
    assert re.search(f"Method{re.escape(escaped)}[^;]*;Type{re.escape(escaped)} \\d+\n", texts[".folded"])
    assert "<img>" not in texts[".html"] + texts[".svg"]


@on_runtimes(11)
def test_a_continuation_is_named_after_its_method(clrprobe, start, runtime, gc):
    target = start("AsyncLines", runtime, gc=gc)
    recording = clrprobe.attach("alloc", target, "--format", "folded")
    target.go()
    stacks = recording.stop().folded
    continuations = stacks.where(lambda stack: stack[-1].endswith(".{continuation}"))
    assert continuations.percent_of(stacks) > 25 and "[unknown type]" not in stacks.frames, stacks
    assert all(stack[-1].startswith("System.IO.StreamReader.Read") for stack in continuations.stacks), continuations
