"""clrprobe's own memory during a long recording of a target that never stops making threads and code."""

import contextlib
import re
import time
from pathlib import Path

from bench import table
from harness import LATEST, Clrprobe
from harness.soak import Soak

COMMANDS = [["alloc"], ["alloc", "--max-overhead", "off"], ["exceptions"], ["locks"], ["cpu"], ["offcpu"], ["gc"],
            ["leaks"], ["waits", "-d", "86400"]]
READINGS = 10
# Between the middle of the run and its end.
MOST_GROWTH = 1.1


def resident_megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def run(minutes: float) -> None:
    with contextlib.ExitStack() as cleanup:
        clrprobe = Clrprobe(cleanup)
        target = Soak(cleanup, LATEST).target
        with target.repeating(pause_ms=250) as truth:
            recordings = [clrprobe.attach(name, target, *options) for name, *options in COMMANDS]
            table.heading("Resident memory in MB", "Minute", *(" ".join(command) for command in COMMANDS))
            readings = []
            for reading in range(1, READINGS + 1):
                time.sleep(60 * minutes / READINGS)
                readings.append([resident_megabytes(recording.pid) for recording in recordings])
                table.row(f"{minutes * reading / READINGS:g}", *(f"{each:.1f}" for each in readings[-1]))
            for recording in recordings:
                recording.stop()
        print(f"\n{truth['rounds']:,} rounds of the target")
    for command, middle, end in zip(COMMANDS, readings[READINGS // 2 - 1], readings[-1]):
        assert end < MOST_GROWTH * middle, f"{' '.join(command)} keeps growing"
