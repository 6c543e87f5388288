"""The ROCm backend, on the stand-in SDK in tests/programs/rocm, and on a GPU where there is one."""

import ctypes.util
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from formats.test_import import shown
from nodes.test_gpu_sensors import Node
from support import BUILD, SOURCE

from devices import dispatches, record

INSTALLED = {"LD_LIBRARY_PATH": BUILD / "tests/programs/rocm"}
TWO_GROUPS = ["-g", "SQ_WAVES", "-g", "GRBM_COUNT"]


def command(ergon, script):
    return [ergon.build / "tests/programs/rocm/rocm_drive", *script.split()]


def printed(result, word):
    return [line.split()[1] for line in result.stdout.splitlines() if line.startswith(word + " ")]


def execute(ergon, script, *options, **variables):
    shutil.rmtree(ergon.directory / "run", ignore_errors=True)
    return record(ergon, command(ergon, script), *options, **INSTALLED, **variables)


def run(ergon, script, *options, **variables):
    execute(ergon, script, *options, **variables)
    return dispatches(ergon)


def groups(found):
    """Each kernel's counters by their initials, as in "GS"."""
    return ["".join(sorted(name[0] for name in dispatch.counts)) for dispatch in found]


def our_warnings(ergon):
    return ergon.report().warned("roc*", "kernels-*", "device-*")


def test_kernels_fall_under_the_span_that_launched_them(ergon):
    script = "begin:step a gpu:1 items:1000 _Z3addPi end:step begin:other wait end:other pause c resume a"
    found = run(ergon, script)
    assert [(d.number, d.path, d.device, d.queue, d.duration_ns) for d in found] == [
        (1, "step;a", "rocm:0", 1, 256),
        (2, "step;_Z3addPi", "rocm:1", 2, 1000),
        (3, "a", "rocm:1", 2, 1000),
    ]
    assert found[1].details[:12] == [1000, 4, 3, 64, 2, 1, 512, 48, 24, 8, 16, 2]
    rows = ergon.report("--by", "device").rows
    times = {(r["device"], r["unit"]): r["total"] for r in rows if r["metric"] == "time" and r["device"]}
    assert times.items() >= {(("rocm:0", "a"), 256), (("rocm:1", "a"), 1000)}
    assert our_warnings(ergon) == []


def test_times_are_on_our_clock_even_after_a_suspend(ergon):
    before, between, after = map(int, printed(execute(ergon, "now a wait now suspend b wait now"), "now"))
    first, second = dispatches(ergon)
    # A reading of the clocks is as exact as it is short, and each lies between two of these.
    assert abs(first.start_ns - before) <= 2 * (between - before)
    assert abs(second.start_ns - between) <= 2 * (after - between)


def test_copies_belong_to_their_gpu(ergon):
    found = run(ergon, "items:4096 begin:io copy:02 copy:10 copy:21 copy:00 end:io")
    assert sorted((d.path, d.device, d.duration_ns, d.details[13]) for d in found) == [
        ("io;copy device to device", "rocm:1", 4096, 4096),
        ("io;copy device to host", "rocm:0", 4096, 4096),
        ("io;copy host to device", "rocm:1", 4096, 4096),
    ]


LIBRARIES = {
    "sdk": {},
    "roctracer": {
        "LD_PRELOAD": BUILD / "tests/programs/rocm/libroctx64.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    },
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_roctx_ranges_are_spans_above_their_kernels(ergon, library):
    script = "push:step mark:here push:layer a pop b pop start:load start:save c stop:1 stop:2 push: pop"
    result = execute(ergon, script, **LIBRARIES[library])
    assert printed(result, "roctx") == ["0", "1", "1", "0", "1", "2", "0", "0"]
    paths = ["step", "step;layer", "step;layer;a", "step;b", "load", "save", "c", "[unnamed]"]
    report = ergon.report("--by", "path")
    assert report.calls == dict.fromkeys(paths, 1)
    assert not report.warned("range*", "roctx-not-recorded")


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_stray_roctx_end_leaves_other_spans_alone(ergon, library):
    result = execute(ergon, "begin:outer pop stop:7 a end:outer", **LIBRARIES[library])
    assert (printed(result, "roctx"), ergon.report("--by", "path").calls) == (
        ["-1"],
        {"outer": 1, "outer;a": 1},
    )
    assert ergon.report().warned("range-pop-unmatched")


@pytest.mark.parametrize("library", LIBRARIES)
def test_roctx_is_left_out_with_the_backend(ergon, library):
    execute(ergon, "begin:outer push:inner pop end:outer", "--hooks", "nvtx", **LIBRARIES[library])
    assert ergon.report().calls == {"outer": 1}


def test_roctx_pauses_and_resumes(ergon):
    execute(ergon, "a off push:hidden b pop on push:shown c pop")
    assert ergon.report("--by", "path").calls == {"a": 1, "shown": 1, "shown;c": 1}


@pytest.fixture
def wheel(ergon):
    """The SDK in a virtual environment, as AMD's wheels lay it out."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ergon.directory / "venv"], check=True)
    folder = next(ergon.directory.glob("venv/lib/python3*/site-packages")) / "_rocm_sdk_core/lib"
    folder.mkdir(parents=True)
    shutil.copy(BUILD / "tests/programs/rocm/librocprofiler-sdk.so.1", folder)
    return folder / "librocprofiler-sdk.so.1"


def sdk_given_to_python(ergon, *options, **variables):
    """Runs a kernel from that Python, and returns what the runtime is told to load."""
    program = (
        "import os, sys; print('sdk', os.getenv('ROCPROFILER_REGISTER_LIBRARY'), flush=True);"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    result = record(ergon, ["venv/bin/python3", "-c", program, *command(ergon, "a")], *options, **variables)
    return printed(result, "sdk")[0]


def test_the_sdk_is_found_in_the_wheels_of_the_commands_python(ergon, wheel):
    if ctypes.util.find_library("rocprofiler-sdk"):
        pytest.skip("this machine has an SDK on the loader's path")
    # The program links a second copy of the stand-in.
    assert sdk_given_to_python(ergon, ROCM_PATH="absent", ASAN_OPTIONS="detect_odr_violation=0") == str(wheel)
    assert ergon.report().calls == {"a": 1}


def test_with_a_wheel_and_an_installation_the_runtime_chooses(ergon, wheel):
    assert sdk_given_to_python(ergon, **INSTALLED) == wheel.name


def test_so_it_does_if_the_installation_is_not_on_the_loaders_path(ergon, wheel):
    shutil.copytree(wheel.parent, ergon.directory / "rocm/lib")
    assert sdk_given_to_python(ergon, ROCM_PATH="rocm") == wheel.name


def test_an_sdk_that_the_user_names_is_kept(ergon, wheel):
    named = BUILD / "tests/programs/rocm" / wheel.name
    assert sdk_given_to_python(ergon, ROCPROFILER_REGISTER_LIBRARY=named) == str(named)
    assert ergon.report().calls == {"a": 1}


@pytest.mark.usefixtures("wheel")
def test_no_sdk_is_named_without_the_backend(ergon):
    assert sdk_given_to_python(ergon, "--hooks", "nvtx") == "None"


def test_uuids_are_those_of_amd_smi(ergon):
    execute(ergon, "a gpu:1 a")
    written = b"".join(path.read_bytes() for path in (ergon.directory / "run").rglob("*") if path.is_file())
    # The first is the stand-in sensor's. AMD SMI's own tests expect the second of this serial number.
    assert b"01ff74a1-0000-1000-8023-000000000000" in written
    assert b"feff1586-0000-1000-80dc-ba9876543210" in written


def test_a_cards_energy_finds_its_kernels(ergon):
    node = Node(ergon, "amd-smi").install("libamd_smi.so", "amd_smi.c", "-I/opt/rocm/include")
    node.sysfs.file("module/amdgpu/initstate", "live")
    node.env["LD_LIBRARY_PATH"] = f"{node.place}:{INSTALLED['LD_LIBRARY_PATH']}"
    # The kernels outlast the program, and so cover the moment at which the sensor's count rises.
    node.work(command=shlex.join(map(str, command(ergon, "items:4000000000 first gpu:1 second"))))
    joules = {row["unit"]: row["total"] for row in ergon.report().rows if row["metric"] == "energy"}
    assert joules["first"] > 0
    assert not joules.get("second")


@pytest.mark.parametrize(
    "options", [[], ["-e", "page-faults"], ["-e", "SQ_UNKNOWN"], ["-e", "SQ_WAVES:device=5"]]
)
def test_nothing_is_serialised_unless_a_gpu_has_something_to_count(ergon, options):
    calls = printed(execute(ergon, "a together", *options), "call")
    assert "start_context" in calls
    assert "configure_callback_dispatch_counting_service" not in calls


def test_instances_are_summed(ergon):
    found = run(ergon, "a items:6400 a", "-e", "SQ_WAVES,TCC_HIT")
    assert [d.counts for d in found] == [{"SQ_WAVES": 4, "TCC_HIT": 32}, {"SQ_WAVES": 100, "TCC_HIT": 32}]
    assert ergon.report()["a", "SQ_WAVES"]["total"] == 104


def test_fractions_keep_decimals_and_whole_counters_their_range(ergon):
    execute(ergon, "a", "-e", "VALUBusy,VALUIdle,SQ_TOTAL_OPS")
    report = ergon.report()
    totals = [report["a", name]["total"] for name in ("VALUBusy", "VALUIdle", "SQ_TOTAL_OPS")]
    assert totals == [33.3333, 66.6667, 4 * 10**15]


@pytest.mark.parametrize(
    ("counter", "cell"),
    [
        ("FETCH_SIZE", "125"),
        ("TA_BUSY_avr", "2.5"),
        ("VALUBusy", "33.3"),
        ("VALUBusy:device=0", "33.3"),
        ("VALUIdle", "66.7"),
        ("CU_NUM", "304"),
        ("SIMD_NUM", "1216"),
        ("simd_count", "1216"),
    ],
)
def test_an_amount_is_summed_and_a_ratio_averaged(ergon, counter, cell):
    (ergon.directory / "input.txt").write_text(f"pmc: {counter}\n")
    execute(ergon, "gemm gemm", "-i", "input.txt")
    assert shown(ergon, "gemm")[counter.split(":")[0]] == cell


@pytest.mark.parametrize("name", ["SQ_DIFFERENCE", "SQ_BROKEN"])
def test_a_value_that_is_no_count_is_missing(ergon, name):
    assert [d.counts for d in run(ergon, "a", "-e", f"{name},GRBM_COUNT")] == [{"GRBM_COUNT": 1000}]
    assert ergon.report().warned("rocm-no-value", event=name, device="rocm:0")


@pytest.mark.parametrize("interval", [1, 4])
def test_each_device_follows_the_sequence_of_pmc_groups(ergon, interval):
    job = {"pmc_groups": [["SQ_WAVES"], ["GRBM_COUNT"]], "pmc_group_interval": interval}
    (ergon.directory / "job.json").write_text(json.dumps({"jobs": [job]}))
    found = run(ergon, "gpu:0 a b gpu:1 a " * 9, "-i", "job.json", "--rotate", "sequence")
    assert [d.number for d in found] == list(range(1, 28))
    for device, count in (("rocm:0", 18), ("rocm:1", 9)):
        expected = ["SG"[n // interval % 2] for n in range(count)]
        assert groups(d for d in found if d.device == device) == expected


def test_balanced_rotation_shows_each_kernel_every_group_on_each_device(ergon):
    found = run(ergon, "gpu:0 a b gpu:1 a b " * 10, *TWO_GROUPS)
    seen = Counter((d.device, d.path, *d.counts) for d in found)
    assert (len(seen), set(seen.values())) == (8, {5})
    assert ergon.report()["a", "GRBM_COUNT"]["total"] == 20000


def test_filtered_kernels_are_timed_and_leave_the_rotation_alone(ergon):
    filters = ["--include", "^add$", "--iterations", "2-4"]
    found = run(ergon, "add b " * 5, *TWO_GROUPS, "--rotate", "sequence", *filters)
    assert groups(found) == ["", "", "S", "", "G", "", "S", "", "", ""]
    assert {d.duration_ns for d in found} == {256}


def test_a_device_is_numbered_among_the_gpus(ergon):
    found = run(ergon, "a gpu:1 a", "-e", "SQ_WAVES:device=0,GRBM_COUNT:device=1")
    assert groups(found) == ["S", "G"]
    assert our_warnings(ergon) == []


def test_a_counter_that_a_gpu_lacks_warns_with_its_name(ergon):
    assert groups(run(ergon, "a gpu:1 a", "-e", "TCC_HIT,SQ_WAVES")) == ["ST", "S"]
    (warning,) = our_warnings(ergon)
    assert warning["causes"] == ["no-such-counter"]
    assert warning["fields"] == {"device": "rocm:1", "name": "gfx1151", "events": "TCC_HIT"}


def test_what_the_hardware_cannot_take_is_split_or_explained(ergon):
    options = ["-g", "SQ_WAVES,SQ_INSTS_VALU,SQ_INSTS_SALU", "-g", "SQ_ALL", "--rotate", "sequence"]
    first, second = run(ergon, "a a", *options)
    assert (first.counts, second.counts) == ({"SQ_WAVES": 4, "SQ_INSTS_VALU": 5120}, {"SQ_INSTS_SALU": 12})
    assert ergon.report().warned("device-group-split", group=1, name="Stand-in MI300X")
    assert ergon.report().warned("rocm-counter-needs-passes", events="SQ_ALL")


def test_counting_stops_before_a_collective_can_hang(ergon):
    found = run(ergon, "a wait a _Z21ncclDevKernel_Genericv together a", "-e", "SQ_WAVES")
    assert groups(found) == ["S", "S", "", ""]
    assert ergon.report().warned("rocm-collectives")


def test_counting_stops_between_the_launches_of_other_threads(ergon):
    assert len(run(ergon, "threads:500 rccl_main_kernel together join", "-e", "SQ_WAVES")) == 2001


def test_collectives_can_be_counted_on_request(ergon):
    found = run(ergon, "ncclKernel a together", "-e", "SQ_WAVES", ERGON_ROCM_SERIALISE=1, status=9)
    assert groups(found) == ["S", "S"]


def test_threads_launch_while_others_complete(ergon):
    found = run(ergon, "threads:300 " + "wait " * 20 + "join", *TWO_GROUPS, "--rotate", "sequence")
    assert groups(found) == ["S", "G"] * 600
    assert {d.path for d in found} == {"worker;threaded"}
    assert sorted(Counter(d.tid for d in found).values()) == [300] * 4


@pytest.mark.parametrize(
    "start",
    [[], ["STAND_IN_EARLY=1"], ["STAND_IN_EARLY=1", f"LD_PRELOAD={BUILD}/lib/libergon-devices.so"]],
    ids=["from main", "from a constructor", "finalised after libergon"],
)
def test_work_still_queued_at_exit_is_recorded(ergon, start):
    record(ergon, ["env", *start, *command(ergon, "a wait a copy:01")], "-e", "SQ_WAVES", **INSTALLED)
    assert groups(dispatches(ergon)) == ["", "S", "S"]
    assert our_warnings(ergon) == []


def test_a_forked_child_leaves_its_parents_work_alone(ergon):
    assert groups(run(ergon, "a fork a", "-e", "SQ_WAVES")) == ["S", "S"]
    assert our_warnings(ergon) == []


@pytest.mark.parametrize("options", [[], ["-e", "SQ_WAVES"]])
def test_a_lost_time_is_told(ergon, options):
    assert [d.path for d in run(ergon, "lose:time a b", *options)] == ["b"]
    assert ergon.report().warned("kernels-failed", count=1)


def test_lost_counts_leave_the_time(ergon):
    assert groups(run(ergon, "lose:counts a b", "-e", "SQ_WAVES")) == ["", "S"]
    assert ergon.report().warned("rocm-no-value", event="SQ_WAVES")


@pytest.mark.parametrize(("version", "text"), [(400, "0.4.0"), (600, "0.6.0"), (20001, "2.0.1")])
def test_other_versions_step_aside(ergon, version, text):
    assert execute(ergon, "a together", "-e", "SQ_WAVES", STAND_IN_VERSION=version).stdout == "done\n"
    assert ergon.report().warned("rocm-sdk-version", version=text)


def test_a_later_minor_version_is_taken(ergon):
    assert len(run(ergon, "a", STAND_IN_VERSION=10100)) == 1


def test_nothing_is_called_unless_the_backend_is_chosen(ergon):
    tool = {"ROCP_TOOL_LIBRARIES": ergon.build / "lib/libergon-devices.so"}
    assert ergon.execute(*command(ergon, "a"), env=tool).stdout == "done\n"
    assert execute(ergon, "a", "--hooks", "opencl", **tool).stdout == "done\n"


def test_any_call_may_fail(ergon):
    script, options = "a a wait ncclKernel", ["-e", "SQ_WAVES"]
    calls = Counter(printed(execute(ergon, script, *options), "call"))
    assert len(calls) == 13
    for name, count in calls.items():
        for which in range(min(count, 5) + 1 if count > 1 else 1):
            case = f"{name}:{which}:1"
            assert "done" in execute(ergon, script, *options, STAND_IN_FAIL=case).stdout, case
            counts = [d.counts for d in dispatches(ergon)]
            assert all(count in ({}, {"SQ_WAVES": 4}) for count in counts), case
            if counts != [{"SQ_WAVES": 4}] * 2 + [{}] or name == "stop_context":
                assert [w for w in our_warnings(ergon) if w["code"] != "rocm-collectives"], case


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("configure_callback_dispatch_counting_service:1:40", "rocm-not-permitted"),
        ("create_counter_config:0:40", "rocm-not-permitted"),
        ("start_context:2:12", "rocm-counters-in-use"),
        ("iterate_agent_supported_counters:0:39", "rocm-call-failed"),
    ],
)
def test_refused_counters_explain_themselves_and_kernels_are_timed(ergon, failure, cause):
    assert groups(run(ergon, "a", "-e", "SQ_WAVES", STAND_IN_FAIL=failure)) == [""]
    assert ergon.report().warned(cause, device="rocm:0", events="SQ_WAVES")


def test_a_missing_driver_explains_itself(ergon):
    assert run(ergon, "a", STAND_IN_NO_GPU=1) == []
    assert ergon.report().warned("rocm-no-gpu")


def test_a_closed_device_file_explains_itself(private_mounts):
    inside = private_mounts(
        "mount -t tmpfs none /dev && mkdir /dev/shm && : >/dev/null && install -m 0 /dev/null /dev/kfd"
    )
    inside.prefix += ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    execute(inside, "")
    assert inside.report().warned("rocm-driver-denied")


@pytest.mark.skipif(
    not (shutil.which("hipcc") and os.access("/dev/kfd", os.R_OK | os.W_OK)),
    reason="needs hipcc and /dev/kfd",
)
def test_a_hip_program_on_a_gpu(ergon):
    built = ergon.execute("hipcc", SOURCE / "tests/programs/rocm/waves.hip", "-o", "waves")
    assert built.returncode == 0, built.stderr
    result = record(ergon, ["./waves"], *TWO_GROUPS, "--rotate", "sequence", "--include", "^increment$")
    if ergon.report().warned("rocm-sdk-version", "rocm-sdk-lacks"):
        pytest.skip("needs ROCm 7")
    found = [d for d in dispatches(ergon) if d.path == "increment"]
    assert groups(found) == ["S", "G", "S", "G"]
    assert found[0].counts["SQ_WAVES"] == 65536 // int(result.stdout)
    assert all(d.duration_ns > 0 and d.details[:6] == [65536, 1, 1, 256, 1, 1] for d in found)
