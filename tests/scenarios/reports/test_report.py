"""ergon report: its formats, orders and filters."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import unicodedata

import pytest
from support import NUMBERS, clean_environment

LACKING = "arm_dsu_999/cycles/"
PROGRAM = (
    "b:step repeat:3 [ b:conv b:im2col touch:900 e:im2col e:conv ] b:nap sleep:150000 e:nap "
    "repeat:7 [ b:relu touch:20 e:relu ] e:step"
)


@pytest.fixture
def run(ergon):
    ergon.record(PROGRAM, f"task-clock,page-faults,context-switches,{LACKING}")
    return ergon


def units(ergon, *options):
    return [row["unit"] for row in ergon.csv(*options) if row["metric"] == "time"]


def record_names(ergon, names):
    ergon.record([f"{step}:{name}" for name in names for step in "be"], "time")


def table_in_terminal(ergon, columns, **variables):
    leader, follower = pty.openpty()
    fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    environment = clean_environment(TERM="xterm", **variables)
    with subprocess.Popen([ergon.binary, "report"], cwd=ergon.directory, env=environment, stdout=follower):
        os.close(follower)
        output = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(leader, 4096):
                output += chunk
    os.close(leader)
    return output.decode()


def test_csv_has_the_promised_columns(run):
    header = b"unit,metric,calls,measured,total,self,min,max,ci_low,ci_high,method\r\n"
    binary = {"text": False, "errors": None}
    assert run("report", "--format", "csv", **binary).stdout.startswith(header)
    assert run("report", "--format", "csv", "--by", "thread", **binary).stdout.startswith(b"thread," + header)


@pytest.mark.parametrize("by", ["unit", "path", "thread"])
def test_json_has_the_rows_of_the_csv_and_they_add_up(run, by):
    report = run.report("--by", by)
    assert report.rows == run.csv("--by", by)
    assert (report.document["schema"], report.run["complete"]) == (1, True)
    report.assert_adds_up()


def test_what_was_not_measured_is_empty_and_never_zero(run):
    row = run.report()["conv", LACKING]
    assert [row[key] for key in NUMBERS] == [3, 0] + [None] * 6
    assert row["method"] == "unavailable"
    assert "n/a" in run("report").stdout


def test_paths_name_their_callers(run):
    expected = {"step": 1, "step;conv": 3, "step;conv;im2col": 3, "step;nap": 1, "step;relu": 7}
    assert run.report("--by", "path").calls == expected


@pytest.mark.parametrize(
    ("key", "first"),
    [
        ("total", ["step"]),
        ("calls", ["relu", "conv", "im2col", "nap", "step"]),
        ("name", ["conv", "im2col", "nap", "relu", "step"]),
        ("page-faults", ["im2col", "relu"]),
        ("page-faults.total", ["step"]),
    ],
)
def test_rows_sort_by_any_key(run, key, first):
    order = units(run, "--sort", key)
    assert order[: len(first)] == first
    assert order[-2:] == ["[outside]", "[all]"]


def test_the_default_order_is_by_self_time(run):
    selves = [row["self"] for row in run.csv() if row["metric"] == "time"][:-2]
    assert selves == sorted(selves, reverse=True)


def test_filters_and_top_choose_rows_and_leave_the_totals(run):
    assert units(run, "--filter", r"^\w+2|relu", "--sort", "name")[:-2] == ["im2col", "relu"]
    assert units(run, "--by", "path", "--filter", "conv", "--exclude", "im2")[:-2] == ["step;conv"]
    assert units(run, "--sort", "calls", "--top", "1") == ["relu", "[outside]", "[all]"]
    assert run.csv("--top", "1")[-1] == run.csv()[-1]
    assert "4 more rows" in run("report", "--top", "1").stdout


def test_the_tree_indents_units_under_their_callers(run):
    def labels(*options):
        return re.findall(r"^( *[a-z2]+) +\d+  ", run("report", "--tree", *options).stdout, re.MULTILINE)

    assert labels("--sort", "name") == ["step", "  conv", "    im2col", "  nap", "  relu"]
    assert labels("--filter", "im2col") == ["step", "  conv", "    im2col"]


def test_the_table_uses_readable_units(run):
    nanoseconds = run.report()["nap", "time"]["total"]
    value, unit = re.search(r"^nap +1 +([\d.]+) (ms|s) ", run("report").stdout, re.MULTILINE).groups()
    assert float(value) * {"ms": 1e6, "s": 1e9}[unit] == pytest.approx(nanoseconds, rel=0.006)


@pytest.mark.parametrize("columns", [24, 40, 80, 200])
def test_the_table_fits_the_terminal(ergon, columns):
    name = "卷积" * 30 + "_end"
    ergon.record([f"b:{name}", f"e:{name}"], f"task-clock,page-faults,context-switches,{LACKING}")
    table = table_in_terminal(ergon, columns, NO_COLOR="1")
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in table.splitlines()]
    assert max(widths) <= columns
    assert "end " in table
    assert "switches" in table


def test_colour_is_only_for_a_terminal_that_wants_it(run):
    assert "\x1b[1m" in table_in_terminal(run, 100)
    assert "\x1b" not in table_in_terminal(run, 100, NO_COLOR="1")
    assert "\x1b" not in run("report", env={"TERM": "xterm"}).stdout


def test_only_mangled_names_are_demangled(ergon):
    record_names(ergon, ["_ZN2at6native4convEi", "f", "_Zebra"])
    assert set(ergon.report().calls) == {"at::native::conv(int)", "f", "_Zebra"}


def test_names_stay_text_in_every_format(ergon):
    plain = ['say "hi", twice', "two\nlines", "größe", "", "a;b", "%s%n", "back\\slash"]
    record_names(ergon, [*plain, "=1+1", "\x1b[31mred", "bad\udcff", "[all]"])
    assert set(ergon.report().calls) == {*plain, "=1+1", "\x1b[31mred", "bad\\xff", "\\[all]"}
    assert set(units(ergon)[:-2]) == {*plain, "'=1+1", "\\x1b[31mred", "bad\\xff", "\\[all]"}
    assert "a\\;b" in ergon.report("--by", "path").calls
    table = ergon("report").stdout
    assert "\\x1b[31mred" in table
    assert "two\\x0alines" in table


@pytest.mark.parametrize("by", ["unit", "path"])
def test_no_two_rows_share_a_key(ergon, by):
    names = ["=1", "'=1", "[all]", "\\[all]", "q [open]", "q \\[open]", "a;b", "a\\;b"]
    ergon.record(
        [*(f"{step}:{name}" for name in names for step in "be"), "b:a\\", "b:b", "e:b", "e:a\\", "b:q"],
        "time",
    )
    labels = units(ergon, "--by", by)
    assert len(set(labels)) == len(labels) == len(names) + 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["nowhere"], "No such file"),
        (["."], "is not a run"),
        (["run", "run"], "takes one run"),
        (["--by", "colour"], "unit, path, function, line, thread, process, phase"),
        (["--format", "xml"], "table, csv"),
        (["--sort", "cycles"], "page-faults"),
        (["--top", "-1"], "whole number"),
        (["--top"], "needs a value"),
        (["--filter", "("], "--filter"),
        (["--tree", "--format", "csv"], "--by path"),
    ],
)
def test_bad_input_names_its_cause(ergon, options, message):
    ergon.record("b:a e:a")
    result = ergon("report", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_with_no_run_report_says_so(ergon):
    result = ergon("report")
    assert result.returncode == 2
    assert "there is no run" in result.stderr


def test_a_failed_write_is_an_error(run):
    with open("/dev/full", "w") as full:
        result = run("report", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert "cannot write" in result.stderr
