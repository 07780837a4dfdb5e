"""Go's pprof, as a reader that is not ours."""

import subprocess

from .requirements import need_program


def go_pprof(*arguments: object) -> tuple[str, str]:
    """What it prints, and its complaints."""
    done = subprocess.run([need_program("go"), "tool", "pprof", *map(str, arguments)],
                          capture_output=True, text=True, check=True)
    return done.stdout, done.stderr
