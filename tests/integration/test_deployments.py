"""Every way of shipping a program gives the same report. docs/compatibility.md lists what is here."""

import shutil
from pathlib import Path

import pytest

from harness import CURRENT, LATEST, Runtime, apps, on_runtimes
from harness.deployments import MUSL, SINGLE_FILE, TRACEABLE, musl_environment
from harness.shares import check_shares, record_all

FIRST = ("Plugin.FirstFactory.Produce", "Plugin.FirstWidget")
SECOND = ("Plugin.SecondFactory.Produce", "Plugin.SecondWidget")


def plugin(name):
    return apps.compile_assembly(f"{name}Plugin", [apps.APPS / "plugin" / "Plugin.cs"], "-target:library",
                                 f"-define:{name.upper()}")


@pytest.mark.parametrize("deployment", TRACEABLE, ids=str)
def test_published(clrprobe, start, tmp_path, deployment):
    # Without tiering, precompiled code is never replaced by the JIT's.
    env = {"DOTNET_BUNDLE_EXTRACT_BASE_DIR": tmp_path, "COMPlus_TieredCompilation": 0}
    check_shares(clrprobe, start("Shares", launcher=[deployment.executable], env=env))


@pytest.mark.parametrize("route", ["tick", "heap"])
def test_single_file_under_server_gc(clrprobe, start, route):
    check_shares(clrprobe, start("Shares", launcher=[SINGLE_FILE.executable], gc="server"), "--route", route)


@pytest.mark.parametrize("route", ["tick", "heap"])
def test_musl(clrprobe, start, tmp_path, route, gc):
    target = start("Shares", launcher=[MUSL.executable], gc=gc, env=musl_environment(tmp_path))
    maps = Path(f"/proc/{target.pid}/maps").read_text()
    assert "musl/libc.so" in maps and "libc.so.6" not in maps
    check_shares(clrprobe, target, "--route", route)


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_runtime_and_assembly_changed_on_disk_after_the_start(clrprobe, start, tmp_path, change):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    program = shutil.copytree(apps.scenarios_dll().parent, tmp_path / "app") / "Scenarios.dll"
    target = start("Shares", launcher=[dotnet, program])
    # Whatever the handshake needs gets loaded while the files are still there.
    target.go(megabytes=1)
    for path, other in ((coreclr, Runtime("10.0.0").coreclr), (program, plugin("First"))):
        path.unlink()
        if change == "replaced":
            shutil.copy(other, path)
    assert f".NET {LATEST}" in check_shares(clrprobe, target)


def test_runtimes_installed_side_by_side(clrprobe, start, tmp_path):
    dotnet, _ = LATEST.copy_to(tmp_path / "runtime")
    versions = ["8.0.0", "10.0.0", "10.0.12", LATEST.version]
    for version in versions[:-1]:
        shutil.copytree(Runtime(version).framework, dotnet.parent / "shared" / "Microsoft.NETCore.App" / version)
    targets = [start("Shares", launcher=[dotnet, "--fx-version", version, apps.scenarios_dll()])
               for version in versions]
    for version, target in zip(versions, targets):
        assert f".NET {version}," in check_shares(clrprobe, target)


@on_runtimes(2, 6, CURRENT)
def test_assembly_loaded_from_bytes(clrprobe, start, runtime):
    stacks = record_all(clrprobe, start("LoadedPlugin", runtime), path=plugin("First"))
    assert stacks.ending(*FIRST).percent_of(stacks) > 97, stacks


@on_runtimes(3, CURRENT)
def test_collectible_contexts_unloaded_during_the_recording(clrprobe, start, runtime):
    """The second plugin is loaded where the first was, and must not get its names."""
    plugins = [plugin("First"), plugin("Second")]
    target = start("LoadedPlugin", runtime, collectible=1, linger_ms=200)
    recording = clrprobe.attach("alloc", target, "--format", "folded")
    for path, megabytes in zip(plugins * 2, (30, 120, 30, 120)):
        assert target.go(path=path, megabytes=megabytes)["unloaded"] == 1
    stacks = recording.stop().folded
    shares = [stacks.ending(*leaf).percent_of(stacks) for leaf in (FIRST, SECOND)]
    assert shares == pytest.approx([20, 80], abs=4), stacks
