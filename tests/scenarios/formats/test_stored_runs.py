"""Runs that earlier builds wrote still give their reports. tests/runs/record.py has their programs."""

import csv
import io
import json
import shutil
from collections import Counter

import pytest
from stored import STORED, current_format, reports_of
from support import KEYS
from warning_codes import DAMAGE

RUNS = sorted(STORED.glob("format-*/*"))

# A path's calls, and its total and self of page faults and of bytes. Three workers' assists are in collect.
WORK = {
    "ready": (1, (0, 0), (0, 0)),
    "step": (3, (3 * 17, 3 * 2), (3 * 146, 3 * 1)),
    "step;request": (3, (None, None), (None, None)),
    "step;collect": (3, (3 * 15, 3 * 14), (3 * 145, 3 * 140)),
    "step;collect;packet": (3, (3, 3), (3 * 5, 3 * 5)),
    "walk": (1, (3, 1), (30, 10)),
    "walk;walk": (1, (2, 2), (20, 20)),
    "child": (1, None, (70, 70)),
    "heat": (1, None, (0, 0)),
}
UNFINISHED = WORK | {
    "last [open]": (1, None, (150, 0)),
    "last;tick": (50, (0, 0), (150, 150)),
    "last;never [open]": (1, (None, None), (None, None)),
}
ROTATED = {
    "outer": (40, (160, 40), (160, 40)),
    "outer;inner": (40, (120, 120), (120, 120)),
    "skipped": (40, (None, None), (None, None)),
}
KERNELS = {"scale": (20, (20, 20), (60, 60), (80, 80)), "sum": (4, (4, 4), (12, 12), (16, 16))}

# Whether the run is complete, its metrics, and its rows.
KNOWN = {
    "archived": (True, ("page-faults", "bytes"), WORK),
    "killed": (False, ("page-faults", "bytes"), UNFINISHED),
    "live": (False, ("page-faults", "bytes"), UNFINISHED),
    "rotated": (True, ("page-faults", "minor-faults"), ROTATED),
    "handed": (False, ("page-faults", "minor-faults"), ROTATED),
    "kernels": (True, ("SQ_1", "SQ_3", "SQ_4"), KERNELS),
    "job": (True, ("page-faults",), {"solve": (3, (6, 6))}),
    "sampled": (True, (), {"busy": (1,), "asleep": (1,)}),
}


def stored(*names):
    runs = [run for run in RUNS if run.name in names or not names]
    return pytest.mark.parametrize("folder", runs, ids=lambda run: f"{run.parent.name}/{run.name}")


@pytest.fixture(autouse=True)
def copy_of_the_run(request, tmp_path):
    if "folder" in request.fixturenames:
        shutil.copytree(request.getfixturevalue("folder"), tmp_path, dirs_exist_ok=True)


def assert_holds(now, then, where):
    """`now` may have more keys. Fractions may differ in their last digit between architectures."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key in then:
            assert_holds(now[key], then[key], f"{where} {key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where} {number}")
    else:
        assert now == (pytest.approx(then, rel=1e-6, abs=2e-6) if isinstance(then, float) else then), where


def parse(name, text):
    """The words of warnings may change."""
    if name.endswith(".json"):
        return json.loads(text) | {"warnings": None, "diagnostics": None}
    names = (*KEYS, "unit", "metric", "method")
    rows = csv.DictReader(io.StringIO(text))
    return [{k: float(v) if k not in names and "." in v else v for k, v in row.items()} for row in rows]


def test_every_format_up_to_this_one_has_its_runs():
    for version in range(1, current_format() + 1):
        names = {run.name for run in STORED.glob(f"format-{version}/*")}
        assert names == KNOWN.keys() - ({"sampled"} if version == 1 else set()), (
            f"record format {version} with tests/runs/record.py"
        )


@stored()
def test_a_stored_run_gives_its_stored_reports(ergon, folder):
    for name, text in reports_of(ergon).items():
        assert_holds(parse(name, text), parse(name, (folder / name).read_text()), name)


@stored()
def test_a_stored_run_reports_the_work_that_was_done(ergon, folder):
    complete, metrics, paths = KNOWN[folder.name]
    report = ergon.report("--by", "path")
    assert (report.run["complete"], f"format-{report.run['format']}") == (complete, folder.parent.name)
    assert report.calls == {path: calls for path, (calls, *_) in paths.items()}
    for path, (_, *sums) in paths.items():
        for metric, known in zip(metrics, sums, strict=True):
            assert known in (None, (report[path, metric]["total"], report[path, metric]["self"])), path
    assert not report.warned(*DAMAGE)
    report.assert_adds_up()


@stored("archived", "killed", "live")
def test_a_stored_run_keeps_its_phases_energy_and_warnings(ergon, folder):
    report = ergon.report()
    assert report["[all]", "energy"]["total"] == 30
    assert report["[all]", "wall"]["total"] >= report["heat", "time"]["total"] >= 200_000_000
    assert "remark" in [warning["text"] for warning in report.warned("uncoded", "from-program")]
    assert report.warned("stray-end", unit="stray")
    phases = ergon.report("--by", "phase")
    assert [phases[phase, "step", "bytes"]["total"] for phase in ("other", "stw")] == [3 * 1, 3 * 145]


@stored("sampled")
@pytest.mark.parametrize("window", [[], ["--to", "1000"]], ids=["summary", "detail"])
def test_a_stored_run_keeps_its_stack_samples(ergon, folder, window):
    rows = {
        (row["function"], row["unit"], row["metric"]): row for row in ergon.csv("--by", "function", *window)
    }
    for key in ("main", "busy", "task-clock"), ("main", "asleep", "off-cpu"):
        assert rows[key]["total"] == pytest.approx(300_000_000, rel=0.1)


@stored()
def test_a_stored_run_has_every_span_in_its_timeline(ergon, folder):
    calls = Counter()
    for path, (count, *_) in KNOWN[folder.name][2].items():
        calls[path.rpartition(";")[2].removesuffix(" [open]")] += count
    events = json.loads(ergon("export", "run", "--format", "chrome", "-o", "-", check=True).stdout)
    drawn = Counter(e["name"] for e in events["traceEvents"] if e["ph"] in "XBb" and e["cat"] != "assist")
    assert {unit: drawn[unit] for unit in calls} == calls


@stored("job")
def test_a_stored_job_keeps_its_ranks_and_nodes(ergon, folder):
    for by, faults in (("rank", {"0": 1, "1": 2, "2": 3}), ("node", {"node1": 3, "node2": 3})):
        report = ergon.report("--by", by)
        assert {key: report[key, "solve", "page-faults"]["total"] for key in faults} == faults
        assert report.run["ranks"]["size"] == 3


@stored("kernels")
def test_a_stored_run_exports_each_dispatch(ergon, folder):
    ergon("export", "run", "--format", "rocprof-csv", "-o", "out", check=True)
    rows = list(csv.DictReader(io.StringIO((ergon.directory / "out/kernel_trace.csv").read_text())))
    assert [int(row["Dispatch_Id"]) for row in rows] == list(range(1, 25))
    kernels = [(row["Kernel_Name"], row["Agent_Id"]) for row in rows]
    assert kernels == [("scale", "Agent 0")] * 20 + [("sum", "Agent 1")] * 4
    assert {int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in rows} == {1000}


@stored("archived")
def test_energy_goes_to_the_process_that_ran_the_unit(ergon, folder):
    rows = [row for row in ergon.report("--by", "process").document["rows"] if row["unit"] == "heat"]
    (energy,) = (row["total"] for row in rows if row["metric"] == "energy")
    assert energy == pytest.approx(ergon.report()["heat", "energy"]["total"]) and energy > 0
