"""`clrprobe doctor`. test_containers.py has the missing capabilities."""

import os
import re
import subprocess

import pytest

from harness import LATEST, MAJORS, Child, apps, on_runtimes


def findings(result):
    """For each subject, its verdict ("ok", "NO" or "") and its text, with the next step."""
    pattern = r"^  (ok|NO|  )  (\S.{11})  (.*(?:\n {20}next step: .*)?)"
    return {subject.strip(): (verdict.strip(), text)
            for verdict, subject, text in re.findall(pattern, result.stdout, re.MULTILINE)}


def build_id_of(path):
    # As bytes, since `readelf -n` refuses the misaligned note of 2.1. The first row is the note's header.
    dump = subprocess.check_output(["readelf", "-x", ".note.gnu.build-id", path], text=True)
    return "".join(re.findall(r"0x\w+ (.{35})", dump)[1:]).replace(" ", "") or "none"


def after_mounting(folder, then="true"):
    return ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {folder} && {then} && exec "$@"', "sh"]


def test_machine(clrprobe):
    found = findings(clrprobe.run("doctor"))
    assert os.uname().release in found["kernel"][1]
    assert [found[subject][0] for subject in ("privileges", "lockdown", "BPF", "uprobes", "perf events")] == ["ok"] * 5


@pytest.mark.parametrize("under, subject, words", [
    (after_mounting("/sys/kernel/btf"), "BPF", "CONFIG_DEBUG_INFO_BTF"),
    (after_mounting("/sys/kernel", "mkdir /sys/kernel/security && "
                    "echo 'none integrity [confidentiality]' > /sys/kernel/security/lockdown"),
     "lockdown", "lockdown=integrity"),
    (["setpriv", "--bounding-set=-sys_admin,-bpf"], "privileges", "lacks CAP_BPF"),
    (["unshare", "--map-root-user"], "privileges", "user namespace"),
], ids=["no BTF", "lockdown", "no capability", "user namespace"])
def test_machine_that_cannot_trace(clrprobe, under, subject, words):
    verdict, text = findings(clrprobe.run("doctor", under=under, status=1))[subject]
    assert verdict == "NO" and words in text and "next step" in text


@on_runtimes(MAJORS)
def test_process(clrprobe, start, runtime):
    found = findings(clrprobe.run("doctor", "-p", start("Idle", runtime, gc="server").pid))
    assert found["runtime"][1].startswith(f".NET {runtime.major}.")
    assert found["runtime"][1].endswith("server GC, framework-dependent, glibc")
    assert found["file"][1] == str(runtime.coreclr.resolve())
    assert found["build id"][1] == build_id_of(runtime.coreclr)
    has_symbols = b".symtab" in subprocess.check_output(["readelf", "--sections", runtime.coreclr])
    assert found["symbols"][1] == ("in the file" if has_symbols else "stripped")
    assert found["attach"][0] == found["alloc"][0] == "ok"
    assert [found[command][0] for command in ("cpu", "offcpu", "annotate", "calls")] == ["ok"] * 4
    assert found["heap"][0] == found["leaks"][0] == ("ok" if runtime.major >= 6 else "NO")


def test_route_is_the_one_that_alloc_takes(clrprobe, start):
    target = start("Shares")
    recording = clrprobe.attach("alloc", target, "--format", "json")
    target.go()
    assert recording.stop().json["route"] in findings(clrprobe.run("doctor", "-p", target.pid))["alloc"][1]


def test_unrecognised_build_is_identified_for_the_bug_report(clrprobe, start, tmp_path):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    coreclr.write_bytes(coreclr.read_bytes().replace(b"@(#)Version ", b"@(#)Unknown "))
    target = start("Idle", launcher=[dotnet, apps.scenarios_dll()])
    found = findings(clrprobe.run("doctor", "-p", target.pid, status=1))
    assert found["build id"][1] == build_id_of(coreclr)
    assert found["attach"][0] == "NO" and "unrecognised build" in found["attach"][1]


def test_process_that_is_not_dotnet(clrprobe, cleanup):
    found = findings(clrprobe.run("doctor", "-p", cleanup.enter_context(Child(["cat"])).pid, status=1))
    assert found["BPF"][0] == "ok" and found["command"][1] == "cat"
    assert found["attach"][0] == "NO" and "not a .NET process" in found["attach"][1]
