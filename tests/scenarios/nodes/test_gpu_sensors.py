"""The GPU sensors: against stand-ins that are built with the vendors' headers, and on a real NVIDIA GPU."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from runtimes import CACHE, NO_LEAK_CHECK, find
from sensors import Sysfs
from support import SOURCE
from warning_codes import find_warnings

PROGRAMS = SOURCE / "tests" / "programs" / "gpus"
GIB = 1 << 30
MHZ = 1e6

# From the vendors' headers.
NVML_NO_PERMISSION, NVML_DRIVER_NOT_LOADED, NVML_GPU_IS_LOST, NVML_VERSION_MISMATCH = 4, 9, 15, 18
ZE_DEVICE_LOST, ZE_NO_PERMISSION, ZE_UNINITIALIZED = 0x70000001, 0x70010000, 0x78000001
ZE_UNSUPPORTED = 0x78000003
RSMI_FILE_ERROR, AMDSMI_INIT_ERROR = 3, 18
HANG = -1


def nvml_flags():
    headers = CACHE.glob("cuda-nvml-dev/targets/*/include/nvml.h")
    return ["-I", find("cuda-nvml-dev", *headers).parent]


def rocm_smi_flags():
    return ["-I", find("librocm-smi-dev", "/usr/include/rocm_smi/rocm_smi.h").parents[1]]


def level_zero_flags():
    return ["-I", find("libze-dev", "/usr/include/level_zero/zes_ddi.h").parents[1]]


def amd_smi_flags():
    for place in map(Path, ("/usr/include", "/opt/rocm/include")):
        if (place / "amd_smi/amdsmi.h").exists():
            return ["-I", place]
    pytest.skip("needs amdsmi.h from ROCm 6.2 or later, which neither Debian 12 nor conda-forge has")


class Node:
    """A machine whose only sensor of the given name is a stand-in."""

    def __init__(self, ergon, sensor):
        self.ergon = ergon
        self.sensor = sensor
        self.place = ergon.directory / "stand-in"
        self.place.mkdir()
        self.sysfs = Sysfs(ergon.directory / "sys")
        self.env = {"STAND_IN": self.place, "LD_LIBRARY_PATH": self.place} | self.sysfs.env | NO_LEAK_CHECK

    def install(self, name, source, *flags):
        command = ["cc", "-shared", "-fPIC", "-o", self.place / name, PROGRAMS / source, *flags]
        subprocess.run(command, check=True)
        return self

    def set(self, name, value):
        (self.place / name).write_text(str(value))

    def work(self, *, then=None, command=":", **variables):
        """Records a command that does the stand-in's work, and then changes its settings."""
        settings = {"work": 1} | (then or {})
        script = "; ".join([command, *(f"echo {v} > '{self.place / k}'" for k, v in settings.items())])
        arguments = ("run", "-q", "-o", "run", "--sample", "--", "sh", "-c", script)
        result = self.ergon(*arguments, env=self.env | variables)
        assert result.returncode == 0, result.stderr
        self.printed = result.stdout
        report = self.ergon.report()
        self.channels = [c for c in report.document.get("telemetry", []) if c["sensor"] == self.sensor]
        self.warnings = report.warned("*", sensor=self.sensor)
        return self

    def values(self, part):
        """Totals of counters and means of levels, by name."""
        mine = [c for c in self.channels if c["part"] == part]
        return {c["name"]: c["mean"] if c["total"] is None else c["total"] for c in mine}

    def joules(self, in_total=True):
        energy = [c for c in self.channels if c["name"] == "energy" and c["in_total"] == in_total]
        return {c["part"]: c["total"] for c in energy}

    def devices(self):
        return sorted({(c["part"].split("-")[1], c["uuid"], c["model"]) for c in self.channels})

    def assert_one_warning(self, code, **fields):
        assert len(self.warnings) == 1 and find_warnings(self.warnings, code, **fields), self.warnings


@pytest.mark.parametrize("library", ["nvml", "level_zero", "rocm_smi", "amd_smi"])
def test_layouts_and_constants_agree_with_the_vendors_header(library):
    flags = globals()[f"{library}_flags"]()
    subprocess.run(["cc", "-fsyntax-only", *flags, PROGRAMS / f"layouts_{library}.c"], check=True)


@pytest.fixture
def nvidia(ergon):
    return Node(ergon, "nvml").install("libnvidia-ml.so.1", "nvml.c", *nvml_flags())


def test_nvml_gives_every_quantity_of_every_gpu(nvidia):
    nvidia.work(CUDA_VISIBLE_DEVICES=1)
    assert nvidia.devices() == [
        ("0", "0123abcd-0000-1111-2222-000000000001", "Stand-in 1"),
        ("1", "0123abcd-0000-1111-2222-000000000002", "Stand-in 2"),
    ]
    assert nvidia.values("gpu-0") == pytest.approx(
        {
            "energy": 300,
            "sm clock": 1401 * MHZ,
            "memory clock": 2601 * MHZ,
            "busy": 71,
            "memory busy": 20,
            "memory used": 5 * GIB,
            "nvlink sent": 4000 * 1024,
            "nvlink received": 12000 * 1024,
        }
    )
    assert "nvlink sent" not in nvidia.values("gpu-1")
    assert nvidia.joules() == {"gpu-0": 300, "gpu-1": 600}
    assert not nvidia.warnings


def test_nvmls_power_fills_in_between_readings_of_its_counter(nvidia):
    nvidia.set("power", 20_000)
    nvidia.work(command="sleep 1.5")
    (energy,) = [c for c in nvidia.channels if (c["part"], c["name"]) == ("gpu-0", "energy")]
    assert (energy["total"], energy["min"]) == (pytest.approx(300, rel=0.05), pytest.approx(20, rel=0.2))


def test_a_slow_read_of_nvmls_counter_leaves_no_gap_in_its_power(nvidia):
    nvidia.set("power", 20_000)
    nvidia.work(command=f"echo 60 > '{nvidia.place}/energy cpu ms'; sleep 10")  # it is read after 6 s
    (energy,) = [c for c in nvidia.channels if (c["part"], c["name"]) == ("gpu-0", "energy")]
    assert energy["fit"]["intervals"] >= 16  # of 0.5 s, or a period more


def test_nvmls_counter_is_read_less_often_where_it_costs_more(nvidia):
    nvidia.set("power", 20_000)
    nvidia.set("energy cpu ms", 15)
    log = nvidia.place / "reads"
    nvidia.work(command="sleep 7", ENERGY_READS=log)
    assert log.read_text().split() == ["1", "2", "1", "2"]  # at the start and the end


def test_an_older_nvml_counts_reserved_memory_as_used(nvidia):
    nvidia.install("libnvidia-ml.so.1", "nvml.c", "-DOLD", *nvml_flags()).work()
    assert nvidia.values("gpu-0")["memory used"] == 6 * GIB


def test_nvml_without_a_driver_is_silent(nvidia):
    nvidia.set("init", NVML_DRIVER_NOT_LOADED)
    assert (nvidia.work().channels, nvidia.warnings) == ([], [])


def test_nvml_that_cannot_start_is_explained(nvidia):
    nvidia.set("init", NVML_VERSION_MISMATCH)
    nvidia.work().assert_one_warning("gpu-call-failed", attempt="start", remedy="nvidia-smi")


def test_a_library_that_lacks_a_function_is_explained(nvidia):
    nvidia.install("libnvidia-ml.so.1", "nvml.c", "-DnvmlDeviceGetUUID=renamed", *nvml_flags())
    nvidia.work().assert_one_warning("library-too-old", symbol="nvmlDeviceGetUUID")


def test_a_damaged_library_is_explained(nvidia):
    nvidia.set("libnvidia-ml.so.1", "not a library")
    nvidia.work().assert_one_warning("library-broken", library="libnvidia-ml.so.1")


def test_a_forbidden_gpu_leaves_the_others(nvidia):
    nvidia.set("first device", NVML_NO_PERMISSION)
    nvidia.work().assert_one_warning("gpu-call-failed", attempt="open a GPU", remedy="access")
    assert list(nvidia.joules().values()) == [600]


def test_a_gpu_that_is_lost_during_the_run_gives_one_warning(nvidia):
    nvidia.work(then={"energy": NVML_GPU_IS_LOST}).assert_one_warning("gpu-call-failed", error="GPU is lost")
    assert nvidia.values("gpu-1")["sm clock"] == 1402 * MHZ


def test_a_library_that_hangs_is_dropped_and_other_sensors_go_on(nvidia):
    package = nvidia.sysfs.zone(0, "package-0")
    nvidia.work(command=package.command(7_000_000), then={"energy": HANG}).assert_one_warning("*-hangs*")
    assert [c["total"] for c in nvidia.ergon.report().document["telemetry"] if c["part"] == "package-0"] == [
        7
    ]


@pytest.fixture(scope="module")
def level_zero_driver(tmp_path_factory):
    """The loaders refuse a driver that lacks any of the tables that they know."""
    flags = level_zero_flags()
    headers = "".join(path.read_text() for path in (flags[1] / "level_zero").glob("ze*_ddi.h"))
    getters = set(re.findall(r"^(ze\w+ProcAddrTable)\(", headers, re.MULTILINE))
    place = tmp_path_factory.mktemp("level-zero")
    (place / "empty.c").write_text(
        "".join(f"__attribute__((weak)) int {g}() {{ return 0; }}\n" for g in getters)
    )
    sources = (PROGRAMS / "level_zero.c", place / "empty.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", place / "driver.so", *sources, *flags], check=True)
    return place / "driver.so"


def behind_loader(ergon, driver, mode):
    if mode == "modern":
        loader = find("level-zero", CACHE / "level-zero/lib/libze_loader.so.1")
    else:
        loader = find("libze-dev", *Path("/usr/lib").glob("*/libze_loader.so.1"))
        if b"zesInit" in loader.read_bytes():
            pytest.skip("this system's Level Zero loader is too new to need the legacy mode")
    node = Node(ergon, "level-zero")
    node.env |= {"LD_LIBRARY_PATH": loader.parent, "ZE_ENABLE_ALT_DRIVERS": driver}
    return node


@pytest.fixture
def intel(ergon, level_zero_driver):
    return behind_loader(ergon, level_zero_driver, "modern")


@pytest.mark.parametrize("mode", ["modern", "legacy"])
def test_level_zero_shows_the_sampler_every_device_and_the_rank_its_own(ergon, level_zero_driver, mode):
    rank = ergon.directory / "rank"
    subprocess.run(["cc", "-o", rank, PROGRAMS / "level_zero_rank.c", "-lze_loader"], check=True)
    node = behind_loader(ergon, level_zero_driver, mode)
    node.work(command="./rank; echo ${ZES_ENABLE_SYSMAN-unset} $ZE_AFFINITY_MASK", ZE_AFFINITY_MASK=1)
    assert node.printed == "1\nunset 1\n"
    assert node.devices() == [
        ("0", "a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf", f"Stand-in, {mode}"),
        ("1", "b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf", f"Stand-in, {mode}"),
        ("2", "c0c1c2c3-c4c5-c6c7-c8c9-cacbcccdcecf", f"Stand-in, {mode}"),
    ]
    assert node.joules() == {"gpu-0": 300, "gpu-1": 300, "gpu-2": 9}
    assert node.values("gpu-1") == {"energy": 300}
    assert node.values("gpu-1-package") == {"energy": 250}
    assert node.values("gpu-1-tile-0") == pytest.approx(
        {
            "energy": 100,
            "clock": 1600 * MHZ,
            "compute busy": 75,
            "memory used": 5 * GIB,
            "memory used 2": 6 * GIB,
            "memory read": 6400,
            "memory written": 3200,
            "port 3 received": 700,
            "port 3 sent": 900,
        }
    )
    assert node.values("gpu-1-tile-1") == pytest.approx({"energy": 120, "clock": 1550 * MHZ, "copy busy": 10})
    assert not node.warnings


def test_a_driver_without_zesinit_is_read_in_the_legacy_mode(intel):
    intel.set("zesInit", ZE_UNSUPPORTED)
    assert {model for _, _, model in intel.work().devices()} == {"Stand-in, legacy"}


def test_level_zeros_deprecated_fields_are_not_relied_on(intel):
    intel.set("no deprecated fields", 1)
    intel.sysfs.zone(0, "package-0")
    assert intel.work().devices()[1] == ("1", "b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf", "Stand-in, extended")
    assert intel.joules() == {"gpu-0": 300, "gpu-1": 300}
    assert intel.values("gpu-1-tile-0")["memory used"] == 5 * GIB


def test_an_integrated_gpu_is_not_added_to_the_package_that_holds_it(intel):
    intel.sysfs.zone(0, "package-0")
    assert intel.work().joules() == {"gpu-0": 300, "gpu-1": 300}
    assert intel.joules(in_total=False)["gpu-2"] == 9


def test_without_the_cards_counter_its_package_stands_for_it(intel):
    intel.set("card energy", ZE_UNSUPPORTED)
    assert intel.work().joules() == {"gpu-0": 250, "gpu-1": 250, "gpu-2": 9}


@pytest.mark.parametrize("wrap", [262_144, 0])
def test_energy_is_whole_past_262144_joules_whether_or_not_the_counter_wraps(intel, wrap):
    intel.set("start", 262_140)
    intel.set("wrap", wrap)
    assert intel.work().joules() == {"gpu-0": 300, "gpu-1": 300, "gpu-2": 9}


def test_a_reset_is_not_taken_for_a_wrap(intel):
    intel.set("start", 100_000)
    assert intel.work(then={"start": 0}).channels
    assert all(joules <= 300 for joules in intel.joules().values())


def test_level_zero_without_a_device_is_silent(intel):
    intel.set("zesInit", ZE_UNINITIALIZED)
    intel.set("zeInit", ZE_UNINITIALIZED)
    assert (intel.work().channels, intel.warnings) == ([], [])


def test_forbidden_energy_is_explained_and_the_rest_is_read(intel):
    intel.set("energy", ZE_NO_PERMISSION)
    intel.work().assert_one_warning("gpu-call-failed", attempt="energy", error="permission denied")
    assert not intel.joules()
    assert intel.values("gpu-0-tile-0")["clock"] == 1600 * MHZ


def test_a_level_zero_device_that_is_lost_gives_one_warning(intel):
    intel.work(then={"energy": ZE_DEVICE_LOST}).assert_one_warning(
        "gpu-call-failed", error="the device was lost"
    )


@pytest.fixture
def amd(ergon):
    node = Node(ergon, "amd-smi")
    node.sysfs.file("module/amdgpu/initstate", "live")
    return node


def assert_reads_both_amd_cards(node):
    """The first card's second partition is left out, and so is what the second card cannot measure."""
    levels = {"clock": 1700 * MHZ, "memory clock": 1600 * MHZ}
    assert node.values("gpu-0") == pytest.approx(
        levels | {"energy": 305, "busy": 80, "memory busy": 30, "memory used": 5 * GIB}
    )
    assert node.values("gpu-1") == pytest.approx(levels | {"busy": 82, "memory used": 7 * GIB})
    assert node.joules() == pytest.approx({"gpu-0": 305})


def with_both_libraries(amd):
    amd.install("libamd_smi.so", "amd_smi.c", "-I/opt/rocm/include")
    return amd.install("librocm_smi64.so", "rocm_smi.c", *rocm_smi_flags())


def test_amd_smi_is_preferred(amd):
    assert_reads_both_amd_cards(with_both_libraries(amd).work())
    assert amd.devices() == [
        ("0", "01ff74a1-0000-1000-8023-000000000000", "AMD SMI stand-in 0"),
        ("1", "01ff74a1-0000-1000-8023-000000000002", "AMD SMI stand-in 2"),
    ]
    assert not amd.warnings


@pytest.mark.parametrize("release", ["ROCM5", "ROCM6"])
def test_rocm_smi_takes_over_from_an_amd_smi_that_fails(amd, release):
    with_both_libraries(amd).install("librocm_smi64.so", "rocm_smi.c", f"-D{release}", *rocm_smi_flags())
    amd.set("amdsmi_init", AMDSMI_INIT_ERROR)
    assert_reads_both_amd_cards(amd.work())
    assert amd.devices() == [
        ("0", "00000000-0000-0000-0123-456789abcdef", "ROCm SMI stand-in 0"),
        ("1", "00000001-0000-c500-0000-000000000000", "ROCm SMI stand-in 2"),
    ]
    amd.assert_one_warning("gpu-call-failed", library="AMD SMI", attempt="start")


def as_release(amd, number, name=None):
    amd.set("release", number)
    return amd.install(name or f"libamd_smi.so.{number}", "amd_smi.c", "-I/opt/rocm/include")


@pytest.mark.parametrize(("release", "starts"), [(27, 1), (41, 2)])
def test_any_release_of_amd_smi_is_read_and_only_a_new_one_is_tried_first(amd, release, starts):
    assert_reads_both_amd_cards(as_release(amd, release).work())
    assert not amd.warnings
    assert len((amd.place / "starts").read_text().splitlines()) == starts


@pytest.mark.parametrize(
    ("setting", "value", "fate"), [("energy crashes", 1, "crashed"), ("amdsmi_init", HANG, "hung")]
)
def test_rocm_smi_takes_over_from_a_new_amd_smi_that_fails_its_trial(amd, setting, value, fate):
    amd.set(setting, value)
    amd.set("release", 28)
    assert_reads_both_amd_cards(with_both_libraries(amd).work())
    amd.assert_one_warning("amd-smi-failed-trial", fate=fate)


def test_a_structure_that_has_grown_is_not_read_and_the_rest_is(amd):
    amd.set("clocks have grown", 1)
    as_release(amd, 28).work().assert_one_warning("gpu-library-changed", attempt="read the clock")
    assert amd.values("gpu-0") == pytest.approx(
        {"energy": 305, "busy": 80, "memory busy": 30, "memory used": 5 * GIB}
    )


def test_amd_smi_is_found_in_rocms_wheel(amd):
    (amd.place / "site/_rocm_sdk_core/lib").mkdir(parents=True)
    as_release(amd, 27, "site/_rocm_sdk_core/lib/libamd_smi.so.27")
    assert_reads_both_amd_cards(amd.work(PYTHONPATH=amd.place / "site"))


def with_pci_devices(amd, chip, *buses):
    for bus in buses:
        amd.sysfs.file(f"bus/pci/drivers/amdgpu/0001:{bus}:00.0/device", chip)
    return with_both_libraries(amd)


@pytest.mark.parametrize("library", ["AMD SMI", "ROCm SMI"])
def test_the_dies_of_an_mi250_are_one_card(amd, library):
    amd.set("amdsmi_init", AMDSMI_INIT_ERROR if library == "ROCm SMI" else 0)
    with_pci_devices(amd, "0x740c", "c1", "c5").work()
    assert amd.joules() == pytest.approx({"gpu-0": 305})
    assert [amd.values(f"gpu-0-die-{die}")["busy"] for die in range(2)] == [80, 82]
    assert len({channel["uuid"] for channel in amd.channels}) == 2


def test_dies_of_two_cards_are_not_paired_where_the_job_may_open_only_those(amd):
    with_pci_devices(amd, "0x7408", "b1", "c1", "c5", "d1").work()
    assert {channel["part"] for channel in amd.channels} == {"gpu-0", "gpu-0-die-1", "gpu-1-die-0"}


def test_hwmon_gives_an_mi250s_energy_once_whichever_die_counts_it(amd):
    _, (counter,) = [
        amd.sysfs.hwmon(n, "amdgpu", [None], f"0001:{bus}:00.0") for n, bus in enumerate(("c1", "c5"))
    ]
    counter.set(1_000_000)
    with_pci_devices(amd, "0x740c", "c1", "c5").work(command=counter.command(306_000_000))
    channels = amd.ergon.report().document["telemetry"]
    assert [(c["part"], c["in_total"]) for c in channels if c["sensor"] == "hwmon"] == [("gpu-0", False)]


def test_mi210s_have_one_die_each(amd):
    assert_reads_both_amd_cards(with_pci_devices(amd, "0x740f", "c1", "c5").work())


def test_amds_libraries_are_not_asked_without_the_kernels_driver(amd):
    shutil.rmtree(amd.sysfs.root / "module")
    assert (with_both_libraries(amd).work().channels, amd.warnings) == ([], [])


def test_an_amd_counter_that_fails_during_the_run_gives_one_warning(amd):
    with_both_libraries(amd).work(then={"energy": RSMI_FILE_ERROR}).assert_one_warning(
        "gpu-call-failed", attempt="read a GPU"
    )


def nvidia_smi(ergon):
    """Each GPU's readings, by UUID."""
    fields = ["uuid", "name", "power.draw", "clocks.sm", "clocks.mem", "memory.used"]
    result = ergon.execute("nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits")
    rows = [dict(zip(fields, line.split(", "), strict=False)) for line in result.stdout.splitlines()]
    return {row["uuid"].removeprefix("GPU-"): row for row in rows} if result.returncode == 0 else {}


def test_an_idle_nvidia_gpu_reads_as_nvidia_smi_says(ergon):
    before = nvidia_smi(ergon) if shutil.which("nvidia-smi") else {}
    if not before:
        pytest.skip("needs an NVIDIA GPU")
    result = ergon("run", "-q", "-o", "run", "--sample", "--", "sleep", "3", env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.returncode == 0, result.stderr
    after = nvidia_smi(ergon)
    report = ergon.report()
    channels = {(c["uuid"], c["name"]): c for c in report.document["telemetry"] if c["sensor"] == "nvml"}
    assert {uuid for uuid, _ in channels} == set(before)
    assert not report.warned("*", sensor="nvml")

    for uuid in before:
        assert channels[uuid, "energy"]["model"] == before[uuid]["name"]
        for name, field, unit, margin in (
            ("energy", "power.draw", 1, 0.15),
            ("sm clock", "clocks.sm", MHZ, 0.02),
            ("memory clock", "clocks.mem", MHZ, 0.02),
            ("memory used", "memory.used", 1 << 20, 0.02),
        ):
            low, high = sorted(float(readings[uuid][field]) for readings in (before, after))
            ours = channels[uuid, name]["mean"] / unit
            print(f"{name}: ergon {ours:.1f}, nvidia-smi {low} to {high}")
            assert low * (1 - margin) - 1 <= ours <= high * (1 + margin) + 1, name
