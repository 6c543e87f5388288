"""The CUDA backend. Each test runs on the stand-in, and again on a GPU if there is one."""

import csv
import select
import shutil
import subprocess
import time

import pytest
from cuda_support import (
    BLOCKS,
    DRIVE,
    STAND_IN,
    THREADS,
    THROUGHPUT,
    WARPS,
    Cuda,
    compile_kernels,
    counted,
    gpu_uuid,
)
from runtimes import NO_LEAK_CHECK
from support import SANITIZED, clean_environment
from warning_codes import is_printed

from devices import dispatches

COPIES = ("copy host to device", "copy device to device", "copy device to host", "fill device memory")
GRAPH = "capture k:first k:second:2 captured"


@pytest.fixture
def gpu(ergon, tmp_path_factory):
    if SANITIZED:
        pytest.skip("CUDA's driver does not start under AddressSanitizer")
    kernels = compile_kernels(tmp_path_factory.getbasetemp() / "kernels.cubin", "-cubin")
    return Cuda(ergon, {"KERNELS": kernels, "CUDA_VISIBLE_DEVICES": gpu_uuid()})


@pytest.fixture(params=["stand-in", "gpu"])
def cuda(request, ergon):
    return request.getfixturevalue("gpu") if request.param == "gpu" else Cuda(ergon, STAND_IN | NO_LEAK_CHECK)


def test_kernels_and_copies_are_under_the_span_that_launched_them(cuda):
    report = cuda.profile("b:a k:first:3 b:b ex:second:2 copy:5 e:b e:a coop:first sync", by="path")
    copies = {f"a;b;{copy}": 5 for copy in COPIES}
    assert report.calls == {"a": 1, "a;first": 3, "a;b": 1, "a;b;second": 2, "first": 1} | copies
    assert report.warnings == []


def test_a_kernel_has_its_time_on_the_device(cuda):
    row = cuda.profile("ns:20000000 k:spin:3 sync")["spin", "time"]
    assert row["calls"] == 3
    assert 19_900_000 < row["min"] < 30_000_000


def test_dispatches_are_numbered_and_on_the_hosts_clock(cuda):
    before_ns = time.monotonic_ns()
    cuda.record("blocks:3 k:first bad stream:1 k:second sync", "-e", "time", "--no-archive")
    after_ns = time.monotonic_ns()
    first, second = dispatches(cuda.ergon)
    assert (first.path, second.path) == ("first", "second")
    assert first.number < second.number
    assert first.queue != second.queue
    assert first.details[:6] == [3 * 64, 1, 1, 64, 1, 1]
    assert before_ns < first.start_ns < after_ns


def test_a_gpu_has_the_uuid_that_nvml_gives_it(cuda):
    cuda.record("k:first", "--no-archive")
    uuid = cuda.variables.get("CUDA_VISIBLE_DEVICES", "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf")
    meta = b"".join(path.read_bytes() for path in (cuda.ergon.directory / "run").glob("*/*/meta"))
    assert f"\0{uuid.removeprefix('GPU-')}\0".encode() in meta


def test_a_graph_gives_its_kernels_at_each_launch_and_none_at_its_capture(cuda):
    report = cuda.profile(f"b:build {GRAPH} e:build b:replay graph:4 e:replay sync", by="path")
    assert report.calls == {"build": 1, "replay": 1, "replay;first": 4, "replay;second": 8}


def test_a_pause_leaves_out_what_is_launched_in_it(cuda):
    report = cuda.profile(f"{GRAPH} k:first pause k:first:5 copy graph resume k:second sync")
    assert (report.calls, report.warnings) == ({"first": 1, "second": 1}, [])


def test_kernels_that_wait_for_each_other_run_together(cuda):
    assert cuda.profile("copy sync k:waiter stream:1 k:releaser sync").calls["waiter"] == 1


def test_a_kernel_that_never_ends_does_not_keep_the_program_from_exiting(cuda):
    report = cuda.profile("copy k:first sync k:waiter")
    assert report.calls["first"] == 1
    assert report.warned("kernels-unfinished", count=1)


def test_kernels_are_in_the_run_before_the_program_ends(cuda):
    command = cuda.command("k:first:7 sync hold _exit", "-e", "time")
    environment = clean_environment(**cuda.variables)
    with subprocess.Popen(command, cwd=cuda.ergon.directory, env=environment, stdin=subprocess.PIPE):
        deadline = time.monotonic() + 60
        while "\nfirst,time,7," not in cuda.ergon("report", "run", "--format", "csv").stdout:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert cuda.ergon.report().calls == {"first": 7}


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds freed memory back")
def test_memory_stays_flat(cuda):
    round_ = "k:first:200000 copy:15000 sync"
    early_kib, late_kib = map(int, cuda.record(f"{round_} peak {round_} {round_} peak").stdout.split())
    report = cuda.ergon.report()
    assert (report.calls["first"], report.calls[COPIES[0]]) == (600_000, 45_000)
    assert not report.warned("cuda-*", "cupti-*")
    assert late_kib - early_kib < 8192  # 20 bytes a launch


def test_counts_are_those_of_each_launch(cuda):
    script = "blocks:3 k:first:4 bad blocks:5 ex:second:2 copy"
    report = cuda.count(script, "-e", f"{THREADS},{BLOCKS}")
    assert counted(report, "first", THREADS) == (4, 3 * 64, 3 * 64)
    assert counted(report, "second", BLOCKS) == (2, 5, 5)
    assert (report["second", THREADS]["total"], report["second", THREADS]["method"]) == (2 * 5 * 64, "exact")
    assert report.calls == {"first": 4, "second": 2} | dict.fromkeys(COPIES, 1)
    assert report.warnings == []


def test_timing_adds_nothing_to_the_instructions_that_ncu_counts(gpu):
    if not shutil.which("ncu"):
        pytest.skip("needs Nsight Compute")
    metric = "smsp__inst_executed.sum"
    report = gpu.count("blocks:1000 k:first:3", "-e", metric)
    command = (
        "ncu",
        "--clock-control",
        "none",
        "--csv",
        "--metrics",
        metric,
        DRIVE,
        "blocks:1000",
        "k:first",
    )
    *_, last_row = csv.reader(gpu.ergon.execute(*command, env=gpu.variables).stdout.splitlines())
    expected = int(last_row[-1].replace(",", ""))
    assert counted(report, "first", metric) == (3, expected, expected)


def test_kernels_beside_a_counted_one_keep_their_time(cuda):
    report = cuda.count(
        "k:first ns:20000000 blocks:5000 k:spin stream:1 blocks:1 k:first k:spin",
        "-e",
        BLOCKS,
        "--include",
        "first",
    )
    assert (report.calls, counted(report, "first", BLOCKS)) == ({"spin": 2, "first": 2}, (2, 1, 1))
    assert 19_900_000 < report["spin", "time"]["min"] < 30_000_000


def test_groups_take_turns(cuda):
    options = ("-e", WARPS, "-g", THREADS, "-g", BLOCKS, "--rotate", "sequence", "--interval", "2")
    report = cuda.count("blocks:3 k:first:10", *options)
    assert counted(report, "first", THREADS) == (6, 192, 192)
    assert counted(report, "first", BLOCKS) == (4, 3, 3)
    assert counted(report, "first", WARPS) == (10, 6, 6)


def test_a_graph_among_counted_kernels_runs_whole_and_is_only_timed(cuda):
    report = cuda.count(f"k:first {GRAPH} graph:3 k:first sync", "-e", BLOCKS)
    assert report.calls == {"first": 5, "second": 6}
    assert (report["first", BLOCKS]["measured"], report["second", BLOCKS]["measured"]) == (2, 0)


def test_nothing_is_counted_while_another_stream_is_captured(cuda):
    report = cuda.count("capture k:second stream:1 k:first captured k:first sync", "-e", BLOCKS)
    assert (report.calls, report["first", BLOCKS]["measured"]) == ({"first": 2}, 1)
    assert report.warned("cuda-some-only-timed", cause="captured")


@pytest.mark.parametrize("waiter", ["k:ncclDevKernel_waiter", "coop:waiter", "coopex:waiter"])
def test_counting_does_not_hang_a_kernel_that_may_wait_for_a_later_one(cuda, waiter):
    report = cuda.count(f"copy k:first {waiter} stream:1 k:releaser sync k:first", "-e", BLOCKS)
    assert report.calls["releaser"] == report.calls[waiter.split(":")[1]] == 1
    assert counted(report, "first", BLOCKS) == (2, 1, 1)
    assert report.warned("cuda-some-only-timed", cause="collective")


def test_other_kernels_that_wait_for_each_other_can_be_excluded(cuda):
    script = "copy k:first k:waiter stream:1 k:releaser sync k:first"
    report = cuda.count(script, "-e", BLOCKS, "--exclude", "waiter|releaser")
    assert (report.calls["waiter"], counted(report, "first", BLOCKS)) == (1, (2, 1, 1))


def test_a_counted_kernel_that_does_not_return_is_named(cuda):
    cuda.count("k:first", "-e", BLOCKS)
    command = cuda.command("copy k:waiter", "-e", BLOCKS, "-o", "hung")
    options = {"cwd": cuda.ergon.directory, "env": clean_environment(**cuda.variables), "text": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process:
        line = process.stderr.readline() if select.select([process.stderr], [], [], 60)[0] else ""
        process.terminate()
    assert is_printed("cuda-kernel-stuck", line) and "waiter on cuda:0" in line
    assert "--exclude" in line


def test_threads_do_not_count_each_others_kernels(cuda):
    report = cuda.count("threads:40 sync", "-e", BLOCKS, by="path")
    assert counted(report, "first", BLOCKS) == (40, 1, 1)
    assert counted(report, "worker;second", BLOCKS) == (40, 2, 2)


def test_counting_goes_on_in_a_new_context(cuda):
    report = cuda.count("k:first:2 coop:second reset blocks:2 k:first:2", "-e", BLOCKS)
    assert (report.calls["second"], counted(report, "first", BLOCKS)) == (1, (4, 1, 2))


def test_a_metric_that_cannot_be_counted_is_named_and_the_rest_are_collected(cuda):
    report = cuda.count("k:first", "-e", f"{THROUGHPUT},sm__ctas_lanched.sum,{THREADS}")
    assert report.warned("cuda-metric-needs-passes", events=THROUGHPUT, device="cuda:0")
    assert report.warned("cuda-metric-misspelt", events="sm__ctas_lanched.sum", nearest=BLOCKS)
    assert counted(report, "first", THREADS) == (1, 64, 64)


@pytest.mark.parametrize("ending", ["exit", "reset"])
def test_a_program_on_the_runtime_is_recorded_to_its_last_kernel(gpu, tmp_path_factory, ending):
    program = compile_kernels(tmp_path_factory.getbasetemp() / "kernels")
    result = gpu.ergon("run", "-q", "-o", "run", "-e", "time", "--", program, ending, env=gpu.variables)
    assert (result.returncode, result.stdout) == (0, "1024\n")
    report = gpu.ergon.report()
    assert report.calls == {"void twice<int>(int*)": 10, "spin": 1, COPIES[0]: 1, COPIES[2]: 1}
