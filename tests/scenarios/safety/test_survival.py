"""What a buffer holds survives a crash, and can be read meanwhile."""

import fcntl
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import clean_environment
from surviving import kill_collectors
from warning_codes import DAMAGE

SPANS = "b:outer repeat:100000 [ b:a e:a ]"


def buffers(run):
    return [Path(os.readlink(link)) for link in run.glob("*/*/*.buf") if link.is_symlink()]


def start(ergon, script, output="run", launcher=False):
    """Its buffers lie apart, where no other test's run collects them."""
    command = [ergon.binary, "run", "-q", "--no-archive", "--"] if launcher else []
    return subprocess.Popen(
        [*command, *ergon.steps(script)],
        cwd=ergon.directory,
        env=clean_environment(
            ERGON=1, ERGON_OUTPUT=output, ERGON_EVENTS="page-faults", ERGON_BUFFER_DIR="buffers"
        ),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


@pytest.mark.parametrize(
    ("ending", "status"), [("raise:9", -9), ("raise:6", -6), ("raise:15", -15), ("_exit", 0)]
)
def test_every_finished_span_survives_a_sudden_end(ergon, ending, status):
    ergon.record(f"thread [ b:b e:b post:0 await:1 ] await:0 {SPANS} {ending}", status=status)
    assert buffers(ergon.directory / "run") == []
    report = ergon.report()
    assert report.calls == {"a": 100_000, "b": 1, "outer [open]": 1}
    assert not report.run["complete"]
    assert any(diagnostic["incomplete"] for diagnostic in report.diagnostics)
    report.assert_adds_up()


@pytest.mark.parametrize("ending", ["_exit", "raise:9"])
@pytest.mark.parametrize("steps", ["b:a e:a", "b:a", "ab:0:a"])
def test_a_child_that_ends_suddenly_lacks_something_only_if_a_span_was_open(ergon, steps, ending):
    script = f"{ergon.drive} {steps} {ending}; true"
    ergon("run", "-q", "-o", "run", "--", "sh", "-c", script, check=True)
    report = ergon.report()
    assert report.run["complete"] == (steps == "b:a e:a") != bool(report.warned("no-exit"))


def test_a_run_that_lacks_a_dead_processs_buffer_is_incomplete(ergon):
    ergon.record("fork [ b:a e:a sleep:300000 b:a e:a b:a e:a _exit ] wait", options=["--no-archive"])
    assert ergon.report().run["complete"]
    for buffer in ergon.directory.glob("run/*/*/*.buf"):
        buffer.unlink()
    assert not ergon.report().run["complete"]


@pytest.mark.parametrize("launcher", [False, True])
def test_a_run_with_no_survivor_can_be_copied_moved_and_read(ergon, launcher):
    with start(ergon, f"{SPANS} print:ready input", launcher=launcher) as process:
        process.stdout.readline()
        kill_collectors(ergon.directory)
        os.killpg(process.pid, signal.SIGKILL)
    run = ergon.directory / "run"
    (left,) = buffers(run)
    with left.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)  # waits until the program is dead
    shutil.copytree(run, ergon.directory / "copy", symlinks=True)
    run.rename(ergon.directory / "moved")
    for directory in ("copy", "moved", "copy", "moved"):
        assert ergon.report(directory=directory).calls == {"a": 100_000, "outer [open]": 1}
    assert not left.exists()


def test_a_buffer_that_is_gone_is_reported(ergon):
    with start(ergon, f"{SPANS} print:ready input") as process:
        process.stdout.readline()
        kill_collectors(ergon.directory)
        process.kill()
    buffers(ergon.directory / "run")[0].unlink()
    report = ergon.report()
    assert report.warned("buffer-gone", file="0.buf")
    assert 50_000 < report.calls["a"] < 100_000


def test_a_run_can_be_read_while_it_is_written(ergon):
    with start(ergon, f"{SPANS} print:ready input b:a e:a e:outer", launcher=True) as process:
        process.stdout.readline()
        live = ergon.report()
    assert live.calls == {"a": 100_000, "outer [open]": 1}
    assert live.warned("still-running")
    finished = ergon.report()
    assert (finished.calls, finished.run["complete"]) == ({"a": 100_001, "outer": 1}, True)


def test_reading_a_busy_run_never_sees_damage(ergon):
    with start(ergon, "b:a e:a print:ready repeat:100000 [ repeat:3000 [ b:a e:a ] sleep:1000 ]") as process:
        process.stdout.readline()
        reports = [ergon.report() for _ in range(8)]
        process.kill()
    ergon.report()
    counts = [report.calls["a"] for report in reports]
    assert counts == sorted(counts)
    assert not any(report.warned(*DAMAGE) for report in reports)


def test_the_launcher_collects_the_buffers_of_dead_workers_as_it_goes(ergon):
    with start(ergon, "repeat:5 [ fork [ b:a e:a _exit ] wait ] print:ready input", launcher=True) as process:
        process.stdout.readline()
        deadline = time.monotonic() + 30
        while buffers(ergon.directory / "run") and time.monotonic() < deadline:
            time.sleep(0.2)
        assert buffers(ergon.directory / "run") == []
    assert ergon.report().calls == {"a": 5}


def test_a_finished_run_leaves_no_buffer(ergon):
    with start(ergon, "b:a e:a print:ready input") as process:
        process.stdout.readline()
        (buffer,) = buffers(ergon.directory / "run")
        assert buffer.stat().st_size <= 512 * 1024
    assert not buffer.exists()
    assert not list(ergon.directory.glob("run/*/*/*.buf"))


def test_a_span_takes_at_most_ten_bytes_when_no_counter_moves(perf):
    perf.record(
        "repeat:200000 [ b:a b:b e:b e:a ]", "task-clock,page-faults,context-switches", ["--no-archive"]
    )
    assert 0 < sum(file.stat().st_size for file in perf.directory.glob("run/*/*/*")) <= 10 * 400_000
