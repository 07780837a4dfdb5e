"""Headless Chromium and Firefox, and the readers of our formats that we did not write."""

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


def start_firefox() -> Any:
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs python3-selenium")
    options = webdriver.FirefoxOptions()
    for flag in ("headless", "width=1400", "height=1000"):
        options.add_argument(f"--{flag}")
    options.set_preference("network.dns.disabled", True)
    service = webdriver.firefox.service.Service(need_program("geckodriver"), log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


class Page:
    """One of our pages, open in a browser."""

    ROW_HEIGHT = 19

    def __init__(self, browser: Any, path: Path, fragment: str = "") -> None:
        self.browser = browser
        # Otherwise a page that is open already would only follow the fragment.
        browser.get("about:blank")
        self._logged_errors()
        browser.get(path.as_uri() + fragment)
        browser.execute_script("addEventListener('error', (event) => document.body.dataset.error = event.message)")

    def find(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def text(self, selector: str) -> str:
        return str(self.browser.execute_script("return document.querySelector(arguments[0]).textContent", selector))

    def column(self, table: str, number: int = 1, rows: str = "tr") -> list[str]:
        return list(self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(cell => cell.textContent)",
            f"#{table} tbody {rows} td:nth-child({number})"))

    def press(self, keys: str) -> None:
        """One at a time, each to whatever has the focus by then."""
        self._actions().send_keys(keys).perform()

    def click_graph(self, across: float, depth: int) -> None:
        box = self.find("canvas").rect
        actions = self._actions()
        actions.w3c_actions.pointer_action.move_to_location(
            int(box["x"] + across * box["width"]), int(box["y"] + (depth + 0.5) * self.ROW_HEIGHT)).click()
        actions.perform()

    def drag(self, first: Any, last: Any) -> None:
        self._actions().click_and_hold(first).move_to_element(last).release().perform()

    def colour_at(self, across: float, depth: int) -> str:
        return "#" + bytes(self.browser.execute_script(
            """const canvas = document.querySelector("canvas"), [across, y] = arguments;
               return [...canvas.getContext("2d").getImageData(canvas.width * across, y, 1, 1).data]""",
            across, depth * self.ROW_HEIGHT + 3)[:3]).hex()

    def is_wholly_seen(self, element: Any) -> bool:
        """It is in the window, nothing covers it, and none of its text is cut off."""
        return bool(self.browser.execute_script(
            """const [element] = arguments, { left, right, top, bottom } = element.getBoundingClientRect();
               const isOnTop = (x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2));
               return right > left && element.scrollWidth <= element.clientWidth + 1 &&
                 isOnTop(left + 2) && isOnTop(right - 2)""",
            element))

    def assert_clean(self) -> None:
        assert self._logged_errors() == [] and self.find("body").get_attribute("data-error") is None
        assert self.browser.execute_script("return performance.getEntriesByType('resource').length") == 0

    def _actions(self) -> Any:
        return pytest.importorskip("selenium.webdriver").ActionChains(self.browser, duration=0)

    def _logged_errors(self) -> list[Any]:
        # Firefox's driver gives no log.
        log = self.browser.get_log("browser") if self.browser.name != "firefox" else []
        return [entry for entry in log if entry["level"] == "SEVERE"]


def speedscope_page() -> Path:
    folder = DEPS / "speedscope"

    def fetch() -> None:
        run_tool(need_program("npm"), "pack", f"speedscope@{SPEEDSCOPE_VERSION}", "--pack-destination", folder)
        with tarfile.open(folder / f"speedscope-{SPEEDSCOPE_VERSION}.tgz") as package:
            package.extractall(folder)

    return cached(folder, [], SPEEDSCOPE_VERSION, fetch) / "package" / "dist" / "release" / "index.html"
