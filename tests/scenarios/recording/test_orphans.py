"""[all] has the work of the descendants that nobody waits for, or says that it lacks some."""

import subprocess

import pytest
from support import SANITIZED
from test_totals_without_counters import CPU, FAULTS, SOFTWARE, SWITCHES, UNTIL_RELEASED

PYTHON = ["/usr/bin/python3", "-S", "-c"]
UNTIL_REAPED = 'while kill -0 "$(cat pid)" 2>/dev/null; do sleep 0.01; done'

# As a fork server does, it outlives the command by a moment or for good, and has reaped a child.
SERVER = """
import os, sys, time
(ready, tell), (alive, _hold) = os.pipe(), os.pipe()
if not os.fork():
    os.close(_hold)
    if not os.fork():
        for _ in range(500):
            time.sleep(1e-5)
        os._exit(0)
    os.write(tell, b"%d" % os.wait3(0)[2].ru_nvcsw)
    os.closerange(0, 3)
    os.read(alive, 1)
    time.sleep(float(sys.argv[1]))
    os._exit(0)
print(int(os.read(ready, 20)))
"""

counts_faults = pytest.mark.skipif(SANITIZED, reason="the sanitizer's runtime takes faults of its own")


def without_counters(ergon, *command):
    result = ergon("run", "-q", "-o", "run", "-e", SOFTWARE, "--no-stacks", "--", *command, check=True)
    return result.stdout, ergon.report()


@counts_faults
def test_brief_orphans_count_after_the_counters_are_closed(perf):
    orphans = f"for i in 1 2 3; do (env -i {perf.drive} touch:10000 &) | cat; done"
    command = [*PYTHON, f"{UNTIL_RELEASED}os.system({orphans!r})"]
    result = perf("run", "-q", "-o", "run", "-e", SOFTWARE, "--", *command, "threads", check=True)
    assert 30000 <= perf.report()["[all]", FAULTS]["total"] - int(result.stdout.split()[1]) < 36000


@counts_faults
def test_a_child_that_its_parent_never_reaps_counts_once_and_leaves_no_zombie(ergon):
    child = f"sh -c 'echo $$ >pid; exec {ergon.drive} touch:10000'"
    script = f"({child} & exec sleep 0.1) | cat; {ergon.drive} touch:15000; {UNTIL_REAPED}"
    total = without_counters(ergon, "sh", "-c", script)[1]["[all]", FAULTS]
    assert 25000 <= total["total"] < 34000 and total["method"] == "exact"


@pytest.mark.parametrize("lingers", ["0", "2"])
def test_the_switches_of_a_servers_children_count_or_are_said_to_be_missing(ergon, lingers):
    switches, report = without_counters(ergon, *PYTHON, SERVER, lingers)
    total = report["[all]", SWITCHES]
    if lingers != "0" or report.warned("switches-of-survivors"):
        assert report.warned("switches-of-survivors") and (total["method"], total["ci_high"]) == (
            "estimated",
            None,
        )
    else:
        assert total["total"] >= int(switches) and total["method"] == "exact"
    assert report["[all]", FAULTS]["method"] == "exact"


def test_children_whose_usage_the_kernel_discards_are_told_of(ergon):
    script = "import os, signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.system('true')"
    report = without_counters(ergon, *PYTHON, script)[1]
    assert report.warned("children-unaccounted", program="python3")
    assert {report["[all]", metric]["method"] for metric in (CPU, FAULTS, SWITCHES)} == {"estimated"}


@counts_faults
def test_a_child_that_ergon_had_before_its_exec_is_left_out(ergon):
    earlier = f"mkfifo go; (read line <go; exec {ergon.drive} touch:20000) & echo $! >pid"
    run = [ergon.binary, "run", "-q", "-o", "run", "-e", SOFTWARE, "--no-stacks", "--"]
    command = ["sh", "-c", f'{earlier}; exec "$@"', "-", *run, "sh", "-c", f"echo >go; {UNTIL_REAPED}"]
    subprocess.run(command, cwd=ergon.directory, check=True, timeout=60)
    assert ergon.report()["[all]", FAULTS]["total"] < 20000


def test_an_orphans_signal_to_its_parent_does_not_reach_the_command(ergon):
    orphan = """
import os, signal, sys
while os.getppid() != int(sys.argv[1]):
    os.sched_yield()
os.kill(os.getppid(), signal.SIGUSR1)
"""
    script = f'("$@" $PPID & echo $! >pid); {UNTIL_REAPED}; sleep 0.05; echo unharmed'
    assert without_counters(ergon, "sh", "-c", script, "-", *PYTHON, orphan)[0] == "unharmed\n"


@counts_faults
def test_without_a_launcher_an_orphan_is_in_the_total(perf):
    command = [perf.drive, "b:a", "e:a", f"system:(env -i {perf.drive} touch:20000 &) | cat"]
    variables = {"ERGON": "1", "ERGON_OUTPUT": "run", "ERGON_EVENTS": SOFTWARE}
    subprocess.run(command, cwd=perf.directory, env=variables, check=True, timeout=60)
    assert 20000 <= perf.report()["[all]", FAULTS]["total"] < 25000
