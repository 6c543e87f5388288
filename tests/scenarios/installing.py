"""What the tests of each way to install ergon share."""

import os
import shutil

import pytest
from support import SANITIZED

unsanitized = pytest.mark.skipif(SANITIZED, reason="a sanitized library needs the sanitizer in its users")

PROGRAM = """
#include <ergon/ergon.h>
int main(void) { ergon_id unit = ergon_name("installed"); ergon_begin(unit); ergon_end(unit); return 0; }
"""


def require(program, package):
    if not shutil.which(program):
        pytest.skip(f"needs {program}, from {package}, which 'make deps' installs")


def succeed(ergon, *command, **options):
    """Returns the standard output of a command that must succeed."""
    result = ergon.execute(*command, timeout=500, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(ergon, source, *options):
    """Configures and builds in `out`."""
    succeed(ergon, "cmake", "-S", source, "-B", "out", "-DCMAKE_RULE_MESSAGES=OFF", *options)
    jobs = str(len(os.sched_getaffinity(0)))
    succeed(ergon, "cmake", "--build", "out", "-j", jobs, env={"MAKEFLAGS": ""})


def assert_profiles(ergon, program, **options):
    result = ergon("run", "-q", "-o", "run", "--", program, **options)
    assert (result.returncode, result.stderr) == (0, "")
    assert ergon.report().calls == {"installed": 1}
    shutil.rmtree(ergon.directory / "run")


def needed(ergon, file):
    """The shared libraries that a file names, other than the loader."""
    lines = succeed(ergon, "readelf", "-d", file).splitlines()
    names = [line.split("[")[1].rstrip("]") for line in lines if "(NEEDED)" in line]
    return [name for name in names if not name.startswith("ld-")]
