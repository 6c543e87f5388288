"""What an MMTk user brings and expects: its event lists, its harness's switches and its statistics block."""

import os
import re

import pytest
from support import exact_faults

HEADER = "============================ MMTk Statistics Totals ============================"
FOOTER = "------------------------------ End MMTk Statistics -----------------------------"
FAULTS = "PERF_COUNT_SW_PAGE_FAULTS"


def plan(ergon, *options, **more):
    result = ergon("run", "--dry-run", *options, **more)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(ergon, *options):
    result = ergon("run", *options, "--", "echo", "started")
    assert (result.returncode, result.stdout) == (125, ""), result.stderr
    return result.stderr


def statistics(ergon, *options, directory="run"):
    """Reads the block both at tabs, as running-ng does, and at any white space, as plotty does."""
    result = ergon("report", directory, "--format", "mmtk", *options)
    assert result.returncode == 0, result.stderr
    header, names, values, total, footer = result.stdout.splitlines()
    assert (header, footer) == (HEADER, FOOTER)
    for line in (names, values):
        assert line.split("\t") == [*line.split(), ""]
    assert len(names.split()) == len(set(names.split())) == len(values.split())
    assert all(re.match(r"work\.\w+\.", name) for name in names.split() if name.startswith("work."))
    stats = dict(zip(names.split(), map(float, values.split()), strict=True))
    total_ms = float(re.fullmatch(r"Total time: ([\d.]+) ms", total)[1])
    assert total_ms == pytest.approx(stats["time.other"] + stats["time.stw"])
    return stats


@pytest.mark.parametrize(
    "written", ["cs,0,-1;faults,0,-1", " ;cs, 0, -1;;faults,0,-1;", "cs,faults", "cs;faults"]
)
def test_work_events_add_to_e(ergon, written):
    expected = plan(ergon, "-e", "task-clock,cs,faults")
    assert plan(ergon, "-e", "task-clock,cs", "--work-events", written) == expected


def test_an_empty_list_is_no_list(ergon):
    assert plan(ergon, "--work-events", "", "--phase-events", ";") == plan(ergon)


def test_phase_events_alone_leave_spans_the_defaults(ergon):
    assert plan(ergon, "--phase-events", "minor-faults,0,-1").startswith(
        plan(ergon) + "event: minor-faults\n  for phases only\n"
    )


@pytest.mark.parametrize(
    ("flags", "variable", "shown"),
    [
        (["--scope", "process"], {"ERGON_SCOPE": "process"}, "scope: process\n"),
        (["--start-paused"], {"ERGON_START_PAUSED": "1"}, "start-paused: yes\n"),
        (["--exclude-kernel"], {"ERGON_EXCLUDE_KERNEL": "1"}, "exclude-kernel: yes\n"),
        (["--work-events", "cs,0,0"], {"ERGON_WORK_EVENTS": "cs,0,0"}, "target: pid=0 cpu=0\n"),
        (["--phase-events", "task-clock"], {"ERGON_PHASE_EVENTS": "task-clock"}, "for spans and phases\n"),
    ],
)
def test_a_variable_means_the_same_as_its_flag(ergon, flags, variable, shown):
    assert shown in plan(ergon, *flags)
    assert shown not in plan(ergon)
    assert plan(ergon, env=variable) == plan(ergon, *flags)


@pytest.mark.parametrize("option", ["--work-events", "--phase-events"])
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("faults", "the pid field is missing"),
        ("faults,0", "the cpu field is missing"),
        ("faults,,0", "the pid field is missing"),
        (",0,-1", "the name field is missing"),
        ("faults,me,-1", "the pid field cannot be 'me'"),
        ("faults,-2,0", "the pid field cannot be '-2'"),
        ("faults,0,1.5", "the cpu field cannot be '1.5'"),
        ("faults,0,99999999999999999999", "the cpu field cannot be"),
        ("faults,0,-1,task-clock,0,-1", "separate entries with ';'"),
        ("faults,-1,-1", "cannot both be -1"),
        ("faults,0,99999", "the cpu field is 99999, and there is no such CPU"),
        ("faults,99999999,-1", "the pid field is 99999999, and there is no such process"),
        ("cycels,0,-1", "in the name field: unknown event 'cycels'"),
    ],
)
def test_a_malformed_list_names_the_entry_and_the_field(ergon, option, entry, message):
    error = refusal(ergon, option, f"cs,0,-1;{entry}")
    assert option in error
    assert f"entry 2 ('{entry}')" in error
    assert message in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scope", "process", "-g", "cs"], "in place of -g"),
        (["--scope", "process", "-e", "cs:device=0"], "leave out :device="),
        (["--scope", "node"], "thread or process"),
    ],
)
def test_a_scope_that_cannot_be_had_is_refused(ergon, options, message):
    assert message in refusal(ergon, *options)


def test_phase_events_use_up_real_debug_registers(perf, breakpoints):
    three = ["-e", ",".join(breakpoints[:3])]
    assert "group 1" not in plan(perf, *three, "--phase-events", breakpoints[0])
    assert "group 2" in plan(perf, *three, "--phase-events", ",".join(breakpoints[3:5]))
    assert "do not fit the debug registers" in refusal(perf, "--phase-events", ",".join(breakpoints[:5]))


def test_a_whole_cpu_is_unavailable_without_privileges(unprivileged):
    shown = plan(unprivileged, "--work-events", f"{FAULTS},-1,0")
    assert re.search(r"unavailable: .*perf_event_paranoid=0", shown)


@exact_faults
def test_a_cpu_field_counts_on_that_cpu_alone(perf):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    names = [f"{FAULTS},0,{cpu}" for cpu in cpus]
    for cpu in cpus:
        perf.prefix = ["taskset", "-c", str(cpu)]
        options = ["--work-events", ";".join(names), "--phase-events", ";".join(names)]
        perf.record("phase:stw b:scan touch:300 e:scan phase:other", None, options, output=f"run{cpu}")
        spans = perf.report(directory=f"run{cpu}")
        assert [spans["scan", name]["total"] for name in names] == [300 * (cpu == each) for each in cpus]
        stats = statistics(perf, directory=f"run{cpu}")
        for each in cpus:
            assert stats[f"{FAULTS}_0_{each}.stw"] == (pytest.approx(300, abs=30) if cpu == each else 0)


def test_excluding_the_kernel_still_counts_switches(perf):
    script = "b:nap repeat:5 [ sleep:200 ] e:nap"
    report = perf.profile(script, "page-faults,context-switches", options=["--exclude-kernel"])
    assert report["nap", "context-switches"]["total"] >= 5
    assert not report.event("page-faults").get("note")
    assert "modes=u\n" in plan(perf, "--exclude-kernel", "-e", "page-faults")


def test_a_paused_start_leaves_out_the_warm_up(ergon):
    assert ergon.profile("b:warm e:warm resume b:timed e:timed", options=["--start-paused"]).calls == {
        "timed": 1
    }


@exact_faults
def test_the_block_has_each_packet_merged_over_workers(perf):
    script = (
        "thread [ b:Scan touch:10 e:Scan b:Scan touch:30 e:Scan ] "
        "thread [ b:Scan touch:20 e:Scan b:Sweep touch:5 sleep:20000 e:Sweep ] join"
    )
    perf.record(script, None, ["--work-events", f"{FAULTS},0,-1"])
    stats = statistics(perf)
    assert [stats[f"work.Scan.{FAULTS}.{part}"] for part in ("total", "min", "max")] == [60e-6, 10e-6, 30e-6]
    assert [stats[f"{work}.count"] for work in ("work.Scan", "work.Sweep", "total-work")] == [3, 1, 4]
    assert stats["work.Sweep.time.total"] == perf.report()["Sweep", "time"]["total"] / 1e6 >= 20
    for part, merge in (("total", sum), ("min", min), ("max", max)):
        each = [stats[f"work.{name}.time.{part}"] for name in ("Scan", "Sweep")]
        assert stats[f"total-work.time.{part}"] == pytest.approx(merge(each))
    assert stats["GC"] == stats["time.stw"] == 0


@exact_faults
def test_the_block_splits_the_process_into_stw_and_the_rest(perf):
    script = (
        "repeat:3 [ phase:stw thread [ touch:1000 ] join sleep:10000 phase:other touch:2000 ] "
        "phase:concurrent b:Mark touch:4000 e:Mark"
    )
    perf.record(script, "time", ["--phase-events", f"{FAULTS},0,-1"])
    stats = statistics(perf)
    assert list(stats)[:5] == ["GC", "time.other", "time.stw", f"{FAULTS}.other", f"{FAULTS}.stw"]
    assert stats["GC"] == 3
    assert stats["time.stw"] >= 30
    assert stats[f"{FAULTS}.stw"] == pytest.approx(3000, rel=0.05)
    assert stats[f"{FAULTS}.other"] == pytest.approx(10000, rel=0.05)
    assert f"work.Mark.{FAULTS}.total" not in stats


def test_what_is_unknown_has_no_column(refused):
    options = ["--phase-events", "cpu-migrations"]
    refused.record("phase:stw b:Scan e:Scan", "cpu-migrations", options)
    stats = statistics(refused)
    assert stats["work.Scan.count"] == 1
    assert not [name for name in stats if "migrations" in name]


def test_a_program_with_no_packets_has_no_extremes(ergon):
    ergon.record("phase:stw phase:other")
    stats = statistics(ergon)
    assert stats["total-work.count"] == 0
    assert "total-work.time.min" not in stats


def test_names_become_one_word_and_merge_if_alike(ergon):
    names = ["a b", "a\tb", "a\nb", "a\u00a0b", "a\u2028b", "a,b", "größe"]
    ergon.record([f"{step}:{name}" for name in names for step in "be"])
    stats = statistics(ergon)
    assert (stats["work.a_b.count"], stats["work.größe.count"]) == (6, 1)


@exact_faults
def test_packets_lose_their_paths_and_type_parameters_and_are_in_millions(perf):
    faults = {"Sweep": 300, "gc::work::Scan<gc::Young>": 500, "gc::work::Scan<gc::Old<gc::Big>>": 1001}
    script = [f"b:{name} touch:{count} e:{name}" for name, count in faults.items()]
    perf.record(" ".join(script), None, ["--work-events", f"{FAULTS},0,-1"])
    stats = statistics(perf)
    assert {name: stats[name] for name in stats if re.fullmatch(rf"work\..*(count|{FAULTS}\..*)", name)} == {
        "work.Sweep.count": 1,
        f"work.Sweep.{FAULTS}.total": 0.0003,
        f"work.Sweep.{FAULTS}.min": 0.0003,
        f"work.Sweep.{FAULTS}.max": 0.0003,
        "work.Scan.count": 2,
        f"work.Scan.{FAULTS}.total": 0.001501,
        f"work.Scan.{FAULTS}.min": 0.0005,
        f"work.Scan.{FAULTS}.max": 0.001001,
    }


def test_any_name_becomes_a_word_that_running_ng_matches(ergon):
    words = {
        "gc::Space<gc::Vm>::prepare::Local": "Space",
        "gc::run::{{closure}}": "closure",
        "<gc::Root as gc::Work>::run": "gc_Root_as_gc_Work_run",
        "_ZN2gc5traceEPNS_6ObjectE": "trace_gc_Object",
        "scan-roots.v2": "scan_roots_v2",
        "step: 1": "step_1",
        "ends::": "ends",
        "_private_": "_private_",
        "++": "_",
    }
    ergon.record([*(f"{step}:{name}" for name in words for step in "be"), "b:gc::Space<gc::Vm>"])
    counts = {name: count for name, count in statistics(ergon).items() if re.fullmatch(r"work.*count", name)}
    assert counts == {f"work.{word}.count": 1 for word in [*words.values(), "Space_open"]}


def test_collections_count_only_between_the_harness_calls(ergon):
    collect = "phase:stw b:Scan e:Scan phase:other"
    ergon.record(f"{collect} resume {collect} {collect} pause {collect}", options=["--start-paused"])
    stats = statistics(ergon)
    assert stats["GC"] == stats["work.Scan.count"] == 2


def test_the_block_ignores_by_but_not_filters(ergon):
    ergon.record("b:a b:b e:b e:a thread [ b:b phase:stw e:b ] join")
    for key in ("path", "thread", "phase"):
        assert statistics(ergon, "--by", key) == statistics(ergon)
    assert statistics(ergon, "--exclude", "a")["total-work.count"] == 2
