"""The HTML page, the SVG and speedscope, in real browsers."""

import base64
import json
import random
import re
import subprocess
from urllib.parse import quote

import pytest

from harness import wait_until
from harness.browser import Page, speedscope_page, start_chromium

ENTER, ESCAPE, RIGHT, DOWN = "\ue007", "\ue00c", "\ue014", "\ue015"
STACKS = """\
Shop.Main;Shop.Cart.Add;System.List.Grow;System.Byte[] 500000
Shop.Main;Shop.Cart.Add;Shop.Order 100000
Shop.Main;Shop.Till.Pay;System.Byte[] 150000
Shop.Main;Shop.Till.Pay;System.String 250000
"""
HOSTILE = "</script><img src=x onerror=alert(1)><!--;\n\x1b[2J\"'&"
HOSTILE_SHOWN = "</script><img src=x onerror=alert(1)><!--;\\n\\x1b[2J\"'&"


@pytest.fixture
def stacks(tmp_path):
    (tmp_path / "stacks.folded").write_text(STACKS)
    return tmp_path / "stacks.folded"


@pytest.fixture
def page(clrprobe, browser, stacks, tmp_path):
    clrprobe.run("report", stacks, "--kind", "alloc", "-o", tmp_path / "page.html")
    opened = Page(browser, tmp_path / "page.html")
    yield opened
    opened.assert_clean()


def test_holders_and_leaks_lead_their_pages(clrprobe, start, browser, tmp_path):
    target = start("Leaks")
    recording = clrprobe.attach("leaks", target, "-o", tmp_path / "leaks.html")
    target.go()
    recording.stop()
    clrprobe.run("heap", "-p", target.pid, "-o", tmp_path / "heap.html")
    path = "static Scenarios.Leaks.leaked → List<…>._items"
    for name, text in (("leaks", f"System.Byte[]made at Scenarios.Leaks.Leak (Leaks.cs:N)held by {path}"),
                       ("heap", f"{path} → System.Byte[]")):
        page = Page(browser, tmp_path / f"{name}.html")
        assert re.sub(r":\d+\)", ":N)", page.text("#findings tbody td:last-child")) == text
        assert page.column("types")[0].startswith("System.Byte[]")
        page.assert_clean()


def test_zoom_and_search(page):
    application, framework, type_, match = "#f7b267", "#a9c9ea", "#a8dc92", "#f58ae0"
    assert [page.colour_at(0.45, depth) for depth in (2, 3, 4)] == [application, framework, type_]
    page.click_graph(0.9, 2)
    assert page.text("#detail") == "Shop.Till.Pay · 400 kB · 40.0%"
    # Before the zoom, System.List.Grow stood here.
    page.click_graph(0.3, 3)
    assert page.text("#detail") == "System.String · 250 kB · 25.0%"
    page.press(ESCAPE + "/byte[]")
    assert page.text("#matches") == "Matched: 650 kB, 65.0%"
    assert page.colour_at(0.45, 4) == match != page.colour_at(0.55, 3)
    page.press(ENTER + "n")
    assert page.text("#detail") == "System.Byte[] · 150 kB · 15.0%"
    page.press("//(Add|Pay)$/")
    assert page.text("#matches") == "Matched: 1.00 MB, 100.0%"


def test_tables_sort_and_filter_the_graph(page):
    assert page.column("types") == ["System.Byte[]", "System.String", "Shop.Order"]
    page.find("#types th button").click()
    assert page.column("types") == ["Shop.Order", "System.Byte[]", "System.String"]
    page.find("#types tbody tr:nth-child(2)").click()
    assert page.text("#detail") == "all · 650 kB · 65.0%"
    assert page.column("methods") == ["System.List.Grow", "Shop.Till.Pay"]
    page.find("#filters button").click()
    assert page.text("#detail") == "all · 1.00 MB · 100.0%"


def test_keyboard_alone(page):
    page.press(DOWN + DOWN + RIGHT)
    assert page.text("#detail").startswith("Shop.Till.Pay")
    page.press("i" + DOWN)
    assert page.text("#detail") == "System.Byte[] · 650 kB · 65.0%"
    page.press("f")
    assert list(zip(page.column("methods"), page.column("methods", 2))) == [
        ("Shop.Cart.Add", "600 kB"), ("Shop.Till.Pay", "400 kB")]
    light = page.find("body").value_of_css_property("background-color"), page.colour_at(0.5, 1)
    page.press("t")
    assert light[0] != page.find("body").value_of_css_property("background-color")
    assert light[1] != page.colour_at(0.5, 1)


def test_times_have_their_unit_and_no_table_of_types(clrprobe, browser, tmp_path):
    (tmp_path / "in").write_text("Shop.Main;Shop.Cart.Add 1500\nShop.Main;Shop.Till.Pay 500\n")
    clrprobe.run("report", tmp_path / "in", "--kind", "locks", "-o", tmp_path / "locks.html")
    page = Page(browser, tmp_path / "locks.html")
    assert page.column("methods", 2) == ["1.50 ms", "500 us"]
    assert not page.find("#types").is_displayed() and page.text("#legend") == "application"
    page.assert_clean()


def test_an_idle_interval_is_a_page_too(clrprobe, start, browser, tmp_path):
    recording = clrprobe.attach("exceptions", start("Throws"), "-i", 0.1, "-o", tmp_path / "%s.html")
    wait_until(lambda: any(tmp_path.glob("*.html")), "a page")
    recording.stop(status=3)
    page = Page(browser, next(tmp_path.glob("*.html")))
    assert page.text("#detail") == "all · 0 · 0.0%"
    page.assert_clean()


def test_difference_is_red_and_blue(clrprobe, browser, tmp_path):
    (tmp_path / "before").write_text("Main;Gone 10\nMain;Same 5\n")
    (tmp_path / "after").write_text("Main;New 30\nMain;Same 5\n")
    clrprobe.run("diff", tmp_path / "before", tmp_path / "after", "-o", tmp_path / "diff.html")
    page = Page(browser, tmp_path / "diff.html")
    assert list(zip(page.column("methods"), page.column("methods", 5))) == [
        ("New", "new"), ("Same", "+0.0%"), ("Gone", "gone")]
    assert {page.colour_at(across, 2) for across in (0.5, 0.75, 0.95)} == {"#ff7070", "#70b7ff", "#e4e4e7"}
    assert page.colour_at(0.5, 2) == "#ff7070"
    page.assert_clean()


def test_fifty_thousand_stacks_and_a_very_deep_one(clrprobe, browser, tmp_path):
    choose = random.Random(1)
    lines = [";".join(f"N.F{choose.randrange(3)}{depth}" for depth in range(12)) + f";N.L{i} 1" for i in range(50000)]
    (tmp_path / "big").write_text("\n".join(lines) + "\n" + "N.Again;" * 1023 + "N.Bottom 1000\n")
    clrprobe.run("report", tmp_path / "big", "-o", tmp_path / "big.html")
    page = Page(browser, tmp_path / "big.html")
    assert page.text("#detail") == "all · 51,000 · 100.0%"
    page.find("#search").send_keys("bottom" + ENTER)
    assert page.text("#detail") == "N.Bottom · 1,000 · 2.0%"
    assert page.find("#graph").get_property("scrollTop") > 950 * Page.ROW_HEIGHT
    page.assert_clean()


# This tests our file, and not their page in each browser.
@pytest.mark.parametrize("browser", [start_chromium], ids=["chromium"], indirect=True)
def test_speedscope_opens_ours(clrprobe, browser, stacks, tmp_path):
    profile = clrprobe.run("report", stacks, "--kind", "alloc", "--format", "speedscope").stdout_bytes
    # This is how speedscope's own command hands a file to its page.
    loader = tmp_path / "load.js"
    loader.write_text(f"speedscope.loadFileFromBase64('a.speedscope.json', '{base64.b64encode(profile).decode()}')")
    browser.get(f"{speedscope_page().as_uri()}#localProfilePath={quote(str(loader))}&view=sandwich")
    wait_until(lambda: "Shop.Cart.Add" in browser.find_element("tag name", "body").text, "speedscope's table")
    rows = [row.text.split("\n") for row in browser.find_elements("css selector", "tr")]
    assert "(60%)" in next(" ".join(row) for row in rows if "Shop.Cart.Add" in row[-1])
    assert "976.56 KB" in next(" ".join(row) for row in rows if "Shop.Main" in row[-1])


def test_hostile_names_stay_text_in_every_output(clrprobe, start, browser, tmp_path):
    target = start("GeneratedAllocators", method="M" + HOSTILE, type="T" + HOSTILE.replace("[", "").replace("&", ""))
    endings = ("txt", "folded", "html", "svg", "pb.gz", "speedscope.json", "json")
    recording = clrprobe.attach("alloc", target, *(f"--output={tmp_path}/out.{ending}" for ending in endings))
    target.go()
    recording.stop()
    method = "M" + HOSTILE_SHOWN

    texts = {ending: (tmp_path / f"out.{ending}").read_text() for ending in endings if ending != "pb.gz"}
    texts["pprof"] = subprocess.check_output(["go", "tool", "pprof", "-traces", tmp_path / "out.pb.gz"], text=True)
    assert [ending for ending, text in texts.items() if "\x1b" in text] == []
    assert method in texts["txt"] and method in texts["pprof"]
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in texts["folded"].splitlines()]
    assert any(method.replace(";", "\\x3b") in stack[-2] and stack[-1].startswith("T</script>") for stack in stacks)
    assert any(method in row["name"] for row in json.loads(texts["json"])["methods"])
    assert any(method in frame["name"] for frame in json.loads(texts["speedscope.json"])["shared"]["frames"])

    page = Page(browser, tmp_path / "out.html")
    assert any(name.startswith("T</script><img") for name in page.column("types"))
    page.find("#search").send_keys("M</script>" + ENTER)
    page.find("#methods tbody tr").click()
    assert method in page.column("methods")[0] and method in page.text("#filters")
    assert browser.find_elements("tag name", "img") == []
    page.assert_clean()

    browser.get((tmp_path / "out.svg").as_uri())
    assert any(method in title for title in browser.execute_script(
        "return [...document.querySelectorAll('title')].map(title => title.textContent)"))
    assert browser.find_elements("css selector", "img, script, parsererror") == []
