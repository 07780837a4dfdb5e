"""What the agent finds and records, and what it survives."""

import gzip
import os
import re
import secrets
import shutil
import signal
import subprocess
import time
import uuid

import pytest

from harness import CURRENT, LATEST, Target, on_runtimes, wait_until
from harness.agent import fetch
from harness.containers import Container, add_libraries
from harness.deployments import TRIMMED_APP
from harness.go_pprof import go_pprof
from harness.leftovers import bpf_objects_of, changed_code
from harness.probe_hits import counting_hits, hits_of


def links_of(agent):
    return {each for each in bpf_objects_of(agent.child.pid) if each[0] == "link"}


@on_runtimes(CURRENT)
def test_the_default_kinds_are_true_for_processes_old_and_new(agent, start, runtime, gc):
    allocator = start("Shares", runtime, gc=gc, tag=agent.tag)
    stranger = start("Shares", runtime)
    agent.start("--host", "node-1")
    thrower, waiter, collector = (start(name, runtime, gc=gc, tag=agent.tag)
                                  for name in ("Throws", "Contention", "Pauses"))
    agent.wait_for(allocator, thrower, waiter, collector)
    allocated = allocator.go(megabytes=3000)["allocated_bytes"]
    thrown = thrower.go(count=5)["thrown"]
    waited = waiter.go(count=2)
    collected = collector.go()
    stranger.go()
    thrower.exit()
    agent.stop()

    place = {"host": "node-1", "service": "Scenarios", "runtime": runtime.version}
    stacks = agent.report("alloc", pid=allocator.pid, **place).folded
    assert stacks.total == pytest.approx(allocated, rel=0.03)
    orders = next(row for row in agent.report("alloc", format="json", pid=allocator.pid).json["types"]
                  if row["name"] == "Scenarios.Order")
    assert abs(orders["value"] - 0.6 * allocated) < 2 * orders["margin"]
    assert agent.report("exceptions", pid=thrower.pid).folded.total == thrown
    locks = agent.report("locks", pid=waiter.pid).folded
    assert 0.8 < locks.through("Scenarios.Contention.WaitLong").total / waited["long_us"] <= 1
    assert agent.report("gc", format="json", pid=collector.pid).json["total"]["count"] >= collected["gen0"] > 0
    assert "Scenarios.Shares.Turn" in agent.report("cpu", pid=allocator.pid).folded.frames
    assert not agent.files(pid=stranger.pid) and not agent.files("offcpu") and not agent.files("leaks")


def test_it_lets_go_of_those_that_end(agent, start):
    agent.start()
    before = links_of(agent)
    targets = [start("Shares", tag=agent.tag) for _ in range(3)]
    agent.wait_for(*targets)
    assert links_of(agent) > before
    wait_until(lambda: agent.metric("agent_processes") == 3, "the metrics")
    for target in targets:
        target.close()
    wait_until(lambda: links_of(agent) == before, "the probes to go")
    wait_until(lambda: b"pid=" not in fetch(agent.url + "/metrics").body, "the metrics to go")
    assert agent.metric("agent_attached_processes_total") == 3 and agent.metric("agent_failures_total") == 0


def test_a_request_has_its_endpoint_and_its_line(agent, start_shop):
    shop = start_shop(gc="server", tag=agent.tag)
    shop.warm_up()
    agent.start()
    agent.wait_for(shop)
    shop.load(seconds=3)
    agent.stop()
    of_report = agent.report("alloc", "--stacks", "logical", "--lines", endpoint="GET /report").folded
    assert of_report.through("[GET /report]").total == of_report.total
    assert any(re.fullmatch(r"Shop.StockReport.Render \(\w+\.cs:\d+\)", frame) for frame in of_report.frames)
    tags, _ = go_pprof("-tags", *agent.files("alloc"))
    assert "GET /report" in tags and all(f"{name}:" in tags for name in ("service", "pid", "host", "runtime"))


@on_runtimes(CURRENT)
def test_a_storm_of_throws_is_sampled_and_still_adds_up(agent, start, runtime):
    target = start("Throws", runtime, tag=agent.tag)
    agent.start("--kinds", "exceptions", "--max-overhead", "0.2")
    agent.wait_for(target)
    with counting_hits():
        thrown = target.go(count=20_000)["thrown"]
        hits = hits_of(agent.child.pid)
    agent.stop()
    assert hits < thrown / 2
    stacks = agent.report("exceptions").folded
    assert stacks.total == pytest.approx(thrown, rel=0.03)
    assert stacks.ending("Scenarios.OutOfStockException").total == pytest.approx(20_000, rel=0.2)
    assert any("estimated" in note for note in agent.report("exceptions", format="json").json["notes"])


def test_time_off_the_cpu_and_leaks_on_request(agent, start):
    target = start("Leaks", tag=agent.tag)
    waiter = start("Contention", tag=agent.tag)
    agent.start("--kinds", "Leaks, offcpu")
    agent.wait_for(target, waiter)
    truth = target.go(percent=30, collect=2)
    waited = waiter.go()
    agent.stop()
    leak = agent.report("leaks", format="json", pid=target.pid).json["methods"][0]
    assert leak["name"] == "Scenarios.Leaks.Leak" and abs(leak["value"] - truth["leaked_bytes"]) < 2 * leak["margin"]
    blocked = agent.report("offcpu", pid=waiter.pid).folded.through("Scenarios.Contention.WaitLong")
    assert 0.8 < blocked.total / waited["long_us"] <= 1
    assert {path.name.split("_")[-1] for path in agent.files()} == {"leaks.pb.gz", "offcpu.pb.gz"}


class Node:
    """What a kubelet leaves on its machine, and containers with its mounts."""

    def __init__(self, cleanup, folder, tag):
        self.cleanup, self.folder, self.tag = cleanup, folder, tag
        program = TRIMMED_APP.copy_to(folder / "root" / "app")
        add_libraries(folder / "root", [program, program.with_name("libcoreclr.so")])
        (folder / "log" / "pods").mkdir(parents=True)
        self.under = ["unshare", "--mount", "sh", "-c", f'mount --bind {folder}/log /var/log && exec "$@"', "sh"]

    def run(self, namespace=None, pod=None, name=None, has_log=True):
        files = {}
        if pod:
            uid = uuid.uuid4()
            own = self.folder / "kubelet" / "pods" / str(uid)
            (own / "containers" / name).mkdir(parents=True)
            files = {"/dev/termination-log": own / "containers" / name / "1f2e3d4c",
                     "/etc/hostname": own / "hostname", "/etc/resolv.conf": own / "resolv.conf"}
            texts = ["", "forged\n" if has_log else f"{pod}\n", f"search {namespace}.svc.cluster.local cluster.local\n"]
            for path, text in zip(files.values(), texts):
                path.write_text(text)
            if has_log:
                (self.folder / "log" / "pods" / f"{namespace}_{pod}_{uid}").mkdir()
        container = Container(self.cleanup, self.folder / "root", uid=1654, files=files)
        target = self.cleanup.enter_context(Target(container.command("/app/Scenarios", "Shares", f"tag={self.tag}")))
        target.wait_until_ready()
        target.pid, target.id = container.host_pid, container.id
        return target


def test_containers_and_pods_are_named_and_chosen(agent, clrprobe, cleanup, public_path):
    node = Node(cleanup, public_path, agent.tag)
    agent.start(under=node.under)
    shop, cart, plain = node.run("prod", "shop-7d9f", "app"), node.run("preprod", "cart-1", "web", False), node.run()
    agent.wait_for(shop, cart, plain)
    for target in (shop, cart, plain):
        target.go()
    agent.stop()
    for target, labels in ((shop, {"namespace": "prod", "pod": "shop-7d9f", "container": "app"}),
                           (cart, {"namespace": "preprod", "pod": "cart-1", "container": "web"}),
                           (plain, {"container": plain.id[:12], "container_id": plain.id})):
        assert agent.report("alloc", format="json", **labels).json["pid"] == target.pid

    for choice, wanted in ((["--namespace", "PROD"], [shop]), (["--pod", "cart-*", "--pod", "shop"], [cart]),
                           (["--container", plain.id[:8], "--container", "app"], [shop, plain])):
        said = clrprobe.run("agent", "--match", agent.tag, "--listen", 0, "--kinds", "cpu", "-d", 0.01, *choice,
                            under=node.under).stderr
        assert set(map(int, re.findall(r"recording process (\d+)", said))) == {target.pid for target in wanted}
    nothing = clrprobe.run("agent", "--match", agent.tag, "--listen", 0, "--kinds", "cpu", "-d", 0.01,
                           "--namespace", "prod", "--container", "web", under=node.under, status=3)
    assert "no .NET process was recorded" in nothing.stderr


def test_no_file_holds_the_command_line_or_the_environment(agent, start):
    secret = secrets.token_hex(8)
    target = start("Throws", tag=agent.tag, password=secret, env={"PASSWORD": secret})
    agent.start()
    agent.wait_for(target)
    target.go(message=secret)
    said = agent.stop().stderr
    assert agent.files("exceptions") and secret not in said
    assert not any(secret.encode() in gzip.decompress(path.read_bytes()) for path in agent.files())


def test_sigkill_leaves_whole_files_and_no_probe(agent, clrprobe, start):
    target = start("Shares", gc="server", tag=agent.tag)
    with target.repeating():
        for _ in range(2):
            known = len(agent.files("alloc"))
            agent.start()
            wait_until(lambda: len(agent.files("alloc")) > known, "a new file")
            agent.child.stop(-signal.SIGKILL, by=signal.SIGKILL)
        wait_until(lambda: not changed_code(target.pid), "the breakpoints to go")
    assert sorted(agent.folder.glob("[!.]*")) == agent.files()
    for path in agent.files():
        assert clrprobe.run("report", path, "--format", "folded").folded.total > 0
    assert target.exit() == 0


def test_a_stopped_or_a_hostile_target_costs_the_others_nothing(agent, start):
    stopped, forger, thrower = (start(name, tag=agent.tag) for name in ("Shares", "ForgedTypes", "Throws"))
    stopped.signal(signal.SIGSTOP)
    agent.start()
    agent.wait_for(stopped, forger, thrower)
    with forger.repeating():
        thrown = thrower.go(count=5)["thrown"]
        wait_until(lambda: agent.files("alloc", forger.pid), "the forger's first file")
    stopped.signal(signal.SIGCONT)
    allocated = stopped.go(megabytes=1000)["allocated_bytes"]
    agent.stop()
    assert agent.report("exceptions", pid=thrower.pid).folded.total == thrown
    assert agent.report("alloc", pid=stopped.pid).folded.total == pytest.approx(allocated, rel=0.03)


def test_what_a_full_disk_refused_is_written_when_it_has_room(agent, cleanup, start):
    agent.folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", agent.folder], check=True)
    cleanup.callback(subprocess.run, ["umount", "--lazy", agent.folder])
    filler = agent.folder / "filler"
    filler.write_bytes(bytes(1 << 20))
    target = start("Throws", tag=agent.tag)
    agent.start()
    agent.wait_for(target)
    thrown = target.go(count=5)["thrown"]
    agent.wait_for_line("is full")
    wait_until(lambda: agent.metric("exceptions_total") == thrown, "the metrics")
    assert list(agent.folder.iterdir()) == [filler] and agent.metric("agent_failed_attempts_total", output="dir") > 0
    filler.unlink()
    agent.stop()
    assert agent.report("exceptions").folded.total == thrown


def test_old_files_go_by_age_and_by_size_and_no_others_do(agent, start):
    def plant(hours_ago, size):
        moment = time.strftime("%Y%m%dT%H%M%S", time.gmtime(time.time() - 3600 * hours_ago))
        path = agent.folder / f"{moment}.000Z_60.000s_Old_1_cpu.pb.gz"
        path.write_bytes(bytes(size))
        return path

    agent.folder.mkdir()
    expired, older, newer = plant(3, 10), plant(1.5, 96 << 10), plant(1, 100 << 10)
    foreign = shutil.copy(older, agent.folder / "mine.pb.gz")
    os.utime(foreign, (0, 0))
    agent.start("--keep", "2h", "--max-size", "196KiB")
    wait_until(lambda: not expired.exists(), "the expired file to go")
    assert older.exists()
    target = start("Shares", tag=agent.tag)
    agent.wait_for(target)
    target.go()
    agent.stop()
    assert agent.files("alloc") and newer.exists() and foreign.exists() and not older.exists()


def test_beyond_the_most_processes_it_says_so(agent, start):
    first, second = (start("Idle", LATEST, tag=agent.tag) for _ in range(2))
    agent.start("--max-processes", 1, "--kinds", "cpu")
    agent.wait_for(first)
    wait_until(lambda: agent.metric("agent_processes_left_out") == 1, "the metric")
    assert f"leaving out process {second.pid}" in agent.stop().stderr


@pytest.mark.parametrize("arguments, cause", [
    ("", "nowhere to put"),
    ("--dir D --kinds cpu,heap", "cannot record 'cpu,heap'"),
    ("--dir D --keep soon", "not a time"),
    ("--dir D --max-size 5", "would keep nothing"),
    ("--listen 0 --keep 1h", "without --dir"),
    ("--dir D --push-tenant a", "without --push"),
    ("--dir D --match (", "("),
    ("--listen 0.0.0.0:0", "anyone who can reach"),
    ("--listen :0", "anyone who can reach"),
    ("--listen 65536", "not a port"),
    ("--listen example.invalid:1", "not a port"),
    ("--push 127.0.0.1:1", "not a server's address"),
    ("--push file:///dev/null", "not a server's address"),
    ("--push http://me:hunter2@127.0.0.1:1", "--push-basic-file"),
    ("--push http://127.0.0.1:1 --push-tenant a|b", "not a tenant"),
    ("--push http://127.0.0.1:1 --push-token-file /dev/null", "is empty"),
    ("--listen 0 --listen-token-file /dev/zero", "limit of 16 kB"),
])
def test_wrong_options_are_refused_at_once(agent, clrprobe, tmp_path, arguments, cause):
    said = clrprobe.run("agent", "--match", agent.tag, *arguments.split(), cwd=tmp_path, status=2).stderr
    assert cause in said and "hunter2" not in said
