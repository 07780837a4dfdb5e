"""Outputs appear whole or not at all, and only where the user meant."""

import os
import signal
import stat
import subprocess

import pytest

from harness import CLRPROBE, Folded, apps, clean_environment, need_program, wait_until
from harness.paths import APPS

NOBODY = 65534
TEXT = "".join(f"Main;Method{i} {1000 - i}\n" for i in range(1000))


@pytest.fixture
def stacks(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "stacks.folded"
    path.write_text(TEXT)
    return path


def test_a_file_is_replaced_and_stays_private(clrprobe, stacks, tmp_path):
    out = tmp_path / "out.folded"
    out.write_text("earlier")
    out.chmod(0o600)
    assert clrprobe.run("report", stacks, "-o", out).stderr == f"clrprobe: wrote {out}\n"
    assert (out.read_text(), stat.S_IMODE(out.stat().st_mode), os.listdir(tmp_path)) == (TEXT, 0o600, ["out.folded"])


def test_a_kill_in_the_midst_of_replacing_leaves_no_draft(clrprobe, stacks, tmp_path):
    killer = stacks.with_name("killer.so")
    apps.run_tool("gcc", "-shared", "-fPIC", APPS / "killer" / "killer.c", "-o", killer)
    out = tmp_path / "out.folded"
    out.write_text("earlier")
    env = clean_environment({"LD_PRELOAD": killer, "ASAN_OPTIONS": "verify_asan_link_order=0"})
    clrprobe.run("report", stacks, "-o", out, env=env, status=-signal.SIGKILL)
    wait_until(lambda: os.listdir(tmp_path) == ["out.folded"], "the draft to go")
    assert out.read_text() == TEXT


def test_under_sudo_the_file_is_the_callers(clrprobe, stacks, tmp_path):
    clrprobe.run("report", stacks, "-o", tmp_path / "a.svg", env=clean_environment({"SUDO_UID": 1234, "SUDO_GID": 56}))
    status = (tmp_path / "a.svg").stat()
    assert (status.st_uid, status.st_gid) == (1234, 56)


def test_planted_links_are_not_followed(clrprobe, stacks, tmp_path):
    (tmp_path / "precious").mkdir()
    victim = tmp_path / "precious" / "a.txt"
    victim.write_text("precious")
    for link, destination in (("file.txt", victim), ("planted", "precious"), ("ours", "planted"), ("fine", "precious")):
        (tmp_path / link).symlink_to(destination)
    os.lchown(tmp_path / "planted", NOBODY, NOBODY)
    for path in ("file.txt", "planted/a.txt", "ours/a.txt"):
        assert "symbolic link" in clrprobe.run("report", stacks, "-o", tmp_path / path, status=1).stderr
    assert victim.read_text() == "precious"
    clrprobe.run("report", stacks, "-o", tmp_path / "fine/a.txt")
    assert "Method0" in victim.read_text()


def test_a_full_disk_spoils_nothing(clrprobe, stacks, tmp_path):
    script = 'echo earlier >a.html; "$@"; echo "status $?"; ls -A; cat a.html'
    small_disk = [need_program("bwrap"), "--dev-bind", "/", "/", "--size", 32768, "--tmpfs", tmp_path,
                  "--chdir", tmp_path, "sh", "-c", script, "sh"]
    result = clrprobe.run("report", stacks, "-o", "a.html", "-o", "b.txt", under=small_disk)
    assert result.stdout == "status 1\na.html\nb.txt\nearlier\n"
    assert "cannot write a.html: No space left on device" in result.stderr


def test_a_closed_pipe_is_an_error_and_costs_no_file(clrprobe, stacks, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([CLRPROBE, "report", stacks, "-o", "-", "-o", tmp_path / "a.folded"], stdout=writing,
                          stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 1 and "cannot write to standard output: Broken pipe" in done.stderr
    assert (tmp_path / "a.folded").read_text() == TEXT


def test_streams_are_written_in_place(clrprobe, stacks, tmp_path):
    assert clrprobe.run("report", stacks, "-o", "/dev/stdout", "--format", "folded").stdout == TEXT
    null, pipe = tmp_path / "null", tmp_path / "pipe"
    os.mknod(null, stat.S_IFCHR | 0o666, os.stat("/dev/null").st_rdev)
    clrprobe.run("report", stacks, "-o", null, status=None)
    assert null.is_char_device()
    os.mkfifo(pipe)
    assert "nothing reads" in clrprobe.run("report", stacks, "-o", pipe, status=1).stderr
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        clrprobe.run("report", stacks, "-o", pipe, "--format", "folded")
        assert reader.read() == TEXT
        os.chown(pipe, NOBODY, NOBODY)
        assert f"a named pipe made by user {NOBODY}" in clrprobe.run("report", stacks, "-o", pipe, status=1).stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["-o", "missing/a.html"], 1, "cannot write missing/a.html: No such file"),
    (["-o", ".", "--format", "html"], 1, "Is a directory"),
    (["-o", "a.png"], 2, "cannot tell the format"),
    (["-o", "a.html", "-i", "1"], 2, "each interval would overwrite a.html"),
    (["--include", "a("], 2, "not a regular expression"),
], ids=["folder", "directory", "ending", "interval", "pattern"])
def test_bad_outputs_are_found_before_the_target_is_looked_at(clrprobe, tmp_path, arguments, status, message):
    assert message in clrprobe.run("alloc", "-p", os.getpid(), *arguments, status=status, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == []


def test_intervals_add_up_and_never_overwrite(clrprobe, start, tmp_path):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "-i", 0.2, "-o", tmp_path / "a-%H%M%S.folded", "--include", "Shares")
    with target.repeating(megabytes=20) as truth:
        wait_until(lambda: len(os.listdir(tmp_path)) >= 4, "four files")
    written = recording.stop().stderr.count("clrprobe: wrote")
    totals = [Folded.parse(path.read_text()).total for path in tmp_path.iterdir()]
    assert len(totals) == written
    assert sum(totals) == pytest.approx(truth["allocated_bytes"], rel=0.1)
