"""tests/apps/lines, compiled in each way that matters to source lines."""

import shutil
from pathlib import Path

from .apps import cached, compile_assembly, run_tool
from .paths import APPS, DEPS
from .requirements import need
from .runtimes import Runtime

SOURCE = APPS / "lines" / "Lines.cs"


def lines_dll(embedded: bool = False) -> Path:
    """Its paths are mapped to /src, so that the PDB cannot be found where the compiler left it."""
    sources = [SOURCE, *(APPS / "scenarios" / "host").glob("*.cs")]
    options = [f"-pathmap:{APPS.parents[1]}=/src"] + ["-debug:embedded"] * embedded
    return compile_assembly("EmbeddedLines" if embedded else "Lines", sources, *options)


def precompiled(assembly: Path, runtime: Runtime) -> Path:
    """A ReadyToRun copy, made by that runtime's own compiler."""
    is_old = runtime.major <= 5
    pack, tool = ("runtime", "crossgen") if is_old else ("crossgen2", "crossgen2")
    compiler = DEPS / "nuget" / f"microsoft.netcore.app.{pack}.linux-x64" / runtime.version / "tools" / tool
    need(compiler.exists(), f"{compiler}; scripts/setup fetches it")
    copy = assembly.parent.with_name(f"{assembly.stem}-{runtime}") / assembly.name

    def make() -> None:
        shutil.copytree(assembly.parent, copy.parent, dirs_exist_ok=True)
        copy.unlink()
        if is_old:
            run_tool(compiler, "-JITPath", runtime.framework / "libclrjit.so",
                     "-Platform_Assemblies_Paths", runtime.framework, "-out", copy, assembly)
        else:
            run_tool(compiler, assembly, "-O", "-r", runtime.framework / "*.dll", "-o", copy)

    cached(copy.parent, [assembly], runtime, make)
    return copy
