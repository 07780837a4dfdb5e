"""What BCC's tools need in order to run."""

import functools
import os
import subprocess
from pathlib import Path

from .apps import cached
from .paths import DEPS
from .requirements import need


@functools.cache
def bcc_environment() -> dict[str, str]:
    """BCC compiles against kernel headers. Any recent ones do for a uprobe, and Debian splits them in two."""
    environment = dict(os.environ, PYTHONUNBUFFERED="1")
    if Path(f"/lib/modules/{os.uname().release}/build").is_dir():
        return environment
    halves = sorted(Path("/usr/src").glob("linux-headers-*"))[-2:]
    need(halves, "kernel headers; scripts/setup installs them")
    merged = DEPS / "kernel-headers"

    def merge() -> None:
        for folder in (half / part for half in halves for part in ("include", "arch")):
            subprocess.run(["cp", "--recursive", "--symbolic-link", "--force", folder, merged], check=True)

    return environment | {"BCC_KERNEL_SOURCE": str(cached(merged, [], halves, merge))}
