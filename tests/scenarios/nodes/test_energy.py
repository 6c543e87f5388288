"""Joules for each unit. Most runs here are written with known powers, and no real time passes."""

import random
import re
from collections import Counter

import pytest
from forge import DEVICE, EXCLUDED, FREQUENCY, MS, NOBODY, NODE, SAMPLER, START_NS, TRAFFIC, Run
from sensors import Sysfs
from support import BUILD

PERIOD_MS = 50
UUIDS = [f"0000000{digit}-0000-0000-0000-000000000000" for digit in range(2)]


class Node:
    """Work in steps of a millisecond, in which a watt is a millijoule."""

    def __init__(self, run, host="a", idle_w=0):
        self.run = run
        self.host = host
        self.idle_w = idle_w
        self.watts = Counter()
        self.length_ms = 0
        self.joules = Counter()

    def work(self, units, watts, **place):
        """Runs a process with a unit, or None, in each millisecond."""
        process = self.run.process(self.host, **place)
        for time_ms, unit in enumerate(units):
            if unit is None:
                process.now += MS
                continue
            process.pause(MS) if unit == "paused" else process.span(unit, MS)
            self.watts[time_ms] += watts[unit]
            self.joules[unit] += watts[unit] / 1000
        self.length_ms = max(self.length_ms, len(units))
        process.write()

    def readings(self, noise=0.0, seed=0):
        """The time and the counter's microjoules at each sample."""
        chance = random.Random(seed)
        total_uj = 0
        yield START_NS, 0
        for end_ms in range(PERIOD_MS, self.length_ms + PERIOD_MS, PERIOD_MS):
            gain_mj = sum(self.idle_w + self.watts[time_ms] for time_ms in range(end_ms - PERIOD_MS, end_ms))
            total_uj += round(1000 * gain_mj * chance.gauss(1, noise))
            yield START_NS + end_ms * MS, total_uj

    def sample(self, **noise):
        """Returns the joules measured."""
        sampler = self.run.process(self.host, role=SAMPLER)
        package = sampler.channel("package-0")
        for time_ns, total_uj in self.readings(**noise):
            sampler.sample(time_ns, {package: total_uj})
        sampler.write()
        return total_uj / 1e6


@pytest.fixture
def run(ergon):
    return Run(ergon.directory / "run")


def mixed(units, count, seed=0, weights=None):
    return random.Random(seed).choices(units, weights, k=count)


def assert_shares(report, node, tolerance, units=None):
    for unit in units or node.joules:
        assert report[unit, "energy"]["total"] == pytest.approx(node.joules[unit], rel=tolerance), unit
        assert report[unit, "energy"]["method"] == "modelled"
    report.assert_adds_up()


def fit_of(report):
    return report.document["telemetry"][0]["fit"]


def test_units_far_shorter_than_the_period_get_their_own_power(ergon, run):
    node = Node(run)
    node.work(mixed(["hot", "cool"], 5000), {"hot": 100, "cool": 30})
    measured = node.sample()
    report = ergon.report()
    assert_shares(report, node, 0.001)
    whole = report["[all]", "energy"]
    assert (whole["total"], whole["method"], report.warnings) == (measured, "exact", [])
    assert fit_of(report)["r_squared"] > 0.999
    assert report["hot", "energy:package-0"]["total"] == report["hot", "energy"]["total"]


@pytest.mark.parametrize("seed", range(5))
def test_they_do_with_a_noisy_sensor(ergon, run, seed):
    node = Node(run)
    node.work(mixed(["hot", "cool"], 40_000, seed), {"hot": 100, "cool": 30})
    node.sample(noise=0.02, seed=seed)
    report = ergon.report()
    assert_shares(report, node, 0.05)
    assert fit_of(report)["error"] == pytest.approx(0.02, rel=0.15)
    assert report.warnings == []


def test_idle_energy_goes_outside(ergon, run):
    node = Node(run, idle_w=40)
    node.work(mixed(["hot", "cool", None], 8000), {"hot": 100, "cool": 30})
    node.sample()
    report = ergon.report()
    assert_shares(report, node, 0.001)
    assert report["[outside]", "energy"]["self"] == pytest.approx(40 * 8, rel=0.001)
    assert fit_of(report)["idle_w"] == pytest.approx(40, rel=0.001)


def test_a_unit_that_only_waits_gets_nothing_and_none_gets_less(ergon, run):
    node = Node(run, idle_w=40)
    node.work(mixed(["hot", "wait", "frugal", None], 8000), {"hot": 100, "wait": 0, "frugal": -1})
    node.sample()
    report = ergon.report()
    assert report["frugal", "energy"]["total"] == 0
    assert report["wait", "energy"]["total"] < 0.03 * node.joules["hot"]
    assert_shares(report, node, 0.03, ["hot"])


@pytest.mark.parametrize(("length_ms", "watts"), [(20, 100), (100, 65), (3000, 45)])
def test_untraced_work_at_the_start_is_not_taken_for_idle_power(ergon, run, length_ms, watts):
    node = Node(run)
    node.work([None] * length_ms + mixed(["hot", "cool"], 10_000), {"hot": 100, "cool": 30})
    node.watts.update(dict.fromkeys(range(length_ms), watts))
    node.sample()
    report = ergon.report()
    assert_shares(report, node, 0.01)
    assert fit_of(report)["idle_w"] is None and "could not be told apart" in ergon("report", "run").stdout


def test_a_start_up_that_used_the_cpu_is_work_even_if_it_drew_little(ergon, run):
    node = Node(run)
    process = run.process(start_ns=START_NS + 2000 * MS)
    process.started_up(2000 * MS, cpu_ns=1900 * MS)
    for time_ms, unit in enumerate(mixed(["hot", "cool"], 4000), 2000):
        process.span(unit, MS)
        node.watts[time_ms] = watts = 100 if unit == "hot" else 30
        node.joules[unit] += watts / 1000
    process.write()
    node.watts.update(dict.fromkeys(range(2000), 25))
    node.length_ms = 6000
    node.sample()
    assert_shares(ergon.report(), node, 0.001)


def test_what_is_in_doubt_is_told(ergon, run):
    node = Node(run)
    node.work(mixed(["hot", "cool"], 60_000), {"hot": 100, "cool": 30}, rank=0, size=2)
    run.process(rank=1, size=2, role=EXCLUDED).write()
    node.length_ms = 55_000
    node.sample(noise=0.12)
    report = ergon.report()
    assert report.warned("energy-ends-early") and report.warned("energy-of-excluded-ranks")
    assert report.warned("energy-fit-poor", parts="package-0")


def test_a_pause_that_the_archiver_meets_is_not_the_open_spans(ergon):
    sysfs = Sysfs(ergon.directory / "sys")
    counter = sysfs.zone(0, "package-0")
    script = ["b:outer", "pause", "sleep:200000", f"system:{counter.command(500_000_000)}", "sleep:2000000"]
    script += ["resume", "sleep:200000", "e:outer"]
    ergon.record(script, options=["--sample", "--segment-age", "0.2"], env=sysfs.env)
    report = ergon.report()
    assert (report["[all]", "energy"]["total"], report["outer", "energy"]["total"]) == (500, 0)


def test_a_costly_pause_is_not_taken_for_idle_power(ergon, run):
    node = Node(run, idle_w=20)
    node.work(["paused"] * 2000 + mixed(["hot", "cool", None], 4000), {"paused": 200, "hot": 100, "cool": 30})
    node.sample()
    assert_shares(ergon.report(), node, 0.001, ["hot", "cool"])


def test_all_ranks_of_a_node_share_its_energy_and_each_node_has_its_own_fit(ergon, run):
    nodes = [Node(run, "a", idle_w=60), Node(run, "b", idle_w=90)]
    for rank in range(8):
        watts = {"solve": 10 + 5 * (rank // 4), "halo": 3}
        nodes[rank // 4].work(
            mixed(["solve", "halo", None], 4000, rank, [rank + 1, 2, 1]), watts, rank=rank, size=8
        )
    measured = [node.sample() for node in nodes]
    assert ergon.report()["[all]", "energy"]["total"] == pytest.approx(sum(measured))
    by_node = ergon.report("--by", "node")
    for node, joules in zip(nodes, measured, strict=True):
        assert by_node[node.host, "[all]", "energy"]["total"] == joules
        assert by_node[node.host, "halo", "energy"]["total"] == pytest.approx(node.joules["halo"], rel=0.005)
    by_rank = ergon.report("--by", "rank")
    by_rank.assert_adds_up()
    for rank, watts in (("0", 10), ("7", 15)):
        seconds = by_rank[rank, "solve", "time"]["total"] / 1e9
        assert by_rank[rank, "solve", "energy"]["total"] == pytest.approx(watts * seconds, rel=0.005)
    assert by_rank["b:[node]", "[outside]", "energy"]["total"] == pytest.approx(90 * 4, rel=0.005)


def test_units_that_always_run_together_share_by_time_and_the_report_says_so(ergon, run):
    node = Node(run)
    steps = mixed([["first", "second"], ["alone", "alone"]], 4000)
    node.work([unit for step in steps for unit in step], {"first": 100, "second": 30, "alone": 10})
    node.sample()
    report = ergon.report()
    half = (node.joules["first"] + node.joules["second"]) / 2
    assert [report[unit, "energy"]["total"] for unit in ("first", "second")] == pytest.approx(
        [half, half], rel=0.001
    )
    assert_shares(report, node, 0.001, ["alone"])
    assert report.warned("energy-shared-by-time", units=("'first'", "'second'")) and not report.warned(
        "*", units="'alone'"
    )


def test_a_run_of_a_few_samples_shares_by_time(ergon, run):
    node = Node(run)
    node.work(["hot", "cool", None, None] * 25, {"hot": 100, "cool": 30})
    measured = node.sample()
    report = ergon.report()
    assert report["cool", "energy"]["total"] == pytest.approx(measured / 4, rel=0.01)
    assert report.warned("energy-shared-by-time", percent=100)


def test_rare_units_do_not_disturb_the_common_ones(ergon, run):
    rare = [f"rare{number}" for number in range(200)]
    node = Node(run, idle_w=20)
    units = mixed(["hot", "cool", None, *rare], 40_000, 1, [1000, 1000, 300] + [0.3] * 200)
    node.work(units, {"hot": 100, "cool": 30} | dict.fromkeys(rare, 60))
    node.sample(noise=0.01)
    report = ergon.report()
    assert_shares(report, node, 0.05, ["hot", "cool"])
    assert_shares(report, node, 0.5, [unit for unit in rare if unit in node.joules])


@pytest.mark.parametrize("seed", range(3))
def test_a_roughly_known_power_is_kept_if_it_is_surely_not_that_of_the_others(ergon, run, seed):
    node = Node(run, idle_w=130)
    bursts = mixed(["hot", "warm", "cool", None], 80, seed)
    units = ["paused"] * 200 + [unit for unit in bursts for _ in range(PERIOD_MS)]
    node.work(units, {"hot": 560, "warm": 400, "cool": 15, "paused": 0})
    node.watts.update({ms: 70 if ms // PERIOD_MS % 2 else -70 for ms in range(len(units))})
    node.sample()
    report = ergon.report()
    assert_shares(report, node, 0.1, ["hot", "warm"])
    assert fit_of(report)["error"] == pytest.approx(70 / (report["[all]", "energy"]["total"] / 4.2), rel=0.1)


def test_a_long_run_is_fitted_a_window_at_a_time(ergon, run, monkeypatch):
    monkeypatch.setitem(globals(), "PERIOD_MS", 5)
    node = Node(run, idle_w=10)
    node.work(mixed(["hot", "cool", None], 50_000), {"hot": 100, "cool": 30})
    measured = node.sample()
    report = ergon.report()
    assert_shares(report, node, 0.001)
    assert (report["[all]", "energy"]["total"], fit_of(report)["intervals"]) == (measured, 10_000)


def test_totals_include_children_and_every_grouping_has_the_same_joules(ergon, run):
    node = Node(run)
    process = run.process()
    process.begin("step")
    for time_ms, unit in enumerate(mixed(["hot", "cool"], 3000)):
        if time_ms == 1000:
            process.phase("stw")
        process.span(unit, MS)
        node.watts[time_ms] = 100 if unit == "hot" else 30
    process.end()
    process.write()
    node.length_ms = 3000
    measured = node.sample()
    step = ergon.report()["step", "energy"]
    assert (step["total"], step["self"]) == (pytest.approx(measured, rel=1e-4), 0)
    hot = ergon.report()["hot", "energy"]["total"]
    assert ergon.report("--by", "path")["step;hot", "energy"]["total"] == hot
    assert ergon.report("--by", "thread")[str(process.pid), "hot", "energy"]["total"] == hot
    early = sum(node.watts[time_ms] for time_ms in range(1000)) / 1000
    by_phase = ergon.report("--by", "phase")
    assert by_phase["other", "step", "energy"]["total"] == pytest.approx(early, rel=1e-3)
    assert by_phase["stw", "step", "energy"]["total"] == pytest.approx(measured - early, rel=1e-3)


def test_a_gpus_energy_goes_to_its_own_kernels(ergon, run):
    process = run.process()
    gpus = [Node(run, idle_w=70), Node(run, idle_w=70)]
    for number, watts in enumerate([{"gemm": 500, "copy": 100}, {"gemm": 200, "copy": 50}]):
        process.device(number, UUIDS[number])
        gpus[number].length_ms = 4000
        for time_ms, kernel in enumerate(mixed(["gemm", "copy", None], 4000, number)):
            if kernel:
                process.dispatch(number, ("step", kernel), START_NS + time_ms * MS, MS)
                gpus[number].watts[time_ms] = watts[kernel]
                gpus[number].joules[kernel] += watts[kernel] / 1000
    process.span("step", 4000 * MS)
    process.write()
    sampler = run.process(role=SAMPLER)
    channels = [sampler.channel(f"gpu-{n}", consumers=DEVICE, uuid=UUIDS[1 - n]) for n in range(2)]
    for (time_ns, first_uj), (_, second_uj) in zip(gpus[0].readings(), gpus[1].readings(), strict=True):
        sampler.sample(time_ns, {channels[1]: first_uj, channels[0]: second_uj})
    sampler.write()

    report = ergon.report()
    report.assert_adds_up()
    assert report["gemm", "energy:gpu-1"]["total"] == pytest.approx(gpus[0].joules["gemm"], rel=0.001)
    assert report["step", "energy"]["self"] == 0
    assert report["step", "energy"]["total"] == pytest.approx(
        sum(sum(g.joules.values()) for g in gpus), rel=0.001
    )
    by_device = ergon.report("--by", "device")
    assert by_device["cuda:1", "copy", "energy"]["total"] == pytest.approx(gpus[1].joules["copy"], rel=0.001)
    assert by_device["cuda:1", "[outside]", "energy"]["total"] == pytest.approx(70 * 4, rel=0.001)
    for dimension in ("process", "phase"):
        rows = ergon.report("--by", f"device,{dimension}").document["rows"]
        rest = {
            row[dimension]: row["total"]
            for row in rows
            if (row["device"], row["unit"], row["metric"]) == ("cuda:1", "[outside]", "energy")
        }
        assert rest.pop("[node]") == pytest.approx(70 * 4, rel=0.001) and not any(rest.values())


def test_the_kernels_of_both_dies_share_their_cards_energy(ergon, run):
    process = run.process()
    card = Node(run, idle_w=90)
    card.length_ms = 4000
    for die, (kernel, watts) in enumerate([("gemm", 200), ("copy", 60)]):
        process.device(die, UUIDS[die])
        for time_ms, runs in enumerate(mixed([True, False], 4000, die)):
            if runs:
                process.dispatch(die, (kernel,), START_NS + time_ms * MS, MS)
                card.watts[time_ms] += watts
                card.joules[kernel] += watts / 1000
    process.write()
    sampler = run.process(role=SAMPLER)
    energy = sampler.channel("gpu-0", consumers=DEVICE, uuid=UUIDS[0])
    for die in range(2):
        sampler.channel(f"gpu-0-die-{die}", FREQUENCY, NOBODY, False, uuid=UUIDS[die])
    for time_ns, total_uj in card.readings():
        sampler.sample(time_ns, {energy: total_uj})
    sampler.write()
    assert_shares(ergon.report(), card, 0.001)
    by_device = ergon.report("--by", "device")
    assert by_device["cuda:1", "copy", "energy"]["total"] == pytest.approx(card.joules["copy"], rel=0.001)
    assert by_device["cuda:0", "[outside]", "energy"]["total"] == pytest.approx(90 * 4, rel=0.001)


def test_only_domains_of_the_total_are_added_and_a_slow_sensor_is_read_over_several_steps(ergon, run):
    node = Node(run, idle_w=200)
    bursts = mixed([["hot"] * 400, ["cool"] * 400, [None] * 400], 100)
    node.work([unit for burst in bursts for unit in burst], {"hot": 100, "cool": 30})
    sampler = run.process(role=SAMPLER)
    whole = sampler.channel("node", consumers=NODE, refresh_ns=100 * MS)
    inner = sampler.channel("package-0", in_total=False)
    mirror = sampler.channel("package-0-again", consumers=NOBODY, in_total=False)
    readings = list(node.readings())
    for number, (time_ns, total_uj) in enumerate(readings):
        sampler.sample(
            time_ns, {whole: readings[number // 2 * 2][1], inner: total_uj // 2, mirror: total_uj // 2}
        )
    sampler.write()
    report = ergon.report()
    assert_shares(report, node, 0.001)
    assert report["[all]", "energy"]["total"] == 2 * report["[all]", "energy:package-0"]["total"]
    assert report.metrics == {"time", "energy", "energy:node", "energy:package-0"}
    assert 200 <= report.document["telemetry"][0]["min"] < report.document["telemetry"][0]["max"] <= 300


def test_a_dead_samplers_gap_is_reported_and_no_energy_is_made_up_for_it(ergon, run):
    node = Node(run)
    node.work(["work"] * 3000, {"work": 50})
    readings = list(node.readings())
    for part, ending in ((readings[:21], None), (readings[30:], 0)):
        sampler = run.process(role=SAMPLER, start_ns=part[0][0])
        package = sampler.channel("package-0")
        for time_ns, total_uj in part:
            sampler.sample(time_ns, {package: total_uj - part[0][1]})
        sampler.write(ending)
    report = ergon.report()
    assert report["[all]", "energy"]["total"] == 50 * 2.5
    assert report.warned("sampler-restarted", hosts="a", gap_s=0.5) and not report.run["complete"]
    assert len(report.warnings) == 1


def test_a_counter_that_never_moves_is_no_measurement(ergon, run):
    node = Node(run)
    node.work(["work"] * 2000, {"work": 0})
    node.sample()
    report = ergon.report()
    assert report["[all]", "energy"]["total"] is None and report.warned(
        "energy-counter-stuck", part="package-0"
    )
    assert len(report.warnings) == 1 and not report.document["telemetry"][0]["in_total"]


def sample_steadily(run, watts, host="a", until_ms=None, ending=0):
    """Two seconds of each domain. A star marks those that the sampler took for the total."""
    sampler = run.process(host, role=SAMPLER)
    channels = {part: sampler.channel(part.rstrip("*"), in_total=part.endswith("*")) for part in watts}
    for time_ms in range(0, 2001, PERIOD_MS):
        read = [part for part in watts if time_ms <= (until_ms or {}).get(part, 2000)]
        sampler.sample(START_NS + time_ms * MS, {channels[p]: int(watts[p] * time_ms * 1000) for p in read})
    sampler.write(ending)


TILES = {"gpu-0-tile-0": 100, "gpu-0-tile-1": 120}
DISBELIEVED = ("energy-counter-*", "energy-part-too-high", "energy-whole-too-low")
DOMAINS = {
    "psys at zero": ({"psys*": 0, "package-0": 40, "core-0": 30}, ["package-0"], ["psys"]),
    "psys below": ({"psys*": 10, "package-0": 40}, ["package-0"], ["psys"]),
    "psys below the sum": ({"psys*": 45, "package-0": 40, "dram-0": 10}, ["package-0", "dram-0"], ["psys"]),
    "psys at the sum": ({"psys*": 49.8, "package-0": 40, "core-0": 30, "dram-0": 10}, ["psys"], []),
    "a node": ({"node*": 600, "cpus": 200, "accel-0": 500, "fan-1": 9}, ["cpus", "accel-0"], ["node"]),
    "two levels": ({"node*": 0, "cpus": 20, "package-0": 90}, ["package-0"], ["node", "cpus"]),
    "a middle level": ({"node*": 300, "dram": 5, "dram-0": 9, "dram-1": 9}, ["node"], ["dram"]),
    "a package at zero": (
        {"package-0*": 0, "core-0": 30, "package-1*": 9},
        ["core-0", "package-1"],
        ["package-0"],
    ),
    "a core above": ({"psys*": 60, "package-0": 40, "core-0": 900}, ["psys"], ["core-0"]),
    "dies": ({"package-0-die-0*": 40, "core-0-die-0": 30, "core-0-die-1": 30}, ["package-0-die-0"], []),
    "a card below": ({"gpu-0*": 10, "gpu-0-package": 250, **TILES}, ["gpu-0-package"], ["gpu-0"]),
    "a card below the sum": ({"gpu-0*": 150, "gpu-0-memory": 20, **TILES}, list(TILES), ["gpu-0"]),
    "a tile above": ({"gpu-0*": 110, **TILES}, ["gpu-0"], ["gpu-0-tile-1"]),
    "parts that overlap": (
        {"gpu-1*": 90, "gpu-1-package": 80, "gpu-1-cores": 70, "gpu-10*": 99},
        ["gpu-1", "gpu-10"],
        [],
    ),
    "such a part above": ({"gpu-0*": 90, "gpu-0-memory": 200}, ["gpu-0"], ["gpu-0-memory"]),
}


@pytest.mark.parametrize("case", DOMAINS)
def test_a_domain_that_cannot_be_right_is_not_believed(ergon, run, case):
    marked, total, wrong = DOMAINS[case]
    sample_steadily(run, marked)
    joules = {part.rstrip("*"): 2 * watts for part, watts in marked.items()}
    report = ergon.report()
    assert report["[all]", "energy"]["total"] == pytest.approx(sum(joules[part] for part in total))
    assert {c["part"] for c in report.document["telemetry"] if c["in_total"]} == set(total)
    assert {m for m in report.metrics if ":" in m} == {f"energy:{p}" for p in joules if p not in wrong}
    assert sorted(warning["fields"]["part"] for warning in report.warned(*DISBELIEVED)) == sorted(wrong)


def test_a_package_that_was_lost_midway_gives_way_to_its_cores(ergon, run):
    sample_steadily(run, {"package-0*": 40, "core-0": 30}, until_ms={"package-0*": 500})
    assert ergon.report()["[all]", "energy"]["total"] == 60


def test_a_slow_whole_is_not_doubted_for_lack_of_a_last_reading(ergon, run):
    sample_steadily(run, {"node*": 100, "package-0": 80}, until_ms={"node*": 500}, ending=None)
    report = ergon.report()
    assert report["[all]", "energy"]["total"] == 50 and not report.warned(*DISBELIEVED)


def test_units_share_the_energy_of_what_stands_for_a_wrong_whole(ergon, run):
    node = Node(run)
    node.work(mixed(["hot", "cool"], 5000), {"hot": 100, "cool": 30})
    sampler = run.process(role=SAMPLER)
    psys, package = sampler.channel("psys"), sampler.channel("package-0", in_total=False)
    for time_ns, total_uj in node.readings():
        sampler.sample(time_ns, {psys: total_uj // 4, package: total_uj})
    sampler.write()
    assert_shares(ergon.report(), node, 0.001)
    assert ergon.report("--by", "node")["a", "hot", "energy"]["total"] == pytest.approx(
        node.joules["hot"], rel=0.001
    )


def test_each_node_is_judged_by_itself(ergon, run):
    for host, watts in zip("abc", (10, 60, 60), strict=True):
        sample_steadily(run, {"psys*": watts, "package-0": 40}, host)
    assert ergon.report()["[all]", "energy"]["total"] == 80 + 120 + 120
    starred = re.findall(r"^(\S+) energy \* +(\S+ J)", ergon("report", "run").stdout, re.MULTILINE)
    assert sorted(starred) == [("package-0", "80.0 J"), ("psys", "240 J")]


def test_the_telemetry_table(ergon, run):
    sampler = run.process(role=SAMPLER)
    link = sampler.channel("ib0", TRAFFIC, NOBODY, False)
    clock = sampler.channel("gpu-0", FREQUENCY, NOBODY, False, uuid=UUIDS[0])
    for second, (sent, khz) in enumerate([(0, 1_000_000), (10**9, 1_000_000), (4 * 10**9, 2_000_000)]):
        sampler.sample(START_NS + second * 1000 * MS, {link: sent, clock: khz})
    sampler.write()
    run.process().write()
    report = ergon.report()
    keys = ("part", "unit", "total", "mean", "min", "max", "seconds")
    assert [tuple(row[key] for key in keys) for row in report.document["telemetry"]] == [
        ("ib0", "B", 4e9, 2e9, 1e9, 3e9, 2),
        ("gpu-0", "Hz", None, 1.5e9, 1e9, 2e9, 2),
    ]
    assert (report["[all]", "energy"]["total"], report["[all]", "energy"]["method"]) == (None, "unavailable")
    table = " ".join(ergon("report", "run").stdout.split())
    assert "ib0 sent 4.00 GB 2.00 GB/s 1.00 GB/s 3.00 GB/s" in table
    assert "gpu-0 clock 1.50 GHz 1.00 GHz 2.00 GHz" in table and UUIDS[0] in table


def test_joules_keep_their_microjoules_in_csv_and_the_table_shows_the_fit(ergon, run):
    node = Node(run, idle_w=0.00002)
    node.work(mixed(["hot", "cool"], 2000), {"hot": 100, "cool": 30})
    measured = node.sample()
    assert f"[all],energy,1,1,{measured:.6f},0.000000," in ergon("report", "run", "--format", "csv").stdout
    table = ergon("report", "run", "--sort", "energy").stdout
    assert table.index("hot") < table.index("cool") and "modelled" in table and "R^2" in table


@pytest.mark.parametrize("options", [["--no-archive"], ["--max-size", "64K", "--segment-size", "4K"]])
def test_a_real_program_with_a_played_sensor(ergon, options):
    sysfs = Sysfs(ergon.directory / "sys")
    counter = sysfs.zone(0, "package-0")
    command = [BUILD / "tests/programs/burner", counter.path, "3000"]
    result = ergon(
        "run", "-q", "-o", "run", "-e", "time", "--sample", *options, "--", *command, env=sysfs.env
    )
    hot, cool = map(float, result.stdout.split())
    report = ergon.report()
    assert report["[all]", "energy"]["total"] == pytest.approx(hot + cool, abs=1e-5)
    assert report["hot", "energy"]["total"] == pytest.approx(hot, rel=0.05)
    assert report["cool", "energy"]["total"] == pytest.approx(cool, rel=0.05)
    report.assert_adds_up()


@pytest.mark.parametrize("options", [[], ["--no-archive"]])
def test_threads_in_pid_namespaces_keep_their_own_joules(ergon, options):
    if ergon.execute("unshare", "-pf", "true").returncode:
        pytest.skip("needs the right to make a pid namespace")
    sysfs = Sysfs(ergon.directory / "sys")
    burner = f"unshare -pf {BUILD / 'tests/programs/burner'} {sysfs.zone(0, 'package-0').path} 200"
    options = ["-e", "time", "--sample", *options]
    ergon("run", "-q", "-o", "run", *options, "--", "sh", "-c", f"{burner}; {burner}", env=sysfs.env)
    rows = ergon.report("--by", "thread").rows
    hot = [row["total"] for row in rows if (row["unit"], row["metric"]) == ("hot", "energy")]
    assert len(hot) == 2 and all(hot)
