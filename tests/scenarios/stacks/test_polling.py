"""Sampling where perf is refused. `yama` is a stand-in: tests/arm64 has a kernel with the real one."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from runtimes import NO_LEAK_CHECK
from support import BUILD, SANITIZED, SOURCE, Ergon, clean_environment

PROGRAMS = BUILD / "tests" / "programs"
HAZARDS, TIMED_WORK = PROGRAMS / "hazards", PROGRAMS / "timed_work"
MS = 1_000_000
# A sanitized build's hooks would bring LeakSanitizer into every program.
OPTIONS = ["-q", "-o", "run", "--hooks", "none"]

SCRIPT = """
import time
def busy():
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        sum(range(5000))
def rest():
    time.sleep(0.3)
busy()
rest()
"""


def under_yama(ergon, scope):
    (ergon.directory / "scope").write_text(f"{scope}\n")
    settings = [f"YAMA_SCOPE={ergon.directory / 'scope'}", f"LD_PRELOAD={PROGRAMS / 'libyama_stand_in.so'}"]
    if SANITIZED:
        settings.append(f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0")
    return Ergon(ergon.directory, ergon.build, [*ergon.prefix, "env", *settings])


def without_ptrace(ergon, refuser="refuse_ptrace"):
    """A sanitized ergon's own search for leaks would need ptrace."""
    return Ergon(
        ergon.directory,
        ergon.build,
        [*ergon.prefix, "env", "LSAN_OPTIONS=detect_leaks=0", PROGRAMS / refuser],
    )


@pytest.fixture(params=["direct", "yama"])
def polling(request, refused):
    return refused if request.param == "direct" else under_yama(refused, 1)


def run(ergon, *command, hertz=None, **options):
    rate = [f"--stacks={hertz}"] if hertz else []
    result = ergon("run", *OPTIONS, *rate, "--", *command, **options)
    assert result.returncode == 0, result.stderr
    return result


def functions(ergon):
    """The report, and its rows by function and metric."""
    report = Ergon(ergon.directory).report("--by", "function")
    return report, {(row["function"], row["metric"]): row for row in report.rows}


def timed(ergon, name, milliseconds, hertz=500):
    lines = run(ergon, TIMED_WORK, name, str(milliseconds), hertz=hertz).stdout.splitlines()
    return {line.split()[0]: int(line.split()[1]) for line in lines}, functions(ergon)[1]


def assert_near(row, truth):
    """Twice the interval is four standard deviations."""
    assert row["method"] == "sampled"
    assert abs(row["total"] - truth) <= row["ci_high"] - row["ci_low"] + 10 * MS, (row, truth)


def cpu_of(rows, function=None):
    return sum(
        row["self"] or 0
        for (name, metric), row in rows.items()
        if metric == "task-clock" and name != "[all]" and function in (None, name)
    )


def anomalies(result):
    rows = [line.split() for line in result.stdout.splitlines()]
    assert rows and all(int(rounds) > 0 for _, rounds, _ in rows), result.stdout
    return {name: int(count) for name, _, count in rows if count != "0"}


def test_functions_that_time_themselves_are_within_their_intervals(polling):
    truth, rows = timed(polling, "steady", 600)
    assert_near(rows["light", "task-clock"], truth["light"])
    assert_near(rows["heavy", "task-clock"], truth["heavy"])
    assert cpu_of(rows) == pytest.approx(truth["all"], rel=0.1)


def test_work_between_sleeps_and_the_sleeps_are_told_apart(polling):
    truth, rows = timed(polling, "bursts", 400)
    assert_near(rows["heavy", "task-clock"], truth["heavy"])
    assert 0.5 * 25 * 24 * MS < rows["doze", "off-cpu"]["total"] < 1.25 * truth["doze"]


def test_the_kernels_time_is_not_shared_out(refused):
    truth, rows = timed(refused, "kernel", 800)
    assert_near(rows["heavy", "task-clock"], truth["heavy"])
    assert cpu_of(rows, "[kernel]") > (truth["all"] - truth["heavy"]) / 2


@pytest.mark.parametrize("name", ["crowd", "main_exits"])
def test_a_thread_that_wakes_is_found(polling, name):
    truth, rows = timed(polling, name, 400)
    assert rows["heavy", "task-clock"]["total"] > truth["heavy"] / 2


def test_the_time_of_what_ends_between_polls_is_kept(refused):
    truth, rows = timed(refused, "brief_lives", 400, hertz=None)
    assert cpu_of(rows) == pytest.approx(truth["all"], abs=0.1 * truth["all"] + 40 * MS)


def test_children_and_execs_are_followed(refused):
    loop = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"
    output = run(refused, "sh", "-c", f'({loop}; exec "$0" steady 400); true', TIMED_WORK, hertz=500).stdout
    assert_near(functions(refused)[1]["heavy", "task-clock"], int(re.search(r"heavy (\d+)", output)[1]))


def test_an_orphan_is_still_sampled_or_a_warning_says_why_not(polling):
    run(
        polling,
        "sh",
        "-c",
        """(sh -c 'sleep 0.5; exec "$0" steady 300' "$0" & sleep 0.3) | cat""",
        TIMED_WORK,
    )
    report, rows = functions(polling)
    assert cpu_of(rows) > 250 * MS
    assert bool(report.warned("orphan-not-stopped")) == (("heavy", "task-clock") not in rows)
    assert ("heavy", "task-clock") in rows or "env" in polling.prefix


def test_a_running_process_is_sampled_and_left(refused):
    with subprocess.Popen([TIMED_WORK, "steady", "100000"]) as process:
        try:
            result = refused(
                "run", "-q", "-o", "run", "--stacks=500", "--duration", "0.6", "-p", str(process.pid)
            )
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.kill()
    assert result.returncode == 0, result.stderr
    assert "TracerPid:\t0\n" in status and "State:\tR" in status
    rows = functions(refused)[1]
    assert cpu_of(rows) / 3 < rows["heavy", "task-clock"]["total"] < 650 * MS


def test_waiting_for_a_cpu_is_neither_running_nor_blocked(refused):
    cpu = str(min(os.sched_getaffinity(0)))
    run(
        refused,
        "taskset",
        "-c",
        cpu,
        "sh",
        "-c",
        '"$0" steady 300 & "$0" steady 300; wait',
        TIMED_WORK,
        hertz=500,
    )
    rows = functions(refused)[1]
    assert sum(row["self"] or 0 for key, row in rows.items() if key[1] == "cpu-wait") > 400 * MS
    assert cpu_of(rows) == pytest.approx(600 * MS, rel=0.15)


CALLS = "timed_waits socket_timeouts pipes sockets batches devices short_reads ignored_signals signals"
PROCESSES = "unheeded_children large_forks job_control exits_and_execs own_tracing"


@pytest.mark.parametrize("names", [CALLS, PROCESSES], ids=["calls", "processes"])
def test_stops_do_no_harm(polling, names):
    result = run(polling, HAZARDS, "120", *names.split(), hertz=4000)
    # Seizing a thread and interrupting it are two calls. A round that falls between them has two anomalies.
    assert anomalies(result) in ({}, {"own_tracing": 2}), result.stderr
    assert functions(polling)[1]["spin", "task-clock"]["total"] > 0


def test_a_thread_with_resting_children_is_sampled_beside_epoll(polling):
    assert anomalies(run(polling, HAZARDS, "400", "resting_children", hertz=4000)) == {}
    assert functions(polling)[1]["spin", "task-clock"]["total"] > 100 * MS


def test_a_child_now_and_then_leaves_native_frames(refused):
    script = """
import os, select, subprocess, threading, time, zlib
threading.Thread(target=lambda: select.epoll().poll(), daemon=True).start()
data = os.urandom(1 << 18)
for _ in range(2):
    subprocess.run(["true"])
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        zlib.compress(data)
"""
    run(refused, sys.executable, "-c", script, hertz=500)
    assert functions(refused)[1]["deflate", "task-clock"]["total"] > 200 * MS


def test_a_warning_says_why_a_parent_of_active_children_is_not_stopped(refused):
    assert anomalies(run(refused, HAZARDS, "300", "unheeded_children", hertz=500)) == {}
    (warning,) = functions(refused)[0].warned("polls-missed")
    assert "SIGCHLD" in warning["text"]


def test_a_shells_background_child_is_found(refused):
    for _ in range(4):
        run(refused, "bash", "-c", '"$0" steady 150 & wait', TIMED_WORK, hertz=500)
        assert functions(refused)[1]["heavy", "task-clock"]["total"] > 0
        shutil.rmtree(refused.directory / "run")


def test_a_set_user_id_program_gets_its_privileges(unprivileged):
    if os.geteuid() != 0:
        pytest.skip("needs root, to make a set-user-ID program")
    programs = unprivileged.build / "tests" / "programs"
    privileged = Path(shutil.copy(programs / "hazards", unprivileged.directory / "privileged"))
    os.chown(privileged, 65533, 65533)
    privileged.chmod(0o4755)
    # Root installs the filter, since an ordinary user's would itself forbid new privileges.
    ergon = Ergon(
        unprivileged.directory, unprivileged.build, [programs / "refuse_perf", *unprivileged.prefix]
    )
    command, env = [programs / "hazards", "300", "privileged_execs"], {"PRIVILEGED": privileged}
    if anomalies(ergon.execute(*command, env=env)):
        pytest.skip("set-user-ID has no effect here")
    assert anomalies(run(ergon, *command, hertz=4000, env=env)) == {}


def test_a_program_with_leak_sanitizer_is_not_stopped(refused):
    source = SOURCE / "tests" / "programs" / "polling" / "timed_work.c"
    if refused.execute("cc", "-fsanitize=leak", "-pthread", source, "-o", "checked").returncode != 0:
        pytest.skip("needs a compiler with LeakSanitizer")
    run(refused, "./checked", "steady", "100", hertz=4000)
    report, rows = functions(refused)
    assert report.warned("sanitizer-not-stopped", program="checked")
    assert cpu_of(rows, "[no stack]") > 50 * MS


def child_named(parent, name):
    """Waits for a child of that process."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                    return int(pid)
        time.sleep(0.01)
    pytest.fail(f"no child is called {name}")


@contextlib.contextmanager
def started(ergon, *command):
    command = [*ergon.prefix, ergon.binary, "run", *OPTIONS, "--stacks=4000", "--", *command]
    with subprocess.Popen(
        command,
        cwd=ergon.directory,
        env=clean_environment(),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("victim", ["ergon-node", "ergon"])
def test_killing_ergon_leaves_the_program_unharmed(refused, victim):
    with started(refused, HAZARDS, "300", "pipes", "sockets") as process:
        child_named(process.pid, "thread-stopper")
        time.sleep(0.05)
        os.kill(process.pid if victim == "ergon" else child_named(process.pid, victim), signal.SIGKILL)
        assert re.fullmatch(r"pipes \d+ 0\nsockets \d+ 0\n", process.communicate(timeout=60)[0])


def test_a_gap_in_the_polls_goes_to_no_function(refused):
    with started(refused, TIMED_WORK, "steady", "900") as process:
        command, node = child_named(process.pid, "timed_work"), child_named(process.pid, "ergon-node")

        def work_for(ns):
            start = now = int(Path(f"/proc/{command}/schedstat").read_text().split()[0])
            while now < start + ns:
                time.sleep(0.005)
                now = int(Path(f"/proc/{command}/schedstat").read_text().split()[0])

        work_for(100 * MS)
        os.kill(node, signal.SIGSTOP)
        work_for(400 * MS)
        os.kill(node, signal.SIGCONT)
        assert process.wait(timeout=60) == 0
    report, rows = functions(refused)
    gap = rows["[no stack]", "task-clock"]
    assert gap["total"] > 250 * MS and gap["ci_high"] < 1.5 * gap["total"]
    assert report.warned("polls-missed")


def test_the_command_is_stopped_and_continued_with_ergon(polling):
    with started(polling, TIMED_WORK, "steady", "100000") as process:
        command = child_named(process.pid, "timed_work")
        for _ in range(10):
            time.sleep(0.03)
            os.kill(command, signal.SIGSTOP)
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED).si_code == os.CLD_STOPPED
            os.kill(process.pid, signal.SIGCONT)
        os.kill(command, signal.SIGKILL)
        assert process.wait(timeout=60) == -signal.SIGKILL


def test_the_sampler_goes_on_while_its_ancestor_is_stopped(refused):
    with started(under_yama(refused, 1), "sh", "-c", "while sleep 0.05; do :; done") as process:
        child_named(process.pid, "sh")
        os.kill(process.pid, signal.SIGSTOP)
        deadline = time.monotonic() + 60
        while (functions(refused)[1].get(("[all]", "off-cpu"), {}).get("total") or 0) < 1500 * MS:
            assert time.monotonic() < deadline
            time.sleep(0.3)
        os.kill(child_named(process.pid, "sh"), signal.SIGKILL)
        os.kill(process.pid, signal.SIGCONT)
        assert process.wait(timeout=60) == -signal.SIGKILL


@pytest.mark.parametrize("refuser", ["refuse_ptrace", "kill_at_ptrace"])
def test_without_ptrace_pythons_frames_and_waits_remain(refused, refuser):
    run(without_ptrace(refused, refuser), sys.executable, "-c", SCRIPT)
    report, rows = functions(refused)
    assert len(report.warned("stops-refused")) == len(report.warned("seccomp-forbids-ptrace")) == 1
    assert rows["busy", "task-clock"]["total"] > 200 * MS
    assert rows["rest", "off-cpu"]["total"] > 150 * MS


def test_pythons_frames_are_read_through_the_ancestor(refused):
    run(under_yama(refused, 1), sys.executable, "-c", SCRIPT)
    rows = functions(refused)[1]
    assert rows["busy", "task-clock"]["total"] > 200 * MS
    assert rows["rest", "off-cpu"]["total"] > 150 * MS


def test_if_nothing_is_allowed_one_warning_says_what_would_be(refused):
    under_yama(refused, 2).record("b:a touch:10 e:a")
    report = refused.report()
    (warning,) = report.warned("stacks-*")
    assert "--cap-add PERFMON" in warning["text"] and "sysctl kernel.yama.ptrace_scope=1" in warning["text"]
    assert report.calls == {"a": 1}


def test_the_doctor_says_how_stacks_will_be_sampled(refused):
    def examine(ergon):
        result = ergon("doctor", "--format", "json", "stacks", env=NO_LEAK_CHECK)
        return json.loads(result.stdout)["checks"]

    sampling, memory = examine(refused)
    assert (sampling["status"], memory["status"]) == ("limited", "ok")
    assert "polling" in sampling["detail"] and "--cap-add PERFMON" in sampling["remedy"]
    sampling, memory = examine(without_ptrace(refused))
    assert (sampling["status"], memory["status"]) == ("limited", "ok")
    assert "--cap-add SYS_PTRACE" in sampling["remedy"]
    sampling, memory = examine(under_yama(refused, 2))
    assert (sampling["status"], memory["status"]) == ("unavailable", "unavailable")
    assert "sysctl kernel.yama.ptrace_scope=1" in memory["remedy"]
