"""The program takes away or runs short of what ergon uses, goes on as it would, and is profiled right."""

import os
import resource

import pytest
from situations import (
    PAGES,
    assert_clean,
    assert_whole,
    assert_work,
    command,
    complaints,
    limit,
    unharmed,
    unsanitized,
)

SOFTWARE = "task-clock,page-faults,context-switches"

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to change user and root")
needs_descriptors = unsanitized("needs descriptors of its own")

FELL_BACK = ("*-counters-failed", "counted-with-getrusage")


def assert_all_work(report):
    assert_work(report, before=2, after=1, old_thread=1, new_thread=1, child=1)
    assert (report.calls["many"], report.run["complete"]) == (100_000, True), report.warnings
    assert_whole(report)


def assert_late_phase_is_counted(ergon):
    assert ergon.report("--by", "phase")["late", "[all]", "page-faults"]["total"] >= PAGES


@pytest.mark.parametrize("kind", ["file", "pipe", "counter"])
@pytest.mark.parametrize("descriptors", [256, 4096])
def test_descriptors_that_the_program_has_reused_are_left_alone(perf, kind, descriptors):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < descriptors:
        pytest.skip(f"needs a descriptor limit of {descriptors}")
    mine = perf.directory / "mine"
    mine.write_text("the program's own data")
    report = unharmed(
        perf, f"surroundings reuse {kind}", preexec_fn=limit(resource.RLIMIT_NOFILE, descriptors)
    )
    assert mine.read_text() == "the program's own data"
    assert_all_work(report)


def test_counting_goes_on_after_every_descriptor_is_closed(ergon):
    assert_all_work(unharmed(ergon, "surroundings close"))
    assert_late_phase_is_counted(ergon)


@pytest.mark.parametrize("situation", ["close", pytest.param("rights everything", marks=as_root)])
def test_threads_with_no_perf_events_go_on_counting(ergon, situation):
    assert_all_work(unharmed(ergon, f"surroundings {situation}", []))


def test_process_scope_goes_on_after_every_descriptor_is_closed(ergon):
    report = unharmed(ergon, "surroundings close", ["-e", "page-faults", "--scope", "process"])
    assert_work(report, after=1, new_thread=1, child=1)


def test_a_change_of_directory_changes_nothing(ergon):
    report = unharmed(ergon, "surroundings chdir")
    assert_all_work(report)
    assert_clean(report)


def test_a_change_of_directory_changes_nothing_without_the_launcher(ergon):
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": "page-faults"}
    assert ergon.execute(*command(ergon, "surroundings chdir"), env=variables).returncode == 0
    assert_work(ergon.report(), before=2, after=1, old_thread=1, new_thread=1, child=1)


@as_root
@pytest.mark.parametrize("kind", ["user", "root", "everything"])
def test_recording_goes_on_after_a_change_of_user_or_root(ergon, kind):
    report = unharmed(ergon, f"surroundings rights {kind}")
    assert_all_work(report)
    assert not list(ergon.directory.glob("jail/*"))
    assert {path.stat().st_uid for path in ergon.directory.glob("run/**/*")} == {0}


@as_root
def test_a_process_can_change_user_before_its_first_span(ergon):
    report = unharmed(ergon, "surroundings user_first")
    assert_work(report, after=1)
    assert report.run["complete"]


@as_root
def test_with_neither_launcher_nor_keeper_a_process_that_cannot_write_says_so(ergon):
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_NO_ARCHIVE": 1}
    result = ergon.execute(*command(ergon, "surroundings rights user"), env=variables)
    assert (result.returncode, result.stdout) == (0, "status 0\n")
    assert "was not recorded, because it cannot write to the run" in result.stderr


@pytest.mark.parametrize("error", ["EPERM", "ENOSYS"])
def test_the_program_can_forbid_perf_event_open_as_it_goes(perf, error):
    report = unharmed(perf, f"surroundings seccomp {error}")
    assert_all_work(report)
    assert report.warned(*FELL_BACK)


def test_where_perf_event_open_is_forbidden_from_the_start_faults_are_still_exact(refused):
    report = unharmed(refused, "surroundings chdir", ["-e", SOFTWARE, "--sample"])
    assert_all_work(report)


@pytest.mark.parametrize("descriptors", [32, 64])
def test_a_low_descriptor_limit_leaves_the_program_three_quarters(ergon, descriptors):
    report = unharmed(ergon, "surroundings headroom", preexec_fn=limit(resource.RLIMIT_NOFILE, descriptors))
    assert report.figures[0] >= descriptors * 3 // 4 - 3
    assert_all_work(report)


@needs_descriptors
def test_a_program_that_uses_up_its_descriptors_is_still_recorded(ergon):
    report = unharmed(ergon, "surroundings exhausted", preexec_fn=limit(resource.RLIMIT_NOFILE, 128))
    assert_work(report, before=1, new_thread=1, after=1)
    assert (report.calls["many"], report.run["complete"]) == (100_000, True), report.warnings


@pytest.mark.parametrize("locked", [0, 65536])
def test_a_low_locked_memory_limit_leaves_the_program_its_room(unprivileged, locked):
    options = {"preexec_fn": limit(resource.RLIMIT_MEMLOCK, locked)}
    report = unharmed(unprivileged, "surroundings at_once 50", **options)
    assert_work(report, thread=50)
    assert_clean(report)


def test_a_thousand_threads_at_once_outnumber_the_descriptors(ergon):
    ergon.memory_mib = 2048
    report = unharmed(ergon, "surroundings at_once 1000", preexec_fn=limit(resource.RLIMIT_NOFILE, 1024))
    assert_work(report, thread=1000)
    assert (report.run["threads"], report.run["complete"]) == (1000, True)
    assert complaints(report) == report.warned(*FELL_BACK, "private-buffer")


def test_ten_thousand_short_threads_share_a_few_files(ergon):
    ergon.memory_mib = 2048
    script = "stack:65536 repeat:2500 [ repeat:4 [ thread [ b:a e:a ] ] join ]"
    report = ergon.profile(script, "task-clock", options=["--no-archive", "--no-stacks"])
    assert (report.calls, report.run["threads"], report.warnings) == ({"a": 10_000}, 10_000, [])
    assert 1 <= len(list(ergon.directory.glob("run/*/*/*.seg"))) <= 4


@unsanitized("needs a larger stack")
def test_the_smallest_stack_is_enough_for_the_first_span(ergon):
    assert ergon.profile("stack:0 thread [ b:a pause resume e:a ] join", SOFTWARE).calls == {"a": 1}
