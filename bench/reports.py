"""How long a report of a large job takes, and in how much memory."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from measure import EVENTS, Bench, Result, cost
from workers import Command

RANKS_PER_NODE = 8
NODES = 1024


@contextmanager
def energy_sensor(bench: Bench) -> Iterator[dict[str, str]]:
    """A made-up package that draws 100 W. Gives the variables that have ergon sample it."""
    zone = bench.scratch / "sys/class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    for name, value in (("name", "package-0"), ("max_energy_range_uj", 10**12), ("energy_uj", 0)):
        (zone / name).write_text(f"{value}\n")
    done = threading.Event()

    def draw() -> None:
        while not done.wait(0.01):
            (zone / "energy_uj").write_text(f"{time.monotonic_ns() // 10 % 10**12}\n")

    drawing = threading.Thread(target=draw)
    drawing.start()
    try:
        yield {"ERGON_SAMPLE": "1", "ERGON_SYSFS_ROOT": str(bench.scratch / "sys")}
    finally:
        done.set()
        drawing.join()


def record_node(bench: Bench) -> None:
    """A real node of eight ranks, with four events and an energy sensor."""
    command = bench.profiled(EVENTS, bench.program("units"), output="node")
    with energy_sensor(bench) as sensor:
        job = os.environ | sensor | {"OMPI_COMM_WORLD_SIZE": str(RANKS_PER_NODE), "PMIX_NAMESPACE": "bench"}
        ranks = [
            subprocess.Popen(command, cwd=bench.scratch, env=job | {"OMPI_COMM_WORLD_RANK": str(rank)})
            for rank in range(RANKS_PER_NODE)
        ]
        for rank in ranks:
            rank.wait()


def clone_node(bench: Bench, output: str, nodes: int) -> None:
    """Makes a job of copies of that node."""
    clone: Command = [bench.build / "bench/clone_node", "node", output, str(nodes), str(RANKS_PER_NODE)]
    subprocess.run(clone, cwd=bench.scratch, check=True)


def large_job(bench: Bench) -> Iterator[Result]:
    record_node(bench)
    for nodes in (NODES // 4, NODES):
        clone_node(bench, f"job{nodes}", nodes)
    if bench.recorded_spans(f"job{NODES}") != NODES * bench.recorded_spans("node"):
        raise RuntimeError("the report does not hold every span")
    views: list[list[str]] = [[], ["--by", "node"], ["--by", "rank"], ["--by", "rank", "--format", "csv"]]
    for options in views:
        (quarter_s, _), (seconds, mib) = (
            cost([bench.binary, "report", f"job{nodes}", *options], bench.scratch)
            for nodes in (NODES // 4, NODES)
        )
        yield Result(
            f"{NODES:,} nodes {' '.join(options)}",
            f"{seconds:.2f} s, {mib:.0f} MiB ({seconds / quarter_s:.1f} x a quarter)",
            "5 s, 256 MiB",
            seconds < 5 and mib < 256,
        )
