"""--listen, with the real Prometheus and the real `go tool pprof`."""

import json
import secrets
import socket
import subprocess
import urllib.parse

import pytest

from harness import CURRENT, Child, need_program, on_runtimes, wait_until
from harness.agent import fetch
from harness.deployments import TRIMMED_APP
from harness.go_pprof import go_pprof
from harness.web import steady_load


def start_prometheus(cleanup, folder, agent, token):
    job = {"job_name": "agent", "scrape_interval": "200ms", "honor_labels": True,
           "authorization": {"credentials_file": str(token)}, "static_configs": [{"targets": [agent.url[7:]]}]}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    server = cleanup.enter_context(Child([need_program("prometheus"), f"--config.file={folder}/prometheus.yml",
                                          f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"]))
    address = server.expect(server.stderr, 'msg="Listening on"').split("address=")[1]
    server.expect(server.stderr, "Server is ready")

    def query(expression):
        answer = json.loads(fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}").body)
        return [(each["metric"], float(each["value"][1])) for each in answer["data"]["result"]]

    return query


def test_prometheus_scrapes_it_and_promtool_finds_no_fault(agent, cleanup, start, tmp_path):
    token = tmp_path / "token"
    token.write_text("sesame\r\n")
    agent.start("--listen-token-file", token)
    query = start_prometheus(cleanup, tmp_path, agent, token)
    name = 'a"b\\c},{\n<i>'
    thrower = start("Throws", tag=agent.tag)
    odd = start("Shares", tag=agent.tag, launcher=[TRIMMED_APP.executable],
                under=["bash", "-c", 'exec -a "$0" "$@"', name])
    agent.wait_for(thrower, odd)
    thrown = thrower.go(count=3)["thrown"]
    wait_until(lambda: query(f'clrprobe_exceptions_total{{pid="{thrower.pid}"}} == {thrown}'), "a scrape")
    ((labels, _),) = wait_until(lambda: query(f'clrprobe_allocated_bytes_total{{pid="{odd.pid}"}}'), "a scrape")
    assert labels["service"] == name.replace("\n", "\\n")
    text = fetch(agent.url + "/metrics", {"Authorization": "Bearer sesame"}).body
    subprocess.run([need_program("promtool"), "check", "metrics"], input=text, check=True)


@on_runtimes(CURRENT)
def test_the_metrics_are_true(agent, start, runtime, gc):
    allocator, waiter, keeper = (start(name, runtime, gc=gc, tag=agent.tag)
                                 for name in ("Shares", "Contention", "Leaks"))
    agent.start()
    agent.wait_for(allocator, waiter, keeper)
    allocated = allocator.go(megabytes=1000)["allocated_bytes"]
    waited_us = sum(value for name, value in waiter.go(count=1).items() if name.endswith("_us"))
    wait_until(lambda: agent.metric("allocated_bytes_total", pid=allocator.pid) > 0.97 * allocated, "the allocations")
    wait_until(lambda: agent.metric("lock_wait_seconds_total", pid=waiter.pid) > 0.8 * waited_us / 1e6, "the waits")
    assert agent.metric("allocated_bytes_total", pid=allocator.pid) < 1.03 * allocated
    assert agent.metric("lock_wait_seconds_total", pid=waiter.pid) <= waited_us / 1e6
    assert agent.metric("gc_pauses_total", pid=allocator.pid) > 0 == agent.metric("gc_pauses_total", pid=waiter.pid)
    kept = keeper.go(megabytes=200, percent=50, collect=1)["leaked_bytes"]
    wait_until(lambda: kept < agent.metric("heap_bytes", pid=keeper.pid) < 2.2 * kept, "the heap's size")
    assert 10e6 < agent.metric("agent_kernel_memory_bytes") < 200e6


def test_a_starved_pool_shows_its_queue(agent, start_shop):
    shop = start_shop(fault="SyncOverAsync", tag=agent.tag)
    agent.start()
    agent.wait_for(shop)
    wait_until(lambda: b"pool_queue_length{" in fetch(agent.url + "/metrics").body, "the gauge")
    with steady_load(shop):
        wait_until(lambda: agent.metric("thread_pool_queue_length") > 20, "a queue")


def test_go_tool_pprof_fetches_the_latest_profiles(agent, start, tmp_path, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    secret = secrets.token_hex(8)
    allocator, thrower = (start(name, tag=agent.tag, password=secret) for name in ("Shares", "Throws"))
    (tmp_path / "token").write_text("sesame")
    agent.start("--listen-token-file", tmp_path / "token")
    base = agent.url.replace("//", "//any:sesame@") + "/debug/pprof/"
    assert "cpu/nanoseconds" in go_pprof("-raw", base + "profile?pid=1")[0]
    agent.wait_for(allocator, thrower)
    with allocator.repeating(), thrower.repeating():
        for path, frame in (("profile?seconds=30", "Scenarios.Shares.Turn"), ("allocs", "Scenarios.Order"),
                            ("exceptions?service=Scenarios", "Scenarios.OutOfStockException")):
            wait_until(lambda: frame in go_pprof("-raw", base + path)[0], path)
        both, one = (go_pprof("-raw", base + "alloc" + choice)[0] for choice in ("", f"?pid={thrower.pid}"))
    assert f"pid:[{allocator.pid}]" in both and f"pid:[{allocator.pid}]" not in one and secret not in both


def test_a_request_gets_nothing_that_is_not_offered(agent, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    agent.start("--listen-token-file", tmp_path / "token", "--kinds", "cpu")
    bearer = {"Authorization": "bearer sesame"}
    assert fetch(agent.url + "/healthz").status == 200
    for headers in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Bearer sesamesesame"},
                    {"Authorization": "Bearer "}, {"Authorization": "Basic !"}):
        assert {fetch(agent.url + path, headers).status for path in ("/", "/metrics", "/debug/pprof/cpu")} == {401}
    for path, status in (("/metrics", 200), ("/debug/pprof/cmdline", 404), ("/debug/pprof/../../token", 404),
                         ("/debug/pprof/leaks", 404), ("/debug/pprof/cpu?file=token", 400), ("/" + "a" * 50_000, 414)):
        assert fetch(agent.url + path, bearer).status == status, path
    assert fetch(agent.url + "/metrics", bearer, "POST").status == 405

    with socket.create_connection(("127.0.0.1", int(agent.url.rsplit(":", 1)[1]))) as silent:
        silent.sendall(b"GET /metrics HTTP/1.1\r\nHost")
        assert fetch(agent.url + "/healthz").status == 200
        assert "listening on http://127.0.0.1:" in agent.stop().stderr


@pytest.mark.parametrize("permission", [["--listen-without-token"], ["--listen-token-file", "token"]], ids=str)
def test_another_address_is_served_when_that_is_allowed(agent, tmp_path, permission):
    (tmp_path / "token").write_text("sesame\n")
    agent.start("--kinds", "cpu", *permission, listen="0.0.0.0:0", under=["unshare", "--net"], cwd=tmp_path)
    assert "listening on http://0.0.0.0:" in agent.stop().stderr
