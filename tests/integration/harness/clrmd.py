"""Microsoft's ClrMD, as dotnet-dump ships it: the reference for what is on a heap."""

import functools
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from .apps import compile_assembly
from .dotnet_trace import tool_dll
from .paths import APPS
from .runtimes import LATEST
from .target import clean_environment


@functools.cache
def census_dll() -> Path:
    library = tool_dll("dotnet-dump", "Microsoft.Diagnostics.Runtime.dll")
    program = compile_assembly("Census", (APPS / "clrmd").glob("*.cs"), f"-r:{library}",
                               reference=str(LATEST.framework), framework=("Microsoft.NETCore.App", "8.0.0"))
    for pattern in ("Microsoft.*.dll", "Azure.*.dll"):
        for each in library.parent.glob(pattern):
            shutil.copy(each, program.parent)
    return program


def census(pid: int) -> Any:
    """`types`, each with `name`, `count` and `bytes`, garbage included."""
    framework = re.findall(r"(/.*)/libcoreclr\.so", Path(f"/proc/{pid}/maps").read_text())[0]
    command = [LATEST.dotnet, census_dll(), str(pid), f"{framework}/libmscordaccore.so"]
    return json.loads(subprocess.check_output(list(map(str, command)), env=clean_environment()))
