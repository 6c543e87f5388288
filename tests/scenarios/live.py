"""Runs that are still being written, and commands on a terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

from support import clean_environment


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextmanager
def running(ergon, script, *options):
    """The command's `input` steps wait for a byte each."""
    command = [
        ergon.binary,
        "run",
        "-q",
        "-o",
        "run",
        *options,
        "--",
        *ergon.steps(script),
    ]
    with subprocess.Popen(
        command, cwd=ergon.directory, env=clean_environment(), stdin=subprocess.PIPE, bufsize=0
    ) as process:
        try:
            wait_for(lambda: list(ergon.directory.glob("run/*/*/*.buf")))
            yield process
        finally:
            process.stdin.close()
    assert process.returncode == 0


class Terminal:
    """A command with a terminal of its own."""

    def __init__(self, command, directory, rows=24, columns=100, **variables):
        self.master, self.slave = pty.openpty()
        self.resize(rows, columns)
        self.output = ""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=directory,
            env=clean_environment(TERM="xterm", **variables),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16).decode(errors="replace")
        return self.output

    def type(self, keys):
        os.write(self.master, keys.encode())

    def finish(self):
        """Returns its exit status."""
        wait_for(lambda: self.read() is None or self.process.poll() is not None)
        self.read()
        return self.process.returncode
