import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
DEPS = ROOT / ".deps"
APPS = ROOT / "tests" / "apps"
CLRPROBE = Path(os.environ.get("CLRPROBE", BUILD / "clrprobe"))
