"""Draws programs for the Workload scenario from a seed, and holds a report against what they counted."""

import math
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any, Mapping

from .target import Truth

# By method, as in Makers.cs: its type and, unless that is an array, its size.
OBJECT_SIZES = (24, 32, 40, 48, 64, 80, 104, 144, 192, 336)
MAKERS: list[tuple[str, int | None]] = [
    *((f"Scenarios.Item{number}", OBJECT_SIZES[number]) for number in (*range(10), 3, 5)),
    *((f"System.{name}[]", None) for name in ("Byte", "Byte", "Byte", "Byte", "Char", "Int32", "Int64", "Object")),
]
GIGABYTE = 1_000_000_000
MAX_SECONDS = 2


@dataclass(frozen=True)
class Workload:
    gc: str
    crews: str
    rate: int  # Bytes a second; 0 is full speed.
    burst: int

    @property
    def arguments(self) -> dict[str, object]:
        return {"crews": self.crews, "rate": self.rate, "burst": self.burst}


class Generator(random.Random):
    def between(self, least: float, most: float) -> int:
        """Each order of magnitude is as likely as any other."""
        return int(math.exp(self.uniform(math.log(least), math.log(most))))

    def phase(self) -> str:
        round_bytes = self.between(1e3, 20e6)
        steps = []
        for method in self.sample(range(len(MAKERS)), self.between(2, 7)):
            step_bytes = self.between(round_bytes / 10, round_bytes / 2)
            size = MAKERS[method][1] or self.between(32, step_bytes) // 8 * 8
            steps.append(f"{method}:{size}:{max(step_bytes // size, 1)}")
        return ("cycle:" if self.random() < 0.6 else "random:") + ",".join(steps)

    def crew(self, kind: str, wanted_bytes: int) -> tuple[str, int]:
        """It takes fewer bytes where that many would take too long."""
        threads, turn, turns = {
            "busy": (self.between(1, 17), 256_000, 10**6),
            "light": (light := self.between(8, 470), self.between(1e3, 50e3), min(light * 700, 80_000)),
            "pooled": (self.between(2, 17), self.between(5e3, 2e6), 50_000),
            "short": (self.between(1, 9), self.between(1e3, 5e6), 4000),
        }[kind]
        turn = min(turn, wanted_bytes // 20)
        size = min(wanted_bytes, turn * turns)
        phases = (self.phase() for _ in range(self.between(1, 4)))
        return "/".join((kind, str(threads), str(size), str(turn), *phases)), size

    def workload(self) -> Workload:
        rate = self.choice((0, 0, 0, self.between(600e6, 3e9), self.between(1e6, 600e6)))
        left = min(self.between(GIGABYTE, 2 * GIGABYTE), rate * MAX_SECONDS or 2 * GIGABYTE)
        crews = []
        for kind in self.sample(("busy", "light", "pooled", "short"), self.randrange(3)):
            crew, size = self.crew(kind, int(left * self.uniform(0.1, 0.9)))
            crews.append(crew)
            left -= size
        crews.append(self.crew("busy", left)[0])
        burst = self.between(10e6, 500e6) if self.random() < 0.4 else 1
        return Workload(self.choice(("workstation", "server")), "|".join(crews), rate, burst)


def generate(seed: int) -> Workload:
    return Generator(seed).workload()


def true_methods(truth: Truth) -> dict[str, int]:
    return {f"Scenarios.Makers.Make{number}": truth[f"Make{number}"] for number in range(len(MAKERS))}


def true_types(truth: Truth) -> dict[str, int]:
    types: Counter[str] = Counter()
    for number, (name, _) in enumerate(MAKERS):
        types[name] += truth[f"Make{number}"]
    return types


def worst_points(found: Mapping[str, float], true: Mapping[str, int], true_total: float) -> float:
    return 100 * max(abs(found.get(name, 0) / sum(found.values()) - value / true_total) for name, value in true.items())


@dataclass(frozen=True)
class Verdict:
    true_bytes: int
    by_method: float  # These two: the worst error of any share, in points.
    by_type: float
    total_percent: float
    intervals: int  # Of the methods that allocated, those that the report lacks among them.
    intervals_that_hold: int


def judge(report: Any, truth: Truth) -> Verdict:
    # .NET Core 2.1 has no count of all threads.
    total = max(truth["allocated_bytes"], sum(true_methods(truth).values()))
    methods = {row["name"]: row for row in report["methods"]}
    held = [name in methods and abs(methods[name]["value"] - value) <= methods[name]["margin"]
            for name, value in true_methods(truth).items() if value]
    return Verdict(total,
                   worst_points({name: row["value"] for name, row in methods.items()}, true_methods(truth), total),
                   worst_points({row["name"]: row["value"] for row in report["types"]}, true_types(truth), total),
                   100 * (report["total"]["value"] / total - 1), len(held), sum(held))
