"""The table in a terminal of 80 columns."""

import shlex

import pytest
from forge import MS, Run

NAME = "a::unit_whose_name_is_rather_long"


def table(ergon, *options, columns=80):
    result = ergon("report", "run", *options, env={"COLUMNS": columns} if columns else {})
    assert result.returncode == 0, result.stderr
    return result.stdout


def headings(text):
    """The first line of headings that names the units, and the line above it."""
    lines = text.splitlines()
    at = next(at for at, line in enumerate(lines) if line.startswith("unit "))
    return lines[at - 1], lines[at]


def write_kernels(ergon, counts):
    """`counts` has the value of each counter, or None for one that is never counted."""
    process = Run(ergon.directory / "run").process()
    process.device(0, "")
    counted = {process.event(name): count for name, count in counts.items()}
    for _ in range(2):
        process.span(NAME, MS)
        process.dispatch(0, ["k"], process.now, MS, {e: n for e, n in counted.items() if n is not None})
    process.write()


def test_the_first_columns_stay_however_many_events_there_are(ergon):
    write_kernels(ergon, {f"counter_number_{n}": 123456 for n in range(12)})
    text = table(ergon)
    assert headings(text)[1].split()[:5] == ["unit", "calls", "total", "self", "%"]
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"number_{n}" in text for n in range(12))


def test_a_second_table_has_only_the_rows_that_count_something_in_it(ergon):
    process = Run(ergon.directory / "run").process()
    process.device(0, "")
    events = [process.event(f"counter_number_{n}") for n in range(6)]
    process.dispatch(0, ["busy"], process.now, MS, dict.fromkeys(events, 123456))
    process.dispatch(0, ["quiet"], process.now, MS, dict.fromkeys(events, 0))
    process.write()
    text = table(ergon)
    assert (text.count("\nunit "), text.count("\nbusy "), text.count("\nquiet ")) == (2, 2, 1)


def test_a_column_that_says_nothing_is_dropped_and_named(ergon):
    write_kernels(ergon, {"busy": 7, "quiet": 0, "absent": None})
    text = table(ergon)
    assert set(headings(text)[1].split()) & {"busy", "quiet", "absent"} == {"busy"}
    assert "0 in every row: quiet. Not measured: absent." in " ".join(text.split())
    assert "quiet" in headings(table(ergon, "--sort", "quiet"))[1]
    assert {"quiet", "absent"} < set(headings(table(ergon, columns=None))[1].split())


def test_single_calls_have_no_mean_or_percentiles(ergon):
    ergon.record("b:a e:a", events="time")
    assert headings(table(ergon))[1].split() == ["unit", "calls", "total", "self", "%"]


@pytest.mark.parametrize(("options", "scope"), [((), "self"), (("--tree",), "total")])
def test_a_heading_says_whether_an_event_is_self_or_total(ergon, options, scope):
    write_kernels(ergon, {"busy": 7})
    above, line = headings(table(ergon, *options))
    assert line.endswith(" busy") and above.endswith(f" {scope}") and len(above) == len(line)


def test_the_hint_is_the_users_command_without_top(ergon):
    ergon.record("b:a b:b e:b e:a b:c e:c", output="my run")
    options = ["--by", "path", "--filter", "a|c", "--sort", "name"]
    hint = ergon("report", "my run", "--top", "1", *options).stdout.splitlines()[-1]
    assert shlex.split(hint.removeprefix("2 more rows: ")) == ["ergon", "report", "my run", *options]
