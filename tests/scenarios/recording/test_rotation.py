"""Groups in rotation, filters and passes. Both groups count faults, so each has the same known truth."""

import pytest
from support import exact_faults

FIRST, SECOND = "page-faults", "minor-faults"
TWO = ["-g", FIRST, "-g", SECOND]
ABAB = "repeat:100 [ b:A touch:3 e:A b:B touch:7 e:B ]"

pytestmark = exact_faults


def rotate(ergon, script, *options, by="unit", output="run"):
    ergon.record(script, None, [*TWO, *options], output=output)
    return ergon.report("--by", by, directory=output)


def cells(row, *keys):
    return tuple(row[key] for key in keys)


def assert_holds(row, truth):
    assert row["method"] == "estimated"
    assert row["ci_low"] <= truth <= row["ci_high"], row


def test_sequence_locks_onto_abab_and_says_so(ergon):
    report = rotate(ergon, ABAB, "--rotate", "sequence")
    assert cells(report["A", FIRST], "measured", "total", "method") == (100, 300, "exact")
    assert cells(report["A", SECOND], "calls", "measured", "total", "method") == (100, 0, None, "unavailable")
    assert cells(report["B", SECOND], "measured", "total") == (100, 700)
    assert report.warned("group-missed-by-sequence", units="'A' (minor-faults)")


def test_balanced_gives_both_groups_to_both(ergon):
    report = rotate(ergon, ABAB, "--interval", "1")
    for unit, faults in (("A", 3), ("B", 7)):
        for event in (FIRST, SECOND):
            expected = (50, 100 * faults, 100 * faults, faults, faults, "estimated")
            assert cells(report[unit, event], "measured", "total", "self", "min", "max", "method") == expected
            assert_holds(report[unit, event], 100 * faults)
    assert report["A", "time"]["method"] == "exact"
    assert report.warnings == []


@pytest.mark.parametrize("interval", [1, 2, 5])
def test_sequence_is_the_call_number_over_the_interval_modulo_the_groups(ergon, interval):
    """Each thread counts from 0, and a filtered span does not count."""
    calls = " ".join(f"b:skip e:skip b:u{n} e:u{n}" for n in range(17))
    options = ["-g", "major-faults", "--rotate", "sequence", "--interval", str(interval), "--exclude", "skip"]
    report = rotate(ergon, f"{calls} thread [ {calls} ] join", *options)
    for n in range(17):
        measured = [report[f"u{n}", event]["measured"] for event in (FIRST, SECOND, "major-faults")]
        assert measured == [2 * (group == n // interval % 3) for group in range(3)]


def test_an_interval_counts_each_units_own_calls(ergon):
    """Call n touches 2^n pages, so a sum tells which calls a group had."""
    calls = " ".join(f"b:A touch:{2**n} e:A b:other e:other" for n in range(6))
    report = rotate(ergon, calls, "--interval", "3")
    assert {cells(report["A", event], "measured", "min", "max") for event in (FIRST, SECOND)} == {
        (3, 1, 4),
        (3, 8, 32),
    }


@pytest.mark.parametrize("options", [["--interval", "1"], []])
def test_a_cost_that_repeats_every_second_call_does_not_lock_on(ergon, options):
    report = rotate(ergon, "repeat:150 [ b:A touch:2 e:A b:A touch:6 e:A ]", "--seed", "1", *options)
    for event in (FIRST, SECOND):
        row = report["A", event]
        assert_holds(row, 1200)
        assert (row["min"], row["max"]) == (2, 6)
        assert row["ci_high"] - row["ci_low"] < 300


def test_a_seed_repeats_the_draws(ergon):
    script = " ".join(f"b:A touch:{n + 1} e:A" for n in range(40))
    seeds = ["1", "1", "2"]
    runs = [
        rotate(ergon, script, "--interval", "1", "--seed", s, output=f"run{i}") for i, s in enumerate(seeds)
    ]
    assert runs[0]["A", FIRST] == runs[1]["A", FIRST] != runs[2]["A", FIRST]


def test_events_beside_groups_stay_on(ergon):
    report = rotate(ergon, ABAB, "-e", "faults")
    assert cells(report["A", "faults"], "measured", "total", "method") == (100, 300, "exact")
    assert (report.event("faults")["rotates"], report.event(FIRST)["rotates"]) == (False, True)
    assert 0 < report["A", FIRST]["measured"] < 100


@pytest.mark.parametrize("options", [["--interval", "1"], []])
def test_a_parent_is_estimated_from_its_parts(ergon, options):
    script = "repeat:200 [ b:P touch:10 b:C touch:5 e:C touch:1 b:C touch:5 e:C touch:3 e:P ]"
    report = rotate(ergon, script, *options)
    for event in (FIRST, SECOND):
        assert cells(report["P", event], "total", "self", "min", "max") == (4800, 2800, None, None)
        assert_holds(report["P", event], 4800)
        assert cells(report["C", event], "total", "min", "max") == (2000, 5, 5)


@pytest.mark.parametrize("options", [["--interval", "1"], [], ["--rotate", "sequence", "--interval", "3"]])
@pytest.mark.parametrize(("ending", "name"), [("e:main", "main"), ("", "main [open]")])
def test_a_span_around_the_whole_program_does_not_stop_rotation(ergon, options, ending, name):
    report = rotate(ergon, f"b:main {ABAB} {ending}", *options)
    for event in (FIRST, SECOND):
        assert (report["A", event]["total"], report["B", event]["total"]) == (300, 700)
        assert report[name, event]["total"] == pytest.approx(1000, rel=0.1)
        assert cells(report[name, event], "method", "min") == ("estimated", None)


def test_recursion_counts_once_in_an_estimate(ergon):
    report = rotate(ergon, "repeat:100 [ b:f touch:1 b:f touch:2 e:f e:f ]", "--interval", "1")
    assert cells(report["f", FIRST], "total", "self") == (300, 300)


def test_rare_units_among_fast_ones_meet_every_group(ergon):
    report = rotate(ergon, "repeat:2 [ repeat:300000 [ b:fast e:fast ] b:rare touch:50 e:rare ]")
    for event in (FIRST, SECOND):
        assert cells(report["rare", event], "measured", "total", "ci_low") == (1, 100, None)
        assert 0 < report["fast", event]["measured"] < 600_000
    assert report["fast", FIRST]["measured"] + report["fast", SECOND]["measured"] == 600_000


def test_short_threads_add_up_to_every_group(ergon):
    report = rotate(ergon, "repeat:40 [ thread [ b:A touch:3 e:A ] join ]")
    assert cells(report["A", FIRST], "measured", "total") == (20, 120)


def test_a_unit_with_one_call_has_an_empty_cell_and_a_warning(ergon):
    report = rotate(ergon, "b:once touch:4 e:once")
    assert {report["once", event]["total"] for event in (FIRST, SECOND)} == {4, None}
    assert report.warned("too-few-calls", units="'once'")


def test_a_unit_at_many_paths_gets_an_interval_from_all_of_them(ergon):
    report = rotate(ergon, " ".join(f"b:p{n} b:A touch:4 e:A b:A touch:4 e:A e:p{n}" for n in range(40)))
    assert_holds(report["A", FIRST], 320)
    assert ergon.report("--by", "path")["p0;A", FIRST]["ci_low"] is None


def test_a_heavy_tail_is_warned_of(ergon):
    report = rotate(ergon, "repeat:100 [ b:A touch:1 e:A ] b:A touch:3000 e:A", "--interval", "1")
    assert report.warned("heavy-tail", units=(f"'A' ({FIRST})", f"'A' ({SECOND})"))


def test_a_costly_call_that_no_event_saw_is_told_by_its_cpu_time(ergon):
    script = "b:A spin:15000 touch:1 e:A repeat:99 [ b:A touch:1 e:A ]"
    assert rotate(ergon, script, "--interval", "1", "-e", "task-clock").warned("heavy-tail", units="'A'")


def test_a_part_that_never_met_a_group_is_not_passed_off_as_zero(ergon):
    report = rotate(ergon, "b:main touch:20000 repeat:10 [ b:A touch:1 e:A ] e:main")
    assert sorted(str(report["main", event]["self"]) for event in (FIRST, SECOND)) == ["20000", "None"]
    for event in (FIRST, SECOND):
        parts = [row["self"] or 0 for row in report.rows if row["metric"] == event]
        assert sum(parts) == pytest.approx(report["[all]", event]["total"], abs=3)


def test_a_filter_that_matches_nothing_is_warned_of(ergon):
    assert ergon.profile(ABAB, options=["--include", "zzz"]).warned("all-filtered")


def test_pauses_are_left_out_under_rotation(ergon):
    script = "repeat:60 [ b:A touch:2 pause touch:30 b:hidden e:hidden resume touch:1 e:A ]"
    report = rotate(ergon, script, "--interval", "1")
    assert report.calls == {"A": 60}
    assert cells(report["A", FIRST], "measured", "total") == (30, 180)


def test_rotation_works_where_perf_is_refused(refused):
    assert rotate(refused, ABAB)["B", SECOND]["total"] == 700


def test_the_table_marks_estimates_with_their_margins(ergon):
    rotate(ergon, ABAB, "--interval", "1")
    assert ergon("report").stdout.count("~700 +-0%") == 2


def test_ten_breakpoints_share_four_registers(perf, breakpoints):
    report = perf.profile(
        "repeat:60 [ b:A store:2 b:B store:5 e:B e:A ]", ",".join(["page-faults", *breakpoints])
    )
    assert report.run["passes"][0]["groups"] == 3
    assert report["A", "page-faults"]["measured"] == 60
    for event in breakpoints:
        assert cells(report["B", event], "measured", "total", "min", "max") == (20, 300, 5, 5)
        assert cells(report["A", event], "total", "self") == (420, 120)


def test_a_device_is_a_thread_in_the_order_of_first_calls(ergon):
    script = "b:main touch:2 e:main thread [ b:worker touch:5 e:worker b:main touch:9 e:main ] join"
    report = ergon.profile(script, f"{FIRST}:device=0,{SECOND}:device=1")
    assert cells(report["main", FIRST], "calls", "measured", "total") == (2, 1, 2)
    assert (report["worker", FIRST]["total"], report["worker", SECOND]["total"]) == (None, 5)


def test_a_group_that_is_empty_on_a_device_drops_out_there(ergon):
    report = ergon.profile(
        ABAB, None, options=["-g", FIRST, "-g", f"{SECOND}:device=1", "--rotate", "sequence"]
    )
    assert (report["A", FIRST]["measured"], report["B", FIRST]["measured"]) == (100, 100)


def test_filtered_units_keep_their_time_and_exclusion_wins(ergon):
    names = ["conv1", "conv2", "conv_x", "relu", "_ZN2at5conv3Ev"]
    script = "b:outer1 " + " ".join(f"b:{name} touch:3 e:{name}" for name in names) + " e:outer1"
    preload = {"LD_PRELOAD": "libstdc++.so.6"}
    report = ergon.profile(script, options=["--include", r"[a-z]\d(\(|$)", "--exclude", "2"], env=preload)
    counted = {unit for unit in report.calls if report[unit, FIRST]["measured"]}
    assert counted == {"outer1", "conv1", "at::conv3()"}
    assert report["relu", "time"]["measured"] == 1
    assert cells(report["outer1", FIRST], "total", "self") == (15, 0)
    report.assert_adds_up()


def test_iterations_count_each_units_calls_from_one(ergon):
    script = " ".join(f"b:A touch:{2**n} e:A b:B e:B" for n in range(8))
    report = ergon.profile(script, options=["--iterations", "[1, 3, [5-6]]"])
    assert cells(report["A", FIRST], "calls", "measured", "total", "method") == (
        8,
        4,
        1 + 4 + 16 + 32,
        "exact",
    )
    assert report.warned("chosen-iterations-only")
    report.assert_adds_up()


def test_an_estimate_covers_the_chosen_iterations_only(ergon):
    script = "repeat:10 [ b:A touch:100 e:A ] repeat:40 [ b:A touch:2 e:A ]"
    report = rotate(ergon, script, "--iterations", "11-50", "--interval", "1")
    assert cells(report["A", FIRST], "calls", "measured", "total") == (50, 20, 80)


def test_rotation_without_the_launcher(ergon):
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_GROUPS": f"{FIRST};{SECOND}", "ERGON_INTERVAL": 1}
    assert ergon.execute(*ergon.steps(ABAB), env=variables).stderr == ""
    assert cells(ergon.report()["B", SECOND], "measured", "total") == (50, 700)


def test_a_killed_program_keeps_its_estimates(ergon):
    ergon.record(f"{ABAB} raise:9", None, TWO, status=-9)
    assert ergon.report()["B", FIRST]["total"] == 700


@pytest.mark.parametrize("by", ["unit", "path"])
def test_jobs_are_passes_that_are_reported_together(ergon, by):
    (ergon.directory / "jobs.yml").write_text(
        f"jobs:\n- pmc: [{FIRST}]\n  kernel_include_regex: A\n- pmc: [{SECOND}]\n- pmc: [{FIRST}]\n"
    )
    report = ergon.profile(f"b:P {ABAB} e:P", None, by, options=["-i", "jobs.yml"])
    a, b = ("A", "B") if by == "unit" else ("P;A", "P;B")
    assert report.calls == {"P": 1, a: 100, b: 100}
    for event in (FIRST, SECOND):
        assert cells(report[a, event], "calls", "measured", "total", "method") == (100, 100, 300, "exact")
        assert report[b, event]["total"] == 700
    assert sum(row["unit"] == "[all]" for row in report.rows) == len(["time", FIRST, SECOND, "wall"])
    assert (len(report.run["passes"]), report.run["complete"]) == (3, True)
    assert ergon("report", "--tree").stdout.count("\n  A ") == 1
