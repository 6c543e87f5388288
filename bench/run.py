"""Measures ergon beside its peers, and prints each result against its target."""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cuda_launches
import exports
import groups
import growth
import interchange
import jobs
import pages
import reports
import sampler
import scale
import spans
import stack_costs
import starts
import totals
from measure import Bench, Result
from workers import Unavailable

import bindings
import devices
import hooks
import stacks

BENCHMARKS: list[Callable[[Bench], Iterator[Result]]] = [
    spans.clock,
    spans.container,
    spans.papi,
    spans.papi_hardware,
    spans.lttng_events,
    spans.lttng_time,
    spans.uftrace,
    spans.faults,
    spans.off,
    bindings.c_macro,
    bindings.cpp_guard,
    bindings.rust_guard,
    bindings.python_span,
    spans.buffer,
    groups.rotation,
    groups.switching,
    hooks.assist,
    hooks.startup,
    totals.switches,
    totals.phases,
    starts.short_processes,
    starts.forks,
    starts.short_threads,
    starts.fork_after_names,
    starts.threads_at_once,
    jobs.node_process,
    jobs.rendezvous,
    interchange.import_and_export,
    hooks.operator,
    hooks.operator_profiler,
    devices.dispatch,
    devices.dispatch_shapes,
    devices.dispatch_memory,
    cuda_launches.cuda,
    hooks.resnet,
    stacks.stacks,
    stacks.stacks_resnet,
    stacks.stacks_memory,
    stacks.stacks_slowdown,
    stacks.stacks_refused,
    stacks.stacks_ranks,
    stack_costs.stacks_starts,
    stack_costs.stacks_many_cpus,
    stack_costs.stacks_threads,
    stack_costs.inherited_events,
    sampler.sampler,
    scale.threads,
    scale.fold,
    scale.cores,
    scale.billion,
    growth.in_turn,
    growth.tenfold_threads,
    growth.tenfold_phases,
    growth.tenfold_depth,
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
