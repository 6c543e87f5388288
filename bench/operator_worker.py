"""Answers each line of input, a number of calls, with the nanoseconds that a tiny operator takes.

With an argument, each round is under torch.profiler: "running" times the calls alone, and "stopped" also the
profiler's stop, which gathers its events."""

import sys
import time

import torch


def main() -> None:
    mode = sys.argv[1] if len(sys.argv) > 1 else None
    negate = torch.ones(4).neg_
    for line in sys.stdin:
        calls = int(line)
        if mode:
            profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
            profiler.start()
        start = time.perf_counter_ns()
        for _ in range(calls):
            negate()
        end = time.perf_counter_ns()
        if mode:
            profiler.stop()
        if mode == "stopped":
            end = time.perf_counter_ns()
        print((end - start) / calls, flush=True)


if __name__ == "__main__":
    main()
