"""Jobs as their launchers' variables describe them, with the ranks started one after another."""

import random
import struct

import pytest
from launchers import by_variables, runs, summaries

SIZE = 3


def pals(rank, job):
    return {"PALS_RANKID": rank, "PALS_LOCAL_RANKID": 0, "PALS_APID": f"app-{job}", "PALS_APINFO": "apinfo"}


def intel_mpi(rank, job):
    return {"PMI_RANK": rank, "PMI_SIZE": SIZE, "MPI_LOCALRANKID": 0, "I_MPI_HYDRA_UUID": f"0-{job}"}


def open_mpi_4_with_one_namespace(rank, job):
    return by_variables(rank, SIZE) | {"OMPI_MCA_orte_precondition_transports": job}


def open_mpi_5(rank, job):
    return by_variables(rank, SIZE, f"prterun-login-{job}@1") | {"PMIX_RANK": rank}


def requeued_slurm(rank, job):
    step = {"SLURM_JOB_ID": 9, "SLURM_STEP_ID": 0, "SLURM_RESTART_COUNT": job}
    return step | {"SLURM_PROCID": rank, "SLURM_NTASKS": SIZE}


def slurm_with_pmi2(rank, job):
    return requeued_slurm(rank, 0) | {"SLURM_STEP_ID": job, "PMI_RANK": rank, "PMI_SIZE": SIZE}


def open_mpi_in_an_allocation(rank, job):
    daemon = {"SLURM_JOB_ID": 9, "SLURM_PROCID": 0, "SLURM_NTASKS": 1} | (
        {"SLURM_STEP_ID": 0} if rank else {}
    )
    return by_variables(rank, SIZE, job) | daemon


def slurm_of_many_nodes(rank, job):
    return requeued_slurm(rank, job) | {"SLURM_SRUN_COMM_PORT": 40000 + rank}


def slurm_from_an_interactive_shell(rank, job):
    return requeued_slurm(rank, job) | {"SLURM_PTY_PORT": 40000}


def flux(rank, job):
    place = {"FLUX_TASK_RANK": rank, "FLUX_JOB_SIZE": SIZE, "FLUX_TASK_LOCAL_ID": rank, "FLUX_JOB_NNODES": 1}
    return place | {"FLUX_JOB_ID": f"ƒ2{job}"}


def jsm(rank, job):
    place = {"JSM_NAMESPACE_RANK": rank, "JSM_NAMESPACE_SIZE": SIZE, "JSM_NAMESPACE_LOCAL_RANK": rank}
    return place | {"LSB_JOBID": job, "PMIX_NAMESPACE": 1}


def jsm_with_spectrum_mpi(rank, job):
    return by_variables(rank, SIZE, "1") | jsm(rank, job)


def torchrun(rank, job):
    place = {"RANK": rank, "WORLD_SIZE": SIZE, "LOCAL_RANK": rank, "LOCAL_WORLD_SIZE": SIZE}
    defaults = {"TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500}
    return place | defaults | {"TORCHELASTIC_ERROR_FILE": f"/logs/none_{job}/attempt_0/{rank}/error.json"}


def torchrun_under_slurm_after_one_node_restarted(rank, job):
    node = {"LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": 1, "GROUP_WORLD_SIZE": SIZE, "MASTER_ADDR": f"node{job}"}
    agent = torchrun(rank, rank) | {"TORCHELASTIC_RESTART_COUNT": int(rank == 1)}
    return requeued_slurm(SIZE - 1 - rank, 0) | agent | node


def run_rank(ergon, variables, *options, unit="work"):
    """As a launcher starts it, with no terminal."""
    steps = ergon.steps(f"b:{unit} e:{unit}")
    return ergon("run", *options, "--", *steps, env=variables, start_new_session=True)


@pytest.mark.parametrize(
    "variables",
    [
        pals,
        intel_mpi,
        open_mpi_4_with_one_namespace,
        open_mpi_5,
        requeued_slurm,
        slurm_with_pmi2,
        slurm_of_many_nodes,
        slurm_from_an_interactive_shell,
        flux,
        jsm,
        jsm_with_spectrum_mpi,
        torchrun,
        torchrun_under_slurm_after_one_node_restarted,
        open_mpi_in_an_allocation,
    ],
)
def test_interleaved_jobs_each_get_a_run_and_their_last_rank_reports(ergon, variables):
    # The header of PALS's file: a version, a size, and a table each of profiles, commands, ranks and nodes.
    (ergon.directory / "apinfo").write_bytes(
        struct.pack("iN" + "NNi" * 5, 5, 0, *[0] * 6, 0, 0, SIZE, 0, 0, 1, 0, 0, 0)
    )
    order = [(1, 0), (2, 1), (2, 2), (1, 2), (1, 1), (2, 0)]
    printed = [run_rank(ergon, variables(rank, job), unit=f"job-{job}").stderr for job, rank in order]
    assert [summaries(text) for text in printed] == [0, 0, 0, 0, 1, 1], printed
    calls = [ergon.report(directory=run).calls for run in runs(ergon)]
    assert sorted(calls, key=list) == [{"job-1": SIZE}, {"job-2": SIZE}]


def test_the_last_rank_is_found_in_any_order(ergon):
    ranks = random.Random(1).sample(range(21), 21)
    printed = [summaries(run_rank(ergon, by_variables(rank, 21), "--no-archive").stderr) for rank in ranks]
    assert printed == [0] * 20 + [1]


def test_a_launcher_that_does_not_name_the_job_needs_an_output(ergon):
    first, second = ({"PMI_RANK": rank, "PMI_SIZE": 2} for rank in range(2))
    refused = run_rank(ergon, first)
    assert (refused.returncode, runs(ergon)) == (125, [])
    assert "PMI_RANK" in refused.stderr and "-o" in refused.stderr
    # A rank of the next job finds its seat taken, and then the job over.
    statuses = [run_rank(ergon, rank, "-o", "run").returncode for rank in (first, first, second, second)]
    assert statuses == [0, 125, 0, 125]
    assert ergon.report().calls == {"work": 2}


def test_rank_0s_node_reports_a_job_of_unknown_size(ergon):
    assert [summaries(run_rank(ergon, pals(rank, 1)).stderr) for rank in (1, 0)] == [0, 1]
    assert len(runs(ergon)) == 1


@pytest.mark.parametrize("shell", [{}, {"SLURM_STEP_ID": 4294967290}, {"RANK": 1, "WORLD_SIZE": 2}])
def test_a_batch_script_or_an_allocations_shell_is_no_job(ergon, shell):
    result = run_rank(ergon, {"SLURM_JOB_ID": 9, "SLURM_PROCID": 0, "SLURM_NTASKS": 8} | shell)
    assert summaries(result.stderr) == 1
    assert [run.name for run in runs(ergon)] == ["0001"]


def workers(ergon, *ranks, idle=()):
    """A script that starts these ranks of four, as torchrun would."""
    lines = []
    for rank in ranks:
        work = "" if rank in idle else f"repeat:{rank + 1} [ b:work touch:100 e:work ]"
        lines.append(f"TORCHELASTIC_RUN_ID=none RANK={rank} WORLD_SIZE=4 {ergon.drive} {work}")
    return ["sh", "-c", "; ".join(lines)]


def test_a_script_that_starts_ranks_of_its_own_has_those(ergon):
    for node in range(2):
        command = workers(ergon, 2 * node, 2 * node + 1)
        task = requeued_slurm(node, 0) | {"SLURM_NTASKS": 2}
        assert ergon("run", "-o", "run", "--", *command, env=task).returncode == 0
    rows = [row for row in ergon.csv("--by", "rank") if row["metric"] == "page-faults"]
    assert {int(row["rank"]): row["calls"] for row in rows if row["unit"] == "work"} == {
        0: 1,
        1: 2,
        2: 3,
        3: 4,
    }
    # The node's totals, of 300 or 700 pages and more, are no one rank's.
    outside = {int(row["rank"]): row["total"] for row in rows if row["unit"] == "[outside]"}
    assert max(outside.values()) < min(outside.values()) + 100
    assert ergon.report().run["complete"]


def test_a_rank_with_no_span_is_not_missing(ergon):
    assert ergon("run", "-o", "run", "--", *workers(ergon, 0, 1, 2, 3, idle=[2])).returncode == 0
    run = ergon.report().run
    assert (run["complete"], run["ranks"]["recorded"]) == (True, [0, 1, 2, 3])


def test_flux_run_as_the_command_is_refused_with_the_other_order(ergon):
    result = ergon("run", "-q", "--", "flux", "run", "-n4", "true")
    assert (result.returncode, "flux run -n4 ergon run -q -- true" in result.stderr) == (125, True)


def test_a_rank_in_the_output_gives_each_its_own_run(ergon):
    printed = [run_rank(ergon, by_variables(rank, 2), "-o", "run-%rank%").stderr for rank in range(2)]
    assert [summaries(text) for text in printed] == [1, 1]
    assert ergon.report(directory="run-1").run["complete"]
    assert run_rank(ergon, by_variables(1, 2), "-o", "left-out-%rank%", "--ranks", "0").returncode == 0
    assert ergon.report(directory="left-out-1").calls == {}


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        (by_variables("one", 2), ["OMPI_COMM_WORLD_RANK is 'one'"]),
        (by_variables(-1, 2), ["OMPI_COMM_WORLD_RANK is '-1'"]),
        (by_variables(0, 0), ["OMPI_COMM_WORLD_SIZE is '0'"]),
        (by_variables(2, 2), ["OMPI_COMM_WORLD_RANK=2", "OMPI_COMM_WORLD_SIZE=2"]),
        (by_variables(0, 2) | {"PMIX_RANK": 1}, ["OMPI_COMM_WORLD_RANK=0", "PMIX_RANK=1"]),
        (
            intel_mpi(0, 1) | {"MPI_LOCALRANKID": 2, "MPI_LOCALNRANKS": 2},
            ["MPI_LOCALRANKID=2", "MPI_LOCALNRANKS=2"],
        ),
        (pals(2**32, 1), ["PALS_RANKID is '4294967296'"]),
        (requeued_slurm(0, 0) | {"SLURM_LOCALID": "0x1"}, ["SLURM_LOCALID is '0x1'"]),
    ],
)
def test_bad_rank_variables_are_named(ergon, variables, named):
    result = run_rank(ergon, variables)
    assert (result.returncode, runs(ergon)) == (125, [])
    assert all(words in result.stderr for words in named), result.stderr
    alone = ergon.execute(*ergon.steps("b:a e:a"), env=variables | {"ERGON": 1, "ERGON_OUTPUT": "run"})
    assert (alone.returncode, named[0] in alone.stderr, ergon.report().calls) == (0, True, {"a": 1})


def test_an_excluded_rank_runs_as_if_without_ergon(ergon):
    def environment(rank):
        return ergon("run", "-o", "run", "--ranks", "1", "--", "env", env=by_variables(rank, 2)).stdout

    assert "ERGON_PLAN=" in environment(1)
    assert environment(0) == ergon.execute("env", env=by_variables(0, 2)).stdout


def test_a_list_with_none_of_the_ranks_is_refused(ergon):
    result = run_rank(ergon, by_variables(0, 2), "--ranks", "2-3")
    assert (result.returncode, "0 to 1" in result.stderr) == (125, True)


def test_only_one_rank_says_what_cannot_be_counted(refused):
    printed = "".join(
        run_rank(refused, by_variables(rank, 3), "-e", "cycles", "--ranks", "1-2").stderr for rank in range(3)
    )
    assert printed.count("cannot count cycles") == 1


@pytest.mark.parametrize(
    ("options", "variables", "cause"),
    [
        ("--host here,far:4", {}, "--host"),
        ("--hostfile=far.txt", {}, "--hostfile=far.txt"),
        ("-n 2", {"SLURM_JOB_NUM_NODES": 2}, "SLURM_JOB_NUM_NODES"),
        ("-n 2", {"PBS_NODEFILE": "far.txt"}, "PBS_NODEFILE"),
        ("-H localhost:2", {"SLURM_JOB_NUM_NODES": 2}, None),
        ("-n 2 true -f far.txt", {}, None),
    ],
)
def test_a_launcher_as_the_command_is_refused_only_for_other_hosts(ergon, options, variables, cause):
    (ergon.directory / "far.txt").write_text("# hosts\nlocalhost\nfar slots=2\n")
    (ergon.directory / "mpirun").write_text("#!/bin/sh\n")
    (ergon.directory / "mpirun").chmod(0o755)
    result = ergon("run", "-q", "--", "./mpirun", *options.split(), "true", env=variables)
    assert result.returncode == (125 if cause else 0)
    assert (
        not cause
        or f"{cause}; let it start ergon instead: ./mpirun {options} ergon run -q -- true" in result.stderr
    )
