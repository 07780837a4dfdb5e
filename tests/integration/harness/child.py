"""A child process that cannot hang a test or outlive it."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from typing import IO, Any, Callable, Iterable, TypeVar

from .paths import IS_GUEST

# Only a hang should ever reach this, however loaded the machine is. A guest is emulated.
TIMEOUT_SECONDS = 600 if IS_GUEST else 120

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str) -> T:
    """For a state that nothing announces."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return value


class Stream:
    """Drains a pipe in the background, so that the writer never blocks."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._lines: list[bytes] = []
        self._consumed = 0
        self._ended = False
        self._changed = threading.Condition()
        threading.Thread(target=self._drain, args=(pipe,), daemon=True).start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                with self._changed:
                    self._lines.append(line)
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def next_line(self, containing: str = "") -> str | None:
        """The next line that holds the text; None if the stream ends, or time runs out, before one does."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._consumed < len(self._lines) or self._ended,
                                       deadline - time.monotonic())
                if self._consumed == len(self._lines):
                    return None
                line = self._lines[self._consumed].decode(errors="replace").rstrip("\n")
                self._consumed += 1
                if containing in line:
                    return line

    def so_far(self) -> str:
        return b"".join(self._lines).decode(errors="replace")

    def whole(self) -> bytes:
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, TIMEOUT_SECONDS), "the pipe was never closed"
        return b"".join(self._lines)


class Child:
    """Runs in a process group of its own, which is killed on close."""

    def __init__(self, command: Iterable[object], **popen_options: Any) -> None:
        self.command = [str(word) for word in command]
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, start_new_session=True, **popen_options)
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self.pid = self.process.pid
        self.stdin = self.process.stdin
        self.stdout = Stream(self.process.stdout)
        self.stderr = Stream(self.process.stderr)

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, line: str) -> None:
        self.stdin.write(line.encode() + b"\n")
        self.stdin.flush()

    def expect(self, stream: Stream, text: str) -> str:
        line = stream.next_line(text)
        assert line is not None, (f"{' '.join(self.command)} never printed {text!r} (status {self.process.poll()})\n"
                                  f"{self.stdout.so_far()}{self.stderr.so_far()}")
        return line

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def is_alive(self) -> bool:
        return self.process.poll() is None

    def wait_for_exit(self) -> int:
        return self.process.wait(TIMEOUT_SECONDS)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError):
            self.stdin.close()
        self.process.wait()
