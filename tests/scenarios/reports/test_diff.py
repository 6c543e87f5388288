"""ergon diff and its gate. tests/unit/analysis/test_compare.c has the error rates over many trials."""

import csv
import html
import io
import json
import math
import random
import re
import shutil

import pytest
from comparing import Diff, forge_bench, forge_run, forge_sides
from forge import MS, SAMPLER, START_NS, Run
from support import exact_faults
from warning_codes import is_printed

GATE = ("--fail-above", "time=5")


def noisy(seed, units, runs=10, noise=0.02):
    chance = random.Random(seed)
    return [{name: ns * chance.gauss(1, noise) for name, ns in units.items()} for _ in range(runs)]


@pytest.mark.parametrize("seed", range(3))
def test_of_200_noisy_units_only_the_one_that_rose_fails(ergon, seed):
    units = {f"u{i}": (1 + i) * MS for i in range(200)}
    forge_sides(ergon, noisy(seed, units), noisy(seed + 10, units | {"u7": 8.8 * MS}))
    forge_bench(ergon.directory / "same", noisy(seed + 20, units))
    assert Diff(ergon, *GATE).failures == {"u7"}
    assert Diff(ergon, "--fail-above", "time=0", sides=("base", "same")).status == 0
    assert Diff(ergon, *GATE, sides=("new", "base")).status == 0
    assert Diff(ergon, "--fail-above", "time=15").status == 0


def test_intervals_and_chances_are_scipys(ergon):
    stats = pytest.importorskip("scipy.stats", reason="needs python3-scipy")
    base, new = noisy(1, {"a": 5000 * MS}, 6), noisy(2, {"a": 5400 * MS}, 6, noise=0.06)
    forge_sides(ergon, base, new)
    before, after = ([round(run["a"]) for run in runs] for runs in (base, new))
    logs = [[math.log(ns) for ns in side] for side in (after, before)]
    row = Diff(ergon)["a", "time"]
    assert row["p"] == pytest.approx(stats.ttest_ind(*logs, equal_var=False).pvalue, rel=1e-5)
    variances = [stats.sem(side) ** 2 for side in logs]
    freedom = sum(variances) ** 2 / sum(variance**2 / 5 for variance in variances)
    ends = stats.t.interval(0.95, freedom, (sum(logs[0]) - sum(logs[1])) / 6, sum(variances) ** 0.5)
    ratios = [math.expm1(end) for end in ends]
    assert [row["ci_low"], row["ci_high"]] == pytest.approx([sum(before) / 6 * r for r in ratios], rel=1e-5)
    assert row["percent_high"] == pytest.approx(100 * ratios[1], abs=1e-3)
    mean = ergon.report(directory="base")["a", "time"]
    interval = stats.t.interval(0.95, 5, sum(before) / 6, stats.sem(before))
    assert (mean["ci_low"], mean["ci_high"]) == pytest.approx(interval, abs=2)
    lone = Diff(ergon, sides=("base", "new/1"))["a", "time"]
    pooled = stats.ttest_ind_from_stats(sum(logs[1]) / 6, stats.tstd(logs[1]), 6, logs[0][0], 0, 1)
    assert lone["p"] == pytest.approx(pooled.pvalue, rel=1e-5)


def test_the_largest_change_comes_first_with_new_and_vanished_units_and_calls(ergon):
    base = {"same": 90 * MS, "fell": 50 * MS, "gone": 7 * MS, "more": [MS] * 2}
    new = {"same": 90 * MS, "fell": 30 * MS, "fresh": 9 * MS, "more": [MS] * 5}
    forge_sides(ergon, [base] * 5, [new] * 5)
    diff = Diff(ergon)
    keys = ("unit", "status", "base_calls", "new_calls", "change", "percent", "verdict")
    assert [tuple(row[key] for key in keys) for row in diff.rows[:5]] == [
        ("fell", "both", 1, 1, -20 * MS, -40, "fall"),
        ("fresh", "new", 0, 1, 9 * MS, None, "rise"),
        ("gone", "vanished", 1, 0, -7 * MS, -100, "fall"),
        ("more", "both", 2, 5, 3 * MS, 150, "rise"),
        ("same", "both", 1, 1, 0, 0, "none"),
    ]
    assert diff.warnings == [] and diff.units()[5:] == ["[outside]", "[all]"]
    table = ergon("diff", "base", "new", *GATE, env={"COLUMNS": 80})
    assert table.returncode == 1 and max(map(len, table.stdout.splitlines())) <= 80
    assert re.search(r"more +2 -> 5 .* \+150% .* FAILS\n", table.stdout)
    assert re.search(r"gone .* vanished\n", table.stdout) and "gate FAILED" in table.stdout
    rows = csv.DictReader(io.StringIO(ergon("diff", "base", "new", "--format", "csv").stdout))
    assert list(rows) == [{k: "" if v is None else str(v) for k, v in row.items()} for row in diff.rows]


def test_a_rise_must_be_above_the_threshold_and_significant(ergon):
    wild = [{"exact": 100 * MS, "wild": ms * MS} for ms in (1, 9, 2, 8, 5)]
    forge_sides(ergon, wild, [{"exact": 107 * MS, "wild": run["wild"] * 1.5} for run in wild])
    assert Diff(ergon, "--fail-above", "time=6.99%", "--filter", ".").failures == {"exact"}
    assert Diff(ergon, "--fail-above", "time=7", "--filter", ".").failures == set()


def test_a_new_unit_fails_through_its_caller_and_a_renamed_one_does_not(ergon):
    base = {"step/old": 10 * MS, "other": 1000 * MS}
    forge_sides(ergon, [base] * 3, [{"step/renamed": 10 * MS, "other": 1000 * MS}] * 3)
    forge_bench(ergon.directory / "inner", [base | {"step/extra": 5 * MS}] * 3)
    forge_bench(ergon.directory / "outer", [base | {"extra": 100 * MS}] * 3)
    assert Diff(ergon, *GATE).failures == set()
    assert Diff(ergon, *GATE, sides=("base", "inner")).failures == {"step"}
    assert Diff(ergon, *GATE, sides=("base", "outer")).failures == {"[all]"}


def test_what_the_options_do_to_the_gate(ergon):
    base = {"top/big": 1000 * MS, "top/tiny": MS, "top": 10 * MS}
    forge_sides(ergon, [base] * 3, [{"top/big": 1020 * MS, "top/tiny": 2 * MS, "top": 15 * MS}] * 3)
    assert Diff(ergon, *GATE).failures == {"tiny"}
    assert Diff(ergon, *GATE, "--self").failures == {"tiny", "top"}
    assert Diff(ergon, *GATE, "--by", "path").failures == {"top;tiny"}
    assert Diff(ergon, *GATE, "--min-share", "1").failures == set()
    assert Diff(ergon, *GATE, "--exclude", "tiny").failures == set()
    assert Diff(ergon, "--fail-above", "time=1", "--filter", "big").failures == {"big"}
    assert Diff(ergon, *GATE, "--top", "1").units() == ["top", "tiny", "[outside]", "[all]"]
    assert Diff(ergon)["top", "time"]["self_change"] == 5 * MS


@exact_faults
def test_real_programs_with_known_faults(ergon):
    for name, (faults, stray) in {"base": (100, ""), "new": (110, "touch:1")}.items():
        script = f"b:warm e:warm b:a touch:{faults} e:a b:same touch:50 e:same b:zero {stray} e:zero"
        result = ergon(
            "bench", "-q", "-o", name, "--runs", "3", "-e", "page-faults", "--", *ergon.steps(script)
        )
        assert result.returncode == 0
    diff = Diff(ergon, "--fail-above", "page-faults=9", "--fail-above", "time=1000000", "--exclude", "warm")
    assert diff.failures == {"a", "zero"}
    assert [diff["a", "page-faults"][key] for key in ("change", "ci_low", "ci_high", "p")] == [10, 10, 10, 0]
    assert [gate["passed"] for gate in diff.document["gates"]] == [True, False]
    assert Diff(ergon, "--fail-above", "page-faults=10", "--filter", "^a|same").status == 0


@exact_faults
def test_single_runs_show_a_change_in_a_count_that_never_varies(ergon):
    for name, faults in {"base": 10, "new": 11}.items():
        ergon.record(f"repeat:5 [ b:a touch:{faults} e:a ]", output=name)
    diff = Diff(ergon, "--fail-above", "page-faults=5", "--filter", "a")
    assert diff.failures == {"a"} and diff.warned("single-runs")


def test_single_runs_are_called_weak_and_fail_only_on_large_changes(ergon):
    units = {f"u{i}": MS for i in range(200)}
    base, same = ({name: [ns] * 20 for name, ns in run.items()} for run in noisy(0, units, 2, noise=0.1))
    forge_sides(ergon, base, same | {"u3": [3 * MS] * 20, "u4": [MS] * 19 + [100 * MS]})
    diff = Diff(ergon, *GATE)
    assert diff.failures == {"u3"} and diff["u3", "time"]["evidence"] == "single"
    assert diff.warned("single-runs") and "weak" in ergon("diff", "base", "new").stdout


def test_one_sides_repeats_stand_for_both_and_a_plain_directory_of_runs_will_do(ergon):
    forge_sides(ergon, noisy(0, {"a": 100 * MS}), {"a": 120 * MS})
    (ergon.directory / "base/ergon-bench").unlink()
    diff = Diff(ergon, *GATE)
    assert (diff.status, diff["a", "time"]["evidence"]) == (1, "one-side")
    assert diff.warned("single-run", side="new") and diff.document["base"]["runs"] == 10


def test_one_preemption_of_a_single_run_is_no_regression(ergon):
    base = [{"many": [run["many"]] * 20, "once": run["once"]} for run in noisy(0, {"many": MS, "once": MS})]
    forge_sides(ergon, base, {"many": [MS] * 19 + [30 * MS], "once": 3 * MS})
    assert Diff(ergon, *GATE, "--filter", ".").status == 0


def test_a_stray_switch_after_repeats_with_none_proves_nothing(ergon):
    ergon("bench", "-q", "-o", "base", "--runs", "3", "--", *ergon.steps("b:a e:a"))
    ergon.record("b:a sleep:1000 e:a", events=None, output="new")
    row = Diff(ergon)["a", "context-switches"]
    assert row["new"] >= 1 and row["ci_low"] < row["ci_high"]


def test_rotated_estimates_of_single_runs_keep_their_uncertainty(ergon):
    options = ["-g", "page-faults", "-g", "context-switches", "--interval", "1", "--seed", "1"]
    for name, faults in {"base": 2, "new": 6}.items():
        # With CPU time, a preempted span is not taken for a rare, dear one.
        ergon.record(f"repeat:300 [ b:a touch:{faults} e:a ]", "task-clock", options=options, output=name)
    row = Diff(ergon)["a", "page-faults"]
    assert (row["method"], row["verdict"]) == ("estimated", "rise") and row["ci_low"] < row["ci_high"]


def test_energy_is_compared_in_joules(ergon):
    for side, joules in {"base": 2.0, "new": 2.5}.items():
        (ergon.directory / side).mkdir()
        for number in range(3):
            run = Run(ergon.directory / side / str(number))
            program, sampler = run.process(), run.process(role=SAMPLER)
            program.span("a", 100 * MS)
            package = sampler.channel("package-0")
            sampler.sample(START_NS, {package: 0})
            sampler.sample(START_NS + 100 * MS, {package: round(joules * 1e6) + 1000 * number})
            program.write()
            sampler.write()
    diff = Diff(ergon, "--fail-above", "energy=20")
    assert [diff["[all]", "energy"][key] for key in ("base", "change", "gate")] == [2.001, 0.5, "fail"]
    assert diff["a", "energy"]["method"] == "modelled" and "+500 mJ" in ergon("diff", "base", "new").stdout


@pytest.mark.parametrize(
    ("difference", "condition", "value"),
    [
        ({"machine": ("x86_64", "Other", 4, "6.1")}, "machines", "Other"),
        ({"machine": ("x86_64", "Chip", 8, "6.1")}, "machines", "8 CPUs"),
        ({"machine": ("x86_64", "Chip", 4, "6.2")}, "machines", "Linux 6.2"),
        ({"host": "b"}, "host names", "b"),
        ({"rank": 0, "size": 1}, "ranks", "1 of 1"),
        ({"ending": None}, "endings", "incomplete"),
    ],
)
def test_it_warns_of_runs_that_were_not_made_alike(ergon, difference, condition, value):
    forge_run(ergon.directory / "base", {"a": MS})
    forge_run(ergon.directory / "new", {"a": MS}, **difference)
    assert Diff(ergon).warned("conditions-differ", condition=condition, new=value)
    assert is_printed("conditions-differ", ergon("diff", "base", "new").stderr)
    assert Diff(ergon, sides=(".", "base")).warned("runs-not-repeats", side="base", condition=condition)


def test_a_gate_on_what_was_not_measured_is_an_error(ergon):
    ergon.record("b:a e:a", events="page-faults,context-switches", output="base")
    ergon.record("b:a e:a b:a e:a", events="page-faults,cycles", output="new")
    diff = Diff(ergon)
    assert diff.warned("events-differ", side="base", events="context-switches") and diff.warned(
        "conditions-differ", condition="commands"
    )
    assert [diff["a", "context-switches"][key] for key in ("new", "change", "verdict")] == [
        None,
        None,
        "unknown",
    ]
    for sides, metric, where in [
        (("base", "new"), "context-switches", "in new"),
        (("new", "base"), "context-switches", "in base"),
        (("base", "new"), "energy", "--sample"),
        (("base", "new"), "cpu/event=0x3c/", "time, page-faults"),
    ]:
        result = ergon("diff", *sides, *GATE, "--fail-above", f"{metric}=5")
        assert (result.returncode, result.stdout) == (2, "")
        assert f"cannot gate on {metric}:" in result.stderr and where in result.stderr


def test_a_gate_on_an_unavailable_event_is_an_error(refused):
    refused.record("b:a e:a", events="cycles")
    result = refused("diff", "run", "run", "--fail-above", "cycles=5")
    assert result.returncode == 2 and "not measured" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(
            (f"base new --fail-above {gate}", "time=5")
            for gate in ("time", "=5", "time=", "time=.", "time=-1")
        ),
        *(
            (f"base new --fail-above time={number}", "time=5")
            for number in ("nan", "5,5", "1e3", "5%%", "9" * 400)
        ),
        ("base new --fail-above time=1 --fail-above time=2", "twice"),
        ("base new --fail-above time=1 --filter nothing", "filters"),
        ("base new --min-share 101", "0 to 100"),
        ("base new --by rank,colour", "path, function"),
        ("base new --format xml", "markdown"),
        ("base", "BASE NEW"),
        ("base absent", "absent"),
        ("base new/host-a", "not a run"),
    ],
    ids=lambda text: text[:45],
)
def test_bad_input_names_its_cause(ergon, arguments, cause):
    forge_sides(ergon, {"a": MS}, {"a": MS})
    result = ergon("diff", *arguments.split())
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr


NAMES = {
    'q"uote,\nline': 'q"uote,\\x0aline',
    "a|b\\|c\\": "a|b\\|c\\",
    "</script><img src=x>&amp;": "</script><img src=x>&amp;",
    "\x1b[31mred": "\\x1b[31mred",
    "bad\udcff": "bad\\xff",
    "=1+1": "=1+1",
    "**b** _i_ `c` ~~s~~ ![l](x) a_b": "**b** _i_ `c` ~~s~~ ![l](x) a_b",
    "www.example.com http://example.com": "www.example.com http://example.com",
}


@pytest.fixture
def hostile(ergon):
    """Each name is a unit that fails the gate, and a part of the command."""
    for side, faults in {"base": 1, "new": 30}.items():
        steps = [step for name in NAMES for step in (f"b:{name}", f"touch:{faults}", f"e:{name}")]
        ergon(
            "bench",
            "-o",
            side,
            "--warmup",
            "0",
            "--runs",
            "2",
            "-e",
            "page-faults",
            "--",
            *ergon.steps(steps),
        )
    return ergon


def printed(ergon, *arguments, **more):
    """It must be valid UTF-8, with no escape for a terminal."""
    result = ergon(*arguments, text=False, errors=None, **more)
    assert result.returncode in (0, 1) and "\x1b" not in (result.stdout + result.stderr).decode()
    return result.stdout.decode()


@pytest.mark.parametrize("command", ["diff base new --fail-above page-faults=5", "report new"])
def test_names_stay_text(hostile, command):
    table = printed(hostile, *command.split())
    assert all(f"\n{shown} " in table for shown in NAMES.values())
    rows = csv.DictReader(io.StringIO(printed(hostile, *command.split(), "--format", "csv"), newline=""))
    assert {row["unit"] for row in rows} >= {"'=1+1", 'q"uote,\nline', "bad\\xff"}
    rows = json.loads(printed(hostile, *command.split(), "--format", "json"))["rows"]
    assert {row["unit"] for row in rows} >= {name.replace("\udcff", "\\xff") for name in NAMES}


def test_names_stay_text_in_githubs_own_renderer(hostile):
    if not shutil.which("cmark-gfm"):
        pytest.skip("needs cmark-gfm")
    text = printed(hostile, "diff", "base", "new", "--fail-above", "page-faults=5", "--format", "markdown")
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    page = hostile.execute("cmark-gfm", "--unsafe", *extensions, input=text).stdout
    tags = sorted(set(re.findall(r"<(\w+)", page)))
    assert " ".join(tags) == "h3 li p strong table tbody td th thead tr ul"
    assert {html.unescape(cell) for cell in re.findall(r"<tr>\n<td>(.*)</td>", page)} >= {*NAMES.values()}
    assert "gate FAILED" in page and "commands differ" in page


def test_numbers_ignore_the_locale(ergon):
    made = shutil.which("localedef") and ergon.execute(
        "localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma"
    )
    env = {"LOCPATH": ergon.directory, "LC_ALL": "comma"}
    if not made or ergon.execute("locale", "decimal_point", env=env).stdout != ",\n":
        pytest.skip("needs the package 'locales'")
    forge_sides(ergon, noisy(0, {"a": MS}, 3), noisy(1, {"a": 2 * MS}, 3))
    for command in ("diff base new --fail-above time=2.5", "report base"):
        for form in ("table", "csv", "json", *(["markdown"] if "diff" in command else [])):
            arguments = [*command.split(), "--format", form]
            assert printed(ergon, *arguments, env=env) == printed(ergon, *arguments, env={"LC_ALL": "C"})


def test_a_gate_on_self_time_does_not_pass_a_unit_that_has_none(ergon):
    for side in ("base", "new"):
        ergon.record("ab:0:request sleep:1000 ae:0", output=side)
    result = ergon("diff", "base", "new", "--self", "--filter", "request", "--fail-above", "time=5")
    assert result.returncode == 2 and "cannot gate on time" in result.stderr
