"""Answers each line of input, a number of calls, with the nanoseconds that a tiny operator takes.

With "running" or "stopped", each round is under torch.profiler. The first times the calls alone, and the
second also the profiler's stop, which gathers its events. With "empty LIBRARY", libtorch calls that library's
empty callback."""

import ctypes
import sys
import time

import torch


def main() -> None:
    mode = sys.argv[1] if len(sys.argv) > 1 else None
    is_profiled = mode in ("running", "stopped")
    if mode == "empty":
        ctypes.CDLL(sys.argv[2]).add_empty_callback(torch._C.__file__.encode())
    negate = torch.ones(4).neg_
    for line in sys.stdin:
        calls = int(line)
        if is_profiled:
            profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
            profiler.start()
        start = time.perf_counter_ns()
        for _ in range(calls):
            negate()
        end = time.perf_counter_ns()
        if is_profiled:
            profiler.stop()
        if mode == "stopped":
            end = time.perf_counter_ns()
        print((end - start) / calls, flush=True)


if __name__ == "__main__":
    main()
