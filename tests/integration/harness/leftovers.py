"""What a tracer could leave behind: breakpoints, BPF objects, files."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

from .requirements import need_program

# "prog", "map" or "link", and the kernel's id for it.
BpfObject = tuple[str, int]


def changed_code(pid: int) -> list[str]:
    """The pages of native libraries that differ from their files. Before .NET 7 the runtime patches one itself."""
    page = 4096
    changed = []
    code = re.findall(r"^(\w+)-(\w+) r-xp (\w+) .* (/\S+\.so[.\d]*)$", Path(f"/proc/{pid}/maps").read_text(), re.M)
    assert code, f"process {pid} has no code"
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in code:
            with open(path, "rb") as file:
                file.seek(int(offset, 16))
                in_file = file.read(int(end, 16) - int(start, 16))
            memory.seek(int(start, 16))
            in_memory = memory.read(len(in_file))
            changed += [f"{Path(path).name}+{int(offset, 16) + at:#x}" for at in range(0, len(in_file), page)
                        if in_memory[at:at + page] != in_file[at:at + page]]
    return changed


def bpf_objects_of(pid: int) -> set[BpfObject]:
    found: set[BpfObject] = set()
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
            with contextlib.suppress(OSError):
                ids = re.findall(r"^(prog|map|link)_id:\s*(\d+)", descriptor.read_text(), re.M)
                found.update((kind, int(number)) for kind, number in ids)
    return found


def bpf_objects_in_kernel() -> set[BpfObject]:
    found: set[BpfObject] = set()
    for kind in ("prog", "map", "link"):
        # bpftool gives up when an object vanishes under it.
        while (listing := subprocess.run([need_program("bpftool"), "--json", kind, "show"],
                                         capture_output=True)).returncode != 0:
            assert b"can't get" in listing.stdout, listing
        found.update((kind, each["id"]) for each in json.loads(listing.stdout) if "id" in each)
    return found


def sockets_of(pid: int) -> set[str]:
    """An event session that was not ended keeps its connection."""
    found = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.add(str(descriptor.readlink()))
    return {name for name in found if name.startswith("socket:")}
