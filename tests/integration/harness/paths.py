import os
import platform
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
DEPS = ROOT / ".deps"
APPS = ROOT / "tests" / "apps"
# The variable is for preparing, on this machine, what an arm64 guest will run.
IS_ARM64 = os.environ.get("CLRPROBE_MACHINE", platform.machine()) == "aarch64"
IS_GUEST = Path("/guest/job").exists()
RUNTIMES = DEPS / "arm64" / "runtimes" if IS_ARM64 else DEPS / "runtimes"
CLRPROBE = Path(os.environ.get("CLRPROBE", BUILD / "clrprobe"))
