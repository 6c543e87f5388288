"""What a summary cannot answer is folded again from the detail: windows, slow spans, threads by phase."""

import random
import shutil
from collections import Counter, defaultdict
from fractions import Fraction

import pytest
from forge import MS, SAMPLER, START_NS, Run
from live import running, wait_for
from stored import STORED

US = 1000


def window(start_ns, end_ns):
    return ["--from", f"{start_ns // US}us", "--to", f"{end_ns // US}us"]


class Work:
    """A random thread in many blocks, with what it did: (unit, start, end) and (units, start, end, count)."""

    def __init__(self, directory, seed):
        chance = random.Random(seed)
        process = self.process = Run(directory).process()
        process.counter("bytes")
        process.device(0, "")
        self.spans, self.stretches, stack, requests = [], [], [], []
        for _ in range(1500):
            start = self.now
            process.now += US * chance.randrange(2, 20)
            count = chance.choice([0, 720])
            if count:
                process.counted(count)
            self.stretches.append(([unit for unit, _ in stack], start, self.now, count))
            if len(stack) == 4 or (stack and chance.random() < 0.5):
                self.spans.append((*stack.pop(), self.now))
                process.end()
            else:
                stack.append((f"depth{len(stack)}{chance.choice('ab')}", self.now))
                process.begin(stack[-1][0])
            if seed % 2:
                self.add_detached(chance, requests)
            if chance.random() < 0.01:
                process.close_block()
        for unit, start in reversed(stack):
            self.spans.append((unit, start, self.now))
            process.end()
        for start in requests:
            self.spans.append(("request", start, self.now))
            process.async_end("request", START_NS + start)
        process.write()

    @property
    def now(self):
        return self.process.now - START_NS

    def add_detached(self, chance, requests):
        draw = chance.random()
        if draw < 0.01:
            requests.append(self.now)
            self.process.async_begin("request")
        elif draw < 0.02 and requests:
            self.spans.append(("request", requests[0], self.now))
            self.process.async_end("request", START_NS + requests.pop(0))
        elif draw < 0.05:
            self.spans.append(("kernel", self.now, self.now + 300 * US))
            self.process.dispatch(0, ["kernel"], START_NS + self.now, 300 * US)


@pytest.mark.parametrize("seed", range(6))
def test_a_window_over_many_blocks_has_just_what_overlaps_it(ergon, seed):
    work = Work(ergon.directory / "run", seed)
    chance = random.Random(seed)
    boundaries = [end for _, _, end, _ in work.stretches[:-9]]
    for offset in (0, 0, US, US, US):
        start, end = (edge + offset for edge in sorted(chance.sample(boundaries, 2)))
        report = ergon.report(*window(start, end), "--slowest", "5")
        inside = [(b - a, -a, unit) for unit, a, b in work.spans if start <= a < end and b <= end]
        assert [row["time"] for row in report.document["rows"]] == [t for t, *_ in sorted(inside)[:-6:-1]]

        report = ergon.report(*window(start, end))
        times, whole = defaultdict(list), defaultdict(list)
        for unit, a, b in work.spans:
            if a < end and b > start:
                times[unit].append(min(b, end) - max(a, start))
                whole[unit] += [b - a] if start <= a and b <= end else []
        assert report.calls == {unit: len(parts) for unit, parts in times.items()} and not report.warnings
        for unit, parts in times.items():
            row = report[unit, "time"]
            assert (row["total"], row["method"]) == (sum(parts), "exact"), unit
            assert (row["min"], row["max"]) == (
                min(whole[unit], default=None),
                max(whole[unit], default=None),
            )

        counts, guessed = Counter(), set()
        for units, a, b, count in work.stretches:
            share = Fraction(max(min(b, end) - max(a, start), 0), b - a)
            counts.update(dict.fromkeys(units, int(count * share + Fraction(1, 2))))
            guessed.update(units if count and 0 < share < 1 else [])
        for unit in times.keys() - {"request", "kernel"}:
            row = report[unit, "bytes"]
            assert (row["total"], row["method"]) == (
                counts[unit],
                "estimated" if unit in guessed else "exact",
            )


STEPS = "repeat:6 [ b:step phase:one repeat:30000 [ b:a jitter e:a ] phase:two ab:1:io e:step ae:1 ]"


def totals(report):
    return Counter({key: row["total"] for key, row in report.index.items() if key[-2:] == ("a", "time")})


def test_the_detail_gives_what_the_summary_has(ergon):
    ergon.record(f"thread [ repeat:9000 [ b:a e:a ] ] {STEPS} join", options=["--segment-size", "64K"])
    for by in ("path", "thread,phase"):
        whole = ergon.report("--by", by)
        again = ergon.report("--by", by, "--to", "1000")
        assert [r for r in again.rows if r["unit"][0] != "["] == [
            r for r in whole.rows if r["unit"][0] != "["
        ]
    stored, refolded = (
        ergon.report("--slowest", count, "--filter", "a").document["rows"] for count in ("10", "11")
    )
    assert stored == refolded[:10] and stored[0]["time"] == ergon.report()["a", "time"]["max"]

    middle = stored[0]["start"] + stored[0]["time"] // 2
    halves = ergon.report("--to", f"{middle}ns"), ergon.report("--from", f"{middle}ns")
    assert totals(halves[0]) + totals(halves[1]) == totals(ergon.report())
    assert halves[0].calls["a"] + halves[1].calls["a"] == 9000 + 6 * 30000 + 1


def test_each_pass_is_cut_alike(ergon):
    run = Run(ergon.directory / "run")
    for number, name in enumerate(("first", "second")):
        process = run.process(start_ns=START_NS + number * 5000 * US)
        process.entries.append((11, bytes([number, 0, 0, 0, 0, 0, 0, 0])))
        process.counter(name)
        for count in (1, 10, 100):
            process.begin("step")
            process.counted(count)
            process.now += 1000 * US
            process.end()
        process.write()
    report = ergon.report(*window(1000 * US, 2000 * US))
    assert [report["step", name]["total"] for name in ("first", "second")] == [10, 10]


def test_a_late_window_has_its_units_energy(ergon):
    """For a minute, a unit of 30 W alternates with one of 90 W."""
    run = Run(ergon.directory / "run")
    process, sampler = run.process(), run.process(role=SAMPLER)
    package, microjoules = sampler.channel("package-0"), 0
    for step in range(1200):
        sampler.sample(process.now, {package: microjoules})
        name, watts = ("low", 30) if step // 4 % 2 else ("high", 90)
        process.span(name, 50 * MS)
        microjoules += watts * 50_000
        if step % 7 == 0:
            process.close_block()
    process.write()
    sampler.write()
    report = ergon.report("--from", "40", "--to", "50")
    joules = [report[unit, "energy"]["total"] for unit in ("low", "high", "[all]")]
    assert joules == pytest.approx([5 * 30, 5 * 90, 600], rel=1e-3)


def test_a_live_run_has_a_window_while_it_is_archived(ergon):
    with running(ergon, f"repeat:5 [ {STEPS} input ] input", "-e", "time", "--segment-size", "16K") as job:
        for done in range(1, 6):
            wait_for(lambda calls=6 * done: ergon.report("--to", "1000").calls.get("io") == calls)
            report = ergon.report("--to", "1000")
            assert report.calls["a"] == done * 6 * 30000
            assert len(report.warnings) == 1 and "still running" in report.warnings[0]
            job.stdin.write(b"x")


@pytest.fixture
def first_format(ergon):
    shutil.copytree(STORED / "format-1/archived/run", ergon.directory / "run")
    return ergon.directory / "run"


def test_a_run_of_format_1_gets_its_slowest_spans_and_threads_by_phase(ergon, first_format):
    (span,) = ergon.report("--slowest", "1", "--filter", "collect").document["rows"]
    assert span["time"] > 4_000_000 and ergon.report()["collect", "time"]["max"] in (span["time"], None)
    report = ergon.report("--by", "thread,phase")
    in_phase = [
        row
        for row in report.rows
        if (row["phase"], row["unit"], row["metric"]) == ("stw", "collect", "bytes")
    ]
    assert sorted(row["total"] for row in in_phase) == [3 * 45, 3 * 100]


def test_totals_of_format_1_stay_whole_when_the_detail_cannot_answer(ergon, first_format):
    calls = ergon.report().calls
    (volume,) = first_format.glob("*/detail-0")
    volume.unlink()
    assert ergon.report("--slowest", "1").warned("slowest-lacks-detail")
    assert ergon.report("--by", "thread,phase").calls.keys() >= calls.keys()
    assert ergon.report("--to", "0.2").warned("window-lacks-detail")
