"""p50, p90 and p99, against a sort of the durations that were written."""

import math
import random

import pytest
from forge import MS, START_NS, Run

DISTRIBUTIONS = {
    "narrow": lambda chance: chance.randint(1000, 1010),
    "wide": lambda chance: int(chance.lognormvariate(10, 4)) % 10**13,
    "tiny": lambda chance: chance.randint(0, 150),
    "two peaks": lambda chance: chance.choice([200] * 9 + [5 * MS]) + chance.randint(0, 50),
}


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def found(report, unit):
    """By rank, that of the first."""
    return next((row for row in report.document["percentiles"] if row["unit"] == unit), None)


@pytest.mark.parametrize("count", [1, 2, 11, 33, 5000])
def test_they_are_within_one_percent_over_all_paths_and_ranks(ergon, count):
    chance = random.Random(count)
    run = Run(ergon.directory / "run")
    durations = {unit: [] for unit in DISTRIBUTIONS}
    for rank in range(3):
        process = run.process(f"node{rank}", rank=rank, size=3)
        process.begin(f"caller{rank % 2}")
        for unit, draw in DISTRIBUTIONS.items():
            for _ in range(count):
                durations[unit].append(draw(chance))
                process.span(unit, durations[unit][-1])
        process.end()
        process.write()
    report, by_rank = ergon.report(), ergon.report("--by", "rank")
    for unit, values in durations.items():
        for percent in (50, 90, 99):
            assert found(report, unit)[f"p{percent}"] == pytest.approx(percentile(values, percent), rel=0.008)
            first = found(by_rank, unit)[f"p{percent}"]
            assert first == pytest.approx(percentile(values[:count], percent), rel=0.008)
    assert found(report, "[all]") is None


def test_the_table_shows_them_and_sorts_by_them(ergon):
    process = Run(ergon.directory / "run").process()
    process.device(0, "")
    for call in range(20):
        process.span("steady", 5 * MS)
        process.span("spiky", 9 * MS if call == 0 else MS)
        process.dispatch(0, ("kernel",), START_NS, (call + 1) * 1000)
    process.write()
    table = " ".join(ergon("report", "run", "--sort", "time.p99").stdout.split())
    assert "p50 p90 p99" in table and table.index("spiky") < table.index("steady")
    assert "1.00 ms 1.00 ms 9.00 ms" in table and "10.0 us 18.0 us 20.0 us" in table


def test_they_outlive_the_detail(ergon):
    script = "repeat:40 [ repeat:20000 [ b:short jitter e:short ] b:long sleep:1000 e:long ]"
    report = ergon.profile(script, options=["--max-size", "64K"])
    assert report.run["archive"]["dropped_segments"] > 0
    for unit in ("short", "long"):
        row = report[unit, "time"] | found(report, unit)
        assert row["min"] <= row["p50"] <= row["p90"] <= row["p99"] <= row["max"]
    assert row["p50"] >= MS and row["p99"] >= 0.992 * row["max"]
