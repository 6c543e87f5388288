"""Whatever the program does, and whatever fails in ergon, the program goes on and its profile is right."""

import os
import resource

import pytest
from support import SANITIZED, exact_faults

SOFTWARE = "task-clock,page-faults,context-switches"


def limit(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def test_without_ergon_nothing_happens(ergon):
    result = ergon.execute(*ergon.steps("b:a ab:0:x ae:0 pause resume e:a e:a names:3 warn:x print:done"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")
    assert os.listdir(ergon.directory) == []


def test_ten_thousand_short_threads_share_a_few_files(ergon):
    report = ergon.profile(
        "repeat:2500 [ repeat:4 [ thread [ b:a e:a ] ] join ]", "task-clock", options=["--no-archive"]
    )
    assert (report.calls, report.run["threads"], report.warnings) == ({"a": 10_000}, 10_000, [])
    assert 1 <= len(list(ergon.directory.glob("run/*/*/*.seg"))) <= 4


@exact_faults
def test_more_threads_than_descriptors_fall_back_and_leave_the_program_room(ergon):
    script = "nextfd repeat:300 [ thread [ b:a touch:5 e:a post:0 await:1 ] ] repeat:300 [ await:0 ] nextfd"
    result = ergon.record(
        f"{script} repeat:300 [ post:1 ] join", SOFTWARE, preexec_fn=limit(resource.RLIMIT_NOFILE, 256)
    )
    before, after = result.stdout.split()
    assert before == after
    report = ergon.report()
    assert (report["a", "page-faults"]["total"], report["a", "page-faults"]["method"]) == (1500, "exact")


@exact_faults
def test_threads_beyond_the_locked_memory_limit_are_still_exact(unprivileged):
    script = "repeat:400 [ thread [ b:a touch:5 sleep:100 e:a post:0 await:1 ] ] repeat:400 [ await:0 ]"
    options = {"preexec_fn": limit(resource.RLIMIT_MEMLOCK, 0)}
    report = unprivileged.profile(f"{script} repeat:400 [ post:1 ] join", SOFTWARE, **options)
    assert report["a", "page-faults"]["total"] == 2000
    assert report["a", "context-switches"]["total"] >= 300


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs a larger stack")
def test_the_smallest_stack_is_enough_for_the_first_span(ergon):
    assert ergon.profile("stack:0 thread [ b:a pause resume e:a ] join", SOFTWARE).calls == {"a": 1}


def test_exit_while_threads_still_record(ergon):
    busy = "thread [ b:a e:a post:0 repeat:1000000000 [ b:a e:a ] ]"
    report = ergon.profile(
        f"{busy} thread [ b:parked touch:50 post:0 await:1 ] await:0 await:0 sleep:5000 exit:0"
    )
    assert report.run["complete"]
    assert report.calls["a"] >= 1
    assert report["parked [open]", "page-faults"]["total"] >= 50
    report.assert_adds_up()


def test_a_forked_child_records_its_own_spans_once(ergon):
    report = ergon.profile(
        "b:early e:early b:around ab:0:job fork [ b:child e:child ae:0 e:around ] wait ae:0 e:around"
    )
    assert report.calls == {"early": 1, "around": 1, "child": 1, "job": 1}
    assert (report.run["processes"], report.run["complete"], report.warnings) == (2, True, [])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer does not survive such a fork itself")
def test_a_child_forked_without_the_handlers_runs_on_and_records_nothing(ergon):
    spans = "repeat:1000 [ b:a e:a ]"
    report = ergon.profile(
        f"b:outer {spans} rawfork [ {spans} names:3 pause e:outer ] wait e:outer", SOFTWARE
    )
    assert (report.calls, report.warnings) == ({"outer": 1, "a": 1000}, [])


def test_a_signal_handler_can_fork_in_the_middle_of_a_call(ergon):
    report = ergon.profile("b:first e:first alarmforks:60 [ b:a e:a ] wait b:last e:last", SOFTWARE)
    assert (report.calls["first"], report.calls["last"]) == (1, 1)
    assert not report.warned("damaged")


def test_calls_that_are_lost_to_a_jump_out_of_a_handler_are_reported(ergon):
    report = ergon.profile("b:first e:first alarmjumps:60 [ b:a e:a ] b:last e:last", SOFTWARE)
    assert "last" in report.calls or report.warned("a call was ignored", "signal handler")
    assert not report.warned("did not reach exit")


@exact_faults
def test_a_fork_leaves_the_parent_no_faults_of_ergons(ergon):
    """The span `warm` takes the faults of the program's data. A deep call can still meet its stack."""
    report = ergon.profile(
        "b:a e:a repeat:5 [ fork [ ] wait b:warm e:warm b:a repeat:600 [ b:b ] repeat:600 [ e:b ] e:a ]"
    )
    assert report["a", "page-faults"]["min"] == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to change user")
def test_a_process_that_cannot_write_to_the_run_makes_it_incomplete(ergon):
    report = ergon.profile("setuid:65534 b:a e:a")
    assert not report.run["complete"]
    assert report.warned("was not recorded", "Permission denied")


def test_programs_that_the_command_starts_join_the_run(ergon):
    report = ergon.profile(["chdir:/", "b:a", f"system:{ergon.drive} b:b e:b", "e:a"])
    assert report.calls == {"a": 1, "b": 1}


def test_ends_that_match_nothing_harm_nothing_and_are_named(ergon):
    report = ergon.profile("e:stray b:a b:skipped e:a B:0 E:0 B:999 E:999 b:left b:fine e:fine", by="path")
    assert report.calls == {"a": 1, "a;skipped": 1, "[unit 999]": 1, "left [open]": 1, "left;fine": 1}
    assert report.warned("'stray' was ended without")
    assert report.warned("'skipped' was still open")
    assert report.warned("'left' never ended")
    assert report.warned("id 0")
    report.assert_adds_up()


def test_nesting_past_the_limit_is_folded_into_a_marked_unit(ergon):
    report = ergon.profile("repeat:20000 [ b:deep ] repeat:20000 [ e:deep ] b:after e:after")
    assert report.calls == {"deep": 16383, "[too deep]": 1, "after": 1}
    assert len(report.warnings) == 1
    assert ergon("report", "run", "--tree", env={"COLUMNS": 80}).returncode == 0


def test_names_up_to_64_kib_are_kept(ergon):
    longest = "x" * 65536
    report = ergon.profile([f"b:{longest}", f"e:{longest}", f"b:{longest}y", f"e:{longest}y"])
    assert report.calls == {longest: 1, "[name too long]": 1}


def test_spans_in_signal_handlers_do_not_disturb_the_others(ergon):
    report = ergon.profile("b:a e:a alarms:50 repeat:2000000 [ b:a e:a ] spin:20000", SOFTWARE)
    assert report.calls["a"] == 2_000_001
    assert report.calls["handler"] > 0
    report.assert_adds_up()


@exact_faults
def test_reused_descriptors_are_never_read_or_written(ergon):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 8192:
        pytest.skip("needs a descriptor limit of 8192")
    mine = ergon.directory / "mine"
    mine.write_text("the program's own data\n" * 100)
    spans = "repeat:50000 [ b:a e:a ] b:b touch:9 sleep:100 e:b"
    script = f"{spans} takefds:mine b:hit touch:1 sleep:100 e:hit names:2 {spans} checkfds"
    report = ergon.profile(script, SOFTWARE, preexec_fn=limit(resource.RLIMIT_NOFILE, 8192))
    assert mine.read_text() == "the program's own data\n" * 100
    assert (report.calls["a"], report.calls["name1"]) == (100_000, 1)
    assert (report["b", "page-faults"]["total"], report["b", "page-faults"]["measured"]) == (18, 2)
    assert report["hit", "page-faults"]["total"] in (1, None)


def test_a_file_size_limit_raises_no_signal_and_the_report_says_from_when(ergon):
    ergon.record("repeat:1000000 [ b:a e:a ]", preexec_fn=limit(resource.RLIMIT_FSIZE, 1 << 20))
    report = ergon.report()
    assert not report.run["complete"]
    assert report.warned("nothing is recorded of thread", "File too large")
    assert 100_000 < report.calls["a"] < 1_000_000


def test_a_full_disk_stops_only_the_recording(private_mounts):
    ergon = private_mounts("mkdir -p small && mount -t tmpfs -o size=1m none small")
    script = f"{ergon.binary} run -o small/run -- {ergon.drive} repeat:1000000 [ b:a e:a ] print:done"
    result = ergon.execute(
        "sh", "-c", f"{script}; status=$?; rm -f $(readlink small/run/*/*/*.buf); exit $status"
    )
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert "No space left on device" in result.stderr


def test_a_deleted_run_stops_only_the_recording(ergon):
    later = "repeat:200000 [ b:a e:a ] thread [ b:b e:b ] join print:done"
    script = ["b:a", "e:a", "system:rm -r run", *later.split()]
    result = ergon("run", "-o", "run", "--", *ergon.steps(script))
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert "cannot open the run" in result.stderr


def test_without_a_memory_filesystem_buffers_are_private_and_the_report_says_so(private_mounts, tmp_path):
    ergon = private_mounts("for d in /dev/shm /run; do mount -t tmpfs -o size=4k none $d; done")
    if ergon.execute("stat", "-f", "-c", "%T", "/tmp", ".").stdout.count("tmpfs"):
        pytest.skip("/tmp is a memory filesystem here")
    report = ergon.profile("repeat:100000 [ b:a e:a ]")
    assert report.calls == {"a": 100_000}
    assert report.warned("private memory")
