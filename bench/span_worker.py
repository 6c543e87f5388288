"""Answers each line of input, a number of spans, with the nanoseconds that one takes.

The first argument names the way that they are written. The time includes the loop's, and any call's."""

import sys
import time

import ergon


def block(spans: int) -> None:
    for _ in range(spans):
        with ergon.span("block"):
            pass


@ergon.span
def decorated() -> None:
    pass


def decorator(spans: int) -> None:
    for _ in range(spans):
        decorated()


def main() -> None:
    way = {"block": block, "decorator": decorator}[sys.argv[1]]
    for line in sys.stdin:
        spans = int(line)
        start = time.perf_counter_ns()
        way(spans)
        print((time.perf_counter_ns() - start) / spans, flush=True)


if __name__ == "__main__":
    main()
