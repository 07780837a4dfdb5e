"""Saves the images that the guest's containerd imports."""

import shutil
import tempfile
from pathlib import Path

from harness import BUILD, apps
from harness.images import podman_with_images

IMAGES = BUILD / "cluster"

if __name__ == "__main__":
    shutil.rmtree(IMAGES, ignore_errors=True)
    IMAGES.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        podman = podman_with_images(folder, (Path("/bin/busybox"),))
        apps.run_tool("tar", "-cf", folder / "pause.tar", "-C", folder / "shop", "busybox")
        apps.run_tool(*podman, "import", "--change", 'ENTRYPOINT ["/busybox", "sleep", "1000000"]',
                      folder / "pause.tar", "pause")
        for name in ("clrprobe", "shop", "pause"):
            apps.run_tool(*podman, "save", "--output", IMAGES / f"{name}.tar", name)
