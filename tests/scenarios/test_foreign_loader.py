"""A command that cannot load the hooks runs without them."""

import os

import pytest
from installing import require, succeed

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
int main(void) { puts(getenv("LD_PRELOAD") ? "preloaded" : "alone"); return 3; }
"""


def compile_with(ergon, *compiler):
    (ergon.directory / "main.c").write_text(PROGRAM)
    succeed(ergon, *compiler, "main.c", "-o", "program")


@pytest.mark.parametrize("command", ["./program", "program"])
def test_a_musl_program_runs_with_one_warning(ergon, command):
    require("musl-gcc", "musl-tools")
    compile_with(ergon, "musl-gcc")
    result = ergon("run", "-q", "-e", "page-faults", "--", command, env={"PATH": f"{os.environ['PATH']}:"})
    assert (result.returncode, result.stdout) == (3, "alone\n")
    (warning,) = result.stderr.splitlines()
    assert f"without hooks: {command} is linked with musl" in warning


def test_a_static_program_keeps_the_hooks_for_its_children(ergon):
    compile_with(ergon, "cc", "-static")
    result = ergon("run", "-q", "-e", "page-faults", "--", "./program")
    assert (result.returncode, result.stdout, result.stderr) == (3, "preloaded\n", "")


def test_a_32_bit_program_gets_no_hooks(ergon):
    (ergon.directory / "program").write_bytes(b"\x7fELF\x01\x01\x01".ljust(64, b"\0"))
    (ergon.directory / "program").chmod(0o755)
    assert "without hooks: ./program is a 32-bit program" in ergon("run", "-q", "--", "./program").stderr
