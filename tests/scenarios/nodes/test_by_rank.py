"""Reports of a job by rank and by node, on runs whose times are known."""

import pytest
from forge import EXCLUDED, MS, Run


@pytest.fixture
def run(ergon):
    return Run(ergon.directory / "run")


def write_job(run, size, per_node):
    """Rank r solves for r + 1 ms, and only rank 2 writes."""
    for rank in range(size):
        process = run.process(f"node{rank // per_node}", rank=rank, size=size)
        process.begin("step")
        process.span("solve", (rank + 1) * MS)
        if rank == 2:
            process.span("write", 8 * MS)
        process.end()
        process.write()


def spread_of(report, unit):
    (spread,) = [row for row in report.document["spread"] if (row["unit"], row["metric"]) == (unit, "time")]
    return tuple(spread[key] for key in ("count", "min", "mean", "max", "min_at", "max_at", "imbalance"))


def test_each_unit_has_its_min_mean_max_and_imbalance(ergon, run):
    write_job(run, 4, 2)
    report = ergon.report("--by", "rank")
    assert [report[str(rank), "solve", "time"]["total"] for rank in range(4)] == [MS, 2 * MS, 3 * MS, 4 * MS]
    assert spread_of(report, "solve") == (4, MS, 2.5 * MS, 4 * MS, "0", "3", pytest.approx(0.6))
    assert spread_of(report, "write") == (4, 0, 2 * MS, 8 * MS, "0", "2", 3)
    assert report.run["ranks"] == {
        "size": 4,
        "missing": [],
        "excluded": [],
        "recorded": [0, 1, 2, 3],
        "died": [],
    }
    assert (report.run["complete"], report.run["wall_ns"]) == (True, 11 * MS)
    report.assert_adds_up()

    by_node = ergon.report("--by", "node")
    assert spread_of(by_node, "solve") == (2, 3 * MS, 5 * MS, 7 * MS, "node0", "node1", pytest.approx(0.4))
    assert ergon.csv("--by", "node")[0].keys() >= {"node", "unit"}
    assert ergon.report()["solve", "time"]["total"] == 10 * MS


def test_the_table_has_each_rank_of_a_small_job_and_then_the_spread(ergon, run):
    write_job(run, 4, 2)
    table = " ".join(ergon("report", "run", "--by", "rank").stdout.split())
    assert "4 ranks on 2 nodes" in table and "rank 3 (node1)" in table
    assert "solve 1.00 ms 2.50 ms 4.00 ms 60.0% 0 3" in table
    assert "\n  solve" in ergon("report", "run", "--by", "rank", "--tree").stdout.split("over 4 ranks")[1]


def test_a_large_job_is_read_in_parts_with_the_same_result(ergon, run):
    for rank in range(40):
        process = run.process(f"node{rank // 2}", rank=rank, size=40)
        for unit in range(500):
            process.span(f"unit{unit}", 1000 * (rank + 1))
        process.write()
    rows = [row for row in ergon.csv("--by", "rank") if row["unit"] == "unit7"]
    assert [(row["rank"], row["total"]) for row in rows] == [
        (str(rank), 1000 * (rank + 1)) for rank in range(40)
    ]
    assert spread_of(ergon.report("--by", "rank", "--filter", "unit7$"), "unit7")[:4] == (
        40,
        1000,
        20_500,
        40_000,
    )
    table = ergon("report", "run", "--by", "rank", "--top", "3").stdout
    assert "rank 0" not in table and "over 40 ranks" in table and "--format csv" in table


def test_ranks_that_are_missing_or_died_are_listed(ergon, run):
    for rank, ending in ((0, (1, 0)), (1, (2, 9)), (2, (None,)), (7, (1, 3))):
        process = run.process(rank=rank, size=9)
        process.span("solve", MS)
        process.write(*ending)
    run.process(rank=3, size=9, role=EXCLUDED).write()
    report = ergon.report("--by", "rank")
    ranks = report.run["ranks"]
    assert (ranks["died"], ranks["missing"], ranks["excluded"]) == ([1, 2], [4, 5, 6, 8], [3])
    assert report.warned("ranks-died", ranks="1-2") and report.warned("ranks-missing", ranks="4-6,8")
    assert (report.run["complete"], report.run["signal"]) == (False, 9)
    assert spread_of(report, "solve")[:3] == (4, MS, MS)
    assert "9 ranks on 1 node; missing: 4-6,8; not profiled: 3; died: 1-2" in ergon("report", "run").stdout


def test_a_run_that_is_no_job_is_rank_0(perf):
    report = perf.profile("b:a touch:100 e:a", by="rank")
    assert (report["0", "a", "time"]["calls"], report.run["ranks"]) == (1, None)
    assert report["0", "[all]", "page-faults"]["total"] == perf.report()["[all]", "page-faults"]["total"]


def test_ranks_under_one_launcher_add_up_to_the_runs_time(ergon):
    job = "; ".join(f"PMI_RANK={rank} PMI_SIZE=2 {ergon.drive} b:a e:a" for rank in range(2))
    ergon("run", "-q", "-o", "run", "--", "sh", "-c", job, check=True)
    rows = ergon.report("--by", "rank").rows
    times = {row["rank"]: row["total"] for row in rows if (row["unit"], row["metric"]) == ("[all]", "time")}
    assert len(times) == 2 and sum(times.values()) == ergon.report()["[all]", "time"]["total"]
    assert "covers only the threads" in ergon("report", "run", "--by", "rank", env={"COLUMNS": 999}).stdout
