import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping

from harness import LATEST, Runtime, Target, apps, clean_environment
from harness.target import encode_arguments


@dataclass(frozen=True)
class Settings:
    rounds: int
    only: re.Pattern[str]
    scratch: Path


@contextlib.contextmanager
def scenario(name: str, runtime: Runtime = LATEST, gc: str | None = None,
             env: Mapping[str, object] | None = None,
             arguments: Mapping[str, object] | None = None) -> Iterator[Target]:
    command = [runtime.dotnet, apps.scenarios_dll(), name, *encode_arguments(arguments or {})]
    with Target(command, env=clean_environment(env, gc)) as target:
        target.wait_until_ready()
        yield target
