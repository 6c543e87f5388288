"""What sampling call stacks costs programs that switch, fork or start threads all the time."""

import os
import random
import shutil
import statistics
from collections.abc import Iterator, Mapping

from measure import Bench, Result
from profilers import WATCHED, Usage, run_all
from workers import Command

ROUNDS = 5
SHELL_LOOP: Command = ["sh", "-c", "for i in $(seq 2000); do /bin/true; done"]
FAKE_CPUS = 64


def under(bench: Bench, *options: str) -> Command:
    return bench.launched("run", ["-e", "time", *options])


def refused(bench: Bench) -> Command:
    return [bench.build / "bench/refuse_perf", *under(bench)]


def usage_of(bench: Bench, tool: Command, program: Command) -> Usage:
    shutil.rmtree(bench.scratch / "run", ignore_errors=True)
    return run_all(bench.scratch, [([*tool, *WATCHED, *program], {})])


def compare(bench: Bench, cases: Mapping[str, tuple[Command, Command]], rounds: int = ROUNDS) -> list[Usage]:
    """The median CPU times of each tool and its program, from rounds in which they take turns."""
    seen: dict[str, list[Usage]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name in random.sample(list(cases), len(cases)):
            seen[name].append(usage_of(bench, *cases[name]))
    return [
        Usage(statistics.median(u.own_s for u in each), statistics.median(u.program_s for u in each))
        for each in seen.values()
    ]


def total_s(usage: Usage) -> float:
    return usage.own_s + usage.program_s


def slowdown(measure: str, ours: Usage, plain: Usage, most: float = 0) -> Result:
    ratio = total_s(ours) / total_s(plain)
    value = f"{ratio:.2f} x (the program alone: {ours.program_s / plain.program_s:.2f} x)"
    return Result(measure, value, f"at most {most:.2f} x", ratio <= most) if most else Result(measure, value)


def stacks_starts(bench: Bench) -> Iterator[Result]:
    """All CPU time, ergon's included, over that with --no-stacks."""
    programs: list[tuple[str, Command, float]] = [
        ("2,000 short processes", SHELL_LOOP, 1.15),
        ("2,000 forks", [bench.program("inherited"), "forks", "2000"], 1.5),
        ("8,000 threads", [bench.program("inherited"), "threads", "8000"], 1.2),
    ]
    for name, program, most in programs:
        tools = [under(bench, "--no-stacks"), under(bench), refused(bench)]
        plain, ours, polled = compare(bench, {str(tool): (tool, program) for tool in tools})
        yield slowdown(f"{name}, stacks", ours, plain, most)
        yield slowdown(f"{name}, perf refused", polled, plain, most)


def inherited_events(bench: Bench) -> Iterator[Result]:
    """What no sampler that keeps such events open can go below."""
    for workload, count in (("threads", "8000"), ("forks", "2000"), ("switches", "50000")):
        program: Command = [bench.program("inherited"), workload, count]
        plain, one, four = compare(bench, {events: ([], [*program, events]) for events in "014"})
        ratios = [each.program_s / plain.program_s for each in (one, four)]
        value = f"{ratios[0]:.2f} x with one, {ratios[1]:.2f} x with four"
        yield Result(f"{workload}, idle events for each CPU", value)


def stacks_many_cpus(bench: Bench) -> Iterator[Result]:
    """A stand-in makes the program copy as many events as on a large machine. --stacks=HZ keeps them open."""
    if not {0, 1} <= os.sched_getaffinity(0):
        yield Result(f"as on {FAKE_CPUS} CPUs", "skipped: it needs the first two CPUs")
        return
    fake: Command = ["env", f"FAKE_CPUS={FAKE_CPUS}", f"LD_PRELOAD={bench.build / 'bench/libmany_cpus.so'}"]
    program: Command = ["env", "-u", "LD_PRELOAD", "taskset", "-c", "0", *SHELL_LOOP]
    options: list[list[str]] = [["--no-stacks"], [], ["--stacks=100"]]
    plain, ours, kept = compare(bench, {str(o): ([*fake, *under(bench, *o)], program) for o in options}, 3)
    yield slowdown(f"short processes as on {FAKE_CPUS} CPUs", ours, plain, 1.15)
    yield slowdown("the same with --stacks=100", kept, plain)


def stacks_threads(bench: Bench) -> Iterator[Result]:
    for name, tool in (("stacks", under(bench)), ("perf refused", refused(bench))):
        costs_us = []
        for count in (2000, 20000):
            usage = usage_of(bench, tool, [bench.program("inherited"), "crowd", str(count)])
            costs_us.append(total_s(usage) * 1e6 / count)
        value = f"{costs_us[0]:.0f} us each of 2,000, {costs_us[1]:.0f} of 20,000"
        yield Result(f"threads at once, {name}", value, "at most 1.5 x", costs_us[1] <= 1.5 * costs_us[0])
        mib = usage_of(bench, tool, [bench.program("inherited"), "threads", "10000"]).node_mib
        yield Result(
            f"10,000 threads in turn, {name}", f"{mib:.0f} MiB in the node", "under 100 MiB", mib < 100
        )
