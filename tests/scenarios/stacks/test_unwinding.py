"""Stacks of known shapes are whole, and none is false."""

import pytest
from runtimes import NO_LEAK_CHECK
from symbols import tool
from unwinding import BLOCKED, PROGRAMS, STACKS, assert_true_stacks, folded_stacks, time_in

SOME = ["plain", "threaded", "handled", "generated"]


def record(ergon, compiler, milliseconds, parts, hertz=997):
    program = ergon.directory / "shapes"
    tool(*compiler.split(), "-pthread", PROGRAMS / "shapes.c", "-o", program)
    command = ("run", "-q", "-o", "run", f"--stacks={hertz}", "--", program, str(milliseconds), *parts)
    result = ergon(*command, env=NO_LEAK_CHECK)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("compiler", "parts"),
    [
        ("gcc -O2", list(STACKS)),
        ("clang -O2 -fno-omit-frame-pointer", ["realigned", *SOME]),
        ("gcc -O2 -static", SOME),
        ("gcc -O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables", ["plain", "realigned"]),
        ("gcc -O2 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables", ["plain"]),
        ("musl-gcc -O2", SOME),
    ],
)
def test_stacks_are_whole_and_true(perf, compiler, parts):
    output = record(perf, compiler, 200 if len(parts) == len(STACKS) else 100, parts)
    assert_true_stacks(folded_stacks(perf.binary, perf.directory / "run"), output, parts)


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O0"])
def test_a_thread_that_waits_has_callers_whose_rules_need_the_frame_pointer(perf, compiler):
    record(perf, compiler, 400, ["blocked"])
    stacks = folded_stacks(perf.binary, perf.directory / "run", "--metric", "off-cpu")
    assert time_in(stacks, BLOCKED) > 200e6, stacks


def test_a_frame_with_pages_that_were_never_used_has_its_callers(perf):
    record(perf, "gcc -O2 -fno-stack-clash-protection", 600, ["sparse"], hertz=101)
    stacks = folded_stacks(perf.binary, perf.directory / "run")
    assert time_in(stacks, ".*;sparse_main;sparse_leaf") > 0.6 * time_in(stacks, ".*;sparse_leaf") > 0, stacks
