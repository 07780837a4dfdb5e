"""The ways to ship a .NET program. Publishing is slow, so each is kept in .deps until its sources change.

Run as a module, this publishes them all.
"""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .apps import cached, run_tool
from .paths import APPS, DEPS, IS_ARM64, RUNTIMES
from .requirements import need, need_program

PROJECT = APPS / "published" / "Scenarios.csproj"
SOURCES = [PROJECT, APPS / "scenarios" / "Shares.cs", *(APPS / "scenarios" / "host").glob("*.cs")]


@dataclass(frozen=True)
class Deployment:
    name: str
    framework: str
    properties: tuple[str, ...] = ()
    platform: str = "linux-arm64" if IS_ARM64 else "linux-x64"

    def __str__(self) -> str:
        return f"{self.name}-{self.framework}"

    @property
    def executable(self) -> Path:
        folder = RUNTIMES.parent / "published" / str(self)

        def publish() -> None:
            with tempfile.TemporaryDirectory() as scratch:
                run_tool(need_program("dotnet"), "publish", PROJECT, "--runtime", self.platform, "--output", folder,
                         "--artifacts-path", scratch, "--disable-build-servers", "-p:Configuration=Release",
                         f"-p:RestorePackagesPath={DEPS / 'nuget'}", f"-p:PublishFor={self.framework}",
                         "-p:SelfContained=true", *(f"-p:{setting}" for setting in self.properties))

        return cached(folder, SOURCES, self, publish) / "Scenarios"

    def copy_to(self, folder: Path) -> Path:
        shutil.copytree(self.executable.parent, folder)
        return folder / self.executable.name


SINGLE = "PublishSingleFile=true"
TRIMMED = "PublishTrimmed=true"
READY_TO_RUN = "PublishReadyToRun=true"

SELF_CONTAINED = Deployment("self-contained", "net10.0")
SINGLE_FILE = Deployment("single-file", "net10.0", (SINGLE,))
# The SDK that the tests use cannot target 11, but it can bundle that runtime.
SINGLE_FILE_11 = Deployment("single-file-on-11", "net10.0", (SINGLE, "RuntimeFrameworkVersion=11.0.0"))
MUSL = Deployment("musl", "net10.0", platform="linux-musl-x64")
TRIMMED_APP = Deployment("trimmed", "net10.0", (TRIMMED,))
SELF_EXTRACTING = Deployment("self-extracting", "netcoreapp3.1", (SINGLE,))
NATIVE_AOT = Deployment("native-aot", "net10.0", ("PublishAot=true", "OptimizationPreference=Size"))
TRACEABLE = [
    SELF_CONTAINED,
    SINGLE_FILE,
    SINGLE_FILE_11,
    Deployment("single-file", "net8.0", (SINGLE,)),
    Deployment("single-file", "net6.0", (SINGLE,)),
    SELF_EXTRACTING,
    Deployment("compressed-single-file", "net10.0", (SINGLE, "EnableCompressionInSingleFile=true")),
    TRIMMED_APP,
    Deployment("ready-to-run", "net10.0", (READY_TO_RUN,)),
    # Trimming first spares the compiler most of the framework.
    Deployment("composite", "net10.0", (TRIMMED, READY_TO_RUN, "PublishReadyToRunComposite=true")),
]


def musl_environment(folder: Path) -> dict[str, object]:
    """Lets MUSL run on a glibc system, with libraries that are put in the folder."""
    need(Path("/lib/ld-musl-x86_64.so.1").exists(), "the musl package; scripts/setup installs it")
    run_tool("gcc", "-shared", "-fPIC", "-nostdlib", APPS / "musl" / "glibc_shim.c",
             "-o", folder / "ld-linux-x86-64.so.2")
    for library in ("libstdc++.so.6", "libgcc_s.so.1"):
        path = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()
        (folder / library).symlink_to(path)
    return {"LD_LIBRARY_PATH": folder}


if __name__ == "__main__":
    for deployment in [MUSL, *TRACEABLE, NATIVE_AOT]:
        print(deployment.executable, flush=True)
