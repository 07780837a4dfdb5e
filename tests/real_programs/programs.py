"""Programs that were not written for these tests. Each is started, rests, and works once when told to."""

import contextlib
import os
import secrets
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness import DEPS, LATEST, ROOT, Child, Shop, apps, clean_environment, need_program, wait_until
from harness.dotnet_trace import tool_dll
from harness.paths import APPS

HERE = Path(__file__).parent


@dataclass
class Program:
    pid: int
    work: Callable[[], object]
    # One that the work calls often.
    method: str


def environment(folder: Path) -> dict[str, str]:
    return clean_environment({"DOTNET_PerfMapEnabled": 3, "DOTNET_PerfMapJitDumpPath": folder,
                              "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1, "DOTNET_CLI_TELEMETRY_OPTOUT": 1,
                              "POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off"})


def sdk() -> tuple[Path, Path]:
    dotnet = Path(need_program("dotnet")).resolve()
    return dotnet, max(dotnet.parent.glob("sdk/*.*"), key=lambda path: int(path.name.split(".")[0]))


def powershell(cleanup: contextlib.ExitStack, folder: Path) -> Program:
    command = [LATEST.dotnet, tool_dll("powershell", "unix/pwsh.dll"), "-NoProfile", "-File", HERE / "work.ps1", ROOT]
    settings = environment(folder) | {"HOME": str(folder), "DOTNET_ROLL_FORWARD": "Major"}
    shell = cleanup.enter_context(Child(command, env=settings))
    shell.expect(shell.stdout, "ready")

    def work() -> None:
        shell.send("go")
        shell.expect(shell.stdout, "done")

    return Program(shell.pid, work, "System.Management.Automation.ErrorRecord..ctor")


def compiler(cleanup: contextlib.ExitStack, folder: Path) -> Program:
    """The compiler's server, which is what compiles during a build."""
    dotnet, tools = sdk()
    pipe = secrets.token_hex(8)
    server = cleanup.enter_context(Child([dotnet, tools / "Roslyn/bincore/VBCSCompiler.dll", f"-pipename:{pipe}"],
                                         env=environment(folder)))
    cleanup.callback(Path("/tmp", pipe).unlink, missing_ok=True)
    wait_until(Path("/tmp", pipe).exists, "the compiler's server")

    def compile_scenarios(times: int = 5) -> None:
        references = [f"-r:{path}" for path in (DEPS / "reference" / "scenarios").glob("*.dll")]
        for _ in range(times):
            apps.run_tool(dotnet, tools / "Roslyn/bincore/csc.dll", f"-shared:{pipe}", "-unsafe", "-optimize",
                          f"-out:{folder}/out.dll", *references, *(APPS / "scenarios").rglob("*.cs"))

    compile_scenarios(times=1)
    return Program(server.pid, compile_scenarios, "Microsoft.CodeAnalysis.CSharp.CSharpSyntaxTree.ParseText")


def msbuild(cleanup: contextlib.ExitStack, folder: Path) -> Program:
    dotnet, tools = sdk()
    shutil.copytree(APPS / "shop", folder / "shop", ignore=shutil.ignore_patterns("bin", "obj"))
    shutil.copy(HERE / "build.proj", folder)
    os.mkfifo(folder / "go")
    build = cleanup.enter_context(Child([dotnet, tools / "MSBuild.dll", "-nodeReuse:false", "-terminalLogger:off",
                                         "-verbosity:minimal", "build.proj"], env=environment(folder), cwd=folder))
    build.expect(build.stdout, "waiting")

    def work() -> None:
        subprocess.run(["sh", "-c", "echo >go"], cwd=folder, check=True)
        build.expect(build.stdout, "waiting")

    return Program(build.pid, work, "Microsoft.Build.Execution.ProjectInstance..ctor")


def service(cleanup: contextlib.ExitStack, folder: Path) -> Program:
    shop = cleanup.enter_context(Shop([LATEST.dotnet, apps.shop_dll(), "--urls", "http://127.0.0.1:0"],
                                      env=environment(folder), cwd=apps.shop_dll().parent))
    shop.wait_until_ready()
    shop.load(seconds=2)
    return Program(shop.pid, lambda: shop.load(seconds=8), "Shop.OutOfStockException..ctor")


PROGRAMS = {"PowerShell": powershell, "C# compiler": compiler, "MSBuild": msbuild, "ASP.NET Core": service}
