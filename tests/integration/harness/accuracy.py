"""Holds an `alloc` report of the Cycles or Bursts scenario against the truth."""

from dataclasses import dataclass
from typing import Any, Mapping

from .target import Truth

# The key of each true figure, and its method and type.
PARTS = {
    "order_bytes": ("Scenarios.Cycles.MakeOrders", "Scenarios.Order"),
    "array_bytes": ("Scenarios.Cycles.MakeArray", "System.Byte[]"),
    "pair_bytes": ("Scenarios.Cycles.MakePairs", "Scenarios.Pair<Scenarios.Order>"),
}


@dataclass(frozen=True)
class Errors:
    """In points for shares, of the worst row; in percent for the total."""
    by_type: float
    by_method: float
    total: float
    intervals_that_hold: int
    intervals: int


def worst_share_error(found: Mapping[str, float], true: Mapping[str, float]) -> float:
    return 100 * max(abs(found.get(name, 0) / sum(found.values()) - value / sum(true.values()))
                     for name, value in true.items())


def errors_of(report: Any, truth: Truth) -> Errors:
    true_methods = {method: truth[key] for key, (method, _) in PARTS.items()}
    true_types = {type_name: truth[key] for key, (_, type_name) in PARTS.items()}
    misses = [abs(row["value"] - true_types[row["name"]]) / max(row["margin"], 1)
              for row in report["types"] if true_types.get(row["name"])]
    return Errors(worst_share_error({row["name"]: row["value"] for row in report["types"]}, true_types),
                  worst_share_error({row["name"]: row["value"] for row in report["methods"]}, true_methods),
                  100 * (report["total"]["value"] / truth["allocated_bytes"] - 1),
                  sum(miss <= 1 for miss in misses), len(misses))
