"""Reformats a module and compares the result with it, all by the standard library, so many times.

With no argument it times one round for each line of input, and answers on descriptor 3, since some profilers
write to the standard output."""

import ast
import difflib
import inspect
import os
import sys
import time

SOURCE = inspect.getsource(difflib)


def reformat() -> None:
    lines = ast.unparse(ast.parse(SOURCE)).splitlines()
    difflib.SequenceMatcher(None, SOURCE.splitlines(), lines).ratio()


def main() -> None:
    if len(sys.argv) > 1:
        for _ in range(int(sys.argv[1])):
            reformat()
        return
    for _ in sys.stdin:
        start = time.perf_counter_ns()
        reformat()
        os.write(3, b"%d\n" % (time.perf_counter_ns() - start))


if __name__ == "__main__":
    main()
