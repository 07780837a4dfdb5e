"""A real terminal to type into and to read."""

import subprocess
import tempfile
from typing import Callable

from .child import wait_until
from .requirements import need_program
from .target import clean_environment


class Tmux:
    """A server of its own, with one window."""

    def __init__(self, *command: str) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.run("new-session", "-d", "-x", 120, "-y", 30, *command)

    def __enter__(self) -> "Tmux":
        return self

    def __exit__(self, *_: object) -> None:
        self.run("kill-server")
        self._folder.cleanup()

    def run(self, *arguments: object) -> str:
        command = [need_program("tmux"), "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket"]
        command += map(str, arguments)
        return subprocess.check_output(command, encoding="utf-8", env=clean_environment({"HISTFILE": ""}))

    def type(self, *keys: str) -> None:
        self.run("send-keys", "--", *keys)

    def screen(self) -> str:
        return self.run("capture-pane", "-p")

    def wait_for(self, text: str) -> str:
        return self.wait_until(lambda screen: text in screen)

    def wait_until(self, condition: Callable[[str], bool]) -> str:
        try:
            wait_until(lambda: condition(self.screen()), "the screen")
        except AssertionError:
            raise AssertionError(f"the screen stayed as:\n{self.screen()}") from None
        return self.screen()
