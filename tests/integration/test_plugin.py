"""`kubectl clrprobe`, with a stand-in for kubectl over real containers. scripts/cluster uses a real cluster."""

import os
import signal
import sys

import pytest

from harness import CLRPROBE, ROOT, Recording, wait_until

# Its pod is a PID namespace, and its ephemeral container a folder.
KUBECTL = f"""#!{sys.executable}
import os, subprocess, sys
words = sys.argv[1:]
pod = os.environ["POD_PID"]
inside = ["nsenter", "--target", pod, "--pid", "--mount", "--wd=" + os.environ["POD_FOLDER"]]
command = inside + words[words.index("--") + 1:] if "--" in words else []
if "get" in words:
    answers = {{"ephemeral": '{{"running":{{}}}}', "annotations": "",
               "containerID": "runc://" + pod * os.path.exists("/proc/" + pod)}}
    print(next((answer for key, answer in answers.items() if key in words[-1]), "app"), end="")
elif "debug" in words:
    subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
elif os.environ.get("BREAKS") in words:
    print("half", end="")
else:
    status = subprocess.run(command).returncode
    sys.exit(128 - status if status < 0 else status)
"""


@pytest.fixture
def pod(start):
    target = start("Throws", under=["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"])
    target.follow_child()
    return target


@pytest.fixture
def plugin(cleanup, pod, tmp_path):
    for folder in ("bin", "pod", "home/some folder"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "bin" / "kubectl").write_text(KUBECTL)
    (tmp_path / "bin" / "kubectl").chmod(0o755)
    (tmp_path / "bin" / "clrprobe").symlink_to(CLRPROBE)

    def start_plugin(*arguments, **env):
        env |= {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "POD_PID": str(pod.pid), "POD_FOLDER": tmp_path / "pod"}
        command = [ROOT / "packaging" / "kubectl-clrprobe", "--image=any", "shop", "-n", "prod", *arguments]
        return cleanup.enter_context(Recording(command, env=env, cwd=tmp_path / "home"))

    return start_plugin


def files_at_home(tmp_path):
    return sorted(path.name for path in (tmp_path / "home").rglob("*") if path.is_file())


def test_ctrl_c_brings_back_the_files_and_the_report(clrprobe, plugin, pod, tmp_path):
    recording = plugin("exceptions", "-o", "some folder/a.pb.gz", "--output=b.html", "-o", "-")
    recording.wait_until_attached()
    thrown = pod.go()["thrown"]
    os.killpg(recording.pid, signal.SIGINT)
    assert "Scenarios.OutOfStockException" in recording.wait().stdout
    assert files_at_home(tmp_path) == ["a.pb.gz", "b.html"]
    assert clrprobe.run("report", tmp_path / "home/some folder/a.pb.gz", "--format", "folded").folded.total == thrown
    wait_until(lambda: not list((tmp_path / "pod").iterdir()), "the container to end")


@pytest.mark.parametrize("arguments, status, cause", [
    ("alloc -p 99999", 1, "99999"), ("alloc --colour", 2, "--colour"), ("exceptions -d 0.1", 3, "threw no exception")])
def test_the_status_is_the_commands_and_no_file_is_made_up(plugin, tmp_path, arguments, status, cause):
    assert cause in plugin(*arguments.split(), "-o", "a.pb.gz").wait(status).stderr
    assert files_at_home(tmp_path) == []


@pytest.mark.parametrize("step", ["run", "list", "give"])
def test_a_broken_connection_is_a_failure_even_if_kubectl_says_0(plugin, tmp_path, step):
    assert "did not arrive whole" in plugin("heap", "-o", "a.pb.gz", BREAKS=step).wait(1).stderr
    assert files_at_home(tmp_path) == []


def test_a_pod_that_ends_midway_is_a_failure(plugin, pod, tmp_path):
    recording = plugin("exceptions", "-o", "a.pb.gz")
    recording.wait_until_attached()
    os.kill(pod.pid, signal.SIGKILL)
    assert "ends or restarts" in recording.wait(1).stderr and files_at_home(tmp_path) == []
