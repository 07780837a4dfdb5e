"""What BCC's tools need in order to run."""

import functools
import os
import shutil
from pathlib import Path

from .apps import cached
from .paths import BUILD, ROOT


@functools.cache
def bcc_environment() -> dict[str, str]:
    """BCC compiles against a kernel's headers. For a uprobe a few lines stand in for them."""
    include = BUILD / "bcc-headers" / "include"
    configuration = ROOT / "tests/fixtures/bcc/kconfig.h"

    def write_headers() -> None:
        for name in ("linux/sched.h", "linux/log2.h", "linux/compiler_types.h", "asm/page.h"):
            (include / name).parent.mkdir(parents=True, exist_ok=True)
            (include / name).touch()
        shutil.copy(configuration, include / "linux")
        for folder in (Path("/usr/include", name) for name in ("linux", "asm-generic", "x86_64-linux-gnu/asm")):
            shutil.copytree(folder, include / "uapi" / folder.name, copy_function=os.symlink)
        # BCC brings its own.
        (include / "uapi/linux/bpf.h").unlink()
        (include / "uapi/linux/bpf.h").touch()

    source = cached(include.parent, [configuration], None, write_headers)
    return dict(os.environ, PYTHONUNBUFFERED="1", BCC_KERNEL_SOURCE=str(source))
