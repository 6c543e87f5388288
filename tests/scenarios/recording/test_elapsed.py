"""Wall time, [idle], and the time of assists, async spans, devices and phases."""

import random
import re
import time
from collections import Counter

import pytest
from forge import START_NS, Run
from live import running, wait_for
from support import exact_faults
from warning_codes import is_printed

MS = 1_000_000


def total(report, *key):
    return report[key]["total"]


def share(table, unit):
    """From the column % of a table with no events."""
    line = next(line for line in table.splitlines() if line.startswith(f"{unit}  "))
    return float(re.search(r"s  +(\d+\.\d)(?:  | *$)", line)[1])


def pool(workers):
    """Each worker assists for 30 of the 60 ms of `solve`, and waits throughout `write`."""
    worker = "thread [ await:0 assist:0 sleep:30000 assisted post:1 await:2 ]"
    start, wait, stop = (f"repeat:{workers} [ {step} ]" for step in ("post:0", "await:1", "post:2"))
    return (
        f"repeat:{workers} [ {worker} ] b:solve current:0 {start} sleep:60000 {wait} e:solve "
        f"b:write sleep:60000 e:write {stop} join"
    )


def test_wall_is_the_commands_elapsed_time_however_many_threads_work(ergon):
    started = time.monotonic_ns()
    ergon.record("repeat:4 [ thread [ b:a sleep:100000 e:a ] ] join")
    elapsed = time.monotonic_ns() - started
    report = ergon.report()
    assert total(report, "a", "time") >= 400 * MS
    assert 100 * MS <= total(report, "[all]", "wall") <= elapsed
    assert total(report, "[all]", "wall") == report.run["wall_ns"]
    assert report["[all]", "wall"]["method"] == "exact" and ("a", "wall") not in report.index


@pytest.mark.parametrize("by", ["thread", "phase", "rank", "node"])
def test_every_section_has_its_wall_time(ergon, by):
    report = ergon.profile("phase:gc thread [ b:a sleep:20000 e:a ] join phase:other", by=by)
    walls = [row["total"] for row in report.rows if row["metric"] == "wall"]
    assert len(walls) == sum(row["unit"] == "[all]" and row["metric"] == "time" for row in report.rows)
    assert all(0 < wall <= report.run["wall_ns"] for wall in walls) and max(walls) >= 20 * MS


@pytest.mark.parametrize("options", [[], ["--no-archive"]])
def test_wall_leaves_pauses_out(ergon, options):
    script = (
        "repeat:2 [ sleep:100000 resume ab:0:job b:a sleep:20000 e:a pause sleep:50000 resume ae:0 pause ]"
    )
    report = ergon.profile(script, options=["--start-paused", *options])
    assert 40 * MS <= total(report, "[all]", "wall") <= report.run["wall_ns"] - 300 * MS
    assert total(report, "job", "wall") == pytest.approx(total(report, "job", "time"), rel=0.05)


@pytest.mark.parametrize("ending", ["resume", "resume _exit", "_exit"])
def test_wall_loses_only_the_pause_when_a_scripts_child_pauses(ergon, ending):
    script = f"sleep 0.1; {ergon.drive} b:a e:a pause sleep:150000 {ending}; true"
    ergon("run", "-q", "-o", "run", "--", "sh", "-c", script, check=True)
    report = ergon.report()
    assert 100 * MS <= total(report, "[all]", "wall") <= report.run["wall_ns"] - 150 * MS
    assert "covers only the processes that" in ergon("report", "run", env={"COLUMNS": 999}).stdout


def test_the_wall_time_of_a_running_command_goes_on_while_it_records_nothing(ergon):
    with running(ergon, "b:a e:a input"):
        wait_for(lambda: ergon.report().calls)
        time.sleep(0.2)
        assert total(ergon.report(), "[all]", "wall") >= 200 * MS


@pytest.mark.parametrize(
    ("options", "is_partial"),
    [(["-e", "page-faults"], False), (["-g", "page-faults", "-g", "context-switches"], True)],
)
@exact_faults
def test_the_table_says_when_all_lacks_the_threads_that_recorded_nothing(ergon, options, is_partial):
    script = "repeat:50 [ b:a e:a ] thread [ touch:3000 ] join"
    ergon("run", "-q", "-o", "run", *options, "--", *ergon.steps(script), check=True)
    table = ergon("report", "run", env={"COLUMNS": 999}).stdout
    assert (total(ergon.report(), "[all]", "page-faults") < 3000) == is_partial
    assert bool(re.search(r"For page-faults.*, \[all\] covers only the threads", table)) == is_partial


@pytest.mark.parametrize("workers", [1, 8])
def test_a_units_share_does_not_shrink_as_its_pool_grows(ergon, workers):
    report = ergon.profile(pool(workers), "time")
    main = total(report, "[all]", "time") - total(report, "[idle]", "time")
    assert main <= report.run["wall_ns"]
    assert total(report, "[idle]", "time") >= workers * 60 * MS
    assert report.calls == {"solve": 1, "write": 1}
    report.assert_adds_up()
    table = ergon("report", "run").stdout
    assert share(table, "solve") == pytest.approx(100 * total(report, "solve", "time") / main, abs=0.06)
    assert share(table, "[all]") == 100


def test_a_worker_shows_the_time_of_its_assists_and_no_calls(ergon):
    report = ergon.profile(pool(3), "time", by="thread")
    rows = [row for row in report.rows if row["unit"] == "solve"]
    assert sorted(row["calls"] for row in rows) == [0, 0, 0, 1]
    assert all(row["self"] >= 30 * MS for row in rows)
    report.assert_adds_up()


def test_an_assist_inside_another_takes_its_time_from_it(ergon):
    worker = "thread [ assist:0 assist:1 sleep:50000 assisted assisted ] join"
    report = ergon.profile(
        f"b:outer current:0 b:inner current:1 {worker} e:inner e:outer", "time", by="thread"
    )
    rows = {row["unit"]: row for row in report.rows if not row["calls"]}
    assert rows["inner"]["self"] >= 50 * MS
    assert rows["outer"]["total"] == rows["outer"]["self"] + rows["inner"]["self"]
    report.assert_adds_up()


def test_work_outside_spans_is_not_idle_and_nor_is_the_main_thread(ergon):
    report = ergon.profile("thread [ b:a e:a spin:50000 sleep:80000 ] b:b e:b join", "task-clock")
    assert total(report, "[idle]", "time") >= 79 * MS and total(report, "[idle]", "task-clock") == 0
    assert total(report, "[outside]", "task-clock") >= 50 * MS
    assert total(report, "[outside]", "time") >= (50 + 130) * MS
    report.assert_adds_up()


def test_a_unit_called_idle_is_told_apart(ergon):
    assert ergon.profile("b:[idle] e:[idle]").calls == {"\\[idle]": 1}


@pytest.mark.parametrize("options", [[], ["--no-archive"]])
def test_overlapping_async_spans_also_have_the_time_that_any_was_open(ergon, options):
    three = "b:clock ab:0:send ab:1:send ab:2:send sleep:40000 ae:1 ae:0 ae:2 e:clock sleep:30000"
    report = ergon.profile(f"repeat:2 [ {three} ]", options=options)
    assert total(report, "send", "time") >= 6 * 40 * MS
    assert (
        2 * 40 * MS <= total(report, "send", "wall") <= total(report, "clock", "time") + report.run["own_ns"]
    )
    assert report["send", "wall"]["method"] == "exact"
    table = ergon("report", "run", "--by", "rank", env={"COLUMNS": 200}).stdout
    own, compared = (
        re.findall(r"[\d.]+ m?s", line) for line in table.splitlines() if line.startswith("send ")
    )
    assert "wall is while any was open" in table and compared == [own[-1]] * 3 != [own[0]] * 3


def test_very_many_async_spans_keep_a_small_summary_and_an_exact_wall_time(ergon):
    report = ergon.profile("repeat:100000 [ ab:0:send ae:0 ]", "time")
    assert total(report, "send", "wall") == total(report, "send", "time")
    assert report["send", "wall"]["method"] == "exact"
    assert next(ergon.directory.glob("run/*/summary")).stat().st_size < 32_000


@pytest.mark.parametrize("options", [[], ["--no-archive"], ["--segment-size", "4K"]])
@exact_faults
def test_a_span_is_one_call_in_each_of_any_number_of_phases(ergon, options):
    order = [*range(150), *random.Random(1).choices(range(150), k=150)]
    steps = " ".join(f"phase:p{phase} touch:1 repeat:300 [ b:step e:step ]" for phase in order)
    report = ergon.profile(f"phase:p0 b:train {steps} e:train", by="phase", options=options)
    for phase in range(150):
        row = report[f"p{phase}", "train", "page-faults"]
        assert (row["calls"], row["total"], row["max"]) == (1, order.count(phase), order.count(phase))


@exact_faults
def test_a_span_that_never_ends_is_open_in_every_phase_that_it_reached(ergon):
    report = ergon.profile(
        "phase:run b:serve touch:1 phase:gc touch:20 phase:run touch:300 b:t e:t _exit", by="phase"
    )
    rows = [row for row in report.rows if row["metric"] == "page-faults" and "serve" in row["unit"]]
    assert {(row["phase"], row["unit"], row["calls"], row["total"]) for row in rows} == {
        ("run", "serve [open]", 1, 301),
        ("gc", "serve [open]", 1, 20),
    }


@pytest.mark.parametrize("linked", [True, False])
def test_a_run_that_is_never_resumed_says_so_and_has_no_figures(ergon, linked):
    command = ergon.steps("b:a touch:10 e:a") if linked else ["true"]
    result = ergon("run", "-o", "run", "--start-paused", "--", *command)
    assert is_printed("never-resumed", result.stderr)
    assert "ergon_begin()" not in result.stderr  # the advice for a program that has no spans
    assert {row["total"] for row in ergon.report().rows if row["metric"] != "wall"} == {None}


def test_a_process_that_stays_paused_is_named_though_another_resumes(ergon):
    script = f"{ergon.drive} b:a e:a tid; {ergon.drive} resume b:b e:b"
    pid = ergon(
        "run", "-q", "-o", "run", "--start-paused", "--", "sh", "-c", script, check=True
    ).stdout.strip()
    report = ergon.report()
    assert report.calls == {"b": 1} and report.warned("process-never-resumed", processes=f"{pid} (drive)")


def test_a_device_is_idle_between_its_kernels_and_streams_that_overlap_count_once(ergon):
    """Two processes share it. It is busy from 0 to 15 and from 90 to 100."""
    run = Run(ergon.directory / "run")
    for kernels in ([(0, 10), (90, 10)], [(5, 10)]):
        process = run.process()
        process.device(0, "")
        for start, length in kernels:
            process.dispatch(0, ["kernel"], START_NS + start * MS, length * MS)
        process.write()
    report = ergon.report("--by", "device")
    assert total(report, "cuda:0", "[all]", "wall") == 100 * MS
    assert total(report, "cuda:0", "[idle]", "time") == 75 * MS
    assert total(report, "cuda:0", "kernel", "time") == 30 * MS
    report.assert_adds_up()
    table = ergon("report", "run", "--by", "device").stdout
    assert (share(table, "[idle]"), share(table, "kernel")) == (75, 25)


@pytest.mark.parametrize("starts", [(1000, 5000), (5000, 1000)])
def test_imported_files_of_one_node_share_a_clock(ergon, starts):
    for pid, start in enumerate(starts, 1):
        (ergon.directory / f"{pid}_kernel_trace.csv").write_text(
            f"Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n4,1,k,{start},{start + 100}\n"
        )
    ergon("import", "-o", "run", "1_kernel_trace.csv", "2_kernel_trace.csv", check=True)
    assert total(ergon.report(), "[all]", "wall") == 4100
    assert total(ergon.report("--by", "device"), "agent:4", "[idle]", "time") == 3900


@exact_faults
def test_a_ratio_comes_only_from_calls_that_measured_both_events(perf):
    """The stand-in counts page faults for both events, so the true ratio is 1."""
    work = "b:shared touch:100 e:shared"
    script = f"{work} b:first touch:100 e:first repeat:3 [ thread [ {work} ] join ]"
    perf.record(
        script, "cycles,instructions:device=0", env={"LD_PRELOAD": perf.drive.parent / "libsoft_pmu.so"}
    )
    ratios = {row["unit"]: row["total"] for row in perf.report().document["ratios"]}
    assert (ratios["first"], ratios["shared"], ratios["[all]"]) == (1, None, None)
    by_thread = perf.report("--by", "thread").document["ratios"]
    assert Counter(row["total"] for row in by_thread if row["unit"] == "shared") == {1: 1, None: 3}
