"""Attaching to a busy target again and again, with clrprobe killed or stopped. scripts/soak is the long form."""

import contextlib
import random
import signal
import tempfile
import time
from pathlib import Path
from typing import Callable, Sequence

from . import apps
from .child import wait_until
from .clrprobe import Clrprobe, Recording
from .leftovers import BpfObject, bpf_objects_in_kernel, bpf_objects_of, changed_code, sockets_of
from .runtimes import Runtime
from .target import Target, clean_environment

Command = Sequence[str]

# Between the target's rounds, so that it leaves clrprobe some of a small machine.
PAUSE_MS = 10
ROUNDS_FOR_A_RESULT = 10
# Some milliseconds in compiled code, for annotate.
SPINS = 1_000_000

COMMANDS: list[Command] = [
    ["alloc"],
    ["alloc", "--max-overhead", "off"],
    ["alloc", "--route", "heap", "--lines"],
    ["leaks"],
    ["leaks", "--malloc"],
    ["exceptions"],
    ["locks"],
    ["cpu", "--frequency", "999"],
    ["offcpu"],
    ["waits", "-d", "3600"],
    ["overview", "-d", "3600"],
    ["annotate"],
    ["calls", "Scenarios.Churn.Check"],
    ["gc"],
    ["trace", "--stacks", "*"],
    ["trace", "--enable-events", "GC*", "Exception*"],
    ["stackcount", "c:malloc"],
    ["agent", "--kinds", "all", "-i", "1", "--listen", "0"],
]
SNAPSHOTS: list[Command] = [["heap"], ["heap", "--pause"]]


class Soak:
    """Each of the three ways to end a recording is one cycle. The target checks its own results."""

    def __init__(self, cleanup: contextlib.ExitStack, runtime: Runtime, gc: str | None = None, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._bpf_objects: set[BpfObject] = set()
        self._attach_seconds: dict[str, float] = {}
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="clrprobe-soak-")))
        command = [runtime.dotnet, apps.scenarios_dll(), "Churn", f"tag={self._folder.name}"]
        self.target = cleanup.enter_context(Target(command, cwd=self._folder,
                                                   env=clean_environment({"TMPDIR": self._folder}, gc)))
        self.target.wait_until_ready()
        self._files = set(self._folder.iterdir())
        self._sockets = sockets_of(self.target.pid)

    def _start(self, cleanup: contextlib.ExitStack, command: Command) -> Recording:
        """Whatever clrprobe writes, it writes beside the target's files, where it will be noticed."""
        name, *options = command
        if name not in ("stackcount", "annotate", "agent"):
            options += ["-o", "report.txt"]
        choice = ["--match", self._folder.name] if name == "agent" else ["-p", str(self.target.pid)]
        return Clrprobe(cleanup).start(name, *choice, *options, cwd=self._folder,
                                       env=clean_environment({"TMPDIR": self._folder}))

    def _at_a_random_moment(self, command: Command, recording: Recording) -> str:
        """While it starts, while it records, or while it ends."""
        phase = self._random.choice(["starting", "recording", "ending"])
        if phase != "starting":
            recording.wait_until_attached()
        time.sleep(self._random.uniform(0, self._attach_seconds.get(command[0], 0.3) if phase == "starting" else 0.1))
        self._bpf_objects |= bpf_objects_of(recording.pid)
        if phase == "ending":
            recording.signal(signal.SIGINT)
            time.sleep(self._random.uniform(0, 0.05))
        return phase

    def _end(self, recording: Recording, by: int) -> None:
        """The target has worked since the attach, so an empty recording is a fault."""
        for _ in range(ROUNDS_FOR_A_RESULT):
            self.target.go(spins=SPINS)
        with self.target.repeating(pause_ms=PAUSE_MS):
            time.sleep(self._random.uniform(0, 0.1))
            result = recording.stop(status=None, by=by)
        assert result.status == 0, f"{recording.command}: exit status {result.status}\n{result.stderr}"

    def finish(self, command: Command) -> None:
        with contextlib.ExitStack() as cleanup:
            start = time.monotonic()
            recording = self._start(cleanup, command)
            with self.target.repeating(pause_ms=PAUSE_MS):
                recording.wait_until_attached()
                self._attach_seconds[command[0]] = time.monotonic() - start
                self._bpf_objects |= bpf_objects_of(recording.pid)
            self._end(recording, self._random.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP]))

    def kill(self, command: Command) -> None:
        with contextlib.ExitStack() as cleanup:
            recording = self._start(cleanup, command)
            with self.target.repeating(pause_ms=PAUSE_MS):
                self._at_a_random_moment(command, recording)
                recording.stop(status=None, by=signal.SIGKILL)

    def suspend(self, command: Command) -> None:
        """The target must get on with its work while clrprobe stands still."""
        with contextlib.ExitStack() as cleanup:
            recording = self._start(cleanup, command)
            with self.target.repeating(pause_ms=PAUSE_MS):
                phase = self._at_a_random_moment(command, recording)
                recording.signal(signal.SIGSTOP)
            for _ in range(5):
                self.target.go()
            recording.signal(signal.SIGCONT)
            wait_until(lambda: "clrprobe: recording" in recording.stderr.so_far() or not recording.is_alive(),
                       "clrprobe to attach")
            if phase == "ending":
                # It may have been told to end before the target's first round.
                assert recording.stop(status=None).status in (0, 3), recording.command
            else:
                self._end(recording, signal.SIGINT)

    def kill_snapshot(self, command: Command) -> None:
        """One runs to its end, and tells within what time to kill the next."""
        with contextlib.ExitStack() as cleanup, self.target.repeating(pause_ms=PAUSE_MS):
            start = time.monotonic()
            self._start(cleanup, command).wait()
            seconds = time.monotonic() - start
            snapshot = self._start(cleanup, command)
            time.sleep(self._random.uniform(0, seconds))
            snapshot.stop(status=None, by=signal.SIGKILL)

    @property
    def endings(self) -> list[Callable[[Command], None]]:
        return [self.finish, self.kill, self.suspend]

    def assert_target_is_untouched(self) -> None:
        assert changed_code(self.target.pid) == []
        files = set(self._folder.iterdir()) - {self._folder / "report.txt"}
        assert files == self._files, files ^ self._files

    def assert_nothing_is_left(self) -> None:
        """The kernel frees BPF objects a moment late, and the runtime notices a lost session when it next writes."""
        self.assert_target_is_untouched()
        assert self._bpf_objects
        wait_until(lambda: not self._bpf_objects & bpf_objects_in_kernel(), "BPF objects to be freed")
        wait_until(lambda: self.target.go() and sockets_of(self.target.pid) == self._sockets, "event sessions to end")
        assert self.target.exit() == 0
