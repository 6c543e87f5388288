"""More hardware events than counters, on the real arm64 kernel.

QEMU has few events, so these are twelve spellings of instructions and cycles. Each takes a counter, and each
counts two for a turn of the loop.
"""

import re
import statistics
from dataclasses import dataclass

import pytest
from harness import Guest, Job, Report
from warning_codes import find_warnings

INSTRUCTIONS, CYCLES = "instructions:u", "cycles:u"

# Each with its raw code. Packing in this order alone would part the two events of IPC.
EVENTS = {
    INSTRUCTIONS: 0x08,
    "r08:u": 0x08,
    "r11:u": 0x11,
    "inst_retired:u": 0x08,
    "cpu_cycles:u": 0x11,
    "cpu/event=0x8/u": 0x08,
    "cpu/event=0x11/u": 0x11,
    "cpu/inst_retired/u": 0x08,
    "cpu/cpu_cycles/u": 0x11,
    "r008:u": 0x08,
    "r011:u": 0x11,
    CYCLES: 0x11,
}
ALL = ",".join(EVENTS)

SHORT, LONG = TURNS = (100_000, 250_000)  # as in programs/loop.h
CALLS = 200
WORK = 2 * CALLS * sum(TURNS)

# What a span counts of ergon's own code. It is a constant through mrs, and differs a little through read().
MAX_OWN_INSTRUCTIONS = 2000
MAX_SPREAD = 700

# ERGON_COUNTER_READ, and the source that the report must then name.
READ_PATHS = {"user": "user", "syscall": "read"}
SCHEDULES = {"dwell": {}, "interval": {"interval": "1"}}
GROUPS = [["r08:u", "r11:u", "r008:u", "r011:u", "cpu_cycles:u"], ["inst_retired:u"]]


def job(name: str, workload: str = "alternate", number: int = CALLS, **settings: str) -> Job:
    environment = {f"ERGON_{key.upper()}": value for key, value in {"seed": "1", **settings}.items()}
    return Job(name, ["known_work", workload, number], environment, {"kernel.perf_user_access": 1})


def jobs_reading_by(read: str) -> list[Job]:
    groups = ";".join(",".join(group) for group in GROUPS)
    return [
        *(job(f"{name}-{read}", events=ALL, counter_read=read, **more) for name, more in SCHEDULES.items()),
        job(f"beside-{read}", number=40, events=INSTRUCTIONS, groups=groups, counter_read=read),
        job(f"rivals-{read}", "alternate-crowded", events=ALL, counter_read=read),
    ]


JOBS = [
    *(job for read in READ_PATHS for job in jobs_reading_by(read)),
    job("sequence", number=20, groups="r08:u;r11:u", rotate="sequence"),
    job("balanced", number=20, groups="r08:u;r11:u", interval="1"),
    job("oversized", number=1, groups=f"{ALL};r0008:u"),
    job("twelve-no-span", "no-span", 100_000_000, events=ALL),
    Job("kernel-multiplexing", ["multiplexed", CALLS, *EVENTS.values()]),
]

each_read_path = pytest.mark.parametrize("read", READ_PATHS)
each_schedule = pytest.mark.parametrize("schedule", SCHEDULES)


def assert_spans_count_the_loop(report: Report, event: str) -> None:
    rows = {n: report.row(f"loop {n}", event) for n in TURNS}
    own = [row[bound] - 2 * n for n, row in rows.items() for bound in ("min", "max")]
    assert 0 < min(own) <= max(own) < min(MAX_OWN_INSTRUCTIONS, min(own) + MAX_SPREAD), event
    for n, row in rows.items():
        assert row["total"] == pytest.approx(2 * n * row["calls"], rel=0.01), event


@each_read_path
@each_schedule
def test_twelve_events_are_all_measured_in_one_run(guest: Guest, schedule: str, read: str) -> None:
    report = guest.report(f"{schedule}-{read}")
    assert (report.run["complete"], report.run["passes"][0]["groups"], report.warnings) == (True, 2, [])
    assert report.calls() == {"wrapper": 1, f"loop {SHORT}": CALLS, f"loop {LONG}": CALLS}
    for event in EVENTS:
        assert report.events[event]["sources"] == [READ_PATHS[read]]
        assert_spans_count_the_loop(report, event)
        for n in TURNS:
            row = report.row(f"loop {n}", event)
            assert row["method"] == "estimated"
            # Now and then one span has an instruction more, between the reads of two of its counters.
            assert read != "user" or row["max"] - row["min"] <= 1
            assert row["measured"] == pytest.approx(CALLS / 2, rel=0.2 if schedule == "dwell" else 0)
            assert 0.999 * row["total"] < row["ci_low"] <= row["ci_high"] < 1.001 * row["total"]


@each_read_path
@each_schedule
def test_the_wrapper_is_estimated_from_its_parts(guest: Guest, schedule: str, read: str) -> None:
    report = guest.report(f"{schedule}-{read}")
    for event in EVENTS:
        row = report.row("wrapper", event)
        assert (row["method"], row["min"], row["max"]) == ("estimated", None, None)
        assert row["total"] - row["self"] == pytest.approx(WORK, rel=0.01)
        assert 0 < row["self"] < 2 * CALLS * MAX_OWN_INSTRUCTIONS


@each_read_path
def test_the_two_events_of_a_ratio_are_packed_together(guest: Guest, read: str) -> None:
    report = guest.report(f"dwell-{read}")
    for n in TURNS:
        # The groups differ in size, and so in how much of ergon's code they count.
        instructions, cycles = report.row(f"loop {n}", INSTRUCTIONS), report.row(f"loop {n}", CYCLES)
        assert instructions["measured"] == cycles["measured"]
        assert instructions["total"] == pytest.approx(cycles["total"], abs=10 * CALLS)
        (ratio,) = (ratio for ratio in report.ratios if ratio["unit"] == f"loop {n}")
        assert (ratio["ratio"], ratio["total"]) == ("IPC:u", pytest.approx(1, abs=1e-4))


@each_read_path
def test_a_hardware_event_beside_groups_stays_on(guest: Guest, read: str) -> None:
    report = guest.report(f"beside-{read}")
    assert not report.events[INSTRUCTIONS]["rotates"]
    for event in GROUPS[0] + GROUPS[1]:
        assert_spans_count_the_loop(report, event)
    for n in TURNS:
        row = report.row(f"loop {n}", INSTRUCTIONS)
        assert 0 < row["min"] - 2 * n <= row["max"] - 2 * n < MAX_OWN_INSTRUCTIONS
        assert (row["method"], row["measured"]) == ("exact", row["calls"])
        assert sum(report.row(f"loop {n}", group[0])["measured"] for group in GROUPS) == row["calls"]
    assert report.row("wrapper", INSTRUCTIONS)["method"] == "exact"


def test_sequence_locks_onto_abab_and_says_so(guest: Guest) -> None:
    report = guest.report("sequence")
    # The wrapper is the first call, and takes the first group.
    for n, met, unmet in ((SHORT, "r11:u", "r08:u"), (LONG, "r08:u", "r11:u")):
        row = report.row(f"loop {n}", met)
        assert (row["method"], row["measured"]) == ("exact", row["calls"])
        assert 0 < row["min"] - 2 * n <= row["max"] - 2 * n < MAX_OWN_INSTRUCTIONS
        assert report.row(f"loop {n}", unmet)["total"] is None
    assert report.warnings[:1] == find_warnings(report.warnings, "group-missed-by-sequence") != []
    assert report.warnings[1:] == find_warnings(report.warnings, "count-guessed", units="'wrapper'")


def test_balanced_gives_both_groups_to_both(guest: Guest) -> None:
    report = guest.report("balanced")
    for event in ("r08:u", "r11:u"):
        assert [report.row(f"loop {n}", event)["measured"] for n in TURNS] == [10, 10]
        assert_spans_count_the_loop(report, event)


def test_a_written_group_that_cannot_fit_is_refused_with_a_split(guest: Guest) -> None:
    message = guest.output_of("oversized")
    assert "group 1 does not fit the hardware counters" in message
    parts = [part.split(",") for part in re.findall(r"-g (\S+)", message)]
    assert [len(part) for part in parts] == [7, 5]  # the seventh is on the cycle counter
    assert sorted(parts[0] + parts[1]) == sorted(EVENTS)
    assert {row["metric"] for row in guest.report("oversized").rows} == {"time", "wall"}


@each_read_path
def test_groups_that_the_kernel_multiplexes_are_scaled_and_get_no_interval(guest: Guest, read: str) -> None:
    """The kernel keeps the larger group waiting longer, so each needs its own factor."""
    report = guest.report(f"rivals-{read}")
    work = {"wrapper": WORK} | {f"loop {n}": 2 * n * CALLS for n in TURNS}
    for event in EVENTS:
        for unit, truth in work.items():
            row = report.row(unit, event)
            assert (row["method"], row["ci_low"], row["min"]) == ("estimated", None, None)
            assert row["total"] == pytest.approx(truth, rel=0.03), (unit, event)
    assert not find_warnings(report.warnings, "heavy-tail")


def test_a_program_without_spans_gets_scaled_totals(guest: Guest) -> None:
    report = guest.report("twelve-no-span")
    assert report.calls() == {}
    for event in EVENTS:
        row = report.row("[all]", event)
        assert (row["method"], row["ci_low"]) == ("estimated", None)
        assert row["total"] == pytest.approx(200_000_000, rel=0.01)


@dataclass
class Reading:
    """What one event gained during one call."""

    turns: int
    count: int
    enabled_ns: int
    running_ns: int


def scaled(readings: list[Reading]) -> float:
    running_ns = sum(reading.running_ns for reading in readings)
    enabled_ns = sum(reading.enabled_ns for reading in readings)
    return sum(reading.count for reading in readings) * enabled_ns / running_ns if running_ns else 0


def error(value: float, truth: int) -> float:
    return abs(value / truth - 1)


@pytest.mark.parametrize("turns", TURNS)
def test_a_call_is_counted_better_than_by_kernel_multiplexing(guest: Guest, turns: int) -> None:
    """Errors are against the loop alone, so both sides pay for their own reads. `pytest -s` shows them."""
    truth = 2 * turns
    lines = guest.output_of("kernel-multiplexing").splitlines()
    readings = [reading for line in lines if (reading := Reading(*map(int, line.split()))).turns == turns]
    assert len(readings) == CALLS * len(EVENTS)
    by_event = [readings[i :: len(EVENTS)] for i in range(len(EVENTS))]
    errors = [error(scaled([reading]), truth) for reading in readings]
    blind = statistics.mean(reading.running_ns == 0 for reading in readings)
    scaled_once = max(error(scaled(calls), CALLS * truth) for calls in by_event)
    scaled_each = max(error(sum(scaled([call]) for call in calls), CALLS * truth) for calls in by_event)
    print(
        f"\n{CALLS} calls of {truth} instructions, {len(EVENTS)} events\n"
        f"  kernel: a call: worst {max(errors):.2%}, median {statistics.median(errors):.2%}, "
        f"mean {statistics.mean(errors):.2%}, read nothing {blind:.1%}; "
        f"worst total: {scaled_each:.2%} if each call is scaled, {scaled_once:.2%} if their sum is"
    )

    for name in (f"{schedule}-{read}" for schedule in SCHEDULES for read in READ_PATHS):
        report = guest.report(name)
        rows = [report.row(f"loop {turns}", event) for event in EVENTS]
        best, worst = (
            min(error(row["min"], truth) for row in rows),
            max(error(row["max"], truth) for row in rows),
        )
        total = max(error(row["total"], CALLS * truth) for row in rows)
        print(f"  ergon, {name}: a measured call: {best:.2%} to {worst:.2%}; worst total: {total:.2%}")
        assert worst < statistics.mean(errors)
        assert total < scaled_each
