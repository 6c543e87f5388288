"""CPU time on a CPU that another process wants too, against the thread's own CPU clock."""

import os
import subprocess

import pytest

US = 1000
MS = 1_000_000


@pytest.fixture(params=["perf", "refused"])
def contended(request):
    """Records a script on one CPU beside a spinner. Gives the report, and the CPU clock at the end."""
    ergon = request.getfixturevalue(request.param)
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]

    def profile(script):
        command = [*pinned, *ergon.steps(f"{script} cpuclock")]
        result = ergon("run", "-q", "-o", "run", "-e", "task-clock", "--no-stacks", "--", *command)
        assert result.returncode == 0, result.stderr
        return ergon.report(), int(result.stdout)

    with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as spinner:
        try:
            yield profile
        finally:
            spinner.kill()


def test_a_preemption_in_ergons_own_reading_is_not_cpu_time(contended):
    report, used = contended("repeat:40000 [ b:a b:b jitter e:b e:a ]")
    # The process's exit comes on top, and perf also counts the time that a hypervisor steals.
    assert 0.9 * used <= report["[all]", "task-clock"]["total"] <= 1.3 * used + 50 * MS


def test_time_wall_and_cpu_time_leave_out_the_same_pauses(contended):
    report, used = contended("repeat:4000 [ pause spin:20 resume b:a spin:5 e:a ]")
    time, wall, cpu = (report["[all]", metric]["total"] for metric in ("time", "wall", "task-clock"))
    assert 4000 * 4 * US <= cpu <= used - 4000 * 15 * US
    assert cpu <= 1.05 * time
    assert time == pytest.approx(wall, rel=0.2)
    report.assert_adds_up()
