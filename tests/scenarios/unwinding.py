"""The true stacks of tests/programs/stacks/shapes.c, which come from its source."""

import re
import subprocess
from collections import Counter
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "programs" / "stacks"

# The C library's own frames: those that start a program or a thread, and those that deliver a signal.
START = r"([^;]+;){1,4}"
SIGNAL = r"([^;]+;){1,6}"
BROKEN = "[broken stack]"

STACKS = {
    "plain": f"{START}main;plain;plain_work;plain_leaf",
    "threaded": f"{START}thread_main;threaded_work;threaded_leaf",
    "clocks": f"{START}main;clocks(;cpu_ns)?(;[^;]*(clock_gettime|vdso)[^;]*)+",
    "handled": f"{START}main;handled;{SIGNAL}on_signal;handled_work;handled_leaf",
    "alternate": f"{START}main;alternate;{SIGNAL}on_signal;alternate_work;alternate_leaf",
    "coroutine": f"{START}coroutine_main;coroutine_work;coroutine_leaf",
    "recursive": f"{START}main;recursive;(recurse;)+recursive_work;recursive_leaf",
    "deep": f"{START}main;deep;first_state;(descend;){{8}}deep_work;deep_leaf",
    "realigned": f"{START}main;realigned;realigned_work;realigned_leaf",
    "generated": rf"{START}main;generated;call_kernel;\[generated code\]",
}
BLOCKED = f"{START}main;blocked;blocked_leaf(;[^;]+)+"


def folded_stacks(ergon_binary, run, *options):
    """Each stack's time, without the kernel's frame."""
    path = Path(run).parent / "stacks.folded"
    command = [ergon_binary, "export", run, "--format", "folded", "--stacks", "-o", path, *options]
    subprocess.run(command, check=True, capture_output=True)
    stacks = Counter()
    for line in path.read_text().splitlines():
        stack, ns = line.rsplit(" ", 1)
        stacks[stack.removesuffix(";[kernel]")] += int(ns)
    return stacks


def time_in(stacks, pattern):
    return sum(ns for stack, ns in stacks.items() if re.fullmatch(pattern, stack))


def assert_true_stacks(stacks, output, parts):
    """Most of each part's time has its whole true stack, and none has a false one. What is read from the live
    stack is lost if the part has ended by then, so those parts may have less."""
    times = {name: int(ns) for name, ns in re.findall(r"^(\w+)\t(\d+)$", output, re.MULTILINE)}
    for part in parts:
        least = 0.3 if part in ("alternate", "deep", "recursive") else 0.6
        assert least < time_in(stacks, STACKS[part]) / times[part] < 1.4, (part, stacks)
        leaf = "[generated code]" if part == "generated" else f"{part}_leaf"
        whole = [stack for stack in stacks if stack.endswith(f";{leaf}") and not stack.startswith(BROKEN)]
        assert [stack for stack in whole if not re.fullmatch(STACKS[part], stack)] == []
