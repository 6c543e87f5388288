"""When the run cannot be written, the program goes on and the report says from when data is missing."""

import errno
import os
import resource
import shlex

import pytest
from surviving import ROTATED, SAMPLED, buffers_in_memory, id_of, one_sensor, preloading
from warning_codes import DAMAGE, is_printed

# A block has 256 KiB and a span takes at least 6 bytes, so this is more than three blocks.
MANY = 150_000
MOST_IN_A_BLOCK = 256 * 1024 // 6
# A block is written when it is 250 ms old, so what follows this is in a new one.
REST = ["sleep:260000", "b:mark", "e:mark"]


def spans(unit, count=MANY):
    return f"repeat:{count} [ b:{unit} e:{unit} ]".split()


def run(ergon, steps, *options, output="run", env=None, **more):
    """Runs it with all features on, and sees that the program went on to its end."""
    variables = one_sensor(ergon.directory)[0] | (env or {})
    command = ergon.steps([*steps, "print:done", "exit:7"])
    result = ergon("run", "-o", output, *ROTATED, *SAMPLED, *options, "--", *command, env=variables, **more)
    assert (result.returncode, result.stdout.split()[-1:]) == (7, ["done"]), result.stderr
    return result


def outage(begin, end):
    before = ["clock", "b:outer", *spans("before", 1000), *REST]
    during = [f"system:{begin}", *spans("during"), *REST, "clock"]
    return [*before, *during, f"system:{end}", *spans("after", 1000), "e:outer"]


def length_of_outage(report, result, cause):
    """Checks all that the report says of it."""
    assert not report.run["complete"]
    assert (report.calls["before"], report.calls["after"], report.calls["outer [partial]"]) == (1000, 1000, 1)
    assert report.calls.get("during", 0) < MANY
    gaps = [warning["fields"] for warning in report.warned("writes-failed", error=cause)]
    first_step, last_step = (int(line) / 1e9 for line in result.stdout.split()[:2])
    # It lies between the end of the first rest and the last reading of the clock.
    start, end = gaps[0]["from_s"], gaps[-1]["until_s"]
    assert 0.25 <= start <= end <= start + last_step - first_step - 0.25
    report.assert_adds_up()
    return end - start


@pytest.mark.parametrize("error", [errno.EDQUOT, errno.ENOSPC, errno.EIO])
def test_recording_goes_on_after_an_outage_and_the_report_gives_its_times(ergon, error):
    result = run(ergon, outage(f"echo {error} > full", "rm full"), env=preloading("no_room"))
    report = ergon.report()
    assert length_of_outage(report, result, os.strerror(error)) >= 0.25
    assert report.warned("readings-lost", error=os.strerror(error))


def test_a_quota_that_lasts_to_the_end_leaves_the_last_block_and_the_start_of_the_gap(ergon):
    later = ["thread", "[", *spans("thread", 10), "]", "join", "fork", "[", *spans("child", 10), "]", "wait"]
    steps = [
        *spans("a"),
        f"system:echo {errno.EDQUOT} > full",
        *spans("a"),
        *later,
        *REST,
        "b:last",
        "e:last",
    ]
    result = run(ergon, steps, env=preloading("no_room"))
    assert is_printed("writes-failed", result.stderr) and is_printed("process-not-recorded", result.stderr)
    report = ergon.report()
    assert not report.run["complete"] and report.warned("writes-failed", error="quota exceeded")
    assert MANY - MOST_IN_A_BLOCK <= report.calls["a"] < 2 * MANY and report.calls["last"] == 1
    assert buffers_in_memory(id_of(ergon.directory / "run")) == []


@pytest.mark.parametrize("lost", ["pause resume", "phase:stw phase:other", "warn:remark"])
def test_an_entry_that_is_lost_between_two_blocks_makes_the_run_incomplete(ergon, lost):
    steps = ["b:a", "e:a", f"system:echo {errno.EDQUOT} > full", *lost.split(), "system:rm full"]
    ergon.record(steps, env=preloading("no_room"))
    report = ergon.report()
    assert not report.run["complete"] and report.warned("meta-writes-failed", program="drive", error="quota")


def with_new_names(ergon, during, after, output="run"):
    """Gives the report, and the seconds that the steps took."""
    full = [f"system:echo {errno.EDQUOT} > full", "names:3", *during, "system:rm full"]
    steps = ["clock", "b:a", "e:a", *full, *after, "clock"]
    start_ns, end_ns = map(int, ergon.record(steps, env=preloading("no_room"), output=output).stdout.split())
    return ergon.report(directory=output), (end_ns - start_ns) / 1e9


def test_a_name_that_is_new_during_a_short_outage_is_written_later(ergon):
    """A try counts only if it was too quick for a block to come of age."""
    tries = (with_new_names(ergon, [], [], f"run{number}") for number in range(50))
    report = next(report for report, seconds in tries if seconds < 0.2)
    assert report.run["complete"] and report.calls == {"a": 1, "name0": 1, "name1": 1, "name2": 1}


def test_a_name_whose_first_spans_were_lost_in_an_outage_names_the_later_ones(ergon):
    report, _ = with_new_names(ergon, REST, [*REST, "names:3"])
    assert not report.run["complete"]
    assert [report.calls[f"name{number}"] for number in range(3)] == [1, 1, 1]


@pytest.fixture
def small_disk(private_mounts):
    """ergon with 1 MiB at `small`, from which the run is copied afterwards."""
    ergon = private_mounts("mkdir -p small && mount -t tmpfs -o size=1m,nr_inodes=64 none small")
    keep = (
        f'"$@"; status=$?; rm -f small/filler*; {shlex.quote(str(ergon.binary))} report small/run > /dev/null'
    )
    ergon.prefix += ["sh", "-c", f"{keep}; cp -rL small/run run; exit $status", "sh"]
    return ergon


FILL = "cat /dev/zero > small/filler 2> /dev/null; true"


def test_a_real_disk_that_is_full_for_a_while(small_disk):
    result = run(small_disk, outage(FILL, "rm small/filler"), output="small/run")
    small_disk.prefix.clear()
    assert length_of_outage(small_disk.report(), result, os.strerror(errno.ENOSPC)) > 0


@pytest.mark.parametrize("options", [[], ["--buffer-dir", "small"]])
def test_a_real_disk_that_stays_full_raises_no_signal(small_disk, options):
    """With buffers on it, a page of a new thread's could raise SIGBUS."""
    new_thread = ["thread", "[", *spans("thread"), "]", "join"]
    steps = [*spans("a", 1000), f"system:{FILL}", *spans("b"), *new_thread, "names:20"]
    assert is_printed("writes-failed", run(small_disk, steps, *options, output="small/run").stderr)
    small_disk.prefix.clear()
    report = small_disk.report()
    assert not report.run["complete"] and report.warned(
        "writes-failed", "records-lost", error="No space left"
    )
    assert not report.warned("no-exit") and "[unit" not in "".join(report.calls)


def test_a_real_disk_with_no_inode_left_keeps_all_in_the_files_that_exist(small_disk):
    take_all = "system:i=0; while true 2> /dev/null > small/filler$i; do i=$((i + 1)); done"
    steps = [*spans("a", 50_000), take_all, *spans("a", 50_000)]
    run(small_disk, steps, "--segment-size", "4K", output="small/run")
    small_disk.prefix.clear()
    assert small_disk.report().calls == {"a": 100_000}


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("size", [100_000, 600_000])
def test_a_file_size_limit_that_a_block_fits_loses_nothing(ergon, size):
    run(ergon, spans("a", 4 * MANY), preexec_fn=file_size_limit(size))
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"a": 4 * MANY}, True)
    assert report.run["archive"]["kept_segments"] > 4


@pytest.mark.parametrize("size", [4096, 10_000])
def test_a_lower_file_size_limit_raises_no_signal_and_the_report_says_from_when(ergon, size):
    run(ergon, spans("a"), preexec_fn=file_size_limit(size))
    report = ergon.report()
    assert not report.run["complete"] and report.warned("writes-failed", "records-lost", error="too large")


def test_a_program_may_forbid_itself_to_write_at_all(ergon):
    """As a sandbox does."""
    steps = [*spans("a"), "system:prlimit --pid $PPID --fsize=0", *spans("b"), "names:10", "warn:remark"]
    run(ergon, steps)
    report = ergon.report()
    assert not report.run["complete"] and report.warned("writes-failed", "records-lost", error="too large")
    assert report.calls["a"] >= MANY - MOST_IN_A_BLOCK


def test_a_standard_error_at_the_size_limit_raises_no_signal(ergon):
    log = ergon.directory / "log"
    log.write_bytes(bytes(8192))
    with log.open("a") as file:
        streams = {"capture_output": False, "stderr": file, "preexec_fn": file_size_limit(8192)}
        command = ergon.steps([*spans("a"), "exit:7"])
        alone = ergon.execute(*command, env={"ERGON": 1, "ERGON_EVENTS": "no-such-event"}, **streams)
        launched = ergon("run", "-e", "cycles", "--", *command, **streams)
    assert (alone.returncode, launched.returncode) == (7, 7)


def removing(what):
    later = ["thread", "[", *spans("thread", 10), "]", "join", "fork", "[", *spans("child", 10), "]", "wait"]
    # ergon may add a file while rm is at work.
    remove = f"system:cp run/ergon-run .; until rm -rf {what} 2> /dev/null; do :; done"
    return [*spans("before"), remove, *spans("after"), *later]


def test_a_removed_run_is_told_and_not_made_again(ergon):
    result = run(ergon, removing("run"))
    assert is_printed("run-removed", result.stderr)
    assert not (ergon.directory / "run").exists() and buffers_in_memory(id_of(ergon.directory)) == []


def test_a_removed_run_is_told_without_a_launcher_too(ergon):
    result = ergon.execute(*ergon.steps(removing("run")), env={"ERGON": 1, "ERGON_OUTPUT": "run"})
    assert result.returncode == 0 and is_printed("directory-removed", result.stderr)
    assert buffers_in_memory(id_of(ergon.directory)) == []


@pytest.mark.parametrize(
    ("what", "code"),
    [
        ("run/host-*", "files-removed"),
        ("run/host-*/$PPID", "directory-removed"),
    ],
)
def test_a_removed_directory_in_the_run_makes_it_incomplete(ergon, what, code):
    run(ergon, removing(what))
    report = ergon.report()
    assert not report.run["complete"] and report.warned(code) and report.calls["child"] == 10
    assert buffers_in_memory(id_of(ergon.directory)) == []


def test_recording_goes_on_in_a_new_segment_when_the_open_one_is_removed(ergon):
    run(ergon, removing("run/host-*/$PPID/*.seg"))
    report = ergon.report()
    assert not report.run["complete"] and report.warned(*DAMAGE) and report.calls["after"] == MANY


def test_a_removed_run_never_spoils_the_run_that_takes_its_name(ergon):
    other = shlex.join(map(str, [ergon.binary, "run", "-q", "-o", "run", "--", *ergon.steps("b:new e:new")]))
    steps = removing("run")
    steps.insert(len(spans("before")) + 1, f"system:env -u ERGON_PLAN -u LD_PRELOAD {other}")
    run(ergon, steps, "-q")
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"new": 1}, True)


def test_a_run_that_is_moved_meanwhile_keeps_the_spans_of_its_threads(ergon):
    run(ergon, [*spans("a"), "system:mv run moved", *spans("a")], "--segment-size", "4K")
    assert ergon.report(directory="moved").calls == {"a": 2 * MANY}
    assert buffers_in_memory(id_of(ergon.directory / "moved")) == []
