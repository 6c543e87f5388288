"""What a span costs in each language."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import EVENTS, ROUNDS, SPANS, Bench, Result
from workers import Command, Unavailable, Worker, interleave

HERE = Path(__file__).resolve().parent
STARTS = 5
SHORT_ROUND = SPANS // 10


def mean_times(bench: Bench, workers: dict[str, Worker], outputs: list[str]) -> dict[str, float]:
    """Every span must have reached each of the runs in `outputs`."""
    times = interleave(workers, ROUNDS, bench.scratch)
    if any(bench.recorded_spans(output) != (ROUNDS + 1) * SHORT_ROUND for output in outputs):
        raise RuntimeError("the run does not hold every span")
    return {name: statistics.mean(values) for name, values in times.items()}


def beside_c(bench: Bench, measure: str, program: Path) -> Iterator[Result]:
    """A process's memory layout moves its speed by a few percent, so there are several."""
    starts = []
    for start in range(STARTS):
        programs = {f"guard{start}": program, f"calls{start}": bench.program("ergon")}
        workers = {
            output: Worker(bench.profiled(EVENTS, path, output=output), f"{SHORT_ROUND} 0")
            for output, path in programs.items()
        }
        guard_ns, calls_ns = mean_times(bench, workers, list(workers)).values()
        starts.append((guard_ns / calls_ns, guard_ns, calls_ns))
    ratio, guard_ns, calls_ns = sorted(starts)[STARTS // 2]
    value = f"{ratio:.2f} x ({guard_ns:.1f} ns against {calls_ns:.1f})"
    yield Result(f"{measure}, beside the C calls", value, "at most 1.1 x", ratio <= 1.1)
    off_ns = mean_times(bench, {"off": Worker([program], f"{SPANS} 0")}, [])["off"]
    yield Result("  profiling off", f"{off_ns:.2f} ns", "at most 2 ns", off_ns <= 2)


def c_macro(bench: Bench) -> Iterator[Result]:
    yield from beside_c(bench, "ERGON_SPAN", bench.program("macros"))


def cpp_guard(bench: Bench) -> Iterator[Result]:
    if not bench.program("guards").exists():
        raise Unavailable("there is no C++ compiler")
    yield from beside_c(bench, "C++ guard", bench.program("guards"))


def rust_guard(bench: Bench) -> Iterator[Result]:
    library = bench.build / "lib"
    rustc: Command = ["rustc", "--edition=2021", "-Copt-level=3", "-L", library, "-L."]
    crate: Command = [
        "--crate-type=lib",
        "--crate-name=ergon",
        "-lergon",
        HERE.parent / "bindings/rust/src/lib.rs",
    ]
    program: Command = ["--extern=ergon", f"-Clink-arg=-Wl,-rpath,{library}", HERE / "with_rust.rs"]
    try:
        for arguments in (crate, program):
            subprocess.run([*rustc, *arguments], cwd=bench.scratch, check=True)
    except FileNotFoundError as error:
        raise Unavailable("rustc is missing") from error
    yield from beside_c(bench, "Rust guard", bench.scratch / "with_rust")


def python_span(bench: Bench) -> Iterator[Result]:
    package = bench.build / "bindings/python"
    if not any(package.glob("ergon/_core*")):
        raise Unavailable("Python's headers are missing")
    environment = {"PYTHONPATH": str(package)}
    ways = {"block": "with ergon.span(name)", "decorator": "a decorated call"}
    workers = {}
    for way in ways:
        script: Command = [sys.executable, HERE / "span_worker.py", way]
        workers[way] = Worker(bench.profiled(EVENTS, *script, output=way), f"{SHORT_ROUND}", environment)
        workers[f"{way} off"] = Worker(script, f"{SHORT_ROUND}", environment)
    times = mean_times(bench, workers, list(ways))
    for way, words in ways.items():
        value = f"{times[way]:.0f} ns ({times[f'{way} off']:.0f} with profiling off)"
        yield Result(f"Python, {words}", value, "under 500 ns", times[way] < 500)
