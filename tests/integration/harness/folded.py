from collections import Counter
from typing import Callable, Mapping

Stack = tuple[str, ...]


class Folded:
    """Folded stacks: a value for each tuple of frames, root first."""

    def __init__(self, stacks: Mapping[Stack, int]) -> None:
        self.stacks = Counter(stacks)

    @classmethod
    def parse(cls, text: str) -> "Folded":
        stacks: Counter[Stack] = Counter()
        for line in text.splitlines():
            frames, value = line.rsplit(" ", 1)
            stacks[tuple(frames.split(";"))] += int(value)
        return cls(stacks)

    def __repr__(self) -> str:
        return "".join(f"\n{';'.join(stack)} {value}" for stack, value in self.stacks.most_common(12)) or "(no stacks)"

    @property
    def total(self) -> int:
        return sum(self.stacks.values())

    @property
    def frames(self) -> set[str]:
        return {frame for stack in self.stacks for frame in stack}

    def where(self, keep: Callable[[Stack], object]) -> "Folded":
        return Folded({stack: value for stack, value in self.stacks.items() if keep(stack)})

    def ending(self, *frames: str) -> "Folded":
        return self.where(lambda stack: stack[-len(frames):] == frames)

    def through(self, *frames: str) -> "Folded":
        """The stacks that hold these frames, one straight after the other."""
        return self.where(lambda stack: any(stack[i:i + len(frames)] == frames for i in range(len(stack))))

    def percent_of(self, whole: "Folded") -> float:
        return 100 * self.total / whole.total
