"""--from, --to and --slowest."""

import random
import re

import pytest
from comparing import Diff, forge_sides
from forge import MS, SAMPLER, START_NS, Run
from support import exact_faults


def write_steps(ergon, ranks=1):
    """A warm-up from 0 to 100 ms, and then ten steps of 10 ms, of which the first 4 ms are `solve`."""
    run = Run(ergon.directory / "run")
    for rank in range(ranks):
        process = run.process(f"node{rank}", rank=rank, size=ranks)
        process.span("warm-up", 100 * MS)
        for _ in range(10):
            process.begin("step")
            process.span("solve", 4 * MS)
            process.now += 6 * MS
            process.end()
        process.write()


def test_the_warm_up_can_be_cut_afterwards(ergon):
    write_steps(ergon)
    report = ergon.report("--from", "0.1")
    assert report.calls == {"step": 10, "solve": 10}
    assert [report["[all]", metric]["total"] for metric in ("time", "wall")] == [100 * MS, 100 * MS]
    assert (report.run["window"], report.run["wall_ns"]) == ({"from_ns": 100 * MS, "to_ns": None}, 200 * MS)
    report.assert_adds_up()
    table = ergon("report", "run", "--from", "100ms").stdout
    assert re.search(r"\nsolve +10 .* 40\.0 ms +40\.0 ", table) and "from 0.1 s to the end" in table


def test_a_span_across_an_edge_is_cut_and_has_no_extremes(ergon):
    write_steps(ergon)
    report = ergon.report("--from", "0.07", "--to", "0.122")
    figures = {
        unit: tuple(report[unit, "time"][key] for key in ("calls", "total", "self", "min", "max"))
        for unit in report.calls
    }
    assert figures == {
        "warm-up": (1, 30 * MS, 30 * MS, None, None),
        "step": (3, 22 * MS, 12 * MS, 10 * MS, 10 * MS),
        "solve": (3, 10 * MS, 10 * MS, 4 * MS, 4 * MS),
    }


@pytest.mark.parametrize("seed", range(4))
def test_any_window_has_the_overlap_of_each_span(ergon, seed):
    chance = random.Random(seed)
    process = Run(ergon.directory / "run").process()
    process.device(0, "")
    spans = []
    for _ in range(200):
        name, start = chance.choice("abc"), process.now
        process.begin(name)
        process.now += chance.randrange(1, MS)
        spans.append((f"{name};in", process.now, process.now + (inner := chance.randrange(1, MS))))
        process.span("in", inner)
        process.end()
        spans.append((name, start, process.now))
        spans.append(("k", start + 7, start + 7 + (length := chance.randrange(1, 2 * MS))))
        process.dispatch(0, ["k"], start + 7, length)
        process.now += chance.randrange(MS)
    process.write()
    for _ in range(5):
        start, end = sorted(chance.sample(range(1, process.now - START_NS), 2))
        expected = {}
        for path, first, last in spans:
            if (overlap := min(last - START_NS, end) - max(first - START_NS, start)) > 0:
                calls, total = expected.get(path, (0, 0))
                expected[path] = (calls + 1, total + overlap)
        report = ergon.report("--by", "path", "--from", f"{start}ns", "--to", f"{end}ns")
        assert {path: (n, report[path, "time"]["total"]) for path, n in report.calls.items()} == expected
        assert report["[all]", "time"]["total"] == report["[all]", "wall"]["total"] == end - start


def test_a_window_holds_for_every_rank(ergon):
    write_steps(ergon, ranks=3)
    report = ergon.report("--by", "rank", "--from", "0.15")
    assert [report[rank, "step", "time"]["total"] for rank in "012"] == [50 * MS] * 3
    assert [report[rank, "[all]", "wall"]["total"] for rank in "012"] == [50 * MS] * 3


def test_a_window_by_phase_has_each_phases_part(ergon):
    process = Run(ergon.directory / "run").process()
    process.span("mutate", 10 * MS)
    process.phase("stw")
    process.span("sweep", 10 * MS)
    process.write()
    report = ergon.report("--by", "phase", "--from", "7ms", "--to", "12ms")
    assert [report[phase, "[all]", "time"]["total"] for phase in ("other", "stw")] == [3 * MS, 2 * MS]


def test_energy_is_that_of_the_window(ergon):
    """10 W for the first second, and then 50 W."""
    run = Run(ergon.directory / "run")
    process = run.process()
    process.span("cold", 1000 * MS)
    process.span("hot", 1000 * MS)
    process.write()
    sampler = run.process(role=SAMPLER)
    package = sampler.channel("package-0")
    for ms in range(0, 2001, 50):
        sampler.sample(START_NS + ms * MS, {package: 10_000 * ms + 40_000 * max(ms - 1000, 0)})
    sampler.write()
    on_readings = ergon.report("--from", "0.5", "--to", "1.5")["[all]", "energy"]
    assert (on_readings["total"], on_readings["method"]) == (30, "exact")
    between = ergon.report("--from", "1.51")["[all]", "energy"]
    assert (between["total"], between["method"]) == (pytest.approx(24.5), "estimated")


def test_a_diff_can_leave_out_the_warm_up(ergon):
    forge_sides(ergon, [{"warm-up": 9 * MS, "a": MS}] * 5, [{"warm-up": 9 * MS, "a": 3 * MS}] * 5)
    diff = Diff(ergon, "--from", "9ms")
    assert "warm-up" not in diff.units() and diff["[all]", "wall"]["percent"] == 200
    assert "of the window from 0.009 s to the end" in ergon("diff", "base", "new", "--from", "9ms").stdout


def test_a_printed_start_serves_as_from(ergon):
    process = Run(ergon.directory / "run").process()
    process.span("a", 1999)
    process.span("b", MS)
    process.write()
    start = re.search(r"\nb +(\S+) s", ergon("report", "--slowest", "1").stdout)[1]
    assert ergon.csv("--slowest", "1", "--from", start)[0]["unit"] == "b"


def test_of_several_passes_the_slowest_are_the_firsts(ergon):
    (ergon.directory / "in.txt").write_text("pmc: page-faults\npmc: context-switches\n")
    ergon.record("repeat:3 [ b:a sleep:1000 e:a ]", events=None, options=["-i", "in.txt"])
    times = [int(row["time"]) for row in ergon.csv("--slowest", "10")]
    assert (len(times), sum(times)) == (3, ergon.report()["a", "time"]["total"])


STAGES = "b:first touch:100 e:first sleep:200000 b:long sleep:1000 touch:30 e:long sleep:200000 b:last e:last"


def seconds(ns):
    return f"{ns}ns"


@exact_faults
@pytest.mark.parametrize("options", [[], ["--no-archive"]], ids=["archived", "raw"])
def test_the_slowest_spans_start_finds_it_again_in_a_recorded_run(ergon, options):
    ergon.record(STAGES, options=options)
    (span,) = ergon.report("--slowest", "1", "--filter", "long").document["rows"]
    assert span["time"] == ergon.report()["long", "time"]["max"] and span["start"] > 200 * MS
    report = ergon.report(
        "--from", seconds(span["start"] - 50 * MS), "--to", seconds(span["start"] + 150 * MS)
    )
    assert report.calls == {"long": 1}
    assert [report["long", "page-faults"][key] for key in ("total", "method")] == [30, "exact"]
    assert report["[all]", "wall"]["total"] == 200 * MS


def test_a_count_across_an_edge_is_not_called_exact(ergon):
    ergon.record("b:a touch:100 sleep:300000 e:a")
    (span,) = ergon.report("--slowest", "1").document["rows"]
    report = ergon.report("--to", seconds(span["start"] + span["time"] // 2))
    assert (report["a", "time"]["method"], report["a", "page-faults"]["method"]) == ("exact", "estimated")


def test_a_pause_in_the_window_is_left_out_of_its_wall_time(ergon):
    ergon.record("b:a sleep:50000 e:a pause sleep:300000 resume b:b sleep:50000 e:b")
    starts = {row["unit"]: row for row in ergon.report("--slowest", "2").document["rows"]}
    ends = (starts["a"]["start"], starts["b"]["start"] + starts["b"]["time"])
    report = ergon.report("--from", seconds(ends[0]), "--to", seconds(ends[1]))
    assert starts["a"]["time"] + starts["b"]["time"] <= report["[all]", "wall"]["total"] + 1000
    assert report["[all]", "wall"]["total"] <= ends[1] - ends[0] - 300 * MS


def test_the_slowest_are_of_all_units_and_ranks(ergon):
    chance = random.Random(1)
    run = Run(ergon.directory / "run")
    spans = []
    for rank in range(20):
        process = run.process(f"node{rank}", rank=rank, size=20)
        for length in chance.sample(range(rank, 10 * MS, 20), 30):
            spans.append((length, str(rank), name := chance.choice("ab"), process.now - START_NS))
            process.span(name, length)
        process.write()
    spans.sort(reverse=True)
    rows = ergon.csv("--slowest", "50")
    assert list(rows[0]) == ["unit", "start", "time"]
    assert [(int(r["time"]), r["unit"], int(r["start"])) for r in rows] == [
        (t, u, s) for t, _, u, s in spans[:50]
    ]
    rows = ergon.csv("--slowest", "7", "--by", "rank", "--exclude", "a")
    assert [(int(r["time"]), r["rank"]) for r in rows] == [(t, r) for t, r, u, _ in spans if u == "b"][:7]
    assert re.search(
        rf"\n{spans[0][1]}: {spans[0][2]} ", ergon("report", "--slowest", "1", "--by", "rank").stdout
    )


def test_the_slowest_can_be_paths_within_a_window(ergon):
    write_steps(ergon)
    rows = ergon.csv("--slowest", "100", "--by", "path", "--from", "0.175")
    assert [(row["unit"], int(row["start"]) // MS) for row in rows] == [
        ("step", 180),
        ("step", 190),
        ("step;solve", 180),
        ("step;solve", 190),
    ]


def test_the_filters_of_the_slowest_test_the_unit_even_by_path(ergon):
    write_steps(ergon)
    rows = ergon.csv("--slowest", "2", "--by", "path", "--exclude", "step|warm-up")
    assert [row["unit"] for row in rows] == ["step;solve"] * 2


def test_dropped_detail_is_told_and_the_very_slowest_outlive_it(ergon):
    script = "b:a sleep:30000 e:a repeat:400000 [ b:a jitter e:a ] sleep:300000 b:last e:last"
    ergon.record(script, events="time", options=["--max-size", "128K"])
    whole = ergon.report()
    assert whole.run["archive"]["dropped_segments"]

    slowest = ergon.report("--slowest", "1")
    assert slowest.document["rows"][0]["time"] == whole["a", "time"]["max"] and not slowest.warnings
    assert ergon.report("--slowest", "1000").warned("slowest-lacks-detail")

    early = ergon.report("--from", "1ms")
    (warning,) = early.warned("window-lacks-detail")
    assert not early.run["complete"] and early.calls["a"] < 400000
    assert early.run["window"]["from_ns"] == round(warning["fields"]["from_s"] * 1e9)
    gone = ergon.report("--from", "1ms", "--to", "2ms")
    assert gone.warned("window-lacks-detail") and {row["total"] for row in gone.rows} == {None}
    refused = ergon("diff", "run", "run", "--from", "1ms", "--fail-above", "time=5")
    assert refused.returncode == 2 and "dropped" in refused.stderr
    late = ergon.report("--from", str(warning["fields"]["from_s"]))
    assert late.run["complete"] and not late.warnings and late.calls["last"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from 0.3", "ran for only 0.200 s"),
        ("--from 2 --to 1", "--to must be later"),
        ("--to 0", "--to must be later"),
        ("--from -1", "--from cannot be '-1'"),
        ("--from 1,5", "--from cannot be '1,5'"),
        ("--slowest 0", "--slowest cannot be '0'"),
        ("--slowest 3 --tree", "--by path"),
        ("--from 0.1 --format mmtk", "whole run"),
    ],
)
def test_bad_input_names_its_cause(ergon, options, cause):
    write_steps(ergon)
    result = ergon("report", "run", *options.split())
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr
