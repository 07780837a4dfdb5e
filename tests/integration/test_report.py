"""`report` and `diff`, and Go's pprof as a reader and a writer that is not ours."""

import gzip
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import ROOT, need_program
from harness.go_pprof import go_pprof

# `clrprobe alloc --lines` of the SpecialHeaps scenario, made by version 0.1.0. Every later version must open it.
SAVED = ROOT / "tests" / "data" / "alloc-0.1.0.pb.gz"
TOTAL = {"value": 315811624, "margin": 9031226, "count": 51605}


def go_top(path, *arguments):
    """pprof's total, and its flat value for each function."""
    text, _ = go_pprof("-top", "-nodefraction=0", *arguments, path)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +\S+ +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text, re.MULTILINE)
    return int(re.search(r"of (\d+)\w* total", text)[1]), {name: int(flat) for flat, name in rows if int(flat)}


@pytest.mark.parametrize("kind", ["alloc", "calls", "cpu", "exceptions", "locks", "offcpu"])
@pytest.mark.parametrize("ending", ["json", "folded"])
def test_recordings_of_the_first_version_give_the_reports_that_it_gave(clrprobe, kind, ending):
    saved = SAVED.with_name(f"{kind}-0.1.0.pb.gz")
    expected = SAVED.with_name(f"{kind}-0.1.0.{ending}").read_text()
    assert clrprobe.run("report", saved, "--format", ending).stdout == expected


@pytest.mark.parametrize("ending", ["json", "folded"])
def test_a_recording_made_on_arm64_gives_the_reports_that_it_gave_there(clrprobe, ending):
    saved = SAVED.with_name("alloc-arm64.pb.gz")
    expected = SAVED.with_name(f"alloc-arm64.{ending}").read_text()
    assert clrprobe.run("report", saved, "--format", ending).stdout == expected


def test_a_recording_of_the_first_version_still_opens(clrprobe):
    report = clrprobe.run("report", SAVED, "--format", "json", under=["setpriv", "--bounding-set=-all"]).json
    assert report["kind"] == "alloc" and report["runtime"].startswith(".NET 10")
    assert report["total"] == TOTAL
    types = {row["name"]: row for row in report["types"]}
    assert types["System.Int64[]"]["large_heap_value"] == types["System.Int64[]"]["value"] > 0
    assert types["System.Int16[]"]["pinned_heap_value"] == types["System.Int16[]"]["value"] > 0
    assert "Scenarios.SpecialHeaps.Run (SpecialHeaps.cs:13)" in [row["name"] for row in report["methods"]]


def test_every_output_of_a_recording_agrees_with_go(clrprobe, start, tmp_path):
    target = start("Shares")
    saved, direct = tmp_path / "a.pb.gz", tmp_path / "a.json"
    recording = clrprobe.attach("alloc", target, "-o", saved, "-o", direct, "-o", tmp_path / "a.svg", "-o", "-")
    target.go()
    text = recording.stop().stdout
    ours, reread = json.loads(direct.read_text()), clrprobe.run("report", saved, "--format", "json").json
    total, flat = go_top(saved, "-unit=byte")
    assert total == pytest.approx(ours["total"]["value"], abs=1)
    assert flat == pytest.approx({row["name"]: row["value"] for row in ours["methods"]}, abs=20)
    assert go_top(saved, "-sample_index=alloc_objects")[0] == pytest.approx(ours["total"]["count"], abs=1)
    tags, complaints = go_pprof("-tags", saved)
    assert "Scenarios.Pair<Scenarios.Order>" in tags and "thread:" in tags and complaints == ""
    assert reread["quality"] == ours["quality"] and reread["duration_ns"] == ours["duration_ns"]
    assert reread["total"] == pytest.approx(ours["total"], rel=1e-4) and ours["types"][0]["margin"] > 0
    assert clrprobe.run("report", saved, "--format", "folded").folded.total == total
    assert re.search(r"±.*%.*Scenarios\.Order\n", text)

    boxes = {box[0].text.split(" (")[0]: float(box[1].get("width"))
             for box in ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}g")}
    assert boxes["Scenarios.Shares.MakeOrders"] / boxes["all"] == pytest.approx(ours["methods"][0]["share"], abs=0.005)


@pytest.mark.parametrize("command, scenario, arguments", [
    ("exceptions", "Throws", {"count": 7}),
    ("locks", "Contention", {"count": 1, "hold_ms": 20}),
    ("cpu", "SplitTime", {"rounds": 1000}),
    ("offcpu", "Blocking", {}),
])
def test_other_kinds_are_saved_whole(clrprobe, start, tmp_path, command, scenario, arguments):
    target = start(scenario)
    saved = tmp_path / "a.pb.gz"
    recording = clrprobe.attach(command, target, "-o", saved, "-o", "-", "--format", "json")
    target.go(**arguments)
    ours, reread = recording.stop().json, clrprobe.run("report", saved, "--format", "json").json
    assert reread["kind"] == ours["kind"] == command and reread["quality"] == ours["quality"]
    for table in ("types", "methods"):
        values = [{row["name"]: row["value"] for row in report[table]} for report in (ours, reread)]
        assert values[0] == pytest.approx(values[1], abs=20)
    unit = ["-unit=ns"] if ours["unit"] == "nanoseconds" else []
    assert 0 < go_top(saved, *unit)[0] == pytest.approx(ours["total"]["value"], abs=1)


def test_filters_while_recording(clrprobe, start):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "--format", "folded", "--threads", "--fold-framework",
                                "--focus", "Shares.Turn", "--exclude", "MakeBuffers")
    target.go()
    stacks = recording.stop().folded.stacks
    assert {stack[1] for stack in stacks} == {"Scenarios.Shares.Turn"}
    assert all(stack[0].startswith(f"[thread {target.pid} ") for stack in stacks)
    assert {stack[-2] for stack in stacks} == {"Scenarios.Shares.MakeOrders", "Scenarios.Shares.MakePairs"}


def test_go_sees_our_lines(clrprobe, tmp_path):
    clrprobe.run("report", SAVED, "-o", tmp_path / "again.pb.gz")
    listing, _ = go_pprof("-top", "-lines", tmp_path / "again.pb.gz")
    assert listing.startswith("File: dotnet\n")
    assert "Scenarios.SpecialHeaps.Run /src/scenarios/SpecialHeaps.cs:13\n" in listing


@pytest.mark.parametrize("kind, sample_type, total", [
    ("exceptions", "exceptions", 7), ("locks", "delay", 7000), ("offcpu", "off_cpu", 7000), ("calls", "calls", 7)])
def test_go_sees_the_unit_of_each_kind(clrprobe, tmp_path, kind, sample_type, total):
    (tmp_path / "in").write_text("A.Main;A.Wait;A.Leaf 7\n")
    clrprobe.run("report", tmp_path / "in", "--kind", kind, "-o", tmp_path / "a.pb.gz")
    assert go_top(tmp_path / "a.pb.gz", f"-sample_index={sample_type}", *(["-unit=ns"] * (total > 7)))[0] == total


def test_we_read_what_go_writes(clrprobe, tmp_path):
    (tmp_path / "a.go").write_text("package a\nfunc F(x []int) []int { return append(x, 1) }\n")
    subprocess.run([need_program("go"), "tool", "compile", "-p=a", "-memprofile=heap", "-memprofilerate=1", "a.go"],
                   cwd=tmp_path, check=True)
    # The compiler may write the older text form, which pprof converts.
    compiler = subprocess.check_output(["go", "tool", "-n", "compile"], text=True).strip()
    go_pprof("-proto", f"-output={tmp_path}/heap.pb.gz", compiler, tmp_path / "heap")
    total, flat = go_top(tmp_path / "heap.pb.gz", "-sample_index=alloc_space", "-unit=byte")
    ours = clrprobe.run("report", tmp_path / "heap.pb.gz", "--sample-type", "alloc_space", "--format", "json").json
    assert ours["total"]["value"] == total > 0
    assert {row["name"]: row["value"] for row in ours["methods"]} == flat


def test_filters_threads_and_top(clrprobe):
    def folded(*arguments):
        return clrprobe.run("report", SAVED, "--format", "folded", *arguments).folded

    whole, longs = folded(), folded("--include", "System.Int64[]")
    assert 0 < longs.total == pytest.approx(whole.total - folded("--exclude", "Int64").total, abs=1)
    roots = {stack[0].split(" (")[0] for stack in folded("--focus", r"Heaps\.Run").stacks}
    assert roots == {"Scenarios.SpecialHeaps.Run"}
    assert all(re.fullmatch(r"\[thread \d+ .+\]", stack[0]) for stack in folded("--threads").stacks)
    own = folded("--fold-framework")
    assert own.total == whole.total
    assert not any(frame.startswith("System.") for stack in own.stacks for frame in stack[:-1])
    assert len(clrprobe.run("report", SAVED, "--by", "type", "--top", 2).stdout.split("TYPE\n")[1].splitlines()) == 2
    nothing = clrprobe.run("report", SAVED, "--include", "[cut]", status=3)
    assert "no stack is left after --include '[cut]'" in nothing.stderr


def test_folded_stacks_of_other_tools(clrprobe, tmp_path):
    lines = ["dotnet;start_thread;instance void [Shop] Shop.Cart::Add(class Shop.Order)[OptimizedTier1] 3",
             "java/lang/Thread.run_[j];Main.work_[i];do_syscall_64_[k] 4"]
    (tmp_path / "in.gz").write_bytes(gzip.compress(("\ufeff" + "\r\n\r\n".join(lines)).encode()))
    assert clrprobe.run("report", tmp_path / "in.gz", "--format", "folded").stdout.splitlines() == lines[::-1]


@pytest.mark.parametrize("content, message", [
    (lambda: SAVED.read_bytes()[:-20], "it is truncated"),
    (lambda: gzip.decompress(SAVED.read_bytes())[:-3], "it ends in the middle of a field"),
    (lambda: b"Nettrace\x14\0\0\0!FastSerialization.1", "neither folded stacks nor a whole pprof profile"),
    (lambda: b"a;b 1\n\na;c\n", "line 3 does not end in a space and a number: a;c"),
    (lambda: "a;b 1\n".encode("utf-16"), "it is UTF-16 text"),
    (lambda: b"\n", "holds no samples"),
    (lambda: gzip.compress(bytes(1_000_000)) * 513, "more than the limit of 512 MB"),
], ids=["truncated", "cut", "foreign", "line", "utf-16", "empty", "oversized"])
def test_a_bad_file_is_refused_with_its_cause(clrprobe, tmp_path, content, message):
    (tmp_path / "in").write_bytes(content())
    assert message in clrprobe.run("report", tmp_path / "in", "-o", tmp_path / "out.html", status=1).stderr
    assert not (tmp_path / "out.html").exists()


def test_diff_compares_rates(clrprobe, tmp_path):
    # A later duration field overrides an earlier one: the same bytes in 2 s and in 1 s.
    for name, nanoseconds in (("before", b"\x80\xa8\xd6\xb9\x07"), ("after", b"\x80\x94\xeb\xdc\x03")):
        (tmp_path / name).write_bytes(gzip.decompress(SAVED.read_bytes()) + b"\x50" + nanoseconds)
    files = tmp_path / "before", tmp_path / "after"
    total = clrprobe.run("diff", *files, "--format", "json").json["total"]
    assert (total["before"], total["after"]) == (TOTAL["value"] / 2, TOTAL["value"])
    failed = clrprobe.run("diff", *files, "--fail-above", 99, status=1)
    assert "(+100.0%), which is above the limit of 99%" in failed.stderr
    assert re.search(r"Top types that grew\n.*\n.*/s .* \+100.0%  System", failed.stdout)
    clrprobe.run("diff", *files, "--fail-above", 100)
    assert "Top methods that shrank" in clrprobe.run("diff", *reversed(files), "--fail-above", 0).stdout


def test_diff_of_folded_files(clrprobe, tmp_path):
    (tmp_path / "before").write_text("Main;Gone 30\nMain;Same 5\n")
    (tmp_path / "after").write_text("Main;New 10\nMain;Same 5\n")
    files = tmp_path / "before", tmp_path / "after"
    assert clrprobe.run("diff", *files, "--format", "folded", "--fail-above", 0).stdout == (
        "Main;Gone 30.000 0.000\nMain;New 0.000 10.000\nMain;Same 5.000 5.000\n")
    clrprobe.run("diff", *files, "--include", "New", "--fail-above", 1000, status=1)
    svg = ElementTree.fromstring(clrprobe.run("diff", *files, "--format", "svg").stdout)
    fills = {box[0].text.split(" (")[0]: box[1].get("fill") for box in svg.iter("{http://www.w3.org/2000/svg}g")}
    assert (fills["New"], fills["Gone"], fills["Same"]) == ("#ff7070", "#70b7ff", "#e8e8e8")
    assert "cannot compare" in clrprobe.run("diff", SAVED, files[0], "--kind", "locks", status=1).stderr


def pprof_of_one_sample(cpu_ns, lock_ns):
    """Two sample types, and no default one."""
    def field(number, payload):
        return bytes([number << 3 | 2, len(payload)]) + payload

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    return (field(1, b"\x08\x01\x10\x02") + field(1, b"\x08\x03\x10\x02")
            + field(2, b"\x08\x01" + field(2, varint(cpu_ns) + varint(lock_ns)))
            + field(4, b"\x08\x01" + field(4, b"\x08\x01")) + field(5, b"\x08\x01\x10\x04")
            + b"".join(field(6, text) for text in (b"", b"cpu", b"nanoseconds", b"lock_time", b"Work")))


def test_without_a_default_the_last_sample_type_with_data_is_shown(clrprobe, tmp_path):
    path = tmp_path / "peer.pprof"
    for lock_ns, shown in ((5, 5), (0, 3_000_000_000)):
        path.write_bytes(pprof_of_one_sample(3_000_000_000, lock_ns))
        assert clrprobe.run("report", path, "--format", "json").json["total"]["value"] == shown
    assert "one of: cpu\n" in clrprobe.run("report", path, "--sample-type", "lock_time", status=3).stderr


def test_fractions_keep_their_shares_in_every_format(clrprobe, tmp_path):
    text = "main;a 0.4\nmain;b 0.3\nmain;c 0.3\n"
    folded, saved = tmp_path / "fractions.folded", tmp_path / "fractions.pb.gz"
    folded.write_text(text)
    clrprobe.run("report", folded, "-o", saved)
    assert go_top(saved) == (10, {"a": 4, "b": 3, "c": 3})
    for path in (folded, saved):
        def report(format):
            return clrprobe.run("report", path, "--format", format)

        assert report("folded").stdout == text
        assert [row["value"] for row in report("json").json["stacks"]] == [0.4, 0.3, 0.3]
        assert report("speedscope").json["profiles"][0]["weights"] == [0.4, 0.3, 0.3]
        assert re.search(r"0\.4 +40\.0%", report("text").stdout) and "0.4, 40.0%" in report("svg").stdout


@pytest.mark.parametrize("pattern, status", [("a{1,32767}{1,32767}", 0), ("a{32767}{32767}", 2)])
def test_a_pattern_with_huge_counts_takes_little_memory(clrprobe, pattern, status):
    result = clrprobe.run("report", SAVED, "--include", pattern, status=status, under=["prlimit", f"--data={64 << 20}"])
    assert ("the limit" in result.stderr) == bool(status)
