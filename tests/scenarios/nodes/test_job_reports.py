"""What the report of a job says of its ranks and its nodes' energy."""

import os
import signal

import pytest
from launchers import RANK, HeldRank, by_variables, node_processes, summaries, wait_until
from sensors import Sysfs


@pytest.fixture
def package(ergon):
    """A node's one energy counter, and the variables that lead to it."""
    sysfs = Sysfs(ergon.directory / "sys")
    return sysfs.zone(0, "package-0"), sysfs.env


def joules(report):
    return report["[all]", "energy"]["total"]


def test_eight_ranks_count_each_nodes_energy_once(ergon, launcher):
    for host in launcher.hosts:
        counter = Sysfs(ergon.directory / host).zone(0, "package-0", 1_000_000)
    # Every rank of a node moves its counter to the same reading.
    path = f"$(hostname)/{counter.path.relative_to(ergon.directory / host)}"
    work = f"{ergon.drive} b:work e:work; echo 8000000 >{path}.$$; mv {path}.$$ {path}"
    script = f"ERGON_SYSFS_ROOT=$PWD/$(hostname) {ergon.binary} run -o run --sample -- sh -c '{work}'"
    result = launcher(8, "sh", "-c", script)
    assert (result.returncode, summaries(result.stderr)) == (0, 1), result.stderr
    report = ergon.report()
    assert joules(report) == pytest.approx(7 * len(launcher.hosts))
    energy = {row["node"]: row["total"] for row in report.document["telemetry"] if row["name"] == "energy"}
    assert energy == pytest.approx(dict.fromkeys(launcher.hosts, 7))
    assert (report.run["ranks"]["recorded"], report.run["complete"]) == (list(range(8)), True)
    by_node = {
        row["node"]: row["calls"] for row in ergon.report("--by", "node").rows if row["unit"] == "work"
    }
    assert by_node == dict.fromkeys(launcher.hosts, 8 // len(launcher.hosts))


@pytest.mark.parametrize("launcher", ["open-mpi", "slurm"], indirect=True)
def test_only_the_listed_ranks_are_recorded(ergon, launcher):
    work = f"{ergon.drive} repeat:$(({RANK} + 1)) [ b:work e:work ]"
    assert launcher(4, "sh", "-c", f"{ergon.binary} run -o run --ranks 1,3 -- {work}").returncode == 0
    report = ergon.report("--by", "rank")
    assert report.run["ranks"] == {
        "size": 4,
        "recorded": [1, 3],
        "excluded": [0, 2],
        "missing": [],
        "died": [],
    }
    assert {int(row["rank"]): row["calls"] for row in report.rows if row["unit"] == "work"} == {1: 2, 3: 4}


@pytest.mark.parametrize("launcher", ["mpich"], indirect=True)
def test_ranks_under_a_launcher_that_ergon_started_know_their_places(ergon, launcher):
    command = [ergon.binary, "run", "-o", "run", "--ranks", "1-2", "--", *launcher.command(3)]
    assert ergon.execute(*launcher.enter, *command, *ergon.steps("b:a e:a"), input="").returncode == 0
    assert ergon.report().run["ranks"] == {
        "size": 3,
        "recorded": [1, 2],
        "excluded": [0],
        "missing": [],
        "died": [],
    }


@pytest.mark.parametrize("ranks", ["0-1", "1", "0"])
def test_sampling_outlasts_rank_0_whoever_is_excluded(ergon, package, ranks):
    counter, env = package
    first = HeldRank(ergon, 0, 2, "--sample", "--ranks", ranks, env=env)
    counter.set(2_000_000)
    second = HeldRank(ergon, 1, 2, "--sample", "--ranks", ranks, env=env)
    first.release()
    counter.set(5_000_000)
    assert summaries(second.release()) == 1
    report = ergon.report()
    assert (joules(report), report.run["complete"]) == (pytest.approx(5), True)


def test_a_killed_sampler_is_replaced_and_the_gap_reported(ergon, package):
    counter, env = package
    first = HeldRank(ergon, 0, 2, "--sample", env=env)
    (node,) = node_processes(ergon)
    os.kill(node, signal.SIGKILL)
    wait_until(lambda: set(node_processes(ergon)) - {node})
    # Its command starts only once the new sampler has a reading.
    second = HeldRank(ergon, 1, 2, "--sample", env=env)
    counter.set(3_000_000)
    first.release()
    assert "gap" in second.release()
    report = ergon.report()
    assert joules(report) == pytest.approx(3)
    assert report.warned("sampler-restarted")


def test_missing_and_dead_ranks_are_listed(ergon):
    ranks = [HeldRank(ergon, rank, 4) for rank in (0, 1, 3)]
    ranks.pop(1).kill()
    for rank in ranks:
        rank.release()
    report = ergon.report()
    assert (report.run["ranks"]["missing"], report.run["ranks"]["died"]) == ([2], [1])
    assert (report.calls, report.run["complete"]) == ({"work": 3}, False)


def test_the_segment_command_is_neither_recorded_nor_counted(ergon):
    consumer = f"env >environment; {ergon.drive} b:consumer touch:5000 e:consumer; : $1"
    variables = by_variables(0, 1) | {"LD_PRELOAD": "", "MINE": "kept"}
    ergon.record("b:work e:work", options=["--on-segment", consumer], env=variables)
    names = {line.split("=")[0] for line in (ergon.directory / "environment").read_text().splitlines()}
    assert names & {"LD_PRELOAD", "ERGON_PLAN", "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "MINE"} == {"MINE"}
    report = ergon.report()
    assert report.calls == {"work": 1}
    assert report["[all]", "page-faults"]["total"] < 5000
