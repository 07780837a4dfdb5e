"""The runtimes that scripts/parts/fetch-runtimes puts in .deps."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable

import pytest

from .paths import IS_ARM64, RUNTIMES
from .requirements import need


@dataclass(frozen=True)
class Runtime:
    version: str

    def __str__(self) -> str:
        return self.version

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def root(self) -> Path:
        root = RUNTIMES / self.version
        need(root.is_dir(), f".NET {self.version} in {root}; scripts/setup fetches it")
        return root

    @property
    def dotnet(self) -> Path:
        return self.root / "dotnet"

    @property
    def framework(self) -> Path:
        return self.root / "shared" / "Microsoft.NETCore.App" / self.version

    @property
    def coreclr(self) -> Path:
        return self.framework / "libcoreclr.so"

    def copy_to(self, root: Path) -> tuple[Path, Path]:
        """For a test that changes the runtime's files. Gives the copy's `dotnet` and `coreclr`."""
        shutil.copytree(self.root, root, ignore=shutil.ignore_patterns("Microsoft.AspNetCore.App"))
        return root / "dotnet", root / self.coreclr.relative_to(self.root)


ALL = [Runtime(version) for version in (
    "2.1.30", "3.1.32", "5.0.17", "6.0.13", "6.0.36", "7.0.2", "7.0.20",
    "8.0.0", "8.0.31", "9.0.4", "9.0.20", "10.0.0", "10.0.12", "11.0.0")]
if IS_ARM64:
    ALL = [Runtime(version) for version in ("8.0.31", "9.0.20", "10.0.12", "11.0.0")]
# The newest patch of each major version.
MAJORS = list({runtime.major: runtime for runtime in ALL}.values())


def since(major: int) -> list[Runtime]:
    return [runtime for runtime in MAJORS if runtime.major >= major]


# These have ASP.NET Core too.
CURRENT = since(8)
LATEST = ALL[-1]


def on_runtimes(*chosen: Iterable[Runtime] | int) -> pytest.MarkDecorator:
    """Runs a test once for each `runtime`: on_runtimes(CURRENT), on_runtimes(3, 8, 10)."""
    by_major = {runtime.major: runtime for runtime in MAJORS}
    chosen = tuple(each for each in chosen if not (IS_ARM64 and isinstance(each, int) and each < 8))
    runtimes = [runtime for each in chosen for runtime in ([by_major[each]] if isinstance(each, int) else each)]
    return pytest.mark.parametrize("runtime", runtimes, ids=str)
