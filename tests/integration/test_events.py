"""clrprobe events, clrprobe trace, and --enable-events."""

import json
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness import LATEST, MAJORS, apps, on_runtimes, since, wait_until


def states(clrprobe, target, *patterns):
    listed = clrprobe.run("events", "-p", target.pid, "--format", "json", *patterns).json
    return {event["name"]: event["state"] for event in listed if "Rundown" not in event["provider"]}


def events_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def payloads(events, family):
    return [event["payload"] for event in events if re.fullmatch(family + r"(_V\d)?", event["event"])]


def has_session(target):
    """The runtime holds one socket to listen on, and one more for each session."""
    links = [entry.resolve().name for entry in Path(f"/proc/{target.pid}/fd").iterdir()]
    return sum(name.startswith("socket:") for name in links) > 1


def test_the_list_has_every_event_and_its_state(clrprobe, start):
    result = clrprobe.run("events", "-p", start("Idle").pid)
    listed = dict(line.split(maxsplit=1) for line in result.stdout.splitlines())
    assert 430 < len(listed) < 470 and f"{len(listed)} events" in result.stderr
    assert listed["DotNETRuntime:GCSuspendEEBegin_V1"] == "fires now"
    assert listed["DotNETRuntime:GCAllocationTick_V4"] == "fires now (probed ahead of its gate)"
    assert listed["DotNETRuntime:MethodLoadVerbose_V1"] == "needs --enable-events"
    assert listed["DotNETRuntime:GCStart"] == "never used by this build"


@on_runtimes(MAJORS)
def test_what_is_said_to_fire_needs_no_session(clrprobe, start, runtime):
    target = start("RuntimeEvents", runtime, env={"COMPlus_EnableDiagnostics": 0})
    recording = clrprobe.attach("trace", target, "--format", "json", "--stacks", "*")
    truth = target.go()
    result = recording.stop()
    events = events_of(result)

    assert "cannot fire: the runtime's gate is shut" in result.stderr and ", 0 lost" in result.stderr
    assert payloads(events, "GCStart")[-1] | {"Type": 0, "Concurrent": 0, "ClientSequenceNumber": 0} == {
        "Count": truth["gc_count"], "Depth": 2, "Reason": "Induced",
        "Type": 0, "Concurrent": 0, "ClientSequenceNumber": 0}
    assert payloads(events, "IncreaseMemoryPressure") == [{"BytesAllocated": 12345}]
    assert "GC" in [payload["Reason"] for payload in payloads(events, "GCSuspendEEBegin")]
    assert {"AllocationKind": "Large", "TypeName": "System.Byte[]"}.items() <= payloads(
        events, "GCAllocationTick")[-1].items()
    [throw] = [event for event in events if event["event"] == "ExceptionThrown_V1"]
    assert throw["payload"] == {"ExceptionType": "System.IO.IOException", "ExceptionMessage": "I/O error occurred."}
    assert throw["stack"][0] == "Scenarios.RuntimeEvents.Run"
    assert throw["tid"] == target.pid and abs(throw["time"] - time.time()) < 600


@on_runtimes(since(3))
def test_enabled_events_come_with_their_payloads(clrprobe, start, runtime):
    target = start("RuntimeEvents", runtime)
    recording = clrprobe.attach("trace", target, "--format", "json", "--enable-events", "GC*", "Exception*",
                                "MethodLoadVerbose", "MethodJittingStarted", "ModuleLoad", "ThreadPoolWorkerThreadStart")
    truth = target.go(method="Größe")
    events = events_of(recording.stop())

    [compiled] = [each for each in payloads(events, "MethodLoadVerbose") if each["MethodName"] == "Größe"]
    [begun] = [each for each in payloads(events, "MethodJittingStarted") if each["MethodName"] == "Größe"]
    assert compiled["MethodID"] == begun["MethodID"] and 0 < compiled["MethodSize"] < 100 and begun["MethodILSize"] == 6
    [module] = [each for each in payloads(events, "ModuleLoad") if each["ModuleILPath"] == truth["assembly_path"]]
    assert re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", module["ManagedPdbSignature"])
    assert module["ManagedPdbBuildPath"].endswith("System.Web.HttpUtility.pdb")
    [throw] = payloads(events, "ExceptionThrown")
    assert (throw["ExceptionType"], throw["ExceptionHRESULT"]) == ("System.IO.IOException", "0x80131620")
    assert payloads(events, "GCEnd")[-1] == {"Count": truth["gc_count"], "Depth": 2}
    assert payloads(events, "GCHeapStats")[-1]["GenerationSize3"] >= 200_000
    assert payloads(events, "ThreadPoolWorkerThreadStart")[0]["ActiveWorkerThreadCount"] == 1
    wait_until(lambda: not has_session(target), "the session to end")
    assert target.exit() == 0


@on_runtimes(3, 10)
def test_a_double_in_a_vector_register_is_decoded(clrprobe, start, runtime):
    target = start("Contention", runtime)
    target.go(count=1, hold_ms=1)
    recording = clrprobe.attach("trace", target, "--format", "json", "--enable-events", "ContentionStop")
    truth = target.go(count=1, hold_ms=100)
    longest = max(payload["DurationNs"] for payload in payloads(events_of(recording.stop()), "ContentionStop"))
    assert longest / 1000 == pytest.approx(max(value for key, value in truth.items() if key.endswith("_us")), rel=0.1)


@on_runtimes(2, 10)
def test_enable_event_log_opens_the_gates_that_the_list_says(clrprobe, start, runtime):
    target = start("RuntimeEvents", runtime, env={"COMPlus_EnableEventLog": 1})
    assert states(clrprobe, target, "MethodLoadVerbose_V1") == {"MethodLoadVerbose_V1": "fires"}
    recording = clrprobe.attach("trace", target, "--format", "json", "MethodLoadVerbose", "AssemblyLoad")
    target.go()
    events = events_of(recording.stop())
    assert "Answer" in [payload["MethodName"] for payload in payloads(events, "MethodLoadVerbose")]
    assert any(payload["FullyQualifiedAssemblyName"].startswith("System.Web.HttpUtility,")
               for payload in payloads(events, "AssemblyLoad"))


def test_text_from_the_target_stays_on_its_line(clrprobe, start):
    target = start("Throws")
    recording = clrprobe.attach("trace", target, "--stacks", "exceptionthrown")
    target.go(count=1, message='a "b"\n\x1b[2J')
    lines = recording.stop().stdout.splitlines()
    assert re.fullmatch(rf"\d\d:\d\d:\d\d\.\d{{6}} +{target.pid} ExceptionThrown_V1 .*", lines[0])
    assert lines[0].endswith(r'ExceptionType=Scenarios.OutOfStockException ExceptionMessage="a \"b\"\n\x1b[2J"')
    assert lines[1] == "    Scenarios.Throws.Level10"


@pytest.mark.parametrize("runtime, cure", [(MAJORS[0], "COMPlus_EnableEventLog=1"), (LATEST, "add --enable-events")],
                         ids=str)
def test_a_gated_event_says_so_and_opens_no_session(clrprobe, start, runtime, cure):
    result = clrprobe.run("trace", "-p", start("Idle", runtime).pid, "MethodLoadVerbose", status=3)
    assert "gate is shut" in result.stderr and cure in result.stderr and not result.stdout


def test_a_pattern_that_matches_nothing_suggests_near_names(clrprobe, start):
    result = clrprobe.run("trace", "-p", start("Idle").pid, "GCStart", "ExeptionThrown", status=1)
    assert "'ExeptionThrown'" in result.stderr and "did you mean ExceptionThrown_V1" in result.stderr


def test_a_session_opens_only_the_keywords_needed_and_ends_with_sigkill(clrprobe, start):
    target = start("Idle")
    recording = clrprobe.attach("trace", target, "--enable-events", "ExceptionCatchStart")
    assert has_session(target)
    assert states(clrprobe, target, "ExceptionCatchStart", "AssemblyLoad_V1") == {
        "ExceptionCatchStart": "fires", "AssemblyLoad_V1": "gated"}
    recording.stop(status=-signal.SIGKILL, by=signal.SIGKILL)
    wait_until(lambda: not has_session(target), "the session to end")


def test_the_socket_is_found_in_another_namespace_under_a_long_tmpdir(clrprobe, start):
    # As long as the runtime can bind; with /proc/PID/root before it, too long to connect to.
    tmpdir = "/run/" + "t" * 60
    script = f'mount -t tmpfs none /run && mkdir {tmpdir} && TMPDIR={tmpdir} exec "$@"'
    outer = start("Throws", under=["unshare", "--mount", "--net", "--pid", "--fork", "sh", "-c", script, "sh"])
    pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
    recording = clrprobe.start("trace", "-p", pid, "--enable-events", "ExceptionCatchStart")
    recording.wait_until_attached()
    outer.go(count=1)
    assert "Scenarios.Throws::Run" in recording.stop().stdout


def test_without_a_socket_the_cause_is_named(clrprobe, start):
    target = start("Idle", env={"DOTNET_EnableDiagnostics": 0})
    result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "GCEnd", status=1)
    assert "has no diagnostics socket" in result.stderr and "DOTNET_EnableDiagnostics=0" in result.stderr


def test_nothing_is_sent_to_a_socket_that_is_not_the_targets(clrprobe, start):
    target = start("Idle")
    [path] = Path("/tmp").glob(f"dotnet-diagnostic-{target.pid}-*")
    path.unlink()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "GCEnd", status=1)
        connection, _ = listener.accept()
        with connection:
            assert connection.recv(1) == b""
    assert "belongs to another process" in result.stderr


def test_a_stopped_target_cannot_hang_clrprobe(clrprobe, start):
    target = start("Throws")
    recording = clrprobe.attach("trace", target, "--enable-events", "ExceptionCatchStart")
    target.go(count=1)
    target.signal(signal.SIGSTOP)
    assert "ExceptionCatchStart" in recording.stop().stdout
    result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "ExceptionCatchStart", status=1)
    assert "timed out" in result.stderr
    target.signal(signal.SIGCONT)
    assert target.go(count=1)["thrown"] == 6


def test_a_started_program_can_have_its_events_enabled(clrprobe):
    recording = clrprobe.start("trace", "--enable-events", "ExceptionCatchStart", "--",
                               LATEST.dotnet, apps.scenarios_dll(), "Throws")
    recording.wait_until_attached()
    recording.send("go count=1")
    recording.stdin.close()
    assert recording.wait().stdout.count("ExceptionCatchStart") == 6


def test_in_a_storm_every_event_is_printed_or_counted_as_lost(clrprobe, start):
    target = start("EventStorm")
    recording = clrprobe.attach("trace", target, "DecreaseMemoryPressure")
    recording.signal(signal.SIGSTOP)
    truth = target.go(count=120_000)
    recording.signal(signal.SIGCONT)
    result = recording.stop()
    printed, lost = (int(number.replace(",", ""))
                     for number in re.search(r"([\d,]+) events, ([\d,]+) lost", result.stderr).groups())
    assert lost > 0 and printed + lost == truth["events"] and printed == len(result.stdout.splitlines())
