"""Finding one's way on the pages: the address, the search, small windows and the keys."""

import gzip
from xml.etree import ElementTree

import pytest

from harness import ROOT, wait_until
from harness.browser import Page

ENTER, ESCAPE, DOWN, SHIFT = "\ue007", "\ue00c", "\ue015", "\ue008"
DATA = ROOT / "tests" / "data"
LONG = "Company.Product.Invoicing.Documents.Rendering.InvoiceDocumentPrinter.PrintHeader"
STACKS = "".join([
    "Shop.Main;Shop.PlaceAsync;Shop.Retry;Shop.PlaceAsync;Shop.Save;System.Byte[] 400000\n",
    "Shop.Main;Shop.Batch;Shop.PlaceAsync;Shop.Log;System.String 300000\n",
    f"Shop.Main;{LONG} (Documents.cs:29);System.String 200000\n",
    *(f"Shop.Main;Shop.Small{i};Shop.Thing{i}[] 1000\n" for i in range(100)),
])


@pytest.fixture
def open_report(clrprobe, browser, tmp_path):
    pages = []

    def open_page(*arguments):
        clrprobe.run(*arguments, "-o", tmp_path / "page.html")
        pages.append(Page(browser, tmp_path / "page.html"))
        return pages[-1]

    yield open_page
    pages[-1].assert_clean()
    browser.set_window_size(1400, 1000)


@pytest.fixture
def page(open_report, tmp_path):
    (tmp_path / "in").write_text(STACKS)
    return open_report("report", tmp_path / "in", "--kind", "alloc")


def view_of(page):
    return (page.text("#detail"), page.find("#search").get_property("value"), page.text("#matches"),
            page.text("#filters"), page.column("methods"), page.find("#invert").get_attribute("aria-pressed"))


def test_the_address_holds_the_view_and_back_undoes_a_step(page, browser, tmp_path):
    views = [view_of(page)]
    for step in (lambda: page.find("#types tbody tr").click(), lambda: page.click_graph(0.2, 2),
                 lambda: page.press("/place" + ESCAPE), lambda: page.press("i")):
        step()
        views.append(view_of(page))
        assert views[-1] not in views[:-1]
    for expected in reversed(views[:-1]):
        browser.back()
        wait_until(lambda: view_of(page) == expected, f"the view {expected}")
    for expected in views[1:4]:
        browser.forward()
        wait_until(lambda: view_of(page) == expected, f"the view {expected}")
    fragment = "#" + browser.current_url.split("#")[1]
    browser.refresh()
    assert view_of(page) == views[3] == view_of(Page(browser, tmp_path / "page.html", fragment))
    assert Page(browser, tmp_path / "page.html", "#zoom=x.9999&thread=y&type=%&search=/(/").text("#detail")


def test_controls_match_the_view_after_leaving_and_coming_back(open_report, browser, tmp_path):
    page = open_report("report", DATA / "offcpu-0.1.0.pb.gz")
    page.find("#thread option:nth-child(2)").click()
    page.find("#search").send_keys("Scenarios")
    thread, before = page.find("#thread").get_property("value"), view_of(page)
    assert thread and "100.0%" not in before[0] and before[2].startswith("Matched")
    (tmp_path / "other.html").write_text("<!DOCTYPE html><link rel=icon href=data:,>")
    browser.get((tmp_path / "other.html").as_uri())
    browser.back()
    assert view_of(page) == before and page.find("#thread").get_property("value") == thread


def test_stepping_reaches_every_match(page):
    def position():
        return page.text("#position"), page.text("#detail").split(" · ")[1]

    page.press("/PlaceAsync" + ENTER)
    seen = [position()]
    for _ in range(3):
        page.press(ENTER)
        seen.append(position())
    assert seen == [("1 of 3", "400 kB"), ("2 of 3", "400 kB"), ("3 of 3", "300 kB"), ("1 of 3", "400 kB")]
    assert "zoom" not in page.browser.current_url
    page.find("#previous").click()
    assert position()[0] == "3 of 3"
    page.find("#graph").send_keys(SHIFT + ENTER)
    assert position()[0] == "2 of 3"
    page.find("#next").click()
    page.press("z")
    assert "zoom" in page.browser.current_url and page.colour_at(0.9, 3) == "#f58ae0"


def test_a_method_that_only_calls_others_is_found(page):
    page.press("/PlaceAsync")
    assert [page.column("methods", number) for number in (1, 2, 4)] == [["Shop.PlaceAsync"], ["0 B"], ["70.0%"]]
    assert page.column("types") == ["System.Byte[]", "System.String"]
    page.find("#methods tbody tr").click()
    assert page.text("#detail") == "all · 700 kB · 70.0%"
    page.press("/nothing like it")
    assert page.column("methods") == page.column("types") == []


def test_a_table_starts_at_its_top_after_a_filter_or_a_sort(page, browser):
    section = page.find("#tables section")
    for step in (lambda: page.find("#methods th button").click(), lambda: page.press("/Small")):
        browser.execute_script("arguments[0].scrollTop = 500", section)
        assert section.get_property("scrollTop") > 400
        step()
        assert section.get_property("scrollTop") == 0


@pytest.mark.parametrize("width", [1280, 800])
def test_a_small_window(page, browser, width):
    browser.set_window_size(width, 720)
    row = browser.find_element("xpath", "//table[@id='methods']//tr[contains(., 'PrintHeader')]")
    row.click()
    last_part = ".name > :last-child"
    in_table = f"#methods [aria-selected=true] {last_part}"
    assert page.text(in_table) == page.text(f"#filters {last_part}") == "PrintHeader"
    assert page.is_wholly_seen(page.find(in_table))
    page.find("#graph").send_keys(DOWN + DOWN)
    assert page.text("#detail").endswith("PrintHeader (Documents.cs:29) · 200 kB · 20.0%")
    for selector in (f"#filters {last_part}", f"#detail {last_part}", "#detail > :last-child"):
        assert page.is_wholly_seen(page.find(selector)), selector


def test_keys_follow_their_buttons_and_work_in_a_list(open_report):
    page = open_report("report", DATA / "offcpu-0.1.0.pb.gz")
    assert not page.find("#physical").is_displayed()
    page.press("p")
    assert "#" not in page.browser.current_url
    page.browser.execute_script("document.getElementById('thread').focus()")
    page.press("i")
    assert page.find("#invert").get_attribute("aria-pressed") == "true"


def test_own_methods_lead_with_their_lines(open_report):
    page = open_report("report", DATA / "alloc-0.1.0.pb.gz")
    assert page.column("methods")[0].startswith("Scenarios.SpecialHeaps.Run")
    lines = page.column("methods", rows="tr.line")
    assert "SpecialHeaps.cs:13" in [line.split()[0] for line in lines] and "via GC.Allocate" in "".join(lines)
    share = page.column("methods", 4, "tr.line")[0]
    page.find("#methods tr.line").click()
    assert share in page.text("#detail") and lines[0].split()[0] in page.text("#filters")
    page.press("l")
    assert any(name.startswith("System.GC.Allocate") for name in page.column("methods"))


def test_a_runtime_thread_is_not_the_framework_and_one_wait_is_singular(clrprobe, start, open_report, tmp_path):
    target = start("Pauses", gc="server")
    recording = clrprobe.attach("offcpu", target, "--idle", "-o", tmp_path / "a.pb.gz")
    target.go()
    recording.stop()
    page = open_report("report", tmp_path / "a.pb.gz")
    page.press("f/[runtime]")
    assert page.text("#matches").startswith("Matched")
    assert "[runtime]" in clrprobe.run("report", tmp_path / "a.pb.gz", "--fold-framework", "--by", "stack").stdout
    assert page.browser.execute_script("return [1, 2].map((count) => formatCountOf(count, 'waits'))") == [
        "1 wait", "2 waits"]


def test_a_change_inside_its_interval_looks_like_none(open_report, tmp_path):
    files = tmp_path / "a.pb.gz", tmp_path / "b.pb.gz"
    # The same samples, over durations that differ by a part in a thousand.
    for path, nanoseconds in zip(files, (b"\x80\x94\xeb\xdc\x03", b"\xc0\x98\xa8\xdd\x03")):
        path.write_bytes(gzip.decompress((DATA / "alloc-0.1.0.pb.gz").read_bytes()) + b"\x50" + nanoseconds)
    page = open_report("diff", *files)
    # The large arrays were all counted, so their change is real.
    assert "System.Int16[]" in page.column("types", rows="tr.chance")
    assert "System.Int64[]" in page.column("types", rows="tr:not(.chance)")
    assert page.colour_at(0.5, 1) == "#e4e4e7" and "[may be chance]" in page.text("#findings tr.chance")
    page.press(DOWN)
    assert page.text("#detail").count("±") == 3 and page.text("#detail").endswith("may be chance")


def test_a_link_in_a_listing_keeps_its_source_line_and_headings_in_view(clrprobe, start, browser, tmp_path):
    target = start("Divisions", env={"DOTNET_TieredCompilation": 0})
    recording = clrprobe.attach("annotate", target, "Divisions.Divide", "-o", tmp_path / "a.html")
    target.go(steps=30_000_000)
    recording.stop()
    page = Page(browser, tmp_path / "a.html")
    browser.set_window_size(1000, 400)
    page.find("nav a[href^='#m0']").click()
    source = browser.execute_script("""
        let row = document.querySelector(":target");
        while (!row.classList.contains("source")) row = row.previousElementSibling;
        return row.lastElementChild""")
    seen = [page.is_wholly_seen(each) for each in (*map(page.find, (".heads", ":target", "#theme")), source)]
    browser.set_window_size(1400, 1000)
    assert seen == [True] * 4
    light = page.find("body").value_of_css_property("background-color")
    page.find("#theme").click()
    assert page.find("body").value_of_css_property("background-color") != light
    page.assert_clean()


def test_the_svg_has_a_legend(clrprobe):
    svg = ElementTree.fromstring(clrprobe.run("report", DATA / "alloc-0.1.0.pb.gz", "--format", "svg").stdout)
    assert {text.text for text in svg if text.get("class") == "legend"} == {"application", "framework", "type"}
