"""`clrprobe overview`, on the sample service with each of its faults."""

import json
import re
import secrets
from pathlib import Path

import pytest

from harness import CURRENT, LATEST, need, on_runtimes
from harness.browser import start_chromium
from harness.web import FAULTS, place_of, steady_load


def overview_of(clrprobe, shop, *options):
    shop.warm_up()
    with steady_load(shop):
        return clrprobe.run("overview", "-p", shop.pid, *options)


# The faults take turns at the runtimes; scripts/bench overview has every pair.
@pytest.mark.parametrize("fault, runtime", [(fault, CURRENT[i % len(CURRENT)]) for i, fault in enumerate(FAULTS)],
                         ids=str)
def test_each_fault_comes_first_with_its_line(clrprobe, start_shop, fault, runtime):
    shop = start_shop(runtime, fault=fault)
    report = overview_of(clrprobe, shop, "-d", 4, "--format", "json").json
    first = report["findings"][0]
    assert (first["id"], first["endpoint"]) == FAULTS[fault] and first["where"].endswith(place_of(fault)), report
    assert re.fullmatch(rf"clrprobe \w+ .*-p {shop.pid}", first["next"])


def test_the_healthy_service_has_no_finding(clrprobe, start_shop, cleanup, tmp_path):
    page, data = tmp_path / "first.html", tmp_path / "first.json"
    text = overview_of(clrprobe, start_shop(gc="server"), "-o", "-", "-o", page, "-o", data).stdout
    assert "\nNo findings.\n\nFine: deadlocks, the thread pool, managed leaks, " in text, text
    report = json.loads(data.read_text())
    assert report["duration_ns"] == pytest.approx(10e9, rel=0.2) and report["notes"] == []
    assert report["vitals"]["allocated_bytes_per_second"] > 1e6 and report["vitals"]["pool_workers"] > 0

    browser = start_chromium()
    cleanup.callback(browser.quit)
    browser.get(page.as_uri())
    assert "No findings." in browser.find_element("id", "summary").text
    tabs = {tab.text: tab for tab in browser.find_elements("css selector", "nav button")}
    assert list(tabs)[:3] == ["Findings", "CPU", "Allocations"] and len(tabs) == 9
    tabs["Allocations"].click()
    browser.implicitly_wait(60)
    browser.switch_to.frame(browser.find_element("tag name", "iframe"))
    endpoint = browser.find_element("xpath", "//table[@id='endpoints']//tr[contains(., 'POST /orders')]")
    endpoint.click()
    methods = browser.find_element("id", "methods").get_attribute("textContent")
    assert "Shop.Invoice.Print" in methods and "Shop.Catalog.Matches" not in methods
    search = browser.find_element("id", "search")
    search.send_keys("ThreadPoolWorkQueue")
    assert browser.find_element("id", "matches").text == "No match"
    browser.find_element("id", "physical").click()
    assert browser.find_element("id", "matches").text.startswith("Matched")
    assert not browser.get_log("browser")

    # The tab's view is in the overview's address.
    browser.refresh()
    browser.switch_to.frame(browser.find_element("tag name", "iframe"))
    assert browser.find_element("id", "matches").text.startswith("Matched")
    assert "POST /orders" in browser.find_element("id", "filters").get_attribute("textContent")


@pytest.fixture
def half_a_core(cleanup):
    """A command prefix that runs a program with that quota."""
    old = Path("/sys/fs/cgroup/cpu")
    group = (old if old.is_dir() else old.parent) / f"clrprobe-test-{secrets.token_hex(4)}"
    group.mkdir()
    cleanup.callback(group.rmdir)
    limit = group / ("cpu.cfs_quota_us" if old.is_dir() else "cpu.max")
    need(limit.exists(), "the cpu controller of cgroups")
    limit.write_text("50000")
    return ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]


def test_a_throttled_program_that_allocates(half_a_core, clrprobe, start):
    target = start("Shares", under=half_a_core)
    recording = clrprobe.attach("overview", target, "--format", "json")
    allocated = target.go(megabytes=4000)["allocated_bytes"]
    report = recording.stop().json
    vitals = report["vitals"]
    assert vitals["cpu_limit_cores"] == 0.5 and vitals["throttled_share"] > 0.3
    assert vitals["allocated_bytes_per_second"] * report["duration_ns"] / 1e9 == pytest.approx(allocated, rel=0.15)
    assert "cpu_limit" in [finding["id"] for finding in report["findings"]]


@on_runtimes(3, 6)
def test_an_older_runtime_says_what_was_not_checked(clrprobe, start, runtime):
    target = start("Shares", runtime)
    with target.repeating():
        report = clrprobe.run("overview", "-p", target.pid, "-d", 1, "--format", "json").json
    assert "deadlocks" in report["not_checked"] and ("managed leaks" in report["not_checked"]) == (runtime.major < 6)
    assert report["vitals"]["allocated_bytes_per_second"] > 1e6


def test_a_format_that_it_does_not_have(clrprobe, start, tmp_path):
    result = clrprobe.run("overview", "-p", start("Idle", LATEST).pid, "-o", tmp_path / "a.svg", status=2)
    assert "cannot be written as svg" in result.stderr and not list(tmp_path.iterdir())
