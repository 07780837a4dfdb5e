"""Container images, made by Podman without a registry."""

import shutil
from pathlib import Path

from . import apps
from .containers import add_libraries
from .deployments import TRIMMED_APP
from .paths import BUILD, ROOT
from .requirements import need_program


def podman_with_images(folder: Path, more_programs: tuple[Path, ...] = ()) -> list[object]:
    """The command for a store of its own that has `clrprobe`, and `shop` with the Shares scenario.

    The build stage wants a registry, so this checkout's build stands in for it.
    """
    command = [need_program("podman"), "--root", folder / "store", "--runroot", folder / "run", "--tmpdir",
               folder / "tmp", "--storage-driver", "vfs", "--cgroup-manager", "cgroupfs", "--events-backend", "none"]
    stage = folder / "stage"
    apps.run_tool("cmake", "--install", BUILD, "--component", "bundle", "--prefix", stage / "bundle")
    (stage / "etc/ssl/certs").mkdir(parents=True)
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", stage / "etc/ssl/certs")
    apps.run_tool(*command, "build", "--network", "none", "--build-context", f"build={stage}",
                  "-f", ROOT / "packaging" / "Containerfile", "-t", "clrprobe", stage)
    program = TRIMMED_APP.copy_to(folder / "shop" / "app")
    add_libraries(folder / "shop", [program, program.with_name("libcoreclr.so")])
    for each in more_programs:
        shutil.copy(each, folder / "shop")
    apps.run_tool("tar", "-cf", folder / "shop.tar", "-C", folder / "shop", ".")
    apps.run_tool(*command, "import", folder / "shop.tar", "shop")
    return command
