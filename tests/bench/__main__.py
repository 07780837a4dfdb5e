import argparse
import os
import re
import tempfile
from pathlib import Path

from . import accuracy, agent, cost, footprint, logical, memory, service
from .settings import Settings

PARTS = {
    "alloc": cost.allocation,
    "bcc": cost.beside_bcc,
    "cpu": cost.sampling,
    "service": service.run,
    "footprint": footprint.run,
    "accuracy": accuracy.run,
    "heap": memory.snapshots,
    "leaks": memory.leaks,
    "logical": logical.stacks,
    "overview": logical.overview,
    "agent": agent.run,
}

parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures clrprobe beside its peers.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
parser.add_argument("--rounds", type=int, default=5, help="of each measurement (default: 5)")
parser.add_argument("--only", default="", metavar="REGEX", help="the workloads to run")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")

processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
print(f"{len(processor)} x {processor[0]}, Linux {os.uname().release}, {arguments.rounds} rounds")
with tempfile.TemporaryDirectory() as scratch:
    for part in arguments.parts or PARTS:
        PARTS[part](Settings(arguments.rounds, re.compile(arguments.only), Path(scratch)))
