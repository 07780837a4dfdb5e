"""Every command, ended in every way, on one target for each supported runtime and collector."""

import contextlib
import itertools
import random
from collections import Counter

from bench import table
from harness import CURRENT
from harness.soak import COMMANDS, SNAPSHOTS, Soak


def run(cycles: int, seed: int) -> None:
    choices = random.Random(seed)
    targets = list(itertools.product(CURRENT, ["workstation", "server"]))
    table.heading(f"Cycles with seed {seed}", "Runtime", "GC", "Ended normally", "Killed", "Stopped", "Snapshots")
    for index, (runtime, gc) in enumerate(targets):
        with contextlib.ExitStack() as cleanup:
            soak = Soak(cleanup, runtime, gc, choices.getrandbits(32))
            done: Counter[object] = Counter()
            for _ in range(index, cycles, len(targets)):
                command = choices.choice(COMMANDS + SNAPSHOTS)
                ending = soak.kill_snapshot if command in SNAPSHOTS else choices.choice(soak.endings)
                ending(command)
                soak.assert_target_is_untouched()
                done[ending] += 1
            soak.assert_nothing_is_left()
            table.row(runtime, gc, *(done[ending] for ending in (*soak.endings, soak.kill_snapshot)))
