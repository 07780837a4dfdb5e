import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping

from harness import LATEST, Runtime, Target, apps, clean_environment


@dataclass(frozen=True)
class Settings:
    rounds: int
    only: re.Pattern[str]
    scratch: Path


@contextlib.contextmanager
def scenario(name: str, runtime: Runtime = LATEST, gc: str | None = None,
             env: Mapping[str, object] | None = None) -> Iterator[Target]:
    with Target([runtime.dotnet, apps.scenarios_dll(), name], env=clean_environment(env, gc)) as target:
        target.wait_until_ready()
        yield target
