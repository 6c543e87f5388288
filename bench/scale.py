"""Long runs: how fast raw spans are folded and in how much memory, a billion spans, and two threads."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence

import exports
from measure import EVENTS, Bench, Result, cost
from reports import energy_sensor
from workers import Command, Unavailable

MILLION = 1_000_000
REPEATS = 5
COUNTED_SHARE = 40 / 74  # of the plain fold's rate
RAW = ["--no-archive"]
ROTATED = ["-g", "page-faults", "-g", "context-switches", "-g", "cpu-migrations"]
HARDER: list[tuple[str, str, list[str]]] = [
    ("recursion 25 deep", "recursive", []),
    ("three groups in rotation", "nested", ROTATED),
    ("2,200 paths in random order", "random", []),
]


def record(
    bench: Bench,
    shape: str,
    spans: int,
    options: Sequence[str],
    thread_count: int = 1,
    variables: Mapping[str, str] | None = None,
) -> None:
    shutil.rmtree(bench.scratch / "run", ignore_errors=True)
    events = ["task-clock"] if "-g" in options else EVENTS
    command = bench.profiled(events, bench.program("shapes"), shape, options=options)
    bench.ask_once(command, f"{spans // thread_count} {thread_count}", variables)


def report_cost(bench: Bench, spans: int, core_count: int = 1) -> tuple[float, float]:
    """Millions of spans a second in the median of the repeats, and peak MiB."""
    if bench.recorded_spans() != spans:
        raise RuntimeError("the run does not hold every span")
    chosen = ",".join(str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:core_count])
    command: Command = ["taskset", "-c", chosen, bench.binary, "report", "run"]
    costs = [cost(command, bench.scratch) for _ in range(REPEATS)]
    return spans / statistics.median(seconds for seconds, _ in costs) / MILLION, max(mib for _, mib in costs)


def need_two_cores() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("there is only one core")


def harder_fold(bench: Bench, words: str) -> Result:
    rate, _ = report_cost(bench, 30 * MILLION)
    return Result(f"  {words}", f"{rate:.0f} M spans/s", "30 M/s", rate >= 30)


def fold(bench: Bench) -> Iterator[Result]:
    record(bench, "nested", 10 * MILLION, RAW)
    _, short_mib = report_cost(bench, 10 * MILLION)
    record(bench, "nested", 100 * MILLION, RAW)
    rate, mib = report_cost(bench, 100 * MILLION)
    yield Result("folding on one core, four events", f"{rate:.0f} M spans/s", "30 M/s", rate >= 30)
    yield Result(
        "  memory at 10 and 100 million spans",
        f"{short_mib:.1f} and {mib:.1f} MiB",
        "same, 128 MiB",
        mib < 128 and mib - short_mib < 1,
    )
    record(bench, "counted", 30 * MILLION, RAW)
    counted, _ = report_cost(bench, 30 * MILLION)
    yield Result(
        "  four counters read at every boundary",
        f"{counted:.0f} M spans/s ({counted / rate:.2f} x)",
        f"at least {COUNTED_SHARE:.2f} x",
        counted >= COUNTED_SHARE * rate,
    )
    for words, shape, options in HARDER:
        record(bench, shape, 30 * MILLION, [*RAW, *options])
        yield harder_fold(bench, words)
    with energy_sensor(bench) as variables:
        record(bench, "nested", 30 * MILLION, RAW, variables=variables)
    if not any(row["metric"] == "energy" for row in bench.report()["rows"]):
        raise RuntimeError("the run holds no energy")
    yield harder_fold(bench, "with each unit's energy")
    peer = exports.babeltrace(bench)
    yield Result("babeltrace2 decoding, time only", f"{peer:.1f} M spans/s (the fold: {rate / peer:.0f} x)")


def cores(bench: Bench) -> Iterator[Result]:
    need_two_cores()
    record(bench, "nested", 100 * MILLION, RAW, 4)
    (one, _), (two, mib) = (report_cost(bench, 100 * MILLION, count) for count in (1, 2))
    value = f"{two:.0f} M spans/s, {mib:.0f} MiB ({two / one:.2f} x one core)"
    yield Result("two cores, four threads' segments", value, "faster, 128 MiB", two > 1.1 * one and mib < 128)


def billion(bench: Bench) -> Iterator[Result]:
    spans = 1000 * MILLION
    start = time.monotonic()
    record(bench, "nested", spans, ["--max-size", "256M"])
    seconds = time.monotonic() - start
    mib = sum(file.stat().st_size for file in (bench.scratch / "run").rglob("*") if file.is_file()) / 2**20
    report = bench.report()
    times = {row["unit"]: row for row in report["rows"] if row["metric"] == "time"}
    whole = times.pop("[all]")
    is_exact = (
        report["run"]["complete"]
        and [row["calls"] for unit, row in times.items() if unit[0] != "["] == [spans // 4] * 4
        and sum(row["self"] for row in times.values()) == whole["total"]
    )
    value = f"{report['run']['spans']:,} in {mib:.0f} MiB, {seconds:.0f} s"
    yield Result("a billion spans, --max-size 256M", value, "exact, 256 MiB", is_exact and mib <= 256)


def slowdown(bench: Bench, command: Command) -> tuple[float, str]:
    """Of the slower of two threads, over one thread. Each round is a run of its own, so that no archiver
    works in another's time. They are means, so that a stall counts."""
    times: dict[int, list[float]] = {1: [], 2: []}
    for count in [1, 2, 2, 1] * 10:
        shutil.rmtree(bench.scratch / "run", ignore_errors=True)
        times[count].append(bench.ask_once(command, f"{20 * MILLION} {count}"))
    one, two = (statistics.mean(values) for values in times.values())
    return two / one, f"{two / one:.2f} x ({two:.1f} ns against {one:.1f})"


def threads(bench: Bench) -> Iterator[Result]:
    need_two_cores()
    shapes = bench.program("shapes")
    kinds: dict[str, list[str]] = {"raw": RAW, "with the archiver": []}
    for words, options in kinds.items():
        ratio, value = slowdown(bench, bench.profiled(EVENTS, shapes, options=options))
        yield Result(f"two threads, {words}", value, "at most 1.1 x", ratio <= 1.1)
    yield Result("two threads, only reading the clock", slowdown(bench, [shapes, "clock"])[1])
