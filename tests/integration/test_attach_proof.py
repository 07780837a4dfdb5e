""""Nothing happened" is said only when it is true."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import LATEST, MAJORS, apps, clean_environment, on_runtimes, since, wait_until
from harness.paths import APPS

THROWER = "Scenarios.Throws.Level10"
BOTH_KINDS_OF_UPROBE = pytest.mark.parametrize("env", [{}, {"CLRPROBE_PERF_UPROBES": 1}], ids=["links", "perf"])


def assert_throws_are_counted(recording, target):
    truth = target.go(count=5)
    stacks = recording.stop().folded
    assert stacks.total == truth["thrown"] and stacks.through(THROWER).total == 5


@pytest.fixture
def start_on_overlay(start, cleanup, tmp_path):
    """Gives the target, and the path of its libcoreclr.so in the mount."""
    def start_there(scenario):
        _, coreclr = LATEST.copy_to(tmp_path / "lower layer")
        for name in ("upper", "work", "merged"):
            (tmp_path / name).mkdir()
        merged = tmp_path / "merged"
        layers = f"lowerdir={tmp_path}/lower layer,upperdir={tmp_path}/upper,workdir={tmp_path}/work"
        subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", merged], check=True)
        cleanup.callback(subprocess.run, ["umount", "--lazy", merged])
        target = start(scenario, launcher=[merged / "dotnet", apps.scenarios_dll()])
        return target, merged / coreclr.relative_to(tmp_path / "lower layer")

    return start_there


def replace_as_dpkg_does(path):
    os.link(path, f"{path}.dpkg-tmp")
    os.rename(shutil.copy(path, f"{path}.dpkg-new"), path)
    os.unlink(f"{path}.dpkg-tmp")


@BOTH_KINDS_OF_UPROBE
@pytest.mark.parametrize("copy_up", [lambda path: path.chmod(0o755), replace_as_dpkg_does], ids=["chmod", "dpkg"])
def test_a_runtime_that_overlayfs_copied_up_is_probed_in_its_layer(clrprobe, start_on_overlay, copy_up, env):
    target, coreclr = start_on_overlay("Throws")
    copy_up(coreclr)
    assert_throws_are_counted(
        clrprobe.attach("exceptions", target, "--format", "folded", env=clean_environment(env)), target)


def test_a_layer_out_of_sight_is_named_as_the_cause(clrprobe, start_on_overlay, tmp_path):
    target, coreclr = start_on_overlay("Throws")
    coreclr.chmod(0o755)
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', tmp_path / "lower layer"]
    for command in ("exceptions", "alloc", "locks", "gc"):
        assert "overlayfs has copied" in clrprobe.run(command, "-p", target.pid, under=hidden, status=1).stderr
    assert re.search(r"NO +probes +overlayfs", clrprobe.run("doctor", "-p", target.pid, under=hidden, status=1).stdout)


@pytest.mark.parametrize("seconds", [-100, 100_000])
def test_in_a_shifted_time_namespace(clrprobe, start, seconds):
    shifted = ["unshare", "--time", "--fork", "--kill-child", "--monotonic", seconds]
    target = start("Throws")
    with target.repeating():
        assert clrprobe.run("exceptions", "-p", target.pid, "-d", 0.3, "--format", "folded", under=shifted) \
            .folded.through(THROWER).total > 0
    target = start("Blocking")
    stacks = clrprobe.run("offcpu", "-p", target.pid, "-d", 0.3, "--format", "folded", under=shifted).folded
    assert 299_000 < stacks.through("Scenarios.Blocking.Stuck").total < 50_000_000


@pytest.fixture
def start_in_native_host(start, tmp_path):
    def start_hosted(scenario, runtime=LATEST):
        apps.run_tool("gcc", "-Wall", "-Werror", APPS / "native_host" / "host.c", "-o", tmp_path / "host")
        hostfxr = next(runtime.root.glob("host/fxr/*/libhostfxr.so"))
        return start(scenario, launcher=[tmp_path / "host", hostfxr, runtime.root, apps.scenarios_dll()])

    return start_hosted


def end_main_thread(target):
    target.signal(signal.SIGUSR1)
    wait_until(lambda: "(zombie)" in Path(f"/proc/{target.pid}/status").read_text(), "the main thread to exit")


@BOTH_KINDS_OF_UPROBE
@on_runtimes(6, 11)
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_process_whose_main_thread_has_exited_is_recorded(clrprobe, start_in_native_host, runtime, when, env):
    target = start_in_native_host("Throws", runtime)
    if when == "before":
        end_main_thread(target)
    recording = clrprobe.attach("exceptions", target, "--format", "folded", env=clean_environment(env))
    if when == "during":
        end_main_thread(target)
    assert_throws_are_counted(recording, target)


def test_every_kind_of_probe_reaches_a_process_without_its_main_thread(clrprobe, start_in_native_host):
    target = start_in_native_host("Shares")
    end_main_thread(target)
    assert re.search(rf"^ *{target.pid} .*{LATEST}", clrprobe.run("ps").stdout, re.MULTILINE)
    assert " NO " not in clrprobe.run("doctor", "-p", target.pid).stdout
    with target.repeating(megabytes=10):
        for command in ("alloc", "cpu", "offcpu"):
            stacks = clrprobe.run(command, "-p", target.pid, "-d", 0.5, "--format", "folded").folded
            assert any(frame.startswith("Scenarios.") for frame in stacks.frames), (command, stacks)
            assert "[incomplete]" not in stacks.frames


# With these withheld, every sample is dropped as it arrives: as if the probes were in the wrong place.
BLIND = clean_environment({"CLRPROBE_WITHHOLD": "samples"})


@on_runtimes(since(3))
@pytest.mark.parametrize("command, scenario, arguments, unit", [
    ("exceptions", "Throws", {}, "exceptions"),
    ("alloc", "Shares", {"megabytes": 50}, "bytes allocated"),
    ("gc", "Pauses", {"objects": 10}, "collections"),
    ("locks", "Contention", {"hold_ms": 10}, "lock contentions"),
])
def test_an_empty_result_that_the_runtime_belies_is_a_failure(clrprobe, start, runtime, command, scenario,
                                                              arguments, unit):
    target = start(scenario, runtime, **arguments)
    recording = clrprobe.attach(command, target, env=BLIND)
    target.go()
    assert re.search(rf"by its own count process \d+ had \d+ {unit}", recording.stop(status=1).stderr)


def test_an_empty_cpu_profile_that_the_kernel_belies_is_a_failure(clrprobe, start):
    target = start("Shares")
    recording = clrprobe.attach("cpu", target, "-F", 999, env=BLIND)
    target.go(megabytes=2000)
    assert "ms on a processor" in recording.stop(status=1).stderr


@on_runtimes(MAJORS)
def test_doctor_tries_a_probe(clrprobe, start, runtime):
    report = clrprobe.run("doctor", "-p", start("Idle", runtime).pid).stdout
    assert re.search(r"ok +probes +.*showed in its memory", report)
