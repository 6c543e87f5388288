"""What counting over a whole command or a whole process costs: context switches, phases and pauses."""

import statistics
import subprocess
from collections.abc import Iterator

from measure import Bench, Result
from profilers import needed
from workers import Command

ROUNDS = 11
IDLE_THREADS = 500
CHANGES = 200


def answer(bench: Bench, command: Command) -> float:
    return float(subprocess.run(command, cwd=bench.scratch, capture_output=True, check=True).stdout)


def switches(bench: Bench) -> Iterator[Result]:
    """The program's own CPU time, over that when it runs alone."""
    program = bench.program("switches")
    perf: Command = [needed("perf"), "record", "-q", "-N", "-B", "-o", "perf.data"]
    rounds = []
    for round_ in range(ROUNDS):
        commands: list[Command] = [
            bench.launched(f"plain-{round_}", ["--no-stacks"], program),
            bench.launched(f"stacks-{round_}", [], program),
            [*perf, "--", program],
            [*perf, "-F", "99", "--", program],
            [program, "closed"],
        ]
        rounds.append([answer(bench, command) / answer(bench, [program]) for command in commands])
    plain, stacks, theirs, slowly, closed = (statistics.median(each) for each in zip(*rounds, strict=True))
    yield Result("switches, --no-stacks", f"{plain:.2f} x the CPU time", "at most 1.05 x", plain <= 1.05)
    yield Result("switches, with stacks", f"{stacks:.2f} x", "as perf record", stacks <= theirs)
    yield Result("switches, perf record", f"{theirs:.2f} x, and {slowly:.2f} x with -F 99")
    yield Result("switches, once a counter is closed", f"{closed:.2f} x, without ergon")


def change_us(bench: Bench, threads: int, state: str, change: str, count: int = CHANGES) -> tuple[float, str]:
    """The median cost, and the last run."""
    runs = [f"{threads}-{state}-{change}-{round_}" for round_ in range(5)]
    command: Command = [bench.program("phases"), str(threads), state, change, str(count)]
    return statistics.median(answer(bench, bench.launched(run, [], *command)) for run in runs), runs[-1]


def phases(bench: Bench) -> Iterator[Result]:
    yield Result("a change of phase, alone", f"{change_us(bench, 0, 'idle', 'phase')[0]:.0f} us")
    cost_us, run = change_us(bench, IDLE_THREADS, "idle", "phase")
    yield Result(f"beside {IDLE_THREADS} idle threads", f"{cost_us:.0f} us", "under 50 us", cost_us < 50)
    rows = bench.report(run, "--by", "phase")["rows"]
    of_empty = {
        row["metric"]: row["total"] for row in rows if (row["phase"], row["unit"]) == ("empty", "[all]")
    }
    time_us, cpu_us = (of_empty[metric] / 1000 / (CHANGES / 2) for metric in ("time", "task-clock"))
    charged = f"{time_us:.2f} us, and {cpu_us:.2f} us of CPU time"
    yield Result("charged to an empty phase", charged, "next to nothing", max(time_us, cpu_us) < cost_us / 10)
    yield Result(
        "with each thread in a span", f"{change_us(bench, IDLE_THREADS, 'in-span', 'phase')[0]:.0f} us"
    )
    for threads in (0, IDLE_THREADS):
        cost_us = change_us(bench, threads, "idle", "pause", 1000)[0]
        yield Result(f"a pause or resume, {threads} idle threads", f"{cost_us:.0f} us")
