"""ergon export --format rocprof-csv, and importing what it writes."""

import csv
import json
import shutil
from collections import defaultdict

import pytest
from support import NUMBERS

from devices import POCL, kernels

# Counts that are never 0, since each kernel touches fresh pages.
GROUPS = [["page-faults", "minor-faults"], ["task-clock"]]
FILES = ["agent_info.csv", "counter_collection.csv", "kernel_trace.csv"]


def record(ergon, command, *options):
    result = ergon("run", "-q", "-o", "run", *options, "--", *command, env=POCL)
    assert result.returncode == 0, result.stderr


def made_up(ergon, script):
    return [ergon.build / "tests/programs/made_up_backend", *script.split()]


def export(ergon, status=0, output="out"):
    result = ergon("export", "run", "--format", "rocprof-csv", "-o", output)
    assert result.returncode == status, result.stderr
    return result.stderr


def rows(ergon, name):
    with (ergon.directory / "out" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def record_job(ergon, script, form, **keys):
    job = {"pmc_groups": GROUPS} | keys
    text = "jobs:\n  -\n" + "".join(f"    {key}: {json.dumps(value)}\n" for key, value in job.items())
    (ergon.directory / f"in.{form}").write_text(json.dumps({"jobs": [job]}) if form == "json" else text)
    record(ergon, kernels(ergon, script), "-i", f"in.{form}")
    assert export(ergon) == ""


def assert_rotation(ergon, interval):
    """Each agent goes through the groups by itself. Returns the ids of the dispatches that were counted."""
    counted = defaultdict(lambda: defaultdict(list))
    ids = []
    for row in rows(ergon, "counter_collection"):
        assert min(int(row["Queue_Id"]), int(row["Process_Id"]), float(row["Counter_Value"])) > 0
        counted[row["Agent_Id"]][row["Dispatch_Id"]].append(row["Counter_Name"])
        ids.append(int(row["Dispatch_Id"]))
    for dispatches in counted.values():
        assert len(dispatches) > interval
        assert list(dispatches.values()) == [GROUPS[n // interval % 2] for n in range(len(dispatches))]
    agents = rows(ergon, "agent_info")
    assert len(agents) == max(int(agent["Logical_Node_Id"]) for agent in agents) + 1
    assert set(counted) <= {f"Agent {agent['Logical_Node_Id']}" for agent in agents}
    for agent in agents:
        assert (agent["Agent_Type"], agent["Simd_Count"], agent["Max_Waves_Per_Simd"]) == ("CPU", "0", "0")
        assert int(agent["Cpu_Cores_Count"]) > 0
    assert ids == sorted(ids)
    return sorted(set(ids))


def figures(ergon, directory, by):
    return {
        (row.get(by), row["unit"], row["metric"]): [row[key] for key in (*NUMBERS, "method")]
        for row in ergon.report("--by", by, directory=directory).rows
        if not row["unit"].startswith("[") and row["total"] is not None
    }


def assert_round_trip(ergon):
    result = ergon("import", "-o", "back", "out")
    assert (result.returncode, result.stderr.count("\n")) == (0, 1), result.stderr
    for by in ("unit", "device"):
        assert figures(ergon, "back", by) == figures(ergon, "run", by) != {}


@pytest.mark.parametrize(("form", "interval"), [("json", 1), ("yaml", 1), ("json", 4), ("yaml", 4)])
def test_two_devices_rotate_as_rocprofv3s_do(perf, form, interval):
    script = "alpha:3 beta:2 " * 3 + "alpha:1 device:1 " + "beta:4 " * 9 + "device:0 alpha:3 beta:3"
    record_job(perf, script, form, pmc_group_interval=interval)
    assert assert_rotation(perf, interval) == list(range(1, 19))
    assert_round_trip(perf)


@pytest.mark.parametrize(
    ("form", "keys", "counted"),
    [
        ("json", {"kernel_include_regex": "a$", "kernel_exclude_regex": "^b"}, [1, 3, 4, 6, 7, 9, 10, 12]),
        (
            "yaml",
            {"kernel_include_regex": "alpha|beta", "kernel_iteration_range": "[1, [3-4]]"},
            [1, 2, 7, 8, 10, 11],
        ),
    ],
)
def test_filtered_kernels_keep_their_ids_and_are_only_in_the_trace(perf, form, keys, counted):
    record_job(
        perf, "alpha:2 beta:2 gamma:2 " * 2 + "device:1 " + "alpha:2 beta:2 gamma:2 " * 2, form, **keys
    )
    assert assert_rotation(perf, 1) == counted
    assert [int(row["Dispatch_Id"]) for row in rows(perf, "kernel_trace")] == list(range(1, 13))
    assert_round_trip(perf)


def test_rows_are_quoted_as_rocprofv3_quotes_them_and_names_stay_text(ergon):
    names = ['=f(a, "b")', "'@g", "_ZN4math3addEi"]
    record(ergon, [*made_up(ergon, ""), *names], "-e", "SQ_3")
    export(ergon)
    header, first, *_ = (ergon.directory / "out/counter_collection.csv").read_text().split("\n")
    assert header.startswith('"Correlation_Id","Dispatch_Id","Agent_Id","Queue_Id","Process_Id",')
    assert first.startswith('1,1,"Agent 0",')
    assert ',1,"\'=f(a, ""b"")",' in first
    assert ',"SQ_3",3.000000,' in first
    assert [row["Kernel_Name"] for row in rows(ergon, "kernel_trace")] == [
        "'" + names[0],
        "''@g",
        "math::add(int)",
    ]
    assert_round_trip(ergon)


@pytest.mark.parametrize("options", [[], ["--interval", "3"], ["--rotate", "sequence", "--interval", "4"]])
def test_intervals_survive_a_round_trip(perf, options):
    script = " ".join(f"{('alpha', 'beta', 'alpha')[n % 3]}:{n * n % 11 + 1}" for n in range(240))
    record(perf, kernels(perf, script), "-g", "page-faults", "-g", "task-clock", *options)
    export(perf)
    assert_round_trip(perf)
    row = perf.report(directory="back")["alpha", "page-faults"]
    assert row["ci_low"] < row["total"] < row["ci_high"]


def test_a_job_on_two_nodes_is_one_set_of_files_in_dispatch_order(ergon):
    record(ergon, made_up(ergon, "a threads:200 fork b device:1 b"), "-e", "SQ_1,SQ_2")
    [host] = ergon.directory.glob("run/host-*")
    ergon.execute("mv", "run", "first", check=True)
    rename = ["unshare", "-u", "sh", "-c", 'hostname other && exec "$@"', "sh"]
    if ergon.execute(*rename, "true").returncode:
        pytest.skip("needs the right to change a namespace's host name")
    ergon.execute(
        *rename, ergon.binary, "run", "-o", "run", "-e", "SQ_1", "--", *made_up(ergon, "a c"), check=True
    )
    shutil.move(ergon.directory / "first" / host.name, host)
    assert export(ergon) == ""
    trace = rows(ergon, "kernel_trace")
    ids = [int(row["Dispatch_Id"]) for row in trace]
    assert (len(ids), ids) == (805, sorted(set(ids)))
    assert len({row["Agent_Id"] for row in trace}) == 3
    assert len({row["Process_Id"] for row in rows(ergon, "counter_collection")}) == 3
    assert_round_trip(ergon)


def test_passes_get_folders(ergon):
    (ergon.directory / "in.txt").write_text("pmc: SQ_1\npmc: SQ_2\n")
    record(ergon, made_up(ergon, "a b a"), "-i", "in.txt")
    export(ergon)
    assert [row["Counter_Name"] for row in rows(ergon, "pass_2/counter_collection")] == ["SQ_2"] * 3
    assert_round_trip(ergon)


def test_dropped_detail_is_told(ergon):
    record(ergon, made_up(ergon, "threads:100000"), "--max-size", "1M")
    assert "dropped for --max-size" in ergon("export", "--format", "rocprof-csv", "-o", "out").stderr


def test_a_run_with_no_kernels_is_an_error_that_leaves_nothing(ergon):
    ergon.record("b:a e:a")
    assert "no kernel dispatches" in export(ergon, status=2)
    assert not (ergon.directory / "out").exists()


def test_a_failed_export_leaves_what_was_there(ergon):
    record(ergon, made_up(ergon, "threads:100"), "-e", "SQ_1")
    out = ergon.directory / "out"
    out.mkdir()
    (out / FILES[1]).write_text("old")
    (out / FILES[0]).mkdir()
    assert FILES[0] in export(ergon, status=2)
    (out / FILES[0]).rmdir()
    assert "-o names a directory" in export(ergon, status=2, output=f"out/{FILES[1]}")
    ergon.prefix = ["prlimit", "--fsize=10000"]
    assert "too large" in export(ergon, status=2)
    assert "too large" in export(ergon, status=2, output="out/new/deep")
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [(FILES[1], "old")]
    ergon.prefix = []
    export(ergon)
    assert sorted(path.name for path in out.iterdir()) == FILES
