import re

import pytest

from harness import ALL, LATEST, ROOT, Folded, apps, on_runtimes, since

THROWS = "Scenarios.Throws"


def assert_first_throws_are_told_from_rethrows(text):
    assert re.search(r"Total +56 .*\n  Rethrown +14 times.* 70 throws in all", text), text
    rethrown = text.split("\nRethrown at\n")[1].split("\n\n")[0]
    assert set(re.findall(r"7  (\S+)", rethrown)) == {f"{THROWS}.Rethrow", f"{THROWS}.Await"}
    assert re.search(rf"7  Scenarios.OutOfStockException: none left\n +at {THROWS}.Level10 \(Throws.cs:\d+\)", text)
    assert re.search(r"7  System.InvalidOperationException: wrapped\n", text)
    assert "ExceptionDispatchInfo" not in text


def assert_every_throw_is_counted(clrprobe, target, folder):
    recording = clrprobe.attach("exceptions", target, "--messages", "-o", "-", "-o", folder / "a.folded")
    truth = target.go(count=7)
    assert_first_throws_are_told_from_rethrows(recording.stop().stdout)
    stacks = Folded.parse((folder / "a.folded").read_text())

    run = f"{THROWS}.Run"
    levels = [f"{THROWS}.Level{depth}" for depth in range(1, 11)]
    assert stacks.total == truth["thrown"] == 70
    assert stacks.ending(run, *levels, "Scenarios.OutOfStockException").total == 7, stacks
    assert stacks.ending(run, f"{THROWS}.Dereference", "System.NullReferenceException").total == 7, stacks
    assert stacks.ending(run, f"{THROWS}.Rethrow", f"{THROWS}.Parse", "System.FormatException").total == 7, stacks
    # From inside a catch block. The frames of the first throw are still on the stack, but are not shown.
    assert stacks.ending(run, f"{THROWS}.Rethrow", "System.FormatException").total == 7, stacks
    assert stacks.ending(run, f"{THROWS}.Wrap", "System.InvalidOperationException").total == 7, stacks
    assert stacks.ending(run, f"{THROWS}.Divide", "System.DivideByZeroException").total == 7, stacks
    assert stacks.through(f"{THROWS}.Cast").ending("System.InvalidCastException").total == 7, stacks
    assert stacks.ending(f"{THROWS}.Fail", "System.TimeoutException").total == 7, stacks
    assert stacks.through(f"{THROWS}.Await").ending("System.TimeoutException").total == 7, stacks
    assert target.exit() == 0


@pytest.mark.every_runtime
@on_runtimes(ALL)
def test_every_throw_is_counted_by_stack_and_type(clrprobe, start, runtime, tmp_path):
    assert_every_throw_is_counted(clrprobe, start("Throws", runtime, env={"COMPlus_EnableDiagnostics": 0}), tmp_path)


def test_in_a_single_file_app(clrprobe, start_single_file, tmp_path):
    assert_every_throw_is_counted(clrprobe, start_single_file("Throws"), tmp_path)


def test_with_the_older_dispatcher_of_version_9(clrprobe, start, tmp_path):
    target = start("Throws", since(9)[0], env={"DOTNET_LegacyExceptionHandling": 1})
    assert_every_throw_is_counted(clrprobe, target, tmp_path)


def test_messages_are_kept_only_when_asked_for_and_stay_text(clrprobe, start, tmp_path):
    target = start("Throws")
    saved = tmp_path / "a.pb.gz"
    for options, expected in (([], []), (["--messages"], ["card\\n\\x1b[2J"])):
        recording = clrprobe.attach("exceptions", target, "-o", saved, *options)
        target.go(count=3, message="card\n\x1b[2J")
        recording.stop()
        report = clrprobe.run("report", saved, "--format", "json").json
        assert (report["total"]["value"], report["figures"]["rethrows"]) == (30, 6)
        assert [row["message"] for row in report.get("messages", []) if "OutOfStock" in row["type"]] == expected
    clrprobe.run("report", saved, "--fail-above", 24)
    clrprobe.run("report", saved, "--fail-above", 23, status=1)


def test_a_file_of_the_first_version_tells_the_rethrows_of_await(clrprobe):
    text = clrprobe.run("report", ROOT / "tests" / "data" / "exceptions-0.1.0.pb.gz").stdout
    assert f"{THROWS}.Await" in text.split("\nRethrown at\n")[1] and "ExceptionDispatchInfo" not in text


def test_a_started_program_with_a_filter_and_a_saved_profile(clrprobe, tmp_path):
    saved = tmp_path / "throws.pb.gz"
    recording = clrprobe.start("exceptions", "--include", "Wrap", "-o", saved, "--",
                               LATEST.dotnet, apps.scenarios_dll(), "Throws")
    recording.wait_until_attached()
    recording.send("go count=3")
    recording.expect(recording.stdout, "done ")
    recording.stop(status=None)
    assert clrprobe.run("report", saved, "--format", "folded").folded.total == 6


def test_no_throw_is_an_empty_result_with_its_cause(clrprobe, start):
    result = clrprobe.attach("exceptions", start("Idle")).stop(status=3)
    assert "threw no exception" in result.stderr and not result.stdout
