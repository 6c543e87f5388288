"""Runs with more events than one machine word has bits: on threads, on devices and in input files."""

import json

import pytest
from support import exact_faults

from devices import record

PLENTY_OF_FILES = ["prlimit", "--nofile=16384"]


def copies(config, prefix, count):
    """One software event under many names."""
    return {f"{prefix}{i}": f"software/config={config},name={prefix}{i}/u" for i in range(count)}


FAULTS = copies(2, "f", 150)
LIST = ",".join(FAULTS.values())


@pytest.fixture
def roomy(perf):
    if perf.execute(*PLENTY_OF_FILES, "true").returncode:
        pytest.skip("the limit on open files is too low here")
    perf.prefix = PLENTY_OF_FILES
    return perf


def figures(report, *key, figure="total", names=FAULTS):
    return {report[(*key, name)][figure] for name in names}


@exact_faults
@pytest.mark.parametrize("count", [61, 64, 65, 1024])
def test_every_event_of_a_long_list_is_exact(roomy, count):
    events = copies(2, "f", count)
    script = "b:outer touch:5 repeat:40 [ b:a touch:3 e:a ] e:outer thread [ b:b touch:7 e:b ] join"
    report = roomy.profile(script, ",".join(events.values()))
    assert figures(report, "a", names=events) == {120}
    assert figures(report, "outer", figure="self", names=events) == {5}
    assert figures(report, "b", names=events) == {7}
    assert report.warnings == []
    report.assert_adds_up()


@exact_faults
def test_late_events_follow_pauses_phases_assists_and_forks(roomy):
    script = (
        "phase:one b:a touch:4 pause touch:50 resume current:0 thread [ assist:0 touch:6 assisted ] join e:a "
        "phase:two b:b touch:9 e:b fork [ b:c touch:2 e:c ] wait"
    )
    report = roomy.profile(script, LIST)
    assert figures(report, "b") == {9}
    assert len(figures(report, "c")) == 1
    assert len(figures(report, "a")) == 1
    assert 10 <= report["a", "f149"]["total"] < 50
    assert figures(roomy.report("--by", "phase"), "two", "b") == {9}


def test_a_late_clock_and_the_programs_own_counter_are_read(roomy):
    report = roomy.profile(
        "counter:bytes b:a spin:30000 allocate:77 e:a b:b sleep:50000 e:b", f"{LIST},task-clock,user_time"
    )
    assert report["a", "bytes"]["total"] == 77
    assert report["a", "task-clock"]["total"] >= 29_000_000
    assert report["b", "task-clock"]["total"] < 25_000_000


@exact_faults
def test_a_long_list_is_counted_for_the_whole_process(roomy):
    report = roomy.profile("b:a touch:30 e:a", LIST, options=["--scope", "process"])
    assert figures(report, "a") == {30}


@exact_faults
def test_long_groups_rotate(roomy):
    events = list(FAULTS.values())
    options = ["-g", ",".join(events[:70]), "-g", ",".join(events[70:]), "--rotate", "sequence"]
    report = roomy.profile("repeat:100 [ b:a touch:3 e:a ]", None, options=options)
    assert figures(report, "a") == {300}
    assert figures(report, "a", figure="measured") == {50}


@exact_faults
def test_a_long_list_survives_archiving_and_a_kill(roomy):
    script = "b:outer repeat:600 [ b:a touch:1 e:a ] sleep:300000 repeat:600 [ b:a touch:1 e:a ] raise:9"
    roomy.record(script, LIST, options=["--segment-size", "64K"], status=-9)
    report = roomy.report()
    assert report.run["archive"]["kept_segments"] > 0
    assert figures(report, "a") == {1200}


@exact_faults
def test_a_long_list_reaches_a_program_by_every_route(roomy):
    steps = roomy.steps("b:a touch:8 e:a")
    assert roomy.execute(*steps, env={"ERGON": 1, "ERGON_OUTPUT": "own", "ERGON_EVENTS": LIST}).stderr == ""
    assert roomy("run", "-q", "-o", "bare", "-e", LIST, "--", "env", "-i", *steps).returncode == 0
    for directory in ("own", "bare"):
        assert figures(roomy.report(directory=directory), "a") == {8}


@exact_faults
def test_a_timeline_has_the_late_events(roomy):
    roomy.record("b:a touch:8 e:a", LIST)
    trace = json.loads(roomy("export", "run", "--format", "chrome", "-o", "-").stdout)
    arguments = [event["args"] for event in trace["traceEvents"] if "f149" in event.get("args", {})]
    assert [{each[name] for name in FAULTS} for each in arguments] == [{8}]


def test_many_tracepoints_leave_out_the_reads_of_each_other(private_mounts):
    ergon = private_mounts(
        "{ test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing; }"
    )
    calls = "syscalls:sys_enter_getppid"
    names = f"syscalls:sys_enter_[g-m]*,{calls},syscalls:sys_enter_read,raw_syscalls:sys_enter"
    report = ergon.profile("repeat:50 [ b:a getppid:3 e:a ]", f"{names},tool/duration_time/")
    assert len(report.metrics) > 64
    counted = {r["metric"]: r["total"] for r in report.rows if r["unit"] == "a" and r["total"]}
    del counted["time"], counted["tool/duration_time/"]
    assert counted == {calls: 150, "raw_syscalls:sys_enter": 150}
    # Closing them takes seconds, which are not the command's.
    assert report["[all]", "wall"]["total"] < report["[all]", "tool/duration_time/"]["total"] + 10**9


THREADS = (
    "repeat:3 [ thread [ b:a touch:1000 post:0 await:1 e:a ] ] repeat:3 [ await:0 ] repeat:3 [ post:1 ] join"
)


@exact_faults
def test_the_soft_limit_on_files_is_raised_for_a_long_list(roomy):
    roomy.prefix = ["prlimit", "--nofile=1024:16384"]
    report = roomy.profile(THREADS, LIST)
    assert (figures(report, "a", figure="measured"), report.warnings) == ({3}, [])


@exact_faults
def test_calls_that_had_no_counter_are_not_charged_to_outside(roomy):
    roomy.prefix = ["prlimit", "--nofile=1024"]
    report = roomy.profile(THREADS, ",".join(list(FAULTS.values())[:100]))
    assert (report["a", "f99"]["method"], report["[outside]", "f99"]["method"]) == ("estimated", "estimated")
    assert report["a", "f99"]["total"] == pytest.approx(3000, abs=30)
    assert (
        report["[outside]", "f99"]["total"] == report["[all]", "f99"]["total"] - report["a", "f99"]["total"]
    )


def test_the_limits_are_named(roomy):
    refused = roomy("run", "-e", ",".join(copies(2, "f", 1025).values()), "--", "true")
    assert (refused.returncode, "the limit is 1024" in refused.stderr) == (125, True)
    refused = roomy("run", "-e", ",".join(f"TCC_{i}" for i in range(4097)), "--", "true")
    assert (refused.returncode, "at most 4096 events" in refused.stderr) == (125, True)


def test_a_device_counts_thousands_in_groups(ergon):
    groups = [[f"TCC_{1000 + 128 * group + i}" for i in range(128)] for group in range(32)]
    options = [word for group in groups for word in ("-g", ",".join(group))]
    program = ergon.build / "tests/programs/made_up_backend"
    record(ergon, [program, *["k"] * 640], *options, "--rotate", "sequence")
    rows = [row for row in ergon.report().rows if row["unit"] == "k" and row["metric"] != "time"]
    expected = {name: (20, 640 * int(name[4:])) for group in groups for name in group}
    assert {row["metric"]: (row["measured"], row["total"]) for row in rows} == expected


def test_the_passes_of_a_file_keep_all_of_their_counters(ergon):
    lines = [[f"TCC_{kind}[{i}]" for i in range(128)] for kind in ("HIT", "MISS", "REQ")]
    (ergon.directory / "in.txt").write_text("".join(f"pmc: {' '.join(line)}\n" for line in lines))
    assert ergon("run", "-q", "-o", "run", "-i", "in.txt", "--", "true").returncode == 0
    assert ergon.report().metrics == {"time", *(name for line in lines for name in line)}


def test_an_empty_pmc_line_is_a_pass_with_time_alone(ergon):
    (ergon.directory / "in.txt").write_text("pmc:\n\ngpu:\nrange:\nkernel:\n")
    result = ergon("run", "-q", "-o", "run", "-i", "in.txt", "--", *ergon.steps("b:a e:a"))
    assert result.returncode == 0, result.stderr
    assert (ergon.report().metrics, ergon.report().calls) == ({"time"}, {"a": 1})


@exact_faults
def test_an_event_on_a_device_that_cannot_be_chosen_is_unavailable(ergon):
    events = "SQ_WAVES:device=16384,minor-faults:device=64,page-faults:device=16384,page-faults:device=0"
    report = ergon.profile("b:a touch:5 e:a thread [ b:b touch:5 e:b ] join", events)
    for name in ("SQ_WAVES", "minor-faults"):
        assert report["a", name]["method"] == "unavailable"
        assert "devices 0 to 63" in report.event(name)["note"]
    assert (report["a", "page-faults"]["total"], report["b", "page-faults"]["total"]) == (5, None)
