"""Targets that clrprobe starts, that are still starting, or that are stopped."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import CLRPROBE, LATEST, Folded, apps, clean_environment, on_runtimes, wait_until
from harness.deployments import SINGLE_FILE
from harness.shares import EVERY_SAMPLE, MEGABYTES, OPTIMISED, assert_true_shares, check_shares


@pytest.fixture
def launch(clrprobe, start, tmp_path):
    """Starts Shares as `clrprobe alloc -- COMMAND`. The result speaks to the scenario and signals clrprobe."""
    def launch_shares(runtime=LATEST, *options, **how):
        under = [CLRPROBE, "alloc", "-o", tmp_path / "alloc.folded", *EVERY_SAMPLE, *options, "--"]
        # With tiering, code would first run just before the exit.
        target = start("Shares", runtime, under=under, env=OPTIMISED, **how)
        target.expect(target.stderr, "clrprobe: recording")
        return target

    return launch_shares


def report_in(folder):
    return Folded.parse((folder / "alloc.folded").read_text())


@on_runtimes(2, 6, 8, 10, 11)
def test_started_program_is_recorded_until_it_exits(launch, tmp_path, runtime):
    target = launch(runtime)
    truth = target.go(megabytes=MEGABYTES)
    assert target.exit() == 0
    assert_true_shares(report_in(tmp_path), truth, target_is_gone=True)


def test_started_single_file_program_under_server_gc(launch, tmp_path):
    target = launch(launcher=[SINGLE_FILE.executable], gc="server")
    truth = target.go(megabytes=MEGABYTES)
    assert target.exit() == 0
    assert_true_shares(report_in(tmp_path), truth, target_is_gone=True)


def test_started_through_a_script_that_ends_with_exec(launch, tmp_path):
    target = launch(launcher=["sh", "-c", 'sleep 0.2; exec "$@"', "sh", LATEST.dotnet, apps.scenarios_dll()])
    truth = target.go(megabytes=MEGABYTES)
    assert target.exit() == 0
    assert_true_shares(report_in(tmp_path), truth, target_is_gone=True)


def test_started_program_is_recorded_from_its_first_allocations(clrprobe, tmp_path):
    recording = clrprobe.start("alloc", "-o", tmp_path / "alloc.folded", *EVERY_SAMPLE, "--",
                               LATEST.dotnet, apps.scenarios_dll(), "TenCallers")
    recording.send("go")
    recording.stdin.close()
    recording.wait()
    assert report_in(tmp_path).ending("Scenarios.Order").total == pytest.approx(20 << 20, rel=0.25)


def test_signals_are_passed_on_to_a_started_program(launch, tmp_path):
    target = launch()
    truth = target.go(megabytes=MEGABYTES)
    target.signal(signal.SIGTERM)
    assert target.wait_for_exit() == 0
    assert not Path(f"/proc/{target.ready['pid']}").exists()
    assert_true_shares(report_in(tmp_path), truth, target_is_gone=True)


def test_program_is_started_as_the_user_who_called_sudo(clrprobe):
    sudo = clean_environment({"SUDO_UID": 65534, "SUDO_GID": 65534, "SUDO_USER": "nobody"})
    result = clrprobe.run("alloc", "--", "sh", "-c", "id -u; id -G; grep CapEff /proc/self/status", env=sudo, status=1)
    assert result.stdout.split() == ["65534", "65534", "CapEff:", "0" * 16]
    assert ".NET" in result.stderr


def test_program_that_cannot_be_started(clrprobe, tmp_path):
    result = clrprobe.run("alloc", "--", tmp_path / "missing", status=1)
    assert "missing" in result.stderr and "No such file" in result.stderr


@on_runtimes(3, 8, 10, 11)
@pytest.mark.parametrize("delay_ms", [0, 20, 50])
def test_attach_waits_for_a_runtime_that_is_starting(clrprobe, start, runtime, delay_ms):
    target = start("Shares", runtime, wait=False, env={"COMPlus_gcServer": int(delay_ms == 20)})
    time.sleep(delay_ms / 1000)
    recording = clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE)
    target.wait_until_ready()
    truth = target.go(megabytes=MEGABYTES)
    assert_true_shares(recording.stop().folded, truth)
    assert target.exit() == 0


def stop(target):
    target.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)


def is_stopped(target):
    return "(stopped)" in Path(f"/proc/{target.pid}/status").read_text()


def test_target_stopped_before_the_recording(clrprobe, start):
    target = start("Shares")
    stop(target)
    assert "stopped" in clrprobe.run("alloc", "-p", target.pid, "-d", 0.2, status=3).stderr
    assert is_stopped(target)
    target.signal(signal.SIGCONT)
    check_shares(clrprobe, target)


def test_target_stopped_during_the_recording(clrprobe, start):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE)
    target.go(megabytes=50)
    with target.repeating(megabytes=10):
        stop(target)
        assert recording.stop().folded.ending("Scenarios.Shares.MakeOrders", "Scenarios.Order").total > 0
        assert is_stopped(target)
        target.signal(signal.SIGCONT)
        wait_until(lambda: not is_stopped(target), "the target to continue")
