"""Every runtime and GC mode gives the same report. docs/compatibility.md lists what is here."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import ALL, CURRENT, LATEST, MAJORS, apps, need_program, on_runtimes, since
from harness.shares import check_shares


@pytest.mark.every_runtime
@on_runtimes(ALL)
def test_known_shares(clrprobe, start, runtime, gc):
    messages = check_shares(clrprobe, start("Shares", runtime, gc=gc))
    # Before .NET 5 the file does not state its patch release.
    version = runtime.version if runtime.major >= 5 else runtime.version[:3]
    assert f".NET {version}, {gc} GC" in messages


@on_runtimes(MAJORS)
@pytest.mark.parametrize("route", ["tick", "heap"])
def test_each_route_can_be_forced(clrprobe, start, runtime, route):
    check_shares(clrprobe, start("Shares", runtime, gc="server" if runtime.major % 2 else "workstation"),
                 "--route", route)


def test_report_names_its_route(clrprobe, start):
    target = start("Shares")
    routes = {}
    for route in ("tick", "heap"):
        recording = clrprobe.attach("alloc", target, "--route", route, "--format", "json")
        target.go()
        routes[route] = recording.stop().json["route"]
    assert "tick" in routes["tick"] and "tick" not in routes["heap"] and "Alloc" in routes["heap"]


@on_runtimes(CURRENT)
@pytest.mark.parametrize("datas", [0, 1])
def test_server_gc_with_and_without_datas(clrprobe, start, runtime, datas):
    check_shares(clrprobe, start("Shares", runtime, gc="server", env={"DOTNET_GCDynamicAdaptationMode": datas}))


@on_runtimes(since(7))
def test_standalone_gc(clrprobe, start, runtime, gc):
    target = start("Shares", runtime, gc=gc, env={"DOTNET_GCName": "libclrgc.so"})
    assert "libclrgc.so" in Path(f"/proc/{target.pid}/maps").read_text()
    check_shares(clrprobe, target)


@on_runtimes(3, 10, 11)
def test_one_processor_turns_server_gc_off(clrprobe, start, runtime):
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    target = start("Shares", runtime, under=pinned, env={"COMPlus_gcServer": 1})
    actual = "server" if target.ready["server_gc"] else "workstation"
    assert f"{actual} GC" in check_shares(clrprobe, target)


@on_runtimes(2, 3, 5, 6, 8, 10, 11)
def test_large_and_pinned_object_heaps_are_marked(clrprobe, start, runtime):
    has_pinned_heap = runtime.major >= 5
    target = start("SpecialHeaps", runtime, pinned=int(has_pinned_heap))
    recording = clrprobe.attach("alloc", target, "--by", "type")
    target.go()
    rows = re.findall(r"([\d.]+)% .* (System\.Int\d+\[\])(?:  (.*))?$", recording.stop().stdout, re.MULTILINE)
    expected = {"System.Int32[]": "", "System.Int64[]": "[large object heap]"}
    if has_pinned_heap:
        expected["System.Int16[]"] = "[pinned object heap]"
    assert {name: mark for _, name, mark in rows} == expected
    assert [float(share) for share, _, _ in rows] == pytest.approx([100 / len(rows)] * len(rows), abs=5)


def test_newer_runtime_is_tried_with_a_warning(clrprobe, start, tmp_path):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    coreclr.write_bytes(coreclr.read_bytes().replace(b"@(#)Version 11.", b"@(#)Version 19."))
    messages = check_shares(clrprobe, start("Shares", launcher=[dotnet, apps.scenarios_dll()]))
    assert ".NET 19" in messages and "newer" in messages


@on_runtimes(3)
@pytest.mark.parametrize("found_by", ["nothing", "option", "debuglink", "build id"])
def test_stripped_runtime_takes_symbols_from_a_debug_file(clrprobe, start, tmp_path, runtime, found_by):
    """3.1 does not export the table that leads to method names, so it cannot do without its symbols."""
    objcopy = need_program("objcopy")
    dotnet, coreclr = runtime.copy_to(tmp_path / "runtime")
    debug_file = (coreclr.parent if found_by == "debuglink" else tmp_path) / "coreclr.debug"
    subprocess.run([objcopy, "--only-keep-debug", coreclr, debug_file], check=True)
    subprocess.run([objcopy, "--strip-all", "--remove-section=.gnu_debuglink", coreclr], check=True)
    under = []
    if found_by == "debuglink":
        subprocess.run([objcopy, f"--add-gnu-debuglink={debug_file}", coreclr], check=True)
    elif found_by == "build id":
        build_id = re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", coreclr], text=True))[1]
        under = [need_program("bwrap"), "--dev", "/dev", "--proc", "/proc", "--ro-bind", debug_file,
                 f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"]
        for folder in ("/lib", "/lib64", tmp_path, apps.scenarios_dll().parent):
            under += ["--ro-bind", folder, folder]
    target = start("Shares", launcher=[dotnet, apps.scenarios_dll()], under=under)
    target.follow_child()

    if found_by == "nothing":
        assert "--debug-file" in clrprobe.run("alloc", "-p", target.pid, "-d", 1, status=1).stderr
    else:
        check_shares(clrprobe, target, *(["--debug-file", debug_file] if found_by == "option" else []))
