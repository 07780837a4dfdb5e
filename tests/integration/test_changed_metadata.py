"""Metadata that is not as a compiler usually leaves it."""

import shutil
from pathlib import Path

import pytest

from harness import DEPS, MAJORS, apps, need_program, on_runtimes, since
from harness.paths import APPS


@pytest.fixture(scope="module")
def edited_library(tmp_path_factory):
    """The SDK's own compiler makes the delta, on the SDK's runtime."""
    sdk = Path(need_program("dotnet")).resolve().parent
    compiler = [sorted(sdk.glob(f"sdk/*/Roslyn/bincore/Microsoft.CodeAnalysis{part}.dll"))[-1]
                for part in ("", ".CSharp")]
    framework = next(runtime for runtime in MAJORS if runtime.major == 10).framework
    tool = apps.compile_assembly("MakeDelta", [APPS / "hot_reload" / "MakeDelta.cs"],
                                 *(f"-r:{path}" for path in compiler), reference=str(framework),
                                 framework=("Microsoft.NETCore.App", "10.0.0"))
    for path in compiler:
        shutil.copy(path, tool.parent)
    folder = tmp_path_factory.mktemp("library")
    apps.run_tool(sdk / "dotnet", tool, DEPS / "reference" / "scenarios", folder)
    return folder


def record(clrprobe, target, **arguments):
    recording = clrprobe.attach("alloc", target, "--format", "folded", "--lines", "--max-overhead", "off")
    target.go(**arguments)
    return recording.stop().folded


def allocators_of(stacks, made):
    return {stack[-2] for stack in stacks.ending(made).stacks}


@on_runtimes(since(6))
@pytest.mark.parametrize("when", ["before", "during"])
def test_hot_reload(clrprobe, start, edited_library, runtime, when):
    target = start("HotReload", runtime, folder=edited_library, env={"DOTNET_MODIFIABLE_ASSEMBLIES": "debug"})
    target.go(apply=int(when == "before"))
    stacks = record(clrprobe, target, apply=int(when == "during"))
    assert {frame.split()[0] for frame in allocators_of(stacks, "New<System.Int32>.Inner")} == {"Work.Added"}, stacks
    assert any(frame.startswith("Work.Kept") and "Lib.cs:5" in frame for frame in allocators_of(stacks, "Old"))
    edited = {frame for frame in stacks.frames if frame.startswith(("Work.Edited", "Work.Added"))}
    assert len(edited) >= 2 and not any("Lib.cs" in frame for frame in edited), edited


@on_runtimes(3, 8, 11)
def test_an_image_with_tables_in_the_writable_form_has_lines(clrprobe, start, edited_library, tmp_path, runtime):
    shutil.copy(edited_library / "Lib.pdb", tmp_path)
    image = (edited_library / "Lib.dll").read_bytes()
    assert image.count(b"#~\0") == 1
    (tmp_path / "Lib.dll").write_bytes(image.replace(b"#~\0", b"#-\0"))
    stacks = record(clrprobe, start("LibraryCall", runtime, path=tmp_path / "Lib.dll", method="Kept"))
    (allocator,) = allocators_of(stacks, "Old")
    assert allocator.startswith("Work.Kept") and "Lib.cs:5" in allocator


@on_runtimes(MAJORS)
def test_types_past_row_65534(clrprobe, start, tmp_path, runtime):
    source = tmp_path / "ManyTypes.cs"
    source.write_text("".join(f"class Filler{index} {{}}\n" for index in range(66_000)) + """
        class Plain { long a; }
        class WithInterface : System.IDisposable { long a; public void Dispose() {} }
        class Generic<T> { static int count; long a; public Generic() { count++; } }
        public static class Work {
            public static object Sink;
            public static void Make() { Sink = new Plain(); Sink = new WithInterface(); Sink = new Generic<int>(); }
        }""")
    library = apps.compile_assembly("ManyTypes", [source], "-target:library", "-nowarn:CS0169")
    stacks = record(clrprobe, start("LibraryCall", runtime, path=library, method="Make"))
    for name in ("Plain", "WithInterface", "Generic<System.Int32>"):
        assert {frame.split()[0] for frame in allocators_of(stacks, name)} == {"Work.Make"}, stacks
