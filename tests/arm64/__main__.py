"""Compiles and publishes, on this machine, what the scenarios run in the guest, which has no SDK."""

import sys

from harness import apps
from harness.deployments import SINGLE_FILE, SINGLE_FILE_11

from .native import signing_program

print(apps.scenarios_dll())
if "all" in sys.argv:
    print(apps.shop_dll(), apps.endpoints_dll(), apps.hook_dll(), SINGLE_FILE.executable, SINGLE_FILE_11.executable,
          *map(apps.awaits_dll, ("release", "debug", "runtime-async")), signing_program(), sep="\n")
