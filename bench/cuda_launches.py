"""What timing and counting add to a CUDA kernel's launch."""

import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import ROUNDS, Bench, Result
from workers import Unavailable, Worker, interleave

TIMED_LAUNCHES = 20_000
COUNTED_LAUNCHES = 100
METRIC = "smsp__threads_launched.sum"


def cuda(bench: Bench) -> Iterator[Result]:
    nvcc = shutil.which("nvcc")
    if not nvcc or not shutil.which("nvidia-smi"):
        raise Unavailable("it needs nvcc and an NVIDIA GPU")
    program = bench.scratch / "launches"
    subprocess.run([nvcc, "-arch=native", "-o", program, Path(__file__).with_name("launches.cu")], check=True)
    workers = {
        "ergon": Worker(bench.profiled(["time"], program), f"{TIMED_LAUNCHES}"),
        "plain": Worker([program], f"{TIMED_LAUNCHES}"),
    }
    times = interleave(workers, ROUNDS, bench.scratch)
    if not any(row["calls"] == (ROUNDS + 1) * TIMED_LAUNCHES for row in bench.report()["rows"]):
        raise Unavailable("the run does not hold every kernel")
    plain_us, ergon_us = (statistics.mean(times[name]) / 1e3 for name in ("plain", "ergon"))
    value = f"{ergon_us - plain_us:+.2f} us (a launch takes {plain_us:.2f} without)"
    yield Result("CUDA, timing a kernel", value)

    counting = Worker(bench.profiled([METRIC], program, output="counted"), f"{COUNTED_LAUNCHES}")
    counted_ms = statistics.mean(interleave({"ergon": counting}, 5, bench.scratch)["ergon"]) / 1e6
    if not any(row["metric"] == METRIC and row["total"] for row in bench.report("counted")["rows"]):
        raise Unavailable("the GPU's counters cannot be read")
    yield Result("CUDA, counting a kernel", f"{counted_ms:.2f} ms")
