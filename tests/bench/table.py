import statistics
from typing import Iterable, Sequence


def heading(title: str, *columns: str) -> None:
    """Starts a Markdown table, so that docs/performance.md can take it as it is."""
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def percent(shares: Iterable[float]) -> str:
    return f"{100 * statistics.median(shares):.1f}%"


def noise(shares: Sequence[float]) -> str:
    """Of a run against itself: its median, and how far the usual round is from that."""
    middle = statistics.median(shares)
    return f"{percent(shares)} ± {100 * statistics.median(abs(share - middle) for share in shares):.1f}"
