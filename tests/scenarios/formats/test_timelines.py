"""The perfetto and chrome exports, as Perfetto's trace processor reads them."""

import gzip
import json
import os
import resource
import subprocess
from decimal import Decimal
from itertools import pairwise

import forge
import pytest
from forge import MS, START_NS, fields, typed
from support import SANITIZED
from timelines import FORMATS, NAMES, Trace, export
from warning_codes import is_printed

import devices

each_format = pytest.mark.parametrize("form", FORMATS)
each_file = pytest.mark.parametrize("form", [*FORMATS, "folded"])

UUID = "01234567-89ab-cdef-0123-456789abcdef"


@pytest.fixture
def run(ergon):
    return forge.Run(ergon.directory / "run")


@each_format
def test_counts_durations_and_arguments_equal_the_reports(ergon, form):
    events = ["page-faults", "task-clock", "context-switches"]
    step = (
        "b:step touch:3 b:inner touch:5 sleep:20 e:inner pause touch:9 resume b:step allocate:7 e:step e:step"
    )
    ergon.record(
        f"counter:bytes thread [ repeat:30 [ b:work touch:2 e:work ] ] join repeat:20 [ {step} ] "
        "fork [ b:child touch:4 e:child ] wait",
        ",".join(events),
    )
    trace = Trace(ergon, form, output="trace.gz")
    report = ergon.report("--by", "path")
    assert report.calls == {"work": 30, "step": 20, "step;inner": 20, "step;step": 20, "child": 1}
    assert (len(trace.slices), trace.warnings) == (91, "")
    for path, calls in report.calls.items():
        slices = [piece for piece in trace.slices if piece.path == path]
        for metric in ["time", *events, "bytes"]:
            values = [piece.time if metric == "time" else piece.args[metric] for piece in slices]
            row = report[path, metric]
            assert (len(values), sum(values), min(values), max(values)) == (
                calls,
                row["total"],
                row["min"],
                row["max"],
            )
    assert SANITIZED or {piece.args["page-faults"] for piece in trace.named("inner")} == {5}
    assert len(set(trace.rows("pid"))) == 2 and len(set(trace.rows("tid"))) == 3


@each_format
def test_slices_that_start_or_end_together_keep_their_nesting(ergon, run, form):
    process = run.process()
    process.now += 10**15 + 1
    process.begin("a")
    process.begin("b")
    process.span("c", 5)
    process.span("d", 2)
    process.end()
    process.pause(100)
    process.span("e", 1)
    process.end()
    process.begin("f")
    process.span("g", 3)
    process.end()
    process.write()
    found = [
        (path, ts - 10**15, dur, time)
        for path, ts, dur, time in Trace(ergon, form).rows("path", "ts", "dur", "time")
    ]
    assert found == [
        ("a", 1, 108, 8),
        ("a;b", 1, 7, 7),
        ("a;b;c", 1, 5, 5),
        ("a;b;d", 6, 2, 2),
        ("a;e", 108, 1, 1),
        ("f", 109, 3, 3),
        ("f;g", 109, 3, 3),
    ]


@each_format
@pytest.mark.parametrize("start_ns", [0, 2**33 * 1000 // 1024, 86_400 * 10**9])
def test_every_nanosecond_survives(ergon, run, form, start_ns):
    process = run.process()
    process.now += start_ns
    expected = []
    for length_ns in range(1, 3000):
        expected.append((process.now - START_NS, length_ns, 0))
        process.span("a", length_ns)
        process.now += length_ns % 3
    process.write()
    assert Trace(ergon, form).rows("ts", "dur", "depth") == expected


def test_spans_that_read_no_counter_are_all_there(ergon):
    report = ergon.profile("repeat:1000 [ b:a b:b e:b e:a ]", "time")
    trace = Trace(ergon, "perfetto")
    for name in "ab":
        times = [piece.time for piece in trace.named(name)]
        assert (len(times), sum(times)) == (1000, report[name, "time"]["total"])


def test_only_what_was_counted_is_an_argument(perf):
    options = ["-g", "page-faults", "-g", "context-switches", "--interval", "1", "--exclude", "hidden"]
    perf.record("repeat:40 [ b:a touch:3 e:a ] b:hidden touch:1 e:hidden", None, options)
    trace, report = Trace(perf, "perfetto"), perf.report()
    for event in ("page-faults", "context-switches"):
        assert (
            0 < sum(event in piece.args for piece in trace.named("a")) == report["a", event]["measured"] < 40
        )
        assert event not in trace.named("hidden")[0].args
    assert SANITIZED or {piece.args.get("page-faults") for piece in trace.named("a")} == {3, None}


@each_format
def test_lost_and_multiplexed_counts_are_left_out_and_decimals_kept(ergon, run, form):
    process = run.process()
    process.entries += [
        (3, fields(0, 1, 1, "cycles", "cycles", "", 0, 0, 0, "", 0)),
        (3, fields(1, 1, 0, "share", "share", "", 0, 0, 0, "%", 2)),
    ]
    # The two events, and the time without a counter.
    slots = fields(3, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 0, 0, 0)
    head = bytes(24) + fields(process.pid, 0, "main", *[START_NS] * 3, 1 << 32, 0, 0, 0) + slots + fields(0)
    process.spans_block = lambda _, records: forge.block(1, head + b"".join(records))
    counts = typed(8, 0b011, 700, 1225)
    for name, records in {
        "whole": counts,
        "multiplexed": counts + typed(8, 0b100, 4),
        "lost": counts + typed(9, 0b010),
    }.items():
        process.begin(name)
        process.records.append(records)
        process.now += 10
        process.end()
    process.write()
    assert Trace(ergon, form).rows("name", "args") == [
        ("whole", {"cycles": 700, "share": 12.25}),
        ("multiplexed", {"share": 12.25}),
        ("lost", {"cycles": 700}),
    ]


def test_an_assist_has_the_counts_that_it_adds_to_its_span(ergon):
    report = ergon.profile("b:op touch:4 current:0 thread [ assist:0 touch:6 assisted ] join e:op")
    own, assist = Trace(ergon, "perfetto").slices
    assert (own.name, own.category, assist.name, assist.category) == ("op", "cpu_op", "op", "assist")
    assert own.tid != assist.tid and own.time == report["op", "time"]["total"]
    assert own.args["page-faults"] + assist.args["page-faults"] == report["op", "page-faults"]["total"]


@each_format
def test_async_spans_phases_and_open_spans(ergon, run, form):
    process = run.process()
    path = process.path("request")
    spans = [(10, 50, 0), (20, 60, 15), (30, 5, 0), (60, 10, 0), (60, 30, 0)]
    process.records += [typed(10, path, START_NS + start) for start in [*(span[0] for span in spans), 95]]
    process.records += [
        typed(11, path, START_NS + start, process.pid, 1, *rest) for start, *rest in spans[::-1]
    ]
    process.span("mutator", 40)
    process.phase("stw")
    process.span("collect", 25)
    process.phase("other")
    process.begin("unended")
    process.now += 35
    process.write()
    trace = Trace(ergon, form)
    requests = trace.named("request")
    assert sorted((piece.ts, piece.dur, piece.dur - piece.time) for piece in requests) == [*spans, (95, 5, 0)]
    assert {(piece.track, piece.depth) for piece in requests} == {("request (async)", 0)}
    assert len({piece.track_id for piece in requests}) == 3
    assert sum(piece.time for piece in requests[:-1]) == ergon.report()["request", "time"]["total"]
    phases = [(piece.name, piece.ts, piece.dur) for piece in trace.slices if piece.track == "phase"]
    assert phases == [("other", 0, 40), ("stw", 40, 25), ("other", 65, 35)]
    opened = [(piece.name, piece.dur) for piece in trace.slices if piece.args.get("ergon:open")]
    assert opened == [("unended", 35), ("request", 5)] and is_printed("open-slices", trace.warnings)


def test_a_real_phase_is_on_its_track_after_archiving(ergon):
    ergon.record("repeat:3 [ b:a e:a phase:stw thread [ b:gc e:gc ] join phase:other ]")
    trace = Trace(ergon, "perfetto")
    phases = [piece for piece in trace.slices if piece.category == "phase"]
    assert [piece.name for piece in phases] == ["other", "stw"] * 3 + ["other"]
    assert all(one.ts + one.dur == following.ts for one, following in pairwise(phases))
    for phase, work in zip(trace.named("stw"), trace.named("gc"), strict=True):
        assert phase.ts <= work.ts <= work.ts + work.dur <= phase.ts + phase.dur


@each_format
def test_a_flow_leads_from_each_launch_to_its_kernel(ergon, form):
    devices.record(
        ergon, "b:one +alpha:7 +alpha:9 e:one finish device:1 b:two +beta:5 e:two finish", "-e", "page-faults"
    )
    trace = Trace(ergon, form)
    flows = [(launch, work) for launch, work in trace.flows if work.category == "kernel"]
    assert sorted((launch.path, work.name, work.track.split(",")[0]) for launch, work in flows) == [
        ("one;launch", "alpha", "opencl:0 queue 1"),
        ("one;launch", "alpha", "opencl:0 queue 1"),
        ("two;launch", "beta", "opencl:1 queue 2"),
    ]
    assert all(launch.ts <= work.ts for launch, work in flows)
    report = ergon.report()
    for name in ("alpha", "beta"):
        assert sum(piece.dur for piece in trace.named(name)) == report[name, "time"]["total"]
        assert (
            sum(piece.args["page-faults"] for piece in trace.named(name))
            == report[name, "page-faults"]["total"]
        )


def forge_job(directory):
    """Two nodes with the same pids. The second booted an hour earlier, and starts 5 ms later."""
    for rank, (host, pid) in enumerate([("a", 100), ("a", 200), ("b", 100), ("b", 200)]):
        start_ns, wall_ns = (START_NS, 10**18) if host == "a" else (3601 * 10**9, 10**18 + 5 * MS)
        process = forge.Process(directory, host, pid, rank, 4, start_ns=start_ns)
        process.entries[0] = (
            2,
            fields(pid, 1, rank + 1, start_ns, wall_ns, 0, host, "x86_64", "app", "0", 4, 0),
        )
        process.begin("step")
        process.span("short", MS)
        process.span("long", 3 * MS)
        process.end()
        process.write()


@each_format
def test_nodes_share_a_clock_and_no_pid(ergon, run, form):
    forge_job(run.directory)
    steps = Trace(ergon, form).named("step")
    assert sorted((piece.process, piece.ts, piece.dur) for piece in steps) == [
        ("rank 0: app (node a, pid 100)", 0, 4 * MS),
        ("rank 1: app (node a, pid 200)", 0, 4 * MS),
        ("rank 2: app (node b, pid 100)", 5 * MS, 4 * MS),
        ("rank 3: app (node b, pid 200)", 5 * MS, 4 * MS),
    ]
    assert len({piece.pid for piece in steps}) == len({piece.tid for piece in steps}) == 4


def events_of(ergon, *options):
    export(ergon, "chrome", *options)
    return json.loads((ergon.directory / "trace").read_text(), parse_float=Decimal)["traceEvents"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--ranks 1-2 --min-duration 3000us", [(0, "step"), (1, "long"), (5, "step"), (6, "long")]),
        ("--ranks 0 --min-duration 3000001ns", [(0, "step")]),
        ("--ranks 0,3 --from 0.002 --to 6ms", [(0, "step"), (1, "long"), (5, "short"), (5, "step")]),
        ("--from 1min", []),
    ],
)
def test_options_narrow_a_timeline_and_cut_no_slice(ergon, run, options, expected):
    forge_job(run.directory)
    slices = [event for event in events_of(ergon, *options.split()) if event["ph"] == "X"]
    assert sorted((event["ts"] / 1000, event["name"]) for event in slices) == expected
    assert all(event["dur"] == {"step": 4000, "long": 3000, "short": 1000}[event["name"]] for event in slices)
    assert ("has no spans" in export(ergon, "perfetto", *options.split())) == (not expected)


@pytest.fixture
def comma_locale(tmp_path):
    made = subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], capture_output=True
    )
    if made.returncode:
        pytest.skip("needs the sources of locales, which 'make deps' installs")
    variables = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | variables) == b",\n"
    return variables


@each_format
def test_telemetry_is_rates_by_uuid_in_any_locale(ergon, run, comma_locale, form):
    sampler = run.process(role=forge.SAMPLER)
    power = sampler.channel("gpu-0", consumers=forge.DEVICE, uuid=UUID)
    sent = sampler.channel("eth0", forge.TRAFFIC, forge.NOBODY, False, refresh_ns=4 * MS)
    clock = sampler.channel("cpu", forge.FREQUENCY, forge.NOBODY, False)
    for step, joules in enumerate([0, 1.005, 3.005, 3.005, 3.505]):
        sampler.sample(START_NS + 10 * MS * step, {power: round(joules * 1e6)}, follows_gap=step == 3)
        sampler.sample(START_NS + 10 * MS * step, {sent: 10 * step**2, clock: 1000 + step})
    sampler.write()
    trace = Trace(ergon, form, "--to", "1.5s", env=comma_locale)
    assert trace.counters == {
        ("node a", f"{UUID} power (W, test)"): [
            (0, 100.5),
            (10 * MS, 200),
            (20 * MS, 200),
            (30 * MS, 50),
            (40 * MS, 50),
        ],
        ("node a", "eth0 sent (B/s, test)"): [(0, 2000), (20 * MS, 6000), (40 * MS, 6000)],
        ("node a", "cpu clock (Hz, test)"): [(10 * MS * step, 1e6 + 1000 * step) for step in range(5)],
    }
    assert trace.rows("track", "name", "ts", "dur") == [
        ("not measured", f"{UUID} power (W, test)", 20 * MS, 10 * MS)
    ]


def test_dropped_detail_is_told_and_folded_stacks_stay_whole(ergon):
    report = ergon.profile(
        "b:all repeat:1500000 [ b:a jitter e:a ] b:last spin:30000 e:last e:all",
        options=["--max-size", "256K"],
    )
    trace = Trace(ergon, "perfetto", "--min-duration", "20ms")
    assert is_printed("detail-dropped", trace.warnings) and is_printed("partial-slices", trace.warnings)
    (whole,), (last,) = trace.named("all"), trace.named("last")
    assert whole.args["ergon:partial"] == 1 and whole.time < report["all", "time"]["total"]
    assert "ergon:partial" not in last.args and last.time == report["last", "time"]["total"]
    assert export(ergon, "folded") == ""
    assert f"all;a {report['a', 'time']['total']}\n" in (ergon.directory / "trace").read_text()


def test_a_killed_run_has_what_it_recorded(ergon):
    ergon.record("b:outer b:done e:done raise:9", status=-9)
    trace = Trace(ergon, "perfetto")
    assert [(piece.path, "ergon:open" in piece.args) for piece in trace.slices] == [
        ("outer", True),
        ("outer;done", False),
    ]
    assert is_printed("processes-unfinished", trace.warnings)


@each_format
def test_names_stay_text(ergon, form):
    ergon.record([f"counter:{NAMES[0]}", *(f"{step}:{name}" for name in NAMES for step in "be")])
    shown = [name.replace("\x1b", r"\x1b").replace("\udcff\udcc0", r"\xff\xc0") for name in NAMES]
    trace = Trace(ergon, form)
    assert [piece.name for piece in trace.slices] == shown
    assert all(piece.args[NAMES[0]] == 0 for piece in trace.slices)
    if form == "chrome":
        text = (ergon.directory / "trace").read_text()
        assert "</script" not in text
        events = json.loads(text)["traceEvents"]
        assert [event["name"] for event in events if event.get("cat") == "cpu_op"] == shown


@each_file
def test_gzip_holds_the_same_bytes(ergon, form):
    ergon.record("names:20000")
    export(ergon, form)
    export(ergon, form, output="new/trace.gz")
    assert (
        gzip.decompress((ergon.directory / "new/trace.gz").read_bytes())
        == (ergon.directory / "trace").read_bytes()
    )


@each_file
@pytest.mark.parametrize("output", ["old", "old.gz"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(ergon, form, output):
    ergon.record("names:20000")
    (ergon.directory / output).write_text("earlier")
    result = ergon(
        "export",
        "run",
        "--format",
        form,
        "-o",
        output,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (result.returncode, result.stderr) == (2, f"ergon: cannot write {output}: File too large\n")
    assert sorted(os.listdir(ergon.directory)) == [output, "run"]
    assert (ergon.directory / output).read_text() == "earlier"


def test_a_full_disk_is_named(ergon, private_mounts):
    ergon.record("names:20000")
    (ergon.directory / "small").mkdir()
    small = private_mounts("mount -t tmpfs -o size=64k none small && echo earlier >small/old")
    script = '"$0" export run --format perfetto -o small/old; echo $?; ls -A small; cat small/old'
    result = small.execute("sh", "-c", script, ergon.binary)
    assert result.stdout.split() == ["2", "old", "earlier"] and "No space left" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("perfetto --min-duration 5", "cannot be '5'; it takes a time in ns"),
        ("perfetto --to 1,5s", "--to cannot be '1,5s'"),
        ("chrome --min-duration=-1ms", "--min-duration cannot be '-1ms'"),
        ("chrome --from 99999999999h", "--from cannot be"),
        ("chrome --to 1s --from 1s", "--to must be later than --from"),
        ("chrome --to 0", "--to must be later than --from"),
        ("perfetto --ranks x", "cannot be 'x'"),
        ("perfetto --ranks 4-9", "names no rank that run has recorded"),
        ("perfetto --metric time", "--metric is for folded"),
        ("folded --from 1s", "--from is for the timelines"),
        ("folded --metric energy", "this run has time and async-time"),
        ("perfetto -o run", "cannot write run: Is a directory"),
        ("chrome -o new/", "cannot write new/: Is a directory"),
        ("folded -o run/ergon-run/x", "cannot write run/ergon-run/x: Not a directory"),
    ],
)
def test_bad_input_is_refused_with_its_cause(ergon, run, options, message):
    forge_job(run.directory)
    result = ergon("export", "run", "-o", "new/trace", "--format", *options.split())
    assert result.returncode == 2 and message in result.stderr
    assert os.listdir(ergon.directory) == ["run"]
