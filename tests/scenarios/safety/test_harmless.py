"""Wrong calls, and calls past ergon's limits, harm neither the program nor the rest of its profile."""

import os

import pytest
from situations import EVERYTHING, PAGES, assert_whole, assert_work, complaints, unsanitized

WORK = f"touch:{PAGES}"


def profile(ergon, script, **more):
    return ergon.profile(script, None, options=EVERYTHING, **more)


def test_without_ergon_nothing_happens(ergon):
    result = ergon.execute(*ergon.steps("b:a ab:0:x ae:0 pause resume e:a e:a names:3 warn:x print:done"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")
    assert os.listdir(ergon.directory) == []


@pytest.mark.parametrize(
    ("mistake", "calls", "code", "fields"),
    [
        ("e:stray", {}, "stray-end", {"unit": "stray"}),
        ("b:twice e:twice e:twice", {"twice": 1}, "stray-end", {"unit": "twice"}),
        ("b:x thread [ e:x ] join e:x", {"x": 1}, "stray-end", {"unit": "x"}),
        ("b:x b:y e:x e:y", {"x": 1, "y": 1}, "end-skipped", {"unit": "y"}),
        ("b:left", {"left [open]": 1}, "spans-never-ended", {"units": "'left'"}),
        ("thread [ b:left ] join", {"left [open]": 1}, "spans-never-ended", {"units": "'left'"}),
        ("ab:0:left", {"left [open]": 1}, "spans-never-ended", {"units": "'left'"}),
        ("B:0 E:0", {}, "zero-id", {}),
        ("ab:0:job ae:0 ae:0", {"job": 1}, "bad-token", {"times": 1}),
    ],
)
def test_a_mistake_is_named_and_the_rest_is_unharmed(ergon, mistake, calls, code, fields):
    report = profile(ergon, f"b:before {WORK} e:before {mistake} b:after {WORK} e:after")
    assert report.calls == {"before": 1, "after": 1} | calls
    assert_work(report, before=1, after=1)
    assert report.warned(code, **fields)
    assert_whole(report)


def test_an_id_that_was_never_given_out_is_shown_as_such(ergon):
    assert profile(ergon, "B:999 E:999 B:4000000000 E:4000000000").calls == {
        "[unit 999]": 1,
        "[unit 4000000000]": 1,
    }


def test_nesting_past_the_limit_is_folded_into_a_marked_unit(ergon):
    report = profile(ergon, f"repeat:20000 [ b:deep ] {WORK} repeat:20000 [ e:deep ] b:after {WORK} e:after")
    assert report.calls == {"deep": 16383, "[too deep]": 1, "after": 1}
    assert_work(report, after=1, **{"[too deep]": 1})
    assert len(complaints(report)) == 1
    assert ergon("report", "run", "--tree", env={"COLUMNS": 80}).returncode == 0


def test_names_up_to_64_kib_are_kept(ergon):
    longest = "x" * 65536
    report = profile(ergon, [f"b:{longest}", WORK, f"e:{longest}", f"b:{longest}y", WORK, f"e:{longest}y"])
    assert_work(report, **{longest: 1, "[name too long]": 1})


@unsanitized("takes minutes over it")
def test_a_million_names_are_each_counted_once(ergon):
    ergon.memory_mib = 2048
    ergon.record("names:1000000", "time", ["--no-archive"])
    rows = ergon("report", "run", "--format", "csv").stdout.splitlines()
    assert {row[: row.index(",1,1,")] for row in rows if row[0] == "n"} == {
        f"name{number},time" for number in range(1_000_000)
    }
    assert len(rows) == 1_000_004
