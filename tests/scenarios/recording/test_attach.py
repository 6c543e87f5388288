"""ergon run -p PID. The process does known work each time that it is sent a byte, and then prints a line."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from live import wait_for
from sensors import Sysfs
from support import SANITIZED, clean_environment, exact_faults

MS = 1_000_000
EVENTS = ["-e", "task-clock,page-faults,context-switches"]


class Target:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def advance(self):
        """Lets it go on from an `input` step, to its next `print`."""
        self.process.stdin.write(b"x")
        return self.process.stdout.readline().decode().strip()


@contextmanager
def target(ergon, script):
    """It has reached its first `print`."""
    command = [*ergon.prefix, *ergon.steps(script)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as process:
        try:
            assert process.stdout.readline()
            yield Target(process)
        finally:
            process.kill()


@contextmanager
def attached(ergon, pid, *options, **variables):
    command = [*ergon.prefix, ergon.binary, "run", "-o", "run", "-p", str(pid), *options]
    with subprocess.Popen(
        command, cwd=ergon.directory, env=clean_environment(**variables), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any(f"recording process {pid}" in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def finish(process, number=None):
    if number:
        process.send_signal(number)
    summary = process.stderr.read()
    assert process.wait() == 0, summary
    assert "[all]" in summary


def kernels_faults(pid):
    """Of the process, and the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[7:11]))


def assert_is_refused(ergon, *arguments, words):
    result = ergon(*arguments)
    assert result.returncode not in (0, 1) or arguments[0] == "bench"
    assert words in result.stderr
    assert not (ergon.directory / "ergon-runs").exists()


@pytest.mark.parametrize("how", ["ergon", "unprivileged", "refused"])
def test_threads_and_children_are_counted_present_and_future(request, how):
    ergon = request.getfixturevalue(how)
    work = "touch:2000 spin:30000"
    script = (
        f"touch:9000 spin:100000 fork [ input {work} print:child ] thread [ await:0 {work} ] "
        f"print:ready wait input post:0 {work} thread [ {work} ] join fork [ {work} ] wait print:done "
        "input touch:9000 print:unharmed"
    )
    with target(ergon, script) as process, attached(ergon, process.pid, *EVENTS) as recorder:
        before = kernels_faults(process.pid)
        assert [process.advance(), process.advance()] == ["child", "done"]
        gained = kernels_faults(process.pid) - before
        finish(recorder, signal.SIGINT)
        assert process.advance() == "unharmed"
    report = ergon.report()
    faults = report["[all]", "page-faults"]["total"]
    assert faults >= 5 * 2000
    assert faults == pytest.approx(gained, abs=2000 if SANITIZED else 200)
    assert 130 * MS <= report["[all]", "task-clock"]["total"] <= (400 if SANITIZED else 245) * MS
    assert report["[all]", "context-switches"]["total"] >= 1
    assert report.run["complete"]
    assert report.run["command"] == [str(word) for word in ergon.steps(script)]


def test_the_duration_is_the_wall_time_and_windows_count_from_ergons_start(ergon):
    with target(ergon, "print:ready input print:unharmed") as process:
        result = ergon(
            "run", "-o", "run", "--pid", str(process.pid), "--start-after", "0.1", "--duration", "0.2"
        )
        assert result.returncode == 0
        assert process.advance() == "unharmed"
    report = ergon.report()
    assert (report.run["wall_ns"], report["[all]", "wall"]["total"]) == (300 * MS, 200 * MS)
    assert ergon.report("--from", "0.25")["[all]", "wall"]["total"] == 50 * MS
    assert "Only 0.2 s was recorded, from 0.1 s" in ergon("report", "run", "--by", "function").stdout
    assert "Self rates over 200 ms" in ergon("top", "run").stdout
    assert report["[all]", "page-faults"]["total"] == 0
    assert report["[all]", "task-clock"]["total"] < 5 * MS
    assert report.warnings == []


@exact_faults
@pytest.mark.parametrize("how", ["ergon", "refused"])
def test_it_ends_with_the_process_whose_status_is_not_its_own(request, how):
    ergon = request.getfixturevalue(how)
    with (
        target(ergon, "print:ready input touch:3000 exit:7") as process,
        attached(ergon, process.pid, *EVENTS) as recorder,
    ):
        process.advance()
        finish(recorder)
        assert process.process.wait() == 7
    report = ergon.report()
    assert report["[all]", "page-faults"]["total"] == pytest.approx(3000, abs=100)
    assert report.run["complete"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_process_goes_on_whatever_ends_ergon(ergon, number):
    script = "print:ready input spin:50000 print:working input spin:50000 print:unharmed exit:5"
    with target(ergon, script) as process, attached(ergon, process.pid) as recorder:
        assert process.advance() == "working"
        recorder.send_signal(number)
        assert recorder.wait() == (0 if number == signal.SIGTERM else -number)
        assert process.advance() == "unharmed"
        assert process.process.wait() == 5
    wait_for(lambda: not list(ergon.directory.glob("run/*/*.socket")))
    assert ergon.report().run["complete"] == (number == signal.SIGTERM)


def test_energy_is_read_meanwhile(ergon, tmp_path):
    sysfs = Sysfs(tmp_path / "sys")
    meter = sysfs.zone(0, "package-0")
    with (
        target(ergon, "print:ready input sleep:300000 print:done input") as process,
        attached(ergon, process.pid, "--sample-period", "5", **sysfs.env) as recorder,
    ):
        process.advance()
        meter.set(4_000_000)
        subprocess.run(["sleep", "0.3"], check=True)
        finish(recorder, signal.SIGTERM)
    assert ergon.report()["[all]", "energy"]["total"] == pytest.approx(4)


def test_a_process_that_ends_before_the_start_gets_a_warning(ergon):
    with (
        target(ergon, "print:ready input") as process,
        attached(ergon, process.pid, "--start-after", "1h") as recorder,
    ):
        process.advance()
        finish(recorder)
    assert ergon.report().codes == ["ended-before-start"]


def test_what_is_not_a_running_process_is_refused(ergon):
    unused = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert_is_refused(ergon, "run", "-p", unused, words=f"there is no process {unused}")
    for bad in ("0", "nginx", "1,2"):
        assert_is_refused(ergon, "run", "-p", bad, words="the id of one process")
    with target(ergon, "thread [ print:ready input ] join") as process:
        (thread,) = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        assert_is_refused(ergon, "run", "-p", thread, words=f"give -p {process.pid}")
        process.advance()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert_is_refused(ergon, "run", "-p", str(process.pid), words="zombie")


def test_a_kernel_thread_is_refused(ergon):
    name = Path("/proc/2/comm")
    if not name.exists() or name.read_text() != "kthreadd\n":
        pytest.skip("no kernel thread can be seen from here")
    assert_is_refused(ergon, "run", "-p", "2", words="kernel thread")


def test_another_users_process_is_refused(ergon, unprivileged):
    if os.geteuid() != 0:
        pytest.skip("needs two users")
    with target(ergon, "print:ready input") as process:
        assert_is_refused(unprivileged, "run", "-p", str(process.pid), words="belongs to user 0")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run -- true", "--pid and the command 'true' were both given"),
        ("run --start-paused", "--start-paused works only on a command"),
        ("run -g page-faults", "--group works only on a command"),
        ("run --msprof-mask 1", "works only on a command"),
        ("run -i two.json", "two.json has 2 jobs"),
        ("bench", "--pid goes with 'ergon run'"),
    ],
)
def test_what_makes_no_sense_with_it_is_refused(ergon, arguments, words):
    (ergon.directory / "two.json").write_text('{"jobs": [{"pmc": ["page-faults"]}, {"pmc": ["task-clock"]}]}')
    command, *rest = arguments.split()
    with target(ergon, "print:ready input") as process:
        assert_is_refused(ergon, command, "-p", str(process.pid), *rest, words=words)


def test_the_variables_of_those_options_are_ignored(ergon):
    with target(ergon, "print:ready input") as process:
        plan = ergon("run", "--dry-run", "-p", str(process.pid), env={"ERGON_START_PAUSED": 1}).stdout
    assert f"pid: {process.pid}\n" in plan
    assert "start-paused" not in plan


def test_the_stacks_of_old_threads_and_new_children_are_sampled(perf):
    script = (
        "getppid:200000 thread [ await:0 store:200000000 ] print:ready input post:0 join "
        "fork [ spin:100000 ] wait print:done input"
    )
    with target(perf, script) as process, attached(perf, process.pid, "--stacks=1000") as recorder:
        assert process.advance() == "done"
        finish(recorder, signal.SIGINT)
    rows = perf.report("--by", "function").rows
    totals = {row["function"]: row["total"] for row in rows if row["metric"] == "task-clock"}
    counted = perf.report()["[all]", "task-clock"]["total"]
    assert "system_calls" not in totals
    assert totals["spin"] > 0
    assert totals["store"] == pytest.approx(counted - 100 * MS, rel=0.5)
    assert totals["[all]"] == pytest.approx(counted, rel=0.3)
