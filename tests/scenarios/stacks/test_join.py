"""What reports make of stack samples at known times, in runs written from the format's description."""

import json
import random
import struct
import sys
from collections import Counter

import pytest
from forge import BLOCKED, LOST, MS, RUNNABLE, START_NS, Run, begin, end, fields, typed
from scipy import stats

US = 1000
STACKS = ["main;a", "main;a;b", "main;b;a;b", "main;c;[kernel]", "[broken stack];b"]


def figures(ergon, *options, keys=("unit", "function"), metric="task-clock", field="self"):
    rows = ergon.csv(*options)
    return {
        tuple(row[key] for key in keys): row[field]
        for row in rows
        if row["metric"] == metric and row[field] and "[all]" not in (row[key] for key in keys)
    }


class Work:
    """A random thread in many blocks, and a second that never calls ergon. Both are sampled."""

    def __init__(self, directory, seed, steps=3000):
        chance = random.Random(seed)
        run = Run(directory)
        process, sampler = run.process(), run.stack_sampler()
        main, other = sampler.thread(process.pid), sampler.thread(process.pid, process.pid + 100, "helper")
        self.pid, self.samples, spans, phase = process.pid, [], [], "other"
        for step in range(steps):
            length_ns = US * chance.randrange(2, 20)
            for time_ns in range(process.now + US // 2, process.now + length_ns, US):
                for thread in (main, other):
                    if chance.random() < 0.02:
                        stack, weight = chance.choice(STACKS), chance.choice([MS, 4 * MS])
                        sampler.take(thread, time_ns, stack, weight)
                        path = spans[:] if thread == main else []
                        self.samples.append((time_ns, path or ["[outside]"], stack.split(";"), weight, phase))
            process.now += length_ns
            if len(spans) == 4 or (spans and chance.random() < 0.5):
                process.end()
                spans.pop()
            else:
                spans.append(f"depth{len(spans)}{chance.choice('ab')}")
                process.begin(spans[-1])
            if chance.random() < 0.01:
                process.phase(phase := chance.choice(["stw", "load"]))
            if chance.random() < 0.05:
                process.close_block()
            if step % 100 == 0:
                sampler.flush(process.now - 50 * US)
        process.entries.append((13, fields(0, 0, process.now, 1, 0, 0)))
        process.write()
        sampler.write()

    def expect(self, keys_of, start_ns=0, end_ns=1 << 62):
        sums = Counter()
        for time_ns, path, stack, weight, phase in self.samples:
            for key in keys_of(path, stack, phase) if start_ns <= time_ns - START_NS < end_ns else []:
                sums[key] += weight
        return sums


@pytest.mark.parametrize("seed", range(3))
def test_each_sample_is_in_the_span_that_was_open(ergon, seed):
    work = Work(ergon.directory / "run", seed)
    selves = work.expect(lambda path, stack, _: [(path[-1], stack[-1])])
    assert figures(ergon, "--by", "unit,function") == figures(ergon, "--by", "function") == selves
    assert figures(ergon, "--by", "unit,function", field="total") == work.expect(
        lambda path, stack, _: {(path[-1], function) for function in stack}
    )
    assert figures(ergon, "--by", "path,function") == work.expect(
        lambda path, stack, _: [(";".join(path), stack[-1])]
    )
    assert figures(ergon, "--by", "phase,function", keys=("phase", "unit", "function")) == work.expect(
        lambda path, stack, phase: [(phase, path[-1], stack[-1])]
    )
    assert figures(ergon, "--by", "function", "--from", "7ms", "--to", "19ms") == work.expect(
        lambda path, stack, _: [(path[-1], stack[-1])], 7 * MS, 19 * MS
    )
    report = ergon.report("--by", "function")
    whole = [row for row in report.rows if row["unit"] == "[all]"]
    assert [row["metric"] for row in whole] == ["task-clock", "off-cpu", "cpu-wait", "wall"]
    assert whole[0]["total"] == sum(selves.values())
    assert report.run["samples"] == {
        "on_cpu": len(work.samples),
        "lost": 0,
        "broken": sum(stack[0] == "[broken stack]" for _, _, stack, _, _ in work.samples),
        "off_cpu": 0,
    }


@pytest.fixture
def run(ergon):
    return Run(ergon.directory / "run")


def test_more_samples_than_one_batch_are_each_counted_once(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    thread = sampler.thread(process.pid)
    for step in range(70):
        for number in range(1000):
            sampler.take(thread, process.now + number * US + 1, "main", US)
        sampler.flush(process.now + 500 * US)
        process.span("odd" if step % 2 else "even", MS)
        if step % 4 == 0:
            process.close_block()
    process.write()
    sampler.write()
    assert figures(ergon, "--by", "function") == {("even", "main"): 35 * MS, ("odd", "main"): 35 * MS}


def test_a_long_wait_is_cut_at_spans_pauses_and_a_windows_edges(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    idle = sampler.thread(process.pid, process.pid + 100, "idle")
    for thread, stack in (sampler.thread(process.pid), "main;read"), (idle, "start;poll"):
        sampler.take(thread, START_NS + 99 * MS + 1, stack, state=BLOCKED, repeats=99)
    sampler.take(idle, START_NS + 100 * MS, "start", 3 * MS, RUNNABLE)
    process.span("first", 30 * MS)
    process.entries += [(7, fields(1, process.now, 0)), (7, fields(0, process.now + 20 * MS, 0))]
    process.pause(20 * MS)
    process.span("second", 55 * MS)
    process.write()
    sampler.write()
    assert figures(ergon, "--by", "function", metric="off-cpu") == {
        ("first", "read"): 30 * MS,
        ("second", "read"): 50 * MS,
        ("[outside]", "poll"): 80 * MS,
    }
    assert figures(ergon, "--by", "function", metric="cpu-wait") == {("[outside]", "start"): 3 * MS}
    assert figures(ergon, "--by", "function", "--from", "25ms", "--to", "60ms", metric="off-cpu") == {
        ("first", "read"): 5 * MS,
        ("second", "read"): 10 * MS,
        ("[outside]", "poll"): 15 * MS,
    }
    assert f"thread {process.pid + 100} (idle, " in ergon("report", "run", "--by", "thread,function").stdout


@pytest.mark.parametrize("samples_each_ms", [1, 600], ids=["one_batch", "several"])
def test_two_samplers_at_once_both_find_their_spans(ergon, run, samples_each_ms):
    for name in "fg":
        process, sampler = run.process(), run.stack_sampler()
        thread = sampler.thread(process.pid)
        for step in range(60 if name == "f" else 80):
            for number in range(samples_each_ms):
                sampler.take(thread, process.now + number * US + 1, name, US)
            process.span("odd" if step % 2 else "even", MS)
            process.close_block()
            sampler.flush(process.now)
        process.write()
        sampler.write()
    assert figures(ergon, "--by", "function") == {
        (unit, name): steps * samples_each_ms * US
        for unit in ("odd", "even")
        for name, steps in (("f", 30), ("g", 40))
    }


def test_any_number_of_pauses_hold_for_other_threads_and_for_descendants(ergon, run):
    launcher, process, sampler = run.process(), run.process(), run.stack_sampler()
    process.entries.remove((8, fields("app")))
    threads = {
        "thread": sampler.thread(process.pid, process.pid + 100),
        "grandchild": sampler.thread(77, parent=sampler.ancestors(75, process.pid, 76)),
        "sibling": sampler.thread(78, parent=sampler.ancestors(75)),
    }
    for step in range(200):
        for name, thread in threads.items():
            sampler.take(thread, process.now + MS // 2, name)
            sampler.take(thread, process.now + MS + MS // 2, f"{name} in a pause")
        process.span("a", MS)
        process.pause_process(MS)
        if step % 7 == 0:
            process.close_block()
    process.now += MS
    for written in launcher, process, sampler:
        written.write()
    expected = [(name,) for name in [*threads, "sibling in a pause"]]
    assert figures(ergon, "--by", "function", keys=("function",)) == dict.fromkeys(expected, 200 * MS)
    late = figures(ergon, "--by", "function", "--from", "301.2ms", "--to", "341.2ms", keys=("function",))
    assert late == dict.fromkeys(expected, 20 * MS)


COUNTED, LEFT_OUT = "spin:100000", "spin:200000"
MANY_PAUSES = "repeat:130 [ pause resume ]"


@pytest.mark.parametrize(
    ("script", "options"),
    [
        (f"{LEFT_OUT} sleep:1200000 pause resume {COUNTED}", ["--segment-age=0.1"]),
        (
            f"{MANY_PAUSES} pause thread [ {LEFT_OUT} ] join "
            f"resume thread [ {COUNTED} ] join sleep:200000 pause resume",
            [],
        ),
        (f"b:a e:a pause fork [ fork [ {LEFT_OUT} _exit:0 ] wait _exit:0 ] wait resume {COUNTED}", []),
        (f"resume fork [ {COUNTED} _exit:0 ] wait pause", ["--start-paused"]),
    ],
    ids=[
        "start_up_that_was_archived",
        "thread_after_many_pauses",
        "grandchild_in_a_pause",
        "child_after_resume",
    ],
)
def test_only_unpaused_work_is_sampled(ergon, script, options):
    ergon.record(script, options=["--stacks=997", *options])
    cpu_ns = sum(figures(ergon, "--by", "function").values())
    assert 55 * MS < cpu_ns < 180 * MS


def test_an_assists_samples_are_in_the_span_that_it_assists(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    process.records.append(typed(14, 0, process.path("step", "conv")))
    sampler.take(sampler.thread(process.pid), process.now + MS, "worker;gemm")
    process.now += 2 * MS
    process.end()
    process.write()
    sampler.write()
    assert figures(ergon, "--by", "path,function") == {("step;conv", "gemm"): MS}


def test_a_span_that_never_ended_keeps_its_samples_until_an_exec(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    process.begin("last")
    process.write(ending=None)
    (process.directory / "0-0.seg").write_bytes(process.spans_block(process.pid, process.records[:-1]))
    sampler.take(sampler.thread(process.pid), START_NS + 5 * MS, "before")
    sampler.take(sampler.thread(process.pid, since_ns=START_NS + 6 * MS), START_NS + 7 * MS, "after")
    sampler.write()
    assert figures(ergon, "--by", "function") == {("last", "before"): MS, ("[outside]", "after"): MS}
    assert ergon.report("--by", "function").warned("samples-end-early")


@pytest.mark.parametrize("since_ns", [0, START_NS + MS], ids=["missed", "known_roughly"])
def test_samples_after_an_exec_are_in_the_new_programs_spans(ergon, run, since_ns):
    old, sampler = run.process(), run.stack_sampler()
    old.now += 2 * MS
    old.begin("old")
    old.write(ending=None)
    (old.directory / "0-0.seg").write_bytes(old.spans_block(old.pid, old.records[:-1]))
    old.directory.rename(old.directory.with_name("0"))
    run.next_pid = old.pid - 1
    new = run.process(start_ns=START_NS + 5 * MS)
    new.begin("new")
    new.now += 4 * MS
    new.end()
    new.write()
    sampler.take(sampler.thread(old.pid, since_ns=since_ns), START_NS + 7 * MS, "after")
    sampler.write()
    assert figures(ergon, "--by", "function") == {("new", "after"): MS}


def sampled_once(run, stacks, **more):
    process, sampler = run.process(), run.stack_sampler()
    for stack, count in stacks.items():
        for _ in range(count):
            process.now += MS
            sampler.take(sampler.thread(process.pid), process.now, stack, **more)
    process.write()
    sampler.write()


@pytest.mark.parametrize("count", [1, 10, 400])
def test_the_interval_is_that_of_a_poisson_count(ergon, run, count):
    sampled_once(run, {"main": count})
    row = next(row for row in ergon.csv("--by", "function") if row["function"] == "main")
    assert (row["method"], row["measured"], row["calls"]) == ("sampled", count, None)
    exact = [stats.chi2.ppf(0.025, 2 * count) / 2, stats.chi2.ppf(0.975, 2 * count + 2) / 2]
    assert [row["ci_low"] / MS, row["ci_high"] / MS] == pytest.approx(exact, abs=0.03)


def test_lines_are_rows_too(ergon, run):
    sampled_once(run, {"main@a.c:3;f@b.c:10": 3, "main@a.c:4;f@b.c:11": 2, "main@a.c:4;stripped": 1})
    assert figures(ergon, "--by", "line", keys=("line",), field="total") == {
        ("a.c:3",): 3 * MS,
        ("a.c:4",): 3 * MS,
        ("b.c:10",): 3 * MS,
        ("b.c:11",): 2 * MS,
        ("stripped",): MS,
    }
    assert figures(ergon, "--by", "function,line", keys=("function", "line")) == {
        ("f", "b.c:10"): 3 * MS,
        ("f", "b.c:11"): 2 * MS,
        ("stripped", "stripped"): MS,
    }


def test_a_tree_has_each_function_under_its_caller(ergon, run):
    sampled_once(run, {"main;a;leaf": 1, "main;b;leaf": 3})
    lines = ergon("report", "run", "--by", "function", "--tree", check=True).stdout.splitlines()
    first = next(number for number, line in enumerate(lines) if line.startswith("main"))
    assert [line[:10].rstrip() for line in lines[first : first + 5]] == [
        "main",
        "  b",
        "    leaf",
        "  a",
        "    leaf",
    ]


def test_the_report_shows_the_hottest_functions_and_counts_lost_samples(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    thread = sampler.thread(process.pid)
    for number, stack in enumerate(["main;hot"] * 11 + ["[broken stack];cool"] * 4 + [""] * 4 + ["rare"]):
        sampler.take(thread, START_NS + number * MS, stack, state=0 if stack else LOST)
    process.now += 20 * MS
    process.write()
    sampler.write()
    result = ergon("report", "run", check=True)
    rows = [line.split() for line in result.stdout.splitlines()]
    assert [
        (row[0], row[4]) for row in rows if row and row[0] in ("hot", "[lost]", "cool", "main", "rare")
    ] == [
        ("hot", "55.0"),
        ("[lost]", "20.0"),
        ("cool", "20.0"),
    ]
    assert "20 stack samples on a CPU (4 lost, 4 with a broken stack)" in result.stdout
    assert ergon.report("--by", "function").warned("samples-lost", lost=4, samples=20)


def test_the_report_names_the_caller_of_the_c_library_that_waited(ergon):
    ergon(
        "run",
        "-q",
        "-o",
        "run",
        "--",
        sys.executable,
        "-c",
        "def nap(): __import__('time').sleep(0.4)\nnap()",
    )
    nap = next(line.split() for line in ergon("report", "run").stdout.splitlines() if line.startswith("nap "))
    assert nap[-2:] == ["ms", "[python]"]


def test_diff_names_the_function_that_grew(ergon):
    sampled_once(Run(ergon.directory / "base"), {"main;steady": 300, "main;grows": 100})
    sampled_once(Run(ergon.directory / "new"), {"main;steady": 310, "main;grows": 400})
    result = ergon("diff", "base", "new", "--by", "function", "--self", "--all", "--format", "json")
    rows = [row for row in json.loads(result.stdout)["rows"] if row["metric"] == "task-clock"]
    changes = {row["function"]: (row["change"], row["verdict"]) for row in rows}
    assert (changes["grows"], changes["steady"]) == ((300 * MS, "rise"), (10 * MS, "none"))
    assert {row["metric"] for row in json.loads(result.stdout)["rows"] if row["function"] == "grows"} == {
        "task-clock"
    }
    brief = ergon("diff", "base", "new", "--by", "unit,function").stdout
    assert "grows" in brief and "main" not in brief and "[all]: [all]" not in brief
    gate = ergon("diff", "base", "new", "--by", "function", "--fail-above", "task-clock=50")
    assert gate.returncode == 1 and "grows" in gate.stdout


def test_ranks_are_compared_by_function(ergon, run):
    for rank, host in enumerate("ab"):
        process, sampler = run.process(host, rank=rank, size=2), run.stack_sampler(host)
        process.now += 10 * MS
        sampler.take(sampler.thread(process.pid, rank=rank), START_NS + MS, "main;solve", (1 + 2 * rank) * MS)
        process.write()
        sampler.write()
    assert figures(ergon, "--by", "rank,function", keys=("rank", "function")) == {
        ("0", "solve"): MS,
        ("1", "solve"): 3 * MS,
    }
    spreads = ergon.report("--by", "rank,function").document["spread"]
    solve = next(row for row in spreads if row["function"] == "solve" and row["metric"] == "task-clock")
    assert (solve["max_at"], solve["imbalance"]) == ("1", 0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "function"], "has no stack samples"),
        (["--by", "device,line"], "a device has no functions"),
        (["--by", "function", "--slowest", "3"], "--slowest lists spans"),
    ],
)
def test_what_samples_cannot_answer_is_refused(ergon, run, options, cause):
    run.process().write()
    result = ergon("report", "run", *options)
    assert result.returncode == 2 and cause in result.stderr


def test_units_can_be_sorted_by_their_time_off_the_cpu(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    thread = sampler.thread(process.pid)
    sampler.take(thread, START_NS + 9 * MS + 1, "read", state=BLOCKED, repeats=9)
    sampler.take(thread, START_NS + 11 * MS, "spin", state=RUNNABLE)
    process.begin("outer")
    process.span("inner", 3 * MS)
    process.now += 5 * MS
    process.end()
    process.now += 4 * MS
    process.write()
    sampler.write()
    for by, inner in ("unit", "inner"), ("path", "outer;inner"):
        report = ergon.report("--by", by, "--sort", "off-cpu")
        waits = [
            (row["unit"], row["self"], row["total"]) for row in report.rows if row["metric"] == "off-cpu"
        ]
        assert waits == [
            ("outer", 5 * MS, 8 * MS),
            (inner, 3 * MS, 3 * MS),
            ("[outside]", 2 * MS, 2 * MS),
            ("[all]", 0, 10 * MS),
        ]
        assert report["[outside]", "cpu-wait"]["total"] == MS
    assert "~0 ns +-" not in ergon("report", "run", "--sort", "off-cpu").stdout


def test_a_thread_that_never_called_ergon_has_its_name_and_cpu_time(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    process.entries.append((3, fields(0, 1, 0, "task-clock", "task-clock", "", 0, 0, 0, "", 0)))
    process.entries.append((9, fields(0, 45 * MS, 0, 0, 0)))
    process.span("a", 50 * MS)
    sampler.take(sampler.thread(process.pid, 77, "app"), START_NS + MS, "start")
    sampler.take(sampler.thread(process.pid, 77, "compiler"), START_NS + 40 * MS, "start", repeats=28)
    process.write()
    sampler.write()
    report = ergon.report("--by", "thread")
    cpu = report["77", "[all]", "task-clock"]
    assert (cpu["total"], cpu["method"]) == (30 * MS, "sampled")
    rest = report["[other]", "[outside]", "task-clock"]
    assert (rest["total"], rest["method"]) == (15 * MS, "estimated")
    assert {"thread": "77", "heading": f"thread 77 (compiler, process {process.pid})"} in report.document[
        "groups"
    ]


@pytest.mark.parametrize("damaged", [None, 8, 16])
def test_samples_are_placed_among_counts_and_past_large_blocks_that_have_none(ergon, damaged):
    """The join does not check a block that it skips, whose length or sequence number may be wrong."""
    run = Run(ergon.directory / "run")
    process, sampler = run.process(), run.stack_sampler()
    process.counter("bytes")
    thread, repeats = sampler.thread(process.pid), 2500
    own = struct.pack("<BH", 26 << 3, US)
    for number in range(6):
        outside = struct.pack("<BHH", 25 << 3, 1, 7) + begin(US, process.unit(f"in{number}"))
        process.records.append((outside + own + typed(8, 1, 1 << 20) + end(US) + typed(4, US)) * repeats)
        for stretch, stack in enumerate(["outside", "own", "inside", "own"] if number in (0, 4) else []):
            sampler.take(thread, process.now + (2000 * (stretch + 1) + stretch) * US + US // 2, stack)
        process.now = process.recorded_ns = process.now + 4 * US * repeats
        process.close_block()
    if damaged:
        block = process.blocks[2] = bytearray(process.blocks[2])
        block[damaged] ^= 0x40
    process.write()
    sampler.write()
    assert figures(ergon, "--by", "unit,function") == {
        ("[outside]", "outside"): 2 * MS,
        ("[outside]", "own"): 4 * MS,
        ("in0", "inside"): MS,
        ("in4", "inside"): MS,
    }
