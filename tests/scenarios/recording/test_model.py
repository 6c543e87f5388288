"""Seeded random programs, from the recorder to the report, against the plain model in model.py.

MODEL_SEEDS=1000 tries more of them.
"""

import os
import random
import shlex
from collections import Counter

import pytest
from model import BYTES, FAULTS, FEATURES, FIXED_FAULTS, Program, expected_rows
from support import OWN_ROWS, SANITIZED, Report

SEEDS = range(int(os.environ.get("MODEL_SEEDS", 12)))
VIEWS = ("unit", "path", "thread", "phase")
GROUPS = (FAULTS, "minor-faults")


def record(ergon, programs, how, settings):
    """Runs the programs one after another, and returns each thread's id."""
    variables = {f"ERGON_{name}": value for name, value in settings.items()}
    variables |= {"ERGON_OUTPUT": "run", "ERGON_SEGMENT_SIZE": "4K"}
    command = ["sh", "-c", " && ".join(shlex.join(map(str, ergon.steps(p.steps))) for p in programs)]
    if how == "ERGON=1":
        result = ergon.execute(*command, env=variables | {"ERGON": 1})
    else:
        result = ergon("run", "-q", *["--no-archive"] * (how == "raw"), "--", *command, env=variables)
    assert result.returncode == 0, result.stderr
    threads = [thread for program in programs for thread in program.threads]
    return dict(zip(threads, result.stdout.split(), strict=True))


def rows_of(report, metric):
    return {
        key[:-1]: row for key, row in report.index.items() if key[-1] == metric and key[-2] not in OWN_ROWS
    }


def check_calls(report, expected, by):
    """A row with no calls has only assists. The model gives an async span no phase."""
    calls = {key: row["calls"] for key, row in rows_of(report, "time").items() if row["calls"]}
    wanted = {key: row.calls for key, row in expected.items() if row.calls}
    if by == "phase":
        calls, wanted = ({k: n for k, n in c.items() if k[1] not in "xy"} for c in (calls, wanted))
    assert calls == wanted


def check_counts(report, expected, metric):
    rows = rows_of(report, metric)
    counts = {key: (row["total"], row["self"]) for key, row in rows.items() if row["total"]}
    assert counts == {k: (r.total[metric], r.own[metric]) for k, r in expected.items() if r.total[metric]}
    assert {rows[key]["method"] for key in counts} <= {"exact"}


def check_extremes(report, expected, metric):
    for key, row in rows_of(report, metric).items():
        counts = [counts[metric] for counts in expected[key].each_call]
        is_async = key[-1][-1] in "xy"
        assert (row["min"], row["max"]) == ((None, None) if is_async else (min(counts), max(counts))), key


def check_sum_rule(report):
    """Estimates are left out."""
    estimated = {row["metric"] for row in report.rows if row["method"] == "estimated"}
    rows = [row for row in report.rows if row["metric"] not in estimated]
    Report(report.document | {"rows": rows}).assert_adds_up()


def check_times_agree(reports, has_assists):
    """No model knows the times, but each view must share out the same ones, and by thread more."""

    def self_times(report):
        times = Counter()
        for key, row in rows_of(report, "time").items():
            times[key[-1].rpartition(";")[2]] += row["self"] or 0
        return +times

    for by in VIEWS:
        if by == "thread" and has_assists:
            assert self_times(reports[by]) >= self_times(reports["unit"])
        else:
            assert self_times(reports[by]) == self_times(reports["unit"]), by


def check_warnings(report, programs):
    misuses = sum((program.misuses for program in programs), Counter())
    counted = [(d["code"], d["fields"]) for d in report.diagnostics if "times" in d["fields"]]
    found = {(code, fields.get("unit")): fields["times"] for code, fields in counted if code != "late-phase"}
    assert found == misuses


def check(ergon, programs, names, counts_faults=True):
    metrics = [FAULTS] * (counts_faults and not SANITIZED)
    metrics += [BYTES] * all(program.counter_is_whole for program in programs)
    reports = {by: ergon.report("--by", by) for by in VIEWS}
    for by, report in reports.items():
        expected = expected_rows(programs, by, names)
        check_calls(report, expected, by)
        for metric in metrics:
            check_counts(report, expected, metric)
            if by != "phase" and "assists" not in programs[0].features:
                check_extremes(report, expected, metric)
        if by != "phase":
            check_sum_rule(report)
    assert reports["unit"].run["complete"]
    check_times_agree(reports, "assists" in programs[0].features)
    check_warnings(reports["unit"], programs)
    return reports


def programs_for(seed, how):
    """Seed 0 has every feature, and the others some. ERGON=1 gives a run to one process."""
    choose = random.Random(f"{seed} {how}")
    features = [feature for feature in FEATURES if seed == 0 or choose.random() < 0.6]
    count = 1 if how == "ERGON=1" else choose.choice([1, 1, 2])
    return [Program(choose.random(), features) for _ in range(count)]


@pytest.mark.parametrize("how", ["archived", "raw", "ERGON=1"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_reports_what_the_model_says(ergon, seed, how):
    programs = programs_for(seed, how)
    events = ["page-faults,task-clock", "page-faults", "page-faults,context-switches", "time"][seed % 4]
    names = record(ergon, programs, how, {"EVENTS": events})
    check(ergon, programs, names, counts_faults=FAULTS in events)


@pytest.mark.parametrize("seed", SEEDS)
def test_rotation_leaves_the_rest_exact_and_estimates_a_fixed_cost(ergon, seed):
    how = ["archived", "raw"][seed % 2]
    programs = programs_for(seed, f"{how}, rotated")
    schedule = [{}, {"INTERVAL": 2}, {"ROTATE": "sequence"}][seed % 3]
    names = record(ergon, programs, how, {"GROUPS": ";".join(GROUPS), "SEED": seed} | schedule)
    report = check(ergon, programs, names, counts_faults=False)["unit"]
    rows = [report["fixed", event] for event in GROUPS if "fixed" in report.calls]
    assert sum(row["measured"] for row in rows) == report.calls.get("fixed", 0)
    for row in (row for row in rows if row["measured"] and not SANITIZED):
        assert (row["min"], row["max"], row["total"]) == (FIXED_FAULTS,) * 2 + (FIXED_FAULTS * row["calls"],)


def test_the_long_programs_fill_several_segments_on_several_threads(ergon):
    programs = [Program(8, FEATURES, 1200)]
    check(ergon, programs, record(ergon, programs, "raw", {"EVENTS": FAULTS}))
    assert len(list(ergon.directory.glob("run/*/*/*-2.seg"))) >= 2
