"""Runs with very many threads, phases or units, and very deep paths: whole figures in little memory."""

import sys
import threading
import time
from collections import Counter

import pytest
from forge import Run
from sensors import Sysfs
from support import PEAK_KIB, SANITIZED

measures_memory = pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory would count")

# Each round has a thread with spans of its own, one that only assists, and an async span.
ROUNDS = 200
SHORT_THREADS = (
    f"b:main current:0 repeat:{ROUNDS} [ thread [ ab:1:request names:200 b:touch touch:2 e:touch ae:1 ] join "
    "phase:serve thread [ assist:0 b:help e:help assisted spin:20 ] join phase:other ] e:main"
)
CALLS = (
    {f"name{i}": ROUNDS for i in range(200)}
    | {"main": 1}
    | dict.fromkeys(["request", "touch", "help"], ROUNDS)
)


def peak_mib(ergon, *arguments):
    result = ergon.execute(sys.executable, "-c", PEAK_KIB, ergon.binary, *arguments)
    assert result.returncode == 0, result.stderr
    return int(result.stdout.split()[-1]) / 1024


@pytest.mark.parametrize("options", [["--segment-size", "64K"], ["--no-archive"]])
def test_merged_threads_add_up_to_what_they_are_apart(ergon, options):
    ergon.record(SHORT_THREADS, events="task-clock,page-faults", options=["--no-stacks", *options])
    whole = ergon.report()
    assert whole.calls == CALLS and whole.run["threads"] == 2 * ROUNDS + 1 and not whole.warnings
    assert whole["touch", "page-faults"]["total"] >= 2 * ROUNDS
    assert whole["request", "wall"]["total"] == whole["request", "time"]["total"]
    assert ergon.report("--by", "phase")["serve", "help", "time"]["calls"] == ROUNDS

    apart = ergon.csv("--by", "thread", "--filter", "touch|help|name7$")
    assert len({row["thread"] for row in apart if row["unit"] == "touch"}) == ROUNDS
    totals = Counter()
    for row in apart:
        totals[row["unit"], row["metric"]] += row["total"] or 0
    for unit in ("touch", "help", "name7", "[idle]"):
        for metric in ("time", "task-clock"):
            assert whole[unit, metric]["total"] == totals[unit, metric], (unit, metric)


def test_merged_threads_are_one_once_their_detail_is_dropped(ergon):
    ergon.record(SHORT_THREADS, events="time", options=["--no-stacks", "--max-size", "128K"])
    report = ergon.report("--by", "thread", "--filter", "touch")
    calls = {
        row["thread"]: row["calls"]
        for row in report.rows
        if (row["unit"], row["metric"]) == ("touch", "time")
    }
    assert report.warned("ended-threads-merged") and sum(calls.values()) == ROUNDS and calls["0"] > 1


@measures_memory
def test_threads_that_have_ended_take_no_memory(ergon):
    steps = ergon.steps("repeat:1500 [ thread [ names:200 ] join ]")
    assert peak_mib(ergon, "run", "--no-stacks", "-o", "run", "--", *steps) < 80
    assert peak_mib(ergon, "report", "run") < 40


def test_the_energy_of_merged_threads_is_found_again_by_thread(ergon):
    sysfs = Sysfs(ergon.directory / "sys")
    counter = sysfs.zone(0, "package-0")
    has_ended = threading.Event()

    def draw_100_watts():
        start = time.monotonic()
        while not has_ended.wait(0.002):
            counter.set(int(100e6 * (time.monotonic() - start)))

    drawer = threading.Thread(target=draw_100_watts)
    drawer.start()
    try:
        ergon.record(
            "repeat:200 [ thread [ names:200 b:work spin:500 e:work ] join ]",
            events="time",
            options=["--no-stacks", "--sample"],
            env=sysfs.env,
        )
    finally:
        has_ended.set()
        drawer.join()
    whole = ergon.report()
    whole.assert_adds_up()
    rows = ergon.report("--by", "thread", "--filter", "^work$").rows
    joules = {
        row["thread"]: row["total"] for row in rows if (row["unit"], row["metric"]) == ("work", "energy")
    }
    assert len(joules) == 200 and "0" not in joules
    # Each thread's share is rounded down to a microjoule.
    assert sum(filter(None, joules.values())) == pytest.approx(whole["work", "energy"]["total"], abs=1e-3)


@measures_memory
def test_a_table_of_very_many_units_is_whole_and_small(ergon):
    ergon.record(
        "names:140000 b:name7 sleep:1000 e:name7", events="task-clock,page-faults", options=["--no-stacks"]
    )
    assert peak_mib(ergon, "export", "run", "--format", "html", "-o", "page.html") < 150
    page = (ergon.directory / "page.html").read_text()
    assert '"name":"name7","calls":2,' in page and '"spans":140001,' in page


@measures_memory
def test_the_top_of_deep_paths_needs_no_name_of_the_others(ergon):
    ergon.record("repeat:8000 [ b:recursive_descent ] repeat:8000 [ e:recursive_descent ]", events="time")
    assert peak_mib(ergon, "report", "run", "--by", "path", "--sort", "calls", "--top", "1") < 60
    assert peak_mib(ergon, "diff", "run", "run", "--by", "path") < 60


def test_paths_are_sorted_as_their_whole_names_are(ergon):
    process = Run(ergon.directory / "run").process()
    names = ["a", "a!", "a;", "a\\", "a\\;b", "a~", "[all]", "a [open]"]
    for outer in names:
        process.begin(outer)
        for inner in names:
            process.begin(inner)
            process.span("a", 10)
            process.end()
        process.end()
    process.begin("a")
    process.write()
    paths = [row["unit"] for row in ergon.csv("--by", "path", "--sort", "name") if row["metric"] == "time"][
        :-2
    ]
    assert len(set(paths)) == 8 + 2 * 64 + 1 and paths == sorted(paths)


def test_recursion_through_many_other_units_is_counted_once(ergon):
    process = Run(ergon.directory / "run").process()
    for first in ("far", "other", "far"):
        chain = [first, *(f"step{i}" for i in range(100))]
        for name in chain:
            process.begin(name)
        process.span("far", 1000)
        process.span("step3", 100)
        for _ in chain:
            process.end()
    process.write()
    report = ergon.report()
    assert report["far", "time"]["total"] == 1100 + 1000 + 1100
    assert report["step3", "time"]["total"] == 3 * 1100
