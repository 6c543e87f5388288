"""What timing OpenCL kernels costs."""

import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import Bench, Result
from workers import Command, Unavailable, Worker, interleave

CLPEAK = ["clpeak", "--kernel-latency"]
CLPEAK_DISPATCHES = 20_002
CLPEAK_ROUNDS = 41
SHAPE_ROUNDS = 11
SHAPE_KERNELS = 30_000
POCL_VENDOR = Path("/etc/OpenCL/vendors/pocl.icd")


def pocl_variables(bench: Bench) -> dict[str, str]:
    if not POCL_VENDOR.exists():
        raise Unavailable("PoCL is missing")
    return {"OCL_ICD_VENDORS": str(POCL_VENDOR), "POCL_CACHE_DIR": str(bench.scratch / "cache")}


def on_pocl(bench: Bench, command: Command) -> str:
    return subprocess.check_output(
        command, cwd=bench.scratch, env=os.environ | pocl_variables(bench), text=True
    )


def recorded(bench: Bench, command: Command, *options: str) -> Command:
    shutil.rmtree(bench.scratch / "run", ignore_errors=True)
    return bench.launched("run", options, *command)


def require_calls(bench: Bench, calls: int) -> None:
    if not any(row["calls"] == calls for row in bench.report()["rows"]):
        raise RuntimeError("the run does not hold every dispatch")


def clpeak_us(bench: Bench, *options: str) -> tuple[float, float]:
    """Wall time a dispatch, and the latency that clpeak prints."""
    command = recorded(bench, CLPEAK, *options)
    start = time.perf_counter()
    printed = on_pocl(bench, command)
    wall_us = (time.perf_counter() - start) * 1e6 / CLPEAK_DISPATCHES
    return wall_us, float(re.findall(r"latency : ([\d.]+) us", printed)[0])


def dispatch(bench: Bench) -> Iterator[Result]:
    """Both sides are under `ergon run`, so that its start is in neither. clpeak's own figure ends where the
    kernel starts, and so misses most of the layer's work: the wall time has it all."""
    if not shutil.which(CLPEAK[0]):
        raise Unavailable("clpeak is missing")
    clpeak_us(bench)
    added_us, added_latency_us, plain_us = [], [], []
    for _ in range(CLPEAK_ROUNDS):
        plain, timed = clpeak_us(bench, "--hooks", "nvtx"), clpeak_us(bench, "--hooks", "opencl")
        plain_us.append(plain[0])
        added_us.append(timed[0] - plain[0])
        added_latency_us.append(timed[1] - plain[1])
    require_calls(bench, CLPEAK_DISPATCHES)
    added = statistics.median(added_us)
    value = f"{added:+.2f} us ({statistics.median(plain_us):.1f} without)"
    yield Result("OpenCL, timing a dispatch of clpeak", value, "at most 1.5 us", added <= 1.5)
    yield Result("  in the latency that clpeak prints", f"{statistics.median(added_latency_us):+.2f} us")


def dispatch_shapes(bench: Bench) -> Iterator[Result]:
    """Each round is a new process, since a long queue costs most while its memory is fresh."""
    program = bench.program("dispatches")
    if not program.exists():
        raise Unavailable("OpenCL's headers are missing")
    for batch in 100, SHAPE_KERNELS:
        commands: dict[str, Command] = {
            "alone": [program],
            "runtime": [program, "timed"],
            "no layer": bench.launched("run", ["--hooks", "nvtx"], program),
            "ergon": bench.launched("run", [], program),
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(SHAPE_ROUNDS):
            for name, command in commands.items():
                shutil.rmtree(bench.scratch / "run", ignore_errors=True)
                worker = Worker(command, f"{SHAPE_KERNELS} {batch}", pocl_variables(bench))
                times[name] += interleave({name: worker}, 1, bench.scratch, warm_up=0)[name]
        require_calls(bench, SHAPE_KERNELS + 1)
        alone_us, runtime_us, no_layer_us, ergon_us = (
            statistics.median(values) / 1000 for values in times.values()
        )
        added_us = ergon_us - no_layer_us
        value = f"{added_us:+.2f} us ({no_layer_us:.1f} without)"
        yield Result(f"OpenCL, a wait every {batch:,} kernels", value, "at most 1.5 us", added_us <= 1.5)
        yield Result("  PoCL's profiling and callbacks alone", f"{runtime_us - alone_us:+.2f} us")
        yield Result("  all of ergon run", f"{ergon_us - alone_us:+.2f} us ({alone_us:.1f} alone)")


def dispatch_memory(bench: Bench) -> Iterator[Result]:
    program = bench.program("opencl")
    if not program.exists():
        raise Unavailable("OpenCL's headers are missing")
    command: Command = [program, "repeat:100000", "memory", "repeat:1000000", "memory"]
    before_kib, after_kib = map(int, on_pocl(bench, recorded(bench, command)).split())
    require_calls(bench, 1_100_000)
    grown_kib = after_kib - before_kib
    yield Result("OpenCL, a million more dispatches", f"{grown_kib:+,} KiB", "under 1 MiB", grown_kib < 1024)
