"""On a build where something is not recognised, clrprobe gives up accuracy or refuses, and never the budget."""

import re

import pytest

from harness import LATEST, apps, clean_environment, on_runtimes
from harness.probe_hits import counting_hits, hits_of

# Of an allocation context. A probe that stayed on the refill would be hit this often.
REFILL_BYTES = 8192


def withholding(discoveries):
    return {"env": clean_environment({"CLRPROBE_WITHHOLD": discoveries})}


@on_runtimes(10, 11)
@pytest.mark.parametrize("withheld", ["", "tick", "heap", "thread-end", "total", "type", "tick,total", "tick,type",
                                      "heap,total"])
def test_alloc_keeps_its_budget(clrprobe, start, runtime, withheld):
    target = start("Shares", runtime)
    with counting_hits():
        recording = clrprobe.attach("alloc", target, "--format", "folded", **withholding(withheld))
        truth = target.go(megabytes=4000)
        hits = hits_of(recording.pid)
    assert 0 < hits < truth["allocated_bytes"] / REFILL_BYTES / 8
    stacks = recording.stop().folded
    assert stacks.through("Scenarios.Shares.MakeOrders").total > 0
    assert stacks.total == pytest.approx(truth["allocated_bytes"], rel=0.25)


@pytest.mark.parametrize("command, withheld", [("alloc", "tick,heap"), ("exceptions", "throw"), ("locks", "throw")])
def test_a_command_without_its_site_refuses(clrprobe, start, command, withheld):
    result = clrprobe.run(command, "-p", start("Idle").pid, "-d", 1, status=1, **withholding(withheld))
    assert re.search("cannot find|unrecognised build", result.stderr) and not result.stdout


def test_gc_without_the_requests_has_no_stacks_and_says_so(clrprobe, start):
    target = start("Pauses", objects=1000)
    recording = clrprobe.attach("gc", target, "--format", "json", **withholding("gc-requests"))
    truth = target.go(natural=0)
    result = recording.stop()
    assert result.json["summary"]["collections"] == truth["gen0"] and "no stacks" in result.stderr


def test_a_new_runtime_without_a_descriptor_is_not_guessed_at(clrprobe, start, tmp_path):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    changed, count = re.subn(rf"@\(#\)Version {LATEST.major}".encode(), b"@(#)Version 99", coreclr.read_bytes())
    assert count > 0
    coreclr.write_bytes(changed)
    target = start("Idle", launcher=[dotnet, apps.scenarios_dll()])
    result = clrprobe.run("doctor", "-p", target.pid, status=None, **withholding("descriptor"))
    assert "has no contract descriptor" in result.stdout


@pytest.mark.parametrize("contract", ["RuntimeTypeSystem", "Loader", "ExecutionManager"])
def test_an_unknown_contract_version_gives_no_names_and_the_reason(clrprobe, start, tmp_path, contract):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    changed, count = re.subn(rf'("{contract}": ?"c)1"'.encode(), rb'\g<1>9"', coreclr.read_bytes())
    assert count == 1
    coreclr.write_bytes(changed)
    target = start("Idle", launcher=[dotnet, apps.scenarios_dll()])
    assert f"the contract {contract} c9" in clrprobe.run("doctor", "-p", target.pid, status=None).stdout
