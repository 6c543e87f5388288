"""--start-after and --duration with a command.

The programs do known work before, inside and after the limits, and sleep across the two edges."""

import json
import time

import pytest
from sensors import Sysfs
from support import SANITIZED, exact_faults

MS = 1_000_000
LIMITS = ["--start-after", "0.5", "--duration", "0.6"]
VARIABLES = {"ERGON_START_AFTER": "0.5", "ERGON_DURATION": "600ms"}
RECORDED = 600 * MS
EDGE = "sleep:620000"
EVENTS = "task-clock,page-faults"
# One span, with no call to ergon near either edge.
LONG_SPAN = f"b:long touch:3000 spin:30000 {EDGE} touch:1000 spin:40000 {EDGE} touch:5000 spin:60000 e:long"


def near(expected, slack):
    return pytest.approx(expected, abs=slack)


def faults(expected, slack=100):
    """ergon's own first reading of /proc takes a few, and a sanitizer many."""
    return near(expected, slack + (700 if SANITIZED else 0))


def cpu(expected_ms):
    """Page faults and ergon's own work come on top of the spinning."""
    return near((expected_ms + 10) * MS, 15 * MS)


def assert_has_the_middle_of_the_long_span(report):
    assert report.calls == {"long": 1}
    assert report["long", "time"]["total"] == near(RECORDED, 10 * MS)
    assert report["[all]", "wall"]["total"] == RECORDED
    for unit in ("long", "[all]"):
        assert report[unit, "page-faults"]["total"] == faults(1000)
        assert report[unit, "task-clock"]["total"] == cpu(40)
    assert report.run["complete"]
    assert not report.warned("edge-noticed-late", "perf-missed-part", "never-resumed")
    report.assert_adds_up()


@exact_faults
def test_only_the_spans_inside_are_recorded_and_the_status_is_the_commands(ergon):
    script = (
        f"repeat:7 [ b:early touch:10 e:early ] {EDGE} repeat:5 [ b:inside touch:20 e:inside ] {EDGE} "
        "repeat:9 [ b:late touch:30 e:late ] print:finished exit:3"
    )
    assert ergon.record(script, options=LIMITS, status=3).stdout == "finished\n"
    report = ergon.report()
    assert report.calls == {"inside": 5}
    assert report["inside", "page-faults"]["total"] == 100
    assert report["[all]", "page-faults"]["total"] == faults(100)
    assert report["[all]", "time"]["total"] == near(RECORDED, 10 * MS)
    assert "Only 0.6 s was recorded, from 0.5 s after the start." in ergon("report", "run").stdout


@pytest.mark.parametrize("how", ["ergon", "unprivileged", "refused"])
def test_a_span_across_both_edges_keeps_its_middle(request, how):
    ergon = request.getfixturevalue(how)
    report = ergon.profile(LONG_SPAN, EVENTS, options=LIMITS)
    assert_has_the_middle_of_the_long_span(report)
    # The recorded part is where it was in time.
    assert ergon.report("--from", "0.55", "--to", "0.75")["long", "time"]["total"] == near(200 * MS, 5 * MS)


def test_the_variables_work_without_the_launcher(ergon):
    variables = VARIABLES | {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": EVENTS}
    assert ergon.execute(*ergon.steps(LONG_SPAN), env=variables).returncode == 0
    assert_has_the_middle_of_the_long_span(ergon.report())


def test_a_thread_in_a_long_span_is_cut_while_another_calls(ergon):
    script = f"thread [ {LONG_SPAN} ] repeat:1300 [ b:tick sleep:1000 e:tick ] join"
    report = ergon.profile(script, EVENTS, options=LIMITS)
    assert report["long", "time"]["total"] == near(RECORDED, 10 * MS)
    assert report["long", "page-faults"]["total"] == faults(1000, 10)
    assert report["long", "task-clock"]["total"] == cpu(40)
    assert report["tick", "time"]["total"] <= RECORDED + 10 * MS
    assert 1 <= report.calls["tick"] <= 602


def test_the_fast_path_stops_at_the_end(ergon):
    """The spans go on without a fault or a sleep, and 250 ms is when a block would close anyway."""
    report = ergon.profile("repeat:40000 [ b:a spin:10 e:a ]", "time", options=["--duration", "0.3"])
    assert report["[all]", "time"]["total"] <= 310 * MS
    assert 0 < report.calls["a"] <= 30000
    assert report["[all]", "wall"]["total"] == 300 * MS


def test_a_threads_life_before_its_first_call_is_cut_too(ergon):
    script = f"touch:3000 {EDGE} touch:1000 b:a e:a {EDGE} touch:5000"
    report = ergon.profile(script, by="thread", options=LIMITS)
    thread = report.rows[0]["thread"]
    assert report[thread, "[all]", "time"]["total"] == near(RECORDED, 20 * MS)
    assert report[thread, "[all]", "page-faults"]["total"] == faults(1000)


def test_processes_are_cut_whenever_they_start(ergon):
    def child(name, pages):
        return f"b:{name} touch:{pages} e:{name}"

    script = [
        *f"fork [ b:before touch:3000 {EDGE} touch:400 {EDGE} touch:3000 e:before ] {EDGE}".split(),
        *f"fork [ {child('forked', 500)} ]".split(),
        f"system:{ergon.drive} {child('started', 600)}",
        *f"{EDGE} fork [ {child('after', 3000)} ]".split(),
        f"system:{ergon.drive} {child('later', 3000)}",
        "wait",
    ]
    report = ergon.profile(script, options=LIMITS)
    assert report.calls == {"before": 1, "forked": 1, "started": 1}
    for unit, pages in [("before", 400), ("forked", 500), ("started", 600)]:
        assert report[unit, "page-faults"]["total"] == faults(pages)
    assert report.warnings == []
    assert report["[all]", "wall"]["total"] == RECORDED


@pytest.mark.parametrize("how", ["ergon", "refused"])
def test_a_program_that_never_calls_ergon_has_the_totals_of_that_time(request, how):
    ergon = request.getfixturevalue(how)
    work = "env ERGON_PLAN=off " + str(ergon.drive)
    script = f"{work} spin:90000; sleep 0.55; {work} touch:20000 spin:50000; sleep 0.6; {work} touch:50000"
    assert ergon("run", "-o", "run", "-e", EVENTS, *LIMITS, "--", "sh", "-c", script).returncode == 0
    report = ergon.report()
    assert report["[all]", "wall"]["total"] == report["[all]", "time"]["total"] == RECORDED
    assert 20000 <= report["[all]", "page-faults"]["total"] <= 45000
    assert 40 * MS <= report["[all]", "task-clock"]["total"] <= RECORDED
    assert report.run["spans"] == 0


def test_the_programs_own_pauses_are_left_out_too(ergon):
    script = (
        f"b:a pause touch:3000 resume pause {EDGE} touch:3000 resume touch:1000 pause touch:3000 resume "
        f"touch:500 {EDGE} touch:3000 pause resume touch:3000 e:a"
    )
    report = ergon.profile(script, options=LIMITS)
    assert report["a", "page-faults"]["total"] == faults(1500)
    assert report["[all]", "page-faults"]["total"] == faults(1500, 200)
    assert 0 < report["[all]", "wall"]["total"] <= 480 * MS


def test_a_program_that_stays_paused_throughout_records_nothing(ergon):
    report = ergon.profile(f"b:a e:a pause {EDGE} touch:3000", options=LIMITS)
    assert report.codes == ["never-resumed"]
    assert report["[all]", "page-faults"]["total"] is None


def test_phases_are_cut_at_the_edges(ergon):
    script = f"phase:one touch:3000 {EDGE} touch:1000 phase:two touch:2000 {EDGE} touch:3000 phase:three"
    report = ergon.profile(script, by="phase", options=LIMITS)
    assert report["one", "[all]", "page-faults"]["total"] == faults(1000, 200)
    assert report["two", "[all]", "page-faults"]["total"] == faults(2000, 200)
    times = [report[phase, "[all]", "time"]["total"] for phase in ("one", "two")]
    assert sum(times) == near(RECORDED, 10 * MS)


def test_a_count_that_cannot_be_cut_is_not_given_as_measured(perf):
    script = f"b:a {EDGE} spin:80000 e:a"
    report = perf.profile(script, "alignment-faults,page-faults", options=["--duration", "0.5"])
    assert report["a", "alignment-faults"]["measured"] == 0
    assert report["a", "page-faults"]["measured"] == 1
    assert report.warned("edge-noticed-late", edge="end")


def test_a_command_that_ends_before_the_start_gets_a_warning(ergon):
    result = ergon("run", "-o", "run", "--start-after", "1min", "--", *ergon.steps("b:a touch:10 e:a exit:4"))
    assert result.returncode == 4
    assert "before the 60.000 s of --start-after" in result.stderr
    report = ergon.report()
    assert report.codes == ["ended-before-start"]
    assert {row["total"] for row in report.rows} == {None}


def test_a_command_that_ends_within_the_duration_is_not_waited_out(ergon):
    start = time.monotonic()
    report = ergon.profile("b:a touch:1000 e:a", options=["--duration", "1h"])
    assert time.monotonic() - start < 60
    assert report["a", "page-faults"]["total"] == faults(1000, 0)
    assert report["[all]", "wall"]["total"] == report.run["wall_ns"]


def test_each_pass_and_each_run_of_a_bench_counts_from_its_own_start(ergon):
    (ergon.directory / "in.json").write_text(
        json.dumps({"jobs": [{"pmc": ["page-faults"]}, {"pmc": ["minor-faults"]}]})
    )
    script = ergon.steps(f"b:a touch:3000 {EDGE} touch:1000 e:a")
    options = ["-q", "-o", "bench", "--warmup", "0", "--runs", "2", "-i", "in.json", "--start-after", "0.5"]
    assert ergon("bench", *options, "--", *script).returncode == 0
    report = ergon.report(directory="bench")
    assert report["a", "page-faults"]["total"] == faults(1000)
    assert report["a", "minor-faults"]["total"] == faults(1000)


def test_energy_is_that_of_the_limits(ergon, tmp_path):
    sysfs = Sysfs(tmp_path / "sys")
    meter = sysfs.zone(0, "package-0")
    steps = [f"{meter.command(joules * 10**6)}" for joules in (3, 8, 19)]
    script = "{}; sleep 0.62; {}; sleep 0.62; {}; sleep 0.05".format(*steps)
    options = ["-q", "-o", "run", "--sample-period", "10", *LIMITS]
    assert ergon("run", *options, "--", "sh", "-c", script, env=sysfs.env).returncode == 0
    assert ergon.report()["[all]", "energy"]["total"] == pytest.approx(5)


@pytest.mark.parametrize(
    ("option", "value"), [("--duration", "0"), ("--duration", "soon"), ("--start-after", "-1")]
)
def test_a_bad_time_is_refused(ergon, option, value):
    result = ergon("run", option, value, "--", "true")
    assert result.returncode == 125
    assert f"{option} " in result.stderr
    assert "a number of seconds" in result.stderr
    assert not (ergon.directory / "ergon-runs").exists()


def test_the_plan_shows_them(ergon):
    plan = ergon("run", "--dry-run", env=VARIABLES).stdout.splitlines()
    assert {"start-after: 0.5 s", "duration: 0.6 s"} <= set(plan)


@pytest.mark.parametrize("ending", ["e:long", "raise:9"])
def test_stacks_are_sampled_inside_only(perf, ending):
    """The process that is killed never learns that the recording has begun."""
    script = f"b:long getppid:200000 {EDGE} store:200000000 {EDGE} getppid:400000 {ending}"
    perf.record(script, EVENTS, ["--stacks=1000", *LIMITS], status=0 if ending == "e:long" else -9)
    rows = [row for row in perf.report("--by", "unit,function").rows if row["metric"] == "task-clock"]
    own = {(row["unit"], row["function"]): row["self"] for row in rows}
    assert "system_calls" not in {function for _, function in own}
    counted = perf.report()["[all]", "task-clock"]["total"]
    unit = "long" if ending == "e:long" else "[outside]"
    assert own[unit, "store"] == pytest.approx(counted, rel=0.4)
