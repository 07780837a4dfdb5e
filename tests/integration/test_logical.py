"""Logical stacks, on programs in which each way of awaiting, and each endpoint, has a type of its own."""

import json
import re
from collections import Counter

import pytest

from harness import BUILD, CURRENT, LATEST, Child, Shop, apps, clean_environment, on_runtimes
from harness.paths import APPS
from harness.web import ENDPOINT_TYPES, call_every_endpoint

LOGICAL = ["--format", "folded", "--stacks", "logical"]
# By the type that it works with, the methods between Top and Work.
AWAITERS = {
    "Plain": ["ByTask", "Middle", "Leaf"],
    "All": ["ByWhenAll", "After", "Leaf"],
    "Any": ["ByWhenAny", "Leaf"],
    "Ran": ["ByRun", "RunBody"],
    "Unwrapped": ["ByAsyncRun", "Leaf"],
    "Continued": ["ByContinueWith", "Continuation"],
    "Yielded": ["ByIterator", "Items"],
    "Pulled": ["ByIterator", "Items"],
    "Consumed": ["ByIterator"],
    "Recycled": ["ByPool", "Pooled", "Leaf"],
    "Generic": ["ByGeneric", "Shared", "Leaf"],
    "Callee": ["ByInline", "Leaf"],
    "Caller": ["ByInline"],
    "Later": ["Twice"],
}
EXPECTED = {marked: ("[not awaited]", "Top", *methods, "Work") for marked, methods in AWAITERS.items()} | {
    "Before": ("Main", "Run", "Round", "Top", "Twice", "Work")}
BUILDS = [(runtime, "release") for runtime in CURRENT] + [
    (CURRENT[0], "debug"), (LATEST, "debug"), (LATEST, "runtime-async")]


@pytest.fixture
def start_awaits(start):
    def start_built(runtime=LATEST, build="release", scenario="Awaits", **arguments):
        return start(scenario, launcher=[runtime.dotnet, apps.awaits_dll(build)], **arguments)

    return start_built


@pytest.fixture
def start_endpoints(cleanup):
    def start_service(runtime, gc=None):
        assembly = apps.endpoints_dll()
        service = cleanup.enter_context(
            Shop([runtime.dotnet, assembly], env=clean_environment(gc=gc), cwd=assembly.parent))
        service.wait_until_ready()
        return service

    return start_service


def by_marked_type(stacks):
    """The amounts of the stacks that pass through Work<T>, by T and by their methods' bare names up to there."""
    amounts = Counter()
    for stack, value in stacks.stacks.items():
        for depth, frame in enumerate(stack):
            if marked := re.match(r"Scenarios.Awaits.Work<Scenarios.(\w+)>", frame):
                names = (re.sub(r"<.*| \[inferred]", "", each).split(".")[-1] for each in stack[:depth + 1])
                amounts[marked[1], tuple(names)] += value
    return amounts


def share_as_expected(stacks):
    """No stack may have a wrong caller: one that is not whole is the inner part of the right one."""
    amounts = by_marked_type(stacks)
    for marked, names in amounts:
        assert names == EXPECTED[marked] or (
            names[0] == "[awaiters not read]" and EXPECTED[marked][1 - len(names):] == names[1:]), (marked, names)
    return sum(amounts[each] for each in EXPECTED.items()) / sum(amounts.values())


@pytest.mark.parametrize("runtime, build", BUILDS, ids=str)
def test_every_way_of_awaiting(clrprobe, start_awaits, tmp_path, runtime, build):
    target = start_awaits(runtime, build, gc="server")
    recording = clrprobe.attach("exceptions", target, "-o", tmp_path / "saved.pb.gz")
    target.go(rounds=200)
    recording.stop()
    logical = clrprobe.run("report", tmp_path / "saved.pb.gz", *LOGICAL).folded
    assert share_as_expected(logical) >= 0.9
    assert {each for each in by_marked_type(logical) if each[1][0] != "[awaiters not read]"} == set(EXPECTED.items())
    physical = clrprobe.run("report", tmp_path / "saved.pb.gz", "--format", "folded").folded
    assert physical.total == logical.total == 200 * len(EXPECTED)
    assert ("IL_STUB_AsyncResume" in physical.frames) == (build == "runtime-async")
    # The completed callee lies under its caller.
    if build != "runtime-async":
        assert physical.ending("Scenarios.Marked<Scenarios.Caller>").through(
            "Scenarios.Awaits.Leaf<Scenarios.Callee>").total > 0


@pytest.mark.parametrize("runtime, build", [BUILDS[0], BUILDS[-1]], ids=str)
@pytest.mark.parametrize("command, work, rounds, least", [
    (["alloc"], "allocate", 600, 0.97), (["cpu"], "spin", 5, 0.85), (["offcpu"], "sleep", 5, 0.85)], ids=str)
def test_other_kinds(clrprobe, start_awaits, runtime, build, command, work, rounds, least):
    target = start_awaits(runtime, build)
    recording = clrprobe.attach(*command, target, *LOGICAL)
    target.go(work=work, rounds=rounds)
    assert share_as_expected(recording.stop().folded) >= least


def test_calls(clrprobe, start_awaits):
    target = start_awaits()
    recording = clrprobe.attach("calls", target, "Scenarios.Awaits.Work<Scenarios.Plain>", *LOGICAL)
    target.go(rounds=100)
    assert share_as_expected(recording.stop().folded) >= 0.9


@on_runtimes(8, 11)
def test_a_method_that_is_compiled_anew_while_it_loops(clrprobe, start_awaits, runtime):
    target = start_awaits(runtime, scenario="LongLoop")
    recording = clrprobe.attach("alloc", target, *LOGICAL)
    target.go(megabytes=4000)
    stacks = recording.stop().folded.ending("Scenarios.Plain[]")
    assert stacks.through("Scenarios.LongLoop.Outer", "Scenarios.LongLoop.Loop").percent_of(stacks) > 90, stacks


@pytest.mark.parametrize("runtime, build", [BUILDS[0], *BUILDS[-2:]], ids=str)
def test_an_awaiter_has_the_line_of_its_await(clrprobe, start_awaits, runtime, build):
    source = (APPS / "awaits" / "Awaits.cs").read_text().splitlines()
    middle, leaf = (next(i for i, line in enumerate(source, 1) if f"// awaits {name}" in line)
                    for name in ("Middle", "Leaf"))
    target = start_awaits(runtime, build)
    recording = clrprobe.attach("exceptions", target, "--lines", *LOGICAL)
    target.go(rounds=100)
    stacks = recording.stop().folded.ending("Scenarios.Marked<Scenarios.Plain>")
    assert stacks.through(f"Scenarios.Awaits.ByTask (Awaits.cs:{middle})",
                          f"Scenarios.Awaits.Middle (Awaits.cs:{leaf})").total >= 90, stacks


def test_a_saved_recording_keeps_both_views(clrprobe, start_awaits, tmp_path):
    target = start_awaits()
    saved, turned = tmp_path / "saved.pb.gz", tmp_path / "turned.pb.gz"
    recording = clrprobe.attach("exceptions", target, "--lines", "-o", saved, "-o", "-", "-o", tmp_path / "a.folded")
    target.go()
    text = recording.stop().stdout
    assert "[not awaited]" in text and "ThreadPoolWorkQueue" not in text
    assert re.search(r"Stacks +[\d.]+% of the logical stacks are whole; [\d.]+% end at a task that nothing", text)
    assert clrprobe.run("report", saved).stdout == text
    assert "ThreadPoolWorkQueue" in clrprobe.run("report", saved, "--stacks", "Physical").stdout
    clrprobe.run("report", saved, "--stacks", "logical", "-o", turned)
    assert clrprobe.run("report", turned).stdout == text
    physical = (tmp_path / "a.folded").read_text()
    assert "[not awaited]" not in physical
    assert sorted(clrprobe.run("report", turned, "--format", "folded").stdout.splitlines()) == sorted(
        physical.splitlines())


@on_runtimes(6)
def test_an_older_runtime_keeps_physical_stacks_and_says_so(clrprobe, start, runtime):
    target = start("Shares", runtime)
    recording = clrprobe.attach("alloc", target, "--stacks", "logical")
    target.go()
    result = recording.stop()
    assert "Stacks    physical: logical stacks need .NET 8 or later" in result.stdout
    assert "these stacks are physical" in result.stderr


def shares_by_endpoint(stacks):
    """Of the work of the endpoints, in percent: under the right one, and under a wrong one."""
    amounts = Counter()
    for stack, value in stacks.stacks.items():
        if marked := re.search(r"Work.Do<Endpoints.(\w+)>", ";".join(stack)):
            amounts["right" if ENDPOINT_TYPES.get(stack[0]) == marked[1] else
                    "wrong" if re.match(r"\[[A-Z]+ ", stack[0]) else "none"] += value
    return 100 * amounts["right"] / amounts.total(), 100 * amounts["wrong"] / amounts.total()


@on_runtimes(CURRENT)
def test_endpoints_of_every_kind(clrprobe, start_endpoints, tmp_path, runtime):
    service = start_endpoints(runtime, "server" if runtime.major % 2 else None)
    call_every_endpoint(service, tmp_path, 200, is_http2=False)
    least = {"alloc": 97, "exceptions": 90, "cpu": 85}
    recordings = {kind: clrprobe.attach(kind, service, *LOGICAL, *["-F", 999] * (kind == "cpu")) for kind in least}
    for is_http2 in (False, True):
        call_every_endpoint(service, tmp_path, 1500, is_http2)
    for kind, recording in recordings.items():
        stacks = recording.stop().folded
        right, wrong = shares_by_endpoint(stacks)
        assert right >= least[kind] and wrong < 0.1, (kind, right, wrong)


@on_runtimes(8, 11)
def test_the_table_of_endpoints(clrprobe, start_endpoints, tmp_path, runtime):
    service = start_endpoints(runtime)
    # Enough for the JIT to inline the actions.
    call_every_endpoint(service, tmp_path, 1500, is_http2=False)
    saved = tmp_path / "saved.pb.gz"
    recording = clrprobe.attach("exceptions", service, "-o", saved, "-o", "-", "-o", tmp_path / "page.html")
    call_every_endpoint(service, tmp_path, 300, is_http2=False, item="s3cret")
    text = recording.stop().stdout
    assert re.search(r"Top endpoints\n.*ENDPOINT\n(.*\n){0,5}.* GET /mvc/sync/{id}\n", text), text
    assert "s3cret" not in text + (tmp_path / "page.html").read_text()
    rows = clrprobe.run("report", saved, "--by", "endpoint", "--format", "json").json["endpoints"]
    assert {row["name"]: row["value"] for row in rows if row["name"] != "[no endpoint]"} == pytest.approx(
        {endpoint.strip("[]"): 300 if "/sync/" in endpoint else 600 for endpoint in ENDPOINT_TYPES}, rel=0.1)
    # An action has one place, before and after its first suspension, whatever was inlined.
    action = clrprobe.run("report", saved, "--include", "[GET /mvc/async/{id}]", *LOGICAL).folded
    assert {tuple(frame.removesuffix(" [inferred]") for frame in stack[:3]) for stack in action.stacks} == {
        ("[GET /mvc/async/{id}]", "Endpoints.OrdersController.ReadAsync", "Endpoints.Work.Later<Endpoints.MvcAsync>")}
    minimal = clrprobe.run("report", saved, "--include", "/minimal/sync", *LOGICAL).folded
    assert all(stack[1].startswith("Endpoints.Program.Main.{lambda#") for stack in minimal.stacks), minimal
    assert "Top endpoints that" not in clrprobe.run("diff", saved, saved, "--by", "endpoint").stdout
    assert json.loads(clrprobe.run("diff", saved, saved, "--by", "endpoint", "--format", "json").stdout)["endpoints"]


@on_runtimes(10)
def test_inferred_frames_agree_with_the_jits_own_record(start_shop, runtime):
    shop = start_shop(runtime, env={"DOTNET_RichDebugInfo": 1})
    shop.load(4)
    with Child([BUILD / "tests" / "inlining", shop.pid]) as checker:
        lines = checker.stdout.whole().decode().splitlines()
    verdicts = Counter(line.split("\t")[0] for line in lines)
    assert verdicts["agrees"] > 300, verdicts
    assert verdicts["contradicts"] < 0.01 * verdicts["agrees"], [line for line in lines if line.startswith("contra")]
