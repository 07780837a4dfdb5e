"""The chart, the plug-in and the systemd unit, on a real kubelet and a real systemd. scripts/cluster runs it."""

import base64
import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CLRPROBE, ROOT, Recording, Target, clean_environment
from harness.agent import Receiver, fetch, metric_in
from harness.deployments import TRIMMED_APP
from harness.leftovers import changed_code

from . import node
from .node import get, patiently, run

ORDERS = "Scenarios.Shares.MakeOrders"
HARDENED_POD = {
    "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "shop-7d9f", "namespace": "prod"},
    "spec": {
        "nodeName": node.NODE, "hostNetwork": True, "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 1654, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "app", "image": "localhost/shop", "imagePullPolicy": "Never",
            "env": [{"name": "DOTNET_EnableDiagnostics", "value": "0"}],
            "command": ["/busybox", "sh", "-c",
                        "while /busybox sleep 2; do echo go megabytes=10; done | /app/Scenarios Shares"],
            "securityContext": {"readOnlyRootFilesystem": True, "allowPrivilegeEscalation": False,
                                "capabilities": {"drop": ["ALL"]}}}]}}


def report_of(*arguments):
    return run(CLRPROBE, "report", *arguments, "--kind", "alloc", "--format", "folded")


def test_the_systemd_unit_of_the_deb():
    node.need_guest()

    def state(name):
        return run("systemctl", "show", "--value", "--property", name, "clrprobe-agent").strip()

    run("dpkg", "--install", *BUILD.glob("clrprobe_*.deb"))
    assert state("ActiveState") == "inactive"
    Path("/etc/default/clrprobe-agent").write_text(
        'CLRPROBE_AGENT_OPTIONS="--dir /var/lib/clrprobe -i 5 --match Shares"\n')
    run("systemctl", "start", "clrprobe-agent")
    with Target([TRIMMED_APP.executable, "Shares"], env=clean_environment()) as target:
        def has_new_file(known):
            target.go(megabytes=20)
            return len(list(Path("/var/lib/clrprobe").glob("*_alloc.pb.gz"))) > known + 1

        patiently(lambda: has_new_file(0), "a file")
        os.kill(int(state("MainPID")), signal.SIGKILL)
        patiently(lambda: state("NRestarts") == "1", "the restart")
        known = len(list(Path("/var/lib/clrprobe").glob("*_alloc.pb.gz")))
        patiently(lambda: has_new_file(known), "a file after the restart")
        run("dpkg", "--remove", "clrprobe")
        assert state("ActiveState") == "inactive" and not changed_code(target.pid) and target.exit() == 0
    assert ORDERS in report_of("/var/lib/clrprobe") and list(Path("/var/lib/clrprobe").glob("*_cpu.pb.gz"))


class Cluster:
    def __init__(self, receiver):
        self.receiver = receiver
        self.token = base64.b64decode(get("secret", "clrprobe-token")["data"]["token"]).decode()

    def metric(self, name, **labels):
        answer = fetch(f"http://{node.ADDRESS}:9464/metrics", {"Authorization": f"Bearer {self.token}"})
        return metric_in(answer.body.decode(), name, **labels)

    def pids_pushed(self):
        return list(dict.fromkeys(int(push.labels["pid"]) for push in self.receiver.accepted))

    def restart_shop(self):
        """Gives the new process, once the agent has pushed a profile of it."""
        known = self.pids_pushed()
        first = Path(f"/proc/{known[-1]}/stat").read_text().split()[3]
        os.kill(int(first), signal.SIGKILL)
        return patiently(lambda: self.pids_pushed()[len(known):], "a profile of the new process")[0]


@pytest.fixture(scope="module")
def cluster():
    with contextlib.ExitStack() as cleanup:
        node.start(cleanup)
        receiver = cleanup.enter_context(Receiver()).open()
        run("kubectl", "create", "namespace", "prod")
        run("kubectl", "create", "--validate=false", "-f", "-", stdin=json.dumps(HARDENED_POD))
        run("kubectl", "create", "secret", "generic", "pyroscope", "--from-literal=token=sesame")
        values = {"image": {"repository": "localhost/clrprobe", "tag": "latest", "pullPolicy": "Never"},
                  "hostNetwork": True, "interval": 10, "dir": {"hostPath": f"{node.STATE}/recordings"},
                  "push": {"url": receiver.url, "tenant": 1234567, "tokenSecret": "pyroscope"},
                  "extraArgs": ["--namespace", "prod"]}
        run("helm", "install", "clrprobe", ROOT / "packaging" / "helm", "-f", node.write("values.json", values))
        patiently(lambda: receiver.accepted, "the first push")
        yield Cluster(receiver)


def plugin(*arguments, folder):
    environment = os.environ | {"PATH": f"{ROOT}/packaging:{os.environ['PATH']}"}
    return Recording(["kubectl", "clrprobe", "-n", "prod", "shop-7d9f", *arguments], env=environment, cwd=folder)


def test_the_chart_records_a_hardened_pod_through_a_restart(cluster):
    place = {"namespace": "prod", "pod": "shop-7d9f", "container": "app", "host": node.NODE}
    before, after = cluster.pids_pushed()[-1], cluster.restart_shop()
    patiently(lambda: cluster.metric("allocated_bytes_total", pid=after, **place) > 30e6, "the metrics")
    patiently(lambda: len(list((node.STATE / "recordings").glob(f"*_{after}_alloc.pb.gz"))) > 2, "its files")
    for push in cluster.receiver.accepted:
        assert push.labels.items() >= place.items() and push.labels["service_name"] == "Scenarios"
        assert (push.headers["Authorization"], push.headers["X-Scope-OrgID"]) == ("Bearer sesame", "1234567")
    assert report_of(node.STATE / "recordings", "--label", f"pid={before}")
    assert ORDERS in run("kubectl", "exec", "daemonset/clrprobe", "--", "clrprobe", "report", "/var/lib/clrprobe",
                         "--kind", "alloc", "--label", "pod=shop-7d9f", "--label", f"pid={after}")
    assert list((node.STATE / "recordings").glob("*_cpu.pb.gz")) and cluster.metric("agent_failures_total") == 0
    assert fetch(f"http://{node.ADDRESS}:9464/metrics").status == 401
    (status,) = get("pods", "-l", "app.kubernetes.io/name=clrprobe")["items"][0]["status"]["containerStatuses"]
    assert status["ready"] and status["restartCount"] == 0


def test_the_plugin_brings_back_the_file(cluster, tmp_path):
    with plugin("alloc", "-d", 15, "-o", "alloc.pb.gz", "-o", "-", folder=tmp_path) as command:
        command.stdin.close()
        patiently(lambda: not command.is_alive(), "the plug-in")
        assert ORDERS in command.wait().stdout and ORDERS in report_of(tmp_path / "alloc.pb.gz")
    assert not any(log.stat().st_size for log in Path("/var/log/pods").glob("prod_*/clrprobe-*/*.log"))
    patiently(lambda: all("terminated" in each["state"] for each in get(
        "pod", "shop-7d9f", "-n", "prod")["status"]["ephemeralContainerStatuses"]), "its container to end")


def test_the_plugin_gives_the_true_status(cluster, tmp_path):
    with plugin("exceptions", "-d", 1, "-o", "none.pb.gz", folder=tmp_path) as command:
        patiently(lambda: not command.is_alive(), "the plug-in")
        assert "threw no exception" in command.wait(3).stderr and not list(tmp_path.iterdir())


def test_the_plugin_fails_if_the_pod_restarts_midway(cluster, tmp_path):
    with plugin("alloc", "-o", "alloc.pb.gz", folder=tmp_path) as command:
        patiently(lambda: "recording process" in command.stderr.so_far() or not command.is_alive(), "the recording")
        cluster.restart_shop()
        assert "ends or restarts" in command.wait(1).stderr and not list(tmp_path.iterdir())


def test_an_upgrade_keeps_the_token_and_uninstalling_leaves_no_probe(cluster):
    run("helm", "upgrade", "clrprobe", ROOT / "packaging" / "helm", "--reuse-values")
    assert Cluster(cluster.receiver).token == cluster.token
    run("helm", "uninstall", "clrprobe")
    # No garbage collector runs here.
    run("kubectl", "delete", "pods", "-l", "app.kubernetes.io/name=clrprobe")
    assert subprocess.run(["pgrep", "-f", "agent --host"]).returncode == 1
