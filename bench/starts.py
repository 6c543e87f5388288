"""What it costs to start and end many processes and threads. Each figure is of the whole `ergon run`."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import NamedTuple

from measure import Bench, Result
from workers import Command

ROUNDS = 5
FORKS = 2000
THREADS = 8000
SETTINGS: dict[str, list[str]] = {"": [], ", --no-stacks": ["--no-stacks"]}


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    output: str


def cost(bench: Bench, command: Command) -> Cost:
    """The node process is a child of `ergon run`, so its CPU time counts."""
    place = bench.scratch / "starts"
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir()
    before, start_s = os.times(), time.perf_counter()
    output = subprocess.check_output(command, cwd=place, text=True)
    wall_s, after = time.perf_counter() - start_s, os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(cpu_s, wall_s, output)


def compare(bench: Bench, measure: str, ours: Command, alone: Command, most: float | None = None) -> Result:
    pairs = [(cost(bench, alone), cost(bench, ours)) for _ in range(ROUNDS)]
    cpu = statistics.median(with_us.cpu_s / without.cpu_s for without, with_us in pairs)
    wall = statistics.median(with_us.wall_s / without.wall_s for without, with_us in pairs)
    alone_s = statistics.median(without.wall_s for without, _ in pairs)
    value = f"{cpu:.2f} x CPU, {wall:.2f} x wall ({alone_s * 1e3:,.0f} ms alone)"
    return (
        Result(measure, value, f"at most {most:g} x", max(cpu, wall) <= most)
        if most
        else Result(measure, value)
    )


def check_spans(bench: Bench, spans: int) -> None:
    if bench.recorded_spans("starts/run") != spans:
        raise RuntimeError("the run does not hold every span")


def under_ergon(bench: Bench, measure: str, command: Command, most: float, spans: int) -> Iterator[Result]:
    for suffix, options in SETTINGS.items():
        yield compare(bench, measure + suffix, bench.launched("run", options, *command), command, most)
        check_spans(bench, spans)


def starts(bench: Bench, *arguments: str | int) -> Command:
    return [bench.program("starts"), *map(str, arguments)]


def short_processes(bench: Bench) -> Iterator[Result]:
    loop: Command = ["sh", "-c", f"for i in $(seq {FORKS}); do /bin/true; done"]
    yield from under_ergon(bench, "2,000 short processes", loop, 1.15, 0)


def forks(bench: Bench) -> Iterator[Result]:
    alone = starts(bench, "forks", FORKS)
    yield from under_ergon(bench, "forks with a span each", alone, 1.5, FORKS)
    yield compare(bench, "their floor, in a shared file", starts(bench, "floor-memory", FORKS), alone)
    yield compare(bench, "their floor, with files of their own", starts(bench, "floor-files", FORKS), alone)


def short_threads(bench: Bench) -> Iterator[Result]:
    yield from under_ergon(bench, "threads with a span each", starts(bench, "threads", THREADS), 1.2, THREADS)


def fork_after_names(bench: Bench) -> Iterator[Result]:
    command = starts(bench, "forks", FORKS, 100_000)
    alone, ours = cost(bench, command), cost(bench, bench.launched("run", [], *command))
    check_spans(bench, FORKS)
    # The node's work and the start-up are shared out too.
    each_ms = max(ours.cpu_s, ours.wall_s) / FORKS * 1e3
    value = f"{each_ms:.2f} ms ({alone.wall_s / FORKS * 1e3:.2f} alone)"
    yield Result("a fork after 100,000 names", value, "under 2 ms", each_ms < 2)


def threads_at_once(bench: Bench) -> Iterator[Result]:
    each_us = []
    for count in (1400, 14_000):
        taken = cost(bench, bench.launched("run", [], *starts(bench, "at-once", count)))
        check_spans(bench, count)
        each_us.append(taken.cpu_s / count * 1e6)
    value = f"{each_us[1]:.0f} us of CPU each, {each_us[0]:.0f} at a tenth"
    yield Result("14,000 threads at once", value, "linear", each_us[1] < 1.5 * each_us[0])
