"""Real torchrun jobs of two workers, with ergon outside torchrun, inside it, and under srun."""

import pytest
from hooks.test_pytorch import NEWEST, require
from launchers import make_launcher, runs, summaries
from runtimes import NO_LEAK_CHECK
from support import SANITIZED

WORKER = """
import os, torch
torch.distributed.init_process_group("gloo")
x = torch.ones(4, 4)
for _ in range(3 + 4 * torch.distributed.get_rank()):
    torch.mm(x, x)
torch.distributed.all_reduce(x)
torch.distributed.destroy_process_group()
"""
TORCHRUN = [NEWEST, "-m", "torch.distributed.run", "--nproc-per-node", "2"]


@pytest.mark.parametrize("order", ["outside", "inside"])
def test_each_worker_is_the_rank_that_pytorch_says(ergon, cluster, order):
    require(ergon, "torch", NEWEST)
    (ergon.directory / "worker.py").write_text(WORKER)
    run = [ergon.binary, "run", "--"]
    outside = [*run, *TORCHRUN, "worker.py"]
    inside = [*TORCHRUN, "--no-python", *run, NEWEST, "worker.py"]
    command = outside if order == "outside" else inside
    result = ergon.execute(
        *cluster.enter(ergon.directory), "GLOO_SOCKET_IFNAME=lo", *command, env=NO_LEAK_CHECK
    )
    assert (result.returncode, summaries(result.stderr)) == (0, 1), result.stderr
    (directory,) = runs(ergon)
    rows = ergon.csv("--by", "rank", directory=directory)
    products = {row["rank"]: row["calls"] for row in rows if row["unit"] == "aten::mm"}
    assert {str(rank): calls for rank, calls in products.items()} == {"0": 3, "1": 7}
    assert ergon.report(directory=directory).run["complete"]


@pytest.mark.skipif(SANITIZED, reason="ASan, preloaded into Python, dies of the rendezvous's C++ exception")
def test_under_srun_the_ranks_are_the_workers_and_not_the_nodes(ergon, cluster):
    require(ergon, "torch", NEWEST)
    nodes = ["--nnodes", "2", "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1", "--no-python"]
    worker = ["sh", "-c", f"exec {ergon.drive} b:rank-$RANK e:rank-$RANK"]
    run = [ergon.binary, "run", "-o", "run", "--ranks", "2-3", "--"]
    result = make_launcher("slurm", ergon, cluster)(2, *run, *TORCHRUN, *nodes, *worker, timeout=120)
    assert (result.returncode, summaries(result.stderr)) == (0, 1), result.stderr
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"rank-2": 1, "rank-3": 1}, True)
    assert (report.run["ranks"]["recorded"], report.run["ranks"]["excluded"]) == ([2, 3], [0, 1])


def test_workers_that_are_restarted_get_the_next_name(ergon, cluster):
    require(ergon, "torch", NEWEST)
    worker = ["sh", "-c", f"exec {ergon.drive} b:work e:work exit:$((1 - TORCHELASTIC_RESTART_COUNT))"]
    command = [
        *TORCHRUN,
        "--max-restarts",
        "1",
        "--no-python",
        ergon.binary,
        "run",
        "-o",
        "run",
        "--",
        *worker,
    ]
    result = ergon.execute(*cluster.enter(ergon.directory), *command, env=NO_LEAK_CHECK)
    assert result.returncode == 0, result.stderr
    assert ergon.report(directory="run-2").calls == {"work": 2}
