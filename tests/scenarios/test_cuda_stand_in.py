"""What a GPU cannot be made to do on demand: two devices, few counters, and every failure."""

import shutil
import subprocess

import pytest
from cuda_support import (
    BLOCKS,
    STAND_IN,
    STAND_IN_CUPTI,
    THREADS,
    WARPS,
    Cuda,
    counted,
    needs_backend,
)
from runtimes import NO_LEAK_CHECK, find, other_tool
from support import SANITIZED

pytestmark = needs_backend

ATTACHING = [
    "Subscribe",
    "EnableCallback",
    "ActivityRegisterTimestampCallback",
    "ActivityRegisterCallbacks",
    "ActivityEnable",
]
COLLECTING = ["ActivityFlushAll", "ActivityGetNextRecord", "ActivityGetNumDroppedRecords"]
COUNTING = [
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
    assert report.warned("group 1 does not fit", "cuda:0 (Stand-in 0)")
    assert counted(report, "first", WARPS)[1:] == (2, 2)


def test_a_fraction_keeps_its_decimals(cuda):
    report = cuda.profile("blocks:33 k:first", "-e", "sm__ctas_launched.avg")
    assert report["first", "sm__ctas_launched.avg"]["total"] == 33 / 132


@pytest.mark.parametrize("call", ATTACHING)
def test_the_program_runs_on_if_cupti_does_not_attach(cuda, call):
    report = cuda.profile("b:a k:first copy e:a", STAND_IN_FAIL=f"cupti{call}:999")
    assert report.calls == {"a": 1}
    assert report.warned("CUDA kernels were not recorded", f"cupti{call} returned CUPTI_ERROR_UNKNOWN (999)")


@pytest.mark.parametrize("call", COLLECTING)
def test_lost_records_are_told(cuda, call):
    assert cuda.profile("k:first", STAND_IN_FAIL=f"cupti{call}:999").warned("some CUDA kernels or copies")


@pytest.mark.parametrize("call", COUNTING)
def test_kernels_are_still_timed_if_counting_fails(cuda, call):
    report = cuda.profile("k:first:3 reset k:first", "-e", THREADS, STAND_IN_FAIL=f"cupti{call}:999")
    assert report.calls == {"first": 4}
    assert not any(row["total"] is not None for row in report.rows if row["metric"] == THREADS)
    assert len([warning for warning in report.warnings if f"cupti{call} returned" in warning]) == 1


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
    ("failure", "remedy"),
    [
        ("cuptiProfilerInitialize:35", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("cuptiRangeProfilerEnable:26", "another process holds the GPU's counters"),
        ("cuptiSubscribe:39", "another profiler is using CUPTI"),
        ("cuptiSubscribe:15", "the driver is no older than CUPTI"),
    ],
)
def test_a_known_error_has_its_remedy(cuda, failure, remedy):
    assert cuda.profile("k:first", "-e", THREADS, STAND_IN_FAIL=failure).warned(remedy)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"STAND_IN_VERSION": 26}, "has CUPTI's interface 26"),
        ({"STAND_IN_VERSION": 140000}, "has CUPTI's interface 140000"),
        ({"ERGON_CUPTI_LIBRARY": "./absent.so"}, "absent.so"),
        ({"ERGON_CUPTI_LIBRARY": "libm.so.6"}, "gives no CUPTI version"),
    ],
)
def test_a_missing_or_foreign_cupti_steps_aside(cuda, variables, cause):
    report = cuda.profile("b:a k:first e:a", **variables)
    assert report.calls == {"a": 1}
    assert report.warned("CUDA kernels were not recorded", cause)


def test_a_cupti_that_the_program_has_loaded_comes_first(cuda):
    report = cuda.profile(f"load:{STAND_IN_CUPTI} k:first", ERGON_CUPTI_LIBRARY="./absent.so")
    assert report.calls == {"first": 1}


def test_cupti_is_found_among_the_packages_of_a_python_program(cuda):
    packages = cuda.ergon.directory / "site-packages"
    (packages / "nvidia/cu13/lib").mkdir(parents=True)
    shutil.copy(STAND_IN_CUPTI, packages / "nvidia/cu13/lib")
    report = cuda.profile(f"load:{other_tool(packages)} k:first", ERGON_CUPTI_LIBRARY="")
    assert report.calls == {"first": 1}


@pytest.mark.skipif(SANITIZED, reason="needs an ergon without a sanitizer of its own")
def test_a_sanitized_program_is_only_timed(cuda):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    report = cuda.profile("k:first", "-e", THREADS, LD_PRELOAD=find("libasan", runtime))
    assert report.calls == {"first": 1}
    assert report.warned("only timed", "under a sanitizer")


def test_the_backend_can_be_left_out(cuda):
    report = cuda.profile("b:a k:first e:a", "-e", "time", "--hooks", "nvtx")
    assert (report.calls, report.warnings) == ({"a": 1}, [])
