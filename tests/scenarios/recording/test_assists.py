"""Workers' counts go to the span that launched them: by assists, or by process scope."""

from collections import defaultdict

import pytest
from support import exact_faults

FAULTS = "page-faults"
WORKER = "thread [ assist:0 touch:100 assisted ]"

pytestmark = exact_faults


def sums(report, *key):
    row = report[(*key, FAULTS)]
    return row["total"], row["self"]


def with_pool(script):
    """Starts two workers first, since starting a thread takes faults of its own. `go` has each assist."""
    worker = "thread [ b:w e:w post:0 repeat:{0} [ await:{1} assist:0 {2} assisted post:0 ] ]"
    return lambda times, work="touch:100": (
        f"{worker.format(times, 1, work)} {worker.format(times, 2, work)} await:0 await:0 "
        + script.replace("go", "current:0 post:1 post:2 await:0 await:0")
        + " join"
    )


ONE_JOB = with_pool("b:outer touch:1 b:job touch:10 go e:job e:outer")


def test_workers_count_in_the_total_and_self_of_the_span_and_the_total_of_its_callers(ergon):
    report = ergon.profile(ONE_JOB(1))
    assert (sums(report, "job"), sums(report, "outer")) == ((210, 210), (211, 1))
    assert (report.calls["job"], report["job", FAULTS]["measured"], report["job", FAULTS]["max"]) == (
        1,
        1,
        None,
    )
    assert report.warnings == []
    report.assert_adds_up()


def test_time_is_that_of_the_span_itself(ergon):
    report = ergon.profile(ONE_JOB(1, "sleep:200000"), "task-clock")
    assert report["job", "time"]["total"] == report["job", "time"]["max"] <= report.run["wall_ns"]
    report.assert_adds_up()


def test_by_thread_shows_who_did_the_work(ergon):
    main = ergon.record(f"tid {ONE_JOB(1)}").stdout.strip()
    report = ergon.report("--by", "thread")
    work = {r["thread"]: r["self"] for r in report.rows if (r["unit"], r["metric"]) == ("job", FAULTS)}
    assert work.pop(main) == 10
    assert list(work.values()) == [100, 100]
    report.assert_adds_up()


def test_spans_in_an_assist_are_children_of_the_assisted_span(ergon):
    report = ergon.profile(
        ONE_JOB(1, "touch:2 b:packet touch:5 e:packet b:packet touch:9 e:packet"), by="path"
    )
    assert sums(report, "outer;job") == (42, 14)
    packet = report["outer;job;packet", FAULTS]
    assert [packet[key] for key in ("calls", "total", "min", "max")] == [4, 28, 5, 9]
    report.assert_adds_up()


def test_recursion_across_threads_counts_once(ergon):
    report = ergon.profile(ONE_JOB(1, "b:job touch:3 b:job touch:4 e:job e:job"))
    assert sums(report, "job") == (24, 24)


def test_an_assist_takes_its_counts_out_of_the_workers_own_spans(ergon):
    worker = "thread [ b:loop touch:7 await:1 assist:0 touch:100 assisted post:0 e:loop ]"
    report = ergon.profile(f"{worker} b:job current:0 post:1 await:0 e:job join")
    assert (sums(report, "loop"), sums(report, "job")) == ((7, 7), (100, 100))
    report.assert_adds_up()


def test_a_thread_that_assists_itself_counts_once(ergon):
    report = ergon.profile(
        "b:outer b:job current:0 assist:0 touch:6 current:1 assist:1 touch:1 assisted assisted e:job e:outer"
    )
    assert (sums(report, "job"), sums(report, "outer"), report.warnings) == ((7, 7), (7, 0), [])


def test_an_async_span_can_be_assisted(ergon):
    report = ergon.profile(f"ab:0:request {WORKER} join ae:0")
    assert (report.calls, sums(report, "request")) == ({"request": 1}, (100, 100))


def test_stale_and_zero_tokens_are_ignored_and_counted(ergon):
    stale = (
        "b:old current:0 e:old b:new assist:0 touch:5 assisted "
        "assist:9 assisted ab:1:x ae:1 assist:1 assisted"
    )
    report = ergon.profile(f"{stale} e:new assist:0 assisted assisted")
    assert (sums(report, "old"), sums(report, "new")) == ((0, 0), (5, 5))
    assert report.warned("bad-assist", times=4)
    assert report.warned("stray-end", unit="[assist]")


def test_assists_hold_under_rotation(ergon):
    script = with_pool("b:outer repeat:100 [ b:job touch:3 go e:job ] e:outer")(100, "touch:10")
    report = ergon.profile(script, None, options=["-g", FAULTS, "-g", "minor-faults"])
    for event in (FAULTS, "minor-faults"):
        row = report["job", event]
        assert (row["total"], row["self"], row["method"]) == (2300, 2300, "estimated")
        assert row["ci_low"] <= 2300 <= row["ci_high"]
        assert report["outer", event]["total"] == pytest.approx(2300, rel=0.05)


def test_one_assisted_call_is_exact_only_if_all_its_parts_were_counted(ergon):
    """Each of its three threads draws a group. Some seeds give all three the same one, and most do not."""
    totals = defaultdict(set)
    for seed in range(32):
        options = ["-g", FAULTS, "-g", "minor-faults", "--seed", str(seed)]
        ergon.record(ONE_JOB(1), None, options=options, output=f"run{seed}")
        report = ergon.report(directory=f"run{seed}")
        for event in (FAULTS, "minor-faults"):
            totals[report["job", event]["method"]].add(report["job", event]["total"])
    assert totals["exact"] == {210}
    assert totals["estimated"] and totals["unavailable"] == {None}


def test_an_assist_that_outlasts_blocks_and_pauses(ergon):
    work = "touch:4 repeat:100000 [ b:tiny e:tiny ] touch:4"
    report = ergon.profile(with_pool("b:job go pause go resume e:job")(2, work), by="path")
    assert (sums(report, "job"), report.calls["job;tiny"]) == ((16, 16), 200_000)


def test_the_workers_of_a_span_that_never_ends_are_in_its_open_row(ergon):
    report = ergon.profile(with_pool("b:job go")(1))
    assert "job" not in report.calls
    assert sums(report, "job [open]")[0] >= 200


POOL = "thread [ post:0 await:1 touch:400 post:0 await:1 ] await:0"
PROCESS = ["--scope", "process"]


@pytest.mark.parametrize("where", ["ergon", "refused"])
def test_process_scope_counts_a_pool_that_already_exists(request, where):
    script = f"{POOL} b:job touch:10 b:inner post:1 await:0 e:inner e:job post:1 join"
    report = request.getfixturevalue(where).profile(script, options=PROCESS)
    assert (sums(report, "job"), sums(report, "inner")) == ((410, 10), (400, 400))
    assert not report.warned("spans-overlap")
    report.assert_adds_up()


def test_process_scope_counts_later_threads_but_not_child_processes(ergon):
    report = ergon.profile("b:job thread [ touch:4000 ] join fork [ touch:4000 ] wait e:job", options=PROCESS)
    assert 4000 <= sums(report, "job")[0] < 4200


def test_process_scope_does_not_count_assists_twice(ergon):
    """The workers wait afterwards, since their exits would be in the span too."""
    script = ONE_JOB(2).replace(" join", " current:0 post:1 post:2 join")
    assert sums(ergon.profile(script, options=PROCESS), "job") == (210, 210)


def test_process_scope_says_when_spans_from_a_pause_overlap(ergon):
    script = "b:a thread [ b:b post:0 await:1 e:b ] await:0 resume post:1 join e:a"
    assert ergon.profile(script, options=[*PROCESS, "--start-paused"]).warned("spans-overlap")


def test_process_scope_says_when_spans_overlap(ergon):
    report = ergon.profile("b:a thread [ b:b touch:5 e:b ] join e:a", options=PROCESS)
    assert report.warned("spans-overlap", unit="b")
