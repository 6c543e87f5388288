"""Answers each line of input, a number of calls, with the nanoseconds that a tiny operator takes."""

import sys
import time

import torch


def main() -> None:
    negate = torch.ones(4).neg_
    for line in sys.stdin:
        calls = int(line)
        start = time.perf_counter_ns()
        for _ in range(calls):
            negate()
        print((time.perf_counter_ns() - start) / calls, flush=True)


if __name__ == "__main__":
    main()
