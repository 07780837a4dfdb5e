"""Real containers, made by runc from a root file system that holds one program and the libraries it loads."""

import contextlib
import hashlib
import json
import re
import secrets
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterable, Mapping

from .requirements import need_program

# Where the container's uid 0 lies on the host, when it has a user namespace.
FIRST_HOST_ID = 300000


def add_libraries(root: Path, binaries: Iterable[Path]) -> None:
    listing = subprocess.run(["ldd", *map(str, binaries)], capture_output=True, text=True).stdout
    for library in set(re.findall(r"(/\S+) \(0x", listing)):
        copy = root / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    for mount_point in ("proc", "dev", "sys", "tmp"):
        (root / mount_point).mkdir(exist_ok=True)


def fingerprint(root: Path) -> dict[Path, object]:
    return {path: (path.stat().st_mtime_ns, path.is_file() and hashlib.sha256(path.read_bytes()).digest())
            for path in root.rglob("*")}


class Container:
    """Read-only throughout, with its own mount, network, IPC and UTS namespaces. `command` runs a program in it."""

    def __init__(self, cleanup: contextlib.ExitStack, root: Path, *, uid: int = 0, own_users: bool = False,
                 pids_of: int | None = None, capabilities: Iterable[str] = (),
                 env: Mapping[str, str] | None = None, files: Mapping[str, Path] | None = None) -> None:
        self.id = secrets.token_hex(32)
        self._bundle = root.parent / self.id
        self._bundle.mkdir()
        self._runc = [need_program("runc"), "--root", str(self._bundle / "state")]
        cleanup.callback(lambda: subprocess.run([*self._runc, "delete", "--force", self.id]))

        namespaces = [{"type": kind} for kind in ["mount", "network", "ipc", "uts"] + ["user"] * own_users]
        namespaces.append({"type": "pid", "path": f"/proc/{pids_of}/ns/pid"} if pids_of else {"type": "pid"})
        ids = [{"containerID": 0, "hostID": FIRST_HOST_ID, "size": 65536}] if own_users else []
        granted = [f"CAP_{name}" for name in capabilities]
        self._config: dict[str, Any] = {
            "ociVersion": "1.0.2",
            "root": {"path": str(root), "readonly": True},
            "process": {
                "cwd": "/", "user": {"uid": uid, "gid": uid}, "noNewPrivileges": True,
                "env": [f"{name}={value}" for name, value in (env or {}).items()],
                "capabilities": {kind: granted for kind in ("bounding", "effective", "permitted")},
            },
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]},
                {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
                *({"destination": inside, "type": "bind", "source": str(outside), "options": ["bind", "ro"]}
                  for inside, outside in (files or {}).items()),
            ],
            "linux": {"namespaces": namespaces, "uidMappings": ids, "gidMappings": ids},
        }

    def command(self, *program: object) -> list[str]:
        self._config["process"]["args"] = [str(word) for word in program]
        (self._bundle / "config.json").write_text(json.dumps(self._config))
        return [*self._runc, "run", "--no-new-keyring", "--bundle", str(self._bundle), self.id]

    @property
    def host_pid(self) -> int:
        return int(json.loads(subprocess.check_output([*self._runc, "state", self.id]))["pid"])
