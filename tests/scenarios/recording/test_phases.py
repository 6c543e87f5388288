"""Phases, starting paused, and the program's own counters."""

import pytest
from support import exact_faults

FAULTS = "page-faults"
MS = 1_000_000
POOL = "thread [ post:0 repeat:3 [ await:1 touch:400 post:0 ] await:1 ] await:0"
CYCLES = (
    f"{POOL} repeat:3 [ touch:1000 phase:stw touch:10 post:1 await:0 sleep:30000 phase:other ] post:1 join"
)


STRADDLING = (
    "thread [ b:w post:0 await:1 touch:2000 post:0 await:1 e:w "
    "] await:0 phase:stw post:1 await:0 phase:end post:1 join"
)
FORKED = "phase:stw fork [ b:child touch:1000 e:child ] wait phase:other"


def test_a_span_that_missed_a_change_of_phase_is_named(ergon):
    report = ergon.profile(STRADDLING, by="phase")
    assert report["stw", "[all]", FAULTS]["total"] >= 2000
    assert report.warned("late-phase", unit="w")


def test_a_forked_child_counts_in_the_phase_that_it_inherits(ergon):
    assert ergon.profile(FORKED, by="phase")["stw", "[all]", FAULTS]["total"] >= 1000


def test_a_phase_event_that_needs_a_register_counts_from_the_start(perf, breakpoints):
    script = "store:1000 b:a store:100 e:a phase:stw store:10 phase:other"
    report = perf.profile(script, by="phase", options=["--phase-events", breakpoints[0]])
    counts = [report[phase, "[all]", breakpoints[0]]["total"] for phase in ("other", "stw")]
    assert counts == [1 + 1000 + 100, 10]  # the program writes once as it warms up


def test_a_custom_counter_is_not_scaled_up_to_spans_without_it(ergon):
    report = ergon.profile("b:a e:a counter:n b:a allocate:100 e:a b:a allocate:-30 e:a b:a allocate:5 e:a")
    assert (report["a", "n"]["measured"], report["a", "n"]["total"]) == (2, 105)
    assert report.warned("counter-fell")


@exact_faults
@pytest.mark.parametrize("where", ["ergon", "refused"])
def test_a_phase_has_the_whole_process_with_threads_that_never_call_ergon(request, where):
    report = request.getfixturevalue(where).profile(CYCLES, by="phase")
    assert report["stw", "[all]", FAULTS]["total"] == pytest.approx(1230, abs=5)
    assert report["other", "[all]", FAULTS]["total"] >= 3000
    assert report["stw", "[all]", "time"]["total"] >= 90 * MS
    assert {phase["name"]: phase["entries"] for phase in report.run["phases"]} == {"stw": 3, "other": 3}


@exact_faults
def test_getrusage_counts_for_the_process_under_a_modifier_that_leaves_nothing_out(refused):
    report = refused.profile("b:a touch:100 e:a", "page-faults:uk", options=["--scope", "process"])
    assert report["a", "page-faults:uk"]["total"] == 100


@pytest.mark.parametrize(
    "script", [CYCLES, f"pause touch:500 resume {CYCLES}", "touch:100", STRADDLING, FORKED]
)
def test_phases_add_up_to_the_process_total(ergon, script):
    whole = ergon.profile(script, "page-faults,context-switches")
    phases = [row for row in ergon.csv("--by", "phase") if row["unit"] == "[all]"]
    for metric in (FAULTS, "context-switches"):
        parts = sum(row["total"] for row in phases if row["metric"] == metric)
        assert parts == pytest.approx(whole["[all]", metric]["total"], abs=3)
    time = sum(row["total"] for row in phases if row["metric"] == "time")
    if script == FORKED:
        assert time >= whole.run["wall_ns"]  # both processes' times are added
    else:
        assert time <= whole.run["wall_ns"] if "pause" in script else time == whole.run["wall_ns"]


@exact_faults
def test_units_are_split_by_the_phase_that_they_ran_in(ergon):
    worker = "thread [ b:idle e:idle post:0 await:1 b:packet touch:8 e:packet post:0 ] await:0"
    script = f"{worker} b:main touch:1 phase:stw touch:2 post:1 await:0 phase:other touch:4 e:main join"
    report = ergon.profile(script, by="phase")
    selves = {
        (r["phase"], r["unit"]): r["self"]
        for r in report.rows
        if r["metric"] == FAULTS and r["unit"][0] != "["
    }
    assert selves == {("other", "main"): 5, ("other", "idle"): 0, ("stw", "main"): 2, ("stw", "packet"): 8}
    assert ergon.report().calls == report.calls == {"main": 1, "idle": 1, "packet": 1}
    assert (report["other", "main", "time"]["calls"], report.run["spans"]) == (1, 3)
    assert "phase stw" in ergon("report", "--by", "phase").stdout


@exact_faults
def test_phase_events_are_counted_for_phases_alone(perf):
    report = perf.profile(
        f"b:a e:a {CYCLES}", "task-clock", by="phase", options=["--phase-events", "minor-faults"]
    )
    assert report["stw", "[all]", "minor-faults"]["total"] == pytest.approx(1230, abs=5)
    assert perf.report()["a", "minor-faults"]["measured"] == 0


@exact_faults
def test_start_paused_counts_from_the_resume(ergon):
    script = (
        "touch:9000 b:warm e:warm phase:stw phase:other resume "
        "touch:300 phase:stw b:a touch:20 e:a pause touch:9000"
    )
    report = ergon.profile(script, by="phase", options=["--start-paused"])
    assert report.calls == {"a": 1}
    assert report["other", "[all]", FAULTS]["total"] == pytest.approx(300, abs=10)
    assert report["stw", "[all]", FAULTS]["total"] == pytest.approx(20, abs=10)
    assert {phase["name"]: phase["entries"] for phase in report.run["phases"]}["stw"] == 1


def test_a_program_that_starts_paused_and_never_resumes_counts_nothing(ergon):
    report = ergon.profile("touch:5000 b:a e:a", options=["--start-paused"])
    assert report.calls == {}
    assert not report["[all]", FAULTS]["total"]


def test_a_custom_counter_appears_like_any_event(ergon):
    spans = "allocate:5 b:outer allocate:10 b:inner allocate:200 e:inner b:inner allocate:300 e:inner e:outer"
    report = ergon.profile(f"counter:allocated {spans} thread [ {spans} ] join")
    outer, inner = report["outer", "allocated"], report["inner", "allocated"]
    assert (outer["total"], outer["self"], outer["method"]) == (1020, 20, "exact")
    assert (inner["calls"], inner["min"], inner["max"]) == (4, 200, 300)
    assert (report.event("allocated")["unit"], report.event("allocated")["sources"]) == (
        "bytes",
        ["callback"],
    )
    assert "allocated is in bytes" in ergon("report", "--sort", "allocated").stdout
    report.assert_adds_up()


def test_a_counter_that_is_added_late_counts_later_spans_on_every_thread(ergon):
    worker = "thread [ b:w e:w post:0 await:1 b:late allocate:7 e:late ] await:0"
    report = ergon.profile(f"{worker} b:early counter:allocated allocate:9 e:early post:1 join")
    assert (report["early", "allocated"]["total"], report["late", "allocated"]["total"]) == (None, 7)


def test_a_custom_counter_follows_pauses_assists_and_forks(ergon):
    helper = "thread [ assist:0 allocate:40 assisted ] join"
    child = "fork [ b:child allocate:3 e:child ] wait"
    report = ergon.profile(
        f"counter:n b:a allocate:1 pause allocate:500 resume current:0 {helper} e:a {child}"
    )
    assert (report["a", "n"]["total"], report["child", "n"]["total"]) == (41, 3)


@pytest.mark.parametrize("name", ["time", FAULTS, ""])
def test_a_counter_with_a_bad_name_is_refused_with_a_warning(ergon, name):
    report = ergon.profile(f"counter:{name} b:a e:a")
    assert report.warned("counter-not-added")
    assert [event["name"] for event in report.run["events"]] == [FAULTS]
