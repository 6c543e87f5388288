"""The Boehm GC hook, on Guile and on a C program."""

import sys

import pytest
from runtimes import MISMATCHES, build, find, paths, record, warnings

GUILE = """
(do ((i 0 (+ i 1))) ((= i 200)) (make-list 20000 i))
(gc) (gc-disable) (display (assq-ref (gc-stats) 'gc-times))
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    find("libgc-dev", "/usr/include/gc.h")
    return build(tmp_path_factory.mktemp("boehm"), "boehm_threads.c", "-lgc")


def each_stage(count):
    return {"gc::collect": count, "gc::collect;gc::mark": count, "gc::collect;gc::reclaim": count}


def collections(result):
    """libgc's own count, once the program's callback is seen to have had every event that was its due."""
    total, while_set, seen = map(int, result.stdout.split())
    assert seen == while_set >= 15
    return total


def test_guile_shows_as_many_collections_as_its_own_statistics(ergon):
    count = int(record(ergon, find("guile-3.0", "/usr/bin/guile-3.0"), "-c", GUILE).stdout)
    assert count > 3
    assert paths(ergon) == each_stage(count)


def test_threads_collect_under_the_programs_own_callback(ergon, program):
    count = collections(record(ergon, program))
    assert paths(ergon) == each_stage(count)
    assert warnings(ergon, "boehm-*", *MISMATCHES) == []


def test_marking_is_in_the_phase_stw_and_reclaiming_is_not(ergon, program):
    count = collections(record(ergon, program))
    rows = ergon.report("--by", "phase").rows
    time = {(row["phase"], row["unit"]): row for row in rows if row["metric"] == "time"}
    assert time["stw", "gc::mark"]["calls"] == time["other", "gc::reclaim"]["calls"] == count
    assert not {("stw", "gc::reclaim"), ("other", "gc::mark")} & time.keys()


def test_a_name_filter_can_choose_the_span_that_stops_the_world(ergon, program):
    count = collections(record(ergon, program, options=["--include", "mark"]))
    assert ergon.report()["gc::mark", "page-faults"]["measured"] == count


def test_incremental_collections_count_too(ergon, program):
    count = collections(record(ergon, program, "incremental"))
    found = paths(ergon)
    assert found.keys() == each_stage(count).keys()
    assert found["gc::collect;gc::reclaim"] == count <= found["gc::collect"]


@pytest.mark.usefixtures("program")
@pytest.mark.parametrize("copies", [1, 2])
def test_libgc_may_be_loaded_later(ergon, copies):
    """A second collector, with a plug-in of its own, keeps its own callback and is not recorded."""
    plugins = [build(ergon.directory, "boehm_threads.c", "-shared", "-fPIC", "-lgc")]
    if copies == 2:
        # The same length of name keeps both files valid.
        library = next(find("libgc-dev", "/usr/lib").glob("*/libgc.so.1"))
        for original, name in ((library, "libgx.so.1"), (plugins[0], "second.so")):
            (ergon.directory / name).write_bytes(original.read_bytes().replace(b"libgc.so.1", b"libgx.so.1"))
        plugins.append(ergon.directory / "second.so")
    script = "import ctypes, sys\nfor p in sys.argv[1:]: assert ctypes.CDLL(p).collect_in_threads(0) == 0"
    result = record(ergon, sys.executable, "-c", script, *plugins, LD_LIBRARY_PATH=ergon.directory)
    lines = [list(map(int, line.split())) for line in result.stdout.splitlines()]
    assert [seen == while_set for _, while_set, seen in lines] == [True] * copies
    assert paths(ergon) == each_stage(lines[0][0])


def test_the_callback_is_the_programs_when_the_hook_is_not_chosen(ergon, program):
    collections(record(ergon, program, options=["--hooks", "nvtx"]))
    assert paths(ergon) == {}


def test_an_unknown_version_turns_the_hook_off_with_one_warning(ergon, program):
    source = ergon.directory / "version.c"
    source.write_text("unsigned GC_get_version(void) { return 0x090000; }")
    version = build(ergon.directory, source, "-shared", "-fPIC")
    collections(record(ergon, "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{version}" exec {program}'))
    assert paths(ergon) == {}
    assert len(warnings(ergon, "boehm-version", major=9, minor=0)) == 1
