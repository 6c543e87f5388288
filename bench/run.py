"""Measures ergon beside its peers, and prints each result against its target."""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cuda_launches
import exports
import interchange
import jobs
import lttng
import pages
import reports
import sampler
import scale
from measure import EVENTS, ROUNDS, SPANS, Bench, Result
from workers import Command, Unavailable, Worker, interleave, median_ratio

import bindings
import devices
import hooks

SLOW_SPANS = 20_000


def clock(bench: Bench) -> Iterator[Result]:
    ratio, times = bench.compare(bench.ergon(EVENTS), Worker([bench.program("clock")], f"{SPANS} 0"))
    yield Result(
        "four events, beside two clock reads", f"{ratio:.2f} x ({times})", "at most 1.6 x", ratio <= 1.6
    )
    raw = bench.profiled(EVENTS, bench.program("ergon"), output="raw", options=["--no-archive"])
    subprocess.run(raw, cwd=bench.scratch, input=f"{SPANS} 0\n".encode(), capture_output=True, check=True)
    size = sum(file.stat().st_size for file in bench.scratch.glob("raw/*/*/*")) / bench.recorded_spans("raw")
    yield Result("size of a span", f"{size:.2f} bytes", "at most 10", size <= 10)


def papi(bench: Bench) -> Iterator[Result]:
    yield bench.speedup(
        "four events, beside PAPI_read", EVENTS, Worker([bench.program("papi")], f"{SLOW_SPANS} 0"), 40
    )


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
    """The program is left waiting for input while its buffer is looked at."""
    command = bench.profiled(EVENTS, bench.program("ergon"))
    with subprocess.Popen(
        command, cwd=bench.scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdin and process.stdout
        os.write(process.stdin.fileno(), b"4 0\n")
        process.stdout.readline()
        size = next(bench.scratch.glob("run/*/*/*.buf")).stat().st_size // 1024
    yield Result("buffer of a thread", f"{size} KiB", "at most 512 KiB", size <= 512)


def compare_rotation(
    bench: Bench, kind: str, groups: list[str], environment: dict[str, str]
) -> Iterator[Result]:
    """All the groups in rotation, against the first one alone."""
    turns = subprocess.check_output([bench.program("rotation")], text=True).strip()

    def worker(output: str, chosen: list[str]) -> Worker:
        options = [word for group in chosen for word in ("-g", group)]
        command: Command = [bench.build / "bin/ergon", "run", "-q", "--strict", "-o", output, *options]
        return Worker([*command, "--", bench.program("rotation"), turns], f"{SLOW_SPANS} 0", environment)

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


BENCHMARKS: list[Callable[[Bench], Iterator[Result]]] = [
    clock,
    papi,
    lttng_events,
    lttng_time,
    uftrace,
    faults,
    off,
    bindings.c_macro,
    bindings.cpp_guard,
    bindings.rust_guard,
    bindings.python_span,
    buffer,
    rotation,
    switching,
    hooks.assist,
    hooks.startup,
    jobs.node_process,
    jobs.rendezvous,
    interchange.import_and_export,
    hooks.operator,
    devices.dispatch,
    devices.dispatch_memory,
    cuda_launches.cuda,
    resnet,
    sampler.sampler,
    scale.threads,
    scale.fold,
    scale.cores,
    scale.billion,
    reports.large_job,
    exports.timelines,
    pages.html,
]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, Linux {platform.release()}"


def main() -> int:
    names = [benchmark.__name__ for benchmark in BENCHMARKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with ERGON_BUILD_BENCH=ON")
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(names)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(names):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")

    print(describe_machine(), flush=True)
    missed = False
    for benchmark in BENCHMARKS:
        if arguments.only and benchmark.__name__ not in arguments.only:
            continue
        build = arguments.build.resolve()
        with tempfile.TemporaryDirectory(dir=build) as scratch:
            try:
                for result in benchmark(Bench(build, Path(scratch))):
                    verdict = {True: "met", False: "MISSED", None: ""}[result.met]
                    print(
                        f"{result.measure:38} {result.value:46} {result.target:16} {verdict}".rstrip(),
                        flush=True,
                    )
                    missed |= result.met is False
            except Unavailable as reason:
                print(f"{benchmark.__name__:38} skipped: {reason}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
