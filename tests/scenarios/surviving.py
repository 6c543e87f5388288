"""What the tests of a profile's survival share."""

import contextlib
import os
import re
import signal
from pathlib import Path

from sensors import Sysfs
from support import BUILD

PROGRAMS = BUILD / "tests/programs"

ROTATED = ["-g", "page-faults", "-g", "minor-faults", "--interval", "5000"]
SAMPLED = ["--sample", "--sample-period", "10"]


def preloading(shim):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": PROGRAMS / f"lib{shim}.so", "ASAN_OPTIONS": sanitizer}


def one_sensor(directory):
    """Returns the variables that show ergon a machine with one energy counter, and that counter."""
    sysfs = Sysfs(directory / "sys")
    return sysfs.env, sysfs.zone(0, "package-0")


def id_of(run):
    return re.search(r"id 0x(\w+)", (run / "ergon-run").read_text())[1]


def buffers_in_memory(run_id):
    return list(Path("/dev/shm").glob(f"ergon-{run_id}-*"))


def kill_collectors(directory):
    """Kills ergon's own processes that work there, so that none collects a dead program's buffers."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == directory and (process / "exe").readlink().name == "ergon":
                os.kill(int(process.name), signal.SIGKILL)
