"""--lines: the comments of tests/apps/lines/Lines.cs say which line allocates or throws each type."""

import re
import shutil
import subprocess

import pytest

from harness import LATEST, MAJORS, apps, need_program, on_runtimes
from harness.deployments import TRACEABLE
from harness.line_apps import SOURCE, lines_dll, precompiled
from harness.paths import APPS
from harness.sandbox import LINKS_OUT_AND_A_FIFO, never_opened, sandbox
from harness.shares import EVERY_SAMPLE, record_all
from harness.symbolize import bodies_of

LINES = {match[1]: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         if (match := re.search(r"; // (\S+)$", line))}
THROWN = {name: {f"Scenarios.Lines.Fail (Lines.cs:{line})"} for name, line in LINES.items() if "Exception" in name}
ALLOCATED = {name: {f"Scenarios.Lines.Allocate{'Later' * name.endswith('Late')} (Lines.cs:{line})"}
             for name, line in LINES.items() if name not in THROWN}
UNTIERED = {"COMPlus_TieredCompilation": 0}


def causes(stacks, types):
    return {name: {stack[-2] for stack in stacks.ending(name).stacks} for name in types}


def record_throws(clrprobe, target, *arguments):
    recording = clrprobe.attach("exceptions", target, "--format", "folded", *arguments)
    truth = target.go()
    result = recording.stop()
    return causes(result.folded, THROWN), truth, result.stderr


def check_lines(clrprobe, target):
    allocations = clrprobe.attach("alloc", target, "--lines", "--format", "folded", *EVERY_SAMPLE)
    assert record_throws(clrprobe, target, "--lines")[0] == THROWN
    assert causes(allocations.stop().folded, ALLOCATED) == ALLOCATED


def check_il_offsets(clrprobe, target, *arguments):
    """They are those of the runtime's own stack traces. Gives clrprobe's stderr."""
    found, truth, messages = record_throws(clrprobe, target, "--lines", *arguments)
    assert found == {name: {f"Scenarios.Lines.Fail (IL_{truth[name.split('.')[1]]:04x})"} for name in THROWN}
    return messages


@pytest.fixture
def app(tmp_path):
    """A copy of the program, without its PDB."""
    shutil.copytree(lines_dll().parent, tmp_path / "app", ignore=shutil.ignore_patterns("*.pdb"))
    return tmp_path / "app" / "Lines.dll"


@on_runtimes(MAJORS)
def test_jit_code_with_the_pdb_beside_it(clrprobe, start, runtime):
    check_lines(clrprobe, start("Lines", launcher=[runtime.dotnet, lines_dll()]))


@on_runtimes(3, 10, 11)
def test_optimised_code_with_an_embedded_pdb(clrprobe, start, runtime):
    check_lines(clrprobe, start("Lines", launcher=[runtime.dotnet, lines_dll(embedded=True)], env=UNTIERED))


@on_runtimes(3, 5, 8, 10, 11)
def test_precompiled_code(clrprobe, start, runtime):
    program = precompiled(lines_dll(embedded=runtime.major in (5, 8)), runtime)
    target = start("Lines", launcher=[runtime.dotnet, program], env=UNTIERED)
    check_lines(clrprobe, target)
    assert {body.tier for body in bodies_of(target).values()
            if re.match(r"Scenarios\.Lines\.(Allocate|Fail)$", body.name)} == {"ReadyToRun"}


@pytest.mark.parametrize("deployment", [each for each in TRACEABLE if each.framework == "net10.0" and each.name in (
    "single-file", "compressed-single-file", "composite")], ids=str)
def test_bundles_and_composite_images(clrprobe, start, deployment):
    source = (APPS / "scenarios" / "Shares.cs").read_text()
    line = source[:source.index("new Order {")].count("\n") + 1
    stacks = record_all(clrprobe, start("Shares", launcher=[deployment.executable]), "--lines", megabytes=20)
    assert stacks.ending(f"Scenarios.Shares.MakeOrders (Shares.cs:{line})", "Scenarios.Order").total > 0, stacks


def test_a_pdb_is_taken_only_if_its_id_matches(clrprobe, start, app):
    target = start("Lines", launcher=[LATEST.dotnet, app])
    assert "Lines.pdb was not found" in check_il_offsets(clrprobe, target)

    good, other = lines_dll().with_suffix(".pdb"), apps.scenarios_dll().with_suffix(".pdb")
    shutil.copy(other, app.with_suffix(".pdb"))
    assert "Lines.pdb was ignored: it is of another build" in check_il_offsets(clrprobe, target)
    assert record_throws(clrprobe, target, "--pdb-path", other, "--pdb-path", good.parent)[0] == THROWN
    assert record_throws(clrprobe, target, "--pdb-path", shutil.copy(good, app.with_name("any name")))[0] == THROWN
    assert "--pdb-path" in clrprobe.run("exceptions", "-p", target.pid, "--pdb-path", app / "x", status=1).stderr


def test_the_pdb_is_found_in_a_chroot(clrprobe, start, tmp_path):
    jail = {"/jail/dotnet": LATEST.root, "/jail/odd\nname": lines_dll().parent}
    jail |= {f"/jail{folder}": folder for folder in ("/lib", "/lib64")}
    target = start("Lines", under=[*sandbox(jail), "--proc", "/jail/proc", "--dev", "/jail/dev", "--tmpfs", "/jail/tmp",
                                   "--cap-add", "CAP_SYS_CHROOT", "/usr/sbin/chroot", "/jail"],
                   launcher=["/dotnet/dotnet", "/odd\nname/Lines.dll"])
    target.follow_child()
    assert record_throws(clrprobe, target, "--lines")[0] == THROWN


def test_what_is_planted_for_a_pdb_is_not_opened(clrprobe, start, app, tmp_path):
    target = start("Lines", under=sandbox({"/dotnet": LATEST.root, "/app": app.parent}),
                   launcher=["/dotnet/dotnet", "/app/Lines.dll"])
    target.follow_child()
    place, bait = app.with_suffix(".pdb"), tmp_path / "bait"
    shutil.copy(lines_dll().with_suffix(".pdb"), bait)
    for plant in LINKS_OUT_AND_A_FIFO:
        plant(place, bait)
        with never_opened(bait, *[place] * place.is_fifo()):
            check_il_offsets(clrprobe, target, "--pdb-path", app.parent)
        place.unlink()

    with open(shutil.copy(bait, place), "ab") as huge:
        huge.truncate(10 << 30)
    assert record_throws(clrprobe, target, "--lines")[0] == THROWN


def test_pprof_has_the_lines(clrprobe, start, tmp_path):
    target = start("Lines", launcher=[LATEST.dotnet, lines_dll()])
    saved = tmp_path / "alloc.pb.gz"
    recording = clrprobe.attach("alloc", target, "--lines", "-o", saved, *EVERY_SAMPLE)
    target.go()
    recording.stop()
    listing = subprocess.check_output([need_program("go"), "tool", "pprof", "-top", "-lines", saved], text=True)
    assert f"Scenarios.Lines.Allocate /src/tests/apps/lines/Lines.cs:{LINES['Scenarios.Lines.Large']}\n" in listing
    assert causes(clrprobe.run("report", saved, "--format", "folded").folded, ALLOCATED) == ALLOCATED
