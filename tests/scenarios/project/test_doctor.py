"""ergon doctor, on this machine and on made-up ones. tests/arm64 tries its sysctls on a real kernel."""

import json
import mmap
import os
import platform
import re
import resource
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from cuda_support import STAND_IN, STAND_IN_CUPTI_12
from nodes.test_gpu_sensors import NVML_VERSION_MISMATCH, Node, nvml_flags
from runtimes import NO_LEAK_CHECK
from sensors import Sysfs
from support import BUILD, SANITIZED, SOURCE, Ergon
from warning_codes import find_warnings

PROGRAMS = BUILD / "tests" / "programs"
NVIDIA, AMD, INTEL, HUAWEI = 0x10DE, 0x1002, 0x8086, 0x19E5
VGA, THREE_D, ACCELERATOR, ETHERNET = 0x030000, 0x030200, 0x120000, 0x020000

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86-64")


def has(finding, code, **fields):
    return bool(finding["diagnostic"] and find_warnings([finding["diagnostic"]], code, **fields))


def examine(ergon, *checks, env=None):
    result = ergon("doctor", "--format", "json", *checks, env=NO_LEAK_CHECK | (env or {}))
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def check(ergon, name, env=None):
    (finding,) = examine(ergon, name, env=env)["checks"]
    return finding


def commands(finding):
    return re.findall(r"run '([^']*)'", finding["remedy"])


def after(ergon, script):
    """ergon, started by a shell that has run the script."""
    return Ergon(ergon.directory, ergon.build, [*ergon.prefix, "bash", "-c", f'{script} && exec "$@"', "-"])


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path / "sys")


def plug_in(sysfs, vendor, kind=THREE_D):
    sysfs.file("bus/pci/devices/0000:01:00.0/vendor", hex(vendor))
    sysfs.file("bus/pci/devices/0000:01:00.0/class", f"{kind:#08x}")


def add_pmu(sysfs, name="cpu", **files):
    for file, value in ({"type": 4} | files).items():
        sysfs.file(f"bus/event_source/devices/{name}/{file}", value)


@pytest.fixture
def made_up(private_mounts, tmp_path):
    """Returns ergon where files of its own cover /proc/sys/kernel and /run. The real settings stay."""

    def with_settings(container=False, **settings):
        (tmp_path / "kernel").mkdir(exist_ok=True)
        for name, value in settings.items():
            (tmp_path / "kernel" / name).write_text(f"{value}\n")
        marker = " && touch /run/.containerenv" if container else ""
        return private_mounts(f"mount --bind kernel /proc/sys/kernel && mount -t tmpfs none /run{marker}")

    return with_settings


def test_every_shortfall_has_a_cause_and_a_remedy_in_both_formats(ergon):
    findings = examine(ergon)["checks"]
    table = ergon("doctor", env=NO_LEAK_CHECK | {"COLUMNS": 70}).stdout
    for finding in findings:
        assert (finding["cause"] is None) == (finding["status"] == "ok"), finding
        assert (finding["remedy"] is None) == (finding["status"] in ("ok", "absent")), finding
        assert (finding["remedy"] is None) == (finding["diagnostic"] is None), finding
        assert not has(finding, "uncoded"), finding
    rows = re.findall(r"^  (\S+) +(ok|limited|unavailable|absent|unknown) ", table, re.MULTILINE)
    assert rows == [(finding["id"], finding["status"]) for finding in findings]
    assert len(re.findall(r"^ +remedy ", table, re.MULTILINE)) == sum(bool(f["remedy"]) for f in findings)
    assert max(map(len, table.splitlines())) <= 70
    assert not list(ergon.directory.iterdir())

    manual = (SOURCE / "docs" / "doctor.md").read_text()
    assert [finding["id"] for finding in findings if f"`{finding['id']}`" not in manual] == []


def test_the_facts_for_a_bug_report_are_this_machines(ergon):
    report = examine(ergon, "clock")
    assert f"ergon {report['version']}\n" == ergon("--version").stdout
    machine = report["machine"]
    assert (machine["architecture"], machine["kernel"]) == (platform.machine(), platform.release())
    assert machine["cpus"] == os.cpu_count()
    if platform.machine() == "x86_64":
        assert bool(machine["hypervisor"]) == ("hypervisor" in Path("/proc/cpuinfo").read_text().split())
    assert report["process"]["root"] == (os.geteuid() == 0)
    assert report["process"]["max_descriptors"] == resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    level = Path("/proc/sys/kernel/perf_event_paranoid").read_text()
    assert report["settings"]["perf_event_paranoid"] == int(level)


def test_a_bug_report_leaves_out_the_users_paths(ergon):
    place = ergon.directory / "jane doe" / "secret-project"
    place.parent.mkdir()
    place.touch()
    env = {"ERGON_BUFFER_DIR": place, "COLUMNS": 500}
    assert str(place) in ergon("doctor", "buffers", env=env).stdout
    finding = check(ergon, "buffers", env)
    assert finding["cause"] == "cannot keep buffers in ...: Not a directory"


def test_hardware_counters_agree_with_perf(ergon):
    if not shutil.which("perf"):
        pytest.skip("needs perf, which 'make deps' installs")
    perf = subprocess.run(
        ["perf", "stat", "-x,", "-e", "instructions", "true"], capture_output=True, text=True
    )
    counts = re.search(r"^\d+,", perf.stderr, re.MULTILINE) is not None
    assert (check(ergon, "hardware")["status"] == "ok") == counts


def test_level_two_hides_the_kernel_and_other_processes(unprivileged):
    found = {f["id"]: f for f in examine(unprivileged, "counters")["checks"]}
    if has(found["perf"], "seccomp-*"):
        pytest.skip("perf_event_open is refused here")
    assert found["perf"]["status"] == "ok"
    assert commands(found["kernel-mode"]) == ["sysctl kernel.perf_event_paranoid=1"]
    assert commands(found["whole-cpu"]) == ["sysctl kernel.perf_event_paranoid=0"]
    assert "sysctl kernel.perf_event_paranoid=1" in commands(found["tracepoints"])


def test_a_seccomp_filter_is_named_with_dockers_option(refused):
    report = examine(refused, "perf", "kernel-mode")
    assert report["process"]["seccomp"]
    assert [finding["status"] for finding in report["checks"]] == ["limited", "unavailable"]
    for finding in report["checks"]:
        assert has(finding, "seccomp-*")
        assert "--cap-add PERFMON" in finding["remedy"]


def test_a_container_on_a_debian_host_is_told_of_both_obstacles(made_up):
    inside = made_up(container=True, perf_event_paranoid=3)
    inside.prefix += ["setpriv", "--bounding-set=-sys_admin", PROGRAMS / "refuse_perf"]
    report = examine(inside, "perf")
    (finding,) = report["checks"]
    assert report["machine"]["container"] in ("Podman", "Kubernetes")
    assert "--cap-add PERFMON" in finding["remedy"]
    assert commands(finding) == ["sysctl kernel.perf_event_paranoid=1"]
    assert "on its host" in finding["remedy"]


def test_a_machine_without_a_pmu_is_told_to_pass_one_on(ergon, sysfs):
    add_pmu(sysfs, "software", type=1)
    hardware, *others = examine(ergon, "hardware", "nmi-watchdog", "user-read", env=sysfs.env)["checks"]
    if hardware["status"] == "ok":
        pytest.skip("this machine's real counters work")
    assert has(hardware, "no-pmu")
    assert "virtual PMU" in hardware["remedy"]
    assert [finding["status"] for finding in others] == ["absent", "absent"]


def test_the_nmi_watchdog(made_up, sysfs):
    add_pmu(sysfs)
    finding = check(made_up(nmi_watchdog=1), "nmi-watchdog", sysfs.env)
    assert (finding["status"], commands(finding)) == ("limited", ["sysctl kernel.nmi_watchdog=0"])
    assert check(made_up(nmi_watchdog=0), "nmi-watchdog", sysfs.env)["status"] == "ok"


@x86_only
@pytest.mark.parametrize("setting", [{"rdpmc": 0}, {}], ids=["as root reads it", "hidden from a user"])
def test_rdpmc_that_is_turned_off(perf, sysfs, setting):
    add_pmu(sysfs, **setting)
    preload = {
        "LD_PRELOAD": PROGRAMS / "libsoft_pmu.so",
        "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
    }
    hardware, user_read = examine(perf, "hardware", "user-read", env=sysfs.env | preload)["checks"]
    assert (hardware["status"], user_read["status"]) == ("ok", "unavailable")
    assert commands(user_read) == ["echo 1 > /sys/bus/event_source/devices/cpu/rdpmc"]


def test_a_hybrid_cpu_has_no_user_read_to_mend(ergon, sysfs):
    add_pmu(sysfs, "cpu_core", cpus="0")
    add_pmu(sysfs, "cpu_atom", type=8, cpus="1")
    assert check(ergon, "user-read", sysfs.env)["status"] == "absent"


def test_the_remedy_for_closed_rapl_files_opens_them(unprivileged):
    sysfs = Sysfs(unprivileged.directory / "sys")
    for counter in sysfs.two_sockets().values():
        counter.path.chmod(0)
    finding = check(unprivileged, "powercap", sysfs.env)
    assert finding["status"] == "unavailable"
    assert finding["cause"].endswith("/energy_uj: Permission denied")

    (command,) = commands(finding)
    verb, found, path = command.partition(" /sys/")
    assert found
    subprocess.run(f"{verb} {shlex.quote(str(sysfs.root))}/{path}", shell=True, check=True)
    finding = check(unprivileged, "powercap", sysfs.env)
    assert (finding["status"], finding["detail"]) == ("ok", "6 channels, 6 of energy")


def test_the_power_pmu_needs_level_zero(unprivileged):
    sysfs = Sysfs(unprivileged.directory / "sys")
    sysfs.power_pmu({"energy-pkg": 50})
    finding = check(unprivileged, "perf-power", sysfs.env)
    assert finding["status"] == "unavailable"
    assert re.search("perf_event_paranoid(=| at )0", finding["remedy"])


@x86_only
@pytest.mark.skipif(SANITIZED, reason="QEMU cannot run a sanitized program")
def test_missing_rapl_has_a_cause_for_each_kind_of_machine(made_up, sysfs):
    if not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-user, which 'make deps' installs")

    def remedy(cpu):
        inside = made_up(container=True)
        inside.prefix += ["qemu-x86_64", "-cpu", cpu]
        return check(inside, "powercap", sysfs.env)["remedy"]

    assert "bare metal" in remedy("max,+hypervisor")
    assert re.search("unmask .*powercap.*modprobe intel_rapl_msr", remedy("max,-hypervisor"))


@pytest.mark.parametrize(
    ("vendor", "kind", "expected"),
    [
        (NVIDIA, THREE_D, {"cuda-driver": "--gpus all", "nvml": "--gpus all"}),
        (AMD, ACCELERATOR, {"rocm": "rocprofiler-sdk", "amd-smi": "amdgpu"}),
        (INTEL, VGA, {"level-zero": "libze1"}),
        (HUAWEI, ACCELERATOR, {"msprof": "set_env.sh"}),
        (HUAWEI, VGA, {}),
        (INTEL, ETHERNET, {}),
    ],
)
def test_a_vendors_library_is_missed_only_where_its_device_is(ergon, sysfs, vendor, kind, expected):
    names = ("cuda-driver", "rocm", "msprof", "nvml", "level-zero", "amd-smi")
    if any(f["status"] != "absent" for f in examine(ergon, *names, env=sysfs.env)["checks"]):
        pytest.skip("this machine has a real accelerator's library")
    plug_in(sysfs, vendor, kind)
    remedies = {f["id"]: f["remedy"] for f in examine(ergon, *names, env=sysfs.env)["checks"] if f["remedy"]}
    assert remedies.keys() == expected.keys()
    assert all(expected[name] in remedies[name] for name in expected), remedies


@pytest.mark.parametrize(
    ("variables", "first_to_fail", "code"),
    [
        ({}, None, None),
        ({"STAND_IN_FAIL": "cuInit:34"}, "cuda-driver", "cuda-driver-stub"),
        ({"STAND_IN_FAIL": "cuInit:100"}, "cuda-driver", "cuda-no-gpu"),
        ({"STAND_IN_FAIL": "cuInit:803"}, "cuda-driver", "cuda-driver-mismatch"),
        ({"STAND_IN_DRIVER_VERSION": 11080}, "cuda-driver", "cuda-driver-too-old"),
        ({"STAND_IN_DRIVER_VERSION": 12040}, "cupti", "cupti-too-new"),
        ({"ERGON_CUPTI_LIBRARY": "libm.so.6"}, "cupti", "cupti-lacks"),
        (
            {"STAND_IN_DRIVER_VERSION": 12040, "ERGON_CUPTI_LIBRARY": STAND_IN_CUPTI_12},
            "cuda-counters",
            "cupti-cannot-count",
        ),
        ({"STAND_IN_FAIL": "cuptiProfilerInitialize:35"}, "cuda-counters", "cupti-not-permitted"),
    ],
)
def test_cuda(ergon, sysfs, variables, first_to_fail, code):
    plug_in(sysfs, NVIDIA)
    findings = examine(ergon, "cuda-driver", "cupti", "cuda-counters", env=sysfs.env | STAND_IN | variables)
    failed = next((f for f in findings["checks"] if f["status"] != "ok"), {"id": None})
    assert failed["id"] == first_to_fail, failed
    assert not code or (has(failed, code) and failed["diagnostic"]["fields"]["remedy"] == failed["remedy"])


def test_rocm_needs_its_device_file(ergon, sysfs):
    if os.access("/dev/kfd", os.R_OK | os.W_OK):
        pytest.skip("this machine has a /dev/kfd to use")
    plug_in(sysfs, AMD)
    finding = check(ergon, "rocm", sysfs.env | {"LD_LIBRARY_PATH": PROGRAMS / "rocm"})
    assert (finding["status"], has(finding, "*kfd*")) == ("unavailable", True)


@pytest.mark.parametrize(("library", "status"), [("stand_in", "ok"), ("stub", "unavailable")])
def test_canns_link_stub_is_told_from_its_library(ergon, library, status):
    (ergon.directory / "libacl_prof.so").symlink_to(PROGRAMS / "msprof" / f"libcann_{library}.so")
    env = {"LD_LIBRARY_PATH": ergon.directory, "CANN_LOG": "log"}
    assert check(ergon, "msprof", env)["status"] == status


def test_nvml_is_read_and_its_failure_is_explained(ergon):
    node = Node(ergon, "nvml").install("libnvidia-ml.so.1", "nvml.c", *nvml_flags())
    assert check(ergon, "nvml", node.env)["detail"].endswith("2 of energy")
    node.set("init", NVML_VERSION_MISMATCH)
    assert check(ergon, "nvml", node.env)["status"] == "unavailable"


def test_a_library_that_crashes_or_is_broken_spoils_only_its_own_check(ergon):
    crash = "#include <signal.h>\n__attribute__((constructor)) void f(void) { raise(SIGKILL); }"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", "libOpenCL.so.1"]
    assert ergon.execute(*compiler, input=crash).returncode == 0
    (ergon.directory / "libcuda.so.1").write_text("not a library")
    env = {"LD_LIBRARY_PATH": ergon.directory}
    cuda, opencl, memory = examine(ergon, "cuda-driver", "opencl", "memory", env=env)["checks"]
    assert (cuda["status"], has(cuda, "library-broken", library="libcuda.so.1")) == ("unavailable", True)
    assert (opencl["status"], has(opencl, "check-crashed", ending="signal", status=9)) == ("unknown", True)
    assert memory["status"] == "ok"


def test_an_installation_without_its_hooks(ergon):
    (ergon.directory / "bin").mkdir()
    shutil.copy(ergon.binary, ergon.directory / "bin")
    assert check(ergon, "hooks")["status"] == "ok"
    finding = check(Ergon(ergon.directory, ergon.directory), "hooks")
    assert (finding["status"], has(finding, "no-hooks-library")) == ("unavailable", True)


@pytest.mark.parametrize(
    ("name", "limit", "status"),
    [
        ("descriptors", "-n 128", "limited"),
        ("file-size", "-f 4096", "limited"),
        ("file-size", "-f 16", "unavailable"),
    ],
)
def test_the_remedy_for_a_limit_lifts_it(ergon, name, limit, status):
    finding = check(after(ergon, f"ulimit -S {limit}"), name)
    assert finding["status"] == status
    if "limit_file" in finding["diagnostic"]["fields"]:
        pytest.skip("the hard limit is too low here")
    (command,) = commands(finding)
    assert check(after(ergon, f"ulimit -S {limit} && {command}"), name)["status"] == "ok"


def test_a_hard_limit_takes_root(ergon):
    finding = check(after(ergon, "ulimit -n 128"), "descriptors")
    assert finding["diagnostic"]["fields"]["limit_file"] == "/etc/security/limits.conf"


def test_too_little_locked_memory(unprivileged):
    finding = check(after(unprivileged, "ulimit -S -l 256"), "locked-memory")
    if finding["status"] == "absent":
        pytest.skip("perf is refused here")
    # A quarter of 256 KiB, at two pages a thread.
    assert finding["cause"].startswith(f"only {65536 // (2 * mmap.PAGESIZE)} threads can map")
    (command,) = commands(finding)
    if "limit_file" not in finding["diagnostic"]["fields"]:
        assert check(after(unprivileged, command), "locked-memory")["status"] == "ok"


def test_a_directory_that_takes_no_run(unprivileged):
    (unprivileged.directory / "ergon-runs").mkdir(mode=0o555)
    finding = check(unprivileged, "output")
    assert finding["cause"] == "cannot make a directory in ergon-runs: Permission denied"
