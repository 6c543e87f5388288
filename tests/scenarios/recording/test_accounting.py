"""Counts against the kernel's own accounting: whole lives, dropped or disabled counters, and sandboxes."""

import json
import os
import shutil
import signal

import pytest
from support import BUILD, BUSY, SANITIZED, Ergon, exact_faults

FAULTS, CPU = "page-faults", "task-clock"
MS = 1_000_000
PROGRAMS = BUILD / "tests" / "programs" / "accounting"
SPAN = "b:a touch:100 e:a"


def threads_of(report):
    return {key[0] for key in report.index} - {"[other]"}


@exact_faults
@pytest.mark.parametrize("where", ["ergon", "refused"])
@pytest.mark.parametrize("script", ["{}", "thread [ {} ] join", "fork [ {} ] wait"])
def test_a_thread_has_the_time_and_counts_from_before_its_first_call(request, where, script):
    ergon = request.getfixturevalue(where)
    tid = ergon.record(
        script.format(f"tid touch:3000 spin:40000 sleep:60000 {SPAN}"), f"{CPU},{FAULTS}"
    ).stdout
    report = ergon.report("--by", "thread")
    time, cpu, faults = (report[tid.strip(), "[all]", metric]["total"] for metric in ("time", CPU, FAULTS))
    # The kernel tells when a thread began to a hundredth of a second.
    assert cpu >= 40 * MS and cpu + 45 * MS <= time <= report.run["wall_ns"]
    assert 3100 <= faults < 3600
    assert report[tid.strip(), "a", FAULTS]["total"] == 100


@exact_faults
def test_the_life_before_an_exec_is_counted_once(ergon):
    script = f"""import ctypes, os, time
time.sleep(0.1)
e = ctypes.CDLL("{BUILD}/lib/libergon.so")
e.ergon_begin(a := e.ergon_name(b"a"))
e.ergon_end(a)
os.execv("{ergon.drive}", "drive {SPAN}".split())"""
    assert ergon("run", "-q", "-o", "run", "-e", CPU, "--", "/usr/bin/python3", "-c", script).returncode == 0
    report = ergon.report("--by", "thread")
    (tid,) = threads_of(report)
    assert report[tid, "a", "time"]["calls"] == 2
    assert 100 * MS <= report[tid, "[all]", "time"]["total"] <= report.run["wall_ns"]


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer cannot inspect a setuid or setgid process")
@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$0"; true']])
@pytest.mark.parametrize("mode", [0o4755, 0o2755])
def test_a_program_whose_counters_the_kernel_drops_has_the_kernels_figures(perf, tmp_path, mode, shell):
    if os.geteuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a filesystem that honours setuid")
    program = shutil.copy(PROGRAMS / "unmarked_work", tmp_path)
    os.chown(program, 65534, 65534)
    os.chmod(program, mode)
    events = f"{CPU},{FAULTS},cpu-migrations"
    assert perf("run", "-q", "-o", "run", "-e", events, "--", *shell, program).returncode == 0
    report = perf.report()
    assert report["[all]", FAULTS]["total"] >= 5000 and report["[all]", CPU]["total"] >= 100 * MS
    assert report["[all]", "cpu-migrations"]["total"] is None
    assert report.warned("perf-missed-part", "total-from-kernel")


def test_an_unreadable_program_has_the_kernels_figures(unprivileged):
    program = unprivileged.build / "tests" / "programs" / "accounting" / "unmarked_work"
    program.chmod(0o111)
    assert unprivileged("run", "-q", "-o", "run", "--", program).returncode == 0
    report = unprivileged.report()
    assert report["[all]", FAULTS]["total"] >= 5000 and report["[all]", CPU]["total"] >= 100 * MS


def test_faults_that_perf_does_not_see_are_in_the_total(perf):
    if os.geteuid() != 0:
        pytest.skip("perf counts only the faults of user mode for an ordinary user")
    script = "import mmap; mmap.mmap(-1, 20000 * mmap.PAGESIZE, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)"
    perf("run", "-q", "-o", "run", "--", "/usr/bin/python3", "-S", "-c", script)
    report = perf.report()
    assert report["[all]", FAULTS]["total"] >= 20000 and report.warned("total-from-kernel")


def test_many_short_processes_are_not_taken_for_dropped_counters(perf):
    perf("run", "-q", "-o", "run", "--", "sh", "-c", "for i in $(seq 400); do (:); done")
    report = perf.report()
    assert not report.warned("perf-missed-part", "total-from-kernel")
    assert report["[all]", "context-switches"]["total"] >= 400


@pytest.mark.parametrize("mode", ["plain", "fast", "again", "briefly"])
def test_spans_have_no_figure_from_counters_that_the_program_disabled(perf, mode):
    perf(
        "run",
        "-q",
        "-o",
        "run",
        "-e",
        f"{CPU},{FAULTS},context-switches,minor-faults:u",
        "--",
        PROGRAMS / "disables_counters",
        mode,
    )
    report = perf.report()
    assert [report["work", metric]["total"] for metric in (CPU, FAULTS, "context-switches")] == [None] * 3
    assert report["work", "time"]["total"] >= 50 * MS and report["[all]", FAULTS]["total"] >= 5000
    assert report.warned("counters-disabled")
    events = json.loads(perf("export", "run", "--format", "chrome", "-o", "-").stdout)["traceEvents"]
    assert not any(FAULTS in event.get("args", {}) for event in events)


@pytest.mark.parametrize("mode", ["plain", "fast"])
@exact_faults
def test_the_kernels_accounting_cannot_be_disabled(perf, mode):
    perf("run", "-q", "-o", "run", "-e", FAULTS, "--", PROGRAMS / "disables_counters", mode)
    assert 5000 <= perf.report()["work", FAULTS]["total"] < 5020


def test_disabled_counters_leave_phases_and_totals_right_without_a_launcher(perf):
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": FAULTS}
    perf.execute(PROGRAMS / "disables_counters", "phase", env=variables)
    assert perf.report("--by", "phase")["late", "[all]", FAULTS]["total"] >= 5000
    assert perf.report()["[all]", FAULTS]["total"] >= 5000


@exact_faults
@pytest.mark.parametrize("around", ["the program", "ergon", "ERGON=1"])
def test_a_filter_that_kills_for_perf_leaves_the_program_running(perf, around):
    sandbox, run = [PROGRAMS / "kill_on_call", "perf"], [perf.binary, "run", "-q", "--"]
    first = {"the program": run + sandbox, "ergon": sandbox + run, "ERGON=1": [*sandbox, "env", "ERGON=1"]}[
        around
    ]
    assert perf.execute(*first, *perf.steps(f"{BUSY} {SPAN}"), env={"ERGON_OUTPUT": "run"}).returncode == 0
    report = perf.report()
    assert report["a", FAULTS]["total"] == 100
    assert report.event(FAULTS)["sources"] == ["getrusage"]
    assert around == "the program" or report.warned("seccomp-forbids-perf")


def test_a_filter_that_kills_for_another_call_is_named(ergon):
    result = ergon("run", "-o", "run", "--", PROGRAMS / "kill_on_call", "pwrite", *ergon.steps(SPAN))
    assert result.returncode == -signal.SIGSYS
    assert "seccomp" in result.stderr


def unshared(ergon, *options):
    if Ergon(ergon.directory).execute("unshare", *options, "true").returncode != 0:
        pytest.skip(f"needs the right to: unshare {' '.join(options)}")
    return f"unshare {' '.join(options)}"


@exact_faults
@pytest.mark.parametrize("options", [["-pf"], ["-pf", "--mount-proc"]])
def test_threads_in_pid_namespaces_stay_apart_and_keep_their_phases(ergon, options):
    script = f"phase:late {SPAN} thread [ {SPAN} ] join"
    command = f"{unshared(ergon, *options)} {ergon.drive} {script}"
    ergon("run", "-q", "-o", "run", "-e", FAULTS, "--", "sh", "-c", f"{command} & {command}; wait; {command}")
    report = ergon.report("--by", "thread")
    assert [report[thread, "a", FAULTS]["total"] for thread in threads_of(report)] == [100] * 6
    assert ergon.report("--by", "phase")["late", "[all]", FAULTS]["total"] >= 600


@pytest.mark.parametrize("has_launcher", [True, False])
def test_a_time_namespace_does_not_move_spans(ergon, has_launcher):
    inside = f"{unshared(ergon, '-T', '--monotonic', '1000', '-f')} {ergon.drive} b:second e:second"
    steps = ["b:first", "e:first", f"system:{inside}"]
    if has_launcher:
        ergon.record(steps)
    else:
        outer = unshared(ergon, "-T", "--monotonic", "500", "-f").split()
        ergon.execute(*outer, *ergon.steps(steps), env={"ERGON": 1, "ERGON_OUTPUT": "run"}, check=True)
    events = json.loads(ergon("export", "run", "--format", "chrome", "-o", "-").stdout)["traceEvents"]
    starts = {event["name"]: event["ts"] for event in events if event.get("name") in ("first", "second")}
    assert 0 < starts["second"] - starts["first"] < ergon.report().run["wall_ns"] / 1000
