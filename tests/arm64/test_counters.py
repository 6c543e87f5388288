"""Hardware counters on the real arm64 kernel, and on this machine's PMU if it has one."""

import os
from pathlib import Path

import pytest
from harness import NOBODY, Guest, Job, Report, build, clean_environment, execute, native_programs

INSTRUCTIONS = "instructions:u"
USER_READS = {"kernel.perf_user_access": 1}

# ERGON_COUNTER_READ, and the source that the report must then name.
READ_PATHS = {"user": "user", "syscall": "read"}

TURNS = [1, 2, 1000, 1_000_000, 20_000_000]
# More instructions than a 32-bit counter holds. Well past the wrap, because an overflow interrupt during the
# last read makes it start again, which adds instructions.
WRAPPING_TURNS = 2_200_000_000
REPEATS = 3

# The share of a begin and an end that lies between their two counter reads.
MAX_OWN_INSTRUCTIONS = 2000

# Raw event 8 is the architected instruction count. Each spelling takes a counter, and there are six.
SPELLINGS = [f"r{'0' * zeros}8:u" for zeros in range(8)]

SOFTWARE = ["task-clock", "page-faults", "context-switches"]


def counting(*events: str, read: str = "auto") -> dict[str, str]:
    return {"ERGON_EVENTS": ",".join(events), "ERGON_COUNTER_READ": read}


def jobs_reading_by(read: str) -> list[Job]:
    commands: dict[str, list[str | int]] = {
        "loops": ["span", *TURNS * REPEATS],
        "nested": ["nested", 1, 1000, 1_000_000],
        "crowded": ["crowded", 100_000_000],
    }
    return [
        Job(f"{name}-{read}", ["known_work", *command], counting(INSTRUCTIONS, read=read), USER_READS)
        for name, command in commands.items()
    ]


LOOPS: list[str | int] = ["known_work", "span", *TURNS]
MIXED: list[str | int] = ["known_work", "mixed", 100]
JOBS = [
    *(job for read in READ_PATHS for job in jobs_reading_by(read)),
    # Emulating this takes many seconds, and with read() it is the kernel that extends the counter.
    Job("wrap", ["known_work", "span", 1, WRAPPING_TURNS], counting(INSTRUCTIONS, read="user"), USER_READS),
    Job("auto-allowed", LOOPS, counting(INSTRUCTIONS), USER_READS),
    Job("auto-forbidden", LOOPS, counting(INSTRUCTIONS), {"kernel.perf_user_access": 0}),
    Job("cycle-counter", LOOPS, counting("cycles:u", INSTRUCTIONS, read="user"), USER_READS),
    Job("too-many", ["known_work", "span", 1_000_000, 1_000_000], counting(*SPELLINGS), USER_READS),
    Job("no-span", ["known_work", "no-span", 50_000_000], counting(INSTRUCTIONS)),
    Job("paranoid-default", MIXED, counting(*SOFTWARE, "instructions"), user=NOBODY),
    Job("paranoid-2", MIXED, counting(*SOFTWARE, "instructions"), {"kernel.perf_event_paranoid": 2}, NOBODY),
]


def assert_two_a_turn(report: Report, event: str, turns: list[int]) -> None:
    """Every span of n turns counted 2n, plus the same small constant."""
    rows = {n: report.row(f"loop {n}", event) for n in turns}
    assert {row["method"] for row in rows.values()} == {"exact"}
    extra = {(n, bound): row[bound] - 2 * n for n, row in rows.items() for bound in ("min", "max")}
    assert len(set(extra.values())) == 1, extra
    assert 0 < extra[turns[0], "min"] < MAX_OWN_INSTRUCTIONS


@pytest.mark.parametrize("read", READ_PATHS)
def test_a_loop_counts_two_instructions_a_turn(guest: Guest, read: str) -> None:
    report = guest.report(f"loops-{read}")
    assert report.run["complete"]
    assert report.events[INSTRUCTIONS]["sources"] == [READ_PATHS[read]]
    assert report.calls() == {f"loop {n}": REPEATS for n in TURNS}
    assert_two_a_turn(report, INSTRUCTIONS, TURNS)


def test_mrs_stays_exact_past_the_wrap_of_the_counter(guest: Guest) -> None:
    report = guest.report("wrap")
    assert report.events[INSTRUCTIONS]["sources"] == ["user"]
    assert_two_a_turn(report, INSTRUCTIONS, [1, WRAPPING_TURNS])


@pytest.mark.parametrize("read", READ_PATHS)
def test_self_leaves_the_inner_loop_out_and_total_has_it(guest: Guest, read: str) -> None:
    report = guest.report(f"nested-{read}")
    assert report.events[INSTRUCTIONS]["sources"] == [READ_PATHS[read]]
    for n in (1, 1000, 1_000_000):
        outer, inner = report.row(f"outer {n}", INSTRUCTIONS), report.row(f"inner {n}", INSTRUCTIONS)
        assert 0 < inner["total"] - 2 * 4 * n < MAX_OWN_INSTRUCTIONS
        assert 0 < outer["self"] - 2 * 3 * n < 2 * MAX_OWN_INSTRUCTIONS
        assert inner["self"] == inner["total"]
        assert outer["total"] == outer["self"] + inner["total"]


@pytest.mark.parametrize(("job", "source"), [("auto-allowed", "user"), ("auto-forbidden", "read")])
def test_mrs_is_used_only_where_the_kernel_allows_it(guest: Guest, job: str, source: str) -> None:
    report = guest.report(job)
    assert report.events[INSTRUCTIONS]["sources"] == [source]
    assert_two_a_turn(report, INSTRUCTIONS, TURNS)


def test_the_cycle_counter_is_read_beside_a_general_one(guest: Guest) -> None:
    report = guest.report("cycle-counter")
    for event in ("cycles:u", INSTRUCTIONS):  # QEMU takes one cycle for each instruction
        assert report.events[event]["sources"] == ["user"]
        assert_two_a_turn(report, event, TURNS)


def test_events_beyond_the_counters_take_turns(guest: Guest) -> None:
    report = guest.report("too-many")
    assert report.run["passes"][0]["groups"] == 2
    for event in SPELLINGS:
        assert report.events[event]["available"]
        row = report.row("loop 1000000", event)
        assert (row["calls"], row["measured"], row["method"]) == (2, 1, "estimated")
        assert 0 < row["total"] - 4_000_000 < 2 * MAX_OWN_INSTRUCTIONS


@pytest.mark.parametrize("read", READ_PATHS)
def test_a_count_that_the_kernel_multiplexed_is_estimated(guest: Guest, read: str) -> None:
    report = guest.report(f"crowded-{read}")
    assert report.row("before", INSTRUCTIONS)["method"] == "exact"
    row = report.row("loop 100000000", INSTRUCTIONS)
    assert row["method"] == "estimated"
    # Nine events share six counters, so a count left unscaled would be a third short.
    assert row["total"] == pytest.approx(200_000_000, rel=0.05)


def test_a_program_without_spans_gets_its_instruction_total(guest: Guest) -> None:
    report = guest.report("no-span")
    row = report.row("[all]", INSTRUCTIONS)
    assert report.calls() == {}
    assert row["method"] == "exact"
    assert 0 < row["total"] - 100_000_000 < 1_000_000  # the rest is start-up and exit


def assert_software_counts(report: Report) -> None:
    assert report.row("touch", "page-faults")["total"] == 100
    assert 100 <= report.row("sleep", "context-switches")["total"] <= 105
    # Guest time is an instruction count, whatever the host is doing: 2 ms for this loop.
    assert report.row("loop", "task-clock")["total"] == pytest.approx(2_000_000, rel=0.1)
    assert report.row("sleep", "task-clock")["total"] < report.row("sleep", "time")["total"] / 10


def test_a_user_whom_debian_refuses_perf_gets_counts_from_getrusage(guest: Guest) -> None:
    report = guest.report("paranoid-default")
    assert [report.events[event]["sources"] for event in SOFTWARE] == [["getrusage"]] * 3
    assert_software_counts(report)
    assert report.row("loop", "instructions")["method"] == "unavailable"
    assert "perf_event_paranoid" in report.events["instructions"]["note"]


def test_a_user_at_paranoid_2_gets_user_mode_counts_and_true_switches(guest: Guest) -> None:
    report = guest.report("paranoid-2")
    assert_software_counts(report)
    assert 0 < report.row("loop", "instructions")["total"] - 2_000_000 < MAX_OWN_INSTRUCTIONS
    assert "user" in report.events["instructions"]["note"]


@pytest.mark.parametrize("read", READ_PATHS)
def test_a_loop_counts_two_instructions_a_turn_on_this_machine(tmp_path: Path, read: str) -> None:
    command = [native_programs() / "known_work", "span", *TURNS * 10]
    execute(
        [build() / "bin/ergon", "run", "-o", tmp_path / "run", "-e", INSTRUCTIONS, "--", *command],
        clean_environment() | {"ERGON_COUNTER_READ": read},
    )
    report = Report(tmp_path / "run")
    event = report.events[INSTRUCTIONS]
    if not event["available"]:
        pytest.skip(f"this machine does not count instructions: {event['note']}")
    if read == "user" and not kernel_allows_user_reads():
        pytest.skip("this machine's kernel does not let programs read counters directly")
    assert READ_PATHS[read] in event["sources"]

    # Real processors count an instruction or so for each interrupt, so take the least of the repeats.
    constant = report.row("loop 1", INSTRUCTIONS)["min"] - 2
    assert 0 < constant < 10 * MAX_OWN_INSTRUCTIONS  # sanitizers add their own
    for n in TURNS:
        assert report.row(f"loop {n}", INSTRUCTIONS)["min"] == pytest.approx(
            2 * n + constant, rel=1e-4, abs=8
        )


def kernel_allows_user_reads() -> bool:
    switches = [*Path("/sys/bus/event_source/devices").glob("cpu*/rdpmc")]
    switches += Path("/proc/sys/kernel").glob("perf_user_access")
    # Only root may read x86's switch, which is on by default.
    return any(not os.access(path, os.R_OK) or path.read_text().strip() != "0" for path in switches)
