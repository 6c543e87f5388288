"""Kernels in reports."""

from support import exact_faults

from devices import POCL, dispatches, kernels, record


def test_a_kernel_is_a_row_under_its_span_and_outside_all(ergon):
    record(ergon, "b:step alpha alpha device:1 alpha read:8 e:step beta")
    report = ergon.report("--by", "path")
    assert report.calls == {"step": 1, "step;alpha": 3, "step;copy device to host": 1, "beta": 1}
    assert (report.run["complete"], report.warnings) == (True, [])
    device_ns = sum(d.duration_ns for d in dispatches(ergon) if d.path == "step;alpha")
    assert (report["step;alpha", "time"]["total"], report["step;alpha", "time"]["self"]) == (device_ns, 0)
    report.assert_adds_up()


def test_the_runtimes_threads_are_not_recording_threads(ergon):
    record(ergon, "b:step alpha device:1 alpha e:step")
    assert ergon.report().run["threads"] == 1


@exact_faults
def test_each_device_has_its_own_rows_and_rotated_counts_are_estimated(perf):
    script = "alpha:200 " * 20 + "device:1 " + "alpha:400 " * 10
    record(perf, script, "-g", "page-faults", "-g", "task-clock")
    rows = perf.csv("--by", "device")
    faults = {row["device"]: row for row in rows if (row["unit"], row["metric"]) == ("alpha", "page-faults")}
    assert {device: (row["calls"], row["measured"], row["method"]) for device, row in faults.items()} == {
        "opencl:0": (20, 10, "estimated"),
        "opencl:1": (10, 5, "estimated"),
    }
    assert all(4000 <= row["total"] <= 4100 for row in faults.values())


def test_kernels_are_recorded_without_ergon_run(ergon):
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "OPENCL_LAYERS": ergon.build / "lib/libergon-devices.so"}
    ergon.execute(*kernels(ergon, "repeat:30000"), env=POCL | variables, check=True)
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"alpha": 30000}, True)


def test_the_summary_tells_what_a_device_lacks(ergon):
    result = ergon("run", "-e", "SQ_WAVES", "--", *kernels(ergon, "alpha"), env=POCL)
    assert "cannot count SQ_WAVES: the device has no such counter" in result.stderr


def test_a_forked_childs_kernels_are_counted_once(ergon):
    program = ergon.build / "tests/programs/made_up_backend"
    record(ergon, [program, "parent", "fork", "child", "child"], "-e", "SQ_3")
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"parent": 1, "child": 2}, True)
    assert (report["parent", "SQ_3"]["total"], report["child", "SQ_3"]["total"]) == (3, 6)
    assert not report.warned("event-not-taken")
