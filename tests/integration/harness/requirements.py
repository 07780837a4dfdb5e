import shutil

import pytest


def need(present: object, what: str) -> None:
    """Skips the test, naming what is missing. With CI=true, conftest.py turns a skip into a failure."""
    if not present:
        pytest.skip(f"needs {what}")


def need_program(name: str) -> str:
    path = shutil.which(name)
    need(path, f"{name} on PATH; scripts/setup installs it")
    return str(path)
