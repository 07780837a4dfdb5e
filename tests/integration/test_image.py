"""Our image, under Podman, with the command lines of the docs."""

import re
import shlex
import subprocess

import pytest

from harness import ROOT, Recording, Target, apps
from harness.images import podman_with_images

# The defaults want a network, and limits above those of some machines.
CONFINED = ["--network", "none", "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096"]


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    command = podman_with_images(tmp_path_factory.mktemp("podman"))
    yield command
    apps.run_tool(*command, "rm", "--all", "--force", "--time", 0)


@pytest.fixture
def shop(podman, cleanup):
    cleanup.callback(apps.run_tool, *podman, "rm", "--all", "--force", "--time", 0)
    target = cleanup.enter_context(Target([*podman, "run", "-i", "--name", "shop", "--read-only", "--user", 1654,
                                           *CONFINED, "shop", "/app/Scenarios", "Shares"]))
    target.wait_until_ready()
    return target


def documented_run(podman, page, pid=None):
    """The page's one `docker run` or `podman run`, without its redirection."""
    text = (ROOT / "docs" / page).read_text().replace("\\\n", " ")
    (line,) = re.findall(r"^ *(?:sudo )?(?:docker|podman) run ([^>\n]*)", text, re.MULTILINE)
    return [*podman, "run", *CONFINED, *(pid if word == "PID" else word for word in shlex.split(line))]


def output_while_busy(command, target):
    with Recording(command) as recording:
        recording.wait_until_attached()
        target.go()
        return recording.stop()


def test_beside_the_container(podman, shop):
    page = output_while_busy(documented_run(podman, "containers.md"), shop).stdout
    assert page.startswith("<!") and "Scenarios.Shares.MakeOrders" in page


def test_beside_the_container_the_kernel_has_names(podman, shop):
    command = documented_run(podman, "containers.md")
    command[command.index("alloc"):] = ["offcpu", "-p", 1, "--idle", "--format", "folded"]
    assert any("schedule" in frame for frame in output_while_busy(command, shop).folded.frames)


def test_with_the_hosts_process_ids(podman, shop):
    pid = subprocess.check_output([*podman, "inspect", "--format", "{{.State.Pid}}", "--type", "container", "shop"])
    result = output_while_busy(documented_run(podman, "install.md", int(pid)), shop)
    assert "Scenarios.Shares.MakeOrders" in result.stdout
