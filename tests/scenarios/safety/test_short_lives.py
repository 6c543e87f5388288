"""Short processes share batches, short threads share writes, and a forked child writes only the names that it
uses. None of that may cost a record."""

import json
import os
import resource

import pytest
from live import running, wait_for
from situations import ENVIRONMENT, command, limit, unsanitized
from support import exact_faults
from surviving import buffers_in_memory, id_of

TIME_ONLY = ["--no-stacks", "--no-archive"]
# The first sixteen processes that record have directories.
EARLY = "repeat:16 [ fork [ b:early e:early ] wait ]"
# These are never run, but they are named before the first step.
MANY_NAMES = "repeat:0 [ " + " ".join(f"b:{'unused' * 8}{number}" for number in range(2000)) + " ]"


def directories(ergon):
    return list(ergon.directory.glob("run/host-*/[0-9]*"))


def late(calls):
    return {unit: count for unit, count in calls.items() if unit != "early"}


@exact_faults
@pytest.mark.parametrize("ending", ["", "_exit:0"])
def test_short_processes_get_no_directories_and_keep_their_counts(ergon, ending):
    script = f"{EARLY} repeat:200 [ fork [ touch:1 b:a touch:3 e:a {ending} ] wait ]"
    report = ergon.profile(script, options=TIME_ONLY)
    assert (report.calls["a"], report.run["complete"], report.warnings) == (200, True, [])
    assert report.run["threads"] == 216
    # A child may copy a page of its stack or its data too.
    assert 3 <= report["a", "page-faults"]["min"] <= report["a", "page-faults"]["max"] <= 6
    assert len(directories(ergon)) == 16 + 1
    assert buffers_in_memory(id_of(ergon.directory / "run")) == []


def test_batches_are_archived_and_their_spans_exported(ergon):
    ergon.record(
        f"{EARLY} repeat:10 [ repeat:10 [ fork [ b:a sleep:1000 e:a ] ] wait ]", "time", ["--no-stacks"]
    )
    assert {path.name for path in ergon.directory.glob("run/host-*/*")} == {"summary", "detail-0"}
    report = ergon.report()
    assert (late(report.calls), report.run["complete"]) == ({"a": 100}, True)
    events = json.loads(ergon("export", "run", "--format", "chrome", "-o", "-").stdout)["traceEvents"]
    assert len({event["pid"] for event in events if event.get("name") == "a"}) == 100


OUTGROWING = {
    "spans": ("repeat:5000 [ b:b e:b ]", {"b": 5000}),
    "names": ("names:200", {f"name{number}": 1 for number in range(200)}),
    "threads": ("thread [ b:b e:b ] join", {"b": 1}),
    "depth": ("repeat:600 [ b:b ] repeat:600 [ e:b ]", {"b": 600}),
    "user": ("setuid:65534 repeat:5000 [ b:b e:b ]", {"b": 5000}),
}


@pytest.mark.parametrize("ending", ["", "_exit:0"])
@pytest.mark.parametrize("way", OUTGROWING)
def test_a_process_that_outgrows_its_batch_loses_and_repeats_nothing(ergon, way, ending):
    if way == "user" and os.geteuid():
        pytest.skip("needs root")
    steps, calls = OUTGROWING[way]
    script = f"{EARLY} repeat:2 [ fork [ b:a e:a {steps} b:a e:a {ending} ] wait ] fork [ b:a e:a ] wait"
    report = ergon.profile(script, "time", options=TIME_ONLY if ending else ["--no-stacks"])
    assert late(report.calls) == {"a": 5} | {unit: 2 * count for unit, count in calls.items()}
    assert (report.run["complete"], report.warnings) == (True, [])


@unsanitized("needs descriptors of its own")
@pytest.mark.parametrize("situation", ["unwinding cancel", "surroundings exhausted"])
def test_a_batchs_member_meets_no_cancellation_point_and_needs_no_free_descriptor(ergon, situation):
    after_early = ["sh", "-c", f'set -f; "$0" {EARLY} && exec "$@"', ergon.drive, *command(ergon, situation)]
    options = {"env": ENVIRONMENT, "preexec_fn": limit(resource.RLIMIT_NOFILE, 128)}
    result = ergon("run", "-q", "-o", "run", "-e", "time", *TIME_ONLY, "--", *after_early, **options)
    assert result.returncode == 0, result.stderr
    report = ergon.report()
    assert (report.calls["many"], report.run["complete"]) == (100_000, True), report.warnings
    assert list(ergon.directory.glob("run/*/batch-*"))


def test_a_process_in_a_batch_is_seen_while_it_runs_and_once_it_has_left(ergon):
    script = f"b:main e:main {EARLY} fork [ b:a e:a b:open input repeat:5000 [ b:b e:b ] input e:open ] wait"
    with running(ergon, script, "-e", "time", "--no-stacks") as process:
        wait_for(lambda: late(ergon.report().calls) == {"main": 1, "a": 1, "open [open]": 1})
        process.stdin.write(b"\n")
        wait_for(lambda: ergon.report().calls.get("b") == 5000)
    report = ergon.report()
    assert (late(report.calls), report.run["complete"]) == ({"main": 1, "a": 1, "open": 1, "b": 5000}, True)


def test_a_program_that_a_batchs_member_execs_does_not_count_its_life_again(ergon):
    script = f"{EARLY} fork [ b:a spin:200000 e:a exec:names:1 ] wait"
    report = ergon.profile(script, "task-clock", by="thread,unit", options=["--no-stacks"])
    assert late(report.calls) == {"a": 1, "name0": 1}
    (thread,) = {row["thread"] for row in report.rows if row["unit"] == "a"}
    assert report[thread, "[outside]", "task-clock"]["self"] < report[thread, "a", "task-clock"]["self"]


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_bytes(bytes(path.stat().st_size))])
def test_a_lost_batch_is_named(ergon, harm):
    ergon.record(f"{EARLY} fork [ b:a e:a ] wait", "time", TIME_ONLY)
    (batch,) = ergon.directory.glob("run/*/batch-*/0.buf")
    harm(batch)
    report = ergon.report()
    assert not report.run["complete"] and any(batch.parent.name in warning for warning in report.warnings)


def test_each_short_process_is_handed_to_a_consumer_once(ergon):
    options = ["--no-stacks", "--on-segment", 'cp "$1" "$ERGON_RUN/../handed"']
    (ergon.directory / "handed").mkdir()
    ergon.record(f"{EARLY} repeat:3 [ fork [ b:a e:a ] wait ]", "time", options)
    handed = sorted((ergon.directory / "handed").glob("*.*-*.seg"))
    assert [ergon.report(directory=file).calls for file in handed] == [{"a": 1}] * 3
    assert directories(ergon) == []


def test_short_threads_that_share_a_write_survive_a_kill(ergon):
    report = ergon.profile(
        "repeat:300 [ thread [ b:a e:a ] join ] raise:9", "time", options=TIME_ONLY, status=-9
    )
    assert (report.calls, report.run["threads"]) == ({"a": 300}, 300)


@pytest.mark.parametrize("before", ["", EARLY], ids=["directory", "batch"])
@pytest.mark.parametrize("options", [TIME_ONLY, ["--no-stacks", "--max-size", "1M"]], ids=["raw", "archived"])
def test_a_child_writes_only_the_inherited_names_that_it_uses_and_they_survive_kills(ergon, before, options):
    """The parent records no span, and all three are killed."""
    grandchild = "fork [ b:inner e:inner b:last raise:9 ]"
    work = "phase:late repeat:3 [ b:outer b:inner e:inner e:outer ] ab:0:async ae:0 e:stray"
    child = f"{work} {grandchild} reap raise:9"
    ergon.record(f"{MANY_NAMES} {before} fork [ {child} ] reap raise:9", "time", options, status=-9)
    report = ergon.report("--by", "phase,unit")
    assert late(report.calls) == {"outer": 3, "inner": 4, "async": 1, "last [open]": 1}
    assert report["late", "inner", "time"]["calls"] == 4
    assert not report.warned("unnamed-units") and any("'stray'" in warning for warning in report.warnings)
    if options is TIME_ONLY:
        # The launcher's file has the command.
        assert sum(b"unused" in file.read_bytes() for file in ergon.directory.glob("run/*/*/*")) == 1


def test_a_child_can_assist_a_path_of_its_parents(ergon):
    script = f"{MANY_NAMES} b:outer ab:0:job e:outer fork [ assist:0 touch:10 assisted ] wait ae:0"
    report = ergon.profile(script, options=["--no-stacks"])
    assert not report.warned("unnamed-units") and report["job", "page-faults"]["total"] >= 10
