"""What a span costs, beside the clock and beside other tools."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator

import lttng
from measure import EVENTS, ROUNDS, SLOW_SPANS, SPANS, Bench, Result
from workers import Unavailable, Worker, interleave


def clock(bench: Bench) -> Iterator[Result]:
    ratio, times = bench.compare(bench.ergon(EVENTS), Worker([bench.program("clock")], f"{SPANS} 0"))
    yield Result(
        "four events, beside two clock reads", f"{ratio:.2f} x ({times})", "at most 1.15 x", ratio <= 1.15
    )
    raw = bench.profiled(EVENTS, bench.program("ergon"), output="raw", options=["--no-archive"])
    bench.ask_once(raw, f"{SPANS} 0")
    size = sum(file.stat().st_size for file in bench.scratch.glob("raw/*/*/*")) / bench.recorded_spans("raw")
    yield Result("size of a span", f"{size:.2f} bytes", "at most 10", size <= 10)


def container(bench: Bench) -> Iterator[Result]:
    """With the default events, and perf_event_open refused as Docker refuses it."""
    command = [bench.build / "bench/refuse_perf", *bench.launched("run", [], bench.program("ergon"))]
    ratio, times = bench.compare(
        Worker(command, f"{SPANS} 0"), Worker([bench.program("clock")], f"{SPANS} 0")
    )
    yield Result(
        "perf refused, beside two clock reads", f"{ratio:.2f} x ({times})", "at most 2 x", ratio <= 2
    )

    request = "2000 0 5000"
    shutil.rmtree(bench.scratch / "run")
    ratio, times = bench.compare(Worker(command, request), Worker([bench.program("read"), "usage"], request))
    yield Result("5 us, beside getrusage and CPU clock", f"{ratio:.2f} x ({times})")
    shutil.rmtree(bench.scratch / "run")
    _, times = bench.compare(bench.ergon(EVENTS, request), Worker([bench.program("clock")], request))
    yield Result("5 us with perf, beside two clock reads", times)


def with_papi(bench: Bench, events: list[str]) -> Worker:
    return Worker([bench.program("papi"), *(f"perf::{event.upper()}" for event in events)], f"{SLOW_SPANS} 0")


def papi(bench: Bench) -> Iterator[Result]:
    yield bench.speedup("four events, beside PAPI_read", EVENTS, with_papi(bench, EVENTS), 40)


def papi_hardware(bench: Bench) -> Iterator[Result]:
    events = ["cycles", "instructions"]
    trial = bench.profiled(events, "true", options=["--strict"])
    if subprocess.run(trial, cwd=bench.scratch, capture_output=True, check=False).returncode:
        raise Unavailable("this machine has no hardware counters")
    yield bench.speedup("cycles and instructions, beside PAPI", events, with_papi(bench, events), 2)


def lttng_events(bench: Bench) -> Iterator[Result]:
    peer = Worker([bench.program("lttng")], f"{SLOW_SPANS} 0", lttng.ENVIRONMENT)
    with lttng.recording(bench.scratch, EVENTS):
        yield bench.speedup("four events, beside LTTng-UST", EVENTS, peer, 100)


def lttng_time(bench: Bench) -> Iterator[Result]:
    peer = Worker([bench.program("lttng")], f"{SPANS // 4} 0", lttng.ENVIRONMENT)
    with lttng.recording(bench.scratch, []):
        yield bench.speedup("time only, beside LTTng-UST", ["time"], peer, 1)


def uftrace(bench: Bench) -> Iterator[Result]:
    peer = Worker(
        ["uftrace", "record", "--no-libcall", "--no-event", bench.program("uftrace")], f"{SPANS // 4} 0"
    )
    yield bench.speedup("time only, beside uftrace", ["time"], peer, 1)


def faults(bench: Bench) -> Iterator[Result]:
    ratio, times = bench.compare(
        bench.ergon(EVENTS, "250 20"), Worker([bench.program("read")], "250 20"), 301
    )
    yield Result(
        "20 faults a span, beside two read()", f"{ratio:.2f} x ({times})", "at most 1.1 x", ratio <= 1.1
    )


def off(bench: Bench) -> Iterator[Result]:
    times = interleave({"off": Worker([bench.program("ergon")], f"{10 * SPANS} 0")}, ROUNDS, bench.scratch)
    cost = statistics.median(times["off"])
    yield Result("profiling off", f"{cost:.2f} ns a pair", "at most 2 ns", cost <= 2)


def buffer(bench: Bench) -> Iterator[Result]:
    """The program fills some blocks, and is left waiting for input while its buffer is looked at."""
    command = bench.profiled(EVENTS, bench.program("ergon"))
    with subprocess.Popen(
        command, cwd=bench.scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdin and process.stdout
        os.write(process.stdin.fileno(), b"400000 0\n")
        process.stdout.readline()
        size = next(bench.scratch.glob("run/*/*/*.buf")).stat().st_size // 1024
    yield Result("buffer of a thread", f"{size} KiB", "at most 512 KiB", size <= 512)
