import os
import signal

import pytest

from harness import CLRPROBE, wait_until
from harness.tmux import Tmux

# sh, unlike bash, does not repair the terminal behind a program that was killed.
SCRIPT = """before=$(stty -g); trap : INT; echo earlier text
sh -c 'echo $$ >{folder}/pid; exec {clrprobe} top -p {pid}'; echo "status $?"
until [ "$(stty -g)" = "$before" ]; do sleep 0.05; done; touch {folder}/restored; read line"""


@pytest.fixture
def top(cleanup, start, tmp_path):
    target = start("Shares")
    tmux = cleanup.enter_context(Tmux("sh", "-c", SCRIPT.format(folder=tmp_path, clrprobe=CLRPROBE, pid=target.pid)))
    tmux.wait_for("q quit")
    assert tmux.run("display-message", "-p", "#{alternate_on} #{cursor_flag}") == "1 0\n"
    return tmux, target, int((tmp_path / "pid").read_text())


def methods_on(screen):
    return [word.split(".")[-1] for word in screen.split() if word.startswith("Scenarios.Shares.Make")]


def test_rows_sort_pause_and_open(top):
    tmux, target, _ = top
    with target.repeating(megabytes=20):
        tmux.wait_until(lambda screen: methods_on(screen) == ["MakeOrders", "MakeBuffers", "MakePairs"])
        tmux.type("p")
        tmux.wait_for("[paused]")
    tmux.type("o")
    tmux.wait_for("▼OBJECTS/S")
    tmux.wait_until(lambda screen: methods_on(screen) == ["MakeOrders", "MakePairs", "MakeBuffers"])
    tmux.type("Down", "Enter")
    stacks = tmux.wait_for("Esc back").split()
    assert "Scenarios.Shares.MakePairs Scenarios.Shares.Turn Scenarios.Shares.Run" in " ".join(stacks)
    assert "Scenarios.Shares.MakeOrders" not in stacks
    tmux.type("Left", "g", "g")
    tmux.wait_until(lambda screen: "Scenarios.Order" in screen and methods_on(screen) == [])
    tmux.run("resize-window", "-x", 60, "-y", 12)
    tmux.wait_until(lambda screen: screen.splitlines()[-1].startswith("q quit") and "[paused]" in screen)
    tmux.type("q")
    tmux.wait_for("status 0")


@pytest.mark.parametrize("ending", ["q", "C-c", "target", signal.SIGTERM, signal.SIGKILL], ids=str)
def test_the_terminal_is_restored(top, ending, tmp_path):
    tmux, target, pid = top
    if ending == "target":
        target.exit()
    elif isinstance(ending, str):
        tmux.type(ending)
    else:
        os.kill(pid, ending)
    assert "q quit" not in tmux.wait_for("earlier text")
    assert tmux.run("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}") == "0 1 1\n"
    wait_until((tmp_path / "restored").exists, "the terminal's settings")


def test_a_pipe_is_refused(clrprobe):
    assert "top needs a terminal" in clrprobe.run("top", "-p", os.getpid(), status=2).stderr
