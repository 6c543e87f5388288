"""--by with a list of dimensions, in report, diff and top."""

import itertools
import re
from collections import Counter

import pytest
from comparing import Diff
from forge import MS, Run
from support import OWN_ROWS, exact_faults

KEYED = ("thread", "process", "phase", "rank", "node")


def write_job(directory, stw_ns=MS):
    """Three ranks on two nodes. Returns the self time of each (thread, process, phase, rank, node, path)."""
    run = Run(directory)
    known = {}
    for rank in range(3):
        node = f"node{rank // 2}"
        process = run.process(node, rank=rank, size=3)
        place = f"{node}:{process.pid}"
        for phase, length_ns in (("other", (rank + 2) * MS), ("stw", (rank + 1) * stw_ns)):
            process.phase(phase)
            process.begin("step")
            process.span("solve", length_ns)
            process.end()
            process.span("solve", 10 * MS)
            known[place, place, phase, str(rank), node, "step;solve"] = length_ns
            known[place, place, phase, str(rank), node, "step"] = 0
            known[place, place, phase, str(rank), node, "solve"] = 10 * MS
        process.write()
    return known


@pytest.mark.parametrize("name", ["unit", "path"])
def test_every_list_of_dimensions_groups_the_same_spans(ergon, name):
    known = write_job(ergon.directory / "run")
    pairs = itertools.permutations(KEYED, 2)
    for by in [*itertools.combinations(KEYED, 1), *pairs, KEYED, KEYED[::-1]]:
        expected = Counter()
        for (*keys, path), self_ns in known.items():
            unit = path if name == "path" else path.split(";")[-1]
            expected[(*(keys[KEYED.index(dimension)] for dimension in by), unit)] += self_ns
        rows = ergon.csv("--by", ",".join((name, *by)))
        assert list(rows[0])[: len(by) + 2] == [*by, "unit", "metric"]
        found = {
            tuple(row[key] for key in (*by, "unit")): int(row["self"])
            for row in rows
            if row["unit"] not in OWN_ROWS
        }
        assert found == dict(expected), by


def test_ranks_are_compared_within_each_phase(ergon):
    write_job(ergon.directory / "run")
    spreads = ergon.report("--by", "rank,phase,path").document["spread"]
    found = {s["phase"]: (s["min"], s["max"], s["max_at"]) for s in spreads if s["unit"] == "step;solve"}
    assert found == {"other": (2 * MS, 4 * MS, "2"), "stw": (MS, 3 * MS, "2")}
    table = ergon("report", "run", "--by", "rank,phase,path").stdout
    assert "rank 2 (node1), phase stw\n" in table
    assert re.search(r"\nstw: step;solve +1.00 ms +2.00 ms +3.00 ms +50.0%", table)


def test_a_narrow_table_of_spreads_still_names_rank_0(ergon):
    run = Run(ergon.directory / "run")
    for rank in range(2):
        process = run.process("node", rank=rank, size=2)
        process.span("a-unit-with-quite-a-long-name", (2 - rank) * MS)
        process.write()
    table = ergon("report", "run", "--by", "rank", env={"COLUMNS": "56"}).stdout
    assert re.search(r"max( at)?\n(.* at\n)?a-unit\S+ +0\n", table), table


def test_the_unrecorded_work_of_several_passes_is_one_group(ergon):
    (ergon.directory / "in.yaml").write_text("jobs:\n  - pmc: [page-faults]\n  - pmc: [minor-faults]\n")
    ergon("run", "-o", "run", "-i", "in.yaml", "--", "true")
    rows = [
        row for row in ergon.csv("--by", "process") if row["unit"] == "[all]" and "faults" in row["metric"]
    ]
    assert [(row["process"], row["metric"], row["total"] > 0) for row in rows] == [
        ("[other]", "page-faults", True),
        ("[other]", "minor-faults", True),
    ]


def test_a_threads_heading_has_its_name_and_rank(ergon):
    write_job(ergon.directory / "run")
    table = ergon("report", "run", "--by", "thread").stdout
    assert "thread node1:4200003 (main, rank 2, process 4200003)\n" in table


@exact_faults
def test_threads_are_told_apart_within_a_phase(ergon):
    work = "b:a touch:{} e:a"
    script = f"thread [ {work.format(3)} ] join phase:stw thread [ {work.format(5)} ] join {work.format(7)}"
    report = ergon.profile(script, by="thread,phase")
    rows = [row for row in report.rows if (row["unit"], row["metric"]) == ("a", "page-faults")]
    assert sorted((row["phase"], row["self"]) for row in rows) == [("other", 3), ("stw", 5), ("stw", 7)]
    assert len({row["thread"] for row in rows}) == 3


@exact_faults
def test_a_process_has_the_work_of_all_its_threads(ergon):
    script = "thread [ b:a touch:3 e:a ] join b:a touch:5 e:a fork [ b:a touch:40 e:a ] wait"
    report = ergon.profile(script, by="process")
    rows = [row for row in report.rows if (row["unit"], row["metric"]) == ("a", "page-faults")]
    assert sorted(row["calls"] for row in rows) == [1, 2]
    assert next(row["self"] for row in rows if row["calls"] == 2) == 8
    wholes = [row["total"] for row in report.rows if (row["unit"], row["metric"]) == ("[all]", "page-faults")]
    assert sum(wholes) == ergon.report()["[all]", "page-faults"]["total"]
    report.assert_adds_up()


def test_kernels_are_grouped_by_device_and_rank(ergon):
    run = Run(ergon.directory / "run")
    for rank in range(2):
        process = run.process(rank=rank, size=2)
        process.device(0, "GPU-1")
        for start_ms in (0, 5):
            process.dispatch(0, ["k"], process.start_ns + start_ms * MS, (rank + 1) * MS)
        process.write()
    times = {
        (row["rank"], row["unit"]): row["total"]
        for row in ergon.report("--by", "device", "--by", "rank").rows
        if row["metric"] == "time" and row["unit"] in ("k", "[idle]")
    }
    assert times == {("0", "k"): 2 * MS, ("1", "k"): 4 * MS, ("0", "[idle]"): 4 * MS, ("1", "[idle]"): 3 * MS}


def write_bench(directory, stw_ns):
    directory.mkdir()
    (directory / "ergon-bench").write_text("ergon bench format 1\ncreated_ns 9\nruns 5\n")
    for number in range(1, 6):
        write_job(directory / str(number), stw_ns + number * 1000)


def test_a_diff_names_the_group_that_changed_and_still_judges_the_whole(ergon):
    write_bench(ergon.directory / "base", MS)
    write_bench(ergon.directory / "new", 2 * MS)
    diff = Diff(ergon, "--by", "rank,phase,path", "--fail-above", "time=20", "--filter", "solve")
    failed = {(row["rank"], row["phase"], row["unit"]) for row in diff.rows if row["gate"] == "fail"}
    assert failed == {(rank, "stw", "step;solve") for rank in "012"}
    assert diff["2", "stw", "step;solve", "time"]["change"] == 3 * MS
    assert diff[None, None, "[all]", "wall"]["change"] == 3 * MS
    table = ergon("diff", "base", "new", "--by", "rank,phase,path").stdout
    assert table.startswith("wall time rose") and "\n2, stw: step;solve" in table
    assert "\nrank, phase: path " in table


def test_a_bench_has_means_by_any_dimension_and_as_a_tree(ergon):
    write_bench(ergon.directory / "run", MS)
    assert ergon.report("--by", "phase,rank,path")["stw", "1", "step;solve", "time"]["total"] == 2 * MS + 6000
    assert re.search(r"\nstep +6 .*\n  solve +6 ", ergon("report", "run", "--tree").stdout)


@exact_faults
def test_a_diff_matches_threads_by_name_as_their_ids_differ(ergon):
    for side, pages in (("base", 10), ("new", 30)):
        ergon.record(f"b:a touch:5 e:a thread [ b:a touch:{pages} e:a ] join", output=side)
    diff = Diff(ergon, "--by", "thread")
    assert diff["drive (main)", "a", "page-faults"]["change"] == 0
    assert diff["drive", "a", "page-faults"]["change"] == 20


def test_top_ranks_the_rows_of_all_groups_together(ergon):
    write_job(ergon.directory / "run", stw_ns=5 * MS)
    frame = ergon("top", "run", "--by", "rank,phase,path", "--filter", ";").stdout
    assert re.findall(r"(\d), (\w+): step;solve", frame)[:4] == [
        ("2", "stw"),
        ("1", "stw"),
        ("0", "stw"),
        ("2", "other"),
    ]


@pytest.mark.parametrize("by", ["rank,", ",", "rank,phaze"])
def test_a_bad_list_is_refused(ergon, by):
    result = ergon("report", "--by", by)
    assert result.returncode == 2 and "thread, process" in result.stderr
