"""Pauses and async spans."""

import pytest
from support import exact_faults

MS = 1_000_000


def faults(report, unit):
    return report[unit, "page-faults"]["total"]


@exact_faults
def test_spans_in_a_pause_are_left_out(ergon):
    script = "pause b:warm touch:5000 e:warm b:a touch:9 e:a resume b:a touch:20 e:a pause b:a touch:5000 e:a"
    report = ergon.profile(script)
    assert report.calls == {"a": 1}
    assert faults(report, "a") == 20
    assert faults(report, "[all]") < 1000
    assert report.warnings == []


@exact_faults
def test_a_span_that_is_partly_paused_counts_its_other_part(ergon):
    across = "b:across touch:1 pause touch:100 sleep:400000 resume touch:2 e:across"
    into = "b:into touch:4 pause touch:100 e:into"
    out_of = "b:main touch:100 b:gone e:gone resume touch:8 b:child touch:16 e:child e:main"
    report = ergon.profile(f"{across} {into} {out_of}", by="path")
    assert {unit: faults(report, unit) for unit in report.calls} == {
        "across": 3,
        "into": 4,
        "main": 24,
        "main;child": 16,
    }
    assert report["[all]", "time"]["total"] <= report.run["wall_ns"] - 400 * MS
    report.assert_adds_up()


@exact_faults
@pytest.mark.parametrize("where", ["ergon", "refused"])
def test_a_pause_reaches_a_thread_in_the_middle_of_a_span(request, where):
    worker = "b:long touch:3 post:0 await:1 touch:500 post:0 await:1 touch:5 post:0 await:1 touch:500 post:0"
    main = "await:0 pause post:1 await:0 resume post:1 await:0 pause post:1 await:0 resume post:1"
    script = f"b:x e:x thread [ {worker} await:1 touch:7 e:long ] {main} join"
    assert faults(request.getfixturevalue(where).profile(script), "long") == 15


@exact_faults
def test_a_thread_can_start_in_a_pause(ergon):
    report = ergon.profile(
        "pause thread [ b:a touch:90 post:0 await:1 touch:6 e:a ] await:0 resume post:1 join"
    )
    assert faults(report, "a") == 6


def test_pauses_do_not_nest(ergon):
    assert ergon.profile("resume pause pause b:a e:a resume b:b e:b resume").calls == {"b": 1}


def test_pausing_under_busy_threads_keeps_every_stack_whole(ergon):
    work = "thread [ repeat:100000 [ b:a b:b e:b e:a ] ]"
    report = ergon.profile(f"{work} {work} repeat:200 [ pause sleep:20 resume sleep:20 ] join", by="path")
    assert set(report.calls) == {"a", "a;b"}
    assert 0 < report.calls["a;b"] <= report.calls["a"] <= 200_000
    assert report.warnings == []
    report.assert_adds_up()


def test_async_spans_overlap_and_end_on_other_threads(ergon):
    script = "b:owner ab:0:first ab:1:second e:owner sleep:20000 thread [ ae:0 ] join sleep:20000 ae:1"
    report = ergon.profile(script, by="path")
    first, second = report["owner;first", "time"], report["owner;second", "time"]
    # Both began inside their owner, so it bounds the head start of the first.
    assert 20 * MS <= first["total"] <= second["total"] - 19 * MS + report["owner", "time"]["total"]
    assert (first["calls"], first["measured"], first["self"]) == (1, 1, 0)
    uncounted = report["owner;first", "page-faults"]
    assert (uncounted["calls"], uncounted["measured"], uncounted["total"]) == (1, 0, None)
    assert report.warnings == []
    report.assert_adds_up()


def test_an_async_span_belongs_to_the_thread_that_began_it(ergon):
    owner = ergon.record("tid ab:0:job thread [ ae:0 ] join").stdout.strip()
    assert ergon.report("--by", "thread")[owner, "job", "time"]["calls"] == 1


def test_async_spans_leave_pauses_out(ergon):
    script = "ab:0:across pause ab:1:inside ab:2:after sleep:300000 ae:1 resume ae:0 ae:2"
    report = ergon.profile(script)
    assert report.calls == {"across": 1, "after": 1}
    assert report["across", "time"]["total"] <= report.run["wall_ns"] - 300 * MS


def test_a_token_is_good_for_one_end(ergon):
    report = ergon.profile("ab:0:job ae:0 ab:1:other ae:0 ae:5 ae:1 ab:2:never")
    assert report.calls == {"job": 1, "other": 1, "never [open]": 1}
    assert report.warned("bad-token", times=2)
    assert report.warned("spans-never-ended", units="'never'")


def test_many_threads_share_the_async_table(ergon):
    threads = " ".join(f"thread [ repeat:30000 [ ab:{i}:job ae:{i} ] ]" for i in range(4))
    report = ergon.profile(f"{threads} join")
    assert (report.calls, report.warnings) == ({"job": 120_000}, [])
