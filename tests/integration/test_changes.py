"""`diff` finds the change that was made, and the gate of a CI job."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import CURRENT, LATEST, ROOT, apps, clean_environment, need_program, on_runtimes, since
from harness.paths import APPS, BUILD, CLRPROBE

EXPORT, REPORT, RENDER = (f"Changes.Job.{name}" for name in ("Export", "Report", "Render"))
ROUNDS = 100_000
ROUND_BYTES = 4024 + 4024 + 2024 + 6024


def job(symbol="PLAIN", rounds=ROUNDS, status=0):
    """The other builds also have two comment lines more, at the top of the file."""
    source = BUILD / "apps" / f"source-{symbol}" / "Job.cs"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("// A\n// comment.\n" * (symbol != "PLAIN") + (APPS / "changes" / "Job.cs").read_text())
    return ["--", LATEST.dotnet, apps.compile_assembly(f"Job-{symbol}", [source], f"-define:{symbol}"), rounds, status]


@pytest.fixture
def pair(clrprobe, tmp_path):
    def record(*arguments, **options):
        files = tmp_path / "before.pb.gz", tmp_path / "after.pb.gz"
        clrprobe.run("alloc", "-o", files[0], *job())
        clrprobe.run("alloc", "-o", files[1], *job(*arguments, **options))
        return files

    return record


def test_a_regression_comes_first_with_its_line_though_all_lines_moved(clrprobe, pair):
    files = pair("REGRESSED")
    first, *others = clrprobe.run("diff", *files, "--format", "json").json["ranking"]
    assert (first["name"], first["verdict"]) == (EXPORT, "itself")
    assert first["change"] == pytest.approx(ROUNDS * 8000, rel=0.2)
    assert [(line["was"], line["line"]) for line in first["lines"]] == [("", "Job.cs:28"), ("Job.cs:24", "Job.cs:26")]
    assert all(abs(row["change"]) < first["change"] / 5 for row in others if row["name"] in (REPORT, RENDER))
    text = clrprobe.run("diff", *files).stdout
    assert re.search(rf"Top methods that grew in your code.*\n.*\n.*  {EXPORT}\n.*  Job.cs:28  Int64\[\]\n", text), text
    assert not re.search(r" (new|gone) .*Job", text)


@on_runtimes(CURRENT)
def test_each_array_has_its_own_line_in_optimised_code(clrprobe, runtime):
    command = ["--", runtime.dotnet, *job(rounds=3 * ROUNDS)[2:]]
    rows = clrprobe.run("alloc", "--by", "line", "--format", "json", *command).json["lines"]
    lines = {row["line"]: row for row in rows if row["method"] == EXPORT}
    assert {line: row["work"] for line, row in lines.items()} == {24: "Char[]", 28: "Int64[]"}
    assert lines[28]["value"] == pytest.approx(3 * ROUNDS * 4024, abs=3 * lines[28]["margin"] + 1e7)


def test_cost_that_moved_into_the_caller_is_no_regression(clrprobe, pair):
    files = pair("INLINED")
    rows = {row["name"]: row for row in clrprobe.run("diff", *files, "--format", "json").json["ranking"]}
    assert (rows[REPORT]["verdict"], rows[REPORT]["partner"]) == ("moved", RENDER)
    assert (rows[RENDER]["verdict"], rows[RENDER]["partner"]) == ("moved", REPORT)
    assert rows[REPORT]["itself"]["change"] == pytest.approx(ROUNDS * 6024, rel=0.2)
    for options in ([], ["--by", "method"]):
        changed, moved = clrprobe.run("diff", *files, *options).stdout.split("Cost that only moved")
        assert REPORT not in changed and RENDER not in changed and f"{REPORT}  [moved from {RENDER}]" in moved


def test_twice_the_work_in_twice_the_time_fails_the_gate(clrprobe, pair):
    files = pair(rounds=2 * ROUNDS)
    failed = clrprobe.run("diff", *files, "--fail-above", 25, status=1)
    assert "totals, since each covers a command from start to exit" in failed.stdout
    totals = clrprobe.run("diff", *files, "--format", "json").json
    assert not totals["per_second"] and totals["total"]["change"] == pytest.approx(ROUNDS * ROUND_BYTES, rel=0.02)
    assert clrprobe.run("diff", *files, "--compare", "rates", "--format", "json").json["per_second"]

    for limit, status in (("1.5GB", 1), ("1.7 gb", 0), ("1550MiB", 0), ("1000", 1), ("2s", 2), ("", 2), ("-1", 2)):
        clrprobe.run("report", files[0], "--fail-above", limit, status=status)
    clrprobe.run("report", files[0], "--include", "Char[]", "--fail-above", "600MB")


def test_a_run_that_was_cut_short_is_no_whole_run(clrprobe, tmp_path):
    whole, cut = tmp_path / "whole.pb.gz", tmp_path / "cut.pb.gz"
    clrprobe.run("alloc", "-o", whole, *job())
    assert "failed" not in clrprobe.run("alloc", "-d", 0.5, "-o", cut, *job(rounds=2_000_000_000)).stderr
    text = clrprobe.run("diff", whole, cut).stdout
    assert "Compared  rates" in text and "only one is known to cover a whole run" in text


@pytest.mark.parametrize("command", [["alloc"], ["cpu"], ["gc"], ["locks"], ["alloc", "--include", "Nothing"],
                                     ["overview"], ["stackcount", "c:malloc"], ["alloc", "--children"]], ids=" ".join)
def test_exit_code_passes_a_failure_on(clrprobe, command):
    result = clrprobe.run(*command, "--exit-code", *job(status=7), status=7)
    assert "the command failed, with status 7\n" in result.stderr


def test_without_exit_code_a_failure_is_announced(clrprobe, tmp_path):
    saved = tmp_path / "a.pb.gz"
    result = clrprobe.run("alloc", "-o", saved, *job(status=7))
    assert "failed, with status 7; --exit-code" in result.stderr and "another program" not in result.stderr
    assert "after: the command failed, with status 7" in clrprobe.run("diff", saved, saved).stdout
    assert "failed" not in clrprobe.run("alloc", "--exit-code", *job()).stderr


def test_exit_code_of_other_ends(clrprobe):
    clrprobe.run("alloc", "--exit-code", "--", "sh", "-c", "exit 9", status=9)
    clrprobe.run("alloc", "--exit-code", "-p", 1, status=2)
    # The command outlasts the recording, and is not ended for that.
    outlasting = clrprobe.start("cpu", "--exit-code", "-d", 0.1, "--", LATEST.dotnet, apps.scenarios_dll(), "Idle")
    pid = int(re.search(r"process (\d+)", outlasting.expect(outlasting.stderr, "clrprobe: recording"))[1])
    os.kill(pid, signal.SIGKILL)
    outlasting.wait(status=128 + signal.SIGKILL)


@on_runtimes(since(6))
def test_a_recording_of_the_warm_up_says_so(clrprobe, start, runtime, tmp_path):
    cold, warm = tmp_path / "cold.pb.gz", tmp_path / "warm.pb.gz"
    # Without precompiled code, a program's first moments are nearly all compilation.
    starting = clrprobe.start("cpu", "-o", cold, "--", runtime.dotnet, apps.scenarios_dll(), "Idle",
                              env=clean_environment({"DOTNET_ReadyToRun": 0, "DOTNET_TieredCompilation": 0}))
    starting.expect(starting.stdout, "ready")
    starting.stop()
    target = start("Shares", runtime)
    target.go()
    recording = clrprobe.attach("cpu", target, "-o", warm)
    target.go(megabytes=3000)
    recording.stop()
    notes = clrprobe.run("diff", warm, cold, "--format", "json").json["notes"]
    assert [note.split(":")[0] for note in notes if "compiling methods took" in note] == ["after"]
    assert clrprobe.run("report", cold, "--format", "json").json["figures"]["jit_ns"] > 1e6


def test_the_documented_workflow(clrprobe, tmp_path):
    """Runs the lines of docs/ci.md: on a baseline, on a build that allocates twice as much, and on a red test."""
    solution = shutil.copytree(APPS / "children", tmp_path / "solution")
    baseline, gate = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)[:2]
    environment = clean_environment({name: os.environ[name] for name in os.environ if name.startswith("DOTNET_ROOT")})
    environment |= {"PATH": f"{CLRPROBE.parent}:{os.path.dirname(need_program('dotnet'))}:{os.environ['PATH']}",
                    "NUGET_PACKAGES": str(ROOT / ".deps" / "nuget"), "UseSharedCompilation": "false",
                    "MSBUILDDISABLENODEREUSE": "1"}

    def run(lines):
        # The tests run as root, and sudo's own PATH would not have this build.
        script = lines.replace("sudo -E ", "").replace("MyApp.Tests", "checks").replace("MyApp", "App")
        return subprocess.run(["sh", "-ec", script], cwd=solution, env=environment, text=True, capture_output=True)

    def edit(old, new):
        source = solution / "app" / "Program.cs"
        source.write_text(source.read_text().replace(old, new))

    first = run(baseline + gate)
    assert first.returncode == 0, first.stdout + first.stderr
    edit("2_000_000", "4_000_000")
    doubled = run(gate)
    assert doubled.returncode == 1 and "above the limit of 25%" in doubled.stderr, doubled.stderr
    assert re.search(r"that grew in your code.*\n.*\n.*  App.Program.Allocate\n", doubled.stdout), doubled.stdout
    edit("sink = new byte[1000]", 'sink = i < 1_000_000 ? new byte[1000] : throw new System.Exception("red")')
    red = run(gate)
    assert red.returncode == 1 and "the command failed, with status 1" in red.stderr and "limit" not in red.stderr
