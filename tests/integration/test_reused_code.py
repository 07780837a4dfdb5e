"""A name is right or marked, however soon its memory is used again."""

import pytest

from harness import apps, on_runtimes
from harness.paths import APPS

MARKS = {"[replaced code]", "[unknown]", "[incomplete]"}
THROW_AT = "Scenarios.CollectibleThrows.ThrowAt"
BUDGETS = pytest.mark.parametrize("budget", [[], ["--max-overhead", "off"]], ids=["default", "off"])


@pytest.fixture
def plugins():
    sources = list((APPS / "plugin").glob("*.cs"))
    return (apps.compile_assembly("FirstPlugin", sources, "-target:library"),
            apps.compile_assembly("SecondPlugin", sources, "-target:library", "-define:SECOND"))


def assert_each_type_is_made_by(stacks, makers):
    for made, maker in makers.items():
        of_type = stacks.ending(made)
        assert {stack[-2] for stack in of_type.stacks} - MARKS == {maker}, of_type
        others = makers.keys() - {made}
        assert not any(stacks.ending(maker, other).total for other in others)


@BUDGETS
@on_runtimes(3, 8, 10, 11)
def test_freed_dynamic_methods(clrprobe, start, runtime, budget):
    target = start("DynamicChurn", runtime)
    recording = clrprobe.attach("alloc", target, "--format", "folded", *budget)
    target.go(methods=2000)
    assert_each_type_is_made_by(recording.stop().folded,
                                {"Scenarios.Pebble": "MakesPebble", "Scenarios.Boulder": "MakesBoulder"})


@BUDGETS
@on_runtimes(3, 8, 10, 11)
def test_unloaded_contexts(clrprobe, start, runtime, budget, plugins):
    target = start("PluginChurn", runtime, first=plugins[0], second=plugins[1])
    recording = clrprobe.attach("alloc", target, "--format", "folded", *budget)
    target.go(loads=400)
    stacks = recording.stop().folded
    assert_each_type_is_made_by(stacks, {f"Plugin.{each}Widget": f"Plugin.{each}Factory.Produce"
                                         for each in ("First", "Second")})


@on_runtimes(3, 8, 10, 11)
def test_one_collection_frees_a_context_in_part(clrprobe, start, runtime, plugins):
    """Its code can no longer be found, but its types and their names stay until the next."""
    first, second = plugins
    target = start("PluginChurn", runtime, env={"COMPlus_GCgen0size": "4000000"})
    recording = clrprobe.attach("alloc", target, "--format", "folded", "--max-overhead", "off")
    with recording.suspended():
        target.go(loads=1, first=first, second=first)
        target.go(loads=1, first=second, second=second, collect=0)
    stacks = recording.stop().folded
    replaced = stacks.ending("[replaced code]", "Plugin.FirstWidget")
    assert replaced.percent_of(stacks) == pytest.approx(48, abs=10), stacks
    assert stacks.ending("Plugin.SecondFactory.Produce", "Plugin.SecondWidget").percent_of(stacks) == pytest.approx(
        48, abs=10), stacks


@on_runtimes(8, 11)
def test_code_that_can_no_longer_be_found_is_not_taken_for_a_stub(clrprobe, start, runtime):
    target = start("CollectibleThrows", runtime)
    recording = clrprobe.attach("exceptions", target, "--format", "folded")
    with recording.suspended():
        target.go(place=2, unload=1, collections=1)
    stacks = recording.stop().folded
    assert stacks.ending("[replaced code]", "System.NullReferenceException").total == 1, stacks


@on_runtimes(8, 11)
def test_one_collection_cannot_have_freed_new_code(clrprobe, start, runtime):
    target = start("CollectibleThrows", runtime)
    recording = clrprobe.attach("exceptions", target, "--format", "folded")
    target.go(collections=1)
    with recording.suspended():
        target.go(place=1, collections=1)
    assert recording.stop().folded.ending(THROW_AT, "System.FormatException").total == 1


@pytest.mark.parametrize("collections", [1, 8])
@on_runtimes(8, 11)
def test_a_method_that_is_gone_is_known_from_an_earlier_sample(clrprobe, start, runtime, collections):
    target = start("CollectibleThrows", runtime)
    recording = clrprobe.attach("exceptions", target, "--format", "folded", "-i", 1)
    target.go(collections=1)
    target.go(place=1)
    recording.expect(recording.stdout, f"{THROW_AT};System.FormatException")
    with recording.suspended():
        target.go(place=2, unload=1, collections=collections)
    assert f"[incomplete];{THROW_AT};System.NullReferenceException 1" in recording.stop().stdout


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_loaded_in_the_place_of_another(clrprobe, start, tmp_path, build_id):
    def spin_in(name, ms):
        return target.go(path=tmp_path / f"lib{name}.so", name=name, ms=ms)["address"]

    for name in ("spin_early", "spin_later"):
        apps.run_tool("gcc", "-shared", "-fPIC", f"-DSPIN={name}", f"-Wl,--build-id={build_id}",
                      APPS / "spinner" / "spinner.c", "-o", tmp_path / f"lib{name}.so")
    target = start("NativeLibraries")
    spin_in("spin_early", 1)
    recording = clrprobe.attach("cpu", target, "-F", 999, "--format", "folded")
    assert spin_in("spin_early", 300) == spin_in("spin_later", 900)
    stacks = recording.stop().folded
    assert stacks.through("spin_later").total == pytest.approx(3 * stacks.through("spin_early").total, rel=0.2), stacks
