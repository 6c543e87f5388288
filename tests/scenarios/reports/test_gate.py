"""What the gate makes of elapsed time, threads and noise, and what ergon diff shows first."""

import random
import re

import pytest
from comparing import Diff, forge_bench, forge_sides
from forge import MS, START_NS, Run

GATE = ("--fail-above", "time=10")


def jittered(units, seed, runs=5, noise=0.02):
    chance = random.Random(seed)
    return [{name: ns * chance.lognormvariate(0, noise) for name, ns in units.items()} for _ in range(runs)]


def forge_threads(directory, threads):
    """Five runs, in which each of `threads` gives the units of one that works beside the others."""
    directory.mkdir()
    for number in range(5):
        run = Run(directory / str(number))
        for units in threads:
            process = run.process(start_ns=START_NS)
            for name, ms in units.items():
                process.span(name, ms * MS + 1000 * number)
            process.write()


def test_a_large_rise_with_a_large_spread_fails_among_many_units(ergon):
    small = {f"op{i}": MS / 6 for i in range(140)}
    loads = {0: [9] * 5, 1: [768, 416, 452, 589, 657]}
    sides = [
        [
            run | {"load": run["load"] * ms}
            for run, ms in zip(jittered(small | {"load": MS}, seed), loads[seed], strict=True)
        ]
        for seed in loads
    ]
    forge_sides(ergon, *sides)
    assert Diff(ergon, *GATE).failures == {"load", "[all]"}
    back = Diff(ergon, sides=("new", "base"))["load", "time"]
    assert (
        back["verdict"] == "fall"
        and -100 < back["percent_low"] < back["percent"] < back["percent_high"] < -95
    )


def test_the_wall_times_test_is_the_same_for_any_number_of_units(ergon):
    chances = []
    for count in (1, 400):
        for side, lengths in {"base": (400, 420, 380, 440, 400), "new": (480, 440, 520, 460, 500)}.items():
            runs = [{f"u{i}": ms * MS / count for i in range(count)} for ms in lengths]
            forge_bench(ergon.directory / f"{side}{count}", runs)
        row = Diff(ergon, *GATE, sides=(f"base{count}", f"new{count}"))["[all]", "wall"]
        assert (row["base"], row["new"], row["gate"]) == (408 * MS, 480 * MS, "fail")
        chances.append(row["p_adjusted"])
    assert chances[0] == chances[1]


@pytest.mark.parametrize(
    ("threads", "failures"),
    [
        ([{"solve": 60, "wait": 20}] * 4, set()),  # faster, though each sum has risen
        ([{"solve": 200, "wait": 1}] * 4, set()),  # four times the work in the same time
        ([{"solve": 300, "wait": 1}] * 4, {"solve", "[all]"}),
        ([{"solve": 100, "wait": 20}], {"wait"}),  # faster, but not through threads
    ],
)
def test_time_that_is_summed_over_more_threads_is_no_regression(ergon, threads, failures):
    forge_threads(ergon.directory / "base", [{"solve": 200, "wait": 1}])
    forge_threads(ergon.directory / "new", threads)
    diff = Diff(ergon, *GATE)
    assert diff.failures == failures
    assert failures or (diff.outcomes, diff["solve", "time"]["gate"]) == (["pass"], "parallel")


@pytest.mark.parametrize(("write", "outcome"), [(60, "fail"), (22, "fail"), (21, "parallel")])
def test_a_serial_unit_cannot_hide_behind_a_gain_from_threads(ergon, write, outcome):
    forge_threads(ergon.directory / "base", [{"solve": 240, "write": 19}])
    forge_threads(ergon.directory / "new", [{"solve": 40, "write": write}] + [{"solve": 40}] * 7)
    diff = Diff(ergon, *GATE)
    assert diff["[all]", "wall"]["verdict"] == "fall"
    assert (diff["solve", "time"]["gate"], diff["write", "time"]["gate"]) == ("parallel", outcome)


def test_a_wait_for_workers_is_parallel_and_a_serial_unit_after_it_is_not(ergon):
    worker = "thread [ assist:0 sleep:20000 assisted ]"
    solves = {
        "base": ("sleep:150000 b:barrier e:barrier", 2000),
        "new": (f"current:0 repeat:4 [ {worker} ] b:barrier join e:barrier", 40000),
    }
    for name, (solve, write_us) in solves.items():
        steps = ergon.steps(f"b:step b:solve {solve} e:solve b:write sleep:{write_us} e:write e:step")
        ergon("bench", "-q", "-o", name, "--runs", "5", "--warmup", "0", "--", *steps, check=True)
    diff = Diff(ergon, *GATE)
    assert (diff["barrier", "time"]["gate"], diff.failures) == ("parallel", {"write"})


def test_a_serial_unit_is_not_negligible_beside_many_busy_threads(ergon):
    """It is a fifth of the wall time, and under 1% of the threads' sum."""
    for side, factor in {"base": 1, "new": 1.5}.items():
        (ergon.directory / side).mkdir()
        for number, ms in enumerate((2, 18, 4, 16, 10)):
            run = Run(ergon.directory / side / str(number))
            for name, length in [("load", round(ms * factor * MS))] + [("solve", 75 * MS)] * 24:
                process = run.process()
                process.span(name, length)
                process.write()
    assert Diff(ergon, *GATE)["load", "time"]["gate"] == "inconclusive"


def test_a_real_program_passes_on_more_threads_and_fails_on_fewer(ergon):
    scripts = {
        "one": "repeat:8 [ b:part sleep:20000 e:part ]",
        "eight": "repeat:8 [ thread [ b:part sleep:25000 e:part ] ] b:wait join e:wait",
    }
    for name, script in scripts.items():
        ergon(
            "bench", "-q", "-o", name, "--runs", "5", "--warmup", "0", "--", *ergon.steps(script), check=True
        )
    diff = Diff(ergon, *GATE, sides=("one", "eight"))
    assert diff["part", "time"]["change"] > 0 and diff.outcomes == ["pass"]
    assert diff["[all]", "wall"]["base"] >= 160 * MS
    assert Diff(ergon, *GATE, sides=("eight", "one")).failures == {"[all]"}


def test_a_gate_on_wall_has_its_own_threshold(ergon):
    forge_sides(ergon, [{"a": 100 * MS}] * 2, [{"a": 100 * MS, "b": 20 * MS}] * 2)
    assert Diff(ergon, *GATE, "--fail-above", "wall=30").outcomes == ["pass", "pass"]
    assert Diff(ergon, "--fail-above", "time=30", "--fail-above", "wall=10").outcomes == ["pass", "fail"]


def test_an_unsettled_rise_is_inconclusive_and_the_runs_that_it_names_settle_it(ergon):
    def side(factor, repeats):
        return [{"a": ms * factor * MS, "steady": 1000 * MS} for ms in (70, 85, 100, 115, 140)] * repeats

    forge_sides(ergon, side(1, 1), side(1.3, 1))
    gates = (*GATE, "--fail-above", "wall=50")
    diff = Diff(ergon, *gates)
    needed = diff.document["gates"][0]["runs_needed"]
    assert diff.outcomes == ["inconclusive", "pass"] and not diff.document["gates"][0]["passed"]
    # The logarithms differ by one standard deviation, for which a power table gives 17.
    assert diff["a", "time"]["runs_needed"] == needed and 16 <= needed <= 20
    for form in ("table", "markdown", "csv"):
        result = ergon("diff", "base", "new", *gates, "--format", form)
        printed = result.stdout + result.stderr
        assert result.returncode == 0 and "passed" not in printed
        assert re.search(f"gate inconclusive: .* about {needed} runs a side", printed)
    assert ergon("diff", "base", "new", *gates, "--fail-inconclusive").returncode == 3
    forge_bench(ergon.directory / "base20", side(1, 4))
    forge_bench(ergon.directory / "new20", side(1.3, 4))
    assert Diff(ergon, *gates, "--fail-inconclusive", sides=("base20", "new20")).failures == {"a"}


def test_the_noise_of_a_negligible_unit_counts_only_if_it_is_asked_for(ergon):
    sides = ([{"tiny": us * k * 1000, "big": 1000 * MS} for us in (1, 9, 2, 8, 5)] for k in (1, 1.5))
    forge_sides(ergon, *sides)
    diff = Diff(ergon, *GATE)
    assert (diff.outcomes, diff["tiny", "time"]["gate"]) == (["pass"], "negligible")
    assert Diff(ergon, *GATE, "--filter", "tiny").outcomes == ["inconclusive"]


@pytest.mark.parametrize("runs", [1, 2, 5])
def test_no_interval_passes_minus_100_percent(ergon, runs):
    units = {f"u{i}": 100 * MS for i in range(20)}
    base = jittered(units, 0, runs, noise=1)
    new = jittered({name: MS for name in list(units)[2:]}, 1, runs, noise=1)
    new[0]["u0"] = MS
    forge_sides(ergon, base, new)
    lows = [row["percent_low"] for row in Diff(ergon).rows if row["percent_low"] is not None]
    assert len(lows) >= 20 and min(lows) >= -100


@pytest.mark.parametrize("base", [{"a": 22_000}, jittered({"a": 22_000}, 0)])
def test_a_single_runs_allowance_for_preemption_stays_an_amount(ergon, base):
    """The allowance is 2 ms in each single run, a hundred times the unit."""
    forge_sides(ergon, base, {"a": 23_000})
    assert 3.9 * MS < Diff(ergon)["a", "time"]["ci_high"] < 5.6 * MS


def test_the_verdict_and_the_changes_that_matter_come_first_on_one_screen(ergon):
    units = {f"wrap{i}/inner{i}/op{i}": MS for i in range(100)}
    changed = {f"wrap{i}/inner{i}/op{i}": (2 + i) * MS for i in range(40)}
    forge_sides(ergon, jittered(units, 0), jittered(units | changed, 1))
    for form in ("table", "markdown"):
        lines = ergon("diff", "base", "new", *GATE, "--format", form).stdout.splitlines()
        assert "gate FAILED" in lines[0] and "wall time rose" in lines[1] and len(lines) <= 32
        assert "op39 " in "".join(lines[2:]) and "wrap" not in "".join(lines) and "--all" in lines[-1]
    assert ergon("diff", "base", "new").stdout.startswith("wall time rose")
    everything = ergon("diff", "base", "new", "--all").stdout
    assert all(f"\nop{i} " in everything for i in range(100)) and "--all" not in everything
