"""`report` and `diff` of folders and several files, and the page's timeline."""

import contextlib
import datetime
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import LATEST, Clrprobe, Target, apps, clean_environment, wait_until
from harness.agent import Agent
from harness.browser import Page


@dataclass
class Night:
    """Two nodes' folders. One process threw `early` times; after `turn` it threw `late` times, and another `other`."""

    folder: Path
    turn: int
    early: int
    late: int
    other: int


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    with contextlib.ExitStack() as cleanup:
        agents = [Agent(Clrprobe(cleanup), folder / host) for host in ("one", "two")]
        targets = []
        for agent in agents:
            agent.start("--host", agent.folder.name, "--kinds", "exceptions,cpu,leaks")
            command = [LATEST.dotnet, apps.scenarios_dll(), "Throws", f"tag={agent.tag}"]
            targets.append(cleanup.enter_context(Target(command, env=clean_environment())))
            agent.wait_for(targets[-1])
        early = targets[0].go(count=2)["thrown"]
        wait_until(lambda: agents[0].metric("exceptions_total") == early, "the first throws")
        turn = int(datetime.datetime.now().timestamp()) + 1
        wait_until(lambda: datetime.datetime.now().timestamp() > turn + 1.1, "a later interval")
        late, other = targets[0].go(count=5)["thrown"], targets[1].go(count=3)["thrown"]
        for agent in agents:
            agent.stop()
    return Night(folder, turn, early, late, other)


def throws_in(clrprobe, *arguments, **options):
    return clrprobe.run("report", *arguments, "--kind", "exceptions", "--format", "folded", **options).folded.total


def test_folders_and_files_are_merged_and_none_counts_twice(clrprobe, night):
    files = list(night.folder.rglob("*_exceptions.pb.gz"))
    everything = night.early + night.late + night.other
    assert throws_in(clrprobe, night.folder) == throws_in(clrprobe, *files) == everything
    assert throws_in(clrprobe, night.folder, night.folder / "one", files[0]) == everything
    assert "Processes 2" in clrprobe.run("report", night.folder, "--kind", "exceptions").stdout


def test_by_label(clrprobe, night):
    assert throws_in(clrprobe, night.folder, "--label", "HOST=two") == night.other
    assert throws_in(clrprobe, night.folder, "--label", "host=one", "--label", "host=two", "--label",
                     "service=Scenarios") == night.early + night.late + night.other


def test_by_time_however_it_is_typed(clrprobe, night):
    utc = datetime.datetime.fromtimestamp(night.turn, datetime.timezone.utc)
    east = utc + datetime.timedelta(hours=2)
    for moment in (night.turn, f"{utc:%Y-%m-%dT%H:%M:%SZ}", f"{utc:%Y-%m-%dt%H:%M:%S.000z}", f"{east:%F %T}",
                   f"{east:%FT%T}+02:00", f"{east:%T}"):
        options = {"env": os.environ | {"TZ": "EET-2"}}
        assert throws_in(clrprobe, night.folder, "--to", moment, **options) == night.early
        assert throws_in(clrprobe, night.folder, "--from", moment, **options) == night.late + night.other
    assert throws_in(clrprobe, night.folder / "two", "--from", "2h") == night.other


@pytest.mark.parametrize("arguments, status, cause", [
    ("", 2, "give --kind one of: "),
    ("--kind locks", 3, "holds no locks recording"),
    ("--kind exceptions --label host=three", 3, "host is one or two"),
    ("--kind exceptions --label node=one", 3, "the labels are host, "),
    ("--kind exceptions --label host", 2, "has no '='"),
    ("--kind exceptions --to 2001-01-01", 3, "choose between"),
    ("--kind exceptions --from 2026-02-30", 2, "is not a time"),
    ("--kind exceptions --from 1h --to 2h", 2, "is not before"),
])
def test_a_choice_that_leaves_nothing_says_what_there_is(clrprobe, night, arguments, status, cause):
    assert cause in clrprobe.run("report", night.folder, *arguments.split(), status=status).stderr


def test_a_damaged_file_does_not_hide_the_others(clrprobe, night, tmp_path):
    folder = shutil.copytree(night.folder, tmp_path / "copy")
    for path in (folder / "two").glob("*_exceptions.pb.gz"):
        path.write_bytes(path.read_bytes()[:50])
    result = clrprobe.run("report", folder, "--kind", "exceptions", "--format", "json")
    assert result.json["total"]["value"] == night.early + night.late and "truncated" in result.stderr
    assert any("could not be read" in note for note in result.json["notes"])


def test_of_what_is_alive_only_the_latest_counts(clrprobe, night):
    files = sorted((night.folder / "one").glob("*_leaks.pb.gz"))
    totals = [clrprobe.run("report", *paths, "--format", "folded").folded.total for paths in (files, files[-1:])]
    assert len(files) > 1 and totals[0] == totals[1]


def test_diff_of_two_times_and_of_two_nodes(clrprobe, night):
    def compared(*arguments):
        total = clrprobe.run("diff", *arguments, "--kind", "exceptions", "--format", "json").json["total"]
        return [total["before"], total["after"]]

    def rate(*arguments):
        report = clrprobe.run("report", *arguments, "--kind", "exceptions", "--format", "json").json
        return pytest.approx(1e9 * report["total"]["value"] / report["duration_ns"], abs=0.001)

    both, one, two = night.folder, night.folder / "one", night.folder / "two"
    assert compared(one, one, "--before-to", night.turn, "--from", night.turn) == [
        rate(one, "--to", night.turn), rate(one, "--from", night.turn)]
    assert compared(both, both, "--before-label", "host=two", "--label", "host=one") == [
        rate(both, "--label", "host=two"), rate(both, "--label", "host=one")]
    assert compared("--before", one, "--before", two, "--after", two) == [rate(both), rate(two)]


def test_the_timeline_picks_a_range(browser, clrprobe, night, tmp_path):
    clrprobe.run("report", night.folder, "--kind", "exceptions", "-o", tmp_path / "night.html")
    page = Page(browser, tmp_path / "night.html")

    def thrown():
        """The tables leave out the two rethrows in ten."""
        return sum(int(cell) for cell in page.column("types", 2)) * 10 // 8

    assert thrown() == night.early + night.late + night.other
    bars = browser.find_elements("css selector", "#timeline button")
    turn = datetime.datetime.fromtimestamp(night.turn, datetime.timezone.utc)
    quiet = next(bar for bar in bars if f"{turn:%T} to" in bar.get_attribute("title"))
    last_early = bars.index(quiet)
    page.drag(quiet, bars[-1])
    assert thrown() == night.late + night.other and page.text("#timeline output").endswith(str(thrown() * 8 // 10))
    page = Page(browser, tmp_path / "night.html", "#" + browser.current_url.split("#")[1])
    assert thrown() == night.late + night.other
    page.drag(*(browser.find_elements("css selector", "#timeline button")[i] for i in (last_early, 0)))
    assert thrown() == night.early
    page.assert_clean()
