"""Reports lead with the user's methods and lines, on a program that MSBuild made with packages."""

import re
import shutil

import pytest

from harness import DEPS, LATEST, apps, need_program
from harness.deployments import SINGLE_FILE
from harness.paths import APPS, BUILD
from harness.web import place_of, steady_load

SOURCES = APPS / "owned"
PRINT, TABLE = "Scenarios.Invoices.Print", "Microsoft.Rules.Tax.Table"


def line_of(mark):
    return next(f"{path.name}:{number}" for path in SOURCES.rglob("*.cs")
                for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"// line: {mark}"))


def published(name, *options):
    folder = BUILD / "apps" / f"Billing-{name}"

    def publish():
        apps.run_tool(need_program("dotnet"), "publish", SOURCES / "app", "--output", folder, "--disable-build-servers",
                      "--artifacts-path", folder / "scratch", f"-p:RestorePackagesPath={DEPS / 'nuget'}", *options)
        shutil.rmtree(folder / "scratch")

    sources = [path for path in (*SOURCES.rglob("*"), *(APPS / "scenarios" / "host").iterdir()) if path.is_file()]
    return apps.cached(folder, sources, options, publish)


@pytest.fixture
def billing(tmp_path):
    return shutil.copytree(published("folder"), tmp_path / "billing")


@pytest.fixture
def record(clrprobe, start, tmp_path):
    def record_invoices(folder, *options, launcher=None):
        target = start("Invoices", launcher=launcher or [LATEST.dotnet, folder / "Billing.dll"])
        recording = clrprobe.attach("alloc", target, "-o", "-", "-o", tmp_path / "a.pb.gz", *options)
        target.go()
        return recording.stop()

    return record_invoices


def own_rows(text):
    """The last column of the table of the user's code, in which lines are indented."""
    heading, *rows = text.split("\nYour code")[1].split("\n\n")[0].splitlines()[1:]
    return [row[heading.index("METHOD"):] for row in rows]


def methods_of(text):
    return [row for row in own_rows(text) if not row.startswith((" ", "[outside"))]


def test_own_methods_lead_with_their_lines_and_calls(clrprobe, record, billing, tmp_path):
    result = record(billing)
    rows = own_rows(result.stdout)
    assert rows[0] == PRINT and re.match(rf"  {line_of('package')}  .*via JsonConvert.SerializeObject", rows[1]), rows
    assert rows[2:5] == [f"  {line_of('framework')}  String via Concat", TABLE, f"  {line_of('project')}  Int64[]"]
    titles = re.findall(r"^(Your code|Top \w+)", result.stdout, re.MULTILINE)
    assert titles == ["Your code", "Top types", "Top stacks"]
    # Inside the package, this line has several stacks.
    assert result.stdout.split("Top stacks")[1].count(f"{PRINT} ({line_of('package')})") == 1
    assert "PDB" not in result.stdout + result.stderr

    saved = tmp_path / "a.pb.gz"
    assert own_rows(clrprobe.run("report", saved).stdout)[:5] == rows[:5]
    by_line = clrprobe.run("report", saved, "--by", "line", "--format", "json").json
    lines = {row["name"]: row for row in by_line["lines"]}
    concat = lines[f"{PRINT} ({line_of('framework')})"]
    assert concat["work"] == "String via Concat" and concat["value"] == pytest.approx(60_000 * 8024, rel=0.2)

    # Formats that programs read have lines only when asked, and patterns do not depend on them.
    def frames(*options):
        return clrprobe.run("report", saved, "--format", "folded", *options).folded.frames

    assert PRINT in frames("--include", "Print$") and f"{PRINT} ({line_of('package')})" in frames("--lines")
    assert TABLE not in frames("--include", line_of("package"))
    assert any(frame.startswith("Newtonsoft.") for frame in frames("--fold-framework"))


def test_mine_overrides_and_is_saved(clrprobe, record, billing, tmp_path):
    text = record(billing, "--mine", "Newtonsoft").stdout
    for report in (text, clrprobe.run("report", tmp_path / "a.pb.gz").stdout):
        assert {method.split(".")[0] for method in methods_of(report)} == {"Newtonsoft"}
    assert methods_of(clrprobe.run("report", tmp_path / "a.pb.gz", "--mine", r"Microsoft\.Rules").stdout) == [TABLE]
    assert "matches no assembly" in clrprobe.run("report", tmp_path / "a.pb.gz", "--mine", "Nobody").stderr
    clrprobe.run("alloc", "-p", 1, "--mine", "(", status=2)


@pytest.mark.parametrize("deps", [None, "", "[[", '{"targets": {"a": {"b": {"runtime": 1}}}, "libraries": {"b": 2}}'])
def test_without_a_sound_deps_file_pdbs_tell(record, billing, start, deps):
    # The host would refuse a damaged one under the app's own name.
    (billing / "Billing.deps.json").unlink()
    if deps is not None:
        (billing / "other.deps.json").write_text(deps)
    methods = methods_of(record(billing).stdout)
    assert methods[0] == PRINT and not any(method.startswith("Newtonsoft") for method in methods)


def test_without_pdbs_the_deps_file_tells_and_one_note_says_why(record, billing):
    for pdb in billing.glob("*.pdb"):
        pdb.unlink()
    result = record(billing)
    assert methods_of(result.stdout)[:2] == [PRINT, TABLE]
    assert own_rows(result.stdout)[1].startswith("  [no line: no PDB]  ")
    assert (result.stdout + result.stderr).count("--pdb-path") == 1 and "Billing.pdb was not found" in result.stdout


def test_packages_without_pdbs_are_one_line(record, billing):
    result = record(billing, "--lines")
    notes = [line for line in (result.stdout + result.stderr).splitlines() if "PDB" in line]
    assert len(notes) == 1 and notes[0].endswith("in place of lines: Newtonsoft.Json")


def test_a_single_file_has_its_deps_file_inside(record):
    folder = published("single", "--runtime", SINGLE_FILE.platform, "--self-contained", "-p:PublishSingleFile=true",
                       "-p:DebugType=none")
    methods = methods_of(record(folder, launcher=[folder / "Billing"]).stdout)
    assert methods[:2] == [PRINT, TABLE] and not any(method.startswith("Newtonsoft") for method in methods)


def test_a_stall_leads_offcpu_and_the_main_thread_does_not(clrprobe, start_shop, tmp_path):
    shop = start_shop(fault="SyncOverAsync")
    shop.warm_up()
    with steady_load(shop):
        text = clrprobe.run("offcpu", "-p", shop.pid, "-d", 2, "-o", "-", "-o", tmp_path / "a.pb.gz").stdout
    assert own_rows(text)[1].startswith(f"  {place_of('SyncOverAsync').strip('()')}  via Task"), text
    assert re.search(r"Total .*\([\d.]+ threads blocked on average\)", text)
    assert re.search(r"Left out .* the main thread waited in .*Main", text)
    assert not any(method.endswith(".Main") for method in methods_of(text))
    assert f" {shop.pid} dotnet" in clrprobe.run("report", tmp_path / "a.pb.gz", "--by", "thread", "--top", 0).stdout
