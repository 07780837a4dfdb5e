"""--children: the .NET processes that a target starts."""

import os
import shutil

import pytest

from harness import DEPS, LATEST, Child, Folded, apps, clean_environment, need_program
from harness.paths import APPS

APP_BYTES = 2_048_000_000
NO_SERVERS = "--disable-build-servers"


@pytest.fixture(scope="module")
def solution(tmp_path_factory):
    folder = shutil.copytree(APPS / "children", tmp_path_factory.mktemp("children") / "solution")
    apps.run_tool(need_program("dotnet"), "build", folder / "checks", NO_SERVERS,
                  f"-p:RestorePackagesPath={DEPS / 'nuget'}")
    return folder


@pytest.fixture
def record_sdk(clrprobe, solution, tmp_path):
    def record(*words, options=("--children", "--processes")):
        sdk = clean_environment({name: value for name, value in os.environ.items() if name.startswith("DOTNET_ROOT")})
        result = clrprobe.run("alloc", *options, "-o", tmp_path / "a.folded", "-o", tmp_path / "a.txt", "--",
                              need_program("dotnet"), *words, cwd=solution, env=sdk)
        return Folded.parse((tmp_path / "a.folded").read_text()), result.stderr, (tmp_path / "a.txt").read_text()

    return record


def program_of(stack):
    return stack[0].rstrip("]").split()[2]


def test_dotnet_run(record_sdk):
    stacks, _, _ = record_sdk("run", "--no-build", "--project", "app")
    own = stacks.ending("App.Program.Allocate", "System.Byte[]")
    assert own.total == pytest.approx(APP_BYTES, rel=0.03), stacks
    assert {program_of(stack) for stack in own.stacks} == {"App"}


def test_without_the_flag_the_report_and_a_message_name_it(record_sdk):
    stacks, messages, text = record_sdk("run", "--no-build", "--project", "app", options=())
    assert "App.Program.Allocate" not in stacks.frames
    assert "not recorded; add --children" in messages and "not recorded; add --children" in text


def test_dotnet_test(record_sdk):
    stacks, _, _ = record_sdk("test", "--no-build", "checks", NO_SERVERS)
    own = stacks.ending("App.Program.Allocate", "System.Byte[]")
    assert own.total == pytest.approx(APP_BYTES, rel=0.03), stacks
    assert {program_of(stack) for stack in own.stacks} == {"testhost"}


def test_dotnet_build(record_sdk):
    stacks, _, _ = record_sdk("build", "--no-restore", "--no-incremental", "app", NO_SERVERS)
    compiler = stacks.where(lambda stack: program_of(stack) == "csc")
    assert any(frame.startswith("Microsoft.CodeAnalysis.CSharp.") for frame in compiler.frames), stacks


def test_a_shell_with_children_of_before_and_after_at_any_depth(clrprobe, start, cleanup):
    scenario = f"{LATEST.dotnet} {apps.scenarios_dll()} Throws"
    # Each child gets one line of the shell's input.
    script = f"head -n 1 | {scenario}; sh -c '(head -n 1 | {scenario}); true'; echo over; read -r _"
    shell = cleanup.enter_context(Child(["sh", "-c", script], env=clean_environment()))
    bystander = start("Throws")
    shell.expect(shell.stdout, "ready")
    recording = clrprobe.attach("exceptions", shell, "--children", "--format", "json", "--by", "process")
    shell.send("go count=1")
    shell.expect(shell.stdout, "done")
    recording.wait_until_attached()
    shell.send("go count=2")
    bystander.go(count=4)
    shell.expect(shell.stdout, "over")
    shell.send("")
    assert [row["value"] for row in recording.wait().json["processes"]] == [20, 10]


def test_what_a_child_allocated_before_it_was_attached_is_counted_and_told(clrprobe, cleanup, tmp_path):
    script = f"read -r _; {LATEST.dotnet} {apps.scenarios_dll()} Shares; true"
    shell = cleanup.enter_context(Child(["sh", "-c", script], env=clean_environment()))
    recording = clrprobe.attach("alloc", shell, "--children", "-o", tmp_path / "a.folded", "-o", tmp_path / "a.txt")
    with recording.suspended():
        shell.send("")
        shell.expect(shell.stdout, "ready")
        shell.send("go megabytes=300")
        shell.expect(shell.stdout, "done")
    recording.wait_until_attached()
    shell.send("go megabytes=100")
    shell.expect(shell.stdout, "done")
    recording.stop()

    stacks, text = Folded.parse((tmp_path / "a.folded").read_text()), (tmp_path / "a.txt").read_text()
    assert stacks.through("[unseen]").percent_of(stacks) == pytest.approx(75, abs=1), stacks
    assert "allocated 75% of its bytes before it was attached" in text and "it ran while it was attached" in text
    assert "record for longer" not in text


def test_a_command_that_starts_no_dotnet_process(clrprobe):
    assert "started no .NET process" in clrprobe.run("alloc", "--children", "--", "true", status=3).stderr
