"""Every command, ended in every way, on one target for each supported runtime and collector."""

import contextlib
import itertools
import random
from collections import Counter

from bench import table
from harness import CURRENT
from harness.soak import COMMANDS, Soak


def run(cycles: int, seed: int) -> None:
    choices = random.Random(seed)
    targets = list(itertools.product(CURRENT, ["workstation", "server"]))
    table.heading(f"Cycles with seed {seed}", "Runtime", "GC", "Ended normally", "Killed", "Stopped")
    for index, (runtime, gc) in enumerate(targets):
        with contextlib.ExitStack() as cleanup:
            soak = Soak(cleanup, runtime, gc, choices.getrandbits(32))
            done: Counter[object] = Counter()
            for _ in range(index, cycles, len(targets)):
                ending = choices.choice(soak.endings)
                ending(choices.choice(COMMANDS))
                soak.assert_target_is_untouched()
                done[ending] += 1
            soak.assert_nothing_is_left()
            table.row(runtime, gc, *(done[ending] for ending in soak.endings))
