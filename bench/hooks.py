"""What assists and the preloaded hooks cost."""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measure import EVENTS, ROUNDS, SPANS, Bench, Result
from profilers import CACHE
from workers import Command, Unavailable, Worker, interleave, median_ratio

OPERATOR_CALLS = 20_000
PROFILED_CALLS = 5000
PROFILED_ROUNDS = 15
CONDA_TORCH = CACHE / "pytorch-cpu/bin/python"


def assist(bench: Bench) -> Iterator[Result]:
    program = bench.program("assist")
    workers = {
        "assist": Worker(bench.profiled(EVENTS, program), f"{SPANS}"),
        "span": Worker(bench.profiled(EVENTS, program, "spans", output="spans"), f"{SPANS}"),
    }
    times = interleave(workers, ROUNDS, bench.scratch)
    threads = {
        row["thread"] for row in bench.report("run", "--by", "thread")["rows"] if row["unit"] == "launch"
    }
    if len(threads) != 2:
        raise RuntimeError("the run does not hold the assists")
    assist_ns, span_ns = statistics.mean(times["assist"]), statistics.mean(times["span"])
    ratio = assist_ns / span_ns
    value = f"{ratio:.2f} x ({assist_ns:.1f} ns against {span_ns:.1f})"
    yield Result("an assist, beside a span", value, "at most 2 x", ratio <= 2)


def time_true_ms(environment: dict[str, str]) -> float:
    start = time.perf_counter_ns()
    os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)
    return (time.perf_counter_ns() - start) / 1e6


def serve_starts() -> None:
    """Runs under `ergon run`, and answers each line with what its LD_PRELOAD adds to a program's life."""
    hooked = dict(os.environ)
    plain = dict(hooked)
    del plain["LD_PRELOAD"]
    for _ in sys.stdin:
        print(time_true_ms(hooked) - time_true_ms(plain), flush=True)


def startup(bench: Bench) -> Iterator[Result]:
    worker = Worker(bench.profiled(EVENTS, sys.executable, __file__), "")
    added_ms = statistics.median(interleave({"added": worker}, 500, bench.scratch)["added"])
    yield Result("hooks, in a program with no runtime", f"{added_ms:+.2f} ms", "under 1 ms", added_ms < 1)


def operator(bench: Bench) -> Iterator[Result]:
    """A process's memory layout moves its speed by tens of nanoseconds, so there are several."""
    script: Command = [sys.executable, Path(__file__).with_name("operator_worker.py")]
    added, plain, fastest = [], [], []
    for start in range(5):
        workers = {
            "ergon": Worker(bench.profiled(EVENTS, *script, output=f"run{start}"), f"{OPERATOR_CALLS}"),
            "plain": Worker(script, f"{OPERATOR_CALLS}"),
        }
        times = interleave(workers, ROUNDS, bench.scratch)
        spans = bench.recorded_spans(f"run{start}")
        if not spans:
            raise Unavailable("the PyTorch hook recorded nothing")
        # In some versions neg_ calls a second operator.
        operators = round(spans / (ROUNDS + 1) / OPERATOR_CALLS)
        plain.append(statistics.median(times["plain"]))
        added.append((statistics.median(times["ergon"]) - plain[-1]) / operators)
        fastest.append((min(times["ergon"]) - min(times["plain"])) / operators)
    added_ns = statistics.median(added)
    value = f"{added_ns:+.0f} ns (a call takes {statistics.median(plain):.0f} without)"
    yield Result("PyTorch hook, an operator", value, "at most 250 ns", added_ns <= 250)
    yield Result("  in the fastest rounds", f"{statistics.median(fastest):+.0f} ns")


def beside_profiler(bench: Bench, name: str, python: Path) -> Iterator[Result]:
    """torch.profiler has CPU activity and its default options. ergon records all the while, and its archiver
    works meanwhile; torch.profiler leaves that work to its stop."""
    script: Command = [python, Path(__file__).with_name("operator_worker.py")]
    commands: dict[str, Command] = {
        "plain": script,
        "ergon": bench.launched(name, [], *script),
        "running": [*script, "running"],
        "stopped": [*script, "stopped"],
        "empty": [*script, "empty", bench.build / "bench/libempty_callback.so"],
    }
    quiet = {"KINETO_LOG_LEVEL": "6"}
    workers = {key: Worker(command, f"{PROFILED_CALLS}", quiet) for key, command in commands.items()}
    times = interleave(workers, PROFILED_ROUNDS, bench.scratch)
    operators = round(bench.recorded_spans(name) / (PROFILED_ROUNDS + 1) / PROFILED_CALLS)
    if not operators:
        raise Unavailable("the PyTorch hook recorded nothing")
    added = {
        key: statistics.median(a - b for a, b in zip(values, times["plain"], strict=True)) / operators
        for key, values in times.items()
    }
    ratios = {key: added[key] / max(added["ergon"], 1) for key in ("running", "stopped")}
    value = f"{ratios['stopped']:.1f} x cheaper ({added['ergon']:+.0f} ns against {added['stopped']:+,.0f})"
    yield Result(f"an operator, {name} torch.profiler", value, "at least 10 x", ratios["stopped"] >= 10)
    yield Result(
        "  without the profiler's stop", f"{ratios['running']:.1f} x cheaper ({added['running']:+,.0f})"
    )
    yield Result("  libtorch's part, with an empty callback", f"{added['empty']:+.0f} ns")


def operator_profiler(bench: Bench) -> Iterator[Result]:
    yield from beside_profiler(bench, "Debian's", Path(sys.executable))
    if not CONDA_TORCH.exists():
        raise Unavailable("conda-forge's PyTorch is missing")
    yield from beside_profiler(bench, "conda's", CONDA_TORCH)


def resnet(bench: Bench) -> Iterator[Result]:
    """A process's memory layout moves its speed by about as much as the target, so there are many."""
    script: Command = [sys.executable, Path(__file__).with_name("resnet_worker.py")]
    events = ["task-clock", "page-faults", "context-switches"]
    slowdowns: dict[str, list[float]] = {"ergon": [], "torch.profiler": [], "plain again": []}
    plain: list[float] = []
    for start in range(16):
        commands: dict[str, Command] = {
            "plain": script,
            "ergon": bench.profiled(events, *script, output=f"run{start}"),
            "torch.profiler": [*script, "profile"],
            "plain again": script,
        }
        times = interleave(
            {name: Worker(command, "") for name, command in commands.items()}, 30, bench.scratch, 3
        )
        if not bench.recorded_spans(f"run{start}"):
            raise Unavailable("the PyTorch hook recorded nothing")
        plain += times["plain"]
        for name, values in slowdowns.items():
            values.append(100 * (median_ratio(times[name], times["plain"]) - 1))
    for name, values in slowdowns.items():
        mean = statistics.mean(values)
        margin = 2.13 * statistics.stdev(values) / len(values) ** 0.5  # Student's t for 95% and 16 starts
        value = f"{mean:+.2f}% +- {margin:.2f} of {statistics.median(plain) / 1e6:.0f} ms"
        measure = f"ResNet-18, {name}"
        yield Result(measure, value, "at most 1%", mean <= 1) if name == "ergon" else Result(measure, value)


if __name__ == "__main__":
    serve_starts()
