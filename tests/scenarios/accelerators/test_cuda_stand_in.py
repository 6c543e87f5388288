"""What a GPU cannot be made to do on demand: two devices, few counters, and every failure."""

import shutil
import subprocess
import sys

import pytest
from cuda_support import (
    BLOCKS,
    PROGRAMS,
    STAND_IN,
    STAND_IN_CUPTI,
    STAND_IN_CUPTI_12,
    THREADS,
    WARPS,
    Cuda,
    counted,
)
from formats.test_import import shown
from runtimes import NO_LEAK_CHECK, find, other_tool
from support import SANITIZED

ATTACHING = [
    "Subscribe",
    "EnableCallback",
    "ActivityRegisterTimestampCallback",
    "ActivityRegisterCallbacks",
    "ActivityEnable",
]
COLLECTING = ["ActivityFlushAll", "ActivityGetNextRecord", "ActivityGetNumDroppedRecords"]
COUNTING = [
    "ActivityDisableContext",
    "ActivityEnableContext",
    "ProfilerInitialize",
    "DeviceGetChipName",
    "ProfilerHostInitialize",
    "ProfilerHostConfigAddMetrics",
    "ProfilerHostGetConfigImageSize",
    "ProfilerHostGetConfigImage",
    "ProfilerHostGetNumOfPasses",
    "ProfilerHostEvaluateToGpuValues",
    "RangeProfilerEnable",
    "RangeProfilerGetCounterDataSize",
    "RangeProfilerCounterDataImageInitialize",
    "RangeProfilerSetConfig",
    "RangeProfilerStart",
    "RangeProfilerStop",
    "RangeProfilerDecodeData",
    "RangeProfilerGetCounterDataInfo",
]


@pytest.fixture
def cuda(ergon):
    return Cuda(ergon, STAND_IN | NO_LEAK_CHECK)


def test_each_gpu_has_its_own_rows_and_counters(cuda):
    cuda.record("k:first:2 gpu:1 blocks:3 k:first:5", "-e", f"{THREADS}:device=1")
    rows = {
        (row["device"], row["metric"]): row
        for row in cuda.ergon.csv("--by", "device")
        if row["unit"] == "first"
    }
    assert (rows["cuda:0", "time"]["calls"], rows["cuda:1", "time"]["calls"]) == (2, 5)
    assert {key[0]: row["total"] for key, row in rows.items() if key[1] != "time" and row["total"]} == {
        "cuda:1": 5 * 3 * 64
    }


def test_metrics_are_packed_into_single_passes_that_change_seldom(cuda):
    report = cuda.profile(
        "blocks:2 k:first:50",
        "-e",
        f"{THREADS},{BLOCKS},{WARPS}",
        STAND_IN_FAIL="cuptiRangeProfilerEnable:999:10",
    )
    with_threads, with_warps = counted(report, "first", THREADS), counted(report, "first", WARPS)
    assert (with_threads[1:], with_warps[1:]) == ((128, 128), (4, 4))
    assert counted(report, "first", BLOCKS) == (with_threads[0], 2, 2)
    assert with_threads[0] + with_warps[0] == 50


def test_a_written_group_of_two_passes_is_named_and_never_replayed(cuda):
    report = cuda.profile("k:first:4", "-g", f"{THREADS},{BLOCKS},{WARPS}")
    assert report.warned("device-group-split", group=1, device="cuda:0", name="Stand-in 0")
    assert counted(report, "first", WARPS)[1:] == (2, 2)


def test_a_fraction_keeps_its_decimals(cuda):
    report = cuda.profile("blocks:33 k:first", "-e", "sm__ctas_launched.avg")
    assert report["first", "sm__ctas_launched.avg"]["total"] == 33 / 132


@pytest.mark.parametrize(
    ("metric", "cell"),
    [
        (BLOCKS, "99"),
        ("sm__ctas_launched.avg", "0.75"),
        ("sm__ctas_launched.sum.per_second", "495"),
        ("smsp__thread_inst_executed_per_inst_executed.ratio", "31.5"),
    ],
)
def test_an_amount_is_summed_and_a_ratio_averaged(cuda, metric, cell):
    cuda.record("blocks:33 k:first blocks:66 k:first", "-e", metric)
    assert shown(cuda.ergon, "first")[metric] == cell


@pytest.mark.parametrize("call", ATTACHING)
def test_the_program_runs_on_if_cupti_does_not_attach(cuda, call):
    report = cuda.profile("b:a k:first copy e:a", STAND_IN_FAIL=f"cupti{call}:999")
    assert report.calls == {"a": 1}
    assert report.warned("cuda-not-recorded", call=f"cupti{call}", result="CUPTI_ERROR_UNKNOWN", status=999)


def test_cupti_may_name_calls_that_an_older_driver_lacks(cuda):
    report = cuda.profile("b:a k:first:2 e:a", by="path", STAND_IN_LAST_CALL=600)  # before cuLaunchKernelEx
    assert (report.calls, report.warnings) == ({"a": 1, "a;first": 2}, [])


@pytest.mark.parametrize("call", COLLECTING)
def test_lost_records_are_told(cuda, call):
    assert cuda.profile("k:first", STAND_IN_FAIL=f"cupti{call}:999").warned("cuda-records-*")


@pytest.mark.parametrize("call", COUNTING)
def test_kernels_are_still_timed_if_counting_fails(cuda, call):
    report = cuda.profile("k:first:3 reset k:first", "-e", THREADS, STAND_IN_FAIL=f"cupti{call}:999")
    assert report.calls == {"first": 4}
    assert not any(row["total"] is not None for row in report.rows if row["metric"] == THREADS)
    assert len(report.warned("cupti-call-failed", call=f"cupti{call}")) == 1


@pytest.mark.parametrize("version", [24, 28, 130001, 130101, 130200])
def test_each_release_with_a_range_profiler_counts(cuda, version):
    report = cuda.profile("blocks:3 k:first bad k:first", "-e", BLOCKS, STAND_IN_VERSION=version)
    assert (counted(report, "first", BLOCKS), report.warnings) == ((2, 3, 3), [])


@pytest.mark.parametrize(("version", "warnings"), [(28, 1), (130001, 0)])
def test_a_rate_that_includes_the_launch_call_is_told_of(cuda, version, warnings):
    rate = "sm__ctas_launched.sum.per_second"
    report = cuda.profile("k:first gpu:1 k:first", "-e", f"{BLOCKS},{rate}", STAND_IN_VERSION=version)
    assert len(report.warnings) == len(report.warned("cupti-elapsed-too-long", event=rate)) == warnings


@pytest.mark.parametrize("call", ["cuptiRangeProfilerPushRange", "cuptiRangeProfilerPopRange"])
def test_kernels_are_still_timed_if_a_range_fails(cuda, call):
    report = cuda.profile("k:first:3", "-e", BLOCKS, STAND_IN_VERSION=28, STAND_IN_FAIL=f"{call}:999")
    assert report.calls == {"first": 3}
    assert report.warned("cuda-only-timed", call=call)


@pytest.mark.parametrize(
    "call",
    [
        "cuptiGetCallbackName",
        "cuptiProfilerHostGetMetricProperties",
        "cuCtxGetDevice",
        "cuDeviceGetName",
        "cuDeviceGetUuid_v2",
        "cuDeviceGetAttribute",
        "cuEventCreate",
        "cuEventRecord",
        "cuEventQuery",
    ],
)
def test_no_kernel_is_lost_to_a_lesser_failure(cuda, call):
    report = cuda.profile("coop:second k:first:2", "-e", THREADS, STAND_IN_FAIL=f"{call}:999")
    assert report.calls == {"second": 1, "first": 2}


def test_counts_from_before_a_failure_are_kept(cuda):
    report = cuda.profile("k:first:5", "-e", THREADS, STAND_IN_FAIL="cuptiRangeProfilerStop:999:3")
    assert (report.calls, report["first", THREADS]["measured"]) == ({"first": 5}, 2)


@pytest.mark.parametrize(
    ("failure", "code"),
    [
        ("cuptiProfilerInitialize:35", "cupti-not-permitted"),
        ("cuptiRangeProfilerEnable:26", "cupti-busy"),
        ("cuptiSubscribe:39", "cupti-in-use"),
        ("cuptiSubscribe:15", "cupti-not-started"),
    ],
)
def test_a_known_error_has_its_remedy(cuda, failure, code):
    assert cuda.profile("k:first", "-e", THREADS, STAND_IN_FAIL=failure).warned(code)


@pytest.mark.parametrize(
    ("variables", "cause", "fields"),
    [
        ({"STAND_IN_DRIVER_VERSION": 12080}, "cupti-too-new", {"cuda": 12}),
        ({"STAND_IN_RECORD_SIZE": 96}, "cupti-record-size", {"size": 96}),
        ({"ERGON_CUPTI_LIBRARY": "./absent.so"}, "cupti-not-loaded", {"error": "absent.so"}),
        ({"ERGON_CUPTI_LIBRARY": "libm.so.6"}, "cupti-lacks", {"symbol": "cuptiGetVersion"}),
    ],
)
def test_a_missing_or_foreign_cupti_steps_aside(cuda, variables, cause, fields):
    report = cuda.profile("b:a k:first e:a", **variables)
    assert report.calls == {"a": 1}
    assert report.warned("cuda-not-recorded") == report.warned(cause, **fields) != []


def test_a_cupti_that_the_program_has_loaded_comes_first(cuda):
    report = cuda.profile(f"load:{STAND_IN_CUPTI} k:first", ERGON_CUPTI_LIBRARY="./absent.so")
    assert report.calls == {"first": 1}


def install_wheels(packages):
    """CUPTI 12, which can only time, and 13, as pip lays them out."""
    for library, folder in ((STAND_IN_CUPTI_12, "cuda_cupti"), (STAND_IN_CUPTI, "cu13")):
        (packages / "nvidia" / folder / "lib").mkdir(parents=True)
        shutil.copy(library, packages / "nvidia" / folder / "lib")


@pytest.mark.parametrize(
    ("loaded", "driver", "major"),
    [
        ("other.so", 13000, 13),
        ("other.so", 12080, 12),
        ("other.so", 14000, 13),
        ("libcudart.so.12", 13000, 12),
        ("libcudart-9335f6a2.so.12", 13000, 12),
        ("libcudart.so.13", 13000, 13),
    ],
)
def test_the_wheel_that_suits_the_runtime_or_else_the_driver_is_taken(cuda, loaded, driver, major):
    packages = cuda.ergon.directory / "site-packages"
    install_wheels(packages)
    script = f"load:{other_tool(packages).rename(packages / loaded)} k:first"
    report = cuda.profile(script, "-e", THREADS, ERGON_CUPTI_LIBRARY="", STAND_IN_DRIVER_VERSION=driver)
    assert report.calls == {"first": 1}
    assert bool(report.warned("cupti-cannot-count", library="cuda_cupti/lib/libcupti.so.12")) == (major == 12)


def test_cupti_is_found_in_the_environment_of_the_python_on_the_path(cuda):
    venv = cuda.ergon.directory / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install_wheels(next(venv.glob("lib/python3*/site-packages")))
    variables = {"ERGON_CUPTI_LIBRARY": "", "STAND_IN_DRIVER_VERSION": 12080, "PATH": venv / "bin"}
    report = cuda.profile("k:first", "-e", THREADS, **variables)
    assert report.warned("cuda-only-timed", library=f"{venv}/lib/")


@pytest.mark.parametrize("version", [18, 28, 130400, 140000, 250100])
def test_any_release_whose_layout_holds_is_recorded(cuda, version):
    script = "capture k:second captured b:a graph copy ex:first coop:first blocks:3 k:first e:a"
    report = cuda.profile(script, "-e", BLOCKS, by="path", STAND_IN_VERSION=version)
    assert (len(report.calls), report.calls["a;second"], report.calls["a;first"]) == (7, 1, 3)
    assert (report["a;first", BLOCKS]["measured"], report.warnings) == (2, [])


@pytest.mark.parametrize(
    "change",
    [*(f"record:{offset}" for offset in (8, 24, 40, 56, 80, 96, 104)), "callback:8", "callback:32"],
)
def test_a_later_release_that_moves_a_field_is_not_believed(cuda, change):
    report = cuda.profile("b:a k:first:3 copy e:a", STAND_IN_VERSION=140000, STAND_IN_INSERT=change)
    assert report.calls == {"a": 1}
    assert report.codes == ["cupti-layout"] and report.warned("cupti-layout", version=140000)


@pytest.mark.parametrize("offset", [8, 24, 32, 40])
def test_nor_are_its_copies(cuda, offset):
    report = cuda.profile("b:a copy e:a", STAND_IN_VERSION=140000, STAND_IN_INSERT=f"record:{offset}")
    assert report.calls == {"a": 1}
    assert report.warned("cupti-layout", "cuda-copies-unmatched", version=140000)


def test_a_later_release_may_add_fields(cuda):
    report = cuda.profile("k:first:3", STAND_IN_VERSION=140000, STAND_IN_INSERT="record:112")
    assert (report.calls, report.warnings) == ({"first": 3}, [])


def with_other_client(cuda, script, **variables):
    """What the client printed, and ergon's report."""
    result = cuda.record(f"load:{PROGRAMS}/libother_client.so {script}", "-e", "time", **variables)
    return [int(word) for word in result.stdout.split()], cuda.ergon.report()


def test_a_profiler_that_subscribes_first_keeps_cupti(cuda):
    (seen,), report = with_other_client(cuda, "call:subscribe_and_start b:a k:first:5 e:a call:stop")
    assert (seen, report.calls) == (5, {"a": 1})
    assert report.warned("cupti-in-use")


def test_a_profiler_that_subscribes_second_is_told_of(cuda):
    _, report = with_other_client(cuda, "k:first call:subscribe_and_start k:first:5")
    assert report.calls == {"first": 6}
    assert report.warned("own-profiler-refused")


@pytest.mark.parametrize(
    ("script", "variables"),
    [
        ("k:first call:start k:second:40 call:stop k:second", {"CLIENT_USES_DLSYM": 1}),
        ("capture k:second captured call:start graph:3", {}),
    ],
    ids=["kernels", "graphs, never stopped"],
)
def test_a_profiler_that_takes_the_buffers_over_is_told_of(cuda, script, variables):
    _, report = with_other_client(cuda, script, **variables)
    assert "second" not in report.calls
    assert report.warned("cuda-records-stopped")
    assert not report.warned("kernels-unfinished")


def test_copies_that_go_to_another_profiler_are_told_of(cuda):
    _, report = with_other_client(cuda, "sync call:start copy call:stop")
    assert report.warned("cupti-shared", "cuda-records-stopped")


def test_a_profiler_that_set_its_buffers_first_and_then_stops_is_told_of(cuda):
    _, report = with_other_client(cuda, "call:start k:first:5 call:stop k:second", CLIENT_USES_DLSYM=1)
    assert report.calls == {"first": 5}
    assert report.warned("cuda-records-stopped")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds freed memory back")
def test_memory_stays_flat_once_records_have_stopped_coming(cuda):
    script = "sync call:start call:stop k:first:100000 peak k:first:200000 peak"
    (_, early_kib, late_kib), report = with_other_client(cuda, script)
    assert late_kib - early_kib < 2048
    assert report.warned("cuda-records-stopped")


def test_another_profiler_works_once_the_backend_is_left_out(cuda):
    script = f"load:{PROGRAMS}/libother_client.so sync call:subscribe_and_start k:first:5 call:stop"
    assert cuda.record(script, "-e", "time", "--hooks", "nvtx").stdout == "5\n"
    assert cuda.ergon.report().warnings == []


@pytest.mark.skipif(SANITIZED, reason="needs an ergon without a sanitizer of its own")
def test_a_sanitized_program_is_only_timed(cuda):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    report = cuda.profile("k:first", "-e", THREADS, LD_PRELOAD=find("libasan", runtime))
    assert report.calls == {"first": 1}
    assert report.warned("cupti-under-sanitizer")


def test_the_backend_can_be_left_out(cuda):
    report = cuda.profile("b:a k:first e:a", "-e", "time", "--hooks", "nvtx")
    assert (report.calls, report.warnings) == ({"a": 1}, [])
