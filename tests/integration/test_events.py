"""clrprobe events and clrprobe trace."""

import json
import re
import signal
import time

import pytest

from harness import LATEST, MAJORS, on_runtimes, since


def states(clrprobe, target, *patterns):
    listed = clrprobe.run("events", "-p", target.pid, "--format", "json", *patterns).json
    return {event["name"]: event["state"] for event in listed if "Rundown" not in event["provider"]}


def events_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def payloads(events, family):
    return [event["payload"] for event in events if re.fullmatch(family + r"(_V\d)?", event["event"])]


def test_the_list_has_every_event_and_its_state(clrprobe, start):
    result = clrprobe.run("events", "-p", start("Idle").pid)
    listed = dict(line.split(maxsplit=1) for line in result.stdout.splitlines())
    assert 430 < len(listed) < 470 and f"{len(listed)} events" in result.stderr
    assert listed["DotNETRuntime:GCSuspendEEBegin_V1"] == "fires now"
    assert listed["DotNETRuntime:GCAllocationTick_V4"] == "fires now (some fields only)"
    assert listed["DotNETRuntime:MethodLoadVerbose_V1"] == "needs --enable-events"
    assert listed["DotNETRuntime:GCStart"] == "never used by this build"


@on_runtimes(MAJORS)
def test_what_is_said_to_fire_needs_no_session(clrprobe, start, runtime):
    target = start("RuntimeEvents", runtime, env={"COMPlus_EnableDiagnostics": 0})
    recording = clrprobe.attach("trace", target, "--format", "json", "*")
    truth = target.go()
    result = recording.stop()
    events = events_of(result)

    assert "cannot fire: the runtime's gate is shut" in result.stderr and ", 0 lost" in result.stderr
    assert payloads(events, "GCStart")[-1] | {"Type": 0, "Concurrent": 0, "ClientSequenceNumber": 0} == {
        "Count": truth["gc_count"], "Depth": 2, "Reason": "Induced",
        "Type": 0, "Concurrent": 0, "ClientSequenceNumber": 0}
    assert {"BytesAllocated": 12345} in payloads(events, "IncreaseMemoryPressure")
    assert "GC" in [payload["Reason"] for payload in payloads(events, "GCSuspendEEBegin")]
    assert ("Large", "System.Byte[]") in [
        (tick["AllocationKind"], tick["TypeName"]) for tick in payloads(events, "GCAllocationTick")]
    # These are behind no gate, or are probed ahead of it.
    for family in ("ThreadCreated", "GCFinalizersEnd", "GCTriggered"):
        assert payloads(events, family), family
    # From 11 managed code fires them, behind a gate of its own.
    for family in ("ContentionStart", "ContentionStop"):
        assert payloads(events, family) or (
            runtime.major >= 11 and "gated" in states(clrprobe, target, family).values())
    [throw] = [event for event in events if event["event"] == "ExceptionThrown_V1"]
    assert throw["payload"] == {"ExceptionType": "System.IO.IOException", "ExceptionMessage": "I/O error occurred."}
    assert throw["tid"] == target.pid and abs(throw["time"] - time.time()) < 600


@on_runtimes(since(3))
def test_enabled_events_come_with_their_payloads(clrprobe, start, runtime):
    target = start("RuntimeEvents", runtime)
    recording = clrprobe.attach("trace", target, "--format", "json", "--enable-events", "*")
    truth = target.go(method="Größe")
    events = events_of(recording.stop())

    # On 10, AllocationSampled takes the tick's place unless that is probed ahead of its gate.
    assert "System.Byte[]" in [each["TypeName"] for each in payloads(events, "GCAllocationTick")]
    assert payloads(events, "ContentionStart")[0]["ContentionFlags"] == "Managed"
    [compiled] = [each for each in payloads(events, "MethodLoadVerbose") if each["MethodName"] == "Größe"]
    [begun] = [each for each in payloads(events, "MethodJittingStarted") if each["MethodName"] == "Größe"]
    assert compiled["MethodID"] == begun["MethodID"] and 0 < compiled["MethodSize"] < 100
    [module] = [each for each in payloads(events, "ModuleLoad") if each["ModuleILPath"] == truth["assembly_path"]]
    assert re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", module["ManagedPdbSignature"])
    assert module["ManagedPdbBuildPath"].endswith("System.Web.HttpUtility.pdb")
    [throw] = payloads(events, "ExceptionThrown")
    assert (throw["ExceptionType"], throw["ExceptionHRESULT"]) == ("System.IO.IOException", "0x80131620")
    assert payloads(events, "GCEnd")[-1] == {"Count": truth["gc_count"], "Depth": 2}
    assert payloads(events, "GCHeapStats")[-1]["GenerationSize3"] >= 200_000
    assert payloads(events, "ThreadPoolWorkerThreadStart")[0]["ActiveWorkerThreadCount"] in range(1, 100)
    assert target.exit() == 0


@on_runtimes(3, 10, 11)
def test_a_double_in_a_vector_register_is_decoded(clrprobe, start, runtime):
    target = start("Contention", runtime)
    target.go(count=1, hold_ms=1)
    recording = clrprobe.attach("trace", target, "--format", "json", "--enable-events", "ContentionStop")
    truth = target.go(count=1, hold_ms=100)
    longest = max(payload["DurationNs"] for payload in payloads(events_of(recording.stop()), "ContentionStop"))
    assert longest / 1000 == pytest.approx(max(value for key, value in truth.items() if key.endswith("_us")), rel=0.1)


@on_runtimes(2, 10, 11)
def test_enable_event_log_opens_the_gates_that_the_list_says(clrprobe, start, runtime):
    target = start("RuntimeEvents", runtime, env={"COMPlus_EnableEventLog": 1})
    assert states(clrprobe, target, "MethodLoadVerbose_V1") == {"MethodLoadVerbose_V1": "fires"}
    recording = clrprobe.attach("trace", target, "--format", "json", "MethodLoadVerbose", "AssemblyLoad")
    target.go()
    events = events_of(recording.stop())
    assert "Answer" in [payload["MethodName"] for payload in payloads(events, "MethodLoadVerbose")]
    assert any(payload["FullyQualifiedAssemblyName"].startswith("System.Web.HttpUtility,")
               for payload in payloads(events, "AssemblyLoad"))


def test_json_has_the_stack_from_the_leaf_up(clrprobe, start):
    target = start("EventStorm")
    recording = clrprobe.attach("trace", target, "--format", "json", "--stacks", "DecreaseMemoryPressure")
    target.go(count=1)
    [event] = events_of(recording.stop())
    assert event["stack"][-2:] == ["Scenarios.EventStorm.Run", "Scenarios.Program.Main"]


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
