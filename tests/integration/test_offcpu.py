"""`clrprobe offcpu`, against waits that the target times itself."""

import json
import re
from pathlib import Path

import pytest

from harness import CURRENT, MAJORS, Folded, on_runtimes, wait_until

NAP, PAUSE, STUCK = (f"Scenarios.Blocking.{method}" for method in ("Nap", "Pause", "Stuck"))


def assert_blocked_for(stacks, timed_us):
    """The target's own figure also holds the time that it was runnable before it blocked and after it woke."""
    assert 0.8 * timed_us < stacks.total < 1.01 * timed_us, stacks


@on_runtimes(MAJORS)
def test_waits_are_timed_and_idle_threads_are_hidden(clrprobe, start, runtime):
    target = start("Blocking", runtime)
    recording = clrprobe.attach("offcpu", target, "--format", "folded", "--max-overhead", "off")
    truth = target.go()
    stacks = recording.stop().folded
    assert_blocked_for(stacks.through(NAP), truth["napped_us"])
    assert_blocked_for(stacks.through(PAUSE), truth["paused_us"])
    assert stacks.through(STUCK).total > truth["napped_us"]
    assert stacks.through(STUCK).through("do_futex").total == stacks.through(STUCK).total
    assert "[incomplete]" not in stacks.frames
    assert stacks.where(lambda stack: any(frame.startswith("Scenarios.") for frame in stack)).percent_of(stacks) > 95


@on_runtimes(CURRENT[0].major, CURRENT[-1].major)
def test_idle_web_service_shows_only_its_main_thread(clrprobe, start_shop, runtime):
    shop = start_shop(runtime)
    shop.load()
    shown, everything = (clrprobe.run("offcpu", "-p", shop.pid, "-d", 0.3, "--format", "folded", *more).folded
                         for more in ([], ["--idle"]))
    assert shown.through("Shop.Program.Main").percent_of(shown) > 90
    assert everything.through("Shop.Program.Main").percent_of(everything) < 20
    assert any("WorkerThread" in frame for frame in everything.frames)


def test_a_storm_of_waits_is_sampled_and_a_long_one_in_it_is_exact(clrprobe, start, tmp_path):
    target = start("PingPong")

    def times_blocked():
        return sum(int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status.read_text(), re.MULTILINE)[1])
                   for status in Path(f"/proc/{target.pid}/task").glob("*/status"))

    recording = clrprobe.attach("offcpu", target, "--max-overhead", 0.2, "-o", tmp_path / "waits.folded",
                                "-o", tmp_path / "waits.json")
    before = times_blocked()
    truth = target.go()
    waits = times_blocked() - before
    recording.stop()
    report = json.loads((tmp_path / "waits.json").read_text())
    assert "under 60 ms were sampled" in report["notes"][-1]
    assert report["quality"]["samples"] < waits / 2
    assert report["total"]["count"] == pytest.approx(waits, rel=0.3)
    assert_blocked_for(Folded.parse((tmp_path / "waits.folded").read_text()).through(NAP), truth["napped_us"])


def test_a_wait_is_shared_out_among_intervals(clrprobe, start, tmp_path):
    recording = clrprobe.attach("offcpu", start("Blocking"), "-i", 0.2, "-o", tmp_path / "%H%M%S.folded")
    wait_until(lambda: len(list(tmp_path.glob("*.folded"))) >= 3, "three reports")
    recording.stop()
    waited = [Folded.parse(path.read_text()).through(STUCK).total for path in tmp_path.glob("*.folded")]
    assert all(waited) and sum(waited) >= 590_000


def test_threads_in_another_pid_namespace(clrprobe, start):
    target = start("Blocking", under=["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"])
    target.follow_child()
    recording = clrprobe.attach("offcpu", target, "--format", "folded")
    truth = target.go()
    stacks = recording.stop().folded
    assert_blocked_for(stacks.through(NAP), truth["napped_us"])
    assert stacks.through(STUCK).total > truth["napped_us"]


def test_threads_that_have_exited_wait_no_longer(clrprobe, start):
    target = start("Naps", threads=2000, ms=200)
    target.go(threads=1)
    recording = clrprobe.attach("offcpu", target, "--format", "folded")
    truth = target.go(threads=2000)
    assert recording.stop().folded.through(NAP).total == pytest.approx(truth["napped_us"], rel=0.03)


def test_totals_hold_when_the_ring_buffer_overflows(clrprobe, start, tmp_path):
    target = start("Naps", threads=100, ms=20, naps=20)
    target.go()
    recording = clrprobe.attach("offcpu", target, "--max-overhead", "off", "-o", tmp_path / "waits.folded",
                                "-o", tmp_path / "waits.txt")
    napped_us = target.go()["napped_us"]
    with recording.suspended():
        napped_us += target.go(threads=1000, naps=30)["napped_us"]
    recording.stop()
    assert "added up without their thread" in (tmp_path / "waits.txt").read_text()
    stacks = Folded.parse((tmp_path / "waits.folded").read_text())
    unseen = stacks.through("[unseen]").total
    assert stacks.through(NAP).total + unseen == pytest.approx(napped_us, rel=0.03), stacks
