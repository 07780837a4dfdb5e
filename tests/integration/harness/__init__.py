"""What the integration tests share: real runtimes, C# targets with known answers, and the real program."""

from .child import Child, wait_until
from .clrprobe import Clrprobe, Recording, Result
from .folded import Folded
from .paths import BUILD, CLRPROBE, DEPS, ROOT
from .requirements import need, need_program
from .runtimes import ALL, CURRENT, LATEST, MAJORS, Runtime, on_runtimes, since
from .target import Shop, Target, Truth, clean_environment

__all__ = [
    "ALL", "BUILD", "CLRPROBE", "CURRENT", "DEPS", "LATEST", "MAJORS", "ROOT",
    "Child", "Clrprobe", "Folded", "Recording", "Result", "Runtime", "Shop", "Target", "Truth",
    "clean_environment", "need", "need_program", "on_runtimes", "since", "wait_until",
]
