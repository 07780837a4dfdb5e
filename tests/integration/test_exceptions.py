from harness import ALL, LATEST, apps, on_runtimes, since

THROWS = "Scenarios.Throws"


def assert_every_throw_is_counted(clrprobe, target):
    recording = clrprobe.attach("exceptions", target, "--format", "folded")
    truth = target.go(count=7)
    stacks = recording.stop().folded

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


@on_runtimes(ALL)
def test_every_throw_is_counted_by_stack_and_type(clrprobe, start, runtime):
    assert_every_throw_is_counted(clrprobe, start("Throws", runtime, env={"COMPlus_EnableDiagnostics": 0}))


def test_in_a_single_file_app(clrprobe, start_single_file):
    assert_every_throw_is_counted(clrprobe, start_single_file("Throws"))


def test_with_the_older_dispatcher_of_version_9(clrprobe, start):
    assert_every_throw_is_counted(clrprobe, start("Throws", since(9)[0], env={"DOTNET_LegacyExceptionHandling": 1}))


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
