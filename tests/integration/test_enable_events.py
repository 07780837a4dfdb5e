"""The session that --enable-events opens over the diagnostics socket."""

import os
import select
import signal
import socket
from pathlib import Path

import pytest

from harness import LATEST, MAJORS, apps, wait_until

MAGIC = b"DOTNET_IPC_V1\0"
STARTED = MAGIC + b"\x1c\0\xff\0\0\0" + b"12345678"


def has_session(target):
    """The runtime holds one socket to listen on, and one more for each session."""
    links = [entry.resolve().name for entry in Path(f"/proc/{target.pid}/fd").iterdir()]
    return sum(name.startswith("socket:") for name in links) > 1


def open_gates(clrprobe, target):
    patterns = ("ExceptionCatchStart", "GCEnd", "AssemblyLoad")
    listed = clrprobe.run("events", "-p", target.pid, "--format", "json", *patterns)
    return {event["name"] for event in listed.json if event["state"] == "fires"}


def start_fake_server(start, folder, reply, then):
    return start("FakeDiagnostics", env={"DOTNET_EnableDiagnostics": 0, "TMPDIR": folder}, reply=reply.hex(), then=then)


@pytest.mark.parametrize("runtime, ending, status", [
    (MAJORS[1], signal.SIGKILL, -signal.SIGKILL), (LATEST, signal.SIGKILL, -signal.SIGKILL), (LATEST, signal.SIGINT, 3),
], ids=str)
def test_a_session_opens_only_the_keywords_needed_and_ends_with_clrprobe(clrprobe, start, runtime, ending, status):
    target = start("Idle", runtime)
    recording = clrprobe.attach("trace", target, "--enable-events", "ExceptionCatchStart", "GCEnd")
    assert has_session(target)
    assert open_gates(clrprobe, target) == {"ExceptionCatchStart", "GCEnd_V1"}
    recording.stop(status=status, by=ending)
    wait_until(lambda: not open_gates(clrprobe, target) and not has_session(target), "the session to end")


def test_another_tools_session_is_borrowed_with_a_warning_and_left_alone(clrprobe, start):
    target = start("Idle")
    clrprobe.attach("trace", target, "--enable-events", "GCEnd")
    assert "only while another session" in clrprobe.attach("trace", target, "GCEnd").stop(status=3).stderr
    clrprobe.attach("trace", target, "--enable-events", "GCEnd", "AssemblyLoad").stop(status=3)
    assert open_gates(clrprobe, target) == {"GCEnd_V1"}


# With /proc/PID/root before it the first is too long to connect to. In the second the runtime cuts the name short.
@pytest.mark.parametrize("tmpdir", ["/run/" + "t" * 60, "/run/" + "t" * 85 + "/"], ids=len)
def test_the_socket_is_found_in_another_namespace_under_a_long_tmpdir(clrprobe, start, tmpdir):
    script = f'mount -t tmpfs none /run && mkdir {tmpdir} && TMPDIR={tmpdir} exec "$@"'
    outer = start("Throws", under=["unshare", "--mount", "--net", "--pid", "--fork", "sh", "-c", script, "sh"])
    pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
    recording = clrprobe.start("trace", "-p", pid, "--enable-events", "ExceptionCatchStart")
    recording.wait_until_attached()
    outer.go(count=1)
    assert "Scenarios.Throws::Run" in recording.stop().stdout


def test_without_a_socket_the_cause_is_named(clrprobe, start):
    target = start("Idle", env={"DOTNET_EnableDiagnostics": 0})
    result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "GCEnd", status=1)
    assert "has no diagnostics socket" in result.stderr and "DOTNET_EnableDiagnostics=0" in result.stderr


@pytest.fixture
def without_socket(start, public_path):
    """A target, and the place from which its socket has been removed."""
    target = start("Idle", env={"TMPDIR": public_path})
    [path] = public_path.glob("dotnet-diagnostic-*")
    path.unlink()
    return target, path


def test_a_fifo_or_a_link_in_the_sockets_place_is_not_opened(clrprobe, without_socket, public_path):
    target, path = without_socket
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(public_path / "elsewhere"))
        listener.listen()
        for plant in (os.mkfifo, lambda link: link.symlink_to(public_path / "elsewhere")):
            plant(path)
            result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "GCEnd", status=1)
            assert "has no diagnostics socket" in result.stderr
            path.unlink()
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize("reply, then, words", [
    (b"HTTP/1.1 400", "wait", "speaks another protocol"),
    (MAGIC + b"\xff\xff\xff\0\0\0", "flood", "speaks another protocol"),
    (MAGIC + b"\x18\0\xff\xff\0\0\x05\x40\0\x80", "close", "refused to start an event session (error 0x80004005)"),
    (STARTED[:-1], "close", "reset by peer"),
    (STARTED[:-1], "wait", "timed out"),
], ids=["garbage", "huge", "refusal", "truncated", "silent"])
def test_a_bad_reply_is_an_error_and_no_hang(clrprobe, start, public_path, reply, then, words):
    target = start_fake_server(start, public_path, reply, then)
    assert words in clrprobe.run("trace", "-p", target.pid, "--enable-events", "GCEnd", status=1).stderr


def test_a_server_that_floods_and_never_stops_cannot_hold_clrprobe(clrprobe, start, public_path):
    target = start_fake_server(start, public_path, STARTED, "flood")
    clrprobe.attach("trace", target, "--enable-events", "GCEnd").stop(status=3)


def test_nothing_is_sent_to_a_socket_that_is_not_the_targets(clrprobe, without_socket):
    target, path = without_socket
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "GCEnd", status=1)
        connection, _ = listener.accept()
        with connection:
            assert connection.recv(1) == b""
    assert "belongs to another process" in result.stderr


def test_a_stopped_target_cannot_hang_clrprobe(clrprobe, start):
    target = start("Throws")
    recording = clrprobe.attach("trace", target, "--enable-events", "ExceptionCatchStart")
    target.go(count=1)
    target.signal(signal.SIGSTOP)
    assert "ExceptionCatchStart" in recording.stop().stdout
    result = clrprobe.run("trace", "-p", target.pid, "--enable-events", "ExceptionCatchStart", status=1)
    assert "is stopped" in result.stderr
    target.signal(signal.SIGCONT)
    wait_until(lambda: not has_session(target), "the session to end")
    assert target.go(count=1)["thrown"] == 10


def test_a_started_program_can_have_its_events_enabled(clrprobe):
    recording = clrprobe.start("trace", "--enable-events", "ExceptionCatchStart", "--",
                               LATEST.dotnet, apps.scenarios_dll(), "Throws")
    recording.wait_until_attached()
    recording.send("go count=1")
    recording.stdin.close()
    assert recording.wait().stdout.count("ExceptionCatchStart") == 10
