"""Fills FOLDER/PARSER/ with real input for each parser, from the programs that the tests use. Needs root."""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from harness import BUILD, CLRPROBE, MAJORS, ROOT, Target, apps, clean_environment
from harness.deployments import SELF_CONTAINED
from harness.line_apps import lines_dll, precompiled
from harness.symbolize import symbolize_bytes

# The parser and the content.
Seeds = Iterator[tuple[str, bytes]]


def assemblies() -> Seeds:
    yield "metadata", lines_dll().read_bytes()
    yield "metadata", lines_dll(embedded=True).read_bytes()
    yield "pdb", lines_dll().with_suffix(".pdb").read_bytes()
    yield "deps", (SELF_CONTAINED.executable.parent / "Scenarios.deps.json").read_bytes()
    for runtime in MAJORS:
        if runtime.major in (3, 10):
            yield "ready_to_run", precompiled(lines_dll(), runtime).read_bytes()


def live_runtimes(scratch: str) -> Seeds:
    settings = {"COMPlus_PerfMapEnabled": 3, "COMPlus_PerfMapJitDumpPath": scratch, "TMPDIR": scratch}
    for runtime in MAJORS:
        with Target([runtime.dotnet, apps.scenarios_dll(), "Names"], env=clean_environment(settings)) as target:
            target.wait_until_ready()
            types = (target.ready[key] for key in ("entry", "jagged", "pointers", "closure", "emitted"))
            yield "runtime_structures", symbolize_bytes(target, "image", *types)
            if runtime.major >= 6:
                yield "heap", symbolize_bytes(target, "heap")
            lines = Path(scratch, f"perf-{target.pid}.map").read_bytes().splitlines(keepends=True)
            yield "perf_map", b"".join(lines[:3] + [line for line in lines if b"::" in line][-30:])


def native_files(scratch: str) -> Seeds:
    tiny = Path(scratch, "tiny_runtime.so")
    # With such small pages, addresses equal file offsets, so one mapping of the file is a loaded library.
    layout = "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=8,-z,common-page-size=8,-e,heap_methods"
    subprocess.run(["g++", "-shared", "-nostdlib", layout, "-o", tiny, Path(__file__).with_name("tiny_runtime.s")],
                   check=True)
    yield "allocation_sites", tiny.read_bytes()
    yield "elf", tiny.read_bytes()
    for parser in ("elf", "event_catalogue"):
        yield parser, (BUILD / "tests" / "liblttng_fixture.so").read_bytes()


def diagnostics_replies() -> Seeds:
    yield "diagnostics", b"DOTNET_IPC_V1\0\x1c\0\xff\0\0\0" + bytes(8)
    yield "diagnostics", b"DOTNET_IPC_V1\0\x18\0\xff\xff\0\0" + bytes(4)


def recordings() -> Seeds:
    for saved in (ROOT / "tests" / "data").glob("*.pb.gz"):
        yield "pprof", gzip.decompress(saved.read_bytes())
        yield "folded", subprocess.check_output([CLRPROBE, "report", saved, "--format", "folded"])


def write_seeds(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds = [*assemblies(), *live_runtimes(scratch), *native_files(scratch), *recordings(),
                 *diagnostics_replies()]
    for number, (parser, content) in enumerate(seeds):
        (folder / parser).mkdir(parents=True, exist_ok=True)
        (folder / parser / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
