"""Each mistake gets one clear message, the next step, and its exit status."""

import os
import shutil
from pathlib import Path

import pytest

from harness import CLRPROBE, LATEST, Child, Recording, apps, need_program
from harness.deployments import NATIVE_AOT


def assert_refused(result, cause, next_step):
    assert result.stdout == ""
    message, advice = result.stderr.splitlines()
    assert message.startswith("clrprobe: ") and cause in message
    assert advice.startswith("clrprobe: next step: ") and next_step in advice


def test_no_such_process(clrprobe):
    # PIDs are always below this.
    pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert_refused(clrprobe.run("alloc", "-p", pid, status=1), f"no process has PID {pid}", "clrprobe ps")


def test_thread_id(clrprobe, start):
    target = start("Idle")
    thread = min(set(map(int, os.listdir(f"/proc/{target.pid}/task"))) - {target.pid})
    assert_refused(clrprobe.run("alloc", "-p", thread, status=1), "id of a thread", f"-p {target.pid}")


def test_not_dotnet(clrprobe, cleanup):
    other = cleanup.enter_context(Child(["cat"]))
    assert_refused(clrprobe.run("alloc", "-p", other.pid, status=1), "not a .NET process", "clrprobe ps")


def test_native_aot_is_refused_by_name(clrprobe, start):
    target = start("Shares", launcher=[NATIVE_AOT.executable])
    assert_refused(clrprobe.run("alloc", "-p", target.pid, status=1), "NativeAOT", "perf")


def test_mono_is_refused_by_name(clrprobe, start):
    mono = need_program("mono")
    program = apps.compile_assembly("Waiter", [apps.APPS / "mono" / "Waiter.cs"], reference="/usr/lib/mono/4.5")
    target = start("Waiter", launcher=[mono, program])
    assert_refused(clrprobe.run("alloc", "-p", target.pid, status=1), "runs on Mono", "profiler")


@pytest.mark.parametrize("owner", ["root", "the same user"])
def test_no_privileges(clrprobe, start, cleanup, public_path, owner):
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    dotnet, _ = LATEST.copy_to(public_path / "runtime")
    program = shutil.copytree(apps.scenarios_dll().parent, public_path / "app") / "Scenarios.dll"
    target = start("Idle", launcher=[dotnet, program], under=[] if owner == "root" else as_nobody)
    command = [*as_nobody, shutil.copy(CLRPROBE, public_path), "alloc", "-p", target.pid]
    assert_refused(cleanup.enter_context(Recording(command)).wait(status=1), "cannot", "sudo")


def test_kernel_without_btf(clrprobe, start):
    hide_btf = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    result = clrprobe.run("alloc", "-p", start("Idle").pid, "-d", 1, under=hide_btf, status=1)
    assert_refused(result, "BTF", "CONFIG_DEBUG_INFO_BTF")


def test_unrecognised_build(clrprobe, start, tmp_path):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    coreclr.write_bytes(coreclr.read_bytes().replace(b"@(#)Version ", b"@(#)Unknown "))
    target = start("Idle", launcher=[dotnet, apps.scenarios_dll()])
    assert_refused(clrprobe.run("alloc", "-p", target.pid, status=1), "unrecognised build", "clrprobe doctor")


@pytest.mark.parametrize("path", ["missing/alloc.html", "folder.html"])
def test_unwritable_output_is_found_before_recording(clrprobe, start, tmp_path, path):
    (tmp_path / "folder.html").mkdir()
    result = clrprobe.run("alloc", "-p", start("Idle").pid, "-o", "good.txt", "-o", path, cwd=tmp_path, status=1)
    assert_refused(result, f"cannot write {path}", "folder")
    assert os.listdir(tmp_path) == ["folder.html"]


def test_idle_target_gives_status_3_and_spoils_no_earlier_file(clrprobe, start, tmp_path):
    earlier = tmp_path / "alloc.txt"
    earlier.write_text("an earlier report")
    result = clrprobe.run("alloc", "-p", start("Idle").pid, "-d", 0.2, "-o", earlier, "-o", tmp_path / "new.html",
                          status=3)
    assert "allocat" in result.stderr.splitlines()[-2] and "next step" in result.stderr.splitlines()[-1]
    assert list(tmp_path.iterdir()) == [earlier] and earlier.read_text() == "an earlier report"


def test_killed_recording_leaves_no_file(clrprobe, start, tmp_path):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "-o", tmp_path / "alloc.html")
    target.go(megabytes=10)
    recording.close()
    assert not os.listdir(tmp_path)
    assert target.go(megabytes=10)["allocated_bytes"] > 0


@pytest.mark.parametrize("arguments, cause", [
    ([], "-p PID"),
    (["-p", "shop"], "'shop' is not a number"),
    (["-p", "PID", "--", "true"], "-p"),
    (["-p", "PID", "-d", "-1"], "'-1' is not a number"),
    (["-p", "PID", "--format", "xml"], "xml"),
    (["-p", "PID", "--by", "colour"], "colour"),
    (["-p", "PID", "--max-overhead", "lots"], "lots"),
    (["-p", "PID", "--frobnicate"], "--frobnicate"),
])
def test_wrong_usage(clrprobe, cleanup, arguments, cause):
    pid = cleanup.enter_context(Child(["cat"])).pid
    result = clrprobe.run("alloc", *(pid if word == "PID" else word for word in arguments), status=2)
    assert result.stdout == "" and cause in result.stderr and "next step" in result.stderr


@pytest.mark.parametrize("word, nearest", [("aloc", "alloc"), ("exception", "exceptions"), ("CPU", "cpu")])
def test_unknown_command(clrprobe, word, nearest):
    assert_refused(clrprobe.run(word, "-p", 1, status=2),
                   f"unknown command '{word}'; the nearest is '{nearest}'", "help")
