"""The target survives, and nothing is left in it. scripts/soak does the same at length."""

import fcntl
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import CLRPROBE, LATEST, Folded, Target, apps, clean_environment, need, need_program, wait_until
from harness.dotnet_trace import DotnetTrace, summarise
from harness.leftovers import bpf_objects_in_kernel, bpf_objects_of, changed_code
from harness.shares import EVERY_SAMPLE, MEGABYTES, assert_true_shares
from harness.soak import COMMANDS, ROUNDS_FOR_A_RESULT, SNAPSHOTS, Soak

# The second is how kernels before 6.10 attach.
BOTH_WAYS = pytest.mark.parametrize("env", [clean_environment(), clean_environment({"CLRPROBE_PERF_UPROBES": 1})],
                                    ids=["link", "perf event"])
# With W^X, a forked child would share its compiled code with its parent.
FORKABLE = {"DOTNET_GCgen0size": "4000000", "DOTNET_TieredCompilation": 0, "DOTNET_EnableWriteXorExecute": 0}


def is_stopped(pid):
    return "(stopped)" in Path(f"/proc/{pid}/status").read_text()


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_probes_are_removed_in_real_time_and_read_in_ordinary_time(clrprobe, start):
    need(subprocess.run(["chrt", "--fifo", "1", "true"]).returncode == 0, "real-time scheduling")
    target = start("Shares")
    recording = clrprobe.attach("alloc", target)
    target.go(megabytes=1000)
    policies = {int(task.name): os.sched_getscheduler(int(task.name))
                for task in Path(f"/proc/{recording.pid}/task").iterdir()}
    assert policies.pop(recording.pid) == os.SCHED_OTHER
    assert list(policies.values()).count(os.SCHED_FIFO) >= 2, "the fuses' thread, and one that closes links"


@BOTH_WAYS
def test_the_refill_probe_goes_though_the_reader_is_held_up(clrprobe, start, env):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "--format", "folded", env=env)
    with recording.reader_held():
        all_probes = len(changed_code(target.pid))
        with target.repeating(megabytes=20) as truth:
            wait_until(lambda: len(changed_code(target.pid)) < all_probes, "the probe to go")
    assert recording.stop().folded.total == pytest.approx(truth["allocated_bytes"], rel=0.02)


@BOTH_WAYS
def test_the_probes_of_malloc_go_though_the_reader_is_held_up(clrprobe, start, env):
    target = start("NativeLeaks")
    target.go(rounds=1)
    recording = clrprobe.attach("leaks", target, "--malloc", "--format", "folded", env=env)
    with recording.reader_held():
        assert changed_code(target.pid)
        with target.repeating(rounds=1, churn=1000):
            wait_until(lambda: not changed_code(target.pid), "the probes to go")
    assert recording.stop().folded.through("Scenarios.NativeLeaks.ByCalloc").total > 0


def test_every_command_ends_is_killed_or_is_stopped(cleanup):
    soak = Soak(cleanup, LATEST)
    for index, command in enumerate(COMMANDS):
        soak.endings[index % len(soak.endings)](command)
        soak.assert_target_is_untouched()
    for command in SNAPSHOTS:
        soak.kill_snapshot(command)
    soak.assert_nothing_is_left()


@BOTH_WAYS
def test_probes_and_bpf_objects_go_with_a_killed_clrprobe(clrprobe, start, env):
    target, bystander = start("Idle"), start("Idle")
    recording = clrprobe.attach("alloc", target, *EVERY_SAMPLE, env=env)
    objects = bpf_objects_of(recording.pid)
    assert changed_code(target.pid) and not changed_code(bystander.pid)
    assert {kind for kind, _ in objects & bpf_objects_in_kernel()} >= {"prog", "map"}
    recording.stop(status=-signal.SIGKILL, by=signal.SIGKILL)
    assert not changed_code(target.pid)
    wait_until(lambda: not objects & bpf_objects_in_kernel(), "BPF objects to be freed")


def test_two_clrprobes_and_dotnet_trace_at_once(clrprobe, start, cleanup, tmp_path):
    target = start("Shares")
    first, second, killed = (clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE) for _ in range(3))
    peer = cleanup.enter_context(DotnetTrace(target.pid, tmp_path / "peer.nettrace", "--profile", "gc-verbose"))
    # The breakpoints are shared, and must outlast any one of their owners.
    killed.stop(status=None, by=signal.SIGKILL)
    truth = target.go(megabytes=MEGABYTES)
    for recording in (first, second):
        assert_true_shares(recording.stop().folded, truth)
    peer.stop()
    allocated = summarise(tmp_path / "peer.nettrace")[0]["allocated"]
    assert sum(allocated.values()) == pytest.approx(truth["allocated_bytes"], rel=0.1)
    assert not changed_code(target.pid) and target.exit() == 0


@BOTH_WAYS
def test_forked_child_is_not_recorded_and_keeps_no_breakpoint(clrprobe, start, env):
    target = start("Forks", env=FORKABLE)
    own_changes = changed_code(target.pid)
    recording = clrprobe.attach("alloc", target, "--format", "folded", *EVERY_SAMPLE, env=env)
    child = target.go(then="fork")["child"]
    wait_until(lambda: is_stopped(child), "the child to allocate")
    stacks = recording.stop().folded
    assert stacks.ending("Scenarios.Forks.OfParent").total > 0
    assert stacks.ending("Scenarios.Forks.OfChild").total == 0
    assert changed_code(child) == changed_code(target.pid) == own_changes
    os.kill(child, signal.SIGCONT)
    assert os.waitstatus_to_exitcode(target.go(then="reap")["wait_status"]) == 7


def test_probes_are_taken_away_while_a_report_waits_for_its_reader(clrprobe, start, cleanup, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = cleanup.enter_context(open(tmp_path / "pipe", "r+b", buffering=0))
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    target = start("Shares")
    clrprobe.attach("alloc", target, "-i", 0.1, "--max-overhead", 0.1, "--format", "html", "-o", tmp_path / "pipe")
    wait_until(lambda: not select.select([], [pipe], [], 0)[1], "the pipe to fill")
    all_probes = len(changed_code(target.pid))
    with target.repeating(megabytes=20):
        wait_until(lambda: len(changed_code(target.pid)) < all_probes, "a window to close")


def test_exec_ends_the_recording(clrprobe, start):
    target = start("Forks")
    recordings = [clrprobe.attach("alloc", target, *EVERY_SAMPLE), clrprobe.attach("cpu", target, "-F", 999)]
    target.go()
    target.begin(then="exec")
    target.wait_until_ready()
    for recording in recordings:
        assert "become another program" in recording.wait().stderr
    assert not changed_code(target.pid)
    assert target.go()["allocated_bytes"] > 0


def test_every_command_for_one_target_ends_with_it(clrprobe, start):
    target = start("Churn")
    recordings = [clrprobe.start(name, "-p", target.pid, *options) for name, *options in COMMANDS if name != "agent"]
    for recording in recordings:
        recording.wait_until_attached()
    for _ in range(ROUNDS_FOR_A_RESULT):
        target.go()
    target.begin()
    target.signal(signal.SIGKILL)
    for recording in recordings:
        result = recording.wait(status=None)
        assert result.status == 0, f"{recording.command}\n{result.stderr}"


def test_successor_with_the_same_pid_is_left_alone(clrprobe, cleanup, tmp_path):
    (tmp_path / "successor").symlink_to(LATEST.dotnet)
    script = '"$1" "$3" Churn; echo 1 >/proc/sys/kernel/ns_last_pid; "$2" "$3" Churn; exit'
    namespace = cleanup.enter_context(Target(
        [need_program("unshare"), "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh", LATEST.dotnet,
         tmp_path / "successor", apps.scenarios_dll()], env=clean_environment({"DOTNET_EnableDiagnostics": 0})))
    namespace.wait_until_ready()
    pid, [shell] = namespace.ready["pid"], children_of(namespace.pid)
    recordings = [clrprobe.start(*command, "-p", pid, "--threads", "-o", tmp_path / f"{command[0]}.folded",
                                 under=["nsenter", "--target", shell, "--pid", "--mount"])
                  for command in (["alloc", *EVERY_SAMPLE], ["cpu", "-F", 999], ["offcpu", "--idle"])]
    for recording in recordings:
        recording.wait_until_attached()
    for _ in range(10):
        namespace.go()
    # Stopped, they cannot see the first process end before the second is at work.
    for recording in recordings:
        os.kill(children_of(recording.pid)[0], signal.SIGSTOP)
    os.kill(children_of(shell)[0], signal.SIGKILL)
    namespace.wait_until_ready()
    assert namespace.ready["pid"] == pid
    namespace.go()
    assert not changed_code(children_of(shell)[0])
    for recording in recordings:
        os.killpg(recording.pid, signal.SIGCONT)
        recording.wait()
    for name in ("alloc", "cpu", "offcpu"):
        stacks = Folded.parse((tmp_path / f"{name}.folded").read_text())
        assert stacks.where(lambda stack: "dotnet" in stack[0]).total > 0
        assert stacks.where(lambda stack: "successor" in stack[0]).total == 0


def test_started_program_goes_on_if_clrprobe_is_killed_while_it_is_paused(start):
    launcher = start("Idle", under=[CLRPROBE, "alloc", "--"], wait=False)
    [program] = wait_until(lambda: children_of(launcher.pid), "the program to start")
    wait_until(lambda: is_stopped(program) or "recording" in launcher.stderr.so_far(), "the program to be paused")
    launcher.signal(signal.SIGKILL)
    launcher.wait_until_ready()
    launcher.go()
    assert not changed_code(program)
