"""Headless Chromium, and the readers of our formats that we did not write."""

import os
import tarfile
from pathlib import Path
from typing import Any

import pytest

from .apps import cached, run_tool
from .paths import DEPS
from .requirements import need_program

SPEEDSCOPE_VERSION = "1.25.0"


def start_chromium() -> Any:
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs python3-selenium")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "window-size=1400,1000",
                 "host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=webdriver.chrome.service.Service(need_program("chromedriver")), options=options)


def speedscope_page() -> Path:
    folder = DEPS / "speedscope"

    def fetch() -> None:
        run_tool(need_program("npm"), "pack", f"speedscope@{SPEEDSCOPE_VERSION}", "--pack-destination", folder)
        with tarfile.open(folder / f"speedscope-{SPEEDSCOPE_VERSION}.tgz") as package:
            package.extractall(folder)

    return cached(folder, [], SPEEDSCOPE_VERSION, fetch) / "package" / "dist" / "release" / "index.html"
