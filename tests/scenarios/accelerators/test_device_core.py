"""What all backends share, through a made-up one: tests/programs/made_up_backend.c."""

import re
import time
from ctypes.util import find_library

import pytest

from devices import dispatches, record


def run(ergon, script, *options):
    record(ergon, [ergon.build / "tests/programs/made_up_backend", *script.split()], *options)
    return dispatches(ergon)


def groups(found):
    """Each kernel's counters, as in "12" for SQ_1 and SQ_2."""
    return ["".join(str(count) for count in sorted(dispatch.counts.values())) for dispatch in found]


def test_a_device_warns_of_what_it_lacks_and_an_empty_group_drops_out(ergon):
    options = ["-g", "SQ_1,SQ_9", "-g", "SQ_2", "-g", "SQ_3", "--rotate", "sequence"]
    assert groups(run(ergon, "k k k k device:1 k k k k", *options)) == list("12311313")
    report = ergon.report()
    assert report.warned("no-such-counter", device="rocm:1", name="Made up", events="SQ_2")
    assert report.warned("rocm-counter-needs-passes", device="rocm:0", events="SQ_9")
    assert not report.warned("device-cannot-count", device="rocm:0", events="SQ_2")


def test_a_counter_can_be_for_one_device(ergon):
    assert groups(run(ergon, "k device:1 k", "-e", "SQ_1,SQ_2:device=0,SQ_3:device=1")) == ["12", "13"]
    assert not ergon.report().warned("device-cannot-count", "events-unavailable")


def test_kernels_in_a_time_namespace_keep_their_counts_and_the_runs_clock(ergon):
    inside = ["unshare", "--time", "--monotonic", "100000", "--fork"]
    if ergon.execute(*inside, "true").returncode != 0:
        pytest.skip("needs the right to make a time namespace")
    before_ns = time.monotonic_ns()
    record(ergon, [*inside, ergon.build / "tests/programs/made_up_backend", "threads:100"], "-e", "SQ_1,SQ_2")
    found = dispatches(ergon)
    assert groups(found) == ["12"] * 400
    assert before_ns < found[0].start_ns < time.monotonic_ns()


def test_counters_that_do_not_fit_are_packed(ergon):
    found = run(ergon, "k k k k", "-e", "SQ_1,SQ_2,SQ_3,SQ_4,SQ_5", "--rotate", "sequence")
    assert groups(found) == ["12", "34", "5", "12"]


def test_events_stay_on_beside_groups_and_a_group_too_large_is_split(ergon):
    found = run(ergon, "k k k k", "-e", "SQ_1", "-g", "SQ_2", "-g", "SQ_3,SQ_4", "--rotate", "sequence")
    assert groups(found) == ["12", "13", "14", "12"]
    assert ergon.report().warned("device-group-split", group=2, device="rocm:0")


def test_the_first_kernel_may_come_from_a_thread_with_a_small_stack(ergon):
    assert groups(run(ergon, "cramped:32", "-e", "SQ_1,SQ_2,SQ_3,SQ_9", "--rotate", "sequence")) == ["12"]


def test_a_balanced_interval_is_each_kernels_own(ergon):
    found = run(ergon, "a b " * 12, "-g", "SQ_1", "-g", "SQ_2", "--interval", "3")
    for calls in (found[::2], found[1::2]):
        stays = [calls[i : i + 3] for i in range(0, 12, 3)]
        assert all(len({(call.draw, *call.counts) for call in stay}) == 1 for stay in stays)
        assert sorted(groups(calls[:6])) == sorted(groups(calls[6:])) == list("111222")
    assert len({call.draw for call in found}) == 8


def test_a_seed_repeats_the_draws(ergon):
    def draws(seed):
        found = run(ergon, "k " * 30, "-g", "SQ_1", "-g", "SQ_2", "-g", "SQ_3", "--seed", seed)
        ergon.execute("rm", "-r", "run")
        return groups(found)

    assert draws("1") == draws("1") != draws("2")


def test_in_a_dwell_each_kernel_meets_every_group_and_then_the_device_stays(ergon):
    found = run(ergon, f"dwell:{10**13} " + "a b " * 20, "-g", "SQ_1", "-g", "SQ_2", "-g", "SQ_3")
    assert sorted(groups(found[:6:2])) == sorted(groups(found[1:6:2])) == list("123")
    assert len({(call.draw, *call.counts) for call in found[5:]}) == 1


def test_a_dwell_ends(ergon):
    found = run(ergon, "dwell:1 " + "k " * 20, "-g", "SQ_1", "-g", "SQ_2")
    assert sorted(groups(found)) == ["1"] * 10 + ["2"] * 10


def test_filters_see_demangled_names(ergon):
    found = run(
        ergon, "_ZN4math3addEi _ZN4math3mulEi other", "-e", "SQ_1", "--include", "^math::", "--exclude", "mul"
    )
    assert [dispatch.kind for dispatch in found] == ["kernel", "filtered", "filtered"]
    assert groups(found) == ["1", "", ""]


def test_threads_share_one_numbering_and_one_rotation(ergon):
    found = run(ergon, "threads:5000", "-g", "SQ_1", "-g", "SQ_2", "--rotate", "sequence")
    assert [dispatch.number for dispatch in found] == list(range(1, 20001))
    assert groups(found) == ["1", "2"] * 10000
    assert len({dispatch.tid for dispatch in found}) == 4


def test_a_forked_child_starts_afresh(ergon):
    options = ["-g", "SQ_1", "-g", "SQ_2", "--rotate", "sequence"]
    found = run(ergon, "parent abandon parent fork child child", *options)
    seen = sorted((dispatch.path, dispatch.number, *dispatch.counts) for dispatch in found)
    assert seen == [("child", 1, "SQ_1"), ("child", 2, "SQ_2"), ("parent", 1, "SQ_1"), ("parent", 3, "SQ_1")]
    assert ergon.report().warned("kernels-unfinished", count=1)


@pytest.mark.parametrize("name", ["SQ_WAVES", "sm__cycles_elapsed.avg", "VALUBusy"])
def test_a_counter_that_no_device_takes_is_told_only_afterwards(ergon, name):
    result = ergon("run", "-q", "-o", "run", "--strict", "-e", name, "--", "true")
    assert (result.returncode, result.stderr) == (0, "")
    assert ergon.report().warned("event-not-taken", events=name)


def variables(ergon, *options, **given):
    names = ("OPENCL_LAYERS", "CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES")
    script = "".join(f'echo "${name}";' for name in names)
    given = {"LD_LIBRARY_PATH": ergon.build / "tests/programs/rocm"} | given
    result = ergon("run", "-q", *options, "--", "sh", "-c", script, env=dict.fromkeys(names, "") | given)
    return result.stdout.replace(
        str(ergon.build / "lib/libergon-devices.so"), "ours"
    ).splitlines(), result.stderr


def test_the_chosen_backends_are_offered_to_their_runtimes(ergon):
    assert variables(ergon) == (["ours"] * 3, "")
    assert variables(ergon, "--hooks", "cuda") == (["", "ours", ""], "")
    assert variables(ergon, "--hooks", "none") == ([""] * 3, "")


def test_another_tool_is_joined_or_left_alone(ergon):
    values, told = variables(
        ergon, OPENCL_LAYERS="a.so", CUDA_INJECTION64_PATH="b.so", ROCP_TOOL_LIBRARIES="c.so"
    )
    assert values == ["a.so:ours", "b.so", "c.so:ours:"]
    assert "CUDA_INJECTION64_PATH already names another tool" in told


def test_rocm_is_given_no_tool_without_its_sdk(ergon):
    if find_library("rocprofiler-sdk"):
        pytest.skip("rocprofiler-sdk is installed here")
    assert variables(ergon, LD_LIBRARY_PATH="")[0] == ["ours", "ours", ""]


def test_nothing_is_loaded_without_a_runtime(ergon):
    maps = ergon("run", "-q", "--", "cat", "/proc/self/maps").stdout
    assert set(re.findall(r"libergon[-\w]*", maps)) == {"libergon-preload"}
