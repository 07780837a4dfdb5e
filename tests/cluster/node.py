"""A one-node Kubernetes. It changes the machine's settings, so it is only for the guest of scripts/cluster."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

from harness import need
from harness.paths import IS_GUEST

from .images import IMAGES

# The API server will not advertise 127.0.0.1.
ADDRESS = "10.99.0.1"
NODE = "node-1"
STATE = Path("/run/cluster")
TOKEN = "for-this-guest-alone"

T = TypeVar("T")


def need_guest() -> None:
    need(IS_GUEST, "the guest of scripts/cluster")


def run(*command: object, stdin: str = "") -> str:
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def patiently(condition: Callable[[], T], what: str) -> T:
    """Emulation is slow, and each look takes from it."""
    deadline = time.monotonic() + 400
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}\n" + subprocess.getoutput(
            f"kubectl describe pods -A | tail -n 120; tail -n 8 {STATE}/*.log | cut -c 1-300")
        time.sleep(3)
    return value


def get(*arguments: str) -> Any:
    return json.loads(run("kubectl", "get", *arguments, "-o", "json"))


def write(name: str, content: object) -> Path:
    (STATE / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return STATE / name


def serve(cleanup: contextlib.ExitStack, program: str, *arguments: object) -> None:
    with open(STATE / f"{program}.log", "w") as log:
        cleanup.callback(subprocess.Popen([program, *map(str, arguments)], stdout=log, stderr=log).kill)


def start_control_plane(cleanup: contextlib.ExitStack) -> None:
    run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", STATE / "key")
    serve(cleanup, "etcd", "--data-dir", STATE / "etcd")
    serve(cleanup, "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", f"--cert-dir={STATE}/certificates",
          f"--advertise-address={ADDRESS}", f"--token-auth-file={write('tokens', f'{TOKEN},admin,1,system:masters')}",
          f"--service-account-key-file={STATE}/key", f"--service-account-signing-key-file={STATE}/key",
          "--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.96.0.0/24",
          "--disable-admission-plugins=ServiceAccount", "--kubelet-preferred-address-types=InternalIP",
          "--enable-priority-and-fairness=false", "--request-timeout=300s")
    config = os.environ["KUBECONFIG"] = str(write("kubeconfig", {
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "clusters": [{"name": "it",
                      "cluster": {"server": f"https://{ADDRESS}:6443", "insecure-skip-tls-verify": True}}],
        "users": [{"name": "it", "user": {"token": TOKEN}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}]}))
    patiently(lambda: succeeds("kubectl", "get", "--raw", "/readyz"), "the API server")
    common = [f"--kubeconfig={config}", "--leader-elect=false", "--secure-port=0"]
    serve(cleanup, "kube-scheduler", *common)
    serve(cleanup, "kube-controller-manager", *common, "--controllers=daemonset")


def start_containerd(cleanup: contextlib.ExitStack) -> None:
    serve(cleanup, "containerd", "--config", write("containerd.toml", f"""
        version = 2
        root = "{STATE}/containerd"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:latest"
        restrict_oom_score_adj = true
        """))
    patiently(lambda: succeeds("ctr", "version"), "containerd")
    for image in IMAGES.glob("*.tar"):
        run("ctr", "-n", "k8s.io", "images", "import", image)


def start(cleanup: contextlib.ExitStack) -> None:
    """There is no network plug-in, so pods must be on the host's network."""
    need_guest()
    STATE.mkdir()
    run("mount", "-t", "tmpfs", "cluster", STATE)
    run("/guest/busybox", "ip", "address", "add", f"{ADDRESS}/32", "dev", "lo")
    os.environ["HOME"] = str(STATE)
    start_containerd(cleanup)
    start_control_plane(cleanup)
    settings = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
                "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
                "authorization": {"mode": "AlwaysAllow"}, "makeIPTablesUtilChains": False, "resolvConf": "",
                "evictionHard": {"memory.available": "1Mi"}, "localStorageCapacityIsolation": False,
                "imageGCHighThresholdPercent": 100}
    serve(cleanup, "kubelet", f"--config={write('kubelet.json', settings)}", f"--kubeconfig={STATE}/kubeconfig",
          f"--root-dir={STATE}/kubelet", f"--hostname-override={NODE}", f"--node-ip={ADDRESS}")
    patiently(lambda: len(get("nodes")["items"]), "the node")
