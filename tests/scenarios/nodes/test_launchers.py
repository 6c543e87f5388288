"""The ranks of a job give one run and one summary, under Open MPI, MPICH and Slurm themselves."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from launchers import MPICH, OPEN_MPI, RANK, make_launcher, need, runs, summaries, wait_until


def rank_script(ergon, options="", unit="work"):
    """Rank R does R + 1 spans."""
    return f"{ergon.binary} run {options} -- {ergon.drive} repeat:$(({RANK} + 1)) [ b:{unit} e:{unit} ]"


def test_the_ranks_give_one_run_one_summary_and_one_warning(ergon, launcher):
    (ergon.directory / "in.yaml").write_text("{pmc: [SQ_WAVES], hip_trace: true}")
    script = f"echo $CUDA_VISIBLE_DEVICES; {rank_script(ergon, '-i in.yaml')}"
    result = launcher(4, "env", "CUDA_VISIBLE_DEVICES=3", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (0, "3\n" * 4), result.stderr
    assert (summaries(result.stderr), result.stderr.count("hip_trace")) == (1, 1)
    (run,) = runs(ergon)
    assert {path.name for path in run.iterdir()} == {
        "ergon-run",
        *(f"host-{host}" for host in launcher.hosts),
    }
    assert not list(run.glob("*/node-*"))
    report = ergon.report(directory=run)
    assert (report.calls, report.run["complete"]) == ({"work": 1 + 2 + 3 + 4}, True)


def test_jobs_at_once_and_back_to_back_never_mix(ergon, launcher):
    def job(unit):
        # Rank 0 of one job and rank 1 of the other come first, so each finds a seat free in the wrong run.
        late = {"a": 1, "b": 0}.get(unit)
        wait = f"[ {RANK} != {late} ] || until [ -e a.came -a -e b.came ]; do sleep 0.01; done"
        result = launcher(2, "sh", "-c", f"{wait}; {rank_script(ergon, unit=unit)}; touch {unit}.came")
        (ergon.directory / f"{unit}.came").touch()
        return result

    with ThreadPoolExecutor() as pool:
        results = [*pool.map(job, "ab"), job("c")]
    assert [(result.returncode, summaries(result.stderr)) for result in results] == [(0, 1)] * 3, results
    calls = [ergon.report(directory=run).calls for run in runs(ergon)]
    assert sorted(calls, key=list) == [{"a": 3}, {"b": 3}, {"c": 3}]


@pytest.mark.parametrize("launcher", ["mpich-two-nodes", "open-mpi"], indirect=True)
def test_a_second_job_is_refused_the_same_output(ergon, launcher):
    assert launcher(2, "sh", "-c", rank_script(ergon, "-o run")).returncode == 0
    second = launcher(2, "sh", "-c", rank_script(ergon, "-o run", "other") + "; echo $?")
    assert (second.stdout, second.stderr.count("holds another run")) == ("125\n125\n", 2)
    assert ergon.report().calls == {"work": 3}


@pytest.mark.parametrize("launcher", ["mpich", "slurm"], indirect=True)
def test_a_rank_script_that_runs_ergon_twice_gives_two_runs(ergon, launcher):
    result = launcher(
        4, "sh", "-c", f"{rank_script(ergon, unit='first')}; {rank_script(ergon, unit='second')}"
    )
    assert (result.returncode, summaries(result.stderr)) == (0, 2), result.stderr
    assert [ergon.report(directory=run).calls for run in runs(ergon)] == [{"first": 10}, {"second": 10}]


@pytest.mark.parametrize("launcher", ["mpich-two-nodes", "slurm"], indirect=True)
def test_a_killed_rank_costs_neither_the_summary_nor_a_wait(ergon, launcher):
    # The shell hides the death from the launcher, which would kill the other ranks.
    work = f"{ergon.drive} b:work e:work; [ {RANK} != 2 ] || {{ kill -9 $PPID; exit; }}; "
    work += "until [ -e died ]; do sleep 0.01; done"
    result = launcher(4, "sh", "-c", f"{ergon.binary} run -o run -- sh -c '{work}' || touch died")
    assert (result.returncode, summaries(result.stderr)) == (0, 1), result.stderr
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"work": 4}, False)


@pytest.mark.parametrize("launcher", ["mpich", "open-mpi-two-nodes"], indirect=True)
def test_ranks_share_a_run_without_ergon_run(ergon, launcher):
    variables = ["env", "ERGON=1", "ERGON_OUTPUT=run", "ERGON_SAMPLE=1"]
    result = launcher(
        4, *variables, *ergon.steps(["b:work", "e:work", f"system:{ergon.drive} b:child e:child"])
    )
    assert (result.returncode, result.stderr.count("ignoring ERGON_SAMPLE")) == (0, 1), result.stderr
    assert launcher(4, *variables, *ergon.steps("b:other e:other")).stderr.count("holds another run") == 4
    assert ergon.report().calls == {"work": 4, "child": 4}


@pytest.mark.parametrize("launcher", ["mpich", "open-mpi"], indirect=True)
def test_ergon_may_start_the_launcher_of_local_ranks(ergon, launcher):
    script = f"exec {ergon.drive} b:rank-{RANK} e:rank-{RANK}"
    command = [
        ergon.binary,
        "run",
        "-o",
        "run",
        "--ranks",
        "0,2",
        "--",
        *launcher.command(3),
        "sh",
        "-c",
        script,
    ]
    # A sanitized hook would report the launcher's own leaks.
    result = ergon.execute(*launcher.enter, *command, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (result.returncode, summaries(result.stderr)) == (0, 1), result.stderr
    assert ergon.report().calls == {"rank-0": 1, "rank-2": 1}
    assert not ergon.report().warned("no-rank-chosen")
    command[3:6] = ["none", "--ranks", "7"]
    result = ergon.execute(*launcher.enter, *command, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "named none of this job's ranks, which are 0 to 2" in result.stderr


@pytest.mark.parametrize("launcher", ["mpich-two-nodes", "open-mpi-two-nodes", "slurm"], indirect=True)
def test_the_advice_for_ranks_on_other_nodes_works_as_typed(ergon, launcher):
    work = ergon.steps(["b:it's work", "e:it's work"])
    refused = ergon.execute(
        *launcher.enter, ergon.binary, "run", "-o", "run", "--", *launcher.command(2), *work
    )
    assert (refused.returncode, runs(ergon)) == (125, [])
    advice = [
        ergon.binary if word == "ergon" else word
        for word in shlex.split(refused.stderr.split("instead: ")[1])
    ]
    assert ergon.execute(*launcher.enter, *advice, input="").returncode == 0
    assert ergon.report().calls == {"it's work": 2}


def test_a_batch_script_is_no_job_but_each_launcher_in_it_starts_one(ergon, cluster):
    need(OPEN_MPI[0], MPICH[0])
    slurm = make_launcher("slurm", ergon, cluster)
    lines = [f"{ergon.binary} run -- {ergon.drive} b:script e:script"]
    for name, words in (("srun", ["srun"]), ("hydra", MPICH), ("orte", OPEN_MPI)):
        lines.append(f"{' '.join(words).format(size=4)} sh -c '{rank_script(ergon, unit=name)}'")
    script = "set -e\n" + "\n".join(lines)
    (ergon.directory / "job.sh").write_text(
        f"#!/bin/sh\ntrap 'echo $? >status.new; mv status.new status' EXIT\n{script}\n"
    )
    assert ergon.execute(*slurm.enter, "sbatch", "-N2", "-n4", "-o", "log", "job.sh").returncode == 0
    wait_until((ergon.directory / "status").exists)
    log = (ergon.directory / "log").read_text()
    assert (ergon.directory / "status").read_text() == "0\n", log
    reports = [ergon.report(directory=run) for run in runs(ergon)]
    found = {
        unit: (calls, len(report.run["hosts"])) for report in reports for unit, calls in report.calls.items()
    }
    assert len(reports) == 4
    assert found == {"script": (1, 1), "srun": (10, 2), "hydra": (10, 2), "orte": (10, 2)}


def on_a_terminal(ergon, launcher, *command):
    script = shlex.join(str(word) for word in [*launcher.enter, *command])
    result = ergon.execute("script", "-qec", script, "/dev/null", input="", timeout=60)
    assert result.returncode == 0, result.stdout


def test_an_interactive_step_is_no_job_but_a_step_started_from_it_is(ergon, cluster):
    slurm = make_launcher("slurm", ergon, cluster)
    lines = [
        f"{ergon.binary} run -- {ergon.drive} b:typed e:typed",
        f"setsid -w {ergon.binary} run -- {ergon.drive} b:detached e:detached",
        f"srun --overlap -N2 -n4 sh -c '{rank_script(ergon, unit='nested')}'",
    ]
    # Slurm starts the shell on every task, and gives the first the terminal.
    (ergon.directory / "rc").write_text("set -m\n" + "\n".join(lines) + "\nexit\n")
    shell = "[ $SLURM_PROCID != 0 ] || exec bash -i rc"
    on_a_terminal(ergon, slurm, "srun", "-N2", "-n4", "--pty", "sh", "-c", shell)
    reports = [ergon.report(directory=run) for run in runs(ergon)]
    assert sorted((report.calls for report in reports), key=list) == [
        {"detached": 1},
        {"nested": 10},
        {"typed": 1},
    ]
    assert all(report.run["complete"] for report in reports)


def test_a_job_whose_first_rank_has_a_terminal_is_one_run(ergon, cluster):
    slurm = make_launcher("slurm", ergon, cluster)
    on_a_terminal(ergon, slurm, *slurm.command(4), "--pty", "sh", "-c", rank_script(ergon))
    assert [ergon.report(directory=run).calls for run in runs(ergon)] == [{"work": 10}]


def test_the_components_of_a_heterogeneous_step_are_one_run(ergon, cluster):
    slurm = make_launcher("slurm", ergon, cluster)
    rank = ["sh", "-c", rank_script(ergon)]
    result = ergon.execute(*slurm.enter, "srun", "-n1", *rank, ":", "-n2", *rank, input="", timeout=120)
    assert (result.returncode, summaries(result.stderr)) == (0, 1), result.stderr
    assert [ergon.report(directory=run).calls for run in runs(ergon)] == [{"work": 6}]
