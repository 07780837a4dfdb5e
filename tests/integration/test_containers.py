"""A locked-down container gives the same report, from the host and from a sidecar, and is left as it was."""

import os
import shutil
from pathlib import Path

import pytest

from harness import CLRPROBE, Recording, Target, apps, need_program, on_runtimes
from harness.containers import FIRST_HOST_ID, Container, add_libraries, fingerprint
from harness.deployments import TRIMMED_APP
from harness.shares import MEGABYTES, assert_true_shares, check_shares

# docs/containers.md lists these.
LEAST_CAPABILITIES = ["BPF", "PERFMON", "CHECKPOINT_RESTORE", "SYS_PTRACE", "DAC_READ_SEARCH"]
FOR_PERF_UPROBES = ["SYS_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH"]
APP_UID = 1654


@pytest.fixture
def own_users():
    return True


@pytest.fixture
def service(cleanup, public_path, own_users):
    """Shares as PID 1 of a container with no shell, no diagnostics socket and nowhere to write."""
    root = public_path / "service"
    program = TRIMMED_APP.copy_to(root / "app")
    add_libraries(root, [program, program.with_name("libcoreclr.so")])
    container = Container(cleanup, root, uid=APP_UID, own_users=own_users, env={"DOTNET_EnableDiagnostics": "0"})
    target = cleanup.enter_context(Target(container.command("/app/Scenarios", "Shares")))
    target.wait_until_ready()
    target.pid = container.host_pid
    target.root, target.container = root, container
    assert target.ready["pid"] == 1
    assert os.stat(f"/proc/{target.pid}").st_uid == APP_UID + (FIRST_HOST_ID if own_users else 0)
    return target


@pytest.fixture
def sidecar(clrprobe, cleanup, public_path, service):
    """Starts clrprobe in a second container that shares only the service's PID namespace."""
    root = public_path / "sidecar"
    add_libraries(root, [CLRPROBE])
    shutil.copy(CLRPROBE, root / "clrprobe")

    has_multi_uprobes = "multi-uprobe" in clrprobe.run("doctor").stdout
    least = LEAST_CAPABILITIES if has_multi_uprobes else FOR_PERF_UPROBES

    def start_clrprobe(*arguments, capabilities=least, env=None):
        container = Container(cleanup, root, pids_of=service.pid, capabilities=capabilities, env=env)
        return cleanup.enter_context(Recording(container.command("/clrprobe", *arguments)))

    return start_clrprobe


def test_from_the_host_leaves_the_container_as_it_was(clrprobe, service):
    devices = Path(f"/proc/{service.pid}/root/dev")
    before = fingerprint(service.root), sorted(devices.iterdir())
    check_shares(clrprobe, service)
    assert (fingerprint(service.root), sorted(devices.iterdir())) == before
    assert service.exit() == 0


@pytest.mark.parametrize("how", [{}, {"capabilities": FOR_PERF_UPROBES, "env": {"CLRPROBE_PERF_UPROBES": "1"}}],
                         ids=["this kernel", "older kernels"])
@pytest.mark.parametrize("own_users", [True, False])
def test_from_a_sidecar_with_the_least_capabilities(service, sidecar, how):
    recording = sidecar("alloc", "-p", 1, "--format", "folded", **how)
    recording.wait_until_attached()
    truth = service.go(megabytes=MEGABYTES)
    assert_true_shares(recording.stop().folded, truth)


@pytest.mark.parametrize("command", [["cpu", "-F", 4999], ["offcpu"], ["annotate"], ["calls", "Shares.MakeOrders"]],
                         ids=lambda command: command[0])
def test_time_and_calls_from_a_sidecar(service, sidecar, command):
    service.go()
    recording = sidecar(*command, "-p", 1, "--format", "folded")
    recording.wait_until_attached()
    service.go(megabytes=MEGABYTES)
    assert any(frame.startswith("Scenarios.") for frame in recording.stop().folded.frames)


def test_heap_and_leaks_from_a_sidecar(service, sidecar):
    recording = sidecar("leaks", "-p", 1, "--format", "json")
    recording.wait_until_attached()
    service.go(megabytes=MEGABYTES)
    assert recording.stop().json["figures"]["collections"] > 0
    assert "static Scenarios.Scenario.Sink" in sidecar("heap", "-p", 1, "--format", "folded").wait().folded.frames


def test_sidecar_reports_thread_ids_of_its_own_namespace(service, sidecar):
    recording = sidecar("alloc", "-p", 1, "--format", "json", "--by", "thread")
    recording.wait_until_attached()
    service.go()
    assert recording.stop().json["threads"][0]["tid"] == 1


# Root needs no CAP_SYS_PTRACE for a user namespace that it made, so this target has none.
@pytest.mark.parametrize("own_users", [False])
@pytest.mark.parametrize("missing", LEAST_CAPABILITIES)
def test_each_of_those_capabilities_is_needed(sidecar, missing):
    granted = set(LEAST_CAPABILITIES) - {missing}
    assert "next step" in sidecar("alloc", "-p", 1, "-d", 0.1, capabilities=granted).wait(status=1).stderr
    assert f"lacks CAP_{missing}" in sidecar("doctor", "-p", 1, capabilities=granted).wait(status=1).stdout


def test_ps_sees_into_the_container(clrprobe, service, sidecar):
    (row,) = [row for row in clrprobe.run("ps", "--format", "json").json if row["pid"] == service.pid]
    assert (row["inner_pid"], row["container_id"]) == (1, service.container.id)
    assert row["command"] == "/app/Scenarios Shares"
    assert [row["pid"] for row in sidecar("ps", "--format", "json").wait().json] == [1]


@on_runtimes(2, 6, 8)
def test_runtime_that_the_host_has_at_another_path(clrprobe, start, tmp_path, runtime):
    """Inside, the runtime lies where the host may have a different one. TMPDIR is writable, and stays untouched."""
    sandbox = [need_program("bwrap"), "--unshare-all", "--die-with-parent", "--dev", "/dev", "--proc", "/proc",
               "--ro-bind", "/lib", "/lib", "--ro-bind", "/lib64", "/lib64", "--bind", tmp_path, "/scratch",
               "--ro-bind", runtime.root, "/usr/share/dotnet", "--ro-bind", apps.scenarios_dll().parent, "/app"]
    target = start("Shares", launcher=["/usr/share/dotnet/dotnet", "/app/Scenarios.dll"], under=sandbox,
                   env={"TMPDIR": "/scratch"})
    target.follow_child()
    before = fingerprint(tmp_path)
    check_shares(clrprobe, target)
    assert fingerprint(tmp_path) == before
