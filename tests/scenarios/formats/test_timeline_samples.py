"""Stack samples in timelines, from runs that have samples at known times."""

import itertools
import json
import random

import pytest
from forge import BLOCKED, LOST, MS, RUNNABLE, START_NS, Run, fields
from timelines import FORMATS, Trace, export

both_formats = pytest.mark.parametrize("form", FORMATS)


@pytest.fixture
def run(ergon):
    return Run(ergon.directory / "run")


def fill(sampler, thread, start_ms, end_ms, stack, **more):
    """Takes a sample in the middle of each millisecond."""
    last_ns = START_NS + end_ms * MS - MS // 2
    sampler.take(thread, last_ns, stack, repeats=end_ms - start_ms - 1, **more)


def drawn(trace, track):
    pieces = [piece for piece in trace.samples if piece.track.endswith(track)]
    return sorted((piece.path, piece.ts / MS, (piece.ts + piece.dur) / MS) for piece in pieces)


def one_thread(run):
    process, sampler = run.process(), run.stack_sampler()
    thread = sampler.thread(process.pid)
    # They need not be written in order.
    fill(sampler, thread, 20, 30, "main;read", state=BLOCKED)
    fill(sampler, thread, 0, 4, "main@m.c:1;solve")
    fill(sampler, thread, 4, 6, "", state=RUNNABLE)
    fill(sampler, thread, 6, 10, "main@m.c:2;solve;dot")
    fill(sampler, thread, 10, 20, "main;copy")
    fill(sampler, thread, 50, 51, "", state=LOST)
    process.pause(7 * MS)
    process.span("step", 8 * MS)
    process.write()
    sampler.write()
    return process.pid


@both_formats
def test_consecutive_samples_are_one_slice_beside_the_spans(ergon, run, form):
    pid = one_thread(run)
    trace = Trace(ergon, form)
    assert drawn(trace, f"main {pid} (stacks)") == [
        ("[lost]", 50, 51),
        ("main", 0, 30),
        ("main;copy", 10, 20),
        ("main;read", 20, 30),
        ("main;solve", 0, 10),
        ("main;solve;dot", 6, 10),
    ]
    assert drawn(trace, f"main {pid} (CPU state)") == [
        ("cpu-wait", 4, 6),
        ("off-cpu", 20, 30),
        ("on-cpu", 0, 4),
        ("on-cpu", 6, 20),
        ("on-cpu", 50, 51),
    ]
    assert {piece.pid for piece in trace.samples} == {pid}
    bare = Trace(ergon, form, "--no-stacks")
    assert bare.samples == []
    for each in trace, bare:
        assert each.rows("path", "ts", "dur", "tid") == [("step", 7 * MS, 8 * MS, pid)]


@both_formats
def test_samples_are_cut_to_a_window_and_to_long_slices(ergon, run, form):
    one_thread(run)
    assert drawn(Trace(ergon, form, "--from", "8ms", "--to", "22ms"), "(stacks)") == [
        ("main", 8, 22),
        ("main;copy", 10, 20),
        ("main;read", 20, 22),
        ("main;solve", 8, 10),
        ("main;solve;dot", 8, 10),
    ]
    assert drawn(Trace(ergon, form, "--min-duration", "11ms"), ")") == [("main", 0, 30), ("on-cpu", 6, 20)]


@both_formats
def test_what_never_called_ergon_has_its_own_name_process_and_rank(ergon, run, form):
    for rank, host in enumerate("ab"):
        process, sampler = run.process(host, rank=rank, size=2), run.stack_sampler(host)
        fill(sampler, sampler.thread(process.pid, 70 + rank, "pool", rank=rank), 0, 2, "work")
        fill(sampler, sampler.thread(80 + rank, name="sh", rank=rank), 1, 2, "fork")
        fill(
            sampler,
            sampler.thread(80 + rank, name="gzip", since_ns=START_NS + 2 * MS, rank=rank),
            2,
            5,
            "pack",
        )
        process.write()
        sampler.write()

    def places(*options):
        samples = Trace(ergon, form, *options).samples
        return {(p.name, p.track, p.process.split(":")[0], p.pid) for p in samples if "stacks" in p.track}

    second = {
        ("work", "pool 71 (stacks)", "rank 1", process.pid),
        ("fork", "gzip 81 (stacks)", "rank 1", 81),
        ("pack", "gzip 81 (stacks)", "rank 1", 81),
    }
    assert places("--ranks", "1") == second
    assert {place[1:3] for place in places() - second} == {
        ("pool 70 (stacks)", "rank 0"),
        ("gzip 80 (stacks)", "rank 0"),
    }


@both_formats
def test_a_pause_leaves_samples_out(ergon, run, form):
    process, sampler = run.process(), run.stack_sampler()
    fill(sampler, sampler.thread(process.pid, 70, "idle"), 0, 30, "poll", state=BLOCKED)
    for paused, time_ms in (1, 10), (0, 12), (1, 25):
        process.entries.append((7, fields(paused, START_NS + time_ms * MS, 0)))
    process.write()
    sampler.write()
    assert drawn(Trace(ergon, form), "(stacks)") == [("poll", 0, 10), ("poll", 12, 25)]


def events(ergon, *options):
    export(ergon, "chrome", *options)
    trace = json.loads((ergon.directory / "trace").read_text())
    return [event for event in trace["traceEvents"] if event.get("cat") == "sample"]


def test_an_idle_thread_is_a_slice_for_each_frame(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    for second in range(1000):
        fill(
            sampler,
            sampler.thread(process.pid),
            1000 * second,
            1000 * (second + 1),
            "main;poll",
            state=BLOCKED,
        )
        sampler.flush(sampler.now)
    process.write()
    sampler.write()
    assert sorted((event["name"], event["dur"]) for event in events(ergon)) == [
        (name, 1e9) for name in ("main", "off-cpu", "poll")
    ]


@both_formats
def test_each_sample_is_within_slices_of_its_stack(ergon, run, form):
    chance = random.Random(1)
    process, sampler = run.process(), run.stack_sampler()
    taken = []
    for tid in (70, 71):
        time_ns = START_NS
        for _ in range(150):
            time_ns += chance.randrange(MS // 4, 2 * MS) * chance.choice([1] * 9 + [30])
            stack = ";".join(chance.choices("ab", k=chance.randint(1, 4)))
            sampler.take(sampler.thread(process.pid, tid), time_ns, stack, chance.choice([MS, 3 * MS]))
            taken.append((f"main {tid} (stacks)", time_ns - START_NS, stack))
    process.write()
    sampler.write()
    samples = Trace(ergon, form).samples
    for track, time_ns, stack in taken:
        around = [p.path for p in samples if p.track == track and p.ts <= time_ns < p.ts + p.dur]
        assert max(around, key=len) == stack and len(around) == stack.count(";") + 1


def test_pauses_beyond_the_listed_ones_hold_for_a_child_that_never_calls_ergon(ergon, run):
    process, sampler = run.process(), run.stack_sampler()
    for _ in range(140):
        process.span("a", 2 * MS)
        process.pause_process(2 * MS)
    fill(sampler, sampler.thread(77, parent=sampler.ancestors(process.pid)), 0, 560, "work")
    process.write()
    sampler.write()
    assert drawn(Trace(ergon, "perfetto"), "(stacks)") == [("work", 4 * n, 4 * n + 2) for n in range(140)]


def test_a_threads_own_records_give_more_pauses_than_are_listed(ergon):
    ergon.record(
        "repeat:150 [ pause sleep:100 resume ] repeat:8 [ b:a sleep:20000 e:a pause sleep:20000 resume ]"
    )
    trace = Trace(ergon, "perfetto")
    spans = trace.named("a")

    def drawn_ns(start_ns, end_ns):
        states = [piece for piece in trace.samples if piece.track.endswith("(CPU state)")]
        return sum(max(0, min(piece.ts + piece.dur, end_ns) - max(piece.ts, start_ns)) for piece in states)

    assert sum(drawn_ns(span.ts, span.ts + span.dur) for span in spans) > 8 * 20 * MS / 4
    for before, after in itertools.pairwise(spans):
        end_ns = before.ts + before.dur
        assert after.ts - end_ns - drawn_ns(end_ns, after.ts) > 19 * MS
