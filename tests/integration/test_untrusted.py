"""Targets that forge what clrprobe reads. test_perf_map.py and test_lines.py do the same for their files."""

import os
import shutil
import struct
import subprocess

import pytest

from harness import LATEST, apps, need_program, on_runtimes, wait_until
from harness.sandbox import LINKS_OUT_AND_A_FIFO, never_opened, sandbox
from harness.shares import record_all

# docs/untrusted-targets.md states these. Processor time, unlike elapsed time, holds on a busy machine.
MAX_SECONDS = 30
MAX_MEGABYTES = 400
MB = 1 << 20
SHT_NOTE, SHT_PROGBITS = 7, 1


def run_within_limits(clrprobe, *arguments):
    run = clrprobe.start(*arguments)
    _, status, usage = wait_until(lambda: (ended := os.wait4(run.pid, os.WNOHANG))[0] and ended, "clrprobe to end")
    run.process.returncode = os.waitstatus_to_exitcode(status)
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10
    print(f"{arguments[0]}: {seconds:.2f} s, {megabytes} MB")
    assert seconds < MAX_SECONDS and megabytes < MAX_MEGABYTES
    return run.wait(status=None)


class ForgedLibrary:
    """The loader goes by segments, so a library runs as before whatever its section headers say."""

    def __init__(self, file):
        self.file = file
        self.original = file.read()
        (self.table,), (count, names) = struct.unpack_from("<Q", self.original, 40), struct.unpack_from(
            "<HH", self.original, 60)
        self.names = self.field(names, "<Q", 24)
        self.numbers = {self.original[self.names + self.field(number, "<I", 0):][:40].split(b"\0")[0].decode(): number
                        for number in range(count)}

    def field(self, number, layout, offset):
        return struct.unpack_from(layout, self.original, self.table + 64 * number + offset)[0]

    def put(self, offset, content):
        os.pwrite(self.file.fileno(), content, offset)

    def replace(self, section, content=b"", size=None, called=None, kind=SHT_PROGBITS):
        """Past the content, the section is a hole in the file."""
        number, size = self.numbers[section], size or len(content)
        start = (os.fstat(self.file.fileno()).st_size + 4095) & -4096
        self.put(start, content)
        self.file.truncate(start + size)
        self.put(self.table + 64 * number + 4, struct.pack("<I", kind))
        self.put(self.table + 64 * number + 24, struct.pack("<QQ", start, size))
        if called:
            assert len(called) <= len(section)
            self.put(self.names + self.field(number, "<I", 0), called.encode() + b"\0")


def huge_sections(library):
    for section in (".text", ".eh_frame", ".rela.dyn", ".gnu_debuglink"):
        library.replace(section, size=10 << 30)


def endless_symbols(library):
    library.replace(".comment", struct.pack("<IBBHQQ", 1, 0x12, 0, 15, 0x1000, 1 << 40) * MB, called=".symtab")
    library.replace(".gnu_debuglink", b"x" * 16 * MB, size=96 * MB, called=".strtab")


def endless_relocations(library):
    library.replace(".gnu_debuglink", b"\xff" * 16 * MB, called=".relr.dyn")


def huge_note(library):
    library.replace(".note.gnu.build-id", size=10 << 30, kind=SHT_NOTE)


@pytest.fixture(scope="module")
def runtime_copy(tmp_path_factory):
    return LATEST.copy_to(tmp_path_factory.mktemp("forged") / "runtime")


@pytest.fixture
def own_runtime(runtime_copy):
    yield runtime_copy
    for leftover in runtime_copy[1].parent.glob("libcoreclr.so*"):
        leftover.unlink()
    shutil.copy(LATEST.coreclr, runtime_copy[1])


@pytest.mark.parametrize("forge", [huge_sections, endless_symbols, endless_relocations, huge_note])
def test_a_forged_runtime_library_costs_little(clrprobe, start, own_runtime, forge):
    dotnet, coreclr = own_runtime
    with open(coreclr, "r+b", buffering=0) as file:
        forge(ForgedLibrary(file))
    target = start("Shares", launcher=[dotnet, apps.scenarios_dll()])
    with target.repeating(megabytes=1):
        result = run_within_limits(clrprobe, "alloc", "-p", target.pid, "-d", 0.2, "--native")
    if forge in (huge_sections, huge_note):
        assert result.status == 1 and "clrprobe doctor" in result.stderr
    else:
        assert "Scenarios.Shares.MakeOrders" in result.stdout
    assert target.exit() == 0


def test_what_is_planted_for_a_debug_file_is_not_opened(clrprobe, start, own_runtime, tmp_path):
    dotnet, coreclr = own_runtime
    place, bait = coreclr.with_name("libcoreclr.so.dbg"), tmp_path / "bait"
    subprocess.run([need_program("objcopy"), "--only-keep-debug", coreclr, bait], check=True)
    target = start("Idle", under=sandbox({"/dotnet": dotnet.parent, "/app": apps.scenarios_dll().parent}),
                   launcher=["/dotnet/dotnet", "/app/Scenarios.dll"])
    target.follow_child()
    attach = ("exceptions", "-p", target.pid, "-d", 0.01)
    for plant in LINKS_OUT_AND_A_FIFO:
        plant(place, bait)
        with never_opened(bait, *[place] * place.is_fifo()):
            clrprobe.run(*attach, status=3)
        place.unlink()

    shutil.copy(bait, place)
    with pytest.raises(AssertionError, match="was opened"), never_opened(place):
        clrprobe.run(*attach, status=3)


@on_runtimes(6, 10, 11)
def test_a_type_that_is_its_own_argument_gets_a_short_name(clrprobe, start, runtime):
    stacks = record_all(clrprobe, start("ForgedTypes", runtime))
    (stack,) = stacks.through("Scenarios.ForgedTypes.Allocate").stacks
    assert stack[-1].startswith("Scenarios.Pair<Scenarios.Pair<") and len(stack[-1]) < 16384
