"""Compiles tests/apps with the SDK's C# compiler alone, which takes a fraction of MSBuild's time."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable, Iterable

from .paths import APPS, BUILD, DEPS
from .requirements import need, need_program


def cached(folder: Path, sources: Iterable[Path], recipe: object, make: Callable[[], None]) -> Path:
    """Has `make` fill `folder`, unless it was last made from the same sources by the same recipe."""
    digest = hashlib.sha256(repr(recipe).encode())
    for source in sorted(sources):
        digest.update(source.name.encode() + source.read_bytes())
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.stamp", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != digest.hexdigest() or not folder.is_dir():
            stamp.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make()
            stamp.write(digest.hexdigest())
    return folder


def run_tool(*command: object) -> None:
    # The SDK's tools end before optimising them again would pay off; without it they take 40% less processor time.
    environment = dict(os.environ, DOTNET_TC_CallCountingDelayMs="100000", DOTNET_TieredPGO="0", DOTNET_gcServer="0")
    done = subprocess.run([str(word) for word in command], env=environment, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout


def compile_assembly(name: str, sources: Iterable[Path], *options: str, reference: str = "scenarios",
                     framework: tuple[str, str] = ("Microsoft.NETCore.App", "2.1.0")) -> Path:
    """Gives build/apps/NAME/NAME.dll, with a portable PDB. Any later runtime runs it: `dotnet NAME.dll`."""
    sources = sorted(sources)
    assembly = BUILD / "apps" / name / f"{name}.dll"

    def make() -> None:
        dotnet = Path(need_program("dotnet")).resolve()
        compilers = sorted(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll"),
                           key=lambda path: int(path.parents[2].name.split(".")[0]))
        references = sorted((DEPS / "reference" / reference).glob("*.dll"))
        need(compilers and references, "a .NET SDK and reference assemblies; scripts/setup fetches them")
        run_tool(dotnet, compilers[-1], "-nologo", "-optimize", "-unsafe", "-deterministic", "-debug:portable",
                 "-langversion:12", "-nowarn:CS0649", f"-out:{assembly}", *options,
                 *(f"-r:{path}" for path in references), *sources)
        assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
            "framework": {"name": framework[0], "version": framework[1]},
            "rollForward": "Major",
            "configProperties": {"System.Globalization.Invariant": True},
        }}))

    cached(assembly.parent, sources, (options, reference, framework, str(APPS)), make)
    return assembly


@functools.cache
def scenarios_dll() -> Path:
    return compile_assembly("Scenarios", (APPS / "scenarios").rglob("*.cs"))


@functools.cache
def hook_dll() -> Path:
    """Every scenario, as a startup hook."""
    return compile_assembly("Hook", [*(APPS / "scenarios").rglob("*.cs"), APPS / "hook" / "StartupHook.cs"])


@functools.cache
def shop_dll() -> Path:
    return compile_assembly("Shop", (APPS / "shop").glob("*.cs"), reference="shop",
                            framework=("Microsoft.AspNetCore.App", "8.0.0"))


@functools.cache
def awaits_dll(build: str = "release") -> Path:
    """The scenarios of async code, for .NET 8 and later. The build is release, debug or runtime-async."""
    options = {"debug": ["-optimize-"], "runtime-async": ["-features:runtime-async=on"]}.get(build, [])
    sources = [*(APPS / "scenarios" / "host").glob("*.cs"), *(APPS / "awaits").glob("*.cs")]
    return compile_assembly(f"Awaits-{build}", sources, *options,
                            reference="newest" if build == "runtime-async" else "shop")


@functools.cache
def endpoints_dll() -> Path:
    libraries = sorted((DEPS / "reference" / "grpc").glob("*.dll"))
    assembly = compile_assembly("Endpoints", (APPS / "endpoints").glob("*.cs"), *(f"-r:{path}" for path in libraries),
                                reference="shop", framework=("Microsoft.AspNetCore.App", "8.0.0"))
    for library in libraries:
        shutil.copy(library, assembly.parent)
    return assembly
