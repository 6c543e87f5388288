"""A process has one recorder, however many copies of libergon it holds."""

import subprocess

import pytest
from runtimes import paths
from support import BUILD, SANITIZED, SOURCE, exact_faults

COPIES = BUILD / "tests/programs/copies"

PARALLEL = """
#include <ergon/ergon.h>
int main(void) {
    ergon_begin(ergon_name("outer"));
#pragma omp parallel num_threads(2)
    { ergon_begin(ergon_name("inner")); ergon_end(ergon_name("inner")); }
    ergon_end(ergon_name("outer"));
}
"""


@pytest.fixture(params=["hooks", "no hooks", "ERGON=1"])
def record(request, ergon):
    """With hooks, libergon.so is there first. Without, a static copy may be."""

    def run(*command):
        if request.param == "ERGON=1":
            result = ergon.execute(
                *command, env={"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": "page-faults"}
            )
        else:
            hooks = "all" if request.param == "hooks" else "none"
            result = ergon("run", "-q", "-o", "run", "-e", "page-faults", "--hooks", hooks, "--", *command)
        assert (result.returncode, result.stderr) == (0, "")
        report = ergon.report("--by", "path")
        assert report.run["complete"]
        return report

    return run


def libraries(names):
    return [COPIES / f"libchain_{name}.so" for name in names]


@pytest.mark.parametrize("program", ["static", "ergon"])
@pytest.mark.parametrize("order", ["static_a static_b shared", "shared static_b static_a"])
def test_the_spans_of_every_copy_nest(record, program, order):
    units = ["main", *order.split()]
    report = record(COPIES / f"chain_main_{program}", *libraries(units[1:]))
    assert report.calls == {";".join(units[:depth]): 1 for depth in (1, 2, 3, 4)}


def test_the_recorder_outlasts_the_library_that_brought_it(record, ergon):
    report = record(COPIES / "in_turn", *libraries(["static_a", "static_b", "static_a", "shared"]))
    assert report.calls == {"static_a": 2, "static_b": 1, "shared": 1}
    rows = ergon.report("--by", "thread").rows
    assert len({row["thread"] for row in rows if row["unit"] in report.calls}) == 1


def test_a_library_is_unloaded_as_usual_when_nothing_is_recorded(ergon):
    result = ergon.execute(COPIES / "in_turn", *libraries(["static_a", "static_b"]))
    assert (result.returncode, result.stdout.split()) == (0, ["gone", "gone"])


def test_a_program_keeps_its_names_its_memory_and_its_spans_outside_main(record):
    assert record(COPIES / "awkward").calls == {"constructor": 1, "destructor": 1}


def test_a_static_program_links_with_a_library_that_uses_the_shared_one(record):
    calls = record(COPIES / "awkward_with_library").calls
    assert calls == {"constructor": 1, "main": 1, "main;shared": 1, "destructor": 1}


@exact_faults
def test_each_kind_of_call_works_and_costs_no_fault(record, ergon):
    script = (
        "counter:bytes b:outer touch:3 allocate:70 ab:0:later ae:0 e:outer "
        "pause b:hidden e:hidden resume phase:stw "
        "thread [ await:0 assist:1 touch:5 assisted post:1 ] b:job current:1 post:0 await:1 e:job join"
    )
    report = record(COPIES / "drive_static", *script.split())
    assert report.calls == {"outer": 1, "outer;later": 1, "job": 1}
    assert (report["outer", "page-faults"]["total"], report["outer", "bytes"]["total"]) == (3, 70)
    assert ergon.report("--by", "phase")["stw", "job", "page-faults"]["total"] == 5


@pytest.mark.skipif(SANITIZED, reason="a sanitized library needs the sanitizer in its users")
def test_a_static_programs_spans_nest_with_a_hooks(ergon):
    (ergon.directory / "main.c").write_text(PARALLEL)
    ergon.execute("cc", "-fopenmp", f"-I{SOURCE}/include", "main.c", BUILD / "lib/libergon.a", check=True)
    assert "libergon" not in subprocess.check_output(["readelf", "-d", ergon.directory / "a.out"], text=True)
    assert ergon("run", "-q", "-o", "run", "--", "./a.out").returncode == 0
    # A region is named after the function that it is in.
    assert paths(ergon) == {
        "outer": 1,
        "outer;omp::main": 1,
        "outer;omp::main;inner": 2,
        "outer;omp::main;omp::wait": 1,
    }
