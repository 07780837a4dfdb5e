"""Code that only a perf map can name. The target has its own /tmp and PIDs, and the tests write its map."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import Target
from harness.paths import APPS
from harness.sandbox import PLANTS, never_opened, sandbox


class Jit(Target):
    map: Path

    def line(self, function, name):
        return f"{self.ready['address'] + 64 * function:x} 20 {name}\n"


@pytest.fixture(scope="module")
def running_jit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tmp")
    with Jit([*sandbox({"/tmp": folder, "/app": APPS / "other_jit"}), sys.executable, "/app/jit.py"]) as jit:
        jit.wait_until_ready()
        jit.follow_child()
        assert jit.ready["pid"] != jit.pid
        jit.map = folder / f"perf-{jit.ready['pid']}.map"
        yield jit


@pytest.fixture
def jit(running_jit):
    yield running_jit
    running_jit.map.unlink(missing_ok=True)


def name_of_first_function(clrprobe, jit, *arguments):
    """With clrprobe's stderr."""
    recording = clrprobe.attach("stackcount", jit, "-f", "c:getppid", *arguments)
    jit.go(function=0)
    result = recording.stop()
    (stack,) = result.folded.stacks
    return stack[-2], result.stderr


def test_a_map_that_comes_late_grows_and_reuses_addresses(clrprobe, jit):
    recording = clrprobe.attach("stackcount", jit, "-f", "-i", 0.1, "c:getppid")

    def name_of(function):
        jit.go(function=function)
        return recording.expect(recording.stdout, "getppid").split(";")[-2]

    assert name_of(0) == "[unknown]"
    with open(jit.map, "ab", buffering=0) as file:
        file.write(jit.line(0, "first").encode() + jit.line(1, "second half").encode()[:-5])
        # A map is looked for ten times a second.
        assert "first" in (name_of(0) for _ in range(10))
        assert name_of(1) == "[unknown]"
        file.write(b"half\n")
        assert name_of(1) == "second half"
        file.write(jit.line(0, "third").encode())
        names = [name_of(0), name_of(0)]
        assert names[0] in ("[replaced code]", "third") and names[1] == "third"
    recording.stop()


def test_the_users_map_wins_and_may_come_from_windows(clrprobe, jit, tmp_path):
    jit.map.write_text(jit.line(0, "its own"))
    ours = tmp_path / "ours.map"
    text = "\n" + jit.line(0, "void [Shop] Shop.Cart`1[System.Int32]::Add(int32)[Optimized]") + jit.line(1, "cut")[:-1]
    ours.write_text(text, encoding="utf-8-sig", newline="\r\n")
    name, messages = name_of_first_function(clrprobe, jit, "--perf-map", ours)
    assert name == "Shop.Cart<System.Int32>.Add" and "it has no line end" in messages


@pytest.mark.parametrize("make, cause", [
    (lambda path: None, "No such file"),
    (os.mkfifo, "not a regular file"),
    (lambda path: path.write_text("100 20 name\n", encoding="utf-16"), "UTF-8"),
])
def test_an_unusable_map_of_the_users_is_refused(clrprobe, jit, tmp_path, make, cause):
    make(tmp_path / "map")
    assert cause in clrprobe.run("stackcount", "-p", jit.pid, "--perf-map", tmp_path / "map", "c:getppid",
                                 status=1).stderr


@pytest.mark.parametrize("spoil, reason", [
    (lambda path: os.utime(path, (1, 1)), "it is older than the process"),
    (lambda path: shutil.chown(path, 65534), "it belongs to another user"),
    (lambda path: os.truncate(path, 10 << 30), "it has more than 256 MB"),
], ids=["stale", "foreign", "10 GB"])
def test_a_map_that_cannot_be_trusted_is_ignored_with_a_reason(clrprobe, jit, spoil, reason):
    jit.map.write_text(jit.line(0, "wrong"))
    spoil(jit.map)
    name, messages = name_of_first_function(clrprobe, jit)
    assert name == "[unknown]" and f"/tmp/{jit.map.name} was ignored: {reason}" in messages


@pytest.mark.parametrize("plant", PLANTS)
def test_what_is_planted_for_a_map_is_not_opened(clrprobe, jit, tmp_path, plant):
    bait = tmp_path / "bait"
    bait.write_text(jit.line(0, "bait"))
    PLANTS[plant](jit.map, bait)
    with never_opened(bait, *[jit.map] * jit.map.is_fifo()):
        name, messages = name_of_first_function(clrprobe, jit)
    assert name == "[unknown]"
    assert ("not a regular file" in messages) == (plant in ("FIFO", "link to a device", "link into proc"))
