"""Names and unwind rules of everything in a process, through tests/names/symbolize.cpp."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import ALL, BUILD, CURRENT, need, on_runtimes

SYMBOLIZE = BUILD / "tests" / "symbolize"

TYPES = {
    "string": "System.String",
    "bytes": "System.Byte[]",
    "list": "System.Collections.Generic.List<Scenarios.Names.Point>",
    "nested": "Scenarios.Names.Box<System.Int32>.Lid<System.String>",
    "entry": "System.Collections.Generic.Dictionary<System.String, System.Collections.Generic.List<System.Int32[]>>"
             ".Enumerator",
    "jagged": "System.Int32[][,]",
    "pointers": "System.Byte*[]",
    "anonymous": "{anonymous}<System.Int32, System.String>",
    "closure": "Scenarios.Names.Capture.{closure}",
    "iterator": "Scenarios.Names.Count<System.Int64>.{state machine}",
    "emitted": "Made.Outer.Inner",
    "collectible": "Made.Outer.Inner",
    "of_collectible": "System.Collections.Generic.List<Made.Outer.Inner>",
}

METHODS = {
    "Scenarios.Names.Box<System.Int32>.Wrap<V>",
    "Scenarios.Names.Box<T>.Wrap<Scenarios.Names.Point>",
    "Scenarios.Names.Capture.{lambda#1}",
    "Scenarios.Names.Count<System.Int64>",
    "Scenarios.Names.WaitAsync",
    "Scenarios.Names.WaitAsync.{lambda#1}",
    "Scenarios.Names.WaitAsync.Retry",
    "Made.Outer.Inner..ctor",
    "System.Console.WriteLine",
    "System.Collections.Generic.List<T>.Add",
}


class Body(NamedTuple):
    size: int
    name: str
    tier: str
    checked_rules: int
    wrong_rules: str


def symbolize(target, *arguments):
    need(SYMBOLIZE.exists(), f"{SYMBOLIZE}; build it first")
    output = subprocess.run([SYMBOLIZE, *map(str, (target.pid, *arguments))], stdout=subprocess.PIPE, text=True,
                            check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def bodies_of(target, check_every):
    return {int(start, 16): Body(int(size, 16), name, tier, int(checked), wrong)
            for start, size, name, tier, checked, wrong in symbolize(target, "bodies", check_every)}


@pytest.fixture
def perf_map(tmp_path):
    """Its `env` has the runtime write a perf map, and `methods` reads that: start to size and text."""
    class PerfMap:
        env = {"COMPlus_PerfMapEnabled": 3, "COMPlus_PerfMapJitDumpPath": tmp_path, "TMPDIR": tmp_path}

        def methods(self, target):
            lines = Path(tmp_path, f"perf-{target.pid}.map").read_text().split("\n")[:-1]
            entries = (line.split(" ", 2) for line in lines if "::" in line and " stub" not in line[:32])
            return {int(start, 16): (int(size, 16), text) for start, size, text in entries}

    return PerfMap()


def assert_agrees_with_perf_map(bodies, methods):
    """Every word that the programmer wrote is in our name, in the same order."""
    for start, (size, text) in methods.items():
        owner, method = re.fullmatch(r".*\] ([^ ]*?)(?:\[.*\])?::(.*?)\(.*", text).groups()
        if owner in ("dynamicClass", "ILStubClass"):
            assert bodies[start][:2] == (size, method)
            continue
        written = re.sub(r"<>\w*|>[bdF]\w*|>g__|\|\w+|`\d+", " ", f"{owner} {method}")
        if re.search(r">d(__\d+)?(`\d+)?$", owner):
            written = written.removesuffix(" MoveNext")
        assert re.search(".*".join(re.findall(r"\w+", written)), bodies[start].name), text
        assert bodies[start].size == size, text


def assert_sound(bodies):
    assert [body.name for body in bodies.values() if re.search(r"!0x06|`|<>|>[bdg]__|__Canon|\?", body.name)] == []
    assert {body.name: body.wrong_rules for body in bodies.values() if body.wrong_rules} == {}
    assert sum(body.checked_rules for body in bodies.values()) > 1000


@on_runtimes(ALL)
def test_types_methods_and_unwind_rules(start, runtime, perf_map):
    target = start("Names", runtime, env=perf_map.env)

    types = dict(zip(TYPES, symbolize(target, "types", *(target.ready[key] for key in TYPES))))
    assert {key: fields[0] for key, fields in types.items()} == TYPES
    assert {key for key, fields in types.items() if fields[3] == "true"} == {"collectible", "of_collectible"}
    assert types["closure"][1:3] == ["24", "0"] and types["string"][2] == "2"

    assert symbolize(target, "calls", target.ready["compiled"], target.ready["uncompiled"]) == [
        ["Scenarios.Names.Guarded"], ["Scenarios.Names.Run"]]

    methods = perf_map.methods(target)
    bodies = bodies_of(target, check_every=400 if runtime.major == 2 else 20)
    assert METHODS - {body.name for body in bodies.values()} == set()
    assert len(methods) > 40
    assert_agrees_with_perf_map(bodies, methods)
    assert_sound(bodies)


@on_runtimes(CURRENT)
def test_a_web_service_is_named_as_in_its_own_perf_map(start_shop, runtime, perf_map):
    shop = start_shop(runtime, env=perf_map.env)
    shop.load(seconds=1)
    methods = perf_map.methods(shop)
    bodies = bodies_of(shop, check_every=200)
    assert len(methods) > 500 and len(bodies) > 5000
    assert_agrees_with_perf_map(bodies, methods)
    assert_sound(bodies)
