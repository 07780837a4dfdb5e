"""`clrprobe annotate`, on loops whose time goes to one division."""

import json
import re

import pytest

from harness import BUILD, MAJORS, Folded, Target, clean_environment, need, on_runtimes
from harness.paths import APPS

OPTIMISED = {"COMPlus_TieredCompilation": 0}
STEPS = 25_000_000
DIVIDE, EMITTED = "Scenarios.Divisions.Divide", "Divide<b>Emitted"


def by_name(report):
    return {re.sub(r"\d+$", "", listing["name"]): listing for listing in report["listings"]}


def assert_samples_are_in_the_loop_of_the_division(listing):
    code = listing["instructions"]
    assert sum(row["samples"] for row in code) == listing["samples"] > 20
    labels = {row["label"]: index for index, row in enumerate(code) if "label" in row}
    loops = [code[labels[row["jumps_to"]]:index + 1] for index, row in enumerate(code) if "jumps_to" in row]
    dividing = [loop for loop in loops if any("div " in row["text"] for row in loop)]
    assert max(sum(row["samples"] for row in loop) for loop in dividing) > 0.9 * listing["samples"], code


def callees(listing):
    return [row["callee"] for row in listing["instructions"] if "callee" in row]


@on_runtimes(MAJORS)
def test_method_expression_and_freed_dynamic_method(clrprobe, start, runtime):
    target = start("Divisions", runtime, env=OPTIMISED)
    recording = clrprobe.attach("annotate", target, "-F", 2999, "--format", "json")
    assert target.go(steps=STEPS)["freed"]
    listings = by_name(recording.stop().json)
    for name in (DIVIDE, EMITTED, "lambda_method"):
        assert_samples_are_in_the_loop_of_the_division(listings[name])
    assert listings[EMITTED]["freed"] and not listings[DIVIDE]["freed"]
    assert callees(listings[DIVIDE])[0] == callees(listings[EMITTED])[0] == "Scenarios.Divisions.Seed"

    source = (APPS / "scenarios" / "ProcessorTime.cs").read_text().splitlines()
    number, text = next((number, text.strip()) for number, text in enumerate(source, 1) if "The hot line" in text)
    code = listings[DIVIDE]["instructions"]
    division = next(index for index, row in enumerate(code) if row["text"].startswith(("idiv", "sdiv")))
    statement = [row for row in code[:division + 1] if "place" in row][-1]
    assert (statement["place"], statement["source"]) == (f"ProcessorTime.cs:{number}", text)


def test_every_format_after_the_target_has_exited(clrprobe, start, tmp_path):
    target = start("Divisions")
    outputs = [word for ending in ("txt", "html", "json", "folded") for word in ("-o", tmp_path / f"a.{ending}")]
    recording = clrprobe.attach("annotate", target, "-F", 2999, *outputs)
    target.go(steps=STEPS)
    target.exit()
    recording.wait()

    text = (tmp_path / "a.txt").read_text()
    assert re.search(rf"^{DIVIDE}\n  [\d.]+% of all samples; tier 1, on-stack replacement; ", text, re.MULTILINE)
    assert re.search(r"call .*; Scenarios.Divisions.Seed$", text, re.MULTILINE)
    assert "// ProcessorTime.cs:" in text
    assert re.search(r"L(\d+): .*j\w+ L\1 ↑", text, re.DOTALL)
    page = (tmp_path / "a.html").read_text()
    assert "Divide&#60;b&#62;Emitted" in page and EMITTED not in page
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
    emitted = by_name(json.loads((tmp_path / "a.json").read_text()))[EMITTED]
    assert Folded.parse((tmp_path / "a.folded").read_text()).through(EMITTED).total == emitted["samples"]


def test_only_the_named_method_is_listed(clrprobe, start):
    target = start("Divisions", env=OPTIMISED)
    recordings = [clrprobe.attach("annotate", target, name, "--format", "json")
                  for name in ("divisions::divide", "Absent")]
    target.go(steps=STEPS)
    assert list(by_name(recordings[0].stop().json)) == [DIVIDE]
    assert "samples fell in a method named Absent" in recordings[1].stop(status=3).stderr


def test_sources_from_a_folder_as_windows_saves_them(clrprobe, start, tmp_path):
    text = (APPS / "scenarios" / "ProcessorTime.cs").read_text().replace("The hot line", "The copy's line")
    (tmp_path / "ProcessorTime.cs").write_text(text, encoding="utf-8-sig", newline="\r\n")
    target = start("Divisions", env=OPTIMISED)
    recording = clrprobe.attach("annotate", target, DIVIDE, "--source-path", tmp_path)
    target.go(steps=STEPS // 2)
    assert "/ steps; // The copy's line.\n" in recording.stop().stdout


@pytest.fixture
def emitter(cleanup, tmp_path):
    program = BUILD / "tests" / "emitter"
    need(program.exists(), f"{program}; build it first")
    target = cleanup.enter_context(Target([program], env=clean_environment({"TMPDIR": tmp_path})))
    target.wait_until_ready()
    return target


def test_code_of_another_jit_through_its_perf_map(clrprobe, emitter):
    listing, stacks = (clrprobe.attach(command, emitter, "-F", 2999, "--format", form)
                       for command, form in (("annotate", "json"), ("cpu", "folded")))
    emitter.go()
    loop = by_name(listing.stop().json)["emitted_loop"]
    assert_samples_are_in_the_loop_of_the_division(loop)
    assert callees(loop) == ["emitter_helper"]
    folded = stacks.stop().folded
    assert folded.through("main", "emitted_loop").percent_of(folded) > 90


def test_another_jit_without_its_perf_map(clrprobe, emitter, tmp_path):
    (tmp_path / f"perf-{emitter.pid}.map").unlink()
    recording = clrprobe.attach("annotate", emitter)
    emitter.go()
    assert "it needs /tmp/perf-PID.map or --perf-map" in recording.stop(status=3).stderr
