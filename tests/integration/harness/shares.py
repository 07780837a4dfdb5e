"""The report that the Shares scenario must give, whatever it runs on."""

from typing import Any

import pytest

from .clrprobe import Clrprobe
from .folded import Folded
from .target import Target, Truth

EVERY_SAMPLE = ("--max-overhead", "off")
OPTIMISED = {"COMPlus_TieredCompilation": 0}
MEGABYTES = 1000
PERCENT = {
    ("Scenarios.Shares.MakeOrders", "Scenarios.Order"): 60,
    ("Scenarios.Shares.MakeBuffers", "System.Byte[]"): 30,
    ("Scenarios.Shares.MakePairs", "Scenarios.Pair<Scenarios.Order>"): 10,
}
CALLERS = ("Scenarios.Program.Main", "Scenarios.Shares.Run", "Scenarios.Shares.Turn")


def assert_true_shares(stacks: Folded, truth: Truth, target_is_gone: bool = False) -> None:
    assert stacks.total == pytest.approx(truth["allocated_bytes"], rel=0.01), stacks
    found = {leaf: stacks.ending(*CALLERS, *leaf).percent_of(stacks) for leaf in PERCENT}
    assert found == pytest.approx(PERCENT, abs=3), stacks
    # Code that first ran just before the target went cannot be read any more.
    assert target_is_gone or not stacks.frames & {"[cut]", "[incomplete]", "[unknown]"}, stacks


def record_all(clrprobe: Clrprobe, target: Target, *arguments: object, **scenario: object) -> Folded:
    """The allocations of one run of any scenario."""
    recording = clrprobe.attach("alloc", target, "--format", "folded", *arguments)
    target.go(**scenario)
    return recording.stop().folded


def check_shares(clrprobe: Clrprobe, target: Target, *arguments: object, **options: Any) -> str:
    """Records one run of Shares, checks the report and that the target lives on, and gives clrprobe's stderr."""
    recording = clrprobe.attach("alloc", target, "--format", "folded", *arguments, **options)
    truth = target.go(megabytes=MEGABYTES)
    result = recording.stop()
    assert_true_shares(result.folded, truth)
    assert target.go(megabytes=1)["allocated_bytes"] > 0
    return result.stderr
