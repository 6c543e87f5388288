"""A thread has a perf event only while that pays, and its counts are the same with it and without."""

import os

import pytest
from support import BUILD, BUSY, SANITIZED, exact_faults

SOFTWARE = "task-clock,page-faults,context-switches,cpu-migrations"
MS = 1_000_000
LIST_EVENTS = "system:grep -c anon_inode:.perf_event /proc/$PPID/maps || true"
SLEEPY = "b:sleepy repeat:500 [ sleep:1 ] sleep:50000 e:sleepy"


@exact_faults
def test_a_thread_opens_a_perf_event_when_busy_and_closes_it_when_it_mostly_switches(perf):
    work = "b:work touch:10 spin:20000 e:work"
    steps = ["b:outer", "touch:5"]
    for stage in ("", BUSY, SLEEPY, BUSY):
        steps += f"{stage} {work}".split() + ["b:list", LIST_EVENTS, "e:list"]
    counts = list(map(int, perf.record([*steps, "e:outer"], SOFTWARE).stdout.split()))
    assert [count > 0 for count in counts] == [False, True, False, True]
    report = perf.report()
    assert (report["work", "page-faults"]["min"], report["work", "page-faults"]["max"]) == (10, 10)
    assert (report["outer", "page-faults"]["self"], report["busy", "page-faults"]["total"]) == (5, 0)
    assert report["work", "task-clock"]["min"] >= 19 * MS
    assert report["sleepy", "task-clock"]["total"] < report["sleepy", "time"]["total"] - 49 * MS
    report.assert_adds_up()


def test_a_perf_event_that_cannot_be_mapped_is_given_up(unprivileged):
    steps = unprivileged.steps([*BUSY.split(), LIST_EVENTS])
    result = unprivileged("run", "-q", "-o", "run", "--", "prlimit", "--memlock=0", *steps)
    assert (result.returncode, result.stdout) == (0, "0\n")


@pytest.mark.parametrize("first", ["", BUSY], ids=["getrusage", "perf"])
def test_migrations_are_counted(perf, first):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2 or "unavailable" in perf("run", "--dry-run", "-e", "cpu-migrations").stdout:
        pytest.skip("needs two CPUs and the right to count in the kernel")
    here, there = f"cpu:{cpus[0]}", f"cpu:{cpus[1]}"
    script = f"""{here} {first} b:nap sleep:100 sleep:100 e:nap
        repeat:4 [ b:hop {there} e:hop b:nap sleep:100 e:nap b:hop {here} e:hop
                   b:trip {there} {here} e:trip b:tour {there} {here} {there} e:tour {here} ]
        b:paused {there} pause {here} {there} resume e:paused"""
    report = perf.profile(script, SOFTWARE)
    for unit, moves in {"nap": 0, "hop": 1, "trip": 2, "tour": 3, "paused": 1}.items():
        row = report[unit, "cpu-migrations"]
        assert (unit, row["min"], row["max"]) == (unit, moves, moves)


@exact_faults
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_the_quickest_fault_is_not_taken_for_a_short_stretch(refused, clock):
    report = refused.profile("b:outer peek:20000 e:outer", SOFTWARE, options=["--clock", clock])
    assert (report["peek", "page-faults"]["min"], report["peek", "page-faults"]["max"]) == (1, 1)
    assert report["outer", "page-faults"]["self"] <= 2


@pytest.mark.skipif(SANITIZED, reason="the sanitizer wraps these calls too")
@pytest.mark.parametrize(("us", "least", "most"), [(0, 0, 0.25), (5, 1, 1.25)])
def test_without_perf_a_boundary_asks_the_kernel_once_and_after_a_short_stretch_never(
    refused, us, least, most
):
    spans = 10_000
    program = BUILD / "tests" / "programs" / "accounting" / "counts_calls"
    calls = int(refused("run", "-q", "-o", "run", "--no-stacks", "--", program, f"{spans}", f"{us}").stdout)
    assert least <= calls / (2 * spans) <= most


@exact_faults
@pytest.mark.parametrize("where", ["perf", "unprivileged"])
def test_faults_that_perf_does_not_see_stay_in_their_unit_on_a_busy_thread(request, where):
    often = "repeat:200 [ b:often populate:2 e:often repeat:50 [ b:busy getppid:8 e:busy ] ]"
    script = f"{BUSY} b:large populate:2000 e:large {often}"
    report = request.getfixturevalue(where).profile(script)
    assert (report["large", "page-faults"]["total"], report["often", "page-faults"]["total"]) == (2000, 400)


@exact_faults
def test_faults_that_are_noticed_late_go_to_no_other_unit_and_are_told_of(perf):
    report = perf.profile(f"{BUSY} repeat:70 [ b:small populate:1 e:small ] b:next touch:1 e:next")
    # On a slow machine, a stretch may be long enough to be read regardless.
    missed = 70 - report["small", "page-faults"]["total"]
    assert report["next", "page-faults"]["total"] == 1
    assert bool(report.warned("faults-unplaced")) == (missed >= 64)


def test_migrations_are_read_through_one_descriptor_that_a_child_does_not_keep(perf):
    listing = "system:ls -l /proc/$PPID/fd | grep -c /sched$ || true"
    naps = ["repeat:20", "[", "b:a", "sleep:1", "sleep:1", "e:a", "]"]
    if "unavailable" in perf("run", "--dry-run", "-e", "cpu-migrations").stdout:
        pytest.skip("needs the right to count in the kernel")
    counts = perf.record([*naps, listing, "fork", "[", listing, "]", "wait"], SOFTWARE).stdout.split()
    assert counts == ["1" if os.path.exists("/proc/self/sched") else "0", "0"]


@exact_faults
def test_the_total_has_the_faults_that_only_the_kernels_accounting_sees(unprivileged):
    report = unprivileged.profile("b:map populate:300 e:map thread [ touch:500 ] join")
    assert report["map", "page-faults"]["total"] == 300
    assert report["[outside]", "page-faults"]["self"] >= 500
