"""What gets installed runs the main job, away from the checkout."""

import re
import subprocess

import pytest

from harness import BUILD, CLRPROBE, Recording, clean_environment, need_program
from harness.tmux import Tmux


def output_of(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unpack(generator, folder):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    package, = folder.glob("clrprobe*")
    (folder / "root").mkdir()
    if generator == "DEB":
        output_of("dpkg-deb", "--extract", package, folder / "root")
    else:
        output_of("tar", "-xf", package, "--strip-components", 1, "-C", folder / "root")
    return package, folder / "root"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


def assert_runs_the_main_job(start, *program):
    target = start("Shares")
    command = [*program, "alloc", "-p", target.pid, "--format", "folded"]
    with Recording(command, env=clean_environment(), cwd="/") as recording:
        recording.wait_until_attached()
        target.go()
        target.exit()
        stacks = recording.wait().folded
    orders = stacks.ending("Scenarios.Shares.MakeOrders", "Scenarios.Order")
    assert orders.percent_of(stacks) == pytest.approx(60, abs=10)


def test_deb(start, tmp_path):
    package, root = unpack("DEB", tmp_path)
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert "libbpf" in depends and "zydis" in depends
    assert (root / "usr/share/man/man1/clrprobe.1").exists() and not (root / "usr/lib").exists()
    assert (root / "usr/share/zsh/vendor-completions/_clrprobe").exists()
    assert_runs_the_main_job(start, root / "usr/bin/clrprobe")

    unit = root / "lib/systemd/system/clrprobe-agent.service"
    unit.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={root}"))
    verified = subprocess.run([need_program("systemd-analyze"), "verify", "--man=no", unit],
                              capture_output=True, text=True)
    assert verified.returncode == 0 and unit.name not in verified.stderr
    assert output_of("dpkg-deb", "--info", package, "conffiles") == "/etc/default/clrprobe-agent\n"
    assert "--dir" in (root / "etc/default/clrprobe-agent").read_text()
    assert "kubectl clrprobe" in output_of(root / "usr/bin/kubectl-clrprobe", "--help")


def test_tarball_runs_alone_in_an_empty_container(start, tmp_path):
    _, root = unpack("TGZ", tmp_path)
    assert_runs_the_main_job(start, need_program("bwrap"), "--ro-bind", root, "/opt", "--symlink", "opt/bin/clrprobe",
                             "/clrprobe", "--bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys", "--clearenv",
                             "/clrprobe")


def commands_in_help():
    return re.findall(r"^  ([a-z]+)  ", output_of(CLRPROBE, "--help"), re.MULTILINE)


def test_install_has_a_man_page_with_every_option(installed):
    assert re.fullmatch(r"clrprobe \d+\.\d+\.\d+\n", output_of(installed / "bin/clrprobe", "--version"))
    man = subprocess.run([need_program("man"), "--warnings", "-l", installed / "share/man/man1/clrprobe.1"],
                         capture_output=True, text=True, env=clean_environment({"MANWIDTH": 200, "LC_ALL": "C"}))
    assert man.stderr == ""
    assert {"alloc", "report", "top"} <= set(commands_in_help())
    for command in commands_in_help():
        section = re.search(rf"^   {command} \[.*?Examples:", man.stdout, re.MULTILINE | re.DOTALL)[0]
        help_text, examples = output_of(CLRPROBE, command, "--help").split("Examples:")
        assert f"clrprobe {command}" in examples
        assert [option for option in re.findall(r"--[a-z-]+", help_text) if option not in section] == []


@pytest.mark.parametrize("words, expected", [
    ("rep", "report"), ("alloc --fold", "--fold-framework"), ("diff --format s", "svg speedscope")])
def test_bash_completion(installed, words, expected):
    script = f'''source "$0"; COMP_WORDS=(clrprobe {words}); COMP_CWORD={len(words.split())}
                 _clrprobe; echo "${{COMPREPLY[@]}}"'''
    assert output_of("bash", "-c", script, installed / "share/bash-completion/completions/clrprobe").strip() == expected


def test_zsh_completion(installed, cleanup):
    tmux = cleanup.enter_context(Tmux(need_program("zsh"), "-f"))
    tmux.type(f"fpath+=({installed}/share/zsh/site-functions)", "Enter")
    tmux.type("autoload compinit; compinit -uD; echo $((6*7))", "Enter")
    tmux.wait_for("\n42\n")
    tmux.type("clrprobe rep", "Tab", "--form", "Tab", "spe", "Tab")
    tmux.wait_for("clrprobe report --format speedscope")
