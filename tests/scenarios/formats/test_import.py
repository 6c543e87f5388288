"""ergon import, on files in the forms of rocprofv3 and msprof."""

import csv
import io
import itertools
import json
import random
import shutil
from collections import Counter

import pytest
from warning_codes import is_printed

START_NS = 1_717_575_960_208_020_757
KERNEL = 'scale<float>(größe*, "n");\nx'
COLUMNS = "Dispatch_Id Agent_Id Process_Id Thread_Id Grid_Size Kernel_Name Counter_Name Counter_Value"
HEADER = [*COLUMNS.split(), "Start_Timestamp", "End_Timestamp"]

OPERATORS = """\
Device_id,Task ID,Stream ID,Op Name,OP Type,Task Start Time(us),Task Duration(us),Task Wait Time(us),\
Block Dim,Input Shapes,aic_total_cycles,aic_mac_ratio,aiv_time(us)
0,1,2,layer1/mm,MatMul,1717575960208020.758\t,151.001,0,24,"15,2560;8",5043798,0.236,N/A
0,2,2,layer2/mm,MatMul,1717575960209020.001\t,1200.5,3.5,24,"15,2560;8",2,0.5,N/A
1,N/A,N/A,hcom_allGather,hcom,1717575960211020.759\t,15.000,0,N/A,N/A,N/A,N/A,N/A
1,3,2,layer1/mm,MatMul,1717575960210020.000\t,1.000,0,24,N/A,N/A,N/A,N/A
"""


def row(number, name, counter, value, agent=1, duration_ns=1001):
    start_ns = START_NS + 10_001 * number
    return [number, f"Agent {agent}", 7, 8, 1048576, name, counter, value, start_ns, start_ns + duration_ns]


ROWS = [HEADER] + [
    row(n, KERNEL, *count) for n in (1, 2, 3) for count in (("WAVES", 1234), ("BUSY", "1.125"))
]


def text_of(rows, cell=str, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([map(cell, row) for row in rows])
    return out.getvalue()


def write(ergon, name, content):
    path = ergon.directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text_of(content) if isinstance(content, list) else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def load(ergon, content, *options, status=0):
    """Imports one file, or with no content those that are in `in`."""
    if content is not None:
        write(ergon, "in/a.csv", content)
    result = ergon("import", "-o", "run", *options, "in" if content is None else "in/a.csv")
    assert result.returncode == status, result.stderr
    assert (ergon.directory / "run").exists() == (status == 0)
    return result.stderr if status else ergon.report()


def german(cell):
    return f"{cell:,}".replace(",", ".") if isinstance(cell, int) else cell.replace("1.125", "1,125")


SAVED = {
    "plain": text_of(ROWS),
    "mark and CRLF": text_of(ROWS).replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 and tabs": text_of(ROWS, lambda c: f"{c}.0" if c == 1234 else c, delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": text_of(ROWS).encode("utf-16-le"),
    "big-endian UTF-16 with no mark": text_of(ROWS).encode("utf-16-be"),
    "prose above UTF-8": "These are the counters of the first and the second of the runs\n" * 9
    + text_of(ROWS),
    "Windows-1252": text_of(ROWS).encode("cp1252"),
    "German": "sep=;\n" + text_of(ROWS, german, delimiter=";"),
    "thousands": text_of(ROWS, lambda cell: f"{cell:,}" if isinstance(cell, int) else cell),
    "padded": text_of(ROWS, lambda cell: f" {cell}\u00a0"),
    "title and blanks": text_of([["Counters"], [], *(r + ["", ""] for r in ROWS), [""] * 12, [], HEADER]),
    "reordered": text_of([r[::-1] for r in ROWS[:1] + ROWS[1::2] + ROWS[:0:-2]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(ergon, form):
    report = load(ergon, SAVED[form])
    assert (report.warnings, report.run["complete"], report.run["wall_ns"]) == ([], True, 2 * 10_001 + 1001)
    assert [report[KERNEL, metric]["total"] for metric in ("time", "WAVES", "BUSY")] == [3003, 3702, 3.375]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_name_that_pythons_csv_writes_is_read_back(ergon, delimiter, quoting):
    """A cell loses the blanks around it, so no name has any."""
    choose = random.Random(delimiter)
    names = ["".join(choose.choices('""",;|\t \n#\\é', k=choose.randrange(6))) for _ in range(500)]
    names = [name.strip() or "k" for name in names]
    rows = [HEADER] + [row(n + 1, name, "A", 1) for n, name in enumerate(names)]
    shift = 5 + quoting  # The name comes first or last.
    text = text_of([r[shift:] + r[:shift] for r in rows], delimiter=delimiter, quoting=quoting)
    assert load(ergon, text).calls == Counter(names)


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "é🔥"), ("cp1252", "é"), ("cp1252", "€ß"), ("utf-16", "é🔥")]
)
def test_a_name_is_read_wherever_in_a_long_file_the_ascii_ends(ergon, encoding, name):
    """Text is read in blocks of 64 KiB. The name and a CRLF cross a block's end at every byte."""
    header, row, width = "Task Duration(us),Op Name\r\n", "1,k\r\n", 2 if encoding == "utf-16" else 1
    for shift in range(12):
        rows, spare = divmod(2**17 // width - len(header) - shift, len(row))
        text = header + row * rows + " " * spare + f"1,{name}" + "\r\n1,z" * (shift % 2)
        write(ergon, f"in/{shift}.csv", text.encode(encoding))
    calls = load(ergon, None).calls
    assert calls.keys() == {"k", name, "z"} and (calls[name], calls["z"]) == (12, 6)


def test_timestamps_keep_every_digit(ergon):
    load(ergon, ROWS)
    ergon("export", "--format", "rocprof-csv", "-o", "out", check=True)
    assert (
        f",{START_NS + 10_001},{START_NS + 11_002}," in (ergon.directory / "out/kernel_trace.csv").read_text()
    )


def test_rotated_counters_get_error_bars_and_a_locked_kernel_a_warning(ergon):
    costs = random.Random(1).choices(range(100, 200), k=600)
    names = ["even", "both", "both", "both"] * 150
    rows = [row(n + 1, names[n], "AB"[n % 2], costs[n]) for n in range(600)]
    report = load(ergon, [HEADER, *rows], "-e", "B")
    estimate = report["both", "B"]
    assert (estimate["method"], estimate["calls"], estimate["measured"]) == ("estimated", 450, 300)
    assert estimate["ci_low"] < sum(costs) - sum(costs[::4]) < estimate["ci_high"] < 1.1 * estimate["ci_low"]
    assert report["even", "B"]["total"] is None
    assert report.warned("group-missed-by-sequence", units="'even' (B)")


def test_a_folder_has_processes_passes_agents_and_an_older_set_of_columns(ergon):
    agents = "Node_Id,Logical_Node_Id,Agent_Type\n0,0,CPU\n3,2,GPU\n4,3,GPU\n1,1,GPU\n"
    trace = (
        "Agent_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n3,k,6,20,25\n3,skipped,5,10,12\n"
    )
    for folder, counter in (("pmc_1", "A"), ("pmc_2", "B")):
        for pid in (11, 12):
            counters = "Correlation_Id,Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n"
            write(ergon, f"in/{folder}/{pid}_counter_collection.csv", counters + f"6,2,3,k,{counter},{pid}\n")
            write(ergon, f"in/{folder}/{pid}_kernel_trace.csv", trace)
            write(ergon, f"in/{folder}/{pid}_agent_info.csv", agents)
    write(ergon, "in/hip_api_trace.csv", "Function,Start_Timestamp,End_Timestamp\nhipFree,1,2\n")
    report = load(ergon, None)
    assert report.calls == {"k": 2, "skipped": 2}
    assert [report["k", metric]["total"] for metric in ("time", "A", "B")] == [10, 23, 23]
    assert {row["device"] for row in ergon.report("--by", "device").rows} == {"rocm:1"}


def test_a_file_that_is_named_beside_its_folder_counts_once(ergon):
    write(ergon, "in/a.csv", ROWS)
    assert load(ergon, None, "in/a.csv").calls == {KERNEL: 3}


def test_only_agents_count_in_the_number_of_a_gpu(ergon):
    agents = "Node_Id,Agent_Type,Cu_Count\n1,GPU,8\n2,GPU,8\n"
    write(ergon, "in/counter_collection.csv", [HEADER, row(1, "k", "A", 1, agent=2)])
    write(ergon, "in/agent_info.csv", agents + ",,-\n")
    assert "agent_info.csv:4: Node_Id is ''" in load(ergon, None, status=2)
    write(ergon, "in/agent_info.csv", agents * 2)
    load(ergon, None)
    assert {row["device"] for row in ergon.report("--by", "device").rows} == {"rocm:1"}


def test_a_metrics_name_may_have_full_width_brackets(ergon):
    report = load(ergon, "Op Name,Task Duration\uff08us\uff09,aicore_time\uff08us\uff09\nk,2.5,1.5\n")
    assert [report["k", metric]["total"] for metric in ("time", "aicore_time(us)")] == [2500, 1.5]


def test_msprofs_operators_have_their_metrics_where_those_apply(ergon):
    report = load(ergon, OPERATORS)
    assert (len(report.warnings), report.run["wall_ns"]) == (1, 3_015_001)
    assert report.warned("ratio-total", events="aic_mac_ratio")
    assert report.metrics == {"time", "aic_total_cycles", "aic_mac_ratio"}
    assert report["layer1/mm", "time"]["total"] == 152_001
    cycles = report["layer1/mm", "aic_total_cycles"]
    assert (cycles["calls"], cycles["measured"], cycles["total"]) == (2, 1, 5043798)
    assert report["hcom_allGather", "aic_mac_ratio"]["total"] is None


def test_a_column_that_a_spreadsheet_kept_as_text_does_not_tell_the_others_marks(ergon):
    header = "Op Name;Task Start Time (us);Task Duration (us);AIC Total Cycles\n"
    report = load(
        ergon, header + "a b;1717575960208020.758\t;151,001;7\na\u00a0b;1717575960209020.758\t;1,000;8\n"
    )
    assert [report["a b", metric]["total"] for metric in ("time", "aic_total_cycles")] == [152_001, 15]


def test_a_number_that_a_formula_keeps_as_text_has_every_digit(ergon):
    rows = 'a,="1717575960208020.758",2\nb,"=""1717575960208030.759""",3\n'
    assert load(ergon, "Op Name,Task Start Time(us),Task Duration(us)\n" + rows).run["wall_ns"] == 13_001


def test_an_operator_with_no_start_keeps_its_duration_and_is_told_of(ergon):
    report = load(ergon, "Op Name,Task Start Time(us),Task Duration(us)\na,N/A,2\nb,1000,3\n")
    assert [report[unit, "time"]["total"] for unit in "ab"] == [2000, 3000]
    assert report.warned("start-missing", file="a.csv", line=2, value="N/A")


def test_operators_can_be_added_up_by_type(ergon):
    report = load(ergon, OPERATORS, "--op-type")
    assert report.calls == {"MatMul": 3, "hcom": 1}
    assert report["MatMul", "aic_mac_ratio"]["total"] == 0.736


def changed(column, value):
    return [
        HEADER,
        row(1, "k", "A", 1),
        [value if h == column else c for h, c in zip(HEADER, row(2, "k", "A", 1), strict=True)],
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            changed("Start_Timestamp", "1.72E+18"),
            "a.csv:3: Start_Timestamp is '1.72E+18', which a spreadsheet",
        ),
        (changed("End_Timestamp", 171), "a.csv:3: End_Timestamp is '171', which is before"),
        (changed("Counter_Value", "many"), "a.csv:3: Counter_Value is 'many', which is not a number"),
        (changed("Counter_Value", "1,234"), "--decimal-mark"),
        (changed("Dispatch_Id", ""), "a.csv:3: Dispatch_Id is ''"),
        ([HEADER, row(1, "k", "A", 1), row(1, "j", "B", 1)], "a.csv:2, which is another kernel"),
        ([HEADER, row(1, "k", "A", 1)[:7]], "a.csv:2: this row has 7 cells"),
        (text_of([HEADER]) + '1,"Agent', "a.csv:2: a quote in this row is never closed"),
        (
            [HEADER[1:]],
            "a.csv:1: this header is like that of counter_collection.csv, but has no column Dispatch_Id",
        ),
        (text_of(changed("End_Timestamp", ""))[:-1], "a.csv:3: End_Timestamp is '', and the file ends"),
        (OPERATORS.replace("aiv_time(us)", "Context ID")[:-5], "a.csv:5: this row has 12 cells"),
        ([HEADER], "nothing to import: in/a.csv has no rows"),
        ("a,b\n1,2\n", "no header"),
        ("", "empty"),
        (b"PK\3\4\24\0\0", "save a workbook as CSV"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_bad_input_names_the_line_and_the_cause(ergon, content, words):
    assert words in load(ergon, content, status=2)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (changed("Counter_Value", "1.2E+11"), "counts-rounded"),
        (changed("Counter_Value", "-3"), "not-a-count"),
        (changed("Dispatch_Id", 1), "counter-repeated"),
        ([r[:-2] for r in ROWS], "no-kernel-trace"),
        (
            [HEADER] + [r[:-2] + [t // 10**4 * 10**4 for t in r[-2:]] for r in ROWS[1:]],
            "timestamps-rounded",
        ),
        (OPERATORS.replace("1717575960208020.758", "1.71758E+15"), "starts-rounded"),
        ("Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n1,k,A,16", "cell-may-be-cut"),
        ("Op Name,Task Duration(us),aic_mac_ratio\nk,15,", "cell-may-be-cut"),
        ("Op Name,Task Duration(us)\nk,15", "cell-may-be-cut"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_doubtful_input_leaves_a_warning_in_the_run(ergon, content, code):
    assert load(ergon, content).warned(code, file="in/a.csv")


@pytest.mark.parametrize(
    "value", ["0" * 50 + "12.5", "12.5" + "0" * 50, "125" + "0" * 50 + "e-51", "0." + "0" * 50 + "125e52"]
)
def test_a_number_may_have_any_number_of_digits(ergon, value):
    assert load(ergon, [HEADER, row(1, "k", "A", value)])["k", "A"]["total"] == 12.5


@pytest.mark.parametrize(("mark", "total"), [("point", 1235), ("comma", 2.234)])
def test_an_option_settles_the_decimal_mark(ergon, mark, total):
    assert load(ergon, changed("Counter_Value", "1,234"), "--decimal-mark", mark)["k", "A"]["total"] == total


@pytest.mark.parametrize("count", [128, 4096])
def test_every_counter_is_kept(ergon, count):
    rows = [row(d, "kj"[d % 2], f"C{n}", d * n) for d in (1, 2, 3) for n in range(count)]
    report = load(ergon, [HEADER, *rows])
    assert [report["j", f"C{n}"]["total"] for n in range(count)] == [4 * n for n in range(count)]
    assert report["k", f"C{count - 1}"]["total"] == 2 * (count - 1) and not report.warnings


def test_too_many_counters_are_refused_at_the_first_and_can_be_chosen_from(ergon):
    rows = [HEADER] + [row(1, "k", f"{'C' if n < 61 else 'D'}{n}", n) for n in range(4100)]
    message = load(ergon, [*rows, ["a row that is never reached"]], status=2)
    assert "a.csv: D4096 is one counter more than the 4096" in message and "-e" in message
    assert "no counter 'E*'" in load(ergon, rows, "-e", "E*", status=2)
    report = load(ergon, rows, "-e", "C*")
    assert [report["k", f"C{n}"]["total"] for n in range(61)] == list(range(61))


def test_a_run_is_never_overwritten_and_a_failed_write_leaves_none(ergon):
    rows = [HEADER] + [row(n, "k", "A", n) for n in range(1, 20_001)]
    ergon.prefix = ["prlimit", "--fsize=10000"]
    assert "too large" in load(ergon, rows, status=2)
    ergon.prefix = []
    load(ergon, rows)
    assert "never overwritten" in ergon("import", "-o", "run", "in").stderr
    write(ergon, "in/host-a/1_counter_collection.csv", ROWS)
    assert "holds 'host-a'" in ergon("import", "-o", "in", "in").stderr
    assert ergon.report()["k", "A"]["total"] == 20_000 * 20_001 // 2


def test_with_no_timestamps_time_is_unavailable_and_counts_are_not(ergon):
    report = load(ergon, [row[:-2] for row in ROWS])
    assert {row["method"] for row in report.rows if row["metric"] == "time"} == {"unavailable"}
    assert any(row["total"] for row in report.rows if row["metric"] != "time")


@pytest.mark.parametrize("values", [("15", "16.5", "16.50"), ("16.5", "16.5", "15")])
def test_runs_whose_counters_have_different_decimals_are_compared(ergon, values):
    for side, repeats in (("base", ("15", "15")), ("new", values)):
        for number, value in enumerate(repeats):
            (ergon.directory / "one.csv").write_text(text_of([HEADER, row(1, "k", "A", value)]))
            assert ergon("import", "-o", f"{side}/{number}", "one.csv").returncode == 0
    result = ergon("diff", "base", "new", "--format", "csv")
    (found,) = [
        r for r in csv.DictReader(io.StringIO(result.stdout)) if (r["unit"], r["metric"]) == ("k", "A")
    ]
    assert (float(found["base"]), float(found["new"])) == (15, 16) and not is_printed(
        "events-differ", result.stderr
    )


def test_a_copied_process_counts_once_and_two_that_look_alike_count_twice(ergon):
    """Files without times, of one pid, differ in nothing but their counts."""
    for name, waves in (("a", 10), ("b", 200)):
        write(ergon, f"in/{name}/counters.csv", [HEADER[:-2], row(1, "k", "WAVES", waves)[:-2]])
    whole = load(ergon, None)
    assert whole["k", "WAVES"]["total"] == 210
    for process in list(ergon.directory.glob("run/*/*")):
        shutil.copytree(process, f"{process}.9")
    report = ergon.report()
    assert report.rows == whole.rows and report.warned("copy-left-out", file="7.9")


def shown(ergon, unit, *options):
    """A unit's counters in the table, which come last in its line."""
    lines = ergon("report", "run", *options, env={"COLUMNS": "500"}).stdout.splitlines()
    headings = next(line for line in lines if line.startswith("unit")).split()
    cells = next(line for line in lines if line.startswith(unit)).split()
    return dict(zip(headings[::-1], cells[::-1], strict=False))


@pytest.mark.parametrize(
    ("counter", "values", "cell"),
    [
        ("FETCH_SIZE", ("100.5", "299.5"), "400"),
        ("TA_BUSY_avr", ("1.25", "2.25"), "3.5"),
        ("MY_OWN", ("0.5", "1"), "1.5"),
        ("L2CacheHit", ("100.000000", "100.000000"), "100"),
        ("GPUBusy:device=0", ("20", "40"), "30"),
        ("VALUInsts", ("7", "8"), "7.5"),
        ("CU_NUM", ("304", "304"), "304"),
        ("dram__bytes.sum.per_second", ("10", "30"), "20"),
    ],
)
def test_a_count_is_summed_and_a_ratio_averaged_whatever_their_decimals(ergon, counter, values, cell):
    load(ergon, [HEADER] + [row(n + 1, "k", counter, value) for n, value in enumerate(values)])
    assert shown(ergon, "k")[counter] == cell


def test_an_ascend_metric_is_summed_or_averaged_by_its_unit(ergon):
    cells = {
        "aiv_time(us)": "4",
        "aic_mac_ratio": "0.5",
        "cube_utilization(%)": "60",
        "ub_read_bw(GB/s)": "3",
    }
    load(ergon, f"Op Name,Task Duration(us),{','.join(cells)}\nk,1,1.5,0,50,2\nk,1,2.5,1,70,4\n")
    assert shown(ergon, "k").items() >= cells.items()


TRACE = ["Agent_Id", "Thread_Id", "Dispatch_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"]
DAY_NS = 86_400 * 10**9


def trace(*kernels):
    return [TRACE] + [["Agent 2", 8, n + 1, *kernel] for n, kernel in enumerate(kernels)]


@pytest.mark.parametrize(
    "lives", list(itertools.permutations([(0, 1000), (2000, 5000), (3000, 9000)])), ids=str
)
def test_wall_time_runs_from_the_first_start_to_the_last_end_in_any_order(ergon, lives):
    for pid, (start, end) in enumerate(lives, 1):
        write(ergon, f"in/{pid}_kernel_trace.csv", trace(("k", DAY_NS + start, DAY_NS + end)))
    report = load(ergon, None)
    assert (report.run["wall_ns"], report["[all]", "wall"]["total"], report.warnings) == (9000, 9000, [])


@pytest.mark.parametrize("boots", [(DAY_NS, 9 * DAY_NS), (9 * DAY_NS, DAY_NS)])
def test_hosts_start_together_whenever_they_were_booted(ergon, boots):
    write(ergon, "in/a/1_kernel_trace.csv", trace(("k", boots[0], boots[0] + 4000)))
    write(ergon, "in/b/1_kernel_trace.csv", trace(("k", boots[1] + 5000, boots[1] + 7000)))
    write(ergon, "in/b/2_kernel_trace.csv", trace(("k", boots[1], boots[1] + 1000)))
    write(ergon, "in/b/3_kernel_trace.csv", trace(("untimed", 0, 0)))
    assert load(ergon, None).run["wall_ns"] == 7000
    ergon("export", "run", "--format", "chrome", "-o", "run.json", check=True)
    events = json.loads((ergon.directory / "run.json").read_text())["traceEvents"]
    starts = sorted(event["ts"] for event in events if event.get("name") == "k" and event["ph"] in "BX")
    assert [start - starts[0] for start in starts] == [0, 0, 5]


def test_processes_that_are_far_apart_in_one_folder_are_told_of(ergon):
    for pid in (1, 2):
        write(ergon, f"in/{pid}_kernel_trace.csv", trace(("k", pid * DAY_NS, pid * DAY_NS + 1)))
    assert load(ergon, None).warned("gap-between-processes", file="2_kernel_trace.csv", gap_s=86399)


@pytest.mark.parametrize(
    "times", [(0, DAY_NS + 30), (DAY_NS + 20, 0), ("", DAY_NS + 30), (DAY_NS + 20, "N/A"), (0, 0)], ids=str
)
def test_a_kernel_that_lacks_a_timestamp_is_a_call_with_no_time(ergon, times):
    report = load(ergon, trace(("k", DAY_NS, DAY_NS + 10), ("lost", *times), ("k", DAY_NS + 40, DAY_NS + 50)))
    assert (report.calls, report.run["wall_ns"]) == ({"k": 2, "lost": 1}, 50)
    assert report["lost", "time"]["total"] is None and report.warned(
        "timestamp-missing", "no-kernel-trace", file="a.csv", line=3
    )
    assert (report["k", "time"]["total"], report["k", "time"]["method"]) == (20, "exact")


def test_the_time_of_a_kernel_is_estimated_from_its_calls_that_have_one(ergon):
    report = load(ergon, trace(("k", DAY_NS, DAY_NS + 10), ("k", 0, 0), ("k", DAY_NS + 40, DAY_NS + 60)))
    time = report["k", "time"]
    assert (time["calls"], time["measured"], time["total"], time["method"]) == (3, 2, 45, "estimated")


@pytest.mark.parametrize("heading", ["Guid", "Pid", None])
def test_a_converted_database_has_a_process_for_each_guid(ergon, heading):
    """Both have the same thread, device and Dispatch_Id, as in two containers."""
    kernels = [("a-1", "k", 100, 200), ("b-2", "j", 150, 400)]
    rows = [[guid, "Agent 2", 8, 1, *rest] for guid, *rest in kernels]
    write(ergon, "in/out_kernel_trace.csv", [["Guid", *TRACE], *rows])
    if heading:
        counts = [[*r, 8, "A", 10**n] for n, r in enumerate(rows)]
        write(
            ergon,
            "in/out_counter_collection.csv",
            [[heading, *TRACE, "Process_Id", "Counter_Name", "Counter_Value"], *counts],
        )
    report = load(ergon, None)
    assert (report.calls, report.run["wall_ns"], report.warnings) == ({"k": 1, "j": 1}, 300, [])
    assert len(list(ergon.directory.glob("run/host-*/*"))) == 2
    assert not heading or [report[unit, "A"]["total"] for unit in "kj"] == [1, 10]


def test_a_converted_file_of_streamed_counters_adds_no_calls(ergon):
    write(ergon, "in/out_kernel_trace.csv", trace(("k", 100, 200)))
    write(ergon, "in/out_spm_counter_collection.csv", [HEADER[:-2], row(1, "k", "A[XCC: 0]", 5)[:-2]])
    report = load(ergon, None)
    assert (report.calls, report.metrics) == ({"k": 1}, {"time"}) and report.warned(
        "spm-file-left-out", file="spm_counter"
    )


def kernel_details(summary):
    header, rows = summary.split("\n", 1)
    for old, new in (
        ("Op Name", "Name"),
        ("OP Type", "Type"),
        ("Task S", "S"),
        ("Task D", "D"),
        ("Task W", "W"),
    ):
        header = header.replace(old, new)
    return f"Step Id,{header}\n" + "".join(f"1,{line}\n" for line in rows.splitlines())


@pytest.mark.parametrize("options", [(), ("--op-type",)])
def test_kernel_details_read_as_the_summary_that_they_are_made_of(ergon, options):
    expected = load(ergon, OPERATORS, *options)
    shutil.rmtree(ergon.directory / "run")
    report = load(ergon, kernel_details(OPERATORS), *options)
    assert (report.rows, report.run["wall_ns"]) == (expected.rows, 3_015_001)


def test_a_folder_of_torch_npus_counts_each_operator_once(ergon):
    folder = "in/node_77_20260101_ascend_pt"
    write(ergon, f"{folder}/ASCEND_PROFILER_OUTPUT/kernel_details.csv", kernel_details(OPERATORS))
    write(
        ergon, f"{folder}/ASCEND_PROFILER_OUTPUT/operator_memory.csv", "Name,Size(KB),Duration(us)\nx,1,2\n"
    )
    write(ergon, f"{folder}/PROF_000001/mindstudio_profiler_output/op_summary_1.csv", OPERATORS)
    assert load(ergon, None).calls == {"layer1/mm": 2, "layer2/mm": 1, "hcom_allGather": 1}


def test_ascends_hosts_share_the_wall_clock_and_not_their_devices(ergon):
    for folder, start_us in (("gpu_a_7", 1000), ("gpu_a_8", 1010), ("gpu_b_7", 1500)):
        write(
            ergon,
            f"in/{folder}_20260101_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv",
            f"Device_id,Name,Start Time(us),Duration(us)\n0,k,{START_NS // 1000 + start_us},5\n",
        )
    assert load(ergon, None).run["wall_ns"] == 505_000
    rows = ergon.report("--by", "device").rows
    assert {r["device"]: r["calls"] for r in rows if r["unit"] == "k"} == {
        "gpu_a:ascend:0": 2,
        "gpu_b:ascend:0": 1,
    }


def test_an_operator_with_no_duration_is_a_call_with_no_time(ergon):
    report = load(ergon, "Op Name,Task Start Time(us),Task Duration(us)\na,900,N/A\nb,1000,3\nnotes,,\n")
    assert (report.calls, report["a", "time"]["total"]) == ({"a": 1, "b": 1}, None)
    assert report.warned("timestamp-missing", file="a.csv", line=2) and report.warned(
        "rows-without-start-left-out", file="a.csv", line=4
    )


def test_a_spreadsheets_row_of_totals_is_no_operator(ergon):
    report = load(ergon, "Step Id,Name,Start Time(us),Duration(us)\n1,a,900,2\n1,a,1000,3\nTotal,,,5\n")
    assert (report.calls, report["a", "time"]["total"]) == ({"a": 2}, 5000)
    assert report.warned("rows-without-start-left-out", file="a.csv", line=4)


WORKLOAD = "Dispatch_ID,GPU_ID,Grid_Size,Arch_VGPR,Kernel_Name,Start_Timestamp,End_Timestamp"


def test_a_workload_has_a_column_for_each_counter_and_the_mean_times_of_its_passes(ergon):
    names = ",".join(f"TCC_HIT[{n}]" for n in range(2000))
    values = ",".join(f"{n}.0" for n in range(2000))
    lines = [f"{WORKLOAD},Wave_Size,obj_1,Kernel_ID_1,{names}"]
    lines += [
        f"{n},0,64,4,k,{DAY_NS + 1000 * n}.25,{DAY_NS + 1000 * n + 500}.25,64,0x7f,9,{values}" for n in (0, 1)
    ]
    write(ergon, "in/pmc_perf.csv", "\n".join(lines) + "\n")
    write(ergon, "in/pmc_perf_0.csv", f"{WORKLOAD},TCC_HIT[1]\n0,0,64,4,k,10,20,1\n")
    report = load(ergon, None)
    assert (report.calls, report["k", "time"]["total"], report.warnings) == ({"k": 2}, 1000, [])
    assert {m: report["k", m]["total"] for m in report.metrics - {"time"}} == {
        f"TCC_HIT[{n}]": 2 * n for n in range(2000)
    }


def test_a_workload_that_numbers_from_0_is_exported_with_no_id_twice(ergon):
    rows = "".join(f"{n},0,64,4,k,{DAY_NS + 100 * n},{DAY_NS + 100 * n + 30},{n + 1}\n" for n in range(3))
    write(ergon, "in/pmc_perf.csv", f"{WORKLOAD},SQ_WAVES\n{rows}")
    load(ergon, None)
    assert ergon("export", "run", "--format", "rocprof-csv", "-o", "out").returncode == 0
    assert ergon("import", "-o", "again", "out").returncode == 0
    again = ergon.report(directory="again")
    assert (again.calls, again["k", "SQ_WAVES"]["total"]) == ({"k": 3}, 6)


@pytest.mark.parametrize("joined", [False, True])
def test_a_workloads_passes_with_a_row_for_each_counter_are_one_set_of_calls(ergon, joined):
    header = f"{WORKLOAD},GUID,Counter_Name,Counter_Value\n"
    passes = [
        "".join(
            f"{n},2,64,4,k,{start + 100 * n},{start + 100 * n + 30},{name},{name},{n + 4}.0\n" for n in (0, 1)
        )
        for name, start in (("A", 1000), ("B", DAY_NS))
    ]
    for number, rows in enumerate(["".join(passes)] if joined else passes):
        write(ergon, "in/pmc_perf.csv" if joined else f"in/results_pmc_perf_{number}.csv", header + rows)
    report = load(ergon, None)
    assert (report.calls, report["[all]", "wall"]["total"], report.warnings) == ({"k": 2}, 130, [])
    assert [report["k", metric]["total"] for metric in ("time", "A", "B")] == [60, 9, 9]
