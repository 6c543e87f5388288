"""ergon import, on databases in the form of rocprofv3's."""

import csv
import json
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from support import SOURCE
from test_import import DAY_NS, TRACE, WORKLOAD, load, shown, trace, write

SCHEMA = (SOURCE / "tests/fixtures/rocpd.sql").read_text()
PATH = "in/7_results.db"
TID = 4321


class Process:
    """Adds a process's tables to a database, which it makes if need be. Times are from `boot_ns`."""

    def __init__(self, ergon, path=PATH, guid="a-1", pid=7, host="node", boot_ns=DAY_NS):
        self.path = ergon.directory / path
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.uuid = "_" + guid.replace("-", "_")
        self.boot_ns = boot_ns
        self.ids = {}
        self.connection = sqlite3.connect(self.path)
        self.connection.execute("PRAGMA synchronous = OFF")
        self.connection.executescript(SCHEMA.replace("{uuid}", self.uuid).replace("{guid}", guid))
        self.insert("info_node", hostname=host)
        self.insert("info_process", pid=pid)
        self.insert("info_thread", tid=TID)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.connection.commit()
        self.connection.close()

    def sql(self, statement):
        self.connection.executescript(statement.replace("@", self.uuid))

    def insert(self, table, **cells):
        names, marks = ",".join(f'"{name}"' for name in cells), ",".join("?" * len(cells))
        statement = f"INSERT INTO rocpd_{table}{self.uuid} ({names}) VALUES ({marks})"
        return self.connection.execute(statement, list(cells.values())).lastrowid

    def id_of(self, table, **cells):
        key = (table, next(iter(cells.values())))
        if key not in self.ids:
            self.ids[key] = self.insert(table, **cells)
        return self.ids[key]

    def work(self, table, start, end, **cells):
        event = self.insert("event", stack_id=900)
        self.insert(table, event_id=event, start=self.boot_ns + start, end=self.boot_ns + end, **cells)
        return event

    def kernel(self, name, start, end, counts=None, **cells):
        symbol = self.id_of("info_kernel_symbol", display_name=name)
        self.ids["dispatch"] = number = self.ids.get("dispatch", 0) + 1
        event = self.work("kernel_dispatch", start, end, kernel_id=symbol, dispatch_id=number, **cells)
        for counter, value in (counts or {}).items():
            self.count(event, counter, value)
        return event

    def count(self, event, counter, value, **cells):
        self.insert(
            "pmc_event", event_id=event, pmc_id=self.id_of("info_pmc", name=counter), value=value, **cells
        )


def two_kernels(ergon, change="", **options):
    with Process(ergon, **options) as process:
        process.kernel("k", 100, 200, {"A": 1})
        process.kernel("j", 300, 700, {"A": 20})
        process.sql(change)
    return process.path


def totals(report, metric):
    return {unit: report[unit, metric]["total"] for unit in report.calls}


def test_kernels_have_the_sums_of_their_counters_instances_in_any_order(ergon):
    choose = random.Random(1)
    calls, sums, values = Counter(), Counter(), []
    with Process(ergon) as process:
        for n in range(300):
            name, duration = choose.choice(["k", "scale<ö>(int*, 'x')"]), choose.randrange(1, 900)
            event = process.kernel(name, 1000 * n, 1000 * n + duration)
            calls[name] += 1
            sums[name, "time"] += duration
            for counter, scale in [("WAVES", 1)] * 4 + [("FETCH_SIZE", 1024)]:
                value = choose.randrange(10**6) / min(scale, 8)
                values.append((event, counter, value))
                sums[name, counter] += value
        for value in choose.sample(values, len(values)):
            process.count(*value)
        process.sql("UPDATE rocpd_kernel_dispatch@ SET id = 1000 - id")
        process.insert("info_pmc", name="NOT_COLLECTED")
    report = load(ergon, None)
    assert (report.calls, report.warnings, report.metrics) == (calls, [], {"time", "WAVES", "FETCH_SIZE"})
    assert {key: report[key]["total"] for key in sums} == sums


def test_a_dispatch_keeps_its_details(ergon):
    with Process(ergon) as process:
        process.kernel("k", 100, 200, agent_id=2)
    load(ergon, None)
    assert {row["device"] for row in ergon.report("--by", "device").rows} == {"rocm:1"}
    ergon("export", "run", "--format", "rocprof-csv", "-o", "out", check=True)
    (kernel,), (agent,) = (
        csv.DictReader((ergon.directory / f"out/{name}.csv").read_text().splitlines())
        for name in ("kernel_trace", "agent_info")
    )
    expected = {
        "Thread_Id": TID,
        "Queue_Id": 2,
        "Stream_Id": 3,
        "Correlation_Id": 900,
        "Start_Timestamp": DAY_NS + 100,
        "LDS_Block_Size": 512,
        "Scratch_Size": 16,
        "VGPR_Count": 12,
        "Accum_VGPR_Count": 4,
        "SGPR_Count": 48,
        "Workgroup_Size_Y": 2,
        "Grid_Size_Z": 5,
    }
    assert {name: int(kernel[name]) for name in expected} == expected
    assert (agent["Cu_Count"], agent["Product_Name"]) == ("304", "gfx942")


def test_copies_are_work_of_their_gpu(ergon):
    with Process(ergon) as process:
        process.kernel("k", 100, 200, {"A": 5})
        for start, source, destination in ((0, 0, 1), (150, 1, 0), (400, 1, 2), (900, 0, 0)):
            process.work(
                "memory_copy", start, start + 80, src_agent_id=source, dst_agent_id=destination, size=4096
            )
    report = load(ergon, None)
    ways = ["host to device", "device to host", "device to device"]
    assert totals(report, "time") == {"k": 100} | {f"copy {way}": 80 for way in ways}
    assert (report["k", "A"]["total"], report["k", "A"]["method"], report.run["wall_ns"]) == (5, "exact", 480)
    assert ergon.report("--by", "device")["rocm:0", "[idle]", "time"]["total"] == 20 + 170


def test_streamed_counters_are_left_out(ergon):
    with Process(ergon) as process:
        event = process.kernel("k", 100, 200, {"A": 1})
        process.count(event, "A", 50, sample_id=0)
        process.count(event, "STREAMED", 50, sample_id=1)
    report = load(ergon, None)
    assert (totals(report, "A"), report.metrics) == ({"k": 1}, {"time", "A"})
    assert report.warned("spm-rows-left-out", table="rocpd_pmc_event", id=2)


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE rocpd_pmc_event@ DROP COLUMN sample_id",
        "UPDATE rocpd_metadata@ SET value = '3.1.0' WHERE tag = 'schema_version'",
        "UPDATE rocpd_info_pmc@ SET id = -5; UPDATE rocpd_pmc_event@ SET pmc_id = -5",
        "UPDATE rocpd_info_kernel_symbol@ SET kernel_name = display_name, display_name = ''",
        "PRAGMA journal_mode = WAL",
    ],
)
def test_every_form_of_schema_3_is_read_and_left_as_it_was(ergon, change):
    path = two_kernels(ergon, change, path="in/what? 100% #1/renamed.db")
    before = path.read_bytes()
    report = load(ergon, None)
    assert (totals(report, "A"), totals(report, "time")) == ({"k": 1, "j": 20}, {"k": 100, "j": 400})
    assert (list(path.parent.iterdir()), path.read_bytes(), report.warnings) == ([path], before, [])


def test_rows_that_are_still_in_the_write_ahead_log_are_read(ergon):
    with closing(sqlite3.connect(two_kernels(ergon, "PRAGMA journal_mode = WAL"))) as writer:
        writer.executescript("UPDATE rocpd_pmc_event_a_1 SET value = 2 * value")
        assert totals(load(ergon, None), "A") == {"k": 2, "j": 40}


@pytest.mark.parametrize(
    ("definition", "cell"),
    [
        ("expression = '100*HITS/(HITS+MISSES)'", "30"),
        ("expression = 'CYCLES / (4*reduce(ACTIVE,max))'", "30"),
        ("is_constant = 1", "30"),
        ("expression = '(READS*32)/1024+WRITES'", "60"),
        ("expression = 'BYTES/(2*1e6)*SCALE'", "60"),
    ],
)
def test_a_counters_formula_says_whether_it_is_summed_or_averaged(ergon, definition, cell):
    with Process(ergon) as process:
        for n, value in enumerate((20, 40)):
            process.kernel("k", 10 * n, 10 * n + 5, {"MINE": value})
        process.sql(f"UPDATE rocpd_info_pmc@ SET {definition}")
    load(ergon, None)
    assert shown(ergon, "k")["MINE"] == cell


@pytest.mark.parametrize("merged", [False, True])
def test_processes_share_their_hosts_clock_and_hosts_start_together(ergon, merged):
    """All have one pid, as in containers."""
    lives = [("a", DAY_NS, 500, 4500), ("b", 9 * DAY_NS, 5000, 7000), ("b", 9 * DAY_NS, 0, 1000)]
    for n, (host, boot_ns, start, end) in enumerate(lives):
        path = "in/merged.db" if merged else f"in/{n}_results.db"
        with Process(ergon, path, f"guid-{n}", host=host, boot_ns=boot_ns) as process:
            process.kernel("k", start, end, {"A": 10**n})
    report = load(ergon, None)
    assert (report.run["wall_ns"], totals(report, "A"), report.warnings) == (7000, {"k": 111}, [])
    rows = ergon.report("--by", "device").rows
    assert {r["device"]: r["calls"] for r in rows if r["unit"] == "k"} == {"a:rocm:0": 1, "b:rocm:0": 2}


def test_each_pass_gives_its_counters_and_the_first_the_time(ergon):
    for n, counter in enumerate("AB", 1):
        with Process(ergon, f"in/pmc_{n}/node/{n}_results.db", f"guid-{n}", pid=n) as process:
            process.kernel("k", 1000 * n, 1100 * n, {counter: n})
    report = load(ergon, None)
    assert [report.calls["k"], *(report["k", metric]["total"] for metric in ("time", "A", "B"))] == [
        1,
        100,
        1,
        2,
    ]


@pytest.mark.parametrize("form", ["merged", "converted", "written at once"])
def test_a_process_that_is_also_there_in_another_form_counts_once(ergon, form):
    path = two_kernels(ergon)
    kernels = trace(("k", DAY_NS + 100, DAY_NS + 200), ("j", DAY_NS + 300, DAY_NS + 700))
    if form == "merged":
        shutil.copy(path, path.with_name("merged.db"))
    elif form == "converted":
        write(ergon, "in/0/out_kernel_trace.csv", [["Guid", *TRACE]] + [["a-1", *r] for r in kernels[1:]])
    else:
        write(ergon, "in/7_kernel_trace.csv", kernels)
    report = load(ergon, None)
    assert (report.calls, totals(report, "A")) == ({"k": 1, "j": 1}, {"k": 1, "j": 20})
    assert report.warned("file-repeats-another", "process-repeated", other="7_results.db")


def test_the_databases_that_a_workload_was_made_from_add_no_calls(ergon):
    for n in range(2):
        two_kernels(ergon, path=f"in/pmc_perf_{n}_7.db", guid=f"guid-{n}")
    write(ergon, "in/pmc_perf.csv", f"{WORKLOAD},A\n0,0,64,4,k,100,200,1\n1,0,64,4,j,300,700,20\n")
    report = load(ergon, None)
    assert (report.calls, totals(report, "A")) == ({"k": 1, "j": 1}, {"k": 1, "j": 20})
    assert report.warned("file-repeats-another", file="pmc_perf_0_7.db")


@pytest.mark.parametrize("change", ["start = 0", "end = 0", "start = NULL", "end = start - 1"])
def test_a_kernel_that_lacks_a_timestamp_is_a_call_with_no_time(ergon, change):
    two_kernels(ergon, f"UPDATE rocpd_kernel_dispatch@ SET {change} WHERE id = 2")
    report = load(ergon, None)
    assert (report.calls, report.run["wall_ns"], report["j", "time"]["total"]) == (
        {"k": 1, "j": 1},
        100,
        None,
    )
    assert report["j", "A"]["total"] == 20 and report.warned(
        "timestamp-missing", table="rocpd_kernel_dispatch", id=2
    )


@pytest.mark.parametrize(
    ("change", "code", "expected"),
    [
        ("UPDATE rocpd_pmc_event@ SET value = NULL WHERE id = 2", "not-a-count", {"k": 1, "j": None}),
        ("UPDATE rocpd_pmc_event@ SET value = -1 WHERE id = 2", "not-a-count", {"k": 1, "j": None}),
        (
            "UPDATE rocpd_pmc_event@ SET event_id = 9 WHERE id = 2",
            "value-without-kernel",
            {"k": 1, "j": None},
        ),
        (
            "DELETE FROM rocpd_info_kernel_symbol@ WHERE id = 2",
            "symbol-missing",
            {"k": 1, "[unnamed kernel]": 20},
        ),
    ],
)
def test_a_doubtful_row_leaves_a_warning_in_the_run(ergon, change, code, expected):
    two_kernels(ergon, change)
    report = load(ergon, None)
    assert totals(report, "A") == expected and report.warned(code, file=PATH, id=2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE rocpd_metadata@ SET value = '4.1.0'", ["schema_version is '4.1.0'", "rocpd convert"]),
        ("UPDATE rocpd_metadata@ SET value = '30'", ["schema_version is '30'"]),
        (
            "ALTER TABLE rocpd_kernel_dispatch@ RENAME start TO start_id",
            ["rocpd_kernel_dispatch", "no such column: start", "rocpd convert"],
        ),
        ("DROP TABLE rocpd_pmc_event@", ["no such table: rocpd_pmc_event"]),
        ("DROP TABLE rocpd_metadata@", ["no table rocpd_metadata"]),
        ("DELETE FROM rocpd_info_process@", ["rocpd_info_process has no row"]),
        ("UPDATE rocpd_kernel_dispatch@ SET agent_id = 9", ["dispatch, id 1: agent_id is '9'"]),
        ("UPDATE rocpd_kernel_dispatch@ SET start = 'soon'", ["dispatch, id 1: start is 'soon'"]),
        ("UPDATE rocpd_pmc_event@ SET value = 'many' WHERE id = 2", ["event, id 2: value is 'many'"]),
        ("UPDATE rocpd_pmc_event@ SET value = 1e30", ["event, id 1", "too large"]),
        ("UPDATE rocpd_pmc_event@ SET pmc_id = 9", ["event, id 1: pmc_id is '9'"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_database_is_named_with_the_place_and_the_cause(ergon, change, words):
    """A sound one comes before it, and no run is left of that."""
    sound = two_kernels(ergon, path="sound.db", guid="b-2")
    two_kernels(ergon, change)
    message = load(ergon, None, sound, PATH, status=2)
    assert all(word in message for word in [PATH, *words]), message


@pytest.mark.parametrize("kept", [0, 10, 50, 100, 4096, -4096, -1])
def test_a_database_that_is_cut_short_is_refused(ergon, kept):
    path = two_kernels(ergon)
    path.write_bytes(path.read_bytes()[:kept])
    cause = {0: "empty", 10: "not start as a SQLite"}.get(kept, f"cut short at byte {path.stat().st_size}")
    message = load(ergon, None, status=2)
    assert PATH in message and cause in message


def test_a_damaged_page_is_named_by_its_table(ergon):
    path = two_kernels(ergon)
    with closing(sqlite3.connect(path)) as connection:
        ((page,),) = connection.execute(
            "SELECT rootpage FROM sqlite_master WHERE name GLOB 'rocpd_pmc_event*'"
        )
        ((size,),) = connection.execute("PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    assert f"{PATH}: cannot read rocpd_pmc_event: the database is damaged" in load(ergon, None, status=2)


def test_a_database_of_api_calls_alone_is_refused(ergon):
    two_kernels(ergon, "DELETE FROM rocpd_kernel_dispatch@; DELETE FROM rocpd_pmc_event@")
    message = load(ergon, None, status=2)
    assert f"{PATH} has no rows of kernels" in message and "--kernel-trace" in message


def test_a_database_that_cannot_be_sorted_leaves_no_run(ergon):
    """SQLite sorts some megabytes in memory."""
    two_kernels(
        ergon,
        "INSERT INTO rocpd_pmc_event@ (event_id, pmc_id, value) SELECT 1, 1, 0.5 FROM rocpd_pmc_event@;" * 18,
    )
    ergon.prefix = ["prlimit", "--fsize=100000"]
    assert "no room to sort its rows in $TMPDIR" in load(ergon, None, status=2)


def test_a_database_that_is_being_written_is_refused(ergon):
    with closing(sqlite3.connect(two_kernels(ergon))) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert "its writer is still at work" in load(ergon, None, status=2)


def test_a_file_is_known_by_what_it_holds(ergon):
    two_kernels(ergon, path="in/a.csv")
    write(ergon, "in/Thumbs.db", "pictures")
    with closing(sqlite3.connect(ergon.directory / "in/results.db")) as of_rocprof_1:
        of_rocprof_1.execute("CREATE TABLE A (KernelName)")
    write(ergon, PATH, json.dumps({"rocprofiler-sdk-tool": []}))
    assert f"{PATH}: it does not start as a SQLite database" in load(ergon, None, status=2)
    (ergon.directory / PATH).unlink()
    assert load(ergon, None).calls == {"k": 1, "j": 1}


def test_a_database_may_have_as_many_counters_as_a_run_holds(ergon):
    with Process(ergon) as process:
        process.kernel("k", 0, 10, {f"C{n}": n for n in range(4096)} | {"D": 1})
    assert f"{PATH}: D is one counter more than the 4096" in load(ergon, None, status=2)
    report = load(ergon, None, "-e", "C*")
    assert [report["k", f"C{n}"]["total"] for n in range(4096)] == list(range(4096))
