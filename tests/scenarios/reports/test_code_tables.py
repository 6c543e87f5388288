"""How tables of stack samples are sorted, filtered and explained, in runs of known samples."""

import sys

import pytest
from forge import BLOCKED, MS, RUNNABLE, START_NS, Run, fields
from live import Terminal, running, wait_for
from support import PEAK_KIB


@pytest.fixture
def run(ergon):
    return Run(ergon.directory / "run")


def record(run, units):
    """`units` has each one's stacks, and their numbers of samples."""
    process, sampler = run.process(), run.stack_sampler()
    for unit, stacks in units.items():
        process.begin(unit)
        for stack, count in stacks.items():
            process.now += count * MS
            sampler.take(sampler.thread(process.pid), process.now - 1, stack, repeats=count - 1)
        process.end()
    process.write()
    sampler.write()


def tree_of(table):
    lines = table.splitlines()
    first = next(number for number, line in enumerate(lines) if line.startswith("function")) + 1
    last = next(number for number, line in enumerate(lines) if line.startswith("[all]"))
    return [line[: len(line) - len(line.lstrip())] + line.split()[0] for line in lines[first:last]]


@pytest.mark.parametrize("by", ["thread", "process"])
def test_every_wait_is_under_its_own_thread_or_else_under_other(ergon, run, by):
    process, sampler = run.process(), run.stack_sampler()
    process.span("a", 50 * MS)
    sampler.take(sampler.thread(77), START_NS + 45 * MS, "sleep", state=BLOCKED, repeats=39)
    sampler.take(sampler.thread(78), START_NS + 45 * MS, "read", state=BLOCKED, repeats=2)
    sampler.take(sampler.thread(79), START_NS + 45 * MS, "spin", state=RUNNABLE, repeats=1)
    process.write()
    sampler.write()
    for window in [], ["--from", "1ms"]:
        rows = ergon.report("--by", by, "--sort", "off-cpu", *window).rows
        assert {
            (row[by], row["metric"]): row["total"]
            for row in rows
            if row["unit"] == "[all]" and row["metric"] in ("off-cpu", "cpu-wait") and row["total"]
        } == {("77", "off-cpu"): 40 * MS, ("[other]", "off-cpu"): 3 * MS, ("[other]", "cpu-wait"): 2 * MS}


def test_a_tree_of_deep_stacks_takes_little_memory(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    long_name = "f" * 150
    for root in "abcd":
        stack, frame = sampler.stack(root), sampler.frame(long_name)
        for depth in range(1000):
            sampler.intern(2, (root, depth), lambda _, frame=frame: [0, frame])
        sampler.samples.append((sampler.thread(process.pid), stack + 1000, START_NS + MS, MS, 0, 0))
    process.now += 2 * MS
    process.write()
    sampler.write()

    def report(*options):
        command = [ergon.binary, "report", "run", "--by", "function", "--top", "5", *options]
        table, peak_kib = ergon.execute(sys.executable, "-c", PEAK_KIB, *command).stdout.rsplit("\n", 2)[:2]
        return table, int(peak_kib)

    table, peak_kib = report("--tree")
    assert tree_of(table) == ["a", f"  {long_name}", "b", "c", "d"]
    assert peak_kib < report()[1] + 50_000  # all the paths would take 300 MB


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--filter", "^a$"], ["main", "  a", "    leaf"]),
        (["--exclude", "^a$"], ["main", "  b", "    leaf"]),
        (["--filter", "leaf", "--exclude", "^b$"], ["main", "  a", "    leaf"]),
    ],
)
def test_a_filter_of_a_tree_takes_a_function_with_all_that_it_calls(ergon, run, options, expected):
    record(run, {"unit": {"main;a;leaf": 1, "main;b;leaf": 3}})
    assert tree_of(ergon("report", "run", "--by", "function", "--tree", *options).stdout) == expected


def test_the_functions_of_a_unit_stand_together_and_the_dearest_unit_is_first(ergon, run):
    record(run, {"a": {"main;big": 7, "main;tiny": 1}, "b": {"x": 5, "y": 4}})
    lines = ergon("report", "run", "--by", "unit,function,line").stdout.splitlines()
    assert [line.replace(",", "").split()[1::2] for line in lines if line.startswith("unit ")] == [
        ["[all]", "[all]"],
        ["b", "x"],
        ["b", "y"],
        ["a", "main"],
        ["a", "big"],
        ["a", "tiny"],
    ]


def test_samples_are_not_sorted_by_what_only_calls_have(ergon, run):
    record(run, {"unit": {"main": 1}})
    keys = ["calls", "mean", "p50", "task-clock.mean", "task-clock.min", "task-clock.max", "task-clock.p99"]
    for by, key in [*(("function", key) for key in keys), ("unit", "off-cpu.mean")]:
        result = ergon("report", "run", "--by", by, "--sort", key)
        assert result.returncode == 2 and "stack samples give only sums" in result.stderr


def test_top_goes_round_the_metrics_of_functions(ergon):
    with running(ergon, "b:work e:work input"):
        wait_for(lambda: ergon("report", "run", "--by", "function").returncode == 0)
        with Terminal([ergon.binary, "top", "--by", "function"], ergon.directory, NO_COLOR=1) as terminal:
            for metric in "task-clock", "off-cpu", "cpu-wait", "task-clock":
                wait_for(lambda m=metric: terminal.read().rpartition(", by ")[2].startswith(m))
                terminal.type("s")
            terminal.type("q")
            assert terminal.finish() == 0


def test_a_table_by_function_says_that_pauses_are_left_out(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    process.span("first", MS)
    process.entries += [(7, fields(1, process.now, 0)), (7, fields(0, process.now + MS, 0))]
    process.pause(MS)
    process.span("second", MS)
    process.write()
    sampler.write()
    assert "leaves its pauses out" in ergon("report", "run", "--by", "function").stdout


def test_a_diff_by_function_has_the_cpu_time_of_the_whole_command(ergon):
    record(Run(ergon.directory / "base"), {"unit": {"main": 100}})
    record(Run(ergon.directory / "new"), {"unit": {"main": 400}})
    whole = ergon("diff", "base", "new", "--by", "function").stdout.partition("the whole command")[2]
    assert ["task-clock", "~100", "ms", "~400", "ms"] in [line.split()[:5] for line in whole.splitlines()]


def test_a_gate_on_the_cpu_time_of_functions_does_not_judge_the_wall_time(ergon):
    record(Run(ergon.directory / "base"), {"unit": {"main": 100}})
    slower = Run(ergon.directory / "new")
    process, sampler = slower.process(), slower.stack_sampler()
    process.span("unit", 900 * MS)
    sampler.take(sampler.thread(process.pid), process.now - 1, "main", repeats=99)
    process.write()
    sampler.write()
    assert ergon("diff", "base", "new", "--by", "function", "--fail-above", "task-clock=50").returncode == 0
