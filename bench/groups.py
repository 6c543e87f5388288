"""What rotating groups of events costs."""

import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import SLOW_SPANS, Bench, Result
from workers import Unavailable, Worker, interleave


def compare_rotation(
    bench: Bench, kind: str, groups: list[str], environment: dict[str, str]
) -> Iterator[Result]:
    """All the groups in rotation, against the first one alone."""
    turns = subprocess.check_output([bench.program("rotation")], text=True).strip()

    def worker(output: str, chosen: list[str]) -> Worker:
        options = [word for group in chosen for word in ("-g", group)]
        command = bench.launched(output, ["--strict", *options], bench.program("rotation"), turns)
        return Worker(command, f"{SLOW_SPANS} 0", environment)

    ratios, rare = [], []
    for start in range(8):
        workers = {"all": worker(f"all{start}", groups), "first": worker(f"first{start}", groups[:1])}
        times = interleave(workers, 60, bench.scratch, warm_up=0)
        ratios.append(sum(times["first"]) / sum(times["all"]))
        rare += [row["measured"] for row in bench.report(f"all{start}")["rows"] if row["unit"] == "rare"]
    share = 100 * (1 - statistics.mean(ratios))
    margin = 100 * 2.36 * statistics.stdev(ratios) / len(ratios) ** 0.5  # Student's t for 95% and 8 starts
    yield Result(
        f"rotating {kind}, 1 us units", f"{share:.2f}% +- {margin:.2f} of the run", "under 2%", share < 2
    )
    yield Result("  calls of a rare unit in each group", f"at least {min(rare)} of 60", "some", min(rare) > 0)


def rotation(bench: Bench) -> Iterator[Result]:
    yield from compare_rotation(
        bench, "software events", ["page-faults", "task-clock", "context-switches"], {}
    )


def switching(bench: Bench) -> Iterator[Result]:
    """Groups that the kernel really switches. With no PMU, the msr PMU is passed off as the core's."""
    devices = Path("/sys/bus/event_source/devices")
    if (devices / "cpu").exists() or any(devices.glob("*/cpus")):
        yield from compare_rotation(bench, "hardware events", ["cycles", "instructions", "branch-misses"], {})
        return
    if not (devices / "msr").exists():
        raise Unavailable("there is neither a core PMU nor an msr PMU")
    core = bench.scratch / "sys/bus/event_source/devices/cpu"
    core.mkdir(parents=True)
    (core / "type").write_text((devices / "msr/type").read_text())
    groups = [f"cpu/config=0,name=tsc{number}/" for number in range(3)]
    yield from compare_rotation(
        bench, "msr counters", groups, {"ERGON_SYSFS_ROOT": str(bench.scratch / "sys")}
    )
