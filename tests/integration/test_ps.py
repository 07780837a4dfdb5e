"""`clrprobe ps`. test_containers.py has the view into a container."""

import shutil

from harness import CLRPROBE, LATEST, MAJORS, Child, Recording, apps
from harness.deployments import NATIVE_AOT, SELF_CONTAINED, SELF_EXTRACTING, SINGLE_FILE


def listed(clrprobe):
    return {row["pid"]: row for row in clrprobe.run("ps", "--format", "json").json}


def test_version_and_gc_of_every_runtime(clrprobe, start):
    env = {"COMPlus_EnableDiagnostics": 0}
    targets = {(runtime, gc): start("Idle", runtime, gc=gc, env=env)
               for runtime in MAJORS for gc in ("workstation", "server")}
    rows = listed(clrprobe)
    for (runtime, gc), target in targets.items():
        version = runtime.version if runtime.major >= 5 else runtime.version[:3]
        row = rows[target.pid]
        assert (row["runtime"], row["gc"], row["deployment"]) == (version, gc, "framework-dependent")
        assert (row["inner_pid"], row["command"]) == (target.pid, " ".join(target.command))


def test_deployments(clrprobe, start, tmp_path):
    env = {"DOTNET_BUNDLE_EXTRACT_BASE_DIR": tmp_path}
    targets = {each.name: start("Shares", launcher=[each.executable], env=env)
               for each in (SELF_CONTAINED, SINGLE_FILE, SELF_EXTRACTING)}
    rows = listed(clrprobe)
    assert [rows[target.pid]["deployment"] for target in targets.values()] == list(targets)


def test_other_programs_are_left_out(clrprobe, start, cleanup):
    others = [cleanup.enter_context(Child(["cat"])), start("Shares", launcher=[NATIVE_AOT.executable])]
    target = start("Idle")
    assert {each.pid for each in [*others, target]} & set(listed(clrprobe)) == {target.pid}


def test_unrecognised_build_is_still_listed(clrprobe, start, tmp_path):
    dotnet, coreclr = LATEST.copy_to(tmp_path / "runtime")
    coreclr.write_bytes(coreclr.read_bytes().replace(b"@(#)Version ", b"@(#)Unknown "))
    target = start("Idle", launcher=[dotnet, apps.scenarios_dll()])
    assert listed(clrprobe)[target.pid]["runtime"] is None


def test_table_keeps_a_hostile_command_on_its_line(clrprobe, start):
    target = start("note=\x1b[2J\nforged", launcher=[LATEST.dotnet, apps.scenarios_dll(), "Idle"])
    heading, *lines = clrprobe.run("ps").stdout.splitlines()
    assert heading.split() == ["PID", "INNER", "CONTAINER", "RUNTIME", "DEPLOYMENT", "GC", "COMMAND"]
    (line,) = [line for line in lines if line.startswith(f"{target.pid} ")]
    assert line[heading.index("RUNTIME"):].split()[:3] == [str(LATEST), "framework-dependent", "workstation"]
    assert line.endswith("Idle note=\\x1b[2J\\nforged")


def test_no_process_is_said_in_words(clrprobe):
    alone = ["unshare", "--pid", "--fork", "--mount-proc"]
    result = clrprobe.run("ps", under=alone)
    assert result.stdout == "" and "no .NET process is running" in result.stderr
    assert clrprobe.run("ps", "--format", "JSON", under=alone).json == []


def test_without_privileges_it_does_not_claim_that_there_are_none(clrprobe, start, cleanup, public_path):
    start("Idle")
    command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", shutil.copy(CLRPROBE, public_path), "ps"]
    result = cleanup.enter_context(Recording(command)).wait(status=1)
    assert "cannot look into" in result.stderr and "sudo" in result.stderr
