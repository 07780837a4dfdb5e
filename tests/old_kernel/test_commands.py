"""Loads and attaches every BPF program, with work small enough for an emulated machine. scripts/old-kernel runs it."""

import contextlib
import re
import signal
from pathlib import Path

import pytest

from harness import LATEST, Clrprobe, Target, apps, clean_environment, need, wait_until
from harness.leftovers import changed_code
from harness.paths import IS_GUEST

# Of a round of Churn, three quarters happen on threads that did not exist when clrprobe attached.
THROWS_PER_ROUND = 4 * 5
ROUNDS = 4
STEP = "Scenarios.Churn.Step"


@pytest.fixture(scope="module")
def target():
    """One for all tests, since under emulation a runtime takes long to start."""
    with Target([LATEST.dotnet, apps.scenarios_dll(), "Churn"], env=clean_environment()) as churn:
        churn.wait_until_ready()
        yield churn
        assert churn.exit() == 0


@pytest.fixture
def clrprobe(target):
    with contextlib.ExitStack() as cleanup:
        yield Clrprobe(cleanup)
    assert not changed_code(target.pid)


@pytest.fixture
def record(clrprobe, target):
    """Gives clrprobe's result, and the bytes that the target allocated meanwhile."""
    def record_rounds(command, *options, rounds=ROUNDS):
        recording = clrprobe.attach(command, target, *options)
        allocated = sum(target.go()["allocated_bytes"] for _ in range(rounds))
        return recording.stop(), allocated

    return record_rounds


def test_doctor(clrprobe):
    assert "This machine is ready" in clrprobe.run("doctor").stdout


@pytest.mark.parametrize("options", ["", "--max-overhead off", "--max-overhead off --route heap"])
def test_alloc(record, options):
    result, allocated = record("alloc", "--format", "folded", *options.split(), rounds=20)
    assert result.folded.total == pytest.approx(allocated, rel=0.15)
    arrays = result.folded.ending(STEP, "System.Int64[]")
    assert arrays.percent_of(result.folded) > 60
    assert arrays.through("System.Threading.Thread.StartCallback").percent_of(arrays) == pytest.approx(72, abs=20)


def test_logical_stacks():
    with contextlib.ExitStack() as cleanup:
        awaits = cleanup.enter_context(Target([LATEST.dotnet, apps.awaits_dll(), "Awaits"], env=clean_environment()))
        awaits.wait_until_ready()
        recording = Clrprobe(cleanup).attach("exceptions", awaits, "--format", "folded", "--stacks", "logical")
        awaits.go(rounds=10)
        stacks = recording.stop().folded
    assert stacks.through("Scenarios.Awaits.ByTask", "Scenarios.Awaits.Middle").total >= 5, stacks


def test_overview(record):
    report = record("overview", "--format", "json", "-d", 600)[0].json
    assert report["vitals"]["throws_per_second"] > 0 and report["vitals"]["allocated_bytes_per_second"] > 0


def test_heap(clrprobe, target):
    report = clrprobe.run("heap", "-p", target.pid, "--pause", "--top", 0).stdout
    assert "static System.AppContext.s_dataStore" in report


def test_leaks(record):
    assert record("leaks", "--format", "json", rounds=20)[0].json["figures"]["collections"] > 0
    assert record("leaks", "--malloc", "--format", "json")[0].json["quality"]["samples"] > 0


def test_exceptions(record):
    stacks = record("exceptions", "--format", "folded")[0].folded
    assert stacks.ending(STEP, "System.InvalidOperationException").total == 4 * stacks.ending(
        STEP, "System.NullReferenceException").total
    assert stacks.total >= ROUNDS * THROWS_PER_ROUND


@pytest.mark.parametrize("command", ["locks", "cpu -F 499", "offcpu --max-overhead off"])
def test_time_is_blamed_on_the_method(record, command):
    assert record(*command.split(), "--format", "folded", rounds=20)[0].folded.through(STEP).total > 0


def test_offcpu_finds_threads_that_were_asleep_before(clrprobe, target):
    stacks = clrprobe.run("offcpu", "-p", target.pid, "-d", 1, "--format", "folded").folded
    assert stacks.through("Scenarios.Program.Main").total > 500_000


def test_annotate(record):
    assert STEP in record("annotate", "-F", 999, STEP, rounds=20)[0].stdout


def test_calls(record):
    stacks = record("calls", "--max-overhead", "off", "--format", "folded", "Scenarios.Churn.Check")[0].folded
    assert stacks.total in (4 * ROUNDS, 4 * ROUNDS + 1)


def test_gc(record):
    assert record("gc", "--format", "json", rounds=5)[0].json["pauses"]


def test_trace_with_an_event_session(record):
    result, _ = record("trace", "--enable-events", "ExceptionThrown_V1")
    assert result.stdout.count("System.InvalidOperationException") >= ROUNDS * 16


def test_stackcount(clrprobe, target):
    recording = clrprobe.attach("stackcount", target, "-f", "c:pthread_create")
    target.go()
    assert recording.stop().folded.through("Scenarios.Churn.Run").total == 3


def test_killed_clrprobe_leaves_no_breakpoint(clrprobe, target):
    recording = clrprobe.attach("alloc", target, "--max-overhead", "off")
    wait_until(lambda: changed_code(target.pid), "a breakpoint")
    recording.stop(status=-signal.SIGKILL, by=signal.SIGKILL)


@pytest.mark.parametrize("level, status", [(2, 0), (3, 1), (4, 1)])
def test_from_paranoid_level_3_perf_events_want_sys_admin(clrprobe, target, level, status):
    """The level is a patch of Debian's, and changing it is for a guest alone."""
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    need(IS_GUEST, "the guest of scripts/old-kernel")
    setting.write_text(str(level))
    without_admin = ["setpriv", "--bounding-set=-sys_admin"]
    verdict = re.search(r"^  (..)  perf events", clrprobe.run("doctor", under=without_admin, status=None).stdout, re.M)
    assert verdict[1] == ["ok", "NO"][status]
    with target.repeating():
        result = clrprobe.run("cpu", "-p", target.pid, "-d", 1, under=without_admin, status=status)
        assert (f"perf_event_paranoid is {level}" in result.stderr) == bool(status)
        clrprobe.run("cpu", "-p", target.pid, "-d", 1)
