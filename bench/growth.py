"""How the cost of archiving and reporting grows with threads, processes, phases and the depth of paths."""

import resource
import subprocess
from collections.abc import Iterator

from measure import Bench, Result, cost
from workers import Command

IN_TURN = {"threads": 10_000, "processes": 3_000}
UNITS = 200

# Ten times the size takes 10 times as long if the cost is linear, and 100 if it is quadratic. A larger table
# misses the caches more often.
MOST_GROWTH = 20


def record(bench: Bench, shape: str, count: int) -> Command:
    """With its summary, as a user runs it."""
    return [bench.binary, "run", "-o", f"{shape}-{count}", "--", bench.program("many"), shape, str(count)]


def cpu_seconds(bench: Bench, command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        command, cwd=bench.scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def in_turn(bench: Bench) -> Iterator[Result]:
    for shape, count in IN_TURN.items():
        run = f"{shape}-{count}"
        _, recording = cost(record(bench, shape, count), bench.scratch)
        _, reporting = cost([bench.binary, "report", run], bench.scratch)
        if bench.report(run, "--top", "1")["run"]["spans"] != UNITS * count:
            raise RuntimeError("the run does not hold every span")
        value = f"{recording:.0f} MiB to record and archive, {reporting:.0f} to report"
        if shape == "threads":
            yield Result(
                f"{count:,} threads in turn", value, "under 100 MiB", max(recording, reporting) < 100
            )
        else:
            yield Result(f"{count:,} {shape} in turn", value)


def compare_sizes(measure: str, small: float, large: float) -> Result:
    value = f"{large / small:.1f} x ({large:.3f} s of CPU against {small:.3f})"
    return Result(measure, value, f"at most {MOST_GROWTH} x", large / small <= MOST_GROWTH)


def tenfold(bench: Bench, shape: str, size: int, *options: str) -> Iterator[Result]:
    counts = (size // 10, size)
    measure = f"{shape} {size:,} over {size // 10:,}"
    yield compare_sizes(f"{measure}: run", *(cpu_seconds(bench, record(bench, shape, n)) for n in counts))
    for asked in ((), options):
        times = (cpu_seconds(bench, [bench.binary, "report", f"{shape}-{n}", *asked]) for n in counts)
        yield compare_sizes(f"{measure}: {' '.join(asked[:2]) or 'report'}", *times)


def tenfold_threads(bench: Bench) -> Iterator[Result]:
    return tenfold(bench, "at-once", 14_000, "--by", "thread")


def tenfold_phases(bench: Bench) -> Iterator[Result]:
    return tenfold(bench, "phases", 400_000, "--by", "phase")


def tenfold_depth(bench: Bench) -> Iterator[Result]:
    return tenfold(bench, "depth", 16_000, "--by", "path", "--top", "1")
