"""Event lists as perf stat takes them: braces, its time events, and events that open only in one way."""

import pytest
from support import exact_faults

TIMES = "duration_time,user_time,system_time,task-clock"
MS = 1_000_000


@pytest.fixture
def ice_lake(perf):
    """The environment of a machine whose top-down events all count page faults."""
    files = {
        "type": "4",
        "format/event": "config:0-7",
        "format/umask": "config:8-15",
        "events/slots": "event=0x00,umask=0x4",
        "events/topdown-retiring": "event=0x00,umask=0x80",
        "events/topdown-be-bound": "event=0x00,umask=0x83",
    }
    for name, text in files.items():
        path = perf.directory / "sys/bus/event_source/devices/cpu" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    return {
        "ERGON_SYSFS_ROOT": perf.directory / "sys",
        "LD_PRELOAD": perf.drive.parent / "libsoft_pmu.so",
    }


@exact_faults
def test_braces_and_modifiers_for_sampling_leave_the_counts_alone(perf):
    report = perf.profile(
        "b:a touch:70 e:a", "{page-faults,minor-faults}:uW,faults:ppD,faults/period=9,name=n/H"
    )
    names = ("page-faults:u", "minor-faults:u", "faults:ppD", "n")
    assert {name: report["a", name]["total"] for name in names} == dict.fromkeys(names, 70)


def test_the_time_events_of_a_span_are_its_elapsed_user_and_system_time(ergon):
    report = ergon.profile("b:waits sleep:100000 e:waits b:calls getppid:1000000 e:calls", TIMES)
    assert report["waits", "duration_time"]["total"] >= 100 * MS
    assert report["waits", "user_time"]["total"] + report["waits", "system_time"]["total"] < 20 * MS
    for unit in ("waits", "calls", "[all]"):
        elapsed, user, system, cpu = (report[unit, name]["total"] for name in TIMES.split(","))
        time = report[unit, "wall" if unit == "[all]" else "time"]["total"]
        assert elapsed == pytest.approx(time, rel=0.1, abs=20 * MS)
        assert user + system == pytest.approx(cpu, rel=0.1, abs=20 * MS)
    assert report["calls", "system_time"]["total"] > 0


def test_the_time_events_cover_a_program_with_no_spans(ergon):
    command = "sleep 0.2; i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; times"
    result = ergon("run", "-q", "-o", "run", "-e", TIMES, "--", "sh", "-c", command)
    user_ns = float(result.stdout.split()[0].removeprefix("0m").removesuffix("s")) * 1e9
    report = ergon.report()
    assert report["[all]", "user_time"]["total"] == pytest.approx(user_ns, abs=30 * MS)
    assert (
        200 * MS + user_ns
        <= report["[all]", "duration_time"]["total"]
        < report["[all]", "wall"]["total"] * 1.1
    )


@exact_faults
@pytest.mark.parametrize("scope", ["thread", "process"])
def test_top_down_events_are_counted_under_slots(perf, ice_lake, scope):
    events = "cycles,topdown-retiring,topdown-be-bound"
    report = perf.profile("b:a touch:70 e:a", events, options=["--scope", scope], env=ice_lake)
    names = ["slots", *events.split(",")]
    assert {name: report["a", name]["total"] for name in names} == dict.fromkeys(names, 70)


@exact_faults
def test_top_down_events_cover_a_program_with_no_spans(perf, ice_lake):
    events = "topdown-retiring,slots,page-faults"
    assert perf("run", "-q", "-o", "run", "-e", events, "--", "true", env=ice_lake).returncode == 0
    report = perf.report()
    assert report["[all]", "topdown-retiring"]["total"] == report["[all]", "slots"]["total"] > 0


@exact_faults
def test_a_pmu_that_cannot_count_in_guests_is_told_not_to(perf, ice_lake):
    report = perf.profile("b:a touch:70 e:a", "cycles", env=ice_lake | {"SOFT_PMU_NO_GUESTS": "1"})
    assert report["a", "cycles"]["total"] == 70
