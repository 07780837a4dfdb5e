"""A target with a root of its own, and what it can plant there."""

import contextlib
import ctypes
import os
from pathlib import Path
from typing import Callable, Iterator, Mapping

from .requirements import need_program


def sandbox(folders: Mapping[str, Path]) -> list[object]:
    """Goes before a command, to run it in new namespaces that hold only the system's programs and these folders."""
    command: list[object] = [need_program("bwrap"), "--unshare-all", "--die-with-parent", "--dev", "/dev",
                             "--proc", "/proc"]
    for folder in ("/usr", "/lib", "/lib64"):
        command += ["--ro-bind", folder, folder]
    for inside, outside in folders.items():
        command += ["--bind", outside, inside]
    return command


# Each puts something at `place`. The bait is a good file outside the sandbox.
PLANTS: dict[str, Callable[[Path, Path], None]] = {
    "absolute link": lambda place, bait: place.symlink_to(bait),
    "climbing link": lambda place, bait: place.symlink_to(f"{'../' * 20}{bait}"),
    "link loop": lambda place, bait: place.symlink_to(place.name),
    "FIFO": lambda place, bait: os.mkfifo(place),
    "link to a device": lambda place, bait: place.symlink_to("/dev/zero"),
    "link into proc": lambda place, bait: place.symlink_to("/proc/1/environ"),
}
LINKS_OUT_AND_A_FIFO = [PLANTS[name] for name in ("absolute link", "climbing link", "FIFO")]


@contextlib.contextmanager
def never_opened(*paths: Path) -> Iterator[None]:
    in_open = 0x20
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as events:
        for path in paths:
            assert libc.inotify_add_watch(events.fileno(), bytes(path), in_open) >= 0
        yield
        assert events.read(4096) is None, f"one of {paths} was opened"
