"""What the node process adds to a run, and what a rank's arrival and departure cost as a job grows."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator

from measure import Bench, Result

STARTS = 100


def run_true_ms(bench: Bench, output: str, *options: str, variables: dict[str, str] | None = None) -> float:
    command = bench.launched(output, options, "true")
    start = time.perf_counter_ns()
    subprocess.run(command, cwd=bench.scratch, env=os.environ | (variables or {}), check=True)
    return (time.perf_counter_ns() - start) / 1e6


def node_process(bench: Bench) -> Iterator[Result]:
    for name, option in (("archiver", "--max-size=1G"), ("sampler too", "--sample")):
        added_ms = statistics.median(
            run_true_ms(bench, f"{name}-{start}", option)
            - run_true_ms(bench, f"no-{name}-{start}", "--no-archive")
            for start in range(STARTS)
        )
        yield Result(f"start and exit, with the {name}", f"{added_ms:+.2f} ms")


def rendezvous(bench: Bench) -> Iterator[Result]:
    for size in (16, 1024):
        job = {"OMPI_COMM_WORLD_SIZE": str(size), "PMIX_NAMESPACE": "bench"}
        ranks = (job | {"OMPI_COMM_WORLD_RANK": str(rank)} for rank in range(size))
        rank_ms = statistics.median(run_true_ms(bench, f"job-{size}", variables=rank) for rank in ranks)
        yield Result(f"a rank of {size:,}, in turn on one node", f"{rank_ms:.2f} ms")
