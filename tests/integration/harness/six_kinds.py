"""Drives tests/engine/six_kinds.cpp."""

from .child import Child
from .paths import BUILD
from .target import Truth, parse_truth


class SixKinds(Child):
    def __init__(self) -> None:
        super().__init__([BUILD / "tests" / "six_kinds"])
        self.expect(self.stdout, "ready")

    def add(self, pid: int) -> float:
        """Gives the seconds that attaching took."""
        self.send(f"add {pid}")
        return int(parse_truth(self.expect(self.stdout, "added"))["microseconds"]) / 1e6

    def take(self) -> Truth:
        self.send("take")
        return parse_truth(self.expect(self.stdout, "taken"))
