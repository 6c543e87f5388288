"""The node's sensors, on sysfs fixtures and on this machine's own kernel."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sensors import RAPL_RANGE_UJ, Sysfs
from support import Ergon, Report, clean_environment
from warning_codes import find_warnings

JOULE = 1_000_000


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path / "sys")


class Sampled:
    """A run that is under way, and once it has ended its `report`."""

    def __init__(self, ergon):
        self.ergon = ergon
        self.report = None

    def look(self):
        return self.report or Report(json.loads(self.ergon("report", "run", "--format", "json").stdout))

    def channels(self):
        return {(c["sensor"], c["part"], c["name"]): c for c in self.look().document["telemetry"]}

    def joules(self):
        """Every energy metric's total."""
        rows = [row for row in self.look().rows if row["unit"] == "[all]" and row["total"] is not None]
        return {row["metric"]: row["total"] for row in rows if row["metric"].startswith("energy")}

    def sensor_warnings(self):
        return [w for w in self.look().diagnostics if "sensor" in w["fields"] or w["code"] == "no-energy"]

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def settle(self, key=("powercap", "package-0", "energy")):
        """Waits until a channel has been read from start to finish since now."""

        def seconds():
            return self.channels().get(key, {}).get("seconds")

        for _ in range(2):
            before = seconds()
            self.wait(lambda before=before: seconds() != before)


@contextlib.contextmanager
def sampling(ergon, sysfs=None):
    """The measured program echoes a line to show that it has started, and ends with its input."""
    options = ["-q", "-o", "run", "-e", "time", "--sample-period", "10"]
    with subprocess.Popen(
        [*ergon.prefix, ergon.binary, "run", *options, "--", "sh", "-c", "echo && cat"],
        cwd=ergon.directory,
        env=clean_environment(**(sysfs.env if sysfs else {})),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline() == b"\n"
        run = Sampled(ergon)
        yield run
    assert process.returncode == 0
    run.report = ergon.report()


def gain(ergon, sysfs, values):
    """A run in which each file goes from what it holds to the given value."""
    with sampling(ergon, sysfs) as run:
        for file, value in values:
            file.set(value)
    return run


def test_cores_are_inside_their_package_and_memory_is_added(ergon, sysfs):
    joules = {"package-0": 100, "core-0": 60, "dram-0": 10, "package-1": 50, "core-1": 20, "dram-1": 5}
    files = sysfs.two_sockets()
    run = gain(ergon, sysfs, [(files[part], value * JOULE) for part, value in joules.items()])
    assert run.joules() == pytest.approx({"energy": 165} | {f"energy:{p}": j for p, j in joules.items()})
    assert run.sensor_warnings() == []


def test_psys_covers_the_package_and_mmio_repeats_it(ergon, sysfs):
    values = [
        (sysfs.zone(0, "package-0"), 30 * JOULE),
        (sysfs.zone(0, "package-0", control="intel-rapl-mmio"), 31 * JOULE),
        (sysfs.zone(1, "psys"), 50 * JOULE),
    ]
    run = gain(ergon, sysfs, values)
    assert run.joules() == pytest.approx({"energy": 50, "energy:psys": 50, "energy:package-0": 30})
    assert run.channels()["powercap", "package-0", "energy by mmio"]["total"] == pytest.approx(31)


@pytest.mark.parametrize("psys_joules", [0, 20])
def test_a_psys_below_its_package_is_not_believed(ergon, sysfs, psys_joules):
    values = [(sysfs.zone(0, "package-0"), 80 * JOULE), (sysfs.zone(1, "psys"), psys_joules * JOULE)]
    run = gain(ergon, sysfs, values)
    assert run.joules() == pytest.approx({"energy": 80, "energy:package-0": 80})
    assert run.report.warned("energy-*", part="psys")


@pytest.mark.parametrize(
    ("vendor", "core"), [(0, {"energy:core-0": 3}), (2, {}), (9, {})], ids=["Intel", "AMD", "Hygon"]
)
def test_a_core_zone_that_counts_one_core_is_left_out(ergon, sysfs, vendor, core):
    sysfs.file("devices/system/cpu/modalias", f"cpu:type:x86,ven{vendor:04}fam0019mod0001:feature:,0000")
    values = [(sysfs.zone(0, "package-0"), 80 * JOULE), (sysfs.zone("0:0", "core"), 3 * JOULE)]
    assert gain(ergon, sysfs, values).joules() == pytest.approx({"energy": 80, "energy:package-0": 80} | core)


@pytest.mark.parametrize(
    ("second_start", "expected"),
    [
        (7, {"energy": 40, "energy:package-0": 40}),
        (900, {"energy": 80, "energy:package-0-die-0": 40, "energy:package-0-die-1": 40}),
    ],
    ids=["one counter", "a counter each"],
)
def test_dies_are_added_only_if_each_has_a_counter(ergon, sysfs, second_start, expected):
    starts = [7 * JOULE, second_start * JOULE]
    values = [(sysfs.zone(n, f"package-0-die-{n}", uj), uj + 40 * JOULE) for n, uj in enumerate(starts)]
    assert gain(ergon, sysfs, values).joules() == pytest.approx(expected)


def test_wraps_are_taken_out(ergon, sysfs):
    package = sysfs.zone(0, "package-0", 90 * JOULE, range_uj=100 * JOULE)
    with sampling(ergon, sysfs) as run:
        for joules in (20, 55, 95, 5):
            package.set(joules * JOULE)
            run.settle()
    assert run.joules()["energy"] == pytest.approx(115)


def test_a_wrap_at_the_real_range_and_then_a_reset(ergon, sysfs):
    package = sysfs.zone(0, "package-0", RAPL_RANGE_UJ - 10 * JOULE)
    with sampling(ergon, sysfs) as run:
        for joules in (20, 1, 4):
            package.set(joules * JOULE)
            run.settle()
    assert run.joules()["energy"] == pytest.approx(33)


def test_a_file_may_be_rewritten_in_place_with_space_around_its_value(ergon, sysfs):
    package = sysfs.zone(0, "package-0")
    with sampling(ergon, sysfs) as run:
        for joules in range(5, 301, 5):
            package.path.write_text(f" {joules * JOULE} \n")
            # Truncating can take so long that the file would be empty at every look.
            time.sleep(0.005)
    assert run.joules()["energy"] == pytest.approx(300)
    assert run.sensor_warnings() == []


def make_pipe(path):
    os.mkfifo(path.with_name("pipe"))
    path.with_name("pipe").replace(path)


FAULTS = {
    "vanished": (Path.unlink, "sensor-file-unreadable"),
    "garbled": (lambda path: path.write_text("12 monkeys\n"), "sensor-file-garbled"),
    "negative": (lambda path: path.write_text("-1\n"), "sensor-file-garbled"),
    "too large": (lambda path: path.write_text("9" * 30), "sensor-file-garbled"),
    "empty": (lambda path: path.write_text(""), "sensor-file-garbled"),
    "a pipe": (make_pipe, "sensor-file-unreadable"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_goes_bad_gives_one_warning_and_costs_no_other(ergon, sysfs, fault):
    damage, code = FAULTS[fault]
    files = sysfs.two_sockets()
    with sampling(ergon, sysfs) as run:
        files["dram-0"].set(2 * JOULE)
        run.settle(("powercap", "dram-0", "energy"))
        damage(files["dram-0"].path)
        damage(files["core-1"].path)
        run.wait(run.sensor_warnings)
        files["package-1"].set(40 * JOULE)
    (warning,) = run.sensor_warnings()
    assert find_warnings([warning], code, sensor="powercap"), warning
    assert run.joules()["energy"] == pytest.approx(42)


def test_a_mirror_stands_in_for_a_sensor_that_is_bad_from_the_start(ergon, sysfs):
    sysfs.zone(0, "package-0", "junk")
    _, socket = sysfs.hwmon(0, "amd_energy", ["Ecore000", "Esocket0"])
    run = gain(ergon, sysfs, [(socket, 25 * JOULE)])
    assert run.joules() == pytest.approx({"energy": 25, "energy:package-0": 25})
    assert len(run.sensor_warnings()) == 1


def test_with_no_sensor_there_is_a_reason_and_no_joules(ergon, sysfs):
    run = gain(ergon, sysfs, [])
    (warning,) = run.sensor_warnings()
    assert (warning["code"], warning["causes"]) == ("no-energy", ["no-energy-sensor"])
    assert run.joules() == {}


def test_counters_that_only_root_may_read_come_with_the_remedy(unprivileged):
    sysfs = Sysfs(unprivileged.directory / "sys")
    for file in sysfs.two_sockets().values():
        file.path.chmod(0)
    sysfs.power_pmu({"energy-pkg": 100})
    run = gain(unprivileged, sysfs, [])
    (warning,) = run.sensor_warnings()
    assert (warning["code"], warning["causes"]) == (
        "no-energy",
        ["sensor-file-unreadable", "power-event-failed"],
    )
    assert warning["fields"]["error"] == "Permission denied" and "chmod a+r" in warning["fields"]["remedy"]
    assert run.joules() == {}


def test_the_power_pmu_is_scaled_and_yields_to_powercap(perf, sysfs):
    if os.geteuid() != 0:
        pytest.skip("counting on a whole CPU needs root")
    sysfs.power_pmu({"energy-pkg": 100, "energy-cores": 60, "energy-ram": 10})
    dram = sysfs.zone("0:0", "dram")
    package = ("perf-power", "package-0", "energy")
    before = time.monotonic()
    with sampling(perf, sysfs) as run:
        dram.set(JOULE)
        time.sleep(1)
    most_seconds = time.monotonic() - before
    channels = run.channels()
    # The counters run in real time. However late a reading comes, the first and the last enclose the sleep.
    for key, watts in ((package, 100), (("perf-power", "core-0", "energy"), 60)):
        joules, seconds, mean = (channels[key][figure] for figure in ("total", "seconds", "mean"))
        assert 1 <= joules / watts <= most_seconds and 1 <= seconds <= most_seconds
        assert mean == pytest.approx(joules / seconds, rel=1e-3)
    assert run.joules()["energy"] == pytest.approx(channels[package]["total"] + 1)


def test_hwmon_knows_cards_and_their_parts(ergon, sysfs):
    card, package = sysfs.hwmon(0, "xe", ["card", "pkg"], "0000:9a:00.0")
    (older,) = sysfs.hwmon(1, "i915", [None], "0000:3b:00.0")
    (tile,) = sysfs.hwmon(2, "i915_gt0", [None], "0000:3b:00.0")
    (rail,) = sysfs.hwmon(3, "ina238", ["Fan Rail"])
    values = [(card, 50), (package, 40), (older, 20), (tile, 15), (rail, 3)]
    run = gain(ergon, sysfs, [(file, joules * JOULE) for file, joules in values])
    parts = {"gpu-1": 50, "gpu-1-package": 40, "gpu-0": 20, "gpu-0-tile-0": 15, "ina238-fan-rail": 3}
    assert run.joules() == pytest.approx({"energy": 70} | {f"energy:{p}": j for p, j in parts.items()})


def test_a_cray_node_covers_all_else(ergon, sysfs):
    joules = {"energy": 900, "cpu_energy": 200, "memory_energy": 50, "accel0_energy": 500}
    files = sysfs.cray(*joules)
    values = [(files[name], value) for name, value in joules.items()]
    run = gain(ergon, sysfs, [*values, (sysfs.zone(0, "package-0"), 190 * JOULE)])
    parts = {"node": 900, "cpus": 200, "dram": 50, "accel-0": 500, "package-0": 190}
    assert run.joules() == pytest.approx({"energy": 900} | {f"energy:{p}": j for p, j in parts.items()})


def traffic(run):
    return {key[1:]: c["total"] for key, c in run.channels().items() if key[2] in ("received", "sent")}


def test_infiniband_counts_words_and_containers_interfaces_are_left_out(ergon, sysfs):
    for name in ("lo", *(f"veth{number}" for number in range(200))):
        sysfs.interface(name, physical=False)
    files = [*sysfs.infiniband(), *sysfs.interface("eth0")]
    assert traffic(gain(ergon, sysfs, zip(files, (1000, 2000, 30, 40), strict=True))) == {
        ("mlx5_0-port-1", "received"): 4000,
        ("mlx5_0-port-1", "sent"): 8000,
        ("eth0", "received"): 30,
        ("eth0", "sent"): 40,
    }


def test_an_adapter_without_the_standard_counters_counts_bytes(ergon, sysfs):
    own = [
        f"class/infiniband/{a}/ports/1/hw_counters/{d}_bytes"
        for a in ("efa_0", "mlx5_0")
        for d in ("rx", "tx")
    ]
    files = [*map(sysfs.file, own), *sysfs.infiniband()]
    assert traffic(gain(ergon, sysfs, zip(files, (1001, 2002, 7, 7, 10, 20), strict=True))) == {
        ("efa_0-port-1", "received"): 1001,
        ("efa_0-port-1", "sent"): 2002,
        ("mlx5_0-port-1", "received"): 40,
        ("mlx5_0-port-1", "sent"): 80,
    }


SEND_FRAMES = """
import socket
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind(("near", 0))
for _ in range(50):
    link.send(bytes(12) + b"\\x88\\xb5" + bytes(986))
"""


def test_real_traffic_in_a_private_network(ergon):
    setup = (
        "mount -t sysfs sysfs /sys && ip link add near type veth peer name far && "
        "for end in near far; do ip link set $end addrgenmode none; ip link set $end up; done && "
        "until grep -q up /sys/class/net/near/operstate; do sleep 0.05; done"
    )
    inside = Ergon(ergon.directory, prefix=["unshare", "-mn", "sh", "-c", f'{setup} && exec "$@"', "sh"])
    if inside.execute("true").returncode != 0:
        pytest.skip("needs iproute2, veth and the right to make a network namespace")
    result = inside("run", "-q", "-o", "run", "--sample", "--", sys.executable, "-c", SEND_FRAMES)
    assert result.returncode == 0, result.stderr
    assert traffic(Sampled(ergon)) == {
        ("near", "sent"): 50_000,
        ("near", "received"): 0,
        ("far", "sent"): 0,
        ("far", "received"): 50_000,
    }


def test_frequency_is_the_mean_of_the_cpus_that_are_online(ergon, sysfs):
    for policy, khz in enumerate((1_000_000, 3_000_000, "<unknown>")):
        sysfs.cpu_frequency(policy, khz)
    channel = gain(ergon, sysfs, []).channels()["cpufreq", "cpus", "frequency"]
    assert channel["mean"] == pytest.approx(2e9)


def test_utilisation_and_memory_follow_proc(private_mounts, sysfs, tmp_path):
    stat, meminfo = tmp_path / "stat", tmp_path / "meminfo"
    stat.write_text("cpu  100 0 100 700 100 0 0 0 50 0\n")
    meminfo.write_text("MemTotal: 8000 kB\nMemFree: 1000 kB\nMemAvailable: 3000 kB\n")
    inside = private_mounts(f"mount --bind {stat} /proc/stat && mount --bind {meminfo} /proc/meminfo")
    with sampling(inside, sysfs):
        stat.write_text("cpu  120 2 105 760 105 1 2 5 60 0\n")
    channels = Sampled(inside).channels()
    assert channels["cpu", "cpus", "utilisation"]["max"] == pytest.approx(30)
    assert channels["memory", "node", "memory used"]["max"] == 5000 * 1024


def test_this_machines_own_proc_is_understood(ergon):
    with sampling(ergon) as run:
        run.settle(("cpu", "cpus", "utilisation"))
    channels = run.channels()
    assert 0 <= channels["cpu", "cpus", "utilisation"]["mean"] <= 100
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 1 << 20 < channels["memory", "node", "memory used"]["mean"] < installed


def test_with_no_quick_sensor_the_sampler_starts_no_more_threads(private_mounts, tmp_path):
    """In a pid namespace of its own, the next pid tells how many threads have started."""
    (tmp_path / "empty").mkdir()
    ergon = private_mounts("unshare -pf true && touch blank && mount --bind blank /proc/meminfo")
    blank = 'mount --bind blank /proc/meminfo && mount --bind blank /proc/stat && exec "$@"'
    inside = ["unshare", "-pf", "--mount-proc", "sh", "-c", blank, "sh"]
    script = "sleep 0.2; sh -c 'echo $$'; sleep 0.5; sh -c 'echo $$'"
    command = [ergon.binary, "run", "-q", "-o", "run", "--sample", "--no-stacks", "--", "sh", "-c", script]
    result = ergon.execute(*inside, *command, env={"ERGON_SYSFS_ROOT": tmp_path / "empty"})
    first, last = map(int, result.stdout.split())
    assert last - first < 10
