"""Pauses and phases across kills, forks and threads, and in any number."""

import signal

import pytest
from live import running, wait_for
from support import exact_faults

FAULTS = "page-faults"
MS = 1_000_000
UNRECORDED = "thread [ touch:5000 ] join"
ENDINGS = [(f"raise:{signal.SIGKILL:d}", -signal.SIGKILL), ("_exit", 0)]


@exact_faults
@pytest.mark.parametrize(("ending", "status"), ENDINGS)
def test_the_last_phase_has_its_time_and_counts_without_exit(ergon, ending, status):
    script = f"touch:2000 sleep:30000 phase:gc b:a touch:1000 e:a {UNRECORDED} sleep:60000 {ending}"
    report = ergon.profile(script, by="phase", status=status)
    assert report["gc", "[all]", FAULTS]["total"] == pytest.approx(6000, abs=60)
    assert 2000 <= report["other", "[all]", FAULTS]["total"] < 3000
    times = [report[phase, "[all]", "time"]["total"] for phase in ("other", "gc")]
    assert times[0] >= 30 * MS and times[1] >= 60 * MS and sum(times) == report.run["wall_ns"]
    assert {phase["name"]: phase["entries"] for phase in report.run["phases"]} == {"other": 0, "gc": 1}


@exact_faults
def test_a_forked_worker_that_leaves_by_exit_at_once_has_its_last_phase(ergon):
    report = ergon.profile("fork [ phase:work b:a touch:3000 sleep:30000 e:a _exit ] wait", by="phase")
    assert report["work", "[all]", FAULTS]["total"] == pytest.approx(3000, abs=60)
    assert report["work", "[all]", "time"]["total"] >= 30 * MS
    assert report["other", "[all]", FAULTS]["total"] < 1000


@exact_faults
def test_another_threads_work_in_an_earlier_phase_is_not_in_the_last_one_too(ergon):
    worker = "thread [ b:x e:x post:0 await:1 touch:2000 post:2 await:3 b:x e:x ]"
    changes = "await:0 phase:gc post:1 await:2 phase:other post:3 join"
    report = ergon.profile(f"fork [ {worker} {changes} _exit ] wait", by="phase")
    faults = [report[phase, "[all]", FAULTS]["total"] for phase in ("gc", "other")]
    assert faults[0] == pytest.approx(2000, abs=60)
    assert sum(faults) == ergon.report()["[all]", FAULTS]["total"]


def test_a_live_report_has_the_time_of_the_current_phase(ergon):
    with running(ergon, "phase:train b:a sleep:50000 e:a input"):
        wait_for(lambda: "a" in ergon.report().calls and not ergon.report().warned("spans-never-ended"))
        report = ergon.report("--by", "phase")
    assert report["train", "[all]", "time"]["total"] >= report["train", "a", "time"]["total"] >= 50 * MS


@exact_faults
@pytest.mark.parametrize(("ending", "status"), ENDINGS)
def test_a_program_that_paused_has_its_whole_count_without_exit(ergon, ending, status):
    report = ergon.profile(f"pause touch:700 resume b:a touch:1000 e:a {UNRECORDED} {ending}", status=status)
    assert report["[all]", FAULTS]["total"] == pytest.approx(6000, abs=60)


@exact_faults
def test_what_comes_before_a_pause_and_in_a_child_that_never_pauses_is_kept(ergon):
    child = "fork [ b:c touch:2000 e:c ] wait"
    report = ergon.profile(f"b:a touch:1000 e:a {child} pause touch:9000 resume {UNRECORDED}")
    assert 8000 <= report["[all]", FAULTS]["total"] < 9000


@exact_faults
def test_the_meta_file_does_not_grow_with_changes_of_phase_and_pauses(ergon):
    cycle = "phase:gc touch:1 phase:mutator pause touch:2 resume"
    ergon.record(f"ab:0:all repeat:3000 [ {cycle} ] pause sleep:50000 resume ae:0", options=["--no-archive"])
    assert sum(path.stat().st_size for path in ergon.directory.glob("run/*/*/meta")) < 16_000
    report = ergon.report("--by", "phase")
    assert report["gc", "[all]", FAULTS]["total"] == pytest.approx(3000, abs=60)
    assert report["mutator", "[all]", FAULTS]["total"] < 100
    entries = {phase["name"]: phase["entries"] for phase in report.run["phases"]}
    assert entries == {"other": 0, "gc": 3000, "mutator": 3000}
    whole = ergon.report()
    assert whole["all", "wall"]["total"] == pytest.approx(whole["all", "time"]["total"], rel=0.01)


def test_a_custom_counter_leaves_out_what_another_thread_paused(ergon):
    worker = "thread [ b:warm allocate:3000 e:warm post:0 await:1 b:step allocate:1 e:step ] await:0"
    report = ergon.profile(f"counter:items {worker} resume post:1 join", options=["--start-paused"])
    assert (report["[all]", "items"]["total"], report["step", "items"]["total"]) == (1, 1)


def in_turn(ergon, script, **more):
    """Here `meet:NAME` waits until the other process is at its own."""
    words = []
    for word in script.split():
        name = word.removeprefix("meet:")
        if name == word:
            words.append(word)
        elif (ergon.directory / name).exists():
            words.append(f"system:echo >{name}")
        else:
            ergon.execute("mkfifo", name)
            words.append(f"system:read _ <{name}")
    return ergon.profile(words, **more)


@exact_faults
@pytest.mark.parametrize("fork", ["fork", "rawfork"])
def test_a_child_that_is_forked_in_a_pause_follows_its_parent(ergon, fork):
    work = "b:{0} touch:{1} e:{0}".format
    child = f"{work('warm', 900)} meet:a meet:b {work('step', 100)} meet:c meet:d {work('late', 900)}"
    script = f"{fork} [ {child} ] meet:a resume meet:b meet:c pause meet:d wait"
    report = in_turn(ergon, script, options=["--start-paused"])
    assert report.calls == {"step": 1}
    assert report["step", FAULTS]["total"] == 100 and report["[all]", FAULTS]["total"] < 900


def test_a_childs_open_span_has_only_the_time_that_its_parent_did_not_pause(ergon):
    parent = "meet:a sleep:50000 resume sleep:20000 pause sleep:50000 meet:b wait"
    report = in_turn(ergon, f"pause fork [ b:open meet:a meet:b e:open ] {parent}")
    assert 20 * MS <= report["open", "time"]["total"] <= report.run["wall_ns"] - 100 * MS
    assert report["open", FAULTS]["total"] is None


def test_a_childs_own_pause_is_its_own(ergon):
    child = "resume b:early e:early pause meet:a meet:b b:late e:late"
    script = f"pause fork [ {child} ] meet:a b:paused e:paused resume meet:b wait b:parent e:parent"
    assert in_turn(ergon, script).calls == {"early": 1, "parent": 1}


@exact_faults
def test_a_child_without_fork_handlers_is_recorded(ergon):
    child = "thread [ b:other touch:30 e:other ] join b:child touch:200 e:child e:outer"
    report = ergon.profile(f"b:outer rawfork [ {child} ] wait e:outer")
    assert report.calls == {"outer": 1, "child": 1, "other": 1}
    assert (report["child", FAULTS]["total"], report["other", FAULTS]["total"]) == (200, 30)
    assert report.run["complete"] and not report.warnings


def test_a_span_on_another_thread_has_its_time_and_cpu_time_in_each_phase(ergon):
    steps = "post:0 await:1 spin:30000 post:0 await:1 spin:10000"
    changes = "phase:mark post:1 await:0 phase:stw sleep:50000 phase:other post:1"
    report = ergon.profile(f"thread [ b:w {steps} e:w ] await:0 {changes} join", "task-clock", by="phase")
    cpu = {phase: report[phase, "w", "task-clock"]["total"] for phase in ("mark", "stw", "other")}
    assert cpu["mark"] >= 29 * MS and cpu["stw"] < 9 * MS <= cpu["other"]
    assert 50 * MS <= report["stw", "w", "time"]["total"] <= report["stw", "[all]", "time"]["total"] + 20 * MS
    assert not report.warnings
