"""Wherever control comes from or goes to, the program goes on as it would, and its profile is right."""

import struct

import pytest
from situations import (
    ENVIRONMENT,
    EVERYTHING,
    assert_clean,
    assert_whole,
    assert_work,
    command,
    complaints,
    program,
    record,
    unharmed,
    unsanitized,
)
from support import SANITIZED
from warning_codes import DAMAGE

SOFTWARE = "task-clock,page-faults,context-switches"
TURNS = 20
JUMPS = 200

own_allocator = unsanitized("has an allocator of its own")


def test_exit_while_threads_record_and_start(ergon):
    report = unharmed(ergon, "unwinding exit", status=5)
    assert_work(report, last=1)
    assert report.calls["many"] >= 3000
    assert_whole(report)


@pytest.mark.parametrize("turn", range(3))
def test_every_span_that_ends_while_the_process_exits_is_counted(ergon, turn):
    assert record(ergon, "unwinding return", ["-e", "page-faults"]).returncode == 0
    ended = sum(struct.unpack("4l", (ergon.directory / "ended").read_bytes()))
    report = ergon.report()
    still_open = report.calls.get("counted [open]", 0)
    # A thread may be killed between a span's end and its own count.
    assert ended <= report.calls["counted"] <= ended + 4 - still_open
    if still_open and not SANITIZED:
        assert report["counted [open]", "page-faults"]["total"] <= still_open


def test_exit_counts_a_parked_threads_open_span(ergon):
    report = ergon.profile("thread [ b:parked touch:50 post:0 await:1 ] await:0 exit:0")
    assert report.run["complete"]
    assert report["parked [open]", "page-faults"]["total"] >= 50


@pytest.mark.parametrize("way", ["pthread_exit", "longjmp", "throw"])
def test_a_span_that_is_left_behind_ends_with_the_one_around_it(ergon, way):
    report = unharmed(ergon, f"unwinding {way}", by="path")
    inner = "guarded;inner" if way == "pthread_exit" else "guarded;bare;inner"
    assert report.calls == {"guarded": TURNS, "guarded;bare": TURNS, inner: TURNS, "after": 1}
    assert_work(report, after=1, **{inner: TURNS})
    (warning,) = complaints(report)
    assert (warning["code"], warning["fields"]) == ("end-skipped", {"unit": "bare", "times": TURNS})
    assert_whole(report)


def test_the_main_thread_can_exit_before_the_others(ergon):
    report = unharmed(ergon, "unwinding main_exits")
    assert_work(report, inner=1, after=2)
    assert (report.calls["left [open]"], report.run["complete"]) == (1, True)


def test_no_call_is_a_cancellation_point(ergon):
    report = unharmed(ergon, "unwinding cancel")
    assert_work(report, inner=1, after=1)
    assert (report.calls["many"], report.calls["left [open]"], report.run["complete"]) == (100_000, 1, True)


@unsanitized("does not survive such a cancellation itself")
def test_a_thread_can_be_cancelled_in_the_middle_of_a_call(ergon):
    report = unharmed(ergon, "unwinding cancel_async")
    (finished,) = report.figures
    assert finished <= report.calls["many"] <= finished + TURNS
    assert_work(report, after=1)
    assert_whole(report)


def test_constructors_and_destructors_of_every_kind_record(ergon):
    report = unharmed(ergon, "unwinding edges")
    assert_work(report, constructor=1, atexit=1, static_destructor=1, destructor=1)
    assert_work(report, thread_local_destructor=TURNS, key_destructor=TURNS)
    assert_clean(report)


@pytest.mark.parametrize("hooks", ["all", "none"])
def test_a_library_that_records_can_be_unloaded(ergon, hooks):
    situation = ["unloader", "unload", program(ergon, "libunloaded.so")]
    report = unharmed(ergon, situation, [*EVERYTHING, "--hooks", hooks])
    assert_work(report, load=5, plugin=5, unload=5)
    assert_clean(report)


@own_allocator
@pytest.mark.parametrize("options", [[], ["--exclude", "^thr"]])
def test_the_programs_own_malloc_records_under_its_lock(ergon, options):
    report = unharmed(ergon, "own_malloc threads", [*EVERYTHING, *options], timeout=60)
    assert (report.calls["main"], report.calls["thread"]) == (100, 4000)
    assert report["thread", "page-faults"]["measured"] == (0 if options else 4000)
    assert_clean(report)


@own_allocator
def test_the_programs_own_malloc_records_without_the_launcher(ergon):
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": f"{SOFTWARE},PERF_COUNT_SW_CPU_CLOCK"}
    variables["ERGON_EXCLUDE"] = "^thr"
    assert ergon.execute(*command(ergon, "own_malloc threads"), env=variables, timeout=60).returncode == 0
    report = ergon.report()
    assert (report.calls["main"], report.calls["thread"], report.run["complete"]) == (100, 4000, True)


@own_allocator
def test_threads_that_first_record_as_they_end_share_a_few_files(ergon):
    report = unharmed(ergon, "own_malloc late", ["-e", "page-faults", "--no-archive"])
    assert report.calls["late"] == 100
    assert len(list(ergon.directory.glob("run/*/*/*.seg"))) <= 16
    assert_clean(report)


@own_allocator
def test_a_fork_can_wait_for_a_malloc_that_waits_for_ergon(ergon):
    report = unharmed(ergon, "own_malloc fork", timeout=60)
    assert (report.calls["thread"], report.calls["child"], report.calls["fork_handler"]) == (100, 100, 2)
    assert_clean(report)


@pytest.mark.parametrize("options", [[], ["--include", "handler"]])
def test_a_handler_can_record_inside_malloc_while_another_thread_forks(ergon, options):
    report = unharmed(ergon, "signals in_malloc", [*EVERYTHING, *options], timeout=60)
    assert report.calls == {"handler": 40}
    assert_clean(report)


def test_signal_masks_handlers_and_children_are_the_programs_alone(ergon):
    assert_work(unharmed(ergon, "signals state"), work=2)


@unsanitized("needs a larger stack")
@pytest.mark.parametrize(
    ("options", "spans"),
    [(EVERYTHING, 100_000), (["-e", "page-faults", "--scope", "process"], 10), (["--exclude", "ou?ter"], 10)],
)
def test_every_call_fits_on_a_signal_stack_of_8_kib(ergon, options, spans):
    if ergon.execute(*command(ergon, "signals small_stack 1"), env=ENVIRONMENT).returncode:
        pytest.skip("the kernel's own frame is too large for such a stack on this CPU")
    report = unharmed(ergon, f"signals small_stack {spans}", options)
    assert report.calls == {"handler": 2, "many": 2 * spans, "job": 2, "outer": 2}
    assert max(report.figures) <= 4096
    assert report.run["complete"]


def test_a_handlers_span_is_either_recorded_or_reported(ergon):
    report = unharmed(ergon, "signals interrupts")
    dropped_calls = sum(warning["fields"]["times"] for warning in report.warned("reentered"))
    assert report.calls["many"] == 500_000
    assert report.calls.get("handler", 0) + dropped_calls / 2 == report.figures[0]
    assert_whole(report)


@pytest.mark.parametrize(
    "kind", ["plain", "faults", pytest.param("altstack", marks=unsanitized("needs more"))]
)
def test_recording_goes_on_after_a_handler_jumps_out_of_a_call(ergon, kind):
    report = unharmed(ergon, f"signals jumps {kind}")
    (finished,) = report.figures
    assert_work(report, before=1, after=1)
    assert (set(report.calls), report.calls["turn"]) == ({"before", "turn", "many", "after"}, JUMPS)
    assert finished <= report.calls["many"] <= finished + JUMPS
    assert_whole(report, ["time"])


def test_a_signal_handler_can_fork_in_the_middle_of_a_call(ergon):
    report = ergon.profile("b:first e:first alarmforks:60 [ b:a e:a ] wait b:last e:last", SOFTWARE)
    assert (report.calls["first"], report.calls["last"]) == (1, 1)
    assert not report.warned(*DAMAGE)
