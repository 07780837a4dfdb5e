"""`clrprobe waits`, on a program in which known numbers of threads and awaits wait at known lines."""

import re

import pytest

from harness import CURRENT, LATEST, apps, on_runtimes, wait_until
from harness.paths import APPS
from harness.web import steady_load

SOURCE = (APPS / "awaits" / "Stalls.cs").read_text().splitlines()
THREADS = {"Thread.Sleep": 1, "Task.Result": 2, "SemaphoreSlim.Wait": 3, "lock": 4, "socket I/O": 1}
AWAITS = {"SemaphoreSlim.WaitAsync": 5, "Task.Delay": 6, "a task": 7}


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE, 1) if line.endswith(f"// {comment}"))


@pytest.fixture
def start_stalls(start):
    def start_settled(runtime=LATEST, build="release", **arguments):
        target = start("Stalls", launcher=[runtime.dotnet, apps.awaits_dll(build)], **arguments)
        wait_until(target.is_asleep, "every thread to block")
        return target

    return start_settled


def waits_of(clrprobe, target, seconds=0.5):
    return clrprobe.run("waits", "-p", target.pid, "-d", seconds, "--format", "json").json


def assert_all_stalls(report):
    found = {(row["waiter"], row["waits_for"], int(line[1])): row["now"] for row in report["waits"]
             if (line := re.search(r"Stalls.cs:(\d+)", row["where"])) and "Stalls.Run" not in row["where"]}
    assert found == {("thread", call, line_of(f"waits: {call}")): count for call, count in THREADS.items()} | {
        ("await", call, line_of(f"awaits: {call}")): count for call, count in AWAITS.items()}
    assert not report["is_starved"] and not report["deadlocked"]


@pytest.mark.parametrize("runtime, build", [*((each, "release") for each in CURRENT), (LATEST, "debug"),
                                            (LATEST, "runtime-async")], ids=str)
def test_each_wait_has_its_line_and_count(clrprobe, start_stalls, runtime, build):
    report = waits_of(clrprobe, start_stalls(runtime, build, env={"DOTNET_EnableDiagnostics": 0}))
    assert_all_stalls(report)
    assert all(row["longest_ms"] >= 300 for row in report["waits"])
    held_by = next(row["held_by"] for row in report["waits"] if row["waits_for"] == "lock")
    assert re.fullmatch(rf"thread \d+, which is blocked \(Thread.Sleep\) in Scenarios.Stalls.Hold "
                        rf"\(Stalls.cs:{line_of('waits: Thread.Sleep')}\)", held_by)


@on_runtimes(8, 11)
def test_while_the_collector_moves_them(clrprobe, start_stalls, runtime, gc):
    target = start_stalls(runtime, gc=gc)
    with target.repeating():
        assert_all_stalls(waits_of(clrprobe, target, 1))


@on_runtimes(CURRENT)
def test_a_deadlock_in_a_pid_namespace(clrprobe, start_stalls, runtime):
    target = start_stalls(runtime, deadlock=1, under=["unshare", "--pid", "--fork", "--kill-child"])
    target.follow_child()
    wait_until(target.is_asleep, "every thread to block")
    first, second = waits_of(clrprobe, target)["deadlocked"]
    assert (first["tid"], first["holder"]) == (second["holder"], second["tid"])
    assert first["where"] == second["where"] == f"Scenarios.Stalls.Cross (Stalls.cs:{line_of('deadlocks')})"


@on_runtimes(CURRENT)
def test_the_queue_is_as_long_as_the_runtime_says(clrprobe, start_stalls, tmp_path, runtime):
    target = start_stalls(runtime, queued=427)
    assert target.ready["queued"] == 427
    saved = tmp_path / "waits.pb.gz"
    text = clrprobe.run("waits", "-p", target.pid, "-d", 0.5, "-o", "-", "-o", saved).stdout
    assert "THREAD POOL STARVED: 3 workers, 3 blocked, 427 queued\n" in text
    assert re.search(r"6 threads .* SemaphoreSlim.Wait +Scenarios.Stalls.OnSemaphore", text), text
    assert clrprobe.run("report", saved).stdout == text


@on_runtimes(8, 11)
def test_a_starved_service(clrprobe, start_shop, runtime):
    shop = start_shop(runtime, fault="SyncOverAsync")
    shop.warm_up()
    with steady_load(shop):
        text = clrprobe.run("waits", "-p", shop.pid, "-d", 2).stdout
    assert re.search(r"THREAD POOL STARVED: .*\n.*\n +\d+ threads .* Task.Result +Shop.RatesClient.Current "
                     r"\(Services.cs:\d+\) +GET /shop/quote\n", text), text


def test_an_idle_service_has_no_waits(clrprobe, start_shop):
    shop = start_shop()
    report = waits_of(clrprobe, shop)
    assert report["waits"] == [] and not report["is_starved"]


@on_runtimes(3, 6)
def test_an_older_runtime_has_its_blocked_threads(clrprobe, start, runtime):
    report = waits_of(clrprobe, start("Idle", runtime))
    assert [(row["waits_for"], row["now"]) for row in report["waits"]] == [("file I/O", 1)]
    assert report["waits"][0]["where"].startswith("Scenarios.Program.Main") and report["notes"]
