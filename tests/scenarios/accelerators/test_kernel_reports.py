"""How dispatches appear in reports, on runs whose times and counts are known."""

import random

import pytest
from forge import MS, START_NS, Run


@pytest.fixture
def process(ergon):
    process = Run(ergon.directory / "run").process()
    process.device(0, "")
    process.device(1, "")
    return process


def report_of(ergon, process, by="unit"):
    if not (process.directory / "meta").exists():
        process.write()
    return ergon.report("--by", by)


def figures(row):
    return row["total"], row["self"], row["method"]


def test_a_kernels_counts_are_in_its_callers_totals_and_its_time_is_not(ergon, process):
    waves = process.event("waves")
    for call in range(4):
        process.span("step", MS)
        if call % 2:
            process.dispatch(call // 2, ("step", "gemm"), START_NS, 5 * MS, {waves: 10 * call})
    report = report_of(ergon, process)
    assert figures(report["gemm", "time"]) == (10 * MS, 0, "exact")
    assert figures(report["step", "time"]) == (4 * MS, 4 * MS, "exact")
    assert figures(report["step", "waves"]) == figures(report["[all]", "waves"]) == (40, 0, "exact")
    by_device = report_of(ergon, process, "device")
    assert [by_device[f"cuda:{n}", "gemm", "waves"]["total"] for n in range(2)] == [10, 30]
    for grouped in (report, by_device, report_of(ergon, process, "thread")):
        grouped.assert_adds_up()


def test_calls_that_could_not_be_counted_are_guessed_and_their_callers_say_so(ergon, process):
    waves = process.event("waves")
    process.span("step", MS)
    for device, counts in ((0, {waves: 100}), (0, {waves: 100}), (1, {}), (1, {waves: 100})):
        process.dispatch(device, ("step", "gemm"), START_NS, MS, counts)
    report = report_of(ergon, process, "path")
    assert figures(report["step;gemm", "waves"]) == (400, 400, "estimated")
    assert figures(report["step", "waves"]) == figures(report["[all]", "waves"]) == (400, 0, "estimated")


def test_nothing_is_guessed_for_a_device_that_lacks_the_counter(ergon, process):
    waves = process.event("waves")
    process.dispatch(0, ("gemm",), START_NS, MS, {waves: 100})
    process.dispatch(1, ("gemm",), START_NS, MS)
    row = report_of(ergon, process)["gemm", "waves"]
    assert (row["calls"], row["measured"], row["total"]) == (2, 1, 100)


def test_a_rotated_counter_is_estimated_for_the_kernel_and_its_caller(ergon, process):
    waves = process.event("waves", groups=1)
    chance = random.Random(1)
    counts = [chance.randint(500, 1500) for _ in range(900)]
    process.span("step", MS)
    for call, count in enumerate(counts):
        process.dispatch(0, ("step", "gemm"), START_NS, MS, {} if call % 3 else {waves: count})
    report = report_of(ergon, process)
    for unit in ("gemm", "step", "[all]"):
        row = report[unit, "waves"]
        assert row["method"] == "estimated" and row["ci_low"] < sum(counts) < row["ci_high"] < 1.1 * sum(
            counts
        )


def test_the_table_gives_a_ratio_as_a_mean(ergon, process):
    busy = process.event("busy", decimals=2)
    for percent in (4000, 6050):
        process.dispatch(0, ("gemm",), START_NS, MS, {busy: percent})
    assert report_of(ergon, process)["gemm", "busy"]["total"] == 100.5
    table = ergon("report", "run").stdout
    assert "50.2\n" in table and "busy is a mean for each call" in table
