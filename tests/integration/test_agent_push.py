"""--push, against a local stand-in for Pyroscope."""

import base64
import gzip
import json
import secrets
import time

import pytest

from harness import DEPS, Child, apps, need, need_program, wait_until
from harness.agent import Receiver
from harness.go_pprof import go_pprof


@pytest.fixture
def thrower(agent, start):
    return start("Throws", tag=agent.tag)


def push_throws(agent, thrower, url, *arguments):
    agent.start("--push", url, "--kinds", "exceptions", *arguments)
    agent.wait_for(thrower)
    return thrower.go(count=3)["thrown"]


def total_of(clrprobe, pushes, folder):
    paths = [folder / f"{number}.pb.gz" for number in range(len(pushes))]
    for path, push in zip(paths, pushes):
        path.write_bytes(push.body)
    return clrprobe.run("report", *paths, "--format", "folded").folded.total


def test_our_request_is_like_that_of_pyroscopes_own_client(agent, cleanup, start, tmp_path):
    client = DEPS / "pyroscope" / "node_modules" / "@pyroscope" / "nodejs"
    need(client.exists(), "Pyroscope's npm client; scripts/setup test fetches it")
    theirs, ours = (cleanup.enter_context(Receiver()).open() for _ in range(2))
    settings = {"serverAddress": theirs.url + "/base", "appName": "Scenarios", "tags": {"host": "node-1"},
                "tenantID": "team-a", "basicAuthUser": "me", "basicAuthPassword": "p%41ss:word",
                "flushIntervalMs": 200}
    cleanup.enter_context(Child([need_program("node"), "-e", f"""
        const client = require({json.dumps(str(client))}).default;
        client.init({json.dumps(settings)}); client.startWallProfiling(); setInterval(() => {{}}, 1000);"""]))

    (tmp_path / "basic").write_bytes(b"\xef\xbb\xbfme:p%41ss:word\r\n\r\n")
    secret = secrets.token_hex(8)
    target = start("Shares", tag=agent.tag, password=secret)
    began = time.time()
    agent.start("--push", ours.url + "/base/", "--push-tenant", "team-a", "--push-basic-file", tmp_path / "basic",
                "--host", "node-1", "--kinds", "alloc")
    agent.wait_for(target)
    target.go()
    agent.stop()

    model, push = wait_until(lambda: theirs.pushes, "the client's request")[0], ours.pushes[0]
    assert push.path == model.path == "/base/ingest" and push.query["format"] == model.query["format"]
    assert all(push.headers[name] == model.headers[name] for name in ("Authorization", "X-Scope-OrgID", "Content-Type"))
    assert set(push.query) >= set(model.query) - {"sampleRate"}
    assert all(push.labels[name] == model.labels[name] for name in ("service_name", "host"))
    assert push.body[:2] == model.body[:2] == b"\x1f\x8b"
    assert began - 1 < int(push.query["from"]) < int(push.query["until"]) < time.time() + 2
    assert push.labels["pid"] == str(target.pid) and base64.b64encode(b"me:p%41ss:word").decode() in str(push.headers)
    assert not any(secret.encode() in gzip.decompress(each.body) + str(each.query).encode() for each in ours.pushes)
    (tmp_path / "pushed.pb.gz").write_bytes(max((each.body for each in ours.pushes), key=len))
    raw, _ = go_pprof("-raw", tmp_path / "pushed.pb.gz")
    assert "PeriodType: space bytes" in raw and "alloc_space/bytes" in raw and "Scenarios.Order" in raw
    assert "thread" not in raw.split("Samples:")[1].split("Locations")[0]


def test_nothing_is_lost_while_the_server_is_down_or_busy(agent, clrprobe, cleanup, thrower, tmp_path):
    receiver = cleanup.enter_context(Receiver([(503, {}), (429, {"Retry-After": "3"})]))
    thrown = push_throws(agent, thrower, receiver.url)
    agent.wait_for_line("cannot push to .*tried again")
    receiver.open()
    wait_until(lambda: len(receiver.pushes) == 2, "the second refusal")
    agent.stop()
    assert receiver.pushes[2].time - receiver.pushes[1].time >= 3
    assert total_of(clrprobe, receiver.accepted, tmp_path) == thrown == agent.report("exceptions").folded.total


def test_a_refused_profile_is_dropped_and_no_redirect_is_followed(agent, cleanup, thrower):
    elsewhere = cleanup.enter_context(Receiver()).open()
    receiver = cleanup.enter_context(Receiver([(307, {"Location": elsewhere.url})])).open()
    push_throws(agent, thrower, receiver.url)
    wait_until(lambda: agent.metric("agent_dropped_profiles_total", output="push") == 1, "the drop")
    thrower.go()
    assert "answered 307" in agent.stop().stderr
    assert receiver.accepted and receiver.pushes[0].body not in [push.body for push in receiver.accepted]
    assert not elsewhere.pushes


def test_tls_is_verified_and_a_new_token_is_used(agent, cleanup, thrower, tmp_path):
    certificate, key, token = tmp_path / "certificate", tmp_path / "key", tmp_path / "token"
    apps.run_tool(need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
                  "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    token.write_text("stale\n")
    receiver = cleanup.enter_context(Receiver(tls=(certificate, key))).open()
    push_throws(agent, thrower, receiver.url, "--push-token-file", token)
    assert "--push-ca" in agent.stop().stderr and not receiver.pushes

    receiver.usual = (401, {})
    push_throws(agent, thrower, receiver.url, "--push-token-file", token, "--push-ca", certificate)
    agent.wait_for_line("answered 401")
    token.write_text("fresh\n")
    receiver.usual = (200, {})
    assert "stale" not in agent.stop().stderr
    assert [receiver.pushes[i].headers["Authorization"] for i in (0, -1)] == ["Bearer stale", "Bearer fresh"]
    assert receiver.accepted[0].body == receiver.pushes[0].body
