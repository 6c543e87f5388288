"""Builds and records the programs that use real runtimes."""

import os
import subprocess
from pathlib import Path

import pytest
from support import SOURCE

PROGRAMS = SOURCE / "tests" / "programs" / "runtimes"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ergon"

# A sanitized ergon brings the leak checker along, and these runtimes do not free everything at exit.
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}


def find(package, *candidates):
    """The first of the paths that exists, or a skip."""
    for path in map(Path, candidates):
        if path.exists():
            return path
    pytest.skip(f"needs {package}, which 'make deps' installs")


def build(directory, source, *flags):
    output = directory / Path(source).stem
    compiler = "c++" if str(source).endswith(".cpp") else "cc"
    subprocess.run([compiler, "-pthread", "-o", output, PROGRAMS / source, *flags], check=True)
    return output


def other_tool(directory):
    return build(directory, "other_tool.c", "-shared", "-fPIC")


def record(ergon, *command, options=(), **variables):
    arguments = ("run", "-q", "-o", "run", "-e", "page-faults", *options, "--", *command)
    result = ergon(*arguments, env=NO_LEAK_CHECK | variables)
    assert result.returncode == 0, result.stderr
    return result


def paths(ergon):
    return ergon.report("--by", "path").calls


# What goes wrong when a hook begins and ends spans that do not match.
MISMATCHES = ("range*", "stray-end", "end-skipped", "spans-never-ended", "bad-token", "bad-assist")


def warnings(ergon, *codes, **fields):
    return ergon.report().warned(*codes, **fields)
