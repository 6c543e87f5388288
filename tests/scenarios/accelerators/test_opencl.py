"""The OpenCL layer, on two PoCL devices."""

import shutil
from collections import Counter
from itertools import pairwise

import pytest
from support import SANITIZED, exact_faults

from devices import POCL, dispatches, kernels, record

TWO_GROUPS = ("-g", "page-faults", "-g", "task-clock")

# A kernel's first call also faults in its code, and a worker's stack.
COLD_FAULTS = 30


def run(ergon, script, *options, **more):
    record(ergon, script, *options, **more)
    return dispatches(ergon)


def assert_faults(found, pages):
    extra = [dispatch.counts["page-faults"] - known for dispatch, known in zip(found, pages, strict=True)]
    assert min(extra) >= 0
    assert SANITIZED or max(extra) <= COLD_FAULTS, extra


def groups(found):
    """The first letter of what each kernel counted, or a dash."""
    return "".join(next(iter(dispatch.counts), "-")[0] for dispatch in found)


def test_kernels_are_under_their_spans_and_only_timed_by_default(ergon):
    script = "alpha b:step phase:late b:inner +beta:7 e:inner device:1 gamma e:step finish"
    found = run(ergon, script)
    assert [(d.number, d.path, d.device, d.queue, d.phase, d.counts) for d in found] == [
        (1, "alpha", "opencl:0", 1, None, {}),
        (2, "step;inner;beta", "opencl:0", 1, "late", {}),
        (3, "step;gamma", "opencl:1", 2, "late", {}),
    ]
    assert found[1].details[:6] == [7, 1, 1, 1, 1, 1]


def test_a_kernel_has_the_runtimes_duration_on_our_clock(ergon):
    printed = record(ergon, "timed:100 timed:300").stdout.splitlines()
    for dispatch, line in zip(dispatches(ergon), printed, strict=True):
        duration_ns, before_ns, after_ns = map(int, line.split())
        assert dispatch.duration_ns == duration_ns
        assert before_ns <= dispatch.start_ns <= after_ns - duration_ns


def test_transfers_are_units_with_their_bytes(ergon):
    found = run(ergon, "write:10 copy:20 fill:30 read:40 map:50 finish")
    assert sorted((d.details[13], d.path, d.kind, d.number) for d in found) == [
        (0, "unmap device memory", "transfer", 0),
        (10, "copy host to device", "transfer", 0),
        (20, "copy device to device", "transfer", 0),
        (30, "fill device memory", "transfer", 0),
        (40, "copy device to host", "transfer", 0),
        (50, "map device memory", "transfer", 0),
    ]


@exact_faults
def test_a_kernel_counts_the_pages_that_it_touches(perf):
    script = "alpha:1000 +beta:4000 +alpha:300 read:1 device:1 alpha:2000"
    found = run(perf, script, "-e", "page-faults")
    assert_faults(found[1:], [1000, 4000, 300, 2000])


def test_a_device_with_no_threads_of_its_own_is_only_timed(perf):
    assert groups(run(perf, "alpha beta", "-e", "page-faults", POCL_DEVICES="basic")) == "--"
    assert perf.report().warned("opencl-only-timed", device="opencl:0")


def test_the_programs_own_faults_are_not_a_kernels(perf):
    assert_faults(run(perf, "spin touch:3000 release finish", "-e", "page-faults"), [1])


def test_kernels_are_counted_without_privileges(unprivileged):
    cache = unprivileged.directory / "cache"
    shutil.copytree(POCL["POCL_CACHE_DIR"], cache) if POCL["POCL_CACHE_DIR"].exists() else cache.mkdir()
    for path in (cache, *cache.rglob("*")):
        path.chmod(0o777)
    assert_faults(run(unprivileged, "alpha:500", "-e", "page-faults", POCL_CACHE_DIR=cache), [500])


def test_scarce_counters_are_switched(breakpoints, ergon):
    first, second = ",".join(breakpoints[:3]), ",".join(breakpoints[3:6])
    found = run(ergon, "alpha alpha alpha", "-g", first, "-g", second, "--rotate", "sequence")
    assert [",".join(dispatch.counts) for dispatch in found] == [first, second, first]


@pytest.mark.parametrize("queue", ["", "unordered"])
def test_a_kernel_that_waits_on_a_user_event_holds_nothing_up(perf, queue):
    other = "" if queue else "device:1"
    found = run(perf, f"{queue} hold +alpha:300 {other} beta:100 release finish", "-e", "page-faults")
    assert_faults(found, [300, 100])
    assert found[0].start_ns > found[1].start_ns


@pytest.mark.parametrize("script", ["spin device:1 alpha", "unordered spin alpha", "spin device:1 read:1"])
def test_a_kernel_that_ran_beside_another_command_has_no_counts(perf, script):
    found = run(perf, f"{script} release finish beta:200", "-e", "page-faults", POCL_MAX_PTHREAD_COUNT=3)
    assert [dispatch.counts for dispatch in found[:-1]] == [{}, {}]
    assert_faults(found[-1:], [200])
    assert perf.report().warned("opencl-kernels-overlap")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), "ptp" "ptpt" "tp"),
        (("--interval", "2"), "ppt" "pptt" "tp"),
        (("--exclude", "beta"), "p-t" "p--t" "pt"),
        (("--include", "al", "--iterations", "2-4,6"), "--p" "p--t" "-t"),
    ],
)  # fmt: skip
def test_in_sequence_each_device_rotates_over_the_kernels_that_pass(perf, options, expected):
    script = "alpha beta alpha device:1 alpha beta beta alpha device:0 alpha alpha"
    found = run(perf, script, *TWO_GROUPS, "--rotate", "sequence", *options)
    assert [dispatch.number for dispatch in found] == list(range(1, 10))
    assert groups(found) == expected
    assert [dispatch.kind == "filtered" for dispatch in found] == [letter == "-" for letter in expected]


def test_balanced_rotation_does_not_lock_onto_alternating_kernels(perf):
    found = run(perf, "alpha beta " * 4, *TWO_GROUPS)
    assert sorted(groups(found[::2])) == sorted(groups(found[1::2])) == list("pptt")


def test_an_event_can_be_for_one_device_and_a_missing_one_is_told(perf):
    options = ("-g", "page-faults:device=1", "-g", "task-clock,SQ_WAVES", "--rotate", "sequence")
    assert groups(run(perf, "alpha alpha device:1 alpha alpha", *options)) == "ttpt"
    assert perf.report().warned("no-such-counter", device="opencl:0", events="SQ_WAVES")


@pytest.mark.parametrize("options", [(), ("-e", "page-faults")])
def test_the_program_sees_what_it_would_without_ergon(ergon, options):
    plain = ergon.execute(*kernels(ergon, "inspect"), env=POCL, check=True).stdout
    assert "profiling -7" in plain
    assert record(ergon, "inspect", *options).stdout == plain
    assert len(dispatches(ergon)) == 10


def test_kernels_in_a_pause_are_left_out(ergon):
    found = run(ergon, "alpha pause beta read:1 resume gamma", "-e", "page-faults")
    assert [(dispatch.number, dispatch.path) for dispatch in found] == [(1, "alpha"), (2, "gamma")]


@pytest.mark.parametrize(("ending", "code"), [("", "kernels-unfinished"), ("refuse", "kernels-failed")])
def test_a_kernel_that_never_ran_is_told(ergon, ending, code):
    found = run(ergon, f"alpha hold +beta {ending}", "-e", "page-faults")
    assert [dispatch.path for dispatch in found] == ["alpha"]
    assert ergon.report().warned(code, count=1)


def test_finished_kernels_survive_a_kill(ergon):
    found = run(ergon, "+alpha +beta gamma kill", status=-9)
    # The last may be seen to be over before it is recorded.
    assert [dispatch.path for dispatch in found][:2] == ["alpha", "beta"]


def test_another_layer_stays_and_threads_that_it_started_are_still_counted(perf):
    other = perf.build / "tests/programs/libopencl_other_layer.so"
    result = record(perf, "alpha:500", "-e", "page-faults", OPENCL_LAYERS=other)
    assert result.stdout == "the other layer saw a kernel\n"
    assert_faults(dispatches(perf), [500])
    assert perf.report().warned("opencl-threads-unknown")


def test_the_layer_can_be_left_out(ergon):
    assert run(ergon, "alpha", "--hooks", "nvtx") == []


def test_unmodified_clpeak_gives_every_dispatch(ergon):
    if not shutil.which("clpeak"):
        pytest.skip("needs clpeak, which 'make deps' installs")
    found = run(ergon, ["clpeak", "--kernel-latency"], POCL_DEVICES="pthread")
    # Two to warm up, and 20,000 that it times.
    assert [dispatch.number for dispatch in found] == list(range(1, 20003))
    assert Counter(dispatch.path for dispatch in found) == {"global_bandwidth_v1_local_offset": 20002}
    assert all(a.start_ns + a.duration_ns <= b.start_ns for a, b in pairwise(found))
