"""Records OpenCL programs on two PoCL devices, and reads any run's dispatches one by one."""

import json
import subprocess
from collections import defaultdict
from types import SimpleNamespace

import pytest
from runtimes import NO_LEAK_CHECK, find
from support import BUILD

KINDS = ("kernel", "filtered", "transfer")

# Compiled kernels are kept between tests.
POCL = NO_LEAK_CHECK | {
    "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
    "POCL_DEVICES": "pthread pthread",
    "POCL_MAX_PTHREAD_COUNT": 2,
    "POCL_CACHE_DIR": BUILD / "tests" / "pocl-cache",
}


def kernels(ergon, script):
    """The command that runs a script of tests/programs/opencl/kernels.c."""
    find("PoCL", POCL["OCL_ICD_VENDORS"])
    program = ergon.build / "tests" / "programs" / "opencl_kernels"
    if not program.exists():
        pytest.skip("needs OpenCL's headers, which 'make deps' installs")
    return [program, *script.split()]


def record(ergon, script, *options, status=0, **variables):
    """Leaves raw segments in `run`. `script` may also be a command, as a list."""
    command = kernels(ergon, script) if isinstance(script, str) else script
    result = ergon("run", "-q", "-o", "run", "--no-archive", *options, "--", *command, env=POCL | variables)
    assert result.returncode == status, result.stderr
    return result


def resolve(tables, fields):
    def path_of(path):
        parent, unit = tables["path"][path]
        return (path_of(parent) + ";" if parent else "") + tables["name"][unit]

    named = {
        "path": path_of(fields["path"]),
        "phase": tables["name"].get(fields["phase"]),
        "device": tables["device"][fields["device"]],
        "kind": KINDS[fields["kind"]],
        "counts": {tables["event"][index]: count for index, count in fields["counts"]},
    }
    return SimpleNamespace(**(fields | named))


def dispatches(ergon, directory="run"):
    """Transfers in the order of their ends, then kernels by number."""
    found = []
    printer = BUILD / "tests" / "programs" / "dispatches"
    for line in subprocess.check_output([printer, ergon.directory / directory]).splitlines():
        kind, key, value = json.loads(line)
        if kind == "process":
            tables = defaultdict(dict)
        elif kind == "dispatch":
            found.append(resolve(tables, value))
        else:
            tables[kind][key] = value
    return sorted(found, key=lambda dispatch: dispatch.number)
