"""Names and unwind rules of everything in a process, through tests/names/symbolize.cpp."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import ALL, CURRENT, apps, need_program, on_runtimes
from harness.symbolize import bodies_of, symbolize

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
        # Reflection's stubs are freed by the next collection, and stay in the map.
        if method.startswith("InvokeStub_"):
            continue
        if owner in ("dynamicClass", "ILStubClass"):
            assert bodies[start][:2] == (size, method)
            continue
        written = re.sub(r"<>\w*|>[bdF]\w*|>g__|\|\w+|`\d+", " ", f"{owner} {method}")
        if re.search(r">d(__\d+)?(`\d+)?$", owner):
            written = written.removesuffix(" MoveNext")
        assert re.search(".*".join(re.findall(r"\w+", written)), bodies[start].name), text
        assert bodies[start].size == size, text


def assert_sound(bodies):
    # Reflection gives its stubs their names, which are shown as they are.
    names = [body.name for body in bodies.values() if not body.name.startswith("InvokeStub_")]
    assert [name for name in names if re.search(r"!0x06|`|<>|>[bdg]__|__Canon|\?", name)] == []
    assert {body.name: body.wrong_rules for body in bodies.values() if body.wrong_rules} == {}
    assert sum(body.checked_rules for body in bodies.values()) > 1000


@pytest.mark.every_runtime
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


@on_runtimes(3, 8)
def test_fields_that_moved_in_another_build_are_found_again(start, runtime):
    target = start("Names", runtime)
    names = [name for (name,) in symbolize(target, "moved", *(target.ready[key] for key in TYPES))]
    assert names[:len(TYPES)] == list(TYPES.values()) and METHODS <= set(names)


@on_runtimes(3)
def test_without_the_runtimes_symbols_its_own_perf_map_names_methods(start, runtime, perf_map, tmp_path):
    dotnet, coreclr = runtime.copy_to(tmp_path / "runtime")
    subprocess.run([need_program("strip"), coreclr], check=True)
    target = start("Names", launcher=[dotnet, apps.scenarios_dll()], env=perf_map.env)
    names = {body.name for body in bodies_of(target).values()}
    assert {name for name in METHODS if name.startswith("Scenarios") and "<" not in name} <= names


@on_runtimes(CURRENT)
def test_a_web_service_is_named_as_in_its_own_perf_map(start_shop, runtime, perf_map):
    shop = start_shop(runtime, env=perf_map.env)
    shop.load(seconds=1)
    methods = perf_map.methods(shop)
    bodies = bodies_of(shop, check_every=200)
    assert len(methods) > 500 and len(bodies) > 5000
    assert_agrees_with_perf_map(bodies, methods)
    assert_sound(bodies)
