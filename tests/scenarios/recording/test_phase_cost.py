"""A change of phase costs nothing for an idle thread, and its cost is not the phase's."""

import shutil

import pytest

CPU = "task-clock"
MS = 1_000_000
IDLE = "repeat:{} [ thread [ b:wait post:0 await:2 e:wait ] await:0 ]"
CHANGES = "repeat:{} [ phase:empty phase:other ]"


def calls_between_marks(ergon, script):
    """The main thread's system calls in `script`, as strace sees them."""
    steps = ergon.steps(script.replace("|", "chdir:."))
    strace = ["strace", "-qq", "-o", "calls", *steps]
    ergon("run", "-q", "--no-stacks", "--", *strace, env={"ASAN_OPTIONS": "detect_leaks=0"}, check=True)
    return (ergon.directory / "calls").read_text().split("chdir(")[1].count("\n")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_change_makes_no_system_call_for_an_idle_thread(ergon):
    script = f"{IDLE.format(80)} {CHANGES.format(2)} | {CHANGES.format(5)} | repeat:80 [ post:2 ] join"
    assert calls_between_marks(ergon, script) < 10 * 80


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_naming_the_current_phase_again_makes_no_system_call(ergon):
    assert calls_between_marks(ergon, "phase:same phase:same | repeat:100 [ phase:same ] |") == 1


def test_an_empty_phase_is_not_charged_for_the_changes(ergon):
    report = ergon.profile(CHANGES.format(3000), CPU, by="phase")
    assert report["empty", "[all]", CPU]["total"] < report["other", "[all]", CPU]["total"] / 4
    assert {phase["name"]: phase["entries"] for phase in report.run["phases"]}["empty"] == 3000


@pytest.mark.parametrize("work", ["", "spin:30000", "repeat:3000 [ e:long spin:5 b:long spin:5 ]"])
def test_another_threads_span_is_no_longer_than_its_phase(ergon, work):
    worker = f"thread [ b:long post:0 {work} await:1 e:long ] await:0"
    changes = "repeat:2000 [ phase:x spin:3 phase:y spin:3 ] phase:other"
    report = ergon.profile(f"{worker} {changes} post:1 join", CPU, by="phase")
    span, whole = (sum(report[phase, unit, "time"]["total"] for phase in "xy") for unit in ("long", "[all]"))
    assert span < 1.2 * whole


def test_a_thread_that_wakes_among_many_idle_ones_has_its_cpu_time_in_the_right_phase(ergon):
    worker = "thread [ b:work post:0 await:1 spin:20000 post:0 await:2 e:work ] await:0"
    busy = "phase:busy post:1 await:0 sleep:5000 phase:after"
    script = f"{IDLE.format(40)} {worker} {CHANGES.format(200)} {busy} repeat:41 [ post:2 ] join"
    report = ergon.profile(script, CPU, by="phase")
    assert report["busy", "[all]", CPU]["total"] >= report["busy", "work", CPU]["total"] >= 20 * MS


def test_migrations_by_phase_say_which_threads_they_cover(perf):
    if "unavailable" in perf("run", "--dry-run", "-e", "cpu-migrations").stdout:
        pytest.skip("perf cannot count migrations here")
    script = "phase:stw b:a e:a phase:other"
    assert perf.profile(script, None, by="phase").event("cpu-migrations")["scope"] == "threads"
    assert perf.report().event("cpu-migrations")["scope"] == "command"
    assert "migrations.other" not in perf("report", "--format", "mmtk").stdout
    perf.record(script, None, ["--phase-events", "cpu-migrations"], output="named")
    assert perf.report("--by", "phase", directory="named").event("cpu-migrations")["scope"] == "command"
    assert "cpu-migrations.stw" in perf("report", "named", "--format", "mmtk").stdout
