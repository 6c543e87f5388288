"""Spans that do known work report that work."""

import shutil

import pytest
from support import BUSY, exact_faults

SOFTWARE = "task-clock,page-faults,context-switches,cpu-migrations"
NESTED = "b:outer touch:100 repeat:3 [ b:inner touch:50 e:inner ] b:inner touch:7 e:inner e:outer"
MS = 1_000_000


def assert_nested_faults(report, metric="page-faults", times=1):
    outer, inner = report["outer", metric], report["inner", metric]
    assert (outer["calls"], outer["total"], outer["self"]) == (times, 257 * times, 100 * times)
    assert (inner["calls"], inner["total"], inner["self"]) == (4 * times, 157 * times, 157 * times)
    assert (inner["min"], inner["max"], inner["method"]) == (7, 50, "exact")
    report.assert_adds_up()


@exact_faults
@pytest.mark.parametrize("options", [(), ("--clock", "monotonic")])
def test_fresh_pages_are_faults_with_self_and_total(ergon, options):
    assert_nested_faults(ergon.profile(NESTED, SOFTWARE, options=options))


@exact_faults
def test_faults_are_right_on_any_thread(ergon):
    assert_nested_faults(ergon.profile(f"repeat:8 [ thread [ {NESTED} ] ] {NESTED} join"), times=9)


@exact_faults
def test_several_fault_events_count_together(perf):
    report = perf.profile(f"{BUSY} {NESTED}", "minor-faults,major-faults,pagefaults")
    assert_nested_faults(report, "minor-faults")
    assert_nested_faults(report, "pagefaults")
    assert report["outer", "major-faults"]["total"] == 0


@exact_faults
def test_faults_stay_exact_while_the_method_of_reading_changes(ergon):
    """A burst is more than the samples allowed in a tick, and the sleep has the kernel note the period."""
    quiet, single, burst = "b:quiet getppid:4 e:quiet", "b:one touch:1 e:one", "b:burst touch:1500 e:burst"
    report = ergon.profile(
        f"repeat:20 [ repeat:3000 [ {quiet} ] sleep:100 {single} {quiet} {burst} {single} {burst} ]", SOFTWARE
    )
    for unit, faults in (("quiet", 0), ("one", 1), ("burst", 1500)):
        assert (report[unit, "page-faults"]["min"], report[unit, "page-faults"]["max"]) == (faults, faults)


@exact_faults
@pytest.mark.parametrize("where", ["ergon", "refused"])
def test_a_million_empty_spans_have_no_faults_even_across_a_sync(request, where):
    half = "repeat:500000 [ b:empty e:empty ]"
    report = request.getfixturevalue(where).profile(f"b:outer {half} sync {half} e:outer")
    assert report["empty", "page-faults"]["calls"] == 1_000_000
    assert report["empty", "page-faults"]["total"] == 0
    assert report["outer", "page-faults"]["total"] == 0


@exact_faults
def test_new_names_deep_nesting_and_async_spans_cause_no_faults(ergon):
    deep = "repeat:3000 [ b:deep ] repeat:3000 [ e:deep ]"
    report = ergon.profile(f"b:outer names:20000 {deep} repeat:3000 [ ab:0:job ] warn:hello e:outer")
    assert report["outer", "page-faults"]["total"] == 0
    assert report.calls["name19999"] == 1


@exact_faults
def test_recursion_counts_once_in_the_total(ergon):
    report = ergon.profile("b:f touch:1 b:g touch:2 b:f touch:4 b:f touch:8 e:f e:f e:g e:f b:f touch:16 e:f")
    assert (report["f", "page-faults"]["total"], report["f", "page-faults"]["self"]) == (31, 29)
    assert report["g", "page-faults"]["total"] == 14
    assert ergon.report("--by", "path")["f;g;f", "page-faults"]["total"] == 12


@exact_faults
def test_each_thread_has_its_own_rows(ergon):
    result = ergon.record("tid b:work touch:10 e:work thread [ tid b:work touch:30 e:work ] join")
    main, worker = result.stdout.split()
    report = ergon.report("--by", "thread")
    assert report[main, "work", "page-faults"]["total"] == 10
    assert report[worker, "work", "page-faults"]["total"] == 30
    report.assert_adds_up()


def test_work_outside_spans_and_on_unrecorded_threads_is_outside(ergon):
    report = ergon.profile("touch:3000 b:a e:a touch:2000 thread [ touch:4000 ] join")
    assert report["[outside]", "page-faults"]["self"] >= 9000
    report.assert_adds_up()


def assert_sleeps_are_switches(report):
    naps = report["nap", "context-switches"]
    assert naps["min"] >= 1
    assert naps["total"] >= 40
    assert naps["total"] <= report["[all]", "context-switches"]["total"]
    assert report["empty", "context-switches"]["min"] == 0


NAPS = "repeat:40 [ b:nap sleep:2000 e:nap b:empty e:empty ]"


@pytest.mark.parametrize("first", ["", BUSY], ids=["getrusage", "perf"])
def test_sleeps_are_context_switches(ergon, first):
    assert_sleeps_are_switches(ergon.profile(f"{first} {NAPS}", SOFTWARE))


@pytest.mark.parametrize("events", ["context-switches", "context-switches:u", SOFTWARE])
def test_an_unprivileged_user_gets_true_context_switches(unprivileged, events):
    report = unprivileged.profile(
        f"{NAPS} {BUSY} {NAPS}", events.replace("context-switches:u", "context-switches,cs:u")
    )
    assert_sleeps_are_switches(report)
    assert report.event("context-switches")["sources"] == ["getrusage"]
    if ":u" in events:
        assert report["nap", "cs:u"]["total"] == report["nap", "context-switches"]["total"]


@exact_faults
def test_an_unprivileged_user_is_told_what_is_missing(unprivileged):
    report = unprivileged.profile(NESTED, SOFTWARE)
    assert_nested_faults(report)
    migrations = report["outer", "cpu-migrations"]
    assert (migrations["method"], migrations["measured"], migrations["total"]) == ("unavailable", 0, None)
    assert report.warned("paranoid-*", events="cpu-migrations")
    assert report.warned("user-mode-only", events="page-faults")


@exact_faults
def test_faults_and_switches_come_from_getrusage_where_perf_is_refused(refused):
    report = refused.profile(f"{NESTED} thread [ {NAPS} ] join", SOFTWARE)
    assert_nested_faults(report)
    assert_sleeps_are_switches(report)
    assert report.warned("counted-with-getrusage", events="page-faults")
    assert report.warned("counted-with-getrusage", events="task-clock")
    assert report["outer", "cpu-migrations"]["method"] == "unavailable"


@pytest.mark.parametrize("where", ["ergon", "refused"])
def test_cpu_time_follows_work_and_not_sleep(request, where):
    script = "repeat:10 [ b:work spin:5000 e:work b:nap sleep:20000 e:nap ]"
    report = request.getfixturevalue(where).profile(script, "task-clock")
    work, nap = report["work", "task-clock"], report["nap", "task-clock"]
    assert 49 * MS <= work["total"] <= report["work", "time"]["total"]
    assert report["nap", "time"]["total"] >= 200 * MS
    assert nap["total"] < report["nap", "time"]["total"] / 2
    assert (work["method"], work["ci_low"]) == ("derived", None)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_time_lies_within_the_monotonic_clock_around_it(ergon, clock):
    script = "b:warm e:warm clock b:a clock sleep:300000 clock e:a clock"
    before, first, last, after = map(int, ergon.record(script, "time", ["--clock", clock]).stdout.split())
    report = ergon.report()
    assert (last - first) * 0.9999 <= report["a", "time"]["total"] <= (after - before) * 1.0001
    assert clock == "auto" or report.run["clock"] == "monotonic"


def test_tracepoints_leave_out_the_system_calls_of_ergon(private_mounts):
    ergon = private_mounts(
        "{ test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing; }"
    )
    calls, everything = "syscalls:sys_enter_getppid", "raw_syscalls:sys_enter"
    script = "b:outer repeat:20000 [ b:a getppid:3 e:a ] b:nap sleep:1000 e:nap getppid:5 e:outer"
    report = ergon.profile(script, f"{calls},{everything},task-clock,page-faults")
    assert (report["a", calls]["min"], report["a", calls]["max"]) == (3, 3)
    assert (report["a", everything]["min"], report["a", everything]["max"]) == (3, 3)
    assert report["nap", everything]["total"] == 1
    assert report["outer", everything]["self"] == 5


def test_breakpoints_count_writes(perf, breakpoints):
    events = breakpoints[:4]
    report = perf.profile("store:11 b:a store:25 b:b store:4 e:b e:a", ",".join(events))
    for event in events:
        assert (report["a", event]["total"], report["a", event]["self"]) == (29, 25)


def test_a_hybrid_cpu_adds_up_both_kinds_of_core(perf, tmp_path):
    """Both made-up core PMUs are really the msr PMU, so each counts every tick of the TSC."""
    if "from perf" not in perf("run", "--dry-run", "-e", "msr/tsc/").stdout:
        pytest.skip("needs the msr PMU, and the right to count in the kernel")
    for number, name in enumerate(("cpu_core", "cpu_atom")):
        pmu = tmp_path / "sys/bus/event_source/devices" / name
        pmu.mkdir(parents=True)
        shutil.copy("/sys/bus/event_source/devices/msr/type", pmu)
        (pmu / "cpus").write_text(f"{number}\n")
    events = "r0,cpu_atom/config=0/"
    report = perf.profile("b:a spin:50000 e:a", events, env={"ERGON_SYSFS_ROOT": tmp_path / "sys"})
    assert report["a", "r0"]["total"] == pytest.approx(
        2 * report["a", "cpu_atom/config=0/"]["total"], rel=0.05
    )
    assert (report["a", "r0"]["method"], report.event("r0")["sources"]) == ("exact", ["read"])
