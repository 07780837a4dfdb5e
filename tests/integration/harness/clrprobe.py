"""Runs the real program."""

import contextlib
import ctypes
import json
import os
import platform
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator

from .child import Child, wait_until
from .folded import Folded
from .paths import CLRPROBE
from .requirements import need
from .target import clean_environment

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
PPOLL = {"x86_64": "271", "aarch64": "73"}[platform.machine()]


@dataclass
class Result:
    status: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode()

    @property
    def folded(self) -> Folded:
        return Folded.parse(self.stdout)

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Recording(Child):
    """A running clrprobe. Each way to end it asserts the exit status, unless that is given as None."""

    def wait_until_attached(self) -> None:
        self.expect(self.stderr, "clrprobe: recording")

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Nothing reads the ring buffer for the length of the block."""
        self.signal(signal.SIGSTOP)
        wait_until(lambda: "(stopped)" in Path(f"/proc/{self.pid}/status").read_text(), "clrprobe to stop")
        yield
        self.signal(signal.SIGCONT)

    def _ptrace(self, request: int) -> None:
        assert ctypes.CDLL(None, use_errno=True).ptrace(request, self.pid, None, None) == 0, ctypes.get_errno()

    def _hold_reader_if_asleep(self) -> bool:
        self._ptrace(PTRACE_SEIZE)
        self._ptrace(PTRACE_INTERRUPT)
        os.waitpid(self.pid, 0)
        is_asleep = Path(f"/proc/{self.pid}/syscall").read_text().split()[0] == PPOLL
        if not is_asleep:
            self._ptrace(PTRACE_DETACH)
        return is_asleep

    @contextlib.contextmanager
    def reader_held(self) -> Iterator[None]:
        """The same, but its other threads run on. The reader is stopped in its sleep, where it holds no lock."""
        wait_until(self._hold_reader_if_asleep, "the reader to sleep")
        try:
            yield
        finally:
            self._ptrace(PTRACE_DETACH)

    def stop(self, status: int | None = 0, by: int = signal.SIGINT) -> Result:
        self.signal(by)
        return self.wait(status)

    def wait(self, status: int | None = 0) -> Result:
        result = Result(self.wait_for_exit(), self.stdout.whole(), self.stderr.whole().decode())
        assert status in (None, result.status), f"exit status {result.status}, not {status}\n{result.stderr}"
        return result


class Clrprobe:
    """`under` is a command that runs clrprobe, such as setpriv. Other keywords go to subprocess.Popen."""

    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        need(CLRPROBE.exists(), f"{CLRPROBE}; build it first")
        need(os.geteuid() == 0, "root; scripts/test gets it through sudo")
        self._cleanup = cleanup

    def start(self, *arguments: object, under: Iterable[object] = (), **options: Any) -> Recording:
        options.setdefault("env", clean_environment())
        return self._cleanup.enter_context(Recording([*under, CLRPROBE, *arguments], **options))

    def run(self, *arguments: object, status: int | None = 0, **options: Any) -> Result:
        """Waits for clrprobe to end by itself."""
        return self.start(*arguments, **options).wait(status)

    def attach(self, command: str, target: Child, *arguments: object, **options: Any) -> Recording:
        """Returns once the probes are live."""
        recording = self.start(command, "-p", target.pid, *arguments, **options)
        recording.wait_until_attached()
        return recording
